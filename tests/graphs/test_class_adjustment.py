from itertools import permutations

import pytest

import causalsim as cs
from causalsim.graphs.types import GraphTypeError
from tests import reference

CASES = [
    (cs.Graph.parse(";".join([*case["edges"], case["x"], case["y"], *case["given"]]), type=case["type"]), case)
    for case in reference.load_json("adjustment.json")
]


def test_is_adjustment_set_matches_reference_cases():
    result = [cs.is_adjustment_set(graph, case["x"], case["y"], case["given"]) for graph, case in CASES]
    assert result == [case["valid"] for _, case in CASES]


def test_adjustment_set_is_found_whenever_a_reference_set_is_valid():
    for graph, case in CASES:
        for kind in "minimal", "optimal":
            result = cs.find_adjustment_set(graph, case["x"], case["y"], kind=kind)
            assert not case["valid"] if result is None else cs.is_adjustment_set(graph, case["x"], case["y"], result)


@pytest.mark.parametrize("seed", range(12))
def test_adjustment_sets_match_exhaustive_search(seed):
    dag = reference.generate_dag(seed, 7, 0.4)
    for graph in cs.to_cpdag(dag), cs.to_mag(dag, "V6"), cs.to_pag(dag, "V6"):
        for x, y in permutations(graph.nodes[:3], 2):
            sets = reference.iter_subsets(set(graph.nodes) - {x, y})
            valid = [set(given) for given in sets if cs.is_adjustment_set(graph, x, y, given)]
            assert all(cs.is_adjustment_set(dag, x, y, given) for given in valid)
            for hidden in set(), {"V4"}:
                usable = [given for given in valid if not given & hidden]
                minimal, optimal = (
                    cs.find_adjustment_set(graph, x, y, hidden=hidden, kind=k) for k in ("minimal", "optimal")
                )
                if usable:
                    assert set(minimal) in usable and set(optimal) in usable
                    assert not any(given < set(minimal) for given in usable)
                else:
                    assert minimal is optimal is None


def test_a_cpdag_has_its_members_optimal_set():
    compared = 0
    for seed in range(200):
        dag = reference.generate_dag(seed, 8)
        result = cs.find_adjustment_set(cs.to_cpdag(dag), "V0", "V1", kind="optimal")
        if result is not None and "V1" in dag.descendants("V0"):
            assert result == cs.find_adjustment_set(dag, "V0", "V1", kind="optimal")
            compared += 1
    assert compared >= 10


def test_invisible_edge_has_no_adjustment_set():
    mag = cs.to_mag(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y"), ["U"])
    assert cs.find_adjustment_set(mag, "X", "Y") is None
    assert cs.find_adjustment_set(cs.Graph(mag.edges), "X", "Y") == ("Z",)
    assert cs.find_adjustment_set(cs.Graph.parse("mag: Z --> X --> Y"), "X", "Y") == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mag: Z --- X --> Y", "selection"),
        ("mag: X --> M --> Y; X <-> Y", "not ancestral"),
        ("mag: X <-> A <-> B <-> Y; A --> Y; B --> X", "lacks an edge"),
        ("cpdag: X --- A --- Y --- B --- X", "fit no DAG"),
    ],
)
def test_graph_that_represents_no_dag_raises(text, message):
    with pytest.raises(GraphTypeError, match=message):
        cs.find_adjustment_set(cs.Graph.parse(text), "X", "Y")
