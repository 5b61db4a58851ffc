"""Hidden causes, knowledge and fitted models on the two discovery pages."""

import pytest

import causalsim as cs
from causalsim import editing, limits
from causalsim.plots.fit_panels import ASSERTED_STYLES
from pages._ui import store
from tests import reference
from tests.dashboard.driver import (
    click_button,
    find_widget,
    get_alert_text,
    get_drawn_edges,
    get_estimated_edges,
    get_page_text,
    get_panels,
    open_page,
    run_page,
    run_script,
    upload_file,
)

SMALL = editing.from_diagram(cs.Diagram(cs.Graph.parse("A --> B <-- U --> C <-- D"), hidden=["U"]))
CHAIN = cs.Model.from_dag(cs.Graph.parse("age --> mass --> pulse; diet")).sample(2000)


def open_with_upload(data=CHAIN, **parameters):
    test = open_page("your_data", knowing="true", **parameters)
    return upload_file(test, "Upload a table", "t.csv", data.to_csv(index=False))


def select_options(test, label, names):
    find_widget(test, "multiselect", label).set_value(names)
    return run_page(test)


def get_asserted_edges(test, assertion_kind):
    return sorted(
        edge["id"] for edge in get_panels(test)[-1]["edges"] if edge["color"] == ASSERTED_STYLES[assertion_kind].colour
    )


@pytest.mark.parametrize(
    ("hidden", "limit", "method"),
    [
        ("false", None, "frugal_search"),
        ("true", None, "hidden_search"),
        ("false", "LIKELIHOOD_VARIABLES", "frugal_pc"),
        ("true", "HIDDEN_SEARCH_VARIABLES", "frugal_fci"),
    ],
)
def test_the_default_method_depends_on_the_hidden_toggle_and_variable_count(hidden, limit, method, monkeypatch):
    if limit:
        monkeypatch.setattr(limits, limit, 5)
    test = open_page("your_data", source="sachs", data_hidden=hidden)
    fit = cs.discover(cs.prepare(cs.load_dataset("sachs").data).data, method, error_model="share")
    assert f"{cs.METHODS[method].label} finds {len(fit.graph.edges)} edges" in get_page_text(test)
    assert reference.format_edges(fit.graph) == get_estimated_edges(test, 1)


def test_each_pair_constraint_can_be_added_and_removed():
    test = select_options(open_with_upload(), "Inspect a pair", ["age", "mass"])
    assert get_drawn_edges(test) == [["age --- mass", "mass --- pulse"]]
    assert get_drawn_edges(click_button(test, "Forbid mass → age")) == [["age --> mass", "mass --> pulse"]]
    assert get_asserted_edges(test, "direction") == ["age --> mass"]
    assert get_asserted_edges(click_button(test, "Reverse to mass → age"), "required") == ["mass --> age"]
    assert "You asserted: age and mass apart. Frugal search separates" in get_page_text(
        click_button(test, "Declare apart")
    )
    assert get_drawn_edges(click_button(test, "× age and mass apart")) == [["age --- mass", "mass --- pulse"]]
    assert not get_alert_text(test)


def test_a_false_constraint_is_reported_as_a_conflict():
    test = click_button(open_page("your_data", source="sachs", data_pair=["Raf", "Mek"]), "Declare apart")
    assert "The data speak against what you asserted: Mek and Raf" in get_alert_text(test)


def test_a_forbidden_true_edge_is_reported_with_the_discovered_graph_and_with_its_check():
    test = click_button(select_options(open_with_upload(), "Inspect a pair", ["age", "mass"]), "Declare apart")
    for question in ("find", "check"):
        test.session_state["address"] = test.session_state["address"] | {"ask": (question,)}
        assert "The data speak against what you asserted: age and mass" in get_alert_text(run_page(test))


def test_a_contradictory_constraint_is_rejected_and_keeps_the_knowledge():
    test = select_options(select_options(open_with_upload(), "Tier 1", ["age"]), "Tier 2", ["mass"])
    click_button(select_options(test, "Inspect a pair", ["age", "mass"]), "Reverse to mass → age")
    assert "mass is required to cause age, which is in an earlier tier." in get_alert_text(test)
    assert get_drawn_edges(test) == [["age --> mass", "mass --> pulse"]]
    assert not any(name in str(test.query_params) for name in ("'age'", "mass"))
    select_options(test, "Columns", ["mass", "pulse"])
    assert "What you know of age is set aside" in get_alert_text(test)
    assert get_drawn_edges(select_options(test, "Columns", [])) == [["age --> mass", "mass --> pulse"]]


