import math
from itertools import combinations

import numpy as np
import pytest

import causalsim as cs
from causalsim.graphs.types import ALLOWED_KINDS
from tests import reference


def test_scores_match_hand_computed_values():
    score = cs.compare(
        cs.Graph.parse("pag: A --> B --> C <-> D --- E"), cs.Graph.parse("A --> B <-- C o-> D; A --- E --> B")
    )
    assert [len(score.missing), len(score.extra), len(score.misoriented), score.shd] == [1, 2, 2, 5]
    assert (score.adjacency_precision, score.adjacency_recall) == (3 / 5, 3 / 4)
    assert (score.arrowhead_precision, score.arrowhead_recall) == (2 / 4, 2 / 4)


def test_zero_denominator_gives_nan():
    score = cs.compare(cs.Graph.parse("A --> B"), cs.Graph.parse("A; B"))
    assert math.isnan(score.adjacency_precision)
    assert score.adjacency_recall == 0


def test_error_names_unshared_nodes():
    with pytest.raises(cs.CausalSimError, match="only one has C"):
        cs.compare(cs.Graph.parse("A --> B"), cs.Graph.parse("A --> B; C"))


DAG = cs.Graph.parse("Z --> X --> Y; X --> W <-- V")
CONFOUNDED = cs.Graph.parse("Z --> X --> Y; X <-> Y")


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        (DAG, DAG, "dag"),
        (DAG, cs.to_cpdag(DAG), "cpdag"),
        (DAG, cs.latent_projection(DAG), "admg"),
        (DAG, cs.to_mag(DAG), "mag"),
        (DAG, cs.to_pag(DAG), "pag"),
        (cs.to_cpdag(DAG), cs.to_mag(DAG), "pag"),
        (cs.to_cpdag(DAG), cs.to_pag(DAG), "pag"),
        (cs.to_cpdag(DAG), cs.latent_projection(DAG), "pag"),
        (CONFOUNDED, cs.to_mag(CONFOUNDED), "mag"),
        (CONFOUNDED, cs.to_pag(CONFOUNDED), "pag"),
        (cs.to_mag(CONFOUNDED), cs.to_pag(CONFOUNDED), "pag"),
    ],
)
def test_two_views_of_one_model_do_not_differ(one, other, shared):
    for score in cs.compare(one, other), cs.compare(other, one):
        assert (score.shd, score.truth.type, score.estimate.type) == (0, shared, shared)


def test_two_dags_are_compared_arrow_for_arrow():
    assert cs.compare(cs.Graph.parse("A --> B"), cs.Graph.parse("B --> A")).shd == 1


def test_a_graph_that_fits_no_dag_is_still_scored():
    rng, truth = np.random.default_rng(0), reference.generate_dag(0, 6)
    for type, kinds in ALLOWED_KINDS.items():
        for _ in range(60):
            pairs = [rng.permutation(pair).tolist() for pair in combinations(truth.nodes, 2) if rng.random() < 0.6]
            estimate = cs.Graph([(*pair, str(rng.choice(sorted(kinds)))) for pair in pairs], truth.nodes, type=type)
            for view in truth, cs.to_cpdag(truth), cs.to_mag(truth), cs.to_pag(truth):
                score = cs.compare(view, estimate)
                assert type == "admg" or score.adjacency_errors == len(truth.pairs.keys() ^ estimate.pairs.keys())
                assert view.type != type or score.estimate is estimate


def test_f1_and_accuracy_by_mark():
    score = cs.compare(cs.Graph.parse("A o-> B <-o C; B --> D"), cs.Graph.parse("A o-> B o-o C; D", type="pag"))
    assert (score.adjacency_f1, score.arrowhead_f1, score.mark_accuracy) == (0.8, 0.5, 0.5)
    assert [score.accuracy(mark) for mark in ">-o"] == [1 / 3, 0, 1]
    assert math.isnan(cs.compare(cs.Graph(nodes=["A"]), cs.Graph(nodes=["A"])).adjacency_f1)
