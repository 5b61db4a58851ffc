"""The statistics that decide how a table is read: which columns are not normal, and which reading is sparsest."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy.special import ndtri

# The screen reads at least this many rows, and at least one row in `SCREEN_STRIDE`.
SCREEN_ROW_COUNT, SCREEN_STRIDE = 200, 16
# In standard errors: of the skewness or kurtosis in the screen, and of the test on all rows that confirms it.
SCREEN_CRITICAL_VALUE, NORMALITY_CRITICAL_VALUE = 4.0, 5.0
# The pairs that a sparsity score tests, and the size of their pool of conditioning variables and of its subsets.
MIN_PAIR_COUNT, PAIRS_PER_COLUMN, POOL_SIZE, MAX_SET_SIZE = 500, 4, 6, 2
# A conditioning set is skipped if the corrected correlations leave a variable less than this share of its variance.
MIN_RESIDUAL_SHARE = 0.02


def find_non_normal_columns(values: np.ndarray) -> list[int]:
    """Return the indices of the columns that are clearly not normal. Most normal ones cost only a subsample."""
    deviations = values[:: max(min(len(values) // SCREEN_ROW_COUNT, SCREEN_STRIDE), 1)].T.copy()
    count = deviations.shape[1]
    with np.errstate(all="ignore"):
        deviations -= deviations.sum(axis=1, keepdims=True) / count
        squares = deviations * deviations
        sums = (np.vecdot(deviations, deviations), np.vecdot(squares, deviations), np.vecdot(squares, squares))
    columns = zip(*(part.tolist() for part in sums), strict=True)
    return [
        index
        for index, power_sums in enumerate(columns)
        if not _passes_screen(count, *power_sums) and _is_non_normal(values[:, index])
    ]


def _passes_screen(count: int, second: float, third: float, fourth: float) -> bool:
    """The test of Jarque and Bera (1980), from sums of powers of the deviations. A missing value fails it."""
    if not 1e-100 < second < 1e100:
        return False
    variance = second / count
    skewness, kurtosis = third / (variance**1.5), fourth / (variance * variance) - 3 * count
    return skewness * skewness / (6 * count) + kurtosis * kurtosis / (24 * count) < SCREEN_CRITICAL_VALUE**2


def _is_non_normal(column: np.ndarray) -> bool:
    """The test of Shapiro and Francia (1972), with the null distribution of Royston (1993)."""
    ordered = np.sort(column[~np.isnan(column)])
    n = len(ordered)
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(ordered, _compute_normal_quantiles(n))[0, 1]
    u, v = math.log(n), math.log(math.log(n))
    mean, std = -1.2725 + 1.0521 * (v - u), 1.0308 - 0.26758 * (v + 2 / u)
    return bool(1 - correlation**2 > math.exp(mean + NORMALITY_CRITICAL_VALUE * std))


@lru_cache(maxsize=1)
def _compute_normal_quantiles(n: int) -> np.ndarray:
    return np.asarray(ndtri((np.arange(n) + 0.625) / (n + 0.25)))


def compute_dependence(correlation: np.ndarray, n: float) -> float:
    """Return the χ² of the hypothesis that all columns are uncorrelated."""
    return float(-n * np.linalg.slogdet(correlation)[1])


def compute_sparsity_scores(correlations: Sequence[np.ndarray], errors: Sequence[np.ndarray], n: float) -> list[float]:
    """Return a local estimate of χ² + 2 log(n) · edges for each of `correlations`, with its shares of `errors`.

    Each of the most correlated pairs costs the smallest χ² of a conditional independence test, or the penalty of an
    edge if that is less. All readings are tested on the same pairs and sets, so most of the sampling noise cancels.
    """
    strength = np.abs(correlations).mean(axis=0)
    p = len(strength)
    np.fill_diagonal(strength, 0)
    first, second = np.triu_indices(p, 1)
    kept = np.argsort(-strength[first, second], kind="stable")[: max(MIN_PAIR_COUNT, PAIRS_PER_COLUMN * p)]
    pairs = np.column_stack([first[kept], second[kept]])
    relevance = strength[pairs[:, 0]] * strength[pairs[:, 1]]
    np.put_along_axis(relevance, pairs, -1, axis=1)
    pools = np.argsort(-relevance, axis=1, kind="stable")[:, : min(POOL_SIZE, p - 2)]
    subsets = [subset for size in range(MAX_SET_SIZE + 1) for subset in combinations(range(pools.shape[1]), size)]
    scores = []
    for correlation, shares in zip(correlations, errors, strict=True):
        costs = np.full(len(pairs), 2 * math.log(n))
        for subset in subsets:
            indices = np.hstack([pools[:, list(subset)], pairs])
            blocks = correlation[indices[:, :, None], indices[:, None, :]]
            costs = np.fmin(costs, n * _compute_statistics(blocks, shares[indices]))
        scores.append(float(costs.sum()))
    return scores


def _compute_statistics(blocks: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return χ² / n for the last two variables of each block given the rest, calibrated for the `errors`, or NaN."""
    size = errors.shape[1]
    corrected, weights = blocks - errors[:, :, None] * np.eye(size), np.tile(np.eye(size), (len(blocks), 1, 1))
    for k in range(size - 2):
        pivots = corrected[:, k, k]
        slopes = corrected[:, :, k] / np.where(pivots > MIN_RESIDUAL_SHARE, pivots, math.nan)[:, None]
        weights -= slopes[:, :, None] * weights[:, None, k]
        corrected -= slopes[:, :, None] * corrected[:, None, k]
    residuals = weights[:, -2:] @ blocks @ weights[:, -2:].mT
    return np.asarray(corrected[:, -1, -2] ** 2 / (residuals[:, 0, 0] * residuals[:, 1, 1] + residuals[:, 0, 1] ** 2))
