import numpy as np
import pytest

import causalsim as cs
from causalsim import editing
from causalsim.formats.graphs.files import parse_diagram
from pages._ui.benchmark_check import stages
from tests.dashboard.driver import (
    EXAMPLE,
    find_widget,
    get_chart_spec,
    get_page_text,
    get_trace_values,
    has_figure,
    open_page,
    run_page,
)


def parse_scenario(text):
    return editing.from_diagram(parse_diagram(text), cs.Scenario())


@pytest.mark.parametrize("scenario", [EXAMPLE, EXAMPLE.replace(mechanism="tanh")])
def test_the_stages_together_match_the_library_table(scenario):
    page_text = get_page_text(open_page("benchmark_check", scenario))
    table = cs.Health(scenario.model(), scenario.n, seed=scenario.seed).table()
    assert all(finding in page_text for finding in table.finding)
    assert f"pass {(table.verdict == 'fine').sum()} of 10 checks." in page_text


@pytest.mark.parametrize("names", [["B2"], ["B2", "A1", "C1"]])
def test_each_marginal_and_scatter_matches_its_axis_label(names):
    test, data = open_page("benchmark_check", scatter=names), EXAMPLE.model().sample(5000, seed=EXAMPLE.seed)
    figure = get_chart_spec(test)
    assert len(figure["data"]) == len(names) * (len(names) + 1) / 2
    for index, trace in enumerate(figure["data"]):
        x_axis, y_axis = (figure["layout"][f"{side}axis{trace[f'{side}axis'][1:]}"] for side in "xy")
        x, y = data[x_axis["title"]["text"]], get_trace_values(test, 0, index, "y")
        if "title" in y_axis:
            assert [*get_trace_values(test, 0, index, "x"), *y] == [*x[:300], *data[y_axis["title"]["text"]][:300]]
        else:
            counts, edges = np.histogram(x, 30)
            assert [*get_trace_values(test, 0, index, "x"), *y] == [*edges, *counts, 0]


def test_the_fast_checks_do_not_wait_for_the_slow_one(monkeypatch):
    def raise_stopped(scenario, sigma):
        raise cs.CausalSimError("Stopped.")

    monkeypatch.setattr(stages, "run_slow_checks", raise_stopped)
    test = open_page("benchmark_check", cs.Scenario(blocks=8, block_size=8))
    assert "of 9 checks so far" in get_page_text(test) and "Not checked yet: Weakest dependence" in get_page_text(test)
    assert has_figure(test)


@pytest.mark.parametrize(
    ("graph", "tab", "reason"),
    [("dag { A B }", "Weights", "has no edge"), ("dag { A -> B }", "Independencies", "implies no independence")],
)
def test_an_empty_tab_gives_a_reason(graph, tab, reason):
    test = open_page("benchmark_check", parse_scenario(graph), check_tab=tab)
    assert not has_figure(test) and get_page_text(test).count(reason) == 1 + (tab == "Independencies")


def test_confounders_are_hidden_by_a_rule_or_not_at_all():
    expected = cs.Scenario(hidden=2, hiding="inner", least_bidirected=2).model()
    test = open_page("benchmark_check", cs.Scenario(), hide_way="inner", hide_least="2")
    test = run_page(find_widget(test, "button", "Hide them").click())
    assert test.session_state.model[1] == expected and "another was drawn" in get_page_text(test)
    assert cs.Health(expected).check("detectable_confounding").finding in get_page_text(test)
    test = open_page("benchmark_check", parse_scenario("dag { A <- U -> B }"), hide_count="1")
    test = run_page(find_widget(test, "button", "Hide them").click())
    assert test.session_state.model[1].hidden == () and "the most was 0" in get_page_text(test)
