"""Grids of candidate error variances, and the upper bound that the covariance puts on them."""

import math
from collections.abc import Callable

import numpy as np

from causalsim.data.summary import DataSummary, compute_error_ceiling

DEFAULT_GRID_SIZE = 100
# Up to this sample size, tests cannot distinguish adjacent values of the default grid. Their precision grows as √n.
COARSE_SAMPLE_SIZE = 1e5
# At this many rows, the tests are as strict as those of an exact covariance.
EXACT_SAMPLE_SIZE = 1e18
# An error within this many standard errors of the ceiling must remove two edges to count as evidence.
SINGLE_EDGE_STANDARD_ERRORS = 8


def build_error_grid(correlation: np.ndarray, unit: np.ndarray, size: int) -> np.ndarray:
    """Return `size` evenly spaced values in [0, ceiling), or only 0 if every error variance is known."""
    return np.arange(size) * (compute_error_ceiling(correlation, unit) / size) if unit.any() else np.zeros(1)


def list_coarse_sample_sizes(n: float) -> list[float]:
    """Return the increasing sample sizes below `n` at which `refine_grid` narrows its window."""
    sizes = [COARSE_SAMPLE_SIZE]
    while sizes[-1] < min(n, EXACT_SAMPLE_SIZE):
        sizes.append(100 * sizes[-1])
    return sizes[:-1]


def refine_grid(coarse: np.ndarray, n: float, count_edges: Callable[[np.ndarray, float], np.ndarray]) -> np.ndarray:
    """Return `coarse` with the finer values that tests on `n` rows need.

    `count_edges(values, row_count)` returns the edge count at each value. With very many rows, the minimum of that
    count is narrower than a grid step. So it is located at a smaller nominal sample size, which widens it, and then
    tracked as the sample size increases.
    """
    window = coarse
    for row_count in list_coarse_sample_sizes(n):
        edge_counts = count_edges(window, row_count)
        tied, margin = window[edge_counts == edge_counts.min()], 2 * (window[1] - window[0])
        window = np.linspace(max(tied[0] - margin, 0), min(tied[-1] + margin, coarse[-1]), DEFAULT_GRID_SIZE)
    return coarse if window is coarse else np.union1d(coarse, window[1:-1])


def is_near_ceiling(value: float, ceiling: float, n: float, standard_errors: float = 1) -> bool:
    """Whether `value` is within `standard_errors` of `ceiling`, which is an eigenvalue estimated from `n` rows."""
    return value >= ceiling * (1 - standard_errors * math.sqrt(2 / n))


def is_gain_inconclusive(values: np.ndarray, edge_counts: np.ndarray, n: float) -> bool:
    """Whether the sparsest graph has only one edge fewer than that at 0, and needs an error near the ceiling.

    The error variance is a parameter too, so such a graph is no simpler. On error-free data, a large error often
    cancels the partial correlation of one true edge.
    """
    best = edge_counts.argmin()
    is_single_edge = edge_counts[0] - edge_counts[best] == 1
    return bool(is_single_edge and is_near_ceiling(values[best], values[-1], n, SINGLE_EDGE_STANDARD_ERRORS))


def compute_error_bound(data: DataSummary, unit: np.ndarray) -> float:
    """The largest error that the data allow.

    A sample's ceiling is too low: by a factor of up to (1 − √(p/n))², the lower edge of the Marchenko–Pastur law.
    """
    shrinkage = (1 - math.sqrt(len(unit) / data.n)) ** 2
    return min(compute_error_ceiling(data.corrected_correlation, unit) / shrinkage, float(1 / unit.max()))
