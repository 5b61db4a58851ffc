from zipfile import ZipFile

from playwright.sync_api import expect

import causalsim as cs
from causalsim import editing

INSTRUMENT = editing.from_diagram(cs.Graph.parse("Z --> X --> Y; X <-> Y; W --> Z")).to_link()


def get_highlighted_edges(visitor):
    return sorted(
        visitor.evaluate_figure("figure.panels[0].data.edges.filter((edge) => edge.width > 5).map((edge) => edge.id)")
    )


def test_selecting_an_edge_or_two_nodes_explains_them(visit):
    visitor = visit(f"model?s={INSTRUMENT}").click("Z --> Y", panel=1)
    expect(visitor.lead).to_contain_text("Z --> X <-- U1 --> Y")
    assert get_highlighted_edges(visitor) == ["U1 --> X", "U1 --> Y", "Z --> X"]
    expect(visitor.click("W", panel=1).click("Y", panel=1).lead).to_contain_text("Z separates them")


def test_editing_on_the_canvas(visit):
    visitor = visit("model?task=Edit")
    page, start = visitor.page, visitor.get_scenario()
    x, y = visitor.get_position("B4")
    assert "V1 --> D1" in visitor.click_at(x + 90, y).click("V1").click("D1").get_edges(0)
    page.keyboard.press("Delete")
    assert "V1 --> D1" not in visitor.wait_until_idle().get_edges(0)
    visitor.click("C1").click("B3")
    expect(page.get_by_role("alert")).to_contain_text("A4 --> C1 --> B3 --> A4 form a cycle")
    visitor.click("V1")
    page.get_by_role("textbox", name="Name").fill("<img src=x> é")
    page.keyboard.press("Enter")
    expect(visitor.lead).to_contain_text("from <img src=x> é to it")
    assert visit(page.url).evaluate_figure("figure.panels[0].nodes.length") == 17
    for _ in range(4):
        visitor.click_button("Undo")
    assert visitor.get_scenario() == start
    assert "V1" in visitor.click_button("Redo").get_scenario().model().dag.nodes


def test_dragging_moves_a_node_in_both_panels(visit):
    visitor = visit("model?task=Edit")
    x, y = visitor.get_position("D1")
    visitor.page.mouse.move(x, y)
    visitor.page.mouse.down()
    visitor.page.mouse.move(x, y - 70, steps=6)
    visitor.page.mouse.up()
    assert visitor.wait_until_idle().get_position("D1", panel=1)[1] < y - 40


def test_a_syntax_error_keeps_the_text_and_the_graph(visit):
    visitor = visit("model?task=Edit")
    before, box = visitor.get_edges(0), visitor.page.get_by_role("textbox", name="The graph as text")
    box.fill("P --> Q\nQ -->")
    expect(visitor.click_button("Apply").page.get_by_role("alert")).to_contain_text("Line 2")
    expect(box).to_have_value("P --> Q\nQ -->")
    assert visitor.get_edges(0) == before
    box.fill("P --> Q\nQ --> R")
    assert visitor.click_button("Apply").get_edges(0) == ["P --> Q", "Q --> R"]
    # The browser's own undo must not splice older text into what the page has rewritten.
    box.press("Control+End")
    visitor.page.keyboard.type("; R <-> S")
    box.press("Control+Enter")
    visitor.wait_until_idle()
    rewritten = box.input_value()
    box.press("Control+z")
    assert box.input_value() == rewritten == editing.to_text(visitor.get_scenario())
    visitor.page.get_by_role("radio", name="Build").click()
    expect(visitor.page.get_by_role("button", name="Return to the generator")).to_be_visible()


def test_a_click_that_leaves_the_text_box_applies_the_text_and_adds_no_node(visit):
    visitor = visit("model?task=Edit")
    visitor.page.get_by_role("textbox", name="The graph as text").fill("P --> Q")
    box = visitor.page.locator(".canvas").first.bounding_box()
    corner = box["x"] + 6, box["y"] + 6
    assert visitor.click_at(*corner).get_scenario().model().dag.nodes == ("P", "Q")
    assert visitor.click_at(*corner).get_scenario().model().dag.nodes == ("P", "Q", "V1")


def test_files_are_exported_and_imported(visit):
    visitor = visit(f"model?task=Files&s={INSTRUMENT}")
    scenario, saved = visitor.get_scenario(), visitor.download("Save the scenario").read_bytes()
    assert cs.read_diagram(visitor.download("Save the graph")).weights == scenario.model().coefficients
    assert visitor.download("PNG").read_bytes().startswith(b"\x89PNG")
    assert len(ZipFile(visitor.download("Data and true graphs")).read("data/clean.csv").splitlines()) == 5001

    visitor.upload("m.csv", b"A,B\n0,1\n0,0")
    expect(visitor.page.get_by_role("alert")).to_contain_text("convention")
    assert visitor.select_option("convention", "Benchpress").get_edges(0) == ["A --> B"]
    visitor.upload("cut.json", saved[:99])
    expect(visitor.page.get_by_role("alert")).to_contain_text("damaged")
    assert visitor.get_edges(0) == ["A --> B"]
    assert visitor.upload("whole.json", saved).get_scenario() == scenario


def test_adjusting_by_a_click_on_the_effects_page(visit):
    visitor = visit("effects?question=regression")
    assert get_highlighted_edges(visitor) == ["D4 --> D2", "D4 --> D3"]
    expect(visitor.click("D4").lead).to_contain_text("is 0.506. Adjusting for D4 gives 0.506 in endless")


def test_the_macro_view_hides_whole_blocks(visit):
    assert visit("model?macro=true").click("D").get_scenario().hidden == ("A3", "A4", "D1", "D2", "D3", "D4")


def test_the_longest_links_open_and_longer_ones_are_explained(visit):
    long, longer = (editing.add_node(cs.Scenario(blocks=24, block_size=20, micro_density=d)) for d in (0.55, 0.7))
    assert len(long.to_link()) > 55_000
    visitor = visit(f"model?task=Files&macro=true&s={long.to_link()}")
    assert visitor.get_scenario() == long
    expect(visitor.upload("big.json", longer.to_json().encode()).page.get_by_role("alert")).to_contain_text("too large")