def test_a_knowledge_file_is_imported_atomically():
    test = upload_file(open_with_upload(), "Add a Tetrad", "k.txt", "/knowledge\nrequiredirect\nmass age")
    upload_file(test, "Add a Tetrad", "k.txt", "/knowledge\nrequiredirect\nmass pulse\nmass height")
    assert "names height" in get_alert_text(test) and get_asserted_edges(test, "required") == ["mass --> age"]
    upload_file(test, "Add a Tetrad", "k.txt", "/knowledge\nrequiredirect\nmass pulse")
    assert get_asserted_edges(test, "required") == ["mass --> age", "mass --> pulse"]
    assert get_asserted_edges(click_button(test, "Clear all"), "required") == []
    assert get_asserted_edges(click_button(click_button(test, "Undo"), "Undo"), "required") == ["mass --> age"]


@pytest.mark.parametrize(("hidden", "edge"), [("false", "age --> mass"), ("true", "age o-> mass")])
def test_the_bootstrap_uses_the_hidden_toggle_and_the_tiers(hidden, edge):
    test = open_with_upload(CHAIN[["age", "mass"]], data_hidden=hidden)
    select_options(select_options(test, "Tier 1", ["age"]), "Tier 2", ["mass"])
    assert get_drawn_edges(test) == [[edge]]
    test.session_state["address"] |= {"data_tab": ("Stability",)}
    assert f"{edge}100%100%" in get_page_text(run_page(test))


def test_the_script_includes_a_reliability_and_an_infeasible_one_can_be_cleared():
    test = open_page("your_data", source="sachs", knowing="true", code="true")
    name = find_widget(test, "selectbox", "Known reliability").options[0]
    run_page(find_widget(test, "selectbox", "Known reliability").set_value(name))
    run_page(find_widget(test, "number_input", "Reliability").set_value(0.95))
    fit = run_script(test)["fits"]["frugal_search"]
    assert fit.knowledge == cs.Knowledge(reliability={name: 0.95})
    assert reference.format_edges(fit.graph) == get_estimated_edges(test, 1)
    run_page(find_widget(test, "number_input", "Reliability").set_value(0.01))
    assert not get_alert_text(click_button(test, "Clear all"))


def test_estimated_and_true_hidden_causes_are_both_drawn():
    test = open_page("discovery", SMALL, error_tab="Hidden causes")
    estimated, (left, right) = cs.Trial(SMALL).run("hidden_search").model, get_panels(test, 2)
    assert left["hidden"] == sorted(SMALL.model().hidden) and right["hidden"] == ["H1"]
    assert sorted(edge["id"] for edge in right["edges"]) == reference.format_edges(estimated.dag)
    assert "Only the PAG above is a claim" in get_page_text(test)


def assert_is_model_of(scenario, fit):
    assert scenario.model().hidden == fit.model.hidden
    assert scenario.model().coefficients == pytest.approx(dict(fit.model.coefficients))
    assert scenario.model().noise_variance == pytest.approx(dict(fit.model.noise_variance))
    assert dict(scenario.model().get_error_variances(scenario.error_variance)) == pytest.approx(dict(fit.model_errors))


@pytest.mark.parametrize("method", ["fci", "hidden_search"])
def test_a_simulated_result_opens_as_a_model(method):
    test = click_button(open_page("discovery", SMALL, error_tab="Hidden causes"), cs.METHODS[method].label)
    assert test.session_state["page"] == "Model"
    assert_is_model_of(cs.Scenario.from_link(test.session_state["address"]["s"][0]), cs.Trial(SMALL).run(method))


def test_an_uploads_model_opens_and_its_names_stay_out_of_the_url():
    test = click_button(open_with_upload(), "Open as model")
    scenario = store.USER_DATA.get(test.session_state["token"], test.session_state["address"]["s"][0])
    assert_is_model_of(scenario, cs.frugal_search(CHAIN, error_model="share"))
    assert scenario.n == len(CHAIN)
    select_options(test, "Hidden nodes", ["mass"])
    assert test.session_state["model"][1].hidden == ("mass",)
    assert test.session_state["address"]["s"][0].startswith("~kept-")


def test_a_trek_among_an_uploads_columns_stays_out_of_the_url():
    test = click_button(open_with_upload(data_methods="pc", task="Ask", about="Covariance"), "Open as model")
    trek = find_widget(test, "selectbox", "Light up")
    trek.set_value(trek.options[0])
    assert "The one lit up" in get_page_text(run_page(test)) and "mass" not in str(test.session_state["address"])
