from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import causalsim as cs

SCENARIO = cs.Scenario(blocks=3, seed=8)


@pytest.mark.parametrize(
    ("old_path", "new_path", "query"),
    [
        ("measurement_error", "discovery", "methods=pc&methods=fci&alpha=0.05&unknown=a%26b+%C3%A9"),
        ("measurement_error/", "discovery", "methods=pc"),
        ("data_check", "benchmark_check", "measured=true"),
    ],
)
def test_a_former_url_opens_the_renamed_page_with_all_its_parameters(visit, old_path, new_path, query):
    query += f"&s={SCENARIO.to_link()}"
    visitor = visit(f"{old_path}?{query}")
    url = urlsplit(visitor.page.url)
    assert (url.path, parse_qs(url.query)) == (f"/{new_path}", parse_qs(query))
    assert visitor.capture_screen() == visit(f"{new_path}?{query}").capture_screen()


def test_the_redirect_adds_no_history_entry(visit, server):
    visitor = visit("model")
    model_url = visitor.page.url
    visitor.page.goto(f"{server}/data_check", wait_until="commit")
    visitor.page.wait_for_url("**/benchmark_check*")
    visitor.page.go_back()
    expect(visitor.page).to_have_url(model_url)
