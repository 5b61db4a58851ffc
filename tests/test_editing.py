import re

import pytest

import causalsim as cs
from causalsim import editing

SCENARIO = cs.Scenario(seed=17, hidden=["A3"], exposures=["A1"])


def test_an_edit_changes_only_what_it_names():
    edited = editing.add_edge(editing.add_node(SCENARIO, at=500 + 5j), "V1", "A1", 0.3)
    before, after = SCENARIO.model(), edited.model()
    assert after.coefficients == before.coefficients | {("V1", "A1"): 0.3}
    assert (after.hidden, after.blocks) == (before.hidden, before.blocks)
    assert editing.layout(edited).positions == {**editing.layout(SCENARIO).positions, "V1": 500 + 5j}
    assert editing.delete_node(edited, "V1").model() == before
    assert editing.delete_edge(edited, "V1", "A1").model().coefficients == before.coefficients


def test_renaming_keeps_roles_weights_and_blocks():
    renamed = editing.rename_node(editing.rename_node(SCENARIO, "A3", "é <b>"), "A1", "x y")
    assert (renamed.hidden, renamed.exposures) == (("é <b>",), ("x y",))
    assert renamed.model().coefficients["é <b>", "x y"] == SCENARIO.model().coefficients["A3", "A1"]
    assert editing.set_block(renamed, "x y", "New").model().blocks["New"] == ("x y",)


def test_text_keeps_what_it_does_not_change():
    text = editing.to_text(SCENARIO)
    assert editing.from_text(SCENARIO, text).model() == SCENARIO.model()
    edited = editing.from_text(SCENARIO, text.replace("}", 'A1 -> Q [beta="2"]\n}'))
    assert edited.model().coefficients == SCENARIO.model().coefficients | {("A1", "Q"): 2}


@pytest.mark.parametrize(
    "text",
    [
        "A1 -> B1; A2 -> B1",
        "dag { A1 -> B1 [beta=0.5] A3 -> A1 [beta=2] }",
        str(SCENARIO.model().dag),
        re.sub(r',?eps="[^"]*"', "", editing.to_text(SCENARIO)),
    ],
)
def test_unrelated_text_with_the_same_names_inherits_no_parameters(text):
    assert editing.from_text(SCENARIO, text) == editing.from_diagram(cs.parse_diagram(text), SCENARIO)


def test_pasted_graph_inherits_no_noise_variance():
    old = editing.set_noise(editing.from_diagram(cs.parse_diagram("X -> Y [beta=1]")), "X", 9)
    new = editing.from_text(old, "X -> Y [beta=1]; Z -> X [beta=2]").model()
    assert new.covariance().loc["Y", "Y"] == pytest.approx(6)


def test_an_edit_may_delete_most_of_the_text():
    kept = [line for line in editing.to_text(SCENARIO).splitlines() if not re.search("[BCD]", line)]
    edited = editing.from_text(SCENARIO, "\n".join(kept))
    assert edited.model().coefficients.items() <= SCENARIO.model().coefficients.items()
    assert editing.layout(edited).positions.items() <= editing.layout(SCENARIO).positions.items()


@pytest.mark.parametrize(
    ("text", "type", "expected"),
    [
        ("A --- B; B --- C", "cpdag", "became A --> B and B --> C."),
        ("A --> B", "mag", "direct cause"),
        ("A <-> B", "mag", "A <-- U1 --> B"),
        ("A o-> B; C o-> B", "pag", "became A --> B and C --> B."),
    ],
)
def test_decisions_describes_the_chosen_class_member(text, type, expected):
    assert expected in editing.decisions(cs.Graph.parse(text, type=type))
    assert editing.decisions(cs.Graph.parse("A --> B; A <-> B")) == ""
    assert editing.decisions(cs.parse_diagram("dag { A -- B; A <-> C }").graph).startswith("This graph stands")


def test_a_bidirected_edge_becomes_a_hidden_cause():
    diagram = cs.parse_diagram('dag { E [exposure,pos="-2,1"] U1 [pos="0,0"] D [pos="1,1"] E -> D E <-> U1 <-> D }')
    scenario = editing.from_diagram(diagram)
    assert cs.latent_projection(scenario.model().dag, scenario.hidden) == diagram.graph
    assert diagram.positions.items() <= editing.to_diagram(scenario).positions.items()
    assert scenario.exposures == ("E",)


