"""`DataSummary`, the validated sufficient statistics that every method, test and estimator reads."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.data.collinearity import COLLINEARITY_TOLERANCE, validate_full_rank
from causalsim.data.covariance import Covariance, split_labels, validate_axes
from causalsim.data.inputs import Data, PreparedData
from causalsim.data.validation import (
    MIN_ROWS,
    build_column_error,
    check_sample_size,
    find_column_positions,
    validate_column_names,
    validate_covariance_entries,
    validate_row_count,
    validate_variance_range,
)
from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.knowledge import Constraints, Knowledge, KnowledgeError
from causalsim.models.matrices import scale_to_unit_diagonal
from causalsim.parallel import one_blas_thread

# A batch of this many shifted rows stays in the processor's cache.
COVARIANCE_BATCH_ROWS = 2_048
# Columns within this many times their spread of zero lose too few digits in their products to need a shifted copy.
MAX_OFFSET_RATIO = 20
# The number of multiplications in a covariance above which multithreaded BLAS is faster.
MIN_PARALLEL_MULTIPLICATIONS = 2e8
# Beyond this variance or its inverse, standardizing could overflow.
MAX_VARIANCE = 1e280
# The allowance for sampling noise in the square root of an eigenvalue, in units of 1/√n.
SAMPLING_MARGIN = 3.5
# Error shares that leave no positive definite covariance shrink to this fraction of the largest that do.
FEASIBLE_FRACTION = 0.999

type Reading = Literal["recorded", "latent", "mixed"]
READINGS: tuple[Reading, ...] = get_args(Reading.__value__)


class Recording(NamedTuple):
    """How a table that is not complete and normal was read, in the order of `DataSummary.names`.

    `resolution` is the share of each variable's variance that its coarse values explain, and `completeness` the share
    of the information that its missing values leave. The summary is that of measurements with their product as the
    reliability. `rows` stand in for such measurements in a robust interval, up to a linear map.
    """

    reading: Reading
    description: str
    resolution: np.ndarray
    completeness: np.ndarray
    rows: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class DataSummary:
    """The correlations, variances (divisor n − 1) and sample size of validated data.

    `columns` is the caller's order. `names`, which indexes every array but `values`, is in a canonical order that
    depends only on the values; that makes every method independent of the order of the columns.
    `correlation` is that of the measurements, whatever reliabilities `knowledge` states: see `corrected_correlation`.
    `values` holds the rows in the order of `columns`, or is None if they are unknown or were not kept.
    `recording` is None for a covariance, and for complete normal rows: see `readings.py`.
    """

    columns: Sequence[str]
    names: Sequence[str]
    correlation: np.ndarray
    variances: np.ndarray
    n: float
    knowledge: Knowledge | None = None
    values: np.ndarray | None = field(default=None, repr=False)
    recording: Recording | None = field(default=None, repr=False)

    @property
    def reading(self) -> Reading:
        return self.recording.reading if self.recording else "recorded"

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance matrix, with divisor n − 1."""
        std = np.sqrt(self.variances)
        return np.asarray(self.correlation * np.outer(std, std))

    @cached_property
    def centered_rows(self) -> np.ndarray | None:
        """The rows minus their means, with columns in the order of `names`, or None without `values`."""
        if self.values is None:
            return None
        if self.recording and (rows := self.recording.rows) is not None:
            factor = np.linalg.cholesky(rows.T @ rows / (len(rows) - 1))
            return np.asarray(rows @ np.linalg.solve(factor.T, np.linalg.cholesky(self.covariance).T))
        rows = self.values[:, find_column_positions(self.columns, self.names)]
        rows -= rows.mean(axis=0)
        return rows

    @cached_property
    def constraints(self) -> Constraints | None:
        """The background knowledge, in the order of `names`."""
        return self.knowledge.to_constraints(self.names) if self.knowledge else None

    @property
    def known_error_shares(self) -> np.ndarray:
        """The share of each variance that is known to be error, from a reliability or from the `recording`."""
        stated = np.nan_to_num(self.constraints.error_shares) if self.constraints else np.zeros(len(self.names))
        if not self.recording or not (recorded := self.recording_error_shares).any():
            return stated
        # A reliability is that of the recorded values, so it includes their coarseness.
        return np.asarray(np.maximum(recorded, 1 - (1 - stated) * self.recording.completeness))

    @property
    def recording_error_shares(self) -> np.ndarray:
        """The part of `known_error_shares` that stands for coarse and missing values."""
        if not self.recording:
            return np.zeros(len(self.names))
        return np.asarray(1 - self.recording.resolution * self.recording.completeness)

    @cached_property
    def feasible_error_shares(self) -> np.ndarray:
        """`known_error_shares`, scaled down if that is needed for a positive definite `corrected_correlation`.

        Sampling noise can make even the true shares too large to subtract. A likelihood takes them as stated.
        """
        return shrink_error_shares(self.correlation, self.known_error_shares)

    @property
    def corrected_correlation(self) -> np.ndarray:
        """`correlation` with `feasible_error_shares` subtracted from its diagonal."""
        return self.correlation - np.diag(self.feasible_error_shares)

    def get_positions(self, names: Iterable[str]) -> list[int]:
        """Return the position of each variable in `self.names`."""
        return [self.names.index(name) for name in names]

    def with_knowledge(self, knowledge: Knowledge) -> DataSummary:
        """Return a copy with `knowledge`, whose reliabilities must fit the correlations up to sampling noise."""
        summary = replace(self, knowledge=knowledge)
        if summary.constraints and (is_stated := summary.constraints.error_shares > 0).any():
            shares = summary.known_error_shares * is_stated
            # The lower edge of the Marchenko–Pastur law, less a margin: how far a sample eigenvalue can shrink.
            shrinkage = max(1 - (math.sqrt(len(shares)) + SAMPLING_MARGIN) / math.sqrt(self.n), 0) ** 2
            if compute_error_ceiling(self.correlation, shares) < shrinkage * (1 + COLLINEARITY_TOLERANCE):
                with one_blas_thread:
                    direction = np.linalg.eigh(self.correlation - np.diag(shares))[1][:, 0]
                contribution = shares * direction**2
                names = sorted(compress(self.names, contribution >= contribution.max() / 10))
                message = (
                    f"The reliability of {format_list(names)} is too low for correlations as strong as the data's."
                )
                raise KnowledgeError(message, names)
        return summary

    def compute_unit_error_shares(self, error_model: str) -> np.ndarray:
        """Return the share of each measured variance that one unit of error makes up, or 0 if its error is known."""
        unit = 1 / self.variances if error_model == "equal" else 1 - self.recording_error_shares
        return np.where(np.isnan(self.constraints.error_shares), unit, 0.0) if self.constraints else unit

    def to_error_shares(self, errors: float | Mapping[str, float], error_model: str) -> np.ndarray:
        """Convert a fit's `errors` to shares of the measured variances, with 0 where known or not identified."""
        sizes = [errors.get(name, 0.0) for name in self.names] if isinstance(errors, Mapping) else errors
        return np.asarray(np.nan_to_num(sizes) * self.compute_unit_error_shares(error_model))

    def to_reliabilities(self, shares: np.ndarray) -> dict[str, float]:
        """Invert `known_error_shares`, where the total error `shares` exceed those of the recording.

        The shares are scaled down if the correlations leave no room for them.
        """
        shares = shrink_error_shares(self.correlation, shares)
        values = (1 - shares) / (self.recording.completeness if self.recording else 1)
        has_error = shares > self.recording_error_shares + 1e-6
        return dict(compress(zip(self.names, values.tolist(), strict=True), has_error))


