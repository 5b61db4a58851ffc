import pytest

import causalsim as cs


def build_model(edges):
    """Return a model over A to D, in which every other node is hidden."""
    dag = cs.Graph.parse(f"A; B; C; D; {edges}")
    return cs.Model.from_dag(dag).hide([name for name in dag.nodes if name not in "ABCD"])


@pytest.mark.parametrize(
    ("truth", "estimate", "expected"),
    [
        ("A <-- U --> B; C <-- V --> D", "C <-- G --> D; A <-- H --> B", [("U", "H"), ("V", "G")]),
        ("A <-- U --> B", "B <-- H --> C", [("U", None), (None, "H")]),
        ("A <-- U --> B; U --> C", "A <-- G --> B; B <-- H --> C", [("U", "G"), ("U", "H")]),
        ("U --> V; A <-- V --> B", "A <-- H --> B", [("U", None), ("V", "H")]),
        ("A <-- U --> V --> B", "A <-- H --> B", [("U", "H"), ("V", None)]),
        ("A <-- U --> C --> B", "A <-- H --> B", [("U", None), (None, "H")]),
        ("A --> B", "B --> A", []),
    ],
    ids=["both found", "one shared effect", "split", "tie", "hidden mediator", "observed mediator", "none"],
)
def test_causes_match_by_their_observed_effects(truth, estimate, expected):
    assert [match[:2] for match in cs.match_hidden_causes(build_model(truth), build_model(estimate))] == expected


def test_different_observed_nodes_raise():
    with pytest.raises(cs.CausalSimError, match="only one has A"):
        cs.match_hidden_causes(build_model("A --> B"), build_model("A --> B").hide("A"))
