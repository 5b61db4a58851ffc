"""The covariance of rows with missing values, by the EM algorithm (Dempster, Laird and Rubin 1977)."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causalsim.parallel import Progress

MAX_ITERATIONS = 200
# EM stops when no correlation is expected to move by more than this share of its standard error.
TOLERANCE = 0.05
MAX_BATCH_CELLS = 1_000_000
# The weight, in rows, of a prior of uncorrelated columns. Without it the likelihood of few complete rows is unbounded.
PRIOR_ROW_COUNT = 0.01


class Moments(NamedTuple):
    """The `correlation` and `variances` of some columns, and their standardized `rows` with missing values imputed.

    A column that lacks the share m of its values says as much about a partial correlation as a complete column with an
    error variance of d · m / (1 − m), where d is the variance of a missing value given the rest of its row. That error
    is `noise`, as a multiple of the column's variance.
    """

    correlation: np.ndarray
    variances: np.ndarray
    noise: np.ndarray
    rows: np.ndarray


def estimate_moments(values: np.ndarray, progress: Progress = None) -> Moments:
    """Return the Gaussian maximum-likelihood moments of `values`, which are consistent if they are missing at random.

    Every column must vary, and every pair of columns must be observed together in some rows.
    """
    (n, p), is_missing = values.shape, np.isnan(values)
    observed_counts = n - is_missing.sum(axis=0)
    rows = np.where(is_missing, 0, values)
    rows = np.where(is_missing, 0, rows - rows.sum(axis=0) / observed_counts)
    scales = np.sqrt((rows * rows).sum(axis=0) / observed_counts)
    rows /= scales
    sigma, conditional = rows.T @ rows / n, np.zeros((p, p))
    if is_missing.any():
        batches, mean = list(_iter_batches(is_missing)), np.zeros(p)
        sigma, previous_step = _estimate_pairwise_correlation(rows, is_missing), math.inf
        for _ in range(MAX_ITERATIONS):
            if progress:
                progress(0.0)
            deviations = np.where(is_missing, 0, rows - mean)
            conditional = _impute_rows(deviations, batches, np.linalg.inv(sigma))
            shift = deviations.mean(axis=0)
            updated = (deviations.T @ deviations + conditional + PRIOR_ROW_COUNT * np.eye(p)) / n
            updated -= np.outer(shift, shift)
            step, sigma, mean = float(np.abs(updated - sigma).max()), updated, mean + shift
            # EM converges linearly, so the remaining steps are a geometric series.
            rate = min(max(step / previous_step, is_missing.mean()), 0.95)
            if step * rate / (1 - rate) < TOLERANCE / math.sqrt(n):
                break
            previous_step = step
        rows = deviations - shift
    std = np.sqrt(sigma.diagonal())
    correlation = (sigma + sigma.T) / 2 / np.outer(std, std)
    np.fill_diagonal(correlation, 1)
    noise = conditional.diagonal() / observed_counts / std**2
    return Moments(correlation, (scales * std) ** 2 * (n / (n - 1)), noise, rows / std)


def count_joint_rows(is_missing: np.ndarray) -> np.ndarray:
    """Return, for each pair of columns, the number of rows in which both are observed."""
    is_observed = (~is_missing).astype(np.float32)
    return np.asarray(is_observed.T @ is_observed, float)


def _estimate_pairwise_correlation(rows: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
    """Return a positive definite start for EM, from standardized `rows` that hold 0 for a missing value."""
    squares = (rows * rows).T @ ~is_missing
    eigenvalues, vectors = np.linalg.eigh(rows.T @ rows / np.sqrt(squares * squares.T + 1e-12))
    return np.asarray((vectors * np.maximum(eigenvalues, max(-eigenvalues[0], 0.01))) @ vectors.T)


def _iter_batches(is_missing: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the indices of rows that lack equally many values, and the missing columns of each."""
    counts = is_missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        indices, size = np.flatnonzero(counts == count), 1 + MAX_BATCH_CELLS // count**2
        for batch in np.split(indices, range(size, len(indices), size)):
            yield batch, is_missing[batch].nonzero()[1].reshape(-1, count)


def _impute_rows(
    deviations: np.ndarray, batches: list[tuple[np.ndarray, np.ndarray]], precision: np.ndarray
) -> np.ndarray:
    """Replace each missing 0 of `deviations` by its conditional mean. Return the sum of the conditional covariances."""
    p, gradients = len(precision), deviations @ precision
    total = np.zeros(p * p)
    for indices, columns in batches:
        cells = columns[:, :, None] * p + columns[:, None, :]
        covariances = np.linalg.inv(precision.take(cells))
        deviations[indices[:, None], columns] = -np.matvec(covariances, gradients[indices[:, None], columns])
        total += np.bincount(cells.ravel(), covariances.ravel(), p * p)
    return total.reshape(p, p)
