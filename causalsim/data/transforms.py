"""Monotone transformations of columns: logarithms and normal scores."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from causalsim.data.columns import resolve_columns
from causalsim.data.inputs import Data, as_rows
from causalsim.errors import CausalSimError, format_list


def normal_scores(data: Data, columns: Iterable[str] | None = None) -> pd.DataFrame:
    """Replace values by the standard normal quantiles of their ranks (van der Waerden scores).

    Parameters
    ----------
    data
        A DataFrame, a 2-D array or the result of `prepare`.
    columns
        The columns to transform, by default all.

    Returns
    -------
    DataFrame
        A copy of `data`. Ties get their mean rank, and missing values stay missing.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.normal_scores([[1], [1000], [10]]).X1.round(2).tolist()
    [-0.67, 0.67, 0.0]
    """
    table = as_rows(data)
    selected = table[resolve_columns(table, table.columns if columns is None else columns, "data")]
    if non_numeric := [name for name, dtype in selected.dtypes.items() if dtype.kind not in "fiub"]:
        raise CausalSimError(f"Cannot take normal scores of {format_list(non_numeric)}: not numbers.")
    scored = table.copy()
    for name, values in selected.items():
        scored[name] = compute_normal_scores(values.to_numpy(float, na_value=np.nan))
    return scored


def apply_logarithms(data: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Return `data` with the natural logarithms of `columns`, whose values must be positive or missing."""
    data = data.copy(deep=False)
    for name in columns:
        if len(rows := np.flatnonzero(data[name] <= 0)):
            value = data[name].iloc[rows[0]]
            raise CausalSimError(
                f"Cannot take logs of {name}: row {rows[0] + 1} holds {value:g}, which is not positive."
            )
        data[name] = np.log(data[name])
    return data


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    return np.asarray(ndtri(compute_ranks(values) / (np.count_nonzero(~np.isnan(values)) + 1)))


def compute_ranks(values: np.ndarray) -> np.ndarray:
    """Return the ranks of `values` from 1, with the mean rank for ties and NaN for NaN."""
    # NumPy sorts several times as fast as pandas ranks.
    distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.where(np.isnan(distinct), np.nan, counts.cumsum() - (counts - 1) / 2)[inverse])
