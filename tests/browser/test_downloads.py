"""A download that is clicked straight after typing in a field has that field's value."""

from playwright.sync_api import expect

import causalsim as cs
from causalsim.formats.spreadsheets import to_csv
from tests.dashboard.driver import EXAMPLE, SMALL


def test_a_typed_sheet_number_gives_that_worksheet_and_its_key(visit):
    visitor = visit("")
    page, downloads = visitor.page, []
    page.on("download", lambda download: downloads.append(download.suggested_filename))
    page.get_by_text("Print a worksheet").click()
    field = visitor.wait_until_idle().page.get_by_role("spinbutton", name="Sheet number")
    field.fill("7")
    worksheet = cs.worksheet(seed=7)
    assert visitor.download("The worksheet").read_text("utf-8") == worksheet.sheet()
    assert visitor.download("Its answer key").read_text("utf-8") == worksheet.key()

    field.fill("-1")
    page.get_by_role("button", name="The worksheet").click()
    expect(field).to_be_focused()

    # The run replaces the button between the press and the release.
    field.fill("8")
    page.get_by_role("button", name="Its answer key").hover()
    page.mouse.down()
    visitor.wait_until_idle()
    with page.expect_download():
        page.mouse.up()
    visitor.wait_until_idle()
    assert downloads == ["worksheet-7.html", "worksheet-7-key.html", "worksheet-8-key.html"]


def test_a_typed_seed_gives_that_sample(visit):
    visitor = visit(f"discovery?error_tab=Download&s={SMALL.to_link()}")
    visitor.page.get_by_role("spinbutton", name="Seed").fill("5")
    saved = visitor.download("The sample")
    scenario = visitor.get_scenario()
    assert scenario.seed == 5
    assert saved.read_text("utf-8").splitlines() == to_csv(scenario.sample()).splitlines()


def test_the_model_page_saves_a_web_page_with_the_chosen_nodes_and_view(visit):
    visitor = visit("model?task=Files&view=PAG&hideable=A1&hideable=B2")
    expected = cs.to_html(EXAMPLE, hideable=["A1", "B2"], view="PAG")
    assert visitor.download("Save as a web page").read_text("utf-8") == expected
