"""The frugality principle (Shin et al. 2025): subtract the error variance that minimizes the edge count."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from causalsim.data.inputs import Data
from causalsim.discovery import grids
from causalsim.discovery.constraint.basic import as_fit
from causalsim.discovery.constraint.fci import fit_fci
from causalsim.discovery.constraint.pc import fit_pc
from causalsim.discovery.constraint.search_result import SearchResult
from causalsim.discovery.constraint.sparsest_permutation import calibrate_level, find_best_order, fit_sp
from causalsim.discovery.fit import Fit, Grid
from causalsim.discovery.independence import IndependenceTests, sort_by_correlation
from causalsim.discovery.kernels.possible_dsep import search_pag_grid
from causalsim.discovery.kernels.skeleton import search_grid
from causalsim.discovery.options import (
    ALPHA,
    COLLIDERS,
    ERROR_MODEL,
    GRID,
    MAX_DEPTH,
    READING,
    SELECTION,
    Colliders,
    ErrorModelChoice,
    ReadingChoice,
    Selection,
)
from causalsim.discovery.registration import register_method
from causalsim.errors import check_number
from causalsim.graphs.knowledge import Knowledge
from causalsim.parallel import STEPS, Progress, is_stopped, run_parallel

# (tests, shares, indices, counts, status): sets `counts[k]` to the edge count under `shares[k]`, for k in `indices`.
type EdgeCounter = Callable[[IndependenceTests, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]
MAX_BATCH_CELLS = 50_000


@register_method
def frugal_pc(
    data: Data,
    *,
    alpha: float = ALPHA.default,
    grid: int | None = GRID.default,
    error_model: ErrorModelChoice = ERROR_MODEL.default,
    max_depth: int | None = MAX_DEPTH.default,
    colliders: Colliders = COLLIDERS.default,
    at: float | None = None,
    reading: ReadingChoice = READING.default,
    knowledge: Knowledge | None = None,
    progress: Progress = None,
) -> Fit:
    """Learn a CPDAG from data with one unknown measurement error variance η², by Frugal-PC (Shin et al. 2025).

    Runs `pc` on Σ − η² I for evenly spaced η² in [0, λmin(Σ)), and returns the graph with the fewest edges. Of the
    values that tie it takes the median (the lower of two); `Fit.tied_range` gives their span. If they include 0 there
    is no evidence of error, and if they reach λmin the error is not determined: see `Fit.error_status`.
    A gain of a single edge counts as a tie with 0 if it needs an error within eight standard errors of λmin.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    alpha
        The significance level of each conditional independence test.
    grid
        The number of error variances to try. None means 100, refined around the best above 100,000 rows.
    error_model
        `"equal"` for one error variance in all columns, as in the paper, or `"share"` for one share of each measured
        variance, which does not depend on units. `"auto"` selects one from the data: see `Fit.error_model`.
    max_depth
        The maximum size of a conditioning set, or None for no limit.
    colliders
        The collider rule, as in `pc`.
    at
        An error variance to assume instead of the best, as in `Fit.at`. Under `"share"` it is a share.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`.
    knowledge
        Background knowledge that the graph must satisfy.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    Fit
        The CPDAG, the estimate of η², and the edge count at each grid value.

    Examples
    --------
    >>> import causalsim as cs
    >>> data = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).sample(5000, error_variance=0.25)
    >>> print(cs.pc(data).graph, "|", cs.frugal_pc(data).graph)
    A --- B; A --- C; B --- C | A --- B; B --- C
    """
    search = partial(fit_pc, colliders=colliders)
    return _fit_sparsest_graph(
        IndependenceTests.from_data(data, alpha, max_depth), grid, error_model, at, _count_pc_edges, search, progress
    )


@register_method
def frugal_fci(
    data: Data,
    *,
    alpha: float = ALPHA.default,
    grid: int | None = GRID.default,
    error_model: ErrorModelChoice = ERROR_MODEL.default,
    max_depth: int | None = MAX_DEPTH.default,
    selection: Selection = SELECTION.default,
    at: float | None = None,
    reading: ReadingChoice = READING.default,
    knowledge: Knowledge | None = None,
    progress: Progress = None,
) -> Fit:
    """Learn a PAG under latent confounders and measurement error together: `frugal_pc` with `fci` instead of `pc`.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    alpha
        The significance level of each conditional independence test.
    grid, error_model, at
        The grid size, the error model and an assumed error variance, as in `frugal_pc`.
    max_depth
        The maximum size of a conditioning set, or None for no limit.
    selection
        Whether to allow for selection bias, as in `fci`.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`.
    knowledge
        Background knowledge that the graph must satisfy.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    Fit
        The PAG, the estimate of η², and the edge count at each grid value.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> B <-- U --> C <-- D")).hide("U")
    >>> print(cs.frugal_fci(model.sample(5000, error_variance=0.25)).graph)
    A o-> B; B <-> C; D o-> C
    """
    search = partial(fit_fci, selection=selection)
    return _fit_sparsest_graph(
        IndependenceTests.from_data(data, alpha, max_depth), grid, error_model, at, _count_fci_edges, search, progress
    )


@register_method
def anchored_sp(
    data: Data,
    *,
    alpha: float = ALPHA.default,
    grid: int | None = GRID.default,
    error_model: ErrorModelChoice = ERROR_MODEL.default,
    at: float | None = None,
    reading: ReadingChoice = READING.default,
    knowledge: Knowledge | None = None,
    progress: Progress = None,
) -> Fit:
    """Learn a CPDAG by Anchored-SP: `frugal_pc` with the sparsest permutation instead of `pc`.

    That search (Raskutti and Uhler 2018) is exact. Each grid value costs 2^p p² steps, so 18 variables is the limit.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or a `Covariance`.
    alpha
        The significance level of each conditional independence test.
    grid, error_model, at
        The grid size, the error model and an assumed error variance, as in `frugal_pc`.
    reading
        How ordinal, binary and skewed columns are read: see `Fit.reading`.
    knowledge
        Background knowledge that the graph must satisfy.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    Fit
        The CPDAG, the estimate of η², and the edge count at each grid value.

    Examples
    --------
    >>> import causalsim as cs
    >>> data = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).sample(5000, error_variance=0.25)
    >>> print(cs.anchored_sp(data).graph)
    A --- B; B --- C
    """
    tests = calibrate_level(IndependenceTests.from_data(data, alpha, None))
    return _fit_sparsest_graph(tests, grid, error_model, at, _count_sp_edges, fit_sp, progress)


def _count_pc_edges(
    tests: IndependenceTests, shares: np.ndarray, indices: np.ndarray, counts: np.ndarray, status: np.ndarray
) -> None:
    """Count PC's edges. Its skeleton is order-independent, so one correlation matrix serves the whole grid."""
    known_errors = tests.data.feasible_error_shares
    problem = tests.with_calibration(known_errors).problem
    search_grid(problem, 1 - known_errors - shares, sort_by_correlation(problem.r), indices, counts, status)


