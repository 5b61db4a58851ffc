import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import causalsim as cs
from tests import reference
from tests.browser.driver import run_server
from tests.dashboard.driver import EXAMPLE


def assert_draws_its_scenario(visitor):
    model = visitor.get_scenario().model()
    assert visitor.get_edges(0) == reference.format_edges(model.dag)
    assert visitor.get_edges(1) == reference.format_edges(cs.to_mag(model.dag, model.hidden))


def test_a_burst_of_clicks_loses_none_and_never_blanks_a_panel(visit):
    visitor = visit("model")
    visitor.evaluate_figure("""{
        window.frames_seen = [];
        const inked = (c) => c.getContext("2d").getImageData(0, c.height / 2, c.width, 1).data.some(Boolean);
        const watch = () => {
            frames_seen.push(figure.root.isConnected && [...figure.root.querySelectorAll("canvas")].every(inked));
            requestAnimationFrame(watch);
        };
        watch();
    }""")
    names = ["D4", "A3", "B3", "D3", "C4", "B3", "B1"]
    for point in [visitor.get_position(name) for name in names]:
        visitor.page.mouse.click(*point)
    expect(visitor.lead).to_contain_text("Hiding A4, B1, C4, D3 and D4 ")
    assert_draws_its_scenario(visitor.wait_until_idle())
    assert set(visitor.page.evaluate("frames_seen")) == {True}


def test_the_keyboard_hides_a_node(visit):
    visitor = visit("model")
    visitor.page.get_by_role("combobox", name="Hidden nodes").fill("D4")
    expect(visitor.page.get_by_role("option", name="D4").first).to_be_visible()
    visitor.wait_until_idle().page.keyboard.press("Enter")
    expect(visitor.lead).to_contain_text("A3, A4 and D4")


def test_pan_zoom_and_hover_are_linked(visit):
    visitor = visit("model")
    mouse, start = visitor.page.mouse, visitor.get_position("D4")
    mouse.move(*start)
    assert visitor.wait_until_idle().evaluate_figure("figure.panels[1].network.getSelectedNodes()") == ["D4"]
    mouse.wheel(0, -200)
    mouse.down()
    mouse.move(start[0] - 60, start[1] - 30, steps=5)
    mouse.up()
    views = visitor.evaluate_figure(
        "figure.panels.map(({ network: n }) => [n.getScale(), ...Object.values(n.getViewPosition())])"
    )
    assert views[0] == pytest.approx(views[1])
    assert views[0][0] > visitor.evaluate_figure("figure.computeFittedView().scale")
    assert visitor.get_position("D4")[0] < start[0] - 30


def test_the_model_persists_across_pages_reloads_and_links(visit):
    visitor = visit("model").step_slider("Blocks").click("E1")
    scenario = visitor.get_scenario()
    assert (scenario.blocks, scenario.hidden) == (5, ("A3", "A4", "E1"))
    visitor.navigate_to("Spectra").navigate_to("Discovery").page.reload()
    assert visitor.wait_until_idle().navigate_to("Model").get_scenario() == scenario
    assert_draws_its_scenario(visitor.click("E2"))
    assert visit(visitor.page.url).get_edges(1) == visitor.get_edges(1)


def test_a_deep_link_to_a_fresh_checkout_server(visit):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless", "true", "--server.port"]
    with run_server(Path(__file__).parents[2], command) as address:
        scenario = cs.Scenario(blocks=3, seed=8)
        visitor = visit(f"discovery?s={scenario.to_link()}", address)
        assert visitor.get_edges(0) == reference.format_edges(cs.to_cpdag(scenario.model().dag))


def test_the_server_listens_on_localhost_only(server):
    # A server on every interface would answer on this other loopback address too.
    with pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", urlsplit(server).port), timeout=2)


def test_controls_that_pages_share_show_the_current_values(visit):
    visitor = visit("model")
    main = visitor.navigate_to("Effects").page
    expect(main.get_by_test_id("stMultiSelect").filter(has_text="Hidden nodes")).to_contain_text("A3A4")
    visitor.navigate_to("Discovery").step_slider("Significance level").navigate_to("Benchmark check")
    expect(main.get_by_test_id("stSlider").first).to_contain_text("5,000")
    expect(main.get_by_role("spinbutton", name="Seed")).to_have_value("17")
    expect(visitor.navigate_to("Discovery").page.get_by_test_id("stSlider").filter(has_text="Signif")).to_contain_text(
        "0.02"
    )


def test_a_click_selects_on_a_node_or_on_a_new_child_of_it(visit):
    visitor = visit("model?click=Select+on")
    assert visitor.click("D2").get_scenario().selected == ("D2",)
    model = visitor.click("B1").get_scenario().model()
    assert (model.selected, model.dag.parents("S1")) == (("D2", "S1"), ("B1",))
    assert visitor.get_edges(1) == reference.format_edges(cs.to_mag(model.dag, model.hidden, model.selected))
    assert visitor.click("B1").get_scenario() == EXAMPLE.replace(hidden=model.hidden, selected=["D2"])
    visitor.click("B1").page.get_by_text("Hide", exact=True).click()
    restored = visitor.wait_until_idle().click("D2").get_scenario()
    assert (restored.selected, restored.hidden) == (("S1",), model.hidden)


def test_the_toolbar_fits_in_one_row_with_every_tool(visit):
    visitor = visit("model").click("D3")
    visitor.page.get_by_text("More tools").click()
    toolbar = visitor.wait_until_idle().page.locator(".st-key-model_toolbar")
    expect(toolbar).to_contain_text("Blocks only")
    expect(toolbar).to_contain_text("Your models")
    assert toolbar.bounding_box()["height"] < 50
