from io import BytesIO

import pandas as pd
from playwright.sync_api import expect

import causalsim as cs

DATA = cs.Model.from_dag(cs.Graph.parse("secret --> B <-- C; D")).sample(500)
CSV = (DATA + 10).to_csv(index=False).encode()


def test_an_upload_is_cleaned_and_explained(visit):
    data = DATA.drop(columns="D").assign(flat=1.0)
    data.loc[3, "B"] = None
    content = data.to_csv(sep=";", decimal=",", index=False).encode()
    visitor = visit("your_data?data_methods=pc").upload("t.csv", content)
    expect(visitor.lead).to_contain_text("500 rows of 3 columns")
    expect(visitor.page.locator(".cs-list")).to_contain_text("flat")
    assert visitor.get_edges(0) == ["C --> B", "secret --> B"]
    expect(visitor.click("secret").click("C").lead).to_contain_text("PC separates secret and C: given nothing")
    visitor.page.get_by_role("tab", name="Download").click()
    assert len(pd.read_csv(visitor.wait_until_idle().download("PC: tests"))) == 3


def test_an_upload_persists_across_reload_and_back_and_is_private_to_its_browser(visit):
    visitor = visit("your_data").upload("private.csv", CSV)
    visitor.page.get_by_text("Columns and transformations").click()
    visitor.wait_until_idle()
    with visitor.expect_request():
        visitor.select_option("Take logs of", "secret")
    visitor.wait_until_idle().page.keyboard.press("Escape")
    visitor.click("secret")
    before, url = visitor.capture_screen(), visitor.page.url
    assert "secret" not in url and "private" not in url
    assert "logarithm of secret" in str(before)
    assert visitor.reload().capture_screen() == visitor.navigate_to("Model").navigate_back().capture_screen() == before
    assert visitor.navigate_to("Model").reload().navigate_to("Your data").capture_screen() == before

    other_visitor = visit(url, new_profile=True)
    expect(other_visitor.page.get_by_role("alert")).to_contain_text("It has expired, or this is another browser")
    assert "secret" not in other_visitor.page.content() and "private.csv" not in other_visitor.page.content()


def test_removing_an_upload_erases_it(visit):
    visitor = visit("your_data").upload("t.csv", CSV)
    url = visitor.page.url
    expect(visitor.click_button("Remove t").lead).to_contain_text("569 rows")
    visitor = visit(url)
    expect(visitor.page.get_by_role("alert")).to_contain_text("It has expired")
    expect(visitor.upload("u.csv", CSV).reload().click_button("Remove u").lead).to_contain_text("569 rows")


def test_a_rejected_file_shows_no_graph_and_keeps_the_previous_table(visit):
    visitor = visit("your_data").upload("good.csv", CSV).upload("bad.csv", b"a,b\n1,2\n3,4,5\n")
    expect(visitor.page.get_by_role("alert")).to_contain_text("bad.csv: Line 3")
    expect(visitor.page.locator(".figure")).to_have_count(0)
    expect(visitor.click_button("Return to the table before it").lead).to_contain_text("good.csv: in 500 rows")


def test_one_uploader_accepts_consecutive_files(visit):
    visitor = visit("your_data")
    # The file dialog may be reopened during an upload, and stays bound to the input element that opened it.
    control = visitor.page.locator("input[type=file]").element_handle()
    for index in range(3):
        content = (
            cs.block_model(3 + index, seed=index).sample(3000).add_suffix(f"_{index}").to_csv(index=False).encode()
        )
        control.set_input_files({"name": f"{index}.csv", "mimeType": "text/csv", "buffer": content})
        expect(visitor.page.get_by_role("button", name=f"× Remove {index}")).to_be_visible()
    expect(visitor.lead).to_contain_text("2.csv: in 3,000 rows of 20 columns")
    expect(visitor.click_button("× Remove 2").page.get_by_text("2.csv")).to_be_hidden()


