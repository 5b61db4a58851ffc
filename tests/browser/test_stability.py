import pytest
from playwright.sync_api import expect

from tests.browser.driver import run_server


@pytest.fixture
def resampling_server(monkeypatch, tmp_path):
    monkeypatch.setenv("CAUSALSIM_BACKGROUND_RESAMPLING", "1")
    with run_server(tmp_path) as address:
        yield address


def test_the_stability_appears_without_a_click_and_is_exported(resampling_server, visit):
    visitor = visit("your_data?data_methods=pc", resampling_server)
    expect(visitor.page.locator(".note").last).to_contain_text("In 8 resamples")
    figure = visitor.wait_until_idle().download("SVG").read_text("utf-8")
    assert "In 8 resamples" in figure and "unstable edge" in figure
