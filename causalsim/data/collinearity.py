"""Collinearity: `prepare` finds every collinear column, and `summarize_data` refuses the first by one factorization."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NoReturn

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dpotrf

from causalsim.data.validation import MIN_ROWS, build_column_error
from causalsim.errors import CollinearError, format_list
from causalsim.parallel import one_blas_thread

# A column counts as collinear when others explain all but this share of its variance.
COLLINEARITY_TOLERANCE = 1e-10
# LAPACK factors a smaller matrix on one thread, in less time than it takes to limit the threads.
_MIN_THREADED_SIZE = 32


def find_collinear_columns(data: pd.DataFrame) -> dict[str, list[str]]:
    """Map each column that is a linear combination of earlier ones, wherever all are observed, to those columns.

    If few rows are complete, only duplicates are found.
    """
    if len(complete := data.dropna()) == len(data):
        return _find_in_complete_rows(data)
    if len(complete) < data.shape[1] + MIN_ROWS:
        candidates = _find_duplicate_columns(data)
    else:
        candidates = _find_in_complete_rows(complete)
    # The complete rows may be too few to show that two coarse columns differ.
    return {
        name: predictors
        for name, predictors in candidates.items()
        if name in _find_in_complete_rows(data[[*predictors, name]].dropna())
    }


def _find_duplicate_columns(data: pd.DataFrame) -> dict[str, list[str]]:
    """Map each column to an earlier one with which it correlates perfectly, in at least half of its own rows."""
    is_observed = data.notna().to_numpy(float)
    scaled = data / data.abs().max()
    values = (scaled - scaled.mean()).fillna(0).to_numpy()
    counts, sums = is_observed.T @ is_observed, values.T @ is_observed
    squares, products = counts * ((values**2).T @ is_observed) - sums**2, counts * (values.T @ values) - sums * sums.T
    is_duplicate = products**2 > (1 - COLLINEARITY_TOLERANCE) * squares * squares.T
    is_duplicate &= counts >= np.maximum(MIN_ROWS, counts.diagonal() / 2)
    pairs = np.argwhere(np.triu(is_duplicate, 1))[::-1]
    return {data.columns[later]: [data.columns[earlier]] for earlier, later in pairs}


def _find_in_complete_rows(data: pd.DataFrame) -> dict[str, list[str]]:
    if (data := data.loc[:, data.min() < data.max()]).shape[1] < 2:
        return {}
    values = data.to_numpy() / data.abs().max().to_numpy()  # Scaled, so that no square overflows.
    correlation = np.corrcoef(values - values[0], rowvar=False)
    names, p, tolerance = data.columns, data.shape[1], COLLINEARITY_TOLERANCE
    collinear: dict[str, list[str]] = {}
    kept: list[int] = []
    # The inverse of the Cholesky factor of the kept columns, which grows by a row at a time.
    whitener = np.zeros((p, p))
    # The variance inflation factor of each kept column among the kept columns.
    inflation = np.zeros(p)
    for index in range(p):
        k = len(kept)
        loadings = whitener[:k, :k] @ correlation[kept, index]
        slopes, residual = loadings @ whitener[:k, :k], 1 - loadings @ loadings
        # `summarize_data` factorizes in another order, so no kept column may become collinear either.
        if residual < tolerance or (inflation[:k] + slopes**2 / residual > 1 / tolerance).any():
            collinear[names[index]] = list(names[kept][np.abs(slopes) > 1e-6])
            continue
        whitener[k, : k + 1] = np.append(-slopes, 1) / np.sqrt(residual)
        inflation += whitener[k] ** 2
        kept.append(index)
    return collinear


def validate_full_rank(correlation: np.ndarray, names: Sequence[str], tolerance: float) -> None:
    """Require that the earlier variables leave at least the share `tolerance` of each variance unexplained."""
    with one_blas_thread if len(names) >= _MIN_THREADED_SIZE else nullcontext():
        # The transpose is the same matrix, in the memory order that LAPACK takes.
        factor, failed_pivot = dpotrf(correlation.T, lower=True, clean=False)
    if failed_pivot or factor.diagonal().min() ** 2 < tolerance:
        _raise_collinearity_error(correlation, names, factor, failed_pivot)


def _raise_collinearity_error(
    correlation: np.ndarray, names: Sequence[str], factor: np.ndarray, failed_pivot: int
) -> NoReturn:
    """Name the first variable that is a linear combination of earlier ones, and the variables in that combination."""
    pivots = factor.diagonal()[: failed_pivot - 1 if failed_pivot else None] ** 2
    last = int(np.append(pivots < COLLINEARITY_TOLERANCE, True).argmax())
    slopes = np.linalg.solve(correlation[:last, :last], correlation[:last, last])
    group = sorted([names[last], *(name for name, slope in zip(names, slopes, strict=False) if abs(slope) > 1e-4)])
    if slopes @ correlation[:last, last] > 1 + 1e-6:
        raise build_column_error("indefinite", group)
    relation = "duplicates, up to scale" if len(group) == 2 else "collinear: one is a weighted sum of the others"
    raise CollinearError(f"{format_list(group)} are {relation}. Leave one of them out.", group)
