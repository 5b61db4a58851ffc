"""Tied collider votes and single-edge gains, which arise when the tests lack power."""

import math

import numpy as np
import pandas as pd
import pytest

import causalsim as cs

CONFOUNDED_PAIR = "A --> X <-- U --> Y <-- B"
GRID_METHODS = [cs.frugal_pc, cs.frugal_fci, cs.anchored_sp]


def build_model(text, weight, overrides=None):
    dag = cs.Graph.parse(text)
    weights = {edge[:2]: weight for edge in dag.edges} | (overrides or {})
    return cs.Model(dag, weights).hide([node for node in dag.nodes if node.startswith("U")])


def build_triple_covariance(end_correlation, independent_chain_length=0):
    """Return 200 rows' covariance of A - B - C, with edge correlations of 0.3, and an independent strong chain."""
    names = ["A", "B", "C", *(f"V{index}" for index in range(independent_chain_length))]
    indices, sigma = np.arange(independent_chain_length), np.zeros((len(names), len(names)))
    sigma[:3, :3] = [[1, 0.3, end_correlation], [0.3, 1, 0.3], [end_correlation, 0.3, 1]]
    sigma[3:, 3:] = 0.7 ** np.abs(indices[:, None] - indices)
    return cs.Covariance(pd.DataFrame(sigma, names, names), 200)


def has_collider_at_b(graph):
    return {edge[:2] for edge in graph.edges if edge.kind[-1] == ">"} >= {("A", "B"), ("C", "B")}


@pytest.mark.parametrize("method", [cs.fci, cs.frugal_fci])
def test_a_confounded_pair_is_found_in_200_rows(method):
    model = build_model(CONFOUNDED_PAIR, 0.7)
    assert str(method(cs.Covariance(model.covariance(), 200)).graph) == "A o-> X; B o-> Y; X <-> Y"
    expected = cs.to_pag(model.dag, model.hidden)
    assert sum(method(model.sample(200, seed=seed)).graph == expected for seed in range(100)) >= 70


def test_m_bias_is_found_in_500_rows():
    model = build_model("A --> X <-- U1 --> M <-- U2 --> Y", 0.7)
    expected = cs.to_pag(model.dag, model.hidden)
    assert sum(cs.fci(model.sample(500, seed=seed)).graph == expected for seed in range(100)) >= 80


@pytest.mark.parametrize("method", [cs.pc, cs.fci])
@pytest.mark.parametrize(("end_correlation", "expected"), [(0.0, True), (0.09, True), (0.17, False)])
def test_the_likelihood_ratio_decides_a_tied_vote(method, end_correlation, expected):
    graph = method(build_triple_covariance(end_correlation)).graph
    assert (len(graph.edges), has_collider_at_b(graph)) == (2, expected)


@pytest.mark.parametrize("method", [cs.pc, cs.fci])
def test_known_non_colliders_lower_the_prior_odds_of_a_collider(method):
    assert not has_collider_at_b(method(build_triple_covariance(0.09, independent_chain_length=5)).graph)
    assert has_collider_at_b(method(build_triple_covariance(0.0, independent_chain_length=5)).graph)


@pytest.mark.parametrize("method", [cs.pc, cs.fci])
def test_paths_that_cancel_in_a_diamond_add_no_collider(method):
    model = build_model("A --> B --> D; A --> C --> D", 0.7, {("C", "D"): -0.7})
    expected = cs.to_cpdag(model.dag) if method is cs.pc else cs.to_pag(model.dag)
    assert method(cs.Covariance(model.covariance(), 200)).graph == expected


def test_a_discriminated_non_collider_is_found_although_a_smaller_set_separates():
    # The vote on D - A - B ties too, and C, which depends on D and B, must not count as a bypass of A.
    model = build_model("D --> A --> C; A <-- U --> B --> C", 0.7, {("A", "C"): -0.7})
    fit = cs.fci(cs.Covariance(model.covariance(), 200))
    assert (fit.test("C", "D").given, str(fit.graph)) == (("A",), "A --> C; B o-> A; B --> C; D o-> A")


@pytest.mark.parametrize("method", GRID_METHODS)
def test_a_large_error_that_removes_one_edge_is_no_evidence(method):
    instrument = build_model("Z --> X --> Y; X <-- U --> Y", 0.7, {("U", "X"): 0.9, ("U", "Y"): -0.6, ("X", "Y"): 0.9})
    fit = method(cs.Covariance(instrument.covariance(), 500))
    assert (min(fit.grid.edges), len(fit.graph.edges)) == (2, 3)
    assert (fit.error_status, fit.error_variance, fit.tied_range[0]) == ("no evidence", 0, 0)


@pytest.mark.parametrize("method", GRID_METHODS)
@pytest.mark.parametrize("row_count", [2000, math.inf])
def test_a_real_error_that_removes_one_edge_is_estimated(method, row_count):
    fit = method(cs.Covariance(build_model("A --> B --> C", 0.8).covariance(error_variance=0.25), row_count))
    assert (fit.error_status, len(fit.graph.edges)) == ("estimated", 2)
    assert fit.error_variance == pytest.approx(0.25, abs=0.05)