def test_a_pag_becomes_a_model_with_that_pag():
    pag = cs.to_pag(SCENARIO.model().dag, ["A4", "D4"])
    model = editing.from_diagram(pag).model()
    assert cs.to_pag(model.dag, model.hidden) == pag


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: editing.add_edge(SCENARIO, "C1", "B3"), "A4 --> C1 --> B3 --> A4 form a cycle"),
        (lambda: editing.rename_node(SCENARIO, "A1", "A2"), "A2 already"),
        (lambda: editing.rename_node(SCENARIO, "A1", " "), "name"),
        (lambda: editing.set_noise(SCENARIO, "A1", 0), "A1 must be above 0"),
        (lambda: editing.from_text(SCENARIO, "dag {\nA -> B\nB -> -> C\n}"), "Line 3"),
        (lambda: editing.delete_edge(SCENARIO, "A1", "B1"), "no edge"),
    ],
)
def test_invalid_edit_raises(edit, message):
    with pytest.raises(cs.CausalSimError, match=message):
        edit()


@pytest.mark.parametrize("error_variance", [0.25, {"A1": 2.0}])
def test_imported_graph_has_no_measurement_error(error_variance):
    base, text = SCENARIO.replace(error_variance=error_variance, n=50_000), "A1 -> B1 [beta=1]"
    diagram = cs.parse_diagram(text)
    assert editing.from_diagram(diagram).error_variance == 0
    for scenario in editing.from_diagram(diagram, base), editing.from_text(base, text):
        assert (scenario.error_variance, scenario.n) == (0, 50_000)
        assert cs.slope(scenario.sample().cov(), "A1", "B1") == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("error_variance", [0.25, {"A1": 2.0}])
def test_edits_keep_the_measurement_error(error_variance):
    base = SCENARIO.replace(error_variance=error_variance)
    text = editing.to_text(base)
    edited = [
        editing.add_node(base),
        editing.tidy(base),
        editing.rename_node(base, "B1", "Q"),
        editing.from_text(base, text),
        editing.from_text(base, text.replace("}", 'Q [pos="1,1"]\n}')),
        editing.from_diagram(editing.to_diagram(base), base, keep_errors=True),
    ]
    assert [scenario.error_variance for scenario in edited] == [error_variance] * len(edited)


@pytest.mark.parametrize(("fields", "expected"), [({}, 0.25), ({"error_variance": 0.5}, 0.5)])
def test_lesson_graph_keeps_the_measurement_error_of_the_lesson(fields, expected):
    texts = {"title": "t", "question": "q", "choices": ["a", "b"], "switch": "s", "explanation": "e"}
    lesson = cs.Lesson(version=1, answer=1, graph="X -> Y", scenario=fields, change={"graph": "X -> Z -> Y"}, **texts)
    assert [lesson.build_scenario(changed).error_variance for changed in (False, True)] == [expected] * 2


@pytest.mark.parametrize(
    ("edit", "argument"),
    [
        (lambda value: editing.add_node(SCENARIO, value), "name"),
        (lambda value: editing.select_on(SCENARIO, value), "name"),
        (lambda value: editing.toggle_selection(SCENARIO, value), "name"),
        (lambda value: editing.delete_node(SCENARIO, value), "name"),
        (lambda value: editing.rename_node(SCENARIO, "A1", value), "new"),
        (lambda value: editing.set_block(SCENARIO, "A1", value), "block"),
        (lambda value: editing.add_edge(SCENARIO, value, "B1"), "cause"),
        (lambda value: editing.delete_edge(SCENARIO, "A1", value), "effect"),
    ],
)
def test_list_as_node_name_raises(edit, argument):
    with pytest.raises(cs.CausalSimError, match=f"^{argument} must be one name"):
        edit(["A2"])


@pytest.mark.parametrize("name", ["B1", "D2"], ids=["with children", "childless"])
def test_toggling_selection_twice_restores_the_scenario(name):
    generated = cs.Scenario(seed=17, hidden=["A3", "A4"])
    for scenario in (generated, editing.move_node(generated, "A1", 5j), editing.select_on(generated, "C1")):
        selected = editing.toggle_selection(scenario, name)
        assert len(selected.selected) == len(scenario.selected) + 1
        assert editing.toggle_selection(selected, name) == scenario


def test_toggling_selection_keeps_a_selected_child_that_the_user_made():
    scenario = editing.from_diagram(cs.parse_diagram("dag { S1 [selected] X -> S1 [beta=2] }"))
    assert editing.toggle_selection(scenario, "X").selected == ("S1", "S2")
