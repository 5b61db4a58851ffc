from itertools import combinations

import networkx as nx
import pytest

import causalsim as cs
from tests import reference

INSTRUMENT_DAG = cs.Graph.parse("Z --> X --> Y; X <-- U --> Y")


def assert_path_in_graph(dag, path, endpoints):
    assert {path.nodes[0], path.nodes[-1]} == set(endpoints)
    assert len(set(path.nodes)) == len(path.nodes)
    assert set(path.edges) <= set(dag.edges)


def test_every_pair_has_an_inducing_path_or_a_minimal_separator():
    for seed in range(120):
        dag = reference.generate_dag(seed, nodes=10, density=0.3)
        hidden = set(dag.nodes[:3])
        mag, pag = cs.to_mag(dag, hidden), cs.to_pag(dag, hidden)
        for a, b in combinations(mag.nodes, 2):
            sentence, path, separator = cs.explain(dag, a, b, hidden=hidden)
            if mag.is_adjacent(a, b):
                assert_path_in_graph(dag, path, (a, b))
                assert set(path.nodes[1:-1]) - hidden <= set(path.colliders) <= set(dag.ancestors([a, b]))
                assert sentence.startswith(str(mag.pairs[a, b][0]))
                assert cs.explain(dag, a, b, hidden=hidden, pag=pag).sentence.startswith(str(pag.pairs[a, b][0]))
            else:
                assert hidden.isdisjoint(separator)
                assert nx.is_minimal_d_separator(dag.to_networkx(), a, b, set(separator))


def test_open_paths_are_d_connecting():
    for seed in range(400):
        dag = reference.generate_dag(seed, nodes=9)
        given = set(dag.nodes[2 : 2 + seed % 5])
        path = cs.find_open_path(dag, "V0", "V1", given)
        assert (path is None) == nx.is_d_separator(dag.to_networkx(), "V0", "V1", given)
        if path:
            assert_path_in_graph(dag, path, ("V0", "V1"))
            assert set(path.colliders) <= given | set(dag.ancestors(given))
            assert given.isdisjoint(set(path.nodes) - set(path.colliders))


def test_instrument_outcome_edge_is_explained_by_an_inducing_path():
    sentence = cs.explain(INSTRUMENT_DAG, "Y", "Z", hidden="U").sentence
    for part in ("Z --> Y is there", "Z --> X <-- U --> Y", "U is hidden", "collider X is a cause of Y", "Z is an anc"):
        assert part in sentence
    with pytest.raises(cs.CausalSimError, match="U is hidden"):
        cs.explain(INSTRUMENT_DAG, "U", "Z", hidden="U")


def test_explain_does_not_enumerate_paths():
    layered_dag = cs.Graph((f"{a}{layer}", f"{b}{layer + 1}") for layer in range(300) for a in "LR" for b in "LR")
    assert len(cs.explain(layered_dag, "L0", "L300", hidden=set(layered_dag.nodes) - {"L0", "L300"}).path.nodes) == 301


def test_latent_projection_matches_its_definition():
    for seed in range(80):
        dag = reference.generate_dag(seed, nodes=9)
        hidden, observed, digraph = dag.nodes[:4], dag.nodes[4:], dag.to_networkx()

        def has_hidden_path(a, b, hidden=hidden, digraph=digraph):
            return a != b and nx.has_path(digraph.subgraph([a, b, *hidden]), a, b)

        edges = [(a, b) for a in observed for b in observed if has_hidden_path(a, b)]
        edges += [
            (a, b, "<->")
            for a, b in combinations(observed, 2)
            if any(has_hidden_path(h, a) and has_hidden_path(h, b) for h in hidden)
        ]
        projection = cs.latent_projection(dag, hidden)
        assert projection == cs.Graph(edges, observed)
        for edge in projection.edges:
            path = cs.explain_projection(dag, edge, hidden=hidden).path
            assert_path_in_graph(dag, path, edge.pair)
            assert cs.latent_projection(cs.Graph(path.edges), path.nodes[1:-1]).edges == (edge,)


def test_paper_ancestral_graph_is_a_subgraph_of_the_mag():
    for seed in range(100):
        dag = reference.generate_dag(seed, nodes=10)
        assert set(cs.paper_ancestral_graph(dag, dag.nodes[:3]).edges) <= set(cs.to_mag(dag, dag.nodes[:3]).edges)
    assert str(cs.paper_ancestral_graph(cs.Graph.parse("A --> H --> G --> B"), ["H", "G"])) == "mag: A; B"
    dag = cs.Graph.parse("P --> H; A <-- H --> B; H --> C; A --> M --> B")
    assert cs.paper_ancestral_graph(dag, "H") == cs.Graph.parse(
        "P --> A; P --> B; P --> C; A --> M --> B; A --> B; A <-> C <-> B"
    )


def test_implied_independencies_hold_exactly_and_report_truncation():
    model = cs.Scenario(hidden=2).model()
    statements, total = cs.implied_independencies(model.dag, hidden=model.hidden)
    assert len(statements) == total > 20
    assert max(abs(cs.correlation_given(model.covariance(), *statement)) for statement in statements) < 1e-12
    assert cs.implied_independencies(model.dag, hidden=model.hidden, limit=5) == (statements[:5], total)


def test_hiding_a_block_confounds_its_child_blocks():
    dag, blocks = cs.Graph.parse("b <-- a1 --> a2 --> c"), {"A": ["a1", "a2"], "B": ["b"], "C": ["c"]}
    assert str(cs.collapse(cs.latent_projection(dag, blocks["A"]), blocks)) == "B <-> C"


def test_names_may_come_from_an_iterator():
    assert not cs.is_adjustment_set(cs.Graph.parse("X --> M --> Y"), "X", "Y", iter(["M"]))
    assert cs.find_adjustment_set(INSTRUMENT_DAG, "X", "Y", hidden=iter(["U"])) is None
    assert cs.explain(INSTRUMENT_DAG, "Z", "Y", hidden=iter(["U"])).path.colliders == ("X",)