def summarize_data(
    data: Data | DataSummary,
    columns: Sequence[str] | None = None,
    *,
    min_rows: int = MIN_ROWS,
    keep_rows: bool = True,
    tolerance: float = COLLINEARITY_TOLERANCE,
) -> DataSummary:
    """Validate the `columns` of `data`, by default all, and summarize them. Other columns may hold anything.

    Nothing is dropped: invalid data raise an error that names the columns. There must be `min_rows` rows, and two more
    rows than columns. Columns are collinear when the others leave less than the share `tolerance` of a variance.
    A summary that outlives the call should not `keep_rows`.
    """
    if isinstance(data, DataSummary):
        return data if columns is None else _select_columns(data, columns)
    data = data.data if isinstance(data, PreparedData) else data
    if isinstance(data, Covariance):
        values, (sigma, names) = None, _extract_values(data.matrix, columns, is_covariance=True)
        n = check_sample_size(data.n)
        validate_row_count(n, len(names), min_rows)
        validate_covariance_entries(sigma, names)
        sigma = (sigma + sigma.T) / 2
    else:
        values, names = _extract_values(data, columns, is_covariance=False)
        n = len(values)
        validate_row_count(n, len(names), min_rows)
        sigma = _compute_covariance(values, names)
    return _validate_and_summarize(sigma, names, n, values if keep_rows else None, tolerance)


