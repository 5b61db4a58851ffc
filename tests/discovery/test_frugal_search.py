import math
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim import limits
from causalsim.discovery.kernels.orders import improve_order
from causalsim.discovery.likelihood import dag_search
from causalsim.discovery.likelihood.frugal_search import frugal_search

MODEL = cs.Model.from_dag(cs.Graph.parse("A --> C <-- B; C --> D; C --> E; A --> F; B --> G; D --> H; D --> I"))
UNEQUAL = dict(zip("ABCDEFGHI", [0.1, 0.8, 0.5, 0.2, 0.3, 0.6, 0.1, 0.4, 0.7], strict=True))


def compute_node_cost(sigma, v, parents, edge_penalty):
    parents = list(parents)
    slopes = np.linalg.solve(sigma[np.ix_(parents, parents)], sigma[parents, v])
    return math.log(sigma[v, v] - slopes @ sigma[parents, v]) + edge_penalty * len(parents)


def compute_minimum_dag_cost(sigma, edge_penalty):
    nodes = range(len(sigma))
    sets = [frozenset(subset) for size in nodes for subset in combinations(nodes, size)]
    costs = {(v, s): compute_node_cost(sigma, v, s, edge_penalty) for v in nodes for s in sets if v not in s}
    best = {(v, s): min(costs[v, t] for t in sets if t <= s) for v, s in costs}
    return min(
        sum(best[v, frozenset(order[:position])] for position, v in enumerate(order)) for order in permutations(nodes)
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_order_search_matches_exhaustive_search(seed):
    sigma = cs.indegree_model(6, 3, seed=seed).sample(500, seed=seed).corr().to_numpy()
    search = dag_search.DagSearch(sigma, 500, np.ones(6), 6, seed, None)
    assert search.find_estimates("none")["none"].score / 500 - 6 == pytest.approx(
        compute_minimum_dag_cost(sigma, search.edge_penalty / 500)
    )


@pytest.mark.parametrize("depth", [0, 2, 12])
def test_the_order_search_returns_the_regressions_that_it_scores(depth):
    sigma = np.corrcoef(cs.indegree_model(12, 4).sample(500).T)
    order, weights, noise = np.arange(12), np.zeros((12, 12)), np.zeros(12)
    penalties = np.full((12, 12), 0.02)
    cost = improve_order(
        sigma, penalties, depth, np.zeros((12, 12), bool), order, weights, noise, np.array([0, math.inf, 0])
    )
    assert cost == pytest.approx(sum(compute_node_cost(sigma, v, weights[v].nonzero()[0], 0.02) for v in range(12)))
    assert noise == pytest.approx(((np.eye(12) - weights) @ sigma @ (np.eye(12) - weights).T).diagonal())
    assert not np.triu(weights[np.ix_(order, order)]).any()
    assert np.count_nonzero(weights, axis=1).max() <= depth


@pytest.mark.parametrize(("error", "kind"), [(0.0, "none"), (0.3, "common"), (UNEQUAL, "separate")])
@pytest.mark.parametrize("errors", ["auto", "given"])
def test_the_graph_and_the_error_kind_are_recovered(error, kind, errors):
    data = MODEL.sample(50_000, error_variance=error, seed=1)
    fit = frugal_search(data, errors=kind if errors == "given" else "auto")
    assert (fit.graph, fit.errors, fit.method) == (cs.to_cpdag(MODEL.dag), kind, "frugal_search")
    if kind == "separate":
        assert list(fit.error_variance.index) == list(data)
        assert fit.error_variance.dropna().to_dict() == pytest.approx({v: UNEQUAL[v] for v in "ABCD"}, abs=0.08)
    else:
        assert fit.error_variance == pytest.approx(error, abs=0.02)


def test_an_exact_covariance_gives_the_exact_error():
    fit = frugal_search(cs.Covariance(MODEL.covariance() + 0.25 * np.eye(9), n=math.inf))
    assert (fit.graph, fit.error_variance) == (cs.to_cpdag(MODEL.dag), pytest.approx(0.25, abs=1e-4))


@pytest.mark.parametrize("seed", range(3))
def test_invariance_to_column_order_and_to_units_under_the_share_model(seed):
    data = cs.indegree_model(12, 3, seed=seed).sample(1000, error_variance=0.3, seed=seed)
    assert frugal_search(data).graph.edges and frugal_search(data).graph == frugal_search(data.iloc[:, ::-1]).graph
    shares, rescaled = (frugal_search(d, error_model="share") for d in (data, data * np.logspace(-9, 9, 12)))
    assert (shares.graph, shares.error_model) == (rescaled.graph, "share")


@pytest.mark.parametrize("errors", ["auto", "common", "separate"])
def test_ill_conditioned_data_raise_no_error(errors):
    values = np.random.default_rng(0).standard_cauchy((40, 8)).cumsum(axis=1)
    values[:, 7] = values[:, 0] + values[:, 1] + 1e-3 * values[:, 7]
    fit = frugal_search(values * np.logspace(-40, 40, 8), errors=errors)
    assert fit.graph.edges and not (pd.Series(fit.error_variance) < 0).any()


def test_max_depth_caps_the_parents():
    data = MODEL.sample(2000, error_variance=0.2)
    assert not frugal_search(data, max_depth=0).graph.edges
    fit = frugal_search(data, max_depth=1)
    assert (fit.graph.kinds, fit.max_depth) == ({"---"}, 1)


def test_progress_is_monotonic_and_can_cancel_the_search():
    fractions = []
    frugal_search(MODEL.sample(500), progress=fractions.append)
    assert fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1

    def cancel_search(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        frugal_search(cs.indegree_model(150, 3).sample(1000), progress=cancel_search)


def test_bad_input_is_refused(monkeypatch):
    data = MODEL.sample(500)
    for option in ({"errors": "some"}, {"error_model": "some"}, {"max_depth": -1}, {"seed": 0.5}):
        with pytest.raises(cs.CausalSimError, match=next(iter(option))):
            frugal_search(data, **option)
    with pytest.raises(cs.CausalSimError, match="Too many variables for Frugal search: 301"):
        frugal_search(cs.Covariance(np.eye(limits.LIKELIHOOD_VARIABLES + 1), n=1000))
    monkeypatch.setattr(limits, "LIKELIHOOD_EDGES", 1)
    with pytest.raises(cs.CausalSimError, match="Too many edges"):
        frugal_search(data)
