import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import causalsim as cs
from causalsim.data.summary import summarize_data
from causalsim.discovery.fitted_model import as_model
from causalsim.discovery.kernels import annealing, fisher
from causalsim.discovery.kernels.fisher import Estimate
from causalsim.discovery.likelihood import fitting
from causalsim.discovery.methods import DATA_METHODS

MODEL = cs.Model.from_dag(cs.Graph.parse("A --> C <-- B; C --> D; C --> E; A --> F; B --> G; D --> H; D --> I"))


def draw_estimate(seed, p=6, hidden=2):
    rng, size = np.random.default_rng(seed), p + hidden
    order = rng.permutation(size)
    weights = (np.tril(rng.random((size, size)) < 0.3, -1) * rng.uniform(0.5, 1, (size, size)))[np.ix_(order, order)]
    bidirected_edges = np.pad(np.triu(rng.random((p, p)) < 0.15, 1) * rng.uniform(-0.3, 0.3, (p, p)), (0, hidden))
    return Estimate(
        np.ascontiguousarray(weights), np.eye(size) + bidirected_edges + bidirected_edges.T, np.full(p, 0.1), math.inf
    )


@pytest.mark.parametrize("error", [0.0, 0.4])
@pytest.mark.parametrize(("groups", "prior_weight"), [(np.zeros(8, int), 0.0), (np.arange(8), 1.0)])
def test_fisher_scoring_matches_a_general_optimiser(groups, prior_weight, error):
    """With C hidden, and F and G confounded."""
    model = cs.Model.from_dag(cs.Graph([*MODEL.dag.edges, ("U", "F"), ("U", "G")])).hide(["C", "U"])
    sigma, names = model.sample(2000, error_variance=error, seed=3).corr().to_numpy(), [*model.observed, "C"]
    truth, pair = model.weights.loc[names, names].to_numpy(), [names.index("F"), names.index("G")]

    def unpack_parameters(values):
        weights, omega = np.zeros((9, 9)), np.diag([*values[9:17], 0.4])
        weights[truth != 0], omega[pair, pair[::-1]] = values[:8], values[8]
        return Estimate(weights, omega, values[17:][groups], math.inf)

    def compute_score(values):
        weights, omega, errors, _ = unpack_parameters(values)
        effects = np.linalg.inv(np.eye(9) - weights)[:8]
        implied = effects @ omega @ effects.T + np.diag(errors)
        prior = prior_weight * np.log1p(((errors - 0.2) / (0.2 + fisher.PRIOR_WIDTH)) ** 2).sum()
        return np.linalg.slogdet(implied)[1] + np.linalg.solve(implied, sigma).trace() + prior / 2000

    start = np.concatenate([truth[truth != 0], [0.01], np.full(8, 0.5), np.full(groups.max() + 1, 0.1)])
    expected = minimize(compute_score, start, bounds=[(None, None)] * 9 + [(1e-9, None)] * (len(start) - 9), tol=1e-13)
    # A copy, since numba would compile everything again for a read-only array.
    objective = fitting.build_fixed_error_objective(sigma.copy(), 2000)._replace(
        groups=groups, prior_center=np.full(8, 0.2), prior_weight=prior_weight
    )
    actual = fitting.fit_estimate(objective, unpack_parameters(start), tolerance=1e-6)
    assert actual.score == pytest.approx(2000 * expected.fun, abs=0.02)
    assert actual.weights == pytest.approx(unpack_parameters(expected.x).weights, abs=0.02)


def test_a_fit_prunes_edges_whose_gain_is_below_the_penalty():
    order = list(MODEL.dag.topological_order())
    sigma = MODEL.sample(5000, error_variance=0.3)[order].corr().to_numpy().copy()
    truth = np.ascontiguousarray(MODEL.weights.loc[order, order])
    start = Estimate(truth / 2 + 0.01 * np.eye(9, k=-2), np.eye(9) / 2, np.zeros(9), math.inf)
    objective = fitting.build_fixed_error_objective(sigma, 5000)._replace(edge_penalty=17.0, groups=np.zeros(9, int))
    assert np.array_equal(fitting.fit_estimate(objective, start).weights != 0, truth != 0)


@pytest.mark.parametrize("seed", range(40))
def test_an_estimate_and_its_model_agree_on_covariance_and_adjacency(seed):
    estimate = draw_estimate(seed)
    estimate = estimate._replace(omega=(estimate.omega + np.eye(8)) / 2)  # weak enough for pairwise confounders
    data = summarize_data(np.random.default_rng(seed).normal(size=(20, 6)) * np.logspace(-2, 3, 6))
    model, errors = as_model(*estimate[:3], data)
    names, std = list(data.names), np.sqrt(data.variances)
    implied = model.covariance().loc[names, names] + np.diag([errors[name] for name in names])
    assert implied.to_numpy() / np.outer(std, std) == pytest.approx(fitting.compute_implied_covariance(estimate))
    mag, effects = cs.to_mag(model.dag, model.hidden), np.linalg.matrix_power(np.eye(8) + estimate.weights, 8)
    for a, b in combinations(range(6), 2):
        assert annealing.are_adjacent(estimate, effects, a, b) == mag.is_adjacent(names[a], names[b])
        assert annealing.are_adjacent(estimate, effects, b, a) == mag.is_adjacent(names[a], names[b])


@pytest.mark.parametrize("method", DATA_METHODS)
def test_every_fitted_model_reproduces_the_covariance(method):
    row = cs.METHODS[method]
    dag = cs.Graph([*MODEL.dag.edges, *[("U", "F"), ("U", "G")] * row.returns_pag])
    model, error = cs.Model.from_dag(dag, standardize=False).hide(["U"] * row.returns_pag), 0.3 * row.estimates_error
    sigma = model.covariance() + error * np.eye(9)
    fit = cs.discover(cs.Covariance(sigma, 20_000), method)
    implied = fit.model.covariance() + np.diag(pd.Series(dict(fit.model_errors))[list(sigma)])
    assert implied.to_numpy() == pytest.approx(sigma.to_numpy(), abs=0.05)
    assert len(fit.model.hidden) == row.returns_pag
    assert cs.compare(fit.graph, cs.to_pag(fit.model.dag, fit.model.hidden)).shd == 0


def test_a_model_has_no_error_where_there_is_no_evidence_of_any():
    fits = [cs.frugal_search(MODEL.sample(500, seed=seed), errors="common") for seed in range(5)]
    without = [fit for fit in fits if fit.error_status == "no evidence"]
    assert without and not any(max(fit.model_errors.values()) for fit in without)
