import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.graphs.extension import find_causal_order
from causalsim.graphs.marks import EndpointMarks
from tests import reference
from tests.discovery import equivalence_classes


def test_reference_skeletons():
    cases = reference.load_json("skeletons.json")
    assert len(cases) == 40
    for case in cases:
        matrix = pd.DataFrame(case["correlation"], case["names"], case["names"])
        fit = cs.pc(cs.Covariance(matrix, n=case["n"]), alpha=case["alpha"])
        assert set(fit.graph.pairs) == set(map(tuple, case["skeleton"]))


def test_pruned_search_equals_the_literal_one_on_dense_data():
    for seed in range(24):
        n, alpha = (300, 100_000)[seed % 2], (0.01, 0.2, 0.05)[seed % 3]
        data = reference.generate_model(seed, nodes=13, density=0.55, hidden=3).sample(n, error_variance=0.3)
        sigma = data.cov().to_numpy()
        expected = reference.compute_skeleton(
            data.columns,
            lambda *test: reference.compute_p_value(sigma, n, *test) > alpha,  # noqa: B023
        )
        assert set(cs.pc(data, alpha=alpha).graph.pairs) == expected


@pytest.mark.parametrize("colliders", ["majority", "first"])
def test_an_exact_covariance_gives_the_cpdag(colliders):
    for seed in range(150):
        model = reference.generate_model(seed, nodes=10, hidden=0)
        assert cs.pc(cs.Covariance(model.covariance(), math.inf), colliders=colliders).graph == cs.to_cpdag(model.dag)


def test_the_graph_is_acyclic_and_independent_of_column_order():
    for seed in range(60):
        data = reference.generate_model(seed, nodes=16, density=0.3).sample(150, error_variance=0.2)
        order = np.random.default_rng(seed).permutation(data.shape[1])
        fit, shuffled = cs.pc(data, alpha=0.1), cs.pc(data.iloc[:, order], alpha=0.1)
        fit.graph.require_type("cpdag")
        assert (fit.graph, fit.conflicts) == (shuffled.graph, shuffled.conflicts)
        name = {f"X{index + 1}": data.columns[old] for index, old in enumerate(order)}
        from_array = cs.pc(data.to_numpy()[:, order], alpha=0.1).graph
        assert cs.Graph((name[a], name[b], kind) for a, b, kind in from_array.edges).edges == fit.graph.edges


def test_conflicting_colliders_are_listed():
    model = cs.Model.from_dag(cs.Graph.parse("A --> B <-- U --> C <-- D")).hide("U")
    assert cs.pc(cs.Covariance(model.covariance(), 5000)).conflicts in ((("A", "B", "C"),), (("B", "C", "D"),))


@pytest.mark.parametrize("colliders", ["majority", "first"])
def test_every_result_is_the_cpdag_of_a_dag(colliders):
    conflicted = 0
    for seed in range(120):
        data = reference.generate_model(seed, nodes=16, density=0.3).sample(150, error_variance=0.2)
        fit = cs.pc(data, alpha=0.2, colliders=colliders)
        assert cs.to_cpdag(equivalence_classes.build_class_member(fit.graph, "dag")) == fit.graph
        conflicted += bool(fit.conflicts)
    assert conflicted > 60


def test_a_chordless_cycle_gets_the_one_collider_that_it_needs_and_lists_it():
    # A Markov field, in which no triple is a collider. The tail makes a collider at A the dearest.
    names, precision = list("ABCDE"), np.eye(5)
    for a, b in (0, 1), (1, 2), (2, 3), (3, 0), (0, 4):
        precision[a, b] = precision[b, a] = 0.3
    for method in cs.pc, cs.fci:
        fit = method(cs.Covariance(pd.DataFrame(np.linalg.inv(precision), names, names), math.inf))
        ((a, b, c),) = fit.conflicts
        assert b != "A"
        assert {edge[:2] for edge in fit.graph.edges if edge.kind[-1] == ">"} == {(a, b), (c, b)}


def test_the_colliders_and_conflicts_account_for_every_first_separating_set():
    for seed in range(25):
        fit = cs.pc(reference.generate_model(seed, nodes=12, density=0.3).sample(150), alpha=0.2, colliders="first")
        graph, triples = fit.graph, equivalence_classes.find_unshielded_triples(fit.graph)
        expected = {(a, b, c) for a, b, c in triples if b not in fit.test(a, c).given}
        actual = {(a, b, c) for a, b, c in triples if {a, c} <= set(graph.parents(b))}
        assert set(fit.conflicts) == expected ^ actual