def summarize_values(values: np.ndarray, names: list[str], *, keep_rows: bool = True) -> DataSummary:
    """Return `summarize_data` of the float matrix `values`, whose columns are `names`."""
    validate_column_names(names)
    _validate_column_count(len(names), 2)
    validate_row_count(len(values), len(names), MIN_ROWS)
    sigma = _compute_covariance(values, names)
    return _validate_and_summarize(sigma, names, len(values), values if keep_rows else None, COLLINEARITY_TOLERANCE)


def _validate_and_summarize(
    sigma: np.ndarray, names: list[str], n: float, values: np.ndarray | None, tolerance: float
) -> DataSummary:
    """Return the summary of `sigma`, or raise unless its variances are in range and it has full rank."""
    variances = sigma.diagonal()
    if not min(variances.tolist()) > 0:
        raise build_column_error("constant", compress(names, variances <= 0))
    validate_variance_range(variances, names, MAX_VARIANCE)
    summary = summarize_covariance(sigma, names, names, n, values)
    validate_full_rank(summary.correlation, summary.names, tolerance)
    return summary


def summarize_covariance(
    sigma: np.ndarray, names: Sequence[str], columns: Sequence[str], n: float, values: np.ndarray | None = None
) -> DataSummary:
    """Return the summary of `sigma`, a covariance matrix over `names` that is known to be valid."""
    correlation, order = standardize_covariance(sigma, names)
    ordered = tuple(map(names.__getitem__, order.tolist()))
    correlation = correlation.take(order, 0).take(order, 1)
    return DataSummary(columns, ordered, correlation, sigma.diagonal()[order], n, None, values)


