"""Binary nodes, rating scales and missing values on the pages."""

import pytest

import causalsim as cs
from causalsim import editing
from tests.dashboard.driver import (
    click_button,
    find_widget,
    get_alert_text,
    get_chart_spec,
    get_page_text,
    get_panels,
    has_figure,
    open_page,
    run_page,
    run_script,
)

CONTINUOUS = editing.from_diagram(
    cs.parse_diagram("dag { X [exposure] Y [outcome] Z -> {X Y} [beta=1] X -> Y [beta=2] }")
).replace(n=500)
BINARY = editing.set_binary(CONTINUOUS, "X")


def get_scenario(test):
    return cs.Scenario.from_link(test.query_params["s"])


def test_one_click_makes_a_node_binary_and_undo_reverts_it():
    test = open_page("model", CONTINUOUS, task="Edit")
    find_widget(test, "selectbox", "Selected").set_value(("X",))
    find_widget(run_page(test), "toggle", "Binary").set_value(True)
    assert get_scenario(run_page(test)) == BINARY and "Binary: X" in get_panels(test)[0]["note"]
    find_widget(test, "number_input", "Threshold").set_value(0.5)
    assert get_scenario(run_page(test)).binary == {"X": 0.5}
    assert get_scenario(click_button(test, "Undo")) == BINARY
    assert get_scenario(click_button(test, "Undo")) == CONTINUOUS


def test_a_format_that_loses_binary_nodes_says_so():
    captions = open_page("model", BINARY, task="Files", format="tetrad").caption
    assert any("cannot mark a node as binary" in caption.value for caption in captions)


def test_effects_shows_a_binary_treatment_as_two_groups():
    test = open_page("effects", BINARY, question="regression", code="true")
    assert "setting X to 1 instead of 0 changes the mean of Y by 2." in get_page_text(test)
    assert get_chart_spec(test)["layout"]["xaxis"]["tickvals"] == [0, 1]
    assert run_script(test)["effect"] == pytest.approx(2)


@pytest.mark.parametrize("page", ["effects", "benchmark_check"])
def test_a_page_that_ignores_the_recording_says_so(page):
    test = open_page(page, BINARY.replace(levels=5, missing_share=0.1))
    assert has_figure(test) and not get_alert_text(test)
    assert "without the rounding to 5 levels and 10% missing values" in get_page_text(test)


def test_discovery_rounds_and_masks_the_sample():
    test = open_page("discovery", CONTINUOUS, recording="true", code="true")
    find_widget(test, "select_slider", "Levels").set_value(5)
    find_widget(run_page(test), "slider", "Share of values missing").set_value(0.1)
    assert get_scenario(run_page(test)) == CONTINUOUS.replace(levels=5, missing_share=0.1)
    data = run_script(test)["trial"].data
    assert data.isna().any().all() and data.nunique().tolist() == [5, 5, 5]
    assert has_figure(test) and not get_alert_text(test)


def test_the_lessons_switch_changes_the_reading():
    before, after = (open_page("start", lesson="rating-scale", changed=changed) for changed in ("false", "true"))
    assert [len(get_panels(test)[0]["edges"]) for test in (before, after)] == [3, 2]
