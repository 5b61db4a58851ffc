import numpy as np
import pytest
from scipy.optimize import minimize

import causalsim as cs
from causalsim.data.summary import summarize_data
from causalsim.sem import likelihood
from causalsim.sem.fit import GraphFit
from causalsim.sem.inference import FitStatistics

FRONT_DOOR = "Z --> X --> M --> Y --> W; X <-- U --> Y"
WHOLE_GRAPH_ONLY = "X --> M --> N --> Y; X <-- U --> N; M <-- V --> Y"


def minimize_chi_square(graph, summary, errors):
    """The definition: a general optimizer on the likelihood of the whole model, with no districts."""
    names = [*summary.names, *(name for name in graph.nodes if name not in summary.names)]
    p, size = len(summary.names), len(names)
    effects, causes = np.array([(names.index(edge.target), names.index(edge.source)) for edge in graph.edges]).T

    def compute_chi_square(parameters):
        weights = np.zeros((size, size))
        weights[effects, causes] = parameters[p:]
        total = np.linalg.inv(np.eye(size) - weights)[:p]
        sigma = total * np.append(parameters[:p], np.ones(size - p)) @ total.T + np.diag(errors)
        ratio = np.linalg.solve(sigma, summary.correlation)
        return summary.n * (ratio.trace() - np.linalg.slogdet(ratio)[1] - p)

    starts = np.random.default_rng(0).uniform(-0.7, 0.7, (4, p + len(effects)))
    bounds = [(1e-9, None)] * p + [(None, None)] * len(effects)
    starts[:, :p] = 0.5
    return min(minimize(compute_chi_square, start, bounds=bounds, tol=1e-12).fun for start in starts)


@pytest.mark.parametrize("mismeasured", ["", "X", "Z", "XY", "W", "ZXMYW"])
@pytest.mark.parametrize("seed", range(2))
def test_the_fit_by_districts_equals_a_general_optimizer(mismeasured, seed):
    # M is a parent of the district of X and Y, and also its descendant.
    model = cs.Model.from_dag(cs.Graph.parse(FRONT_DOOR), seed=seed).hide("U")
    summary = summarize_data(model.sample(400, error_variance=0.2, seed=seed))
    errors = np.array([0.1 * (name in mismeasured) for name in summary.names])
    statistics = FitStatistics(GraphFit(model.dag, summary, hidden="U", errors=errors))
    assert statistics.has_converged
    assert statistics.chi_square == pytest.approx(minimize_chi_square(model.dag, summary, errors), abs=1e-3)


def test_a_whole_graph_effect_that_reaches_the_step_limit_gives_the_reason_and_no_number(monkeypatch):
    model = cs.Model.from_dag(cs.Graph.parse(WHOLE_GRAPH_ONLY)).hide(["U", "V"])
    data = cs.Covariance(model.covariance(), 2000)
    row = cs.recover_effect(model, data, "X", "Y").iloc[-1]
    assert (row.way, row.slope, row.failure) == ("Whole graph", pytest.approx(cs.total_effect(model, "X", "Y")), "")
    monkeypatch.setattr(likelihood, "START_STEPS", 1)
    monkeypatch.setattr(likelihood, "FINAL_STEPS", 1)
    row = cs.recover_effect(model, data, "X", "Y").iloc[-1]
    assert row[["slope", "low", "high"]].isna().all() and row.failure == "the fit did not converge"
