"""Diagnostics for the assumptions of linear methods, with the transformations that correct a violation.

Skewed, binary and ordinal columns and missing values are no violation, since the methods allow for them.
"""

import math
from collections.abc import Iterator
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainccinv, ndtri

from causalsim.data.covariance import Covariance
from causalsim.data.encoding import encode_columns
from causalsim.data.inputs import Data, as_table
from causalsim.data.summary import summarize_data
from causalsim.data.transforms import compute_normal_scores, compute_ranks
from causalsim.data.validation import MIN_ROWS, validate_column_names, validate_row_count
from causalsim.errors import format_list

type ConcernKind = Literal["outliers", "curved relations", "few distinct values", "rows in order", "too few rows"]

# A violation is reported if it exceeds its threshold, and is significant at FALSE_ALARM_RATE for the whole table.
MAX_SKEWNESS, OUTLIER_Z_SCORE, MAX_NONLINEAR_R2, MAX_AUTOCORRELATION, FALSE_ALARM_RATE = 1.0, 6.0, 0.05, 0.2, 0.002
MAX_DISCRETE_LEVELS, RECOMMENDED_ROWS, RECOMMENDED_ROWS_PER_COLUMN = 7, 50, 10
# The test of all pairs costs rows × columns², so a wide table is tested on fewer rows.
MIN_NONLINEARITY_ROWS, MAX_NONLINEARITY_ROWS, NONLINEARITY_CELLS = 1000, 3000, 600_000
# A column that correlates this well with its normal scores would only lose its units to them.
NORMALITY_CORRELATION = 0.99
_CONSEQUENCES: dict[ConcernKind, str] = {
    "outliers": "A few far-off values can make or hide a correlation. Look for slips in them first.",
    "curved relations": "A straight line leaves part of such a relation behind, which can pass for another edge. "
    "Adjustment allows for curves in the covariates, but not in the treatment.",
    "few distinct values": "These are read as continuous. That is harmless in a pure cause, but adjusting for a coarse "
    "measure leaves dependence behind.",
    "rows in order": "Each row resembles the one before. If that is time order, the rows are not independent and the "
    "p-values are too small. If the table was only sorted, no harm is done.",
    "too few rows": "Weak edges will be missed, and a wrong graph may pass its check.",
}


class Concern(NamedTuple):
    """A violated assumption of linear methods.

    Attributes
    ----------
    kind
        The assumption, such as "outliers".
    columns
        The columns that violate it.
    logs, scores
        The columns in which the logarithm, or `normal_scores`, would correct it.
    detail
        A description that replaces the list of `columns` in the text.
    """

    kind: ConcernKind
    columns: tuple[str, ...]
    logs: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    detail: str = ""

    def __str__(self) -> str:
        remedies = (("The logarithm", self.logs), ("Normal scores", self.scores))
        advice = "".join(f" {remedy} would help {format_list(names)}." for remedy, names in remedies if names)
        return (
            f"{self.kind.capitalize()}: {self.detail or format_list(self.columns)}. {_CONSEQUENCES[self.kind]}{advice}"
        )


def suitability(data: Data) -> tuple[Concern, ...]:
    """Check data for outliers, nonlinearity, ties in a continuous column, autocorrelation and a small sample.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, or the result of `prepare`. Missing values and nominal columns are skipped. Of a
        `Covariance`, only the sample size can be checked.

    Returns
    -------
    tuple of Concern
        One for each violated assumption; empty if the data suit linear methods.

    Examples
    --------
    >>> import causalsim as cs
    >>> table = cs.Model.from_dag(cs.Graph.parse("age; income")).sample(500)
    >>> cs.suitability(table), cs.suitability(table.assign(income=table.income + table.age**2))[0][:2]
    ((), ('curved relations', ('age', 'income')))
    """
    table, concerns = as_table(data), list[Concern]()
    if isinstance(table, Covariance):
        summary = summarize_data(table)
        n, p = summary.n, len(summary.names)
    else:
        values, names, types, _ = encode_columns(table)
        validate_column_names(names)
        validate_row_count(len(values), values.shape[1], MIN_ROWS)
        rows = pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=names)
        is_checked = (np.array(types) != "nominal") & (rows.min() < rows.max())
        n, p = values.shape
        if is_checked.any():
            concerns += _diagnose_rows(rows.loc[:, is_checked], np.array(types)[is_checked] == "continuous")
    if n < (recommended := max(RECOMMENDED_ROWS, RECOMMENDED_ROWS_PER_COLUMN * p)):
        concerns.append(Concern("too few rows", (), detail=f"{n:,} for {p} columns, which want {recommended:,}"))
    return tuple(concerns)


