import json

import pytest

import causalsim as cs
from causalsim import editing
from causalsim.plots.scene import GREY
from pages._ui import glossary, state
from pages._ui.effects.example import HINT
from pages._ui.text import format_number
from tests.dashboard.driver import (
    EXAMPLE,
    find_widget,
    get_alert_text,
    get_chart_spec,
    get_drawn_edges,
    get_page_text,
    get_panels,
    get_trace_values,
    open_page,
    run_page,
    run_script,
)


def parse_scenario(text, **settings):
    return editing.from_diagram(cs.parse_diagram(f"dag {{ X [exposure] Y [outcome] {text} }}")).replace(**settings)


@pytest.mark.parametrize("experiment", ["false", "true"])
def test_text_chart_and_code_reflect_measurement_error(experiment):
    test = open_page(
        "effects",
        parse_scenario("X -> Y [beta=2]", error_variance=1.0),
        question="regression",
        experiment=experiment,
        code="true",
    )
    data = run_script(test)["data"]
    slope = cs.estimate_effect(data, "X", "Y").slope
    assert slope == pytest.approx(1, abs=0.1)
    assert "gives 2 in endless" in get_page_text(test) and "error makes that 1." in get_page_text(test)
    assert f"sample gives {format_number(slope)}" in get_page_text(test)
    assert get_trace_values(test, 0, 0, "x").tolist() == data.X.head(600).tolist()
    (left, right), (low, high) = get_trace_values(test, 0, 2, "x"), get_trace_values(test, 0, 2)
    assert (high - low) / (right - left) == pytest.approx(slope)


def test_an_irrelevant_instrument_keeps_other_estimates_and_shows_its_weight():
    test = open_page(
        "effects", parse_scenario("U [latent] Z -> X [beta=0] X -> Y [beta=2] U -> X [beta=1] U -> Y [beta=1]")
    )
    assert not get_alert_text(test)
    assert "Not with these weights: the graph offers the instrument Z" in get_page_text(test)
    assert get_trace_values(test, 0, 0, "x")[0] == pytest.approx(2.5, abs=0.05)
    assert '"text": "0"' in json.dumps(get_panels(test))


FRONT_DOOR = "U [latent] X -> M [beta=2] M -> Y [beta=1.5] U -> X [beta=1] U -> Y [beta=1]"
BOW = "U [latent] X -> Y [beta=2] U -> X [beta=1] U -> Y [beta=1]"


def test_the_front_door_is_named_and_estimated():
    test = open_page("effects", parse_scenario(FRONT_DOOR), code="true")
    row = run_script(test)["table"].query("valid").iloc[0]
    assert row.low < 3 < row.high and row.exact == pytest.approx(3)
    assert "Yes, by the front door through M, which needs no linearity" in get_page_text(test)
    assert f"gives {format_number(row.slope)} ({format_number(row.low)} to {format_number(row.high)})" in get_page_text(
        test
    )


def test_the_slider_changes_the_weights_and_the_effect_but_not_the_data():
    first, moved = (open_page("effects", parse_scenario(BOW), lookalike=step, code="true") for step in ("0", "-3"))
    other = run_script(moved)["other"]
    effect = other.coefficients["X", "Y"]
    assert effect < 1.9 and other.covariance().to_numpy().ravel() == pytest.approx([2, 5, 5, 14])
    assert get_trace_values(moved, 0, 0) == pytest.approx(get_trace_values(first, 0, 0))
    assert get_trace_values(moved, 0, 4) / get_trace_values(moved, 0, 4, "x") == pytest.approx([effect] * 2)
    assert f'"{effect:.2f}"' in moved.get("bidi_component")[1].proto.json


def test_the_true_confounder_is_marked_on_the_contours():
    case = parse_scenario(f"{BOW} C -> X [beta=1] C -> Y [beta=1]", adjusted=["C"], error_variance=0.0)
    test = open_page("effects", case, question="strength", code="true")
    result, adjusted = (
        run_script(test)["found"],
        cs.estimate_effect(case.model().reveal().sample(5000), "X", "Y", ["C", "U"]),
    )
    assert f"{result.robustness_value:.1%}" in get_page_text(test)
    assert result.adjusted_slope(get_trace_values(test, 0, -1, "x"), get_trace_values(test, 0, -1)) == pytest.approx(
        [adjusted.slope]
    )


@pytest.mark.parametrize(
    ("name", "result"), [("Y", "leaves that alone"), ("X", "makes that 0.667"), ("C", "makes that 2.33")]
)
def test_one_variables_reliability(name, result):
    case = parse_scenario("X -> Y [beta=2] C -> X [beta=1] C -> Y [beta=1]", adjusted=["C"], error_variance=0.25)
    test = open_page("effects", case, question="regression", error_in=name)
    find_widget(test, "slider", "Or its reliability").set_value(0.5)
    find_widget(run_page(test), "button", "No error in the others").click()
    assert f"Measurement error {result}." in get_page_text(run_page(test))


def test_the_naive_the_corrected_and_the_true_effect_are_shown():
    case = parse_scenario("X -> Y [beta=2] C -> X [beta=1] C -> Y [beta=1]", adjusted=["C"], error_variance={"C": 1})
    corrected = cs.estimate_effect(case.sample(), "X", "Y", "C", reliability={"C": 0.5})
    interval = "{} ({} to {})".format(*map(format_number, corrected))
    assert corrected.low < 2 < corrected.high
    test = open_page("effects", case)
    assert f"Known reliabilities correct that to {interval}" in get_page_text(test)
    assert "Corrected" in [trace["name"] for trace in get_chart_spec(test)["data"]]
    test = open_page("effects", case, question="regression", code="true")
    assert f"it gives {interval}" in get_page_text(test) and run_script(test)["corrected"] == pytest.approx(corrected)
    assert get_chart_spec(test)["data"][-1]["name"] == f"Corrected: {format_number(corrected.slope)}"


