import pytest

import causalsim as cs
from tests import reference

CASES = [(cs.Graph(case["edges"], case["nodes"]), case) for case in reference.load_json("graphs.json")]


def test_reference_cpdags_mags_and_pags():
    assert len(CASES) == 300
    for dag, case in CASES:
        assert reference.format_edges(cs.to_cpdag(dag)) == case["cpdag"]
        assert reference.format_edges(cs.to_mag(dag, hidden=case["hidden"])) == case["mag"]
        assert reference.format_edges(cs.to_pag(dag, hidden=case["hidden"])) == case["pag"]


def test_reference_separations_hold_in_every_kind_of_graph():
    for dag, case in CASES:
        for graph in (dag, cs.to_cpdag(dag), cs.to_mag(dag, case["hidden"]), cs.to_pag(dag, case["hidden"])):
            for x, y, given, separated in case["separations"]:
                assert cs.is_separated(graph, x, y, given=given) == separated


def test_mag_matches_its_definition():
    for seed in range(120):
        dag = reference.generate_dag(seed, nodes=9, density=0.2 + seed % 4 / 10)
        hidden = dag.nodes[: 2 + seed % 3]
        assert cs.to_mag(dag, hidden) == reference.compute_mag(dag, hidden)


def test_marginalization_is_composable():
    for seed in range(300):
        dag = reference.generate_dag(seed, nodes=14, density=0.25)
        assert cs.to_mag(cs.to_mag(dag, dag.nodes[:3]), dag.nodes[3:6]) == cs.to_mag(dag, dag.nodes[:6])


def test_a_chain_of_hidden_nodes_keeps_its_edge():
    assert str(cs.to_mag(cs.Graph.parse("A --> H1 --> H2 --> B"), ["H1", "H2"])) == "mag: A --> B"


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        ("A --> B", ("A", "B", ["A"]), "overlap: A"),
        ("A --> B", ("A", "Q", []), "no node 'Q'"),
        ("A --- B --- C --- D --- A", ("A", "C", []), "not a CPDAG"),
    ],
)
def test_invalid_separation_query_raises(text, query, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.is_separated(cs.Graph.parse(text), *query)
