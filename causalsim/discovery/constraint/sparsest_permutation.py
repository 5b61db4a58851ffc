"""The graph of the sparsest permutation (Raskutti and Uhler 2018)."""

from dataclasses import replace
from functools import partial

import numpy as np

from causalsim.data.summary import compute_error_ceiling
from causalsim.discovery.constraint.search_result import SearchResult
from causalsim.discovery.evidence import Evidence
from causalsim.discovery.independence import IndependenceTests
from causalsim.discovery.kernels.permutations import FORBIDDEN_COST, find_sparsest_order
from causalsim.graphs.cpdag import to_cpdag
from causalsim.graphs.graph import Graph
from causalsim.graphs.knowledge_orientation import to_row_masks
from causalsim.parallel import Progress, run_kernel
from causalsim.stats.dependence import compute_critical_z, compute_p_value

# The share of the largest feasible errors up to which a variance inflation is stable.
STABLE_ERROR_FRACTION = 0.8


def calibrate_level(tests: IndependenceTests) -> IndependenceTests:
    """Lower `tests.alpha` by the mean variance inflation from coarse and missing values.

    Unlike the other searches, the kernel has one critical value for all partial correlations of an order.
    """
    correlation, errors = tests.data.correlation, tests.data.recording_error_shares
    if not errors.any():
        return tests
    errors = errors * min(STABLE_ERROR_FRACTION * compute_error_ceiling(correlation, errors), 1)
    precision = np.linalg.inv(correlation - np.diag(errors))
    inflation = float(np.mean(np.vecdot(precision @ correlation, precision) / precision.diagonal()))
    return replace(tests, alpha=max(compute_p_value(inflation * compute_critical_z(tests.alpha)), 1e-300))


def find_best_order(tests: IndependenceTests, status: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the minimum edge count over the orders that the background knowledge allows, and that order."""
    (r, _, _, critical_values, _), constraints = tests.problem, tests.data.constraints
    later, forbidden = np.zeros(len(r), np.int64), np.zeros(r.shape)
    if constraints:
        later[:] = to_row_masks(constraints.no_ancestor.T)
        forbidden = np.where(constraints.get_forbidden_pairs(hidden=False), 1.0, FORBIDDEN_COST * constraints.no_arrow)
    edge_count, order = find_sparsest_order(r, critical_values, later, forbidden, status)
    return int(edge_count), order


def fit_sp(tests: IndependenceTests, progress: Progress) -> SearchResult:
    r, _, _, critical_values, _ = tests.problem
    _, order = run_kernel(partial(find_best_order, tests), progress)
    names, order, arrows = tests.data.names, order.tolist(), np.zeros(r.shape, bool)
    for position in range(1, len(order)):
        precision = np.linalg.inv(r[np.ix_(order[: position + 1], order[: position + 1])])
        squares = precision[position, :position] ** 2 / (
            precision[position, position] * precision.diagonal()[:position]
        )
        arrows[order[:position], order[position]] = squares > critical_values[position - 1]
    if constraints := tests.data.constraints:
        arrows = arrows & ~constraints.no_arrow | constraints.required
    edges = [(names[a], names[b]) for a, b in np.argwhere(arrows)]
    evidence = Evidence(tests, partial(_get_predecessors, order))
    return SearchResult(to_cpdag(Graph(edges, tests.data.columns)), (), evidence, depth_limited=False)


def _get_predecessors(order: list[int], i: int, j: int) -> list[int]:
    return [k for k in order[: max(order.index(i), order.index(j))] if k not in (i, j)]
