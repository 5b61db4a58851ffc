"""Tests of the conditional independencies that a graph implies by d-separation."""

from collections.abc import Callable
from itertools import batched

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.data.summary import DataSummary
from causalsim.graphs.explanations import implied_independencies
from causalsim.graphs.graph import Graph, Names
from causalsim.stats.dependence import compute_critical_z, compute_p_value

COLUMNS = ("x", "y", "given", "correlation", "low", "high", "p_value", "corrected_p_value", "violated")
BATCH_SIZE = 256


def build_independence_table(
    graph: Graph, summary: DataSummary, hidden: Names, alpha: float, progress: Callable[[float], object]
) -> pd.DataFrame:
    """Return Fisher's z test of each separable pair, in order of p-value. See `GraphCheck`."""
    index = {name: position for position, name in enumerate(summary.names)}
    sigma, errors = summary.corrected_correlation, summary.feasible_error_shares
    statements = implied_independencies(graph, hidden=hidden, limit=limits.CHECKED_NODES**2).statements
    sizes = np.array([len(given) for _, _, given in statements], int)
    r, std_inflation = np.empty((2, len(statements)))
    for size in np.unique(sizes):
        for batch in batched(np.flatnonzero(sizes == size).tolist(), BATCH_SIZE, strict=False):
            progress(1.0)
            indices = np.array([[index[name] for name in (*statements[k][:2], *statements[k].given)] for k in batch])
            r[batch,], std_inflation[batch,] = _compute_partial_correlations(
                sigma[indices[:, :, None], indices[:, None]], errors[indices]
            )
    z, standard_errors = np.arctanh(r), std_inflation / np.sqrt(summary.n - sizes - 3)
    margins, p_values = compute_critical_z(0.05) * standard_errors, list(map(compute_p_value, z / standard_errors))
    order = np.lexsort([-np.abs(r), np.array(p_values)])
    numbers = np.array([r, np.tanh(z - margins), np.tanh(z + margins), p_values])[:, order]
    # Holm's method, which holds however the tests depend on each other.
    corrected = np.maximum.accumulate(numbers[-1] * np.arange(len(order), 0, -1)).clip(max=1)
    x, y, given = ([statements[k][field] for k in order.tolist()] for field in range(3))
    labels = pd.array(x, "str"), pd.array(y, "str"), np.fromiter(given, object)
    return pd.DataFrame(dict(zip(COLUMNS, (*labels, *numbers, corrected, corrected < alpha), strict=True)), copy=False)


def _compute_partial_correlations(true_covariances: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each matrix's partial correlation of its first two variables, and the inflation of z's standard error.

    The `errors` are shares of the measured variances, so they vary with the sample. The delta method allows for that.
    """
    precisions, identity = np.linalg.inv(true_covariances), np.eye(errors.shape[1])
    r = -precisions[:, 0, 1] / np.sqrt(precisions[:, 0, 0] * precisions[:, 1, 1])
    if not errors.any():
        return r, np.ones(len(r))
    u, v = ((precisions[:, k] / np.sqrt(precisions[:, k, k, None]))[:, :, None] for k in (0, 1))
    gradients = (u * v.mT + v * u.mT + r[:, None, None] * (u * u.mT + v * v.mT)) / 2
    error_matrices = errors[:, None] * identity
    products = (gradients * (1 - error_matrices)) @ (true_covariances + error_matrices)
    return r, np.sqrt(2 * (products * products.mT).sum(axis=(1, 2))) / (1 - r * r)
