import math
from itertools import permutations

import numpy as np
import pytest

import causalsim as cs
from tests import reference


@pytest.mark.parametrize("seed", range(4))
def test_every_grid_value_is_pc_on_the_corrected_covariance(seed):
    data = cs.block_model(3 + seed, 5, links=2, standardize=False, seed=seed).sample(3000, error_variance=0.25)
    sigma, fit = data.cov(), cs.frugal_pc(data, grid=40)
    assert fit.path.error_variance.to_numpy() == pytest.approx(np.arange(40) / 40 * np.linalg.eigvalsh(sigma)[0])
    for value, edges in fit.path.itertuples(index=False):
        expected = cs.pc(cs.Covariance(sigma - value * np.eye(len(sigma)), 3000)).graph
        assert (len(expected.edges), expected) == (edges, fit.at(value).graph)
    tied = fit.path.error_variance[fit.path.edges == fit.path.edges.min()].tolist()
    assert (fit.error_variance, fit.tied_range) == (tied[(len(tied) - 1) // 2], (tied[0], tied[-1]))
    assert fit.graph == fit.at(fit.error_variance).graph


def test_frugal_pc_estimates_the_error_and_halves_the_shd_of_pc():
    estimates, pc_shd, frugal_shd = [], 0, 0
    for seed in range(20):
        model = cs.block_model(seed=seed)
        data, truth = model.sample(20_000, error_variance=0.25), cs.to_cpdag(model.dag)
        fit = cs.frugal_pc(data)
        estimates.append(fit.error_variance)
        pc_shd += cs.compare(truth, cs.pc(data).graph).shd
        frugal_shd += cs.compare(truth, fit.graph).shd
    assert np.median(estimates) == pytest.approx(0.25, abs=0.02)
    assert frugal_shd < pc_shd / 2


@pytest.mark.parametrize("method", [cs.frugal_pc, cs.frugal_fci, cs.anchored_sp])
def test_the_share_model_ignores_units(method):
    data = cs.block_model(2, 5).sample(3000, error_variance=0.25)
    fit = method(data * np.logspace(-6, 6, 10), error_model="share")
    standard = method(data / data.std())
    assert (fit.graph, fit.error_variance) == (standard.graph, pytest.approx(standard.error_variance))


def test_frugal_fci_is_fci_at_every_grid_value():
    data = cs.Scenario(hidden=2, seed=2).sample()
    fit, sigma = cs.frugal_fci(data, grid=25), data.cov()
    for value, edges in fit.path.itertuples(index=False):
        expected = cs.fci(cs.Covariance(sigma - value * np.eye(14), len(data))).graph
        assert (len(expected.edges), expected) == (edges, fit.at(value).graph)


@pytest.mark.parametrize("method", [cs.frugal_pc, cs.frugal_fci])
@pytest.mark.parametrize("reliability", [{}, {"A2": 0.9, "C1": 0.85}])
def test_the_grids_counts_are_those_of_its_graphs(method, reliability, monkeypatch):
    monkeypatch.setattr("causalsim.discovery.constraint.frugal.MAX_BATCH_CELLS", 1000)
    for seed in range(4):
        data = cs.Scenario(micro_density=0.8, links=2, n=1000, seed=seed).sample().drop(columns=["A1", "B1"])
        fit = method(data, grid=20, knowledge=cs.Knowledge(reliability=reliability))
        assert fit.grid.edges == tuple(len(fit.at(value).graph.edges) for value in fit.grid.values)


def test_anchored_sp_finds_the_sparsest_of_all_orders():
    for seed in range(5):
        data = reference.generate_model(seed, nodes=5, density=0.6, hidden=0).sample(400, error_variance=0.2)
        fit = cs.anchored_sp(data, grid=3)
        for value, edges in fit.path.itertuples(index=False):
            sigma = np.cov(data.T) - value * np.eye(5)
            sizes = [
                sum(
                    reference.compute_p_value(sigma, 400, u, v, set(order[:position]) - {u}) < 0.01
                    for position, v in enumerate(order)
                    for u in order[:position]
                )
                for order in permutations(range(5))
            ]
            assert edges == min(sizes) == len(fit.at(value).graph.edges)


def test_anchored_sp_is_exact_at_16_variables_and_states_its_limit():
    model = cs.block_model()
    assert cs.anchored_sp(cs.Covariance(model.covariance(), math.inf), grid=2).graph == cs.to_cpdag(model.dag)
    with pytest.raises(cs.CausalSimError, match="limit is 18"):
        cs.anchored_sp(cs.block_model(5).sample(100))


def test_pc_tends_to_the_anchored_moral_graph():
    for seed in range(30):
        model = reference.generate_model(seed, nodes=6, hidden=1)
        limit = cs.pc(cs.Covariance(model.covariance(error_variance=0.7), math.inf)).graph
        assert limit.pairs.keys() == cs.anchored_moral_graph(model).pairs.keys()


@pytest.mark.parametrize("n", [10**7, math.inf])
def test_the_default_grid_is_as_fine_as_the_rows_require(n):
    distances = []
    for seed in range(4):
        model = cs.indegree_model(10, 1, seed=seed)
        fit = cs.frugal_pc(cs.Covariance(model.covariance(error_variance=0.25), n))
        assert fit.error_variance == pytest.approx(0.25, abs=1e-3)
        distances.append(cs.compare(cs.to_cpdag(model.dag), fit.graph).shd)
    assert np.mean(distances) <= 1


@pytest.mark.parametrize("method", [cs.frugal_pc, cs.frugal_fci, cs.anchored_sp])
def test_only_the_default_grid_is_refined_and_only_for_many_rows(method):
    model = cs.indegree_model(4, 1)
    sigma = model.covariance(error_variance=0.25)
    ordinary, huge = cs.Covariance(sigma, 100_000), cs.Covariance(sigma, 10**9)
    assert method(ordinary).grid.values == method(huge, grid=100).grid.values
    assert method(huge).graph.pairs.keys() == model.dag.pairs.keys()
