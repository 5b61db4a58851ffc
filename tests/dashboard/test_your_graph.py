"""A graph beside the table, on the Your data page."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim import editing
from causalsim.cli import main
from pages._ui import computation_cache, text
from tests.dashboard.driver import (
    click_button,
    find_widget,
    get_alert_text,
    get_drawn_edges,
    get_page_text,
    get_panels,
    open_page,
    run_page,
    run_script,
    upload_file,
)
from tests.effects.confounding_cases import sample_case

TRUTH = cs.Graph.parse("age --> mass --> pulse; diet --> mass; age --> pulse")
USER_GRAPH = "age --> mass --> pulse; diet --> mass"
DATA = cs.Model.from_dag(TRUTH).sample(1000)


pytestmark = pytest.mark.usefixtures("empty_directory")


def open_question(question, graph=USER_GRAPH, data=DATA, **parameters):
    data.to_csv("t.csv", index=False)
    test = open_page("your_data", ask=question, code="true", **{"graph": "model"} | parameters)
    test = upload_file(test, "Upload a table", "t.csv", data.to_csv(index=False))
    return upload_file(test, "Upload a graph", "g.txt", graph) if graph else test


def select_option(test, label, value):
    find_widget(test, "selectbox", label).set_value(value)
    return run_page(test)


def test_violations_are_drawn_and_an_edit_refits():
    test, expected = open_question("check"), cs.check_graph(cs.Graph.parse(USER_GRAPH), DATA)
    assert expected.summary in get_page_text(test) and "age --- pulse" in get_drawn_edges(test)[0]
    assert run_script(test)["check"].chi_square == pytest.approx(expected.chi_square)
    click_button(test, "Add age → pulse")
    assert cs.check_graph(TRUTH, DATA).summary in get_page_text(test) and get_drawn_edges(test) == [
        list(map(str, TRUTH.edges))
    ]
    assert not any(name in str(test.query_params) for name in ("mass", "pulse", "g.txt"))
    assert expected.summary in get_page_text(click_button(test, "Undo"))


def test_checking_a_given_graph_does_not_wait_for_the_compiler(monkeypatch):
    awaited_methods = []
    monkeypatch.setattr(computation_cache, "wait_for_compiler", awaited_methods.append)
    assert cs.check_graph(cs.Graph.parse(USER_GRAPH), DATA).summary in get_page_text(open_question("check"))
    assert awaited_methods == []


def test_a_cycle_or_an_invalid_file_leaves_the_graph_unchanged():
    test = open_question("check")
    before, test.session_state["address"]["check_pair"] = get_drawn_edges(test), ("diet", "pulse")
    assert (
        "form a cycle" in get_alert_text(click_button(run_page(test), "Add pulse → diet"))
        and get_drawn_edges(test) == before
    )
    assert "The graph in use is unchanged" in get_alert_text(
        upload_file(test, "Upload a graph", "bad.txt", "dag { a -> ")
    )
    assert get_drawn_edges(test) == before


def test_the_user_assigns_columns_to_unmatched_nodes():
    test = open_question("check", data=DATA.drop(columns="age").rename(columns={"mass": "MASS", "pulse": "hr"}))
    assert "No column in use is called age and pulse" in get_page_text(test)
    assert "No column in use is called age." in get_page_text(select_option(test, "pulse", "hr"))
    expected = cs.check_graph(cs.Graph.parse(USER_GRAPH), DATA, hidden=["age"])
    assert expected.summary in get_page_text(select_option(test, "age", " "))
    assert run_script(test)["check"].chi_square == pytest.approx(expected.chi_square)


def test_the_model_pages_graph_keeps_its_hidden_nodes_and_accepts_a_covariance():
    scenario = editing.from_diagram(cs.Diagram(TRUTH, hidden=["diet"]))
    test = open_question("check", None, DATA.cov(), scenario=scenario)
    find_widget(test, "number_input", "Rows behind").set_value(1000)
    assert cs.check_graph(TRUTH, DATA, hidden=["diet"]).summary in get_page_text(run_page(test))


def test_a_known_reliability_is_used():
    test = select_option(open_question("check", knowing="true"), "Known reliability", "mass")
    find_widget(test, "number_input", "Reliability").set_value(0.9)
    assert cs.check_graph(cs.Graph.parse(USER_GRAPH), DATA, reliability={"mass": 0.9}).summary in get_page_text(
        run_page(test)
    )


def test_the_effect_and_its_sensitivity_match_the_library():
    graph = "dag { mass [exposure]; pulse [outcome]; age -> mass -> pulse; diet -> mass; age -> pulse }"
    test, slope = open_question("effect", graph), cs.estimate_effect(DATA, "mass", "pulse", ["age"]).slope
    assert f"The effect of mass on pulse is {text.format_number(slope)}" in get_page_text(
        test
    ) and "reject" not in get_page_text(test)
    assert run_script(test)["table"].set_index("way").slope["Minimal set"] == pytest.approx(slope)
    test, value = open_question("strength", graph), cs.sensitivity(DATA, "mass", "pulse", ["age"]).robustness_value
    assert f"explain {value:.1%}" in get_page_text(test) and run_script(test)[
        "found"
    ].robustness_value == pytest.approx(value)
    assert "the data reject this graph" in get_page_text(open_question("effect"))


def test_the_sensitivity_benchmark_column_stays_out_of_the_url():
    test = open_question(
        "strength", "dag { mass [exposure]; pulse [outcome]; {age diet} -> {mass pulse}; mass -> pulse }"
    )
    assert find_widget(select_option(test, "Compare with", "diet"), "selectbox", "Compare with").value == "diet"
    assert "diet" not in str(test.session_state["address"])


def test_a_discovered_graph_gives_its_range_or_says_that_it_has_none():
    data = DATA[["age", "pulse"]]
    bounds = map(text.format_number, sorted([0, cs.estimate_effect(data, "age", "pulse").slope]))
    test = open_question("effect", None, data, data_methods="pc")
    assert f"of age on pulse from {' to '.join(bounds)}" in get_page_text(select_option(test, "Graph", "discovered"))
    test = open_question("effect", None, data, data_hidden="true", data_hidden_methods="fci")
    assert "This PAG gives no bound" in get_page_text(select_option(test, "Graph", "discovered"))


def test_a_discovered_effect_uses_the_resamples_of_edge_stability(monkeypatch):
    test = select_option(open_question("effect", None, data_methods="pc"), "Graph", "discovered")
    found = run_script(test)["found"]
    assert get_page_text(test).startswith(found.summary) and len(found.table) == 8
    monkeypatch.setattr("pages._ui.your_data.stability.run_bootstrap", None)
    run_page(find_widget(test, "segmented_control", "Question").set_value("find"))
    assert "In 8 resamples" in get_panels(test)[0]["note"]


def test_a_known_reliability_corrects_the_effect_and_its_sensitivity():
    graph = "dag { mass [exposure]; pulse [outcome]; age -> mass -> pulse; diet -> mass; age -> pulse }"
    test, arguments = open_question("effect", graph, knowing="true"), (DATA, "mass", "pulse", ["age"])
    run_page(find_widget(select_option(test, "Known reliability", "age"), "number_input", "Reliability").set_value(0.9))
    slope = cs.estimate_effect(*arguments, reliability={"age": 0.9}).slope
    assert f"is {text.format_number(slope)}" in get_page_text(test) and "of age (0.9)" in get_page_text(test)
    assert run_script(test)["table"].set_index("way").slope["Minimal set"] == pytest.approx(slope)
    run_page(find_widget(test, "segmented_control", "Question").set_value("strength"))
    value = cs.sensitivity(*arguments, reliability={"age": 0.9}).robustness_value
    assert f"explain {value:.1%}" in get_page_text(test) and run_script(test)[
        "found"
    ].robustness_value == pytest.approx(value)


def test_a_discovered_graph_is_checked_with_its_estimated_error_variances():
    model = cs.Model.from_dag(cs.Graph.parse("A --> B --> C --> D --> E"))
    data = model.sample(5000, error_variance=0.3)
    test = select_option(open_question("check", None, data), "Graph", "discovered")
    variables = run_script(test)
    assert variables["graph"] == cs.to_cpdag(model.dag) and variables["check"].summary in get_page_text(test)
    assert (variables["check"].verdict, cs.check_graph(model.dag, data).verdict) == ("agrees", "rejected")


def test_the_suggested_transformations_remove_the_curves():
    test = open_question("check", data=DATA.assign(age=np.exp(DATA.age), diet=-np.exp(DATA.diet)), suit="true")
    assert "Curved relations: age with pulse, mass with diet" in get_page_text(test)
    click_button(click_button(test, "Take logs of age"), "Use normal scores for diet")
    assert test.main.caption[0].value.startswith("These data suit")
    assert cs.check_graph(cs.Graph.parse(USER_GRAPH), cs.normal_scores(DATA, ["diet"])).summary in get_page_text(test)
    assert run_script(test)["data"].age.to_numpy() == pytest.approx(DATA.age.to_numpy())


def test_missing_values_in_an_unrelated_column_cost_no_rows_in_any_interface():
    table = DATA.head(300).assign(income=(DATA.age**2).head(180))
    expected = cs.check_graph(TRUTH, table)
    test = open_question("check", str(TRUTH), table)
    cs.write_graph(TRUTH, "g.txt", "text")
    command = json.loads(CliRunner().invoke(main, ["check", "g.txt", "t.csv", "--json"]).stdout)
    assert (expected.n, command["n"], run_script(test)["check"].n, len(cs.prepare(table).data)) == (300, 300, 300, 300)
    assert expected.summary == command["summary"] and expected.summary in get_page_text(test)


def test_a_lavaan_script_gives_the_librarys_numbers_and_is_refitted_when_only_a_value_changes():
    test = open_question("check", graph=None, check_tab="Weights")
    for value in (0.1, 0.2):
        script = f"mass ~ {value}*age + diet\npulse ~ mass + age"
        test, expected = (
            upload_file(test, "Upload a graph", "m.txt", script),
            cs.check_graph(cs.parse_diagram(script), DATA),
        )
        page_text = get_page_text(test)
        assert expected.df == 2 and expected.summary in page_text
        assert any(f"CFI = {text.format_number(expected.cfi)}" in caption.value for caption in test.caption)
    check = run_script(test)["check"]
    assert (check.chi_square, check.cfi) == pytest.approx((expected.chi_square, expected.cfi))


def test_one_click_allows_root_covariates_to_correlate():
    data = DATA.assign(diet=DATA.diet + DATA.age)
    test = open_question("check", str(TRUTH), data)
    assert "only because its root covariates age and diet correlate" in get_page_text(test)
    expected = cs.check_graph(cs.Graph([*TRUTH.edges, ("age", "diet", "<->")]), data)
    assert expected.verdict == "agrees"
    assert expected.summary in get_page_text(click_button(test, "Allow the root covariates to correlate"))


def test_unsupported_lavaan_syntax_stops_the_check_but_not_the_effect():
    script = "mass ~ k*age + diet\npulse ~ mass + age\nk > 0"
    assert "inequality" in get_alert_text(open_question("check", script))
    assert "inequality" not in get_alert_text(open_question("effect", script))


def test_page_and_command_give_one_answer_where_the_arms_do_not_overlap():
    data = sample_case("linear", 800, 0, binary=True)
    data.loc[data.G == 3, "X"] = 0
    graph = "dag { X [exposure]; Y [outcome]; {A B G} -> {X Y}; X -> Y }"
    test = open_question("effect", graph, data)
    Path("g.txt").write_text(graph)
    report = json.loads(CliRunner().invoke(main, ["check", "g.txt", "t.csv", "--json"]).stdout)
    assert "do not overlap" in report["effect_summary"] and "robustness_value" not in report
    assert report["effect_summary"] in get_page_text(test) and report["effect_notes"][0] in get_page_text(test)
    assert "Propensity score of X" in test.get("plotly_chart")[0].proto.spec
    assert run_script(test)["table"].slope[1] == pytest.approx(report["effects"][0]["slope"])