def test_selection_invalidates_the_strategies_and_dropped_rows_are_grey():
    case = parse_scenario(f"{FRONT_DOOR} Y -> S [beta=1]", selected=["S"], n=100, error_variance=0.25)
    test = open_page("effects", case)
    assert get_page_text(test).startswith("Not by any") and "not under selection on S" in get_page_text(test)
    test = open_page("effects", case, question="regression")
    assert get_trace_values(test, 0, 0).tolist() == case.model().dropped(100, error_variance=0.25).Y.tolist()
    assert get_chart_spec(test)["data"][0]["marker"]["color"] == GREY


def set_hidden(test, names):
    return run_page(find_widget(test, "multiselect", "Hidden nodes").set_value(names))


def select_example(test, is_example):
    return run_page(find_widget(test, "segmented_control", "Model").set_value(is_example))


def test_the_page_opens_on_a_small_example_in_which_hiding_matters():
    test = open_page("effects", None)
    link = test.query_params["s"]
    assert len(get_drawn_edges(test)[0]) == 5 and HINT in get_page_text(test)
    assert get_page_text(test).startswith("Yes, by adjusting for Diet")
    assert all(glossary.DEFINITIONS[term] in get_page_text(test) for term in ("Naive", "Minimal set", "Optimal set"))
    assert get_page_text(set_hidden(test, ["Motivation", "Diet"])).startswith("No.")
    assert test.query_params["s"] == link
    assert get_page_text(open_page("effects", None, **test.query_params)) == get_page_text(test)


@pytest.mark.parametrize("scenario", [state.DEFAULT_SCENARIO, EXAMPLE])
def test_a_link_opens_its_model_and_the_switch_keeps_it(scenario):
    test = open_page("effects", scenario)
    page_text = get_page_text(test)
    assert len(get_drawn_edges(test)[0]) == len(scenario.model().dag.edges)
    assert "Exercise" in get_page_text(set_hidden(select_example(test, True), []))
    assert get_page_text(select_example(test, False)) == page_text


@pytest.mark.parametrize(("changes", "is_example"), [({"n": 100}, True), ({"seed": 1}, False), ({"hidden": 1}, False)])
def test_a_changed_model_replaces_the_example(changes, is_example):
    test = open_page("effects", state.DEFAULT_SCENARIO.replace(**changes), example_for="opening")
    assert find_widget(test, "segmented_control", "Model").value is is_example
    assert ("Exercise" in get_page_text(test)) is is_example


@pytest.mark.parametrize("role", ["Treatment", "Outcome"])
def test_hiding_a_suggested_role_is_reported_and_reversible(role):
    test = open_page("effects", question="regression")
    name, hidden, page_text = find_widget(test, "selectbox", role).value, EXAMPLE.model().hidden, get_page_text(test)
    substitute = find_widget(set_hidden(test, [*hidden, name]), "selectbox", role).value
    assert get_alert_text(test) == f"The {role.lower()} {name} is hidden, so this page uses {substitute} instead."
    assert get_page_text(set_hidden(test, list(hidden))) == page_text


def test_the_sensitivity_chart_names_the_adjustment():
    for adjusted, expected in (([], "Unadjusted"), (["C"], "Adjusted for C")):
        case = parse_scenario(f"{BOW} C -> X [beta=1] C -> Y [beta=1]", adjusted=adjusted)
        traces = get_chart_spec(open_page("effects", case, question="strength"))["data"]
        assert [trace["name"].split(":")[0] for trace in traces if "djusted" in trace["name"]] == [expected]


@pytest.mark.parametrize(
    ("errors", "summary", "mean"),
    [({"X": 1}, "1 in X, and 0 in the rest.", 0.5), ({"X": 1, "Y": 0.5}, "0.5 to 1 in every variable.", 0.75)],
)
def test_the_error_summary_counts_variables_without_error(errors, summary, mean):
    test = open_page("effects", parse_scenario("X -> Y", error_variance=errors))
    assert f"η²: {summary}" in get_page_text(test)
    test = run_page(find_widget(test, "button", f"Use {mean} for all").click())
    assert find_widget(test, "slider", "True error variance").value == mean


def test_a_pasted_graph_does_not_inherit_error_by_name():
    case = parse_scenario(BOW, error_variance={"X": 1})
    test = open_page("effects", editing.from_text(case, f"dag {{ {FRONT_DOOR} }}"))
    assert find_widget(test, "slider", "True error variance").value == 0
    assert "measurement error" not in get_page_text(test)


def test_new_variables_get_the_mean_error_of_all_variables():
    grown, _ = editing.change(cs.Scenario(error_variance={"A1": 1.6}), blocks=5)
    assert grown.error_variance["E1"] == pytest.approx(0.1)


def test_a_binary_treatment_without_overlap_gets_no_corrected_estimate():
    scenario = parse_scenario('X [binary] Z -> X [beta="4"] Z -> Y X -> Y', n=2000, error_variance=0.05)
    page_text = get_page_text(open_page("effects", scenario))
    assert "comparable rows" in page_text and "Known reliabilities give no answer: the two arms" in page_text