def test_an_order_that_keeps_the_marks_is_found_whenever_there_is_one():
    verdicts = set()
    for seed in range(150):
        rng, dag = np.random.default_rng(seed), reference.generate_dag(seed, nodes=5, density=0.6)
        marks, pairs = EndpointMarks(dag.adjacency.adjacent), [(dag.index[a], dag.index[b]) for a, b in dag.pairs]
        arrows = {pair[:: rng.choice([1, -1])] for pair in pairs if rng.random() < 0.4}
        for arrow in arrows:
            marks.set_arrowhead(*arrow)

        def is_consistent_order(order, dag=dag, arrows=arrows):
            return all(order.index(a) < order.index(b) for a, b in arrows) and all(
                {(a, b), (c, b)} <= arrows or dag.adjacency.adjacent[a] >> c & 1
                for index, b in enumerate(order)
                for a, c in combinations([v for v in order[:index] if dag.adjacency.adjacent[b] >> v & 1], 2)
            )

        order, is_consistent = find_causal_order(marks)
        assert is_consistent == is_consistent_order(order) == any(map(is_consistent_order, permutations(range(5))))
        verdicts.add(is_consistent)
    assert verdicts == {True, False}


@pytest.mark.parametrize("method", [cs.pc, cs.fci])
def test_a_weak_cause_of_a_collider_is_seldom_reversed(method):
    dag = cs.Graph.parse("A --> B <-- D; C --> B")
    model = cs.Model(dag, {("A", "B"): 0.5, ("D", "B"): 0.5, ("C", "B"): 0.15})
    graphs = [method(model.sample(1000, seed=seed)).graph for seed in range(100)]
    assert sum("C" in graph.children("B") for graph in graphs) <= 10
    assert sum(any(edge[:2] == ("C", "B") for edge in graph.edges) for graph in graphs) >= 75


def test_a_hub_is_found_without_trying_every_subset():
    model = cs.Model.from_dag(cs.Graph(("hub", f"leaf{index}") for index in range(45)))
    assert cs.compare(model.dag, cs.pc(model.sample(20_000), alpha=1e-4).graph).adjacency_errors == 0


def test_depth_limit():
    data = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).sample(2000)
    assert [(len(fit.graph.edges), fit.max_depth) for fit in (cs.pc(data, max_depth=0), cs.pc(data))] == [
        (3, 0),
        (2, None),
    ]


@pytest.mark.parametrize("method", [cs.pc, cs.fci])
def test_a_depth_limit_is_reported_whenever_it_changes_the_skeleton(method):
    chain = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).sample(2000)
    assert [method(chain, max_depth=depth).depth_limited for depth in (0, 1, None)] == [True, False, False]
    mattered = 0
    for seed in range(40):
        data = reference.generate_model(seed, nodes=11, density=0.35).sample(5000)
        full = method(data)
        assert not full.depth_limited
        for fit in (method(data, max_depth=depth) for depth in (1, 2, 3)):
            if fit.graph.pairs.keys() != full.graph.pairs.keys():
                assert fit.depth_limited
                mattered += 1
    assert mattered > 20


def test_a_depth_limit_is_not_reported_once_larger_sets_are_pruned():
    star = cs.Model.from_dag(cs.Graph(("hub", f"leaf{index}") for index in range(12)))
    assert not cs.pc(cs.Covariance(star.covariance(), math.inf), max_depth=3).depth_limited


READ_ONLY = """
import tempfile
def refuse(*_, **__):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how numba tries each folder for its cache
import causalsim as cs
from causalsim.discovery.kernels.subsets import allocate_workspace
found = allocate_workspace(5, 3, 0).found
print(cs.pc.__name__, cs.frugal_search.__name__, len(found), allocate_workspace.stats.cache_path)
"""


def test_kernels_run_where_no_cache_can_be_written():
    process = subprocess.run([sys.executable, "-c", READ_ONLY], capture_output=True, text=True, check=False)
    assert process.stdout.split() == ["pc", "frugal_search", "3", "None"], process.stderr


@pytest.mark.parametrize("method", [cs.pc, cs.frugal_pc, cs.fci, cs.frugal_fci])
def test_raising_from_progress_cancels_an_exponential_search(method):
    def cancel_search(fraction):
        assert 0 <= fraction <= 1
        raise KeyboardInterrupt

    sigma = cs.block_model(1, 90, micro_density=0.9).covariance(error_variance=0.3)
    with pytest.raises(KeyboardInterrupt):
        method(cs.Covariance(sigma, math.inf), progress=cancel_search)


def test_concurrent_callers_get_the_same_answer():
    data = cs.block_model(6, 6).sample(2000, error_variance=0.25)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cs.frugal_pc(data).graph, range(8))) == {cs.frugal_pc(data).graph}
