import pytest

import causalsim as cs
from tests.dashboard.driver import (
    find_widget,
    get_alert_text,
    get_drawn_edges,
    get_page_text,
    get_panels,
    open_page,
    run_page,
    select_by_labels,
)


def paste_graph(test, text):
    return run_page(test.text_area[0].set_value(text))


def test_a_pasted_cpdag_reports_its_orientations_until_the_model_changes():
    test = paste_graph(open_page("model", task="Edit"), "dag { A -- B }")
    assert get_drawn_edges(test)[0] == ["A --> B"]
    assert "became A --> B" in get_alert_text(run_page(find_widget(test, "button", "Apply").click()))
    assert not get_alert_text(run_page(find_widget(test, "button", "Undo").click()))


def test_the_text_area_keeps_input_only_while_it_matches_the_model():
    test = paste_graph(open_page("model", task="Edit"), "P -> Q")
    assert test.text_area[0].value == "P -> Q"
    run_page(find_widget(test, "button", "Add node").click())
    assert cs.parse_diagram(test.text_area[0].value).graph.nodes == ("P", "Q", "V1")


def test_replacing_the_graph_clears_the_selection():
    test = open_page("model", task="Edit")
    select_by_labels(find_widget(test, "selectbox", "Selected"), ["A1"])
    assert "from A1 to it" in get_page_text(run_page(test))
    assert find_widget(paste_graph(test, "A1 -> Z"), "button", "Delete").disabled


def test_the_url_encodes_the_whole_query():
    test = open_page("model", task="Ask", x="B2", y="C1", given=["A1", "D1"])
    for first, second, given in [("A1", "C1", ["D1"]), ("C1", "A1", ["D1"])]:
        run_page(find_widget(test, "selectbox", "Is").set_value(first))
        assert [test.session_state.address[key] for key in ("x", "y", "given")] == [(first,), (second,), (*given,)]
        assert get_page_text(open_page("model", None, **test.query_params)) == get_page_text(test)


def test_the_first_view_has_few_controls_and_defines_its_terms():
    test = open_page("model")
    kinds = ("button_group", "slider", "toggle", "button", "multiselect", "number_input", "selectbox")
    assert sum(len(test.get(kind)) for kind in kinds) <= 10
    assert all(f"{term}: " in get_page_text(test) for term in ("DAG", "Confounder", "MAG"))
    assert "Circle mark: " in get_page_text(open_page("model", view="PAG"))


@pytest.mark.parametrize("parameters", [{"click": "Select on"}, {"macro": "true"}, {"view": "Projection"}])
def test_a_link_shows_the_tool_that_it_uses_and_the_toggle_resets_it(parameters):
    toggle = find_widget(open_page("model", **parameters), "toggle", "More tools")
    assert toggle.value
    assert get_panels(run_page(toggle.set_value(False))) == get_panels(open_page("model"))


def test_the_incorrect_mag_views_are_behind_a_toggle():
    def get_view_options(test):
        return find_widget(test, "button_group", "Right panel").options

    assert get_view_options(open_page("model")) == ["MAG", "PAG"]
    test = open_page("model", view="Naive")
    assert get_view_options(test)[2:] == ["Projection", "Algorithm 1", "Naive"]
    assert get_drawn_edges(run_page(find_widget(test, "toggle", "More tools").set_value(False))) == get_drawn_edges(
        open_page("model")
    )
