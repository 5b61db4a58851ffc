import pytest

import causalsim as cs
from causalsim import editing
from pages._ui.state import DEFAULT_SCENARIO
from tests import reference
from tests.dashboard.driver import (
    SMALL,
    find_widget,
    get_drawn_edges,
    get_estimated_edges,
    get_page_text,
    get_panels,
    open_page,
    run_page,
    run_script,
)


def get_methods(test):
    return find_widget(test, "multiselect", "Methods").value


def set_hiding(test, is_enabled):
    return run_page(find_widget(test, "toggle", "Hidden confounders").set_value(is_enabled))


def test_the_page_opens_on_frugal_pc_and_the_switch_adds_the_hidden_confounders():
    test = open_page("discovery", None, code="true")
    link, opening_edges = test.session_state.address["s"], get_drawn_edges(test)
    assert get_methods(test) == ["pc", "frugal_pc"]
    assert get_page_text(test).startswith(
        "Frugal-PC is closer to the truth than PC (SHD 4 against 17): it allows for the measurement error that PC "
        "ignores, and has fewer extra edges (1 against 9)."
    )
    assert "SHD: " in get_page_text(test) and "PAG: a partial" not in get_page_text(test)
    assert reference.format_edges(run_script(test)["fits"]["frugal_pc"].graph) == get_estimated_edges(test, 2)
    assert get_methods(set_hiding(test, True)) == ["fci", "frugal_fci"]
    assert get_drawn_edges(test)[0] == reference.format_edges(cs.Trial(DEFAULT_SCENARIO).pag)
    assert "PAG: a partial" in get_page_text(test) and "Circle mark: " in get_page_text(test)
    assert get_drawn_edges(set_hiding(test, False)) == opening_edges
    assert test.session_state.address["s"] == link


@pytest.mark.parametrize(
    ("scenario", "parameters", "expected"),
    [(DEFAULT_SCENARIO, {}, ["fci", "frugal_fci"]), (None, {"hidden_methods": "pc"}, ["pc"])],
)
def test_a_link_without_the_switch_keeps_its_hidden_nodes(scenario, parameters, expected):
    test = open_page("discovery", scenario, **parameters)
    assert get_methods(test) == expected
    assert get_drawn_edges(test)[0] == reference.format_edges(cs.Trial(DEFAULT_SCENARIO).pag)


def test_a_lesson_with_hidden_nodes_turns_the_switch_on():
    test = open_page("start", None, lesson="hidden-search", changed="true")
    panels = get_drawn_edges(test)
    assert get_drawn_edges(run_page(find_widget(test, "button", "Explore").click()))[1:] == panels


def test_the_switch_hides_confounders_in_a_fully_observed_model():
    test = set_hiding(open_page("discovery", SMALL.replace(hidden=())), True)
    assert set(find_widget(test, "multiselect", "Hidden nodes").value) == set(SMALL.model().confounders[:2])


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [(cs.Scenario(generator="implicit", n=500), True), (editing.from_diagram(cs.Graph.parse("A --> B")), False)],
)
def test_the_switch_is_disabled_where_it_would_do_nothing(scenario, expected):
    toggle = find_widget(open_page("discovery", scenario, with_hidden="false"), "toggle", "Hidden confounders")
    assert (toggle.disabled, toggle.value) == (True, expected)


def test_noise_share_is_defined_when_a_fit_reports_one():
    test = open_page("discovery", SMALL, simulated_error_model="share")
    assert "Noise share: " in get_page_text(test)


def test_an_estimated_cause_is_tagged_with_its_true_match(capsys):
    scenario = editing.from_diagram(cs.Graph.parse("A --> B <-> C <-- D"))
    test = open_page("discovery", scenario, error_tab="Hidden causes", code="true")
    run_script(test)
    assert "true='U1', estimated='H1'" in capsys.readouterr().out
    assert "finds 1 of the 1 in the truth" in get_page_text(test)
    assert [tag[:2] for tag in get_panels(test, 2)[1]["tags"]] == [["H1", "≈ U1"]]
