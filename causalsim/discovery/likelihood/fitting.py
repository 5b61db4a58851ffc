"""Calls into the kernel that scores, refits and prunes a candidate model of a likelihood search."""

import math

import numpy as np

from causalsim.discovery.kernels.fisher import Estimate, Objective, evaluate_model, maximize_likelihood
from causalsim.parallel import Progress, run_kernel

# Stands for an exact covariance matrix. With more rows, rounding would start to decide the score.
MAX_SAMPLE_SIZE = 1e8


def compute_implied_covariance(estimate: Estimate) -> np.ndarray:
    """Return the covariance of the measurements that `estimate` implies."""
    effects = np.linalg.inv(np.eye(len(estimate.weights)) - estimate.weights)[: len(estimate.errors)]
    return np.asarray(effects @ estimate.omega @ effects.T + np.diag(estimate.errors))


def build_fixed_error_objective(correlation: np.ndarray, n: float) -> Objective:
    """Return the objective −2 log L, with no edge penalty and fixed error variances."""
    p = len(correlation)
    required = np.zeros((p, p), bool)
    return Objective(
        correlation, float(min(n, MAX_SAMPLE_SIZE)), 0.0, np.full(p, -1), np.ones(p), np.zeros(p), 0.0, required
    )


def fit_estimate(
    objective: Objective,
    start: Estimate,
    progress: Progress = None,
    *,
    score_bound: float = math.inf,
    tolerance: float = 0.1,
) -> Estimate:
    """Run Fisher scoring from `start`, pruning weak edges. Returns early if `score_bound` is out of reach."""
    free = np.ones(len(start.weights), bool)

    def run_fit(status: np.ndarray) -> Estimate:
        evaluated = evaluate_model(objective, *start[:3], status)
        return maximize_likelihood(objective, *evaluated, free, score_bound, tolerance, status)[0]

    return run_kernel(run_fit, progress)
