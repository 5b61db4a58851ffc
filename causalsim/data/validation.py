"""The errors of invalid data, and the checks of column names, row counts and covariance matrices."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Literal

import numpy as np

from causalsim.errors import CausalSimError, check_count, find_duplicates, format_list
from causalsim.graphs.graph import check_name

MIN_ROWS = 10
type ColumnFault = Literal["constant", "not numbers", "repeated", "missing", "overflow", "asymmetric", "indefinite"]
_MESSAGES: dict[ColumnFault, str] = {
    "constant": "Constant columns say nothing about causes; leave out {columns}.",
    "not numbers": "Columns must hold real numbers; convert or leave out {columns}.",
    "repeated": "Column names must differ, but {columns} appears more than once in {argument}.",
    "missing": "Missing or infinite values in {columns}. Drop those rows, or those columns.",
    "overflow": "The values of {columns} overflow; rescale them.",
    "asymmetric": "The covariance matrix is not symmetric for {columns}.",
    "indefinite": "The covariance matrix is not positive definite on {columns}.",
}


class ColumnError(CausalSimError):
    """Some `columns` are invalid. `fault` is the category of the error."""

    def __init__(self, message: str, columns: Iterable[str] = (), fault: ColumnFault | None = None) -> None:
        super().__init__(message)
        self.columns, self.fault = tuple(columns), fault


class TooFewRowsError(CausalSimError):
    """The table has fewer rows than the `needed` number."""

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed


def build_column_error(fault: ColumnFault, columns: Iterable[str], argument: str = "data") -> ColumnError:
    names = list(columns)
    return ColumnError(_MESSAGES[fault].format(columns=format_list(names), argument=argument), names, fault)


def find_column_positions(labels: Sequence[str], names: Sequence[str], argument: str = "data") -> list[int]:
    """Return the position of each of `names` in `labels`, the columns of `argument`. Each must occur exactly once."""
    positions = dict(zip(labels, range(len(labels)), strict=True))
    if unknown := [name for name in names if name not in positions]:
        raise CausalSimError(
            f"There is no column {format_list(unknown)}. The columns of {argument} are {format_list(positions)}."
        )
    if len(positions) < len(labels):
        counts = Counter(labels)
        if duplicates := [name for name in dict.fromkeys(names) if counts[name] > 1]:
            raise build_column_error("repeated", duplicates, argument)
    return [positions[name] for name in names]


def validate_column_names(columns: Sequence[str]) -> None:
    """Require distinct names that are valid node names."""
    if not "".join(columns).isprintable() or not all(map(str.strip, columns)):
        for name in columns:
            check_name(name)
    if len(set(columns)) < len(columns):
        raise build_column_error("repeated", find_duplicates(columns))


def check_sample_size(n: object) -> float:
    """Return the `n` of a `Covariance`, which must be a whole number or infinite."""
    return math.inf if isinstance(n, float) and n == math.inf else check_count("n", n)


def validate_row_count(n: float, p: int, min_rows: int, notes: Iterable[str] = ()) -> None:
    """Require `min_rows` rows, and two more rows than the `p` columns. The error's message ends with the `notes`."""
    if n < (required := max(min_rows, p + 2)):
        message = f"Too few rows: {p} columns need at least {required}, and there are {n}."
        raise TooFewRowsError(" ".join([message, *notes]), required)


def validate_covariance_entries(sigma: np.ndarray, columns: Sequence[str]) -> None:
    """Require that `sigma` is finite and symmetric."""
    if (is_invalid := ~np.isfinite(sigma).all(axis=0)).any():
        names = list(compress(columns, is_invalid))
        raise ColumnError(
            f"The covariance matrix has missing or infinite entries for {format_list(names)}.", names, "missing"
        )
    scale = np.sqrt(np.abs(sigma.diagonal()))
    if (is_invalid := (np.abs(sigma - sigma.T) > 1e-8 * np.outer(scale, scale)).any(axis=0)).any():
        raise build_column_error("asymmetric", compress(columns, is_invalid))


def validate_variance_range(variances: np.ndarray, names: Sequence[str], limit: float) -> None:
    """Require that each of the positive `variances` lies between 1 / `limit` and `limit`."""
    if min(values := variances.tolist()) < 1 / limit or max(values) > limit:
        raise build_column_error("overflow", compress(names, np.abs(np.log(variances)) > np.log(limit)))