def test_a_second_graph_stays_selected_when_a_tab_is_clicked(visit):
    visitor = visit("your_data?ask=check").upload("t.csv", CSV)
    visitor.upload("mine.txt", b"secret --> B; C; D", 1).upload("mine_v2.txt", b"secret --> B --> C; D", 1)
    expected = cs.check_graph(cs.Graph.parse("secret --> B --> C; D"), DATA).summary
    visitor.page.get_by_role("tab", name="Weights").click()
    expect(visitor.wait_until_idle().lead).to_have_text(expected)
    assert "B --> C" not in visitor.select_option("Graph", "mine.txt").get_edges(0)


def test_a_workbook_has_a_sheet_picker(visit):
    with pd.ExcelWriter(workbook := BytesIO()) as writer:
        DATA.head(50).to_excel(writer, sheet_name="Pilot", index=False)
        DATA.to_excel(writer, sheet_name="Main study", index=False)
    visitor = visit("your_data").upload("t.xlsx", workbook.getvalue())
    expect(visitor.lead).to_contain_text("in 50 rows")
    expect(visitor.select_option("Sheet", "Main study").lead).to_contain_text("in 500 rows")
    assert "Main" not in visitor.page.url


def test_a_reversed_edge_persists_across_reload_and_back(visit):
    visitor = visit("your_data").upload("t.csv", CSV)
    visitor.click("secret --> B").click_button("Reverse to B → secret")
    assert "B --> secret" in visitor.get_edges(0) and "secret" not in visitor.page.url
    assert "B --> secret" in visitor.reload().get_edges(0)
    assert "required by you" in visitor.download("SVG").read_text("utf-8")
    assert "B --> secret" in visitor.navigate_to("Model").navigate_back().get_edges(0)
    assert visitor.click_button("Take back").get_edges(0) == ["C --> B", "secret --> B"]


def test_the_columns_panel_shows_and_overrides_decisions(visit):
    data = DATA.assign(person_id=range(500), rare=DATA.D.head(100) ** 3).round(3).rename(columns={"C": "cost"})
    data.loc[:59, "cost"] = -99
    visitor = visit("your_data").upload("t.csv", data.to_csv(index=False).encode())
    expect(visitor.lead).to_contain_text("500 rows of 4 columns")
    visitor.page.get_by_role("tab", name="Columns").click()
    cells = visitor.wait_until_idle().page.locator(".cs-table tr", has_text="-99").locator("td")
    expect(cells).to_have_text(["cost", "Yes", "continuous", "numbers", "-99", "60"])
    # Scrolling closes an open list of options.
    visitor.page.locator(".cs-table").scroll_into_view_if_needed()
    visitor.wait_until_idle().select_option("Change a column", "rare").page.get_by_text("Use it").click()
    expect(visitor.wait_until_idle().lead).to_contain_text("500 rows of 5 columns")
    visitor.select_option("Change a column", "cost").page.get_by_label("Missing-value codes").fill("")
    visitor.page.keyboard.press("Enter")
    cells = visitor.wait_until_idle().page.locator(".cs-table tr", has_text="cost").locator("td")
    expect(cells).to_have_text(["cost", "Yes", "continuous", "numbers", "", "0"])
    assert "rare" not in visitor.page.url


def test_a_covariance_asks_for_its_rows(visit):
    visitor = visit("your_data").upload("paper.csv", DATA.corr().to_csv().encode())
    expect(visitor.lead).to_contain_text("Enter the number of rows")
    visitor.page.get_by_label("Rows behind the matrix").fill("500")
    visitor.page.keyboard.press("Enter")
    expect(visitor.wait_until_idle().lead).to_contain_text("500 rows of 4 columns")
    assert visitor.reload().get_edges(0) == ["C --> B", "secret --> B"]
    for tab in visitor.page.get_by_role("tab").all():
        tab.click()
        expect(visitor.wait_until_idle().lead).to_contain_text("500 rows of 4 columns")
