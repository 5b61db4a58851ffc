import math

import numpy as np
import pytest

import causalsim as cs
from causalsim.graphs.extension import compute_mag_arrowheads, find_causal_order
from causalsim.graphs.marks import EndpointMarks
from tests import reference
from tests.discovery import equivalence_classes


def build_exact_covariance(dag, hidden, seed=0):
    return cs.Covariance(cs.Model.from_dag(dag, seed=seed).hide(hidden).covariance(), math.inf)


def test_exact_information_gives_every_reference_pag():
    for case in reference.load_json("graphs.json"):
        assert (
            reference.format_edges(
                cs.fci(build_exact_covariance(cs.Graph(case["edges"], case["nodes"]), case["hidden"])).graph
            )
            == case["pag"]
        )


# Spirtes, Glymour and Scheines's example: A and E are separated only with C, which is a neighbour of neither.
NEEDS_SECOND_STAGE = cs.Graph.parse("A <-- T1 --> B --> E <-- T2 --> D --> A; D <-- C --> B; C <-- F")


def test_possible_d_sep_removes_what_pc_cannot():
    second_stage_mattered = 0
    for seed in range(250):
        rng = np.random.default_rng(seed)
        extra = [(a, b) for a, b in [rng.choice(["G", "H", "I", *"ABCDEF"], 2, replace=False) for _ in range(4)]]
        try:
            dag = cs.Graph([*NEEDS_SECOND_STAGE.edges, *((str(a), str(b)) for a, b in extra)])
            data = build_exact_covariance(dag, ["T1", "T2"], seed)
        except cs.CausalSimError:
            continue
        truth = cs.to_pag(dag, ["T1", "T2"])
        assert cs.fci(data).graph == truth
        second_stage_mattered += cs.pc(data).graph.pairs.keys() != truth.pairs.keys()
    assert second_stage_mattered > 20


def test_exact_information_gives_the_pag_and_no_conflict():
    for seed in range(200):
        dag = reference.generate_dag(seed, nodes=12, density=0.28)
        fit = cs.fci(build_exact_covariance(dag, dag.nodes[:4], seed))
        assert (fit.graph, fit.conflicts) == (cs.to_pag(dag, dag.nodes[:4]), ())


@pytest.mark.parametrize(("method", "samples"), [(cs.fci, 150), (cs.frugal_fci, 8)])
def test_every_result_is_the_pag_of_a_dag_with_hidden_nodes(method, samples):
    conflicted = 0
    for seed in range(samples):
        model = cs.indegree_model(23, 2, seed=seed)
        data = model.hide(model.confounders[:3]).sample(500, error_variance=seed % 2 / 4, seed=seed)
        fit = method(data, alpha=(0.01, 0.05, 0.3)[seed % 3])
        assert (
            cs.to_pag(*equivalence_classes.with_hidden_causes(equivalence_classes.build_class_member(fit.graph, "mag")))
            == fit.graph
        )
        conflicted += bool(fit.conflicts)
    assert conflicted > samples / 4


def test_arbitrary_arrowheads_are_completed_to_a_mag():
    for seed in range(40):
        rng, skeleton = np.random.default_rng(seed), reference.generate_dag(seed, nodes=6, density=0.75)
        marks, indices = EndpointMarks(skeleton.adjacency.adjacent), skeleton.index
        for a, b in skeleton.pairs:
            for start, end in (a, b), (b, a):
                if rng.random() < 0.75:
                    marks.set_arrowhead(indices[start], indices[end])
        heads = compute_mag_arrowheads(marks, find_causal_order(marks)[0])
        kinds = {(0, 1): "-->", (1, 0): "<--", (1, 1): "<->"}
        edges = [
            (a, b, kinds[heads[indices[a]] >> indices[b] & 1, heads[indices[b]] >> indices[a] & 1])
            for a, b in skeleton.pairs
        ]
        graph = cs.Graph(edges, skeleton.nodes)
        assert reference.compute_mag(*equivalence_classes.with_hidden_causes(graph)).edges == graph.edges


def test_an_inducing_path_changes_one_arrowhead():
    # Richardson and Spirtes's ancestral graph that is not maximal: nothing separates A from D.
    graph = cs.Graph.parse("A <-> B <-> C <-> D; B --> D; C --> A")
    marks = EndpointMarks(graph.adjacency.adjacent)
    for a, b, kind in graph.edges:
        marks.set_arrowhead(graph.index[a], graph.index[b])
        if kind == "<->":
            marks.set_arrowhead(graph.index[b], graph.index[a])
    heads = compute_mag_arrowheads(marks, find_causal_order(marks)[0])
    assert sum((before ^ after).bit_count() for before, after in zip(marks.heads, heads, strict=True)) == 1


def test_noisy_results_are_independent_of_column_order():
    for seed in range(60):
        data = reference.generate_model(seed, nodes=16, density=0.25).sample(200, error_variance=0.2)
        fit, shuffled = (cs.fci(table, alpha=0.1) for table in (data, data.sample(frac=1, axis=1, random_state=seed)))
        assert (fit.graph, fit.conflicts) == (shuffled.graph, shuffled.conflicts)
