"""Every page under selection."""

import pytest

import causalsim as cs
from causalsim import editing
from causalsim.plots.panels import VIEWS
from pages._ui.sweep.study_controls import to_seed_independent
from tests import reference
from tests.dashboard.driver import (
    find_widget,
    get_alert_text,
    get_drawn_edges,
    get_page_text,
    get_trace_values,
    has_figure,
    open_page,
    run_page,
    run_script,
)

CODE = "dag { S [selected] X -> S [beta=2] Y -> S [beta=2] U [latent] U -> Y [beta=1] U -> Z [beta=1] }"
BERKSON = editing.from_diagram(cs.parse_diagram(CODE), cs.Scenario(n=2000, kept_share=0.2, error_variance=0))
INEXACT = BERKSON.replace(noise="uniform")


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_and_its_script_agree(view):
    test = open_page("model", BERKSON, view=view, selection=["X", "Y"], code="true")
    missed = {"Algorithm 1": ["X --- Y"], "Naive": ["X --- Y", "Y --> Z"]}.get(view, [])
    assert sorted(reference.format_edges(run_script(test)["graph"]) + missed) == get_drawn_edges(test)[1]
    assert "selecting on S opens the collider S" in get_page_text(test)
    assert view != "MAG" or get_drawn_edges(test)[1] == ["X --- Y", "Y --> Z"]


def test_ask_gives_the_correlation_among_the_kept_rows_and_shows_the_dropped():
    test, model = open_page("model", BERKSON, task="Ask", x="X", y="Y"), BERKSON.model()
    assert f"is −{-cs.correlation_given(model.covariance(), 'X', 'Y', []):.3f} exactly" in get_page_text(test)
    assert list(get_trace_values(test, 0, 0, "x")) == list(model.dropped(200).X)
    assert list(get_trace_values(test, 0, 1)) == list(model.sample(200).Y)
    find_widget(test, "multiselect", "Selected on").set_value([])
    assert "Yes: X and Y are separated" in get_page_text(run_page(test))


def test_discovery_allows_for_selection_and_names_the_methods_that_do_not():
    test = open_page("discovery", BERKSON, hidden_methods=["fci", "pc"], code="true")
    assert get_drawn_edges(test)[0] == reference.format_edges(cs.to_pag(BERKSON.model().dag, "U", "S"))
    assert "Assuming that no row was dropped: PC." in get_page_text(test)
    assert run_script(test)["fits"]["fci"].settings["selection"] == "possible"


@pytest.mark.parametrize(
    ("page", "controls", "expected"),
    [
        ("model", {"task": "Ask"}, "no exact value under this selection"),
        ("model", {"task": "Ask", "about": "Covariance"}, "does not hold among selected rows"),
        ("spectra", {"spectra_tab": "Your model"}, "Selected rows have no exact Ω"),
        ("benchmark_check", {}, "Estimated from a sample"),
    ],
)
def test_pages_report_results_that_selection_invalidates(page, controls, expected):
    test = open_page(page, INEXACT, code="true", **controls)
    assert expected in get_page_text(test)
    assert (has_figure(test), get_alert_text(test)) == (True, "")
    run_script(test)


def test_a_sweep_selects_as_many_nodes_in_each_fresh_graph():
    scenario = cs.Scenario(seed=5, selected=2, kept_share=0.1)
    assert (
        to_seed_independent(scenario.replace(selected=scenario.model().selected)).replace(hidden=(), seed=5) == scenario
    )