def _count_fci_edges(
    tests: IndependenceTests, shares: np.ndarray, indices: np.ndarray, counts: np.ndarray, status: np.ndarray
) -> None:
    """Count FCI's edges in batches of grid values, since each return to Python waits for the GIL on a busy server."""
    problem = tests.with_calibration(tests.data.feasible_error_shares).problem
    batch_size = 1 + MAX_BATCH_CELLS // problem.r.size
    for batch in np.split(indices, range(batch_size, len(indices), batch_size)):
        if len(batch) and not is_stopped(status):
            correlations, noises = tests.stack_corrected_correlations(shares[batch])
            search_pag_grid(problem, correlations, noises, sort_by_correlation(correlations), batch, counts, status)


def _count_sp_edges(
    tests: IndependenceTests, shares: np.ndarray, indices: np.ndarray, counts: np.ndarray, status: np.ndarray
) -> None:
    for index in indices:
        status[STEPS] += 20_000  # the Python overhead of each kernel call
        edge_count, _ = find_best_order(tests.without_error(shares[index]), status)
        if is_stopped(status):
            return
        counts[index] = edge_count


def _fit_sparsest_graph(
    tests: IndependenceTests,
    grid_size: int | None,
    error_model: ErrorModelChoice,
    at: float | None,
    edge_counter: EdgeCounter,
    search: Callable[..., SearchResult],
    progress: Progress,
) -> Fit:
    n, unit = tests.data.n, tests.data.compute_unit_error_shares(error_model)
    grid_size = grid_size if unit.any() else 1
    pass_row_counts = [n] if grid_size else [*grids.list_coarse_sample_sizes(n), n]

    def count_grid_edges(values: np.ndarray, row_count: float) -> np.ndarray:
        pass_tests = tests if row_count == n else replace(tests, data=replace(tests.data, n=row_count))
        shares, counts = np.outer(values, unit), np.full(len(values), -1)

        def run_worker(worker: int, worker_count: int, status: np.ndarray) -> None:
            indices = np.arange(worker, len(values), worker_count)
            edge_counter(pass_tests, shares, indices[counts[indices] < 0], counts, status)

        run_parallel(
            run_worker,
            len(values),
            progress,
            lambda: (pass_row_counts.index(row_count) + float(np.mean(counts >= 0))) / len(pass_row_counts),
        )
        return counts

    values = grids.build_error_grid(tests.data.corrected_correlation, unit, grid_size or grids.DEFAULT_GRID_SIZE)
    if grid_size is None:
        values = grids.refine_grid(values, n, count_grid_edges)
    edge_counts = count_grid_edges(values, n)
    grid = Grid(
        tuple(values.tolist()),
        tuple(edge_counts.tolist()),
        partial(_fit_at_error, search, tests, unit),
        tolerance=int(grids.is_gain_inconclusive(values, edge_counts, n)),
    )
    if at is not None or grid_size == 1:
        return replace(grid.refit(check_number("at", at or 0.0, 0, grid.values[-1]), progress), grid=grid)
    tied = grid.tied
    if tied[0] == 0:
        return replace(grid.refit(0.0, progress), grid=grid, error_status="no evidence")
    best = grid.refit(tied[(len(tied) - 1) // 2], progress)
    if grids.is_near_ceiling(tied[-1], grid.values[-1], n):
        return replace(
            best, grid=grid, error_status="not determined", error_bound=grids.compute_error_bound(tests.data, unit)
        )
    return replace(best, grid=grid, error_status="estimated")


def _fit_at_error(
    search: Callable[..., SearchResult], tests: IndependenceTests, unit: np.ndarray, value: float, progress: Progress
) -> Fit:
    return as_fit(search(tests.without_error(value * unit), progress=progress), errors="common", fitted_at=value)