def _diagnose_rows(data: pd.DataFrame, is_continuous: np.ndarray) -> Iterator[Concern]:
    n, critical_value = len(data), -float(ndtri(FALSE_ALARM_RATE / data.shape[1] / 2))
    columns = np.ascontiguousarray(data.to_numpy().T)
    scores = pd.DataFrame(np.array(list(map(compute_normal_scores, columns))).T, columns=data.columns, copy=False)
    discrete = list(compress(data.columns[is_continuous], map(_is_discrete, columns[is_continuous])))
    continuous = data.loc[:, is_continuous].drop(columns=discrete)
    logs = np.log(continuous.loc[:, continuous.min() > 0])
    is_skewed, is_outlier = _is_skewed(continuous, critical_value), _is_outlier(continuous)
    corrected = set(logs.columns[~(_is_skewed(logs, critical_value) | _is_outlier(logs).any())])
    # The far values of a skewed column are its tail.
    if names := tuple(continuous.columns[is_outlier.any() & ~is_skewed]):
        by_logs = tuple(name for name in names if name in corrected)
        yield Concern("outliers", names, by_logs, tuple(name for name in names if name not in corrected))
    # Outliers are excluded, since they would be detected as nonlinearity.
    kept = continuous.index[~is_outlier.loc[:, ~is_skewed].any(axis=1)]
    row_count = min(max(NONLINEARITY_CELLS // data.shape[1], MIN_NONLINEARITY_ROWS), MAX_NONLINEARITY_ROWS)
    if len(kept) > row_count:
        kept = kept[np.linspace(0, len(kept) - 1, row_count, dtype=int)]
    if pairs := _find_nonlinear_pairs(continuous.loc[kept]):
        names = tuple(dict.fromkeys(name for pair in pairs for name in pair))
        by_logs = _find_linearizing_columns(
            pairs, logs.loc[kept].filter(corrected.intersection(names)), continuous.loc[kept, list(names)]
        )
        remaining = [pair for pair in pairs if not {*pair} & {*by_logs}]
        non_normal = [name for name in names if continuous[name].corr(scores[name]) < NORMALITY_CORRELATION]
        by_scores = _find_linearizing_columns(
            remaining, scores.loc[kept, non_normal], continuous.loc[kept, list(names)]
        )
        yield Concern(
            "curved relations", names, by_logs, by_scores, format_list((f"{a} with {b}" for a, b in pairs), 4)
        )
    if discrete:
        yield Concern("few distinct values", tuple(discrete))
    centered = (scores - scores.mean()).fillna(0).to_numpy()
    autocorrelation = (centered[1:] * centered[:-1]).sum(axis=0) / (centered**2).sum(axis=0)
    if names := tuple(data.columns[abs(autocorrelation) > max(MAX_AUTOCORRELATION, critical_value / math.sqrt(n))]):
        yield Concern("rows in order", names)


def _is_discrete(values: np.ndarray) -> bool:
    """Return whether `values` has few distinct values, or one value in at least half of the rows."""
    ordered = np.sort(values[~np.isnan(values)])
    median = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    return bool(np.count_nonzero(np.diff(ordered)) < MAX_DISCRETE_LEVELS or np.mean(ordered == median) >= 0.5)


def _is_skewed(data: pd.DataFrame, critical_value: float) -> pd.Series:
    """Return which columns are skewed, after winsorizing 1% at each end so that a few outliers do not count."""
    n, ordered = data.count().to_numpy(), np.sort(data.to_numpy(), axis=0)
    tail_fraction = np.maximum(0.01, 2 / n)
    values = ordered.clip(_get_quantile(ordered, tail_fraction), _get_quantile(ordered, 1 - tail_fraction))
    values = _standardize_columns(values)
    skew = pd.Series(np.einsum("ij,ij,ij->j", values, values, values) / n, data.columns)
    return skew.abs() > np.maximum(MAX_SKEWNESS, critical_value * np.sqrt(6 / n))


def _standardize_columns(values: np.ndarray) -> np.ndarray:
    """Return each column with mean 0 and variance 1 over its observed values, and with 0 for NaN."""
    is_observed = ~np.isnan(values)
    counts = np.maximum(is_observed.sum(axis=0), 1)
    centered = np.where(is_observed, values - values.sum(axis=0, where=is_observed) / counts, 0.0)
    centered /= np.maximum(np.sqrt(np.einsum("ij,ij->j", centered, centered) / counts), np.finfo(float).tiny)
    return centered


def _get_quantile(ordered: np.ndarray, fraction: float | np.ndarray) -> np.ndarray:
    """Return a quantile of each sorted column, whose NaN come last. Sorting is faster than `np.nanquantile`."""
    positions = fraction * (np.count_nonzero(~np.isnan(ordered), axis=0) - 1)
    low, high = (ordered[round_(positions).astype(int), np.arange(ordered.shape[1])] for round_ in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (positions % 1))


def _is_outlier(data: pd.DataFrame) -> pd.DataFrame:
    """Flag the cells far from their median, in units of the scaled MAD. The threshold is higher in a small sample."""
    distance = abs(data.to_numpy() - _get_quantile(np.sort(data.to_numpy(), axis=0), 0.5))
    scale = _get_quantile(np.sort(distance, axis=0), 0.5) / ndtri(0.75)
    return pd.DataFrame(
        distance > OUTLIER_Z_SCORE * (1 + 20 / data.count().to_numpy()) * scale, data.index, data.columns
    )


def _find_nonlinear_pairs(data: pd.DataFrame) -> list[tuple[str, str]]:
    """Return the pairs in which a cubic in one's ranks explains much of the other's linear residual, worst first."""
    if len(data) < MIN_ROWS or (p := data.shape[1]) < 2:
        return []
    nonlinear_r2, counts = _compute_nonlinear_r2(data.to_numpy())
    nonlinear_r2 = np.maximum(nonlinear_r2, nonlinear_r2.T)
    first, second = np.nonzero(np.triu((nonlinear_r2 > MAX_NONLINEAR_R2) & (counts >= MIN_ROWS), 1))
    distinct_counts, indices = np.unique(counts[first, second], return_inverse=True)
    # Under linearity, R² has a beta distribution.
    critical_values = betainccinv(1.5, (distinct_counts - 5) / 2, FALSE_ALARM_RATE / p**2)[indices]
    pairs = compress(zip(first, second, strict=True), nonlinear_r2[first, second] > critical_values)
    return [(data.columns[a], data.columns[b]) for a, b in sorted(pairs, key=lambda pair: -nonlinear_r2[pair])]


def _compute_nonlinear_r2(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the partial R² of a cubic in column i's ranks for column j given column i, and each pair's row count.

    Each pair uses the rows that have both values. Its normal equations are factorized by Cholesky's method.
    """
    p, is_observed = values.shape[1], ~np.isnan(values)
    response = _standardize_columns(values)
    ranks = _standardize_columns(np.column_stack([compute_ranks(column) for column in values.T]))
    # Without missing values, a sum over the rows is the same for every j.
    weights = (is_observed[:, :1] if is_observed.all() else is_observed).astype(float)
    terms, counts = [weights, response, ranks, ranks**2, ranks**2 * ranks], weights.T @ weights
    residuals = [weights.T @ response**2]
    factor: list[list[np.ndarray]] = []
    projections: list[np.ndarray] = []
    for term in terms:
        row: list[np.ndarray] = []
        for earlier, earlier_row in zip(terms, factor, strict=False):
            row.append(
                ((term * earlier).T @ weights - sum(map(np.multiply, row, earlier_row, strict=False))) / earlier_row[-1]
            )
        total = (term**2).T @ weights
        pivot = total - sum(map(np.square, row))
        # An infinite pivot removes a term that depends on the earlier ones.
        scale = np.sqrt(np.where(pivot > 1e-10 * total, pivot, np.inf))
        projections.append((term.T @ response - sum(map(np.multiply, row, projections, strict=True))) / scale)
        residuals.append(residuals[-1] - projections[-1] ** 2)
        factor.append([*row, scale])
    linear, cubic = residuals[2], residuals[-1]
    return (linear - cubic) / np.maximum(linear, 1e-9 * len(values)), np.broadcast_to(counts, (p, p))


def _find_linearizing_columns(
    pairs: list[tuple[str, str]], transformed: pd.DataFrame, data: pd.DataFrame
) -> tuple[str, ...]:
    """Return the `transformed` columns of those `pairs` that the transformation makes linear."""
    if not pairs or transformed.empty:
        return ()
    still_nonlinear = set(
        map(frozenset, _find_nonlinear_pairs(data.drop(columns=transformed.columns).join(transformed)))
    )
    corrected = (pair for pair in pairs if frozenset(pair) not in still_nonlinear)
    return tuple(dict.fromkeys(name for pair in corrected for name in pair if name in transformed))