def standardize_covariance(sigma: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the correlations of a covariance matrix or a stack of them, and the canonical order of the variables."""
    correlation = scale_to_unit_diagonal(sigma)
    # Rounded, so that the order of summation cannot reorder variables that tie.
    strength = np.abs(correlation).sum(axis=-2).round(9)
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__))
    return correlation, by_name[strength.take(by_name, -1).argsort(kind="stable")]


def compute_error_ceiling(correlation: np.ndarray, unit: np.ndarray) -> float:
    """Return the v at which `correlation` − v diag(`unit`) becomes singular."""
    # From the inverse's largest eigenvalue, which stays accurate when the columns' scales differ widely.
    root = np.sqrt(unit)
    with one_blas_thread:
        return float(1 / np.linalg.eigvalsh(np.linalg.inv(correlation) * np.outer(root, root))[-1])


def shrink_error_shares(correlation: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return `shares`, scaled down just enough that `correlation` − diag(`shares`) is positive definite."""
    if not shares.any() or (ceiling := compute_error_ceiling(correlation, shares)) >= 1 + COLLINEARITY_TOLERANCE:
        return shares
    return shares * (FEASIBLE_FRACTION * ceiling)


def _select_columns(summary: DataSummary, columns: Sequence[str]) -> DataSummary:
    positions = find_column_positions(summary.names, columns)
    values = None if summary.values is None else summary.values[:, find_column_positions(summary.columns, columns)]
    block = summarize_covariance(summary.covariance[np.ix_(positions, positions)], columns, columns, summary.n, values)
    if recording := summary.recording:
        order = summary.get_positions(block.names)
        rows = None if recording.rows is None else recording.rows[:, order]
        recording = Recording(*recording[:2], recording.resolution[order], recording.completeness[order], rows)
    return replace(block, knowledge=summary.knowledge and summary.knowledge.restrict_to(columns), recording=recording)


def _extract_values(
    source: object, columns: Sequence[str] | None, *, is_covariance: bool
) -> tuple[np.ndarray, list[str]]:
    """Return the `columns` of a table, or their block of a covariance matrix, as floats, with their names."""
    table, names = split_labels(source)
    if is_covariance:
        validate_axes(table, names)
    if columns is not None:
        positions, names = find_column_positions(names, columns), list(columns)
        # A matrix of one numeric type converts without a copy, and NumPy selects far faster than pandas.
        if is_covariance and isinstance(table, pd.DataFrame) and (matrix := table.to_numpy()).dtype == float:
            table = matrix
        table = table.take(positions, axis=1)
    validate_column_names(names)
    values = _to_float_matrix(table, names) if isinstance(table, pd.DataFrame) else table
    _validate_column_count(len(names), 2 if columns is None else 0)
    return values[positions] if is_covariance and columns is not None else values, names


def _validate_column_count(count: int, minimum: int) -> None:
    if count < minimum:
        raise CausalSimError(f"Discovery needs at least {minimum} variables, not {count}.")
    limits.check_size("columns", count, limits.NODES)


def _to_float_matrix(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    values = table.to_numpy()
    if values.dtype.kind in "fiub":
        return values.astype(float, copy=False)
    if non_numeric := [name for name, dtype in zip(names, table.dtypes, strict=True) if dtype.kind not in "fiub"]:
        raise build_column_error("not numbers", non_numeric)
    return table.to_numpy(dtype=float, na_value=np.nan)


def _compute_covariance(values: np.ndarray, columns: list[str]) -> np.ndarray:
    threads = nullcontext() if values.size * len(columns) > MIN_PARALLEL_MULTIPLICATIONS else one_blas_thread
    batch_size = max(COVARIANCE_BATCH_ROWS, 32 * len(columns))  # A wide table is bound by arithmetic, not memory.
    ones, sigma, center = np.ones(min(batch_size, len(values))), np.zeros((len(columns),) * 2), np.zeros(len(columns))
    needs_shift = not all(
        abs(first) < MAX_OFFSET_RATIO * (abs(second - first) + abs(last - first))
        for first, second, last in zip(values[0].tolist(), values[1].tolist(), values[-1].tolist(), strict=True)
    )
    with np.errstate(all="ignore"), threads:
        for start in range(0, len(values), batch_size):
            batch = values[start : start + batch_size]
            if needs_shift:
                batch = batch - values[0]  # Unlike the mean, a row turns a constant column into exact zeros.
            center += ones[: len(batch)] @ batch
            sigma += batch.T @ batch
        center /= math.sqrt(len(values))
        sigma -= center[:, None] * center
        sigma /= len(values) - 1
    if not math.isfinite(sigma.trace()):
        if (is_invalid := ~np.isfinite(values).all(axis=0)).any():
            raise build_column_error("missing", compress(columns, is_invalid))
        raise build_column_error("overflow", compress(columns, ~np.isfinite(sigma.diagonal())))
    return sigma
