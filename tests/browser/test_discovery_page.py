from playwright.sync_api import expect

import causalsim as cs
from causalsim.plots.scene import MISSING
from pages._ui.text import format_number
from tests import reference
from tests.dashboard.driver import EXAMPLE

FULLY_OBSERVED_PATH = f"discovery?s={EXAMPLE.replace(hidden=()).to_link()}"


def test_the_panels_follow_a_slider(visit):
    visitor = visit(FULLY_OBSERVED_PATH).step_slider("True error variance")
    scenario = visitor.get_scenario()
    assert scenario.error_variance == 0.26
    for panel, method in ((1, cs.pc), (2, cs.frugal_pc)):
        edges = visitor.evaluate_figure(f"figure.data.panels[{panel}].edges")
        estimated = sorted(edge["id"] for edge in edges if edge["color"] != MISSING.colour)
        assert estimated == reference.format_edges(method(scenario.sample()).graph)


def test_the_sentence_and_the_download_follow_a_click_on_the_curve(visit):
    visitor = visit(FULLY_OBSERVED_PATH)
    point, trial = visitor.page.locator(".scatterlayer .point").first, cs.Trial(visitor.get_scenario())
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    visitor.page.mouse.move(box["x"] + 3, box["y"] + 4, steps=3)
    visitor.wait_until_idle().page.mouse.click(box["x"] + 2, box["y"] + 3)
    mistake_count = trial.mistakes(trial.run("pc"))
    expect(visitor.lead).to_contain_text(f"PC and Frugal-PC are equally close to the truth (SHD {mistake_count})")
    assert visitor.wait_until_idle().evaluate_figure("figure.data.panels[2].title").startswith("Frugal-PC, your ")
    assert visitor.wait_until_idle().get_edges(2) == visitor.get_edges(1)
    visitor.page.get_by_role("tab", name="Download").click()
    saved = visitor.wait_until_idle().select_option("Graph", "Frugal-PC").download("Save the graph")
    assert cs.read_graph(saved) == trial.run("pc").graph != trial.run("frugal_pc").graph


def test_a_pairs_independence_test_is_shown_above_the_figure(visit):
    visitor = visit(FULLY_OBSERVED_PATH).click("A1").click("D1")
    test = cs.pc(visitor.get_scenario().sample()).test("A1", "D1")
    expect(visitor.lead).to_contain_text(f"partial correlation is {format_number(test.correlation)}")
    expect(visitor.lead).to_be_in_viewport()


def test_a_long_search_shows_progress_and_stops(visit):
    scenario = cs.Scenario(blocks=25, block_size=20, micro_density=0.6, links=5, n=100_000)
    visitor = visit(f"discovery?s={scenario.to_link()}", wait=False)
    expect(visitor.page.get_by_role("progressbar")).to_be_visible()
    visitor.page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(visitor.page.get_by_role("button", name="Run again")).to_be_visible()
