"""Covariance and correlation matrices as programs and papers print them: full, or lower or upper triangular."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.delimited import unescape_cell
from causalsim.formats.numbers import is_number, is_text, parse_number
from causalsim.formats.tables.columns import convert_columns, deduplicate_names
from causalsim.formats.tables.records import Record

_MAX_PREAMBLE_ROWS = 12
# A paper's diagonal may hold a dash, or a reliability in brackets.
_UNIT_DIAGONAL = re.compile(r"[-–—−]{1,3}|\([01]?[.,]\d++\)")
_UNIT_PLACEHOLDER = "+001"  # replaces such a cell; no file writes 1 this way
_DEVIATION = re.compile(r"s\.?d\.?|std\.?(?: ?dev\w*\.?)?|standard deviations?", re.IGNORECASE)
_STATISTIC = re.compile(rf"m|means?|n|{_DEVIATION.pattern}", re.IGNORECASE)
_NUMBERED = re.compile(r"^\(?\d++[.)]\s++")


class CovarianceFileError(CausalSimError):
    """The file holds a covariance or correlation matrix, where rows of data or a sample size were expected.

    Attributes
    ----------
    n
        The sample size, if the file states it, or else None.
    """

    def __init__(self, message: str, n: int | None = None) -> None:
        super().__init__(message)
        self.n = n


class RawMatrix(NamedTuple):
    """A matrix as unparsed text. `cells` has each row's entries in `shape`; `deviations` any standard deviations."""

    shape: str
    names: list[str]
    lines: list[int]
    cells: list[list[str]]
    deviations: list[str]
    n: int | None


def find_matrix(records: Iterator[Record]) -> RawMatrix | None:
    """Return the matrix in `records`, or None. A table of data is ruled out from its first few records."""
    head = list(islice(records, _MAX_PREAMBLE_ROWS + 3))
    for start, labelled in product(range(len(head) - 1), (0, 1)):
        header = head[start - 1].cells[: head[start - 1].used_width] if start else []
        # Means and deviations may stand between the labels and the matrix, which then holds correlations.
        first_column = labelled
        while labelled and first_column < len(header) - 2 and _STATISTIC.fullmatch(header[first_column]):
            first_column += 1
        corner = [_extract_entries(row, first_column) for row in head[start : start + 3]]
        if (shape := _detect_shape(corner)) and not any(_is_data(row) for row in head[: max(0, start - 1)]):
            size = limits.NODES if shape.startswith("lower") else len(corner[0] or ())
            head += islice(records, max(0, start + size + _MAX_PREAMBLE_ROWS - len(head)))
            if matrix := _collect_matrix(head[:start], head[start:], shape, first_column):
                return matrix
    return None


def has_matching_labels(records: Iterator[Record]) -> bool:
    """Return whether the row labels are column names, which identifies even a malformed or reordered matrix."""
    head = list(islice(records, _MAX_PREAMBLE_ROWS + 3))
    for index, header in enumerate(head[:-3]):
        labels = {row.cells[0] for row in head[index + 1 : index + 4] if _is_data(row) and is_text(row.cells[0])}
        if len(labels) == 3 and labels <= set(header.cells):
            return True
    return False


def _are_equal(first: str, second: str) -> bool:
    a, b = parse_number(first), parse_number(second)
    return first == second or (a is not None and b is not None and math.isclose(a, b, rel_tol=1e-6))


def _is_data(row: Record) -> bool:
    return sum(map(is_number, row.cells)) > 1


def _extract_entries(row: Record, first_column: int) -> list[str] | None:
    """Return the numeric cells from `first_column` on, without significance stars, or None if any is not a number."""
    cells = [
        _UNIT_PLACEHOLDER if _UNIT_DIAGONAL.fullmatch(cell) else cell.rstrip("*† ")
        for cell in row.cells[first_column:]
        if cell
    ]
    return cells if all(map(is_number, cells)) else None


def _detect_shape(corner: list[list[str] | None]) -> str | None:
    rows = [row for row in corner if row is not None]
    if len(rows) < 2 or None in corner[:2]:
        return None
    sizes, steps = list(map(len, rows)), range(len(rows))
    for shape, expected in {
        "lower": [index + 1 for index in steps],
        "lower, no diagonal": list(steps) if len(rows) > 2 else None,
        "upper": [sizes[0] - index for index in steps] if sizes[0] > 1 else None,
    }.items():
        if sizes == expected:
            return shape
    if sizes[0] < 2 or sizes[: sizes[0]] != sizes[:1] * min(sizes[0], len(sizes)):
        return None
    pairs = [(a, b) for a, b in ((0, 1), (0, 2), (1, 2)) if b < min(sizes[0], len(rows))]
    return "full" if 2 * sum(_are_equal(rows[a][b], rows[b][a]) for a, b in pairs) > len(pairs) else None


def _collect_matrix(preamble: list[Record], rows: list[Record], shape: str, first_column: int) -> RawMatrix | None:
    cells: list[list[str]] = []
    for index, row in enumerate(rows):
        entries = _extract_entries(row, first_column)
        first = len(cells[0] if cells else entries or ())
        size = {"full": first * (index < first), "upper": first - index}.get(shape, first + index)
        if entries is None or len(entries) != size or (index and not size):
            break
        if (
            first_column
            and len(row.cells[0]) > 1
            and index > 1
            and shape != "full"
            and _STATISTIC.fullmatch(row.cells[0])
        ):
            break
        cells.append(entries)
    p, header = len(cells), preamble[-1].cells[: preamble[-1].used_width] if preamble else []
    body, trailing = rows[:p], rows[p:]
    limits.check_size("cells", p * p, limits.TABLE_CELLS)
    if p < 2 or (not shape.startswith("lower") and p != len(cells[0])):
        return None
    if shape == "full" and 2 * sum(_are_equal(cells[0][index], cells[index][0]) for index in range(1, p)) < p - 1:
        return None
    if unexpected := next((row for row in trailing if _is_data(row) and not _is_footer(row)), None):
        if shape == "full" or p < 4:
            return None
        raise build_line_error(unexpected.line, "this row does not continue the triangle of covariances above it.")
    labels = [_NUMBERED.sub("", unescape_cell(row.cells[0])) for row in body] if first_column else []
    names = [unescape_cell(cell) for cell in header[-p:]] if p <= len(header) <= p + max(1, first_column) else []
    if labels and not all(map(is_number, labels)):
        if sorted(names) == sorted(labels) and names != labels:
            raise build_line_error(body[0].line, "the matrix must name its rows and its columns in the same order.")
        names = labels
    elif not names and len(header) > 1 and shape.startswith("lower") and not first_column:
        raise build_line_error(preamble[-1].line, f"there are {len(header)} names here, but the triangle has {p} rows.")
    elif names and not first_column and all(map(is_number, names)) and names[0] not in ("0", "1"):
        return None  # one more row of data
    std_rows = [
        [row.cells[index] for row in body] for index in range(1, first_column) if _DEVIATION.fullmatch(header[index])
    ]
    std_rows += [_extract_entries(row, 1) or [] for row in trailing if _DEVIATION.fullmatch(row.cells[0])]
    sample_sizes = [
        row.cells[0] for row in preamble[-2:-1] if row.used_width == 1 and re.fullmatch("[0-9]{1,15}", row.cells[0])
    ]
    lines = [row.line for row in body]
    return RawMatrix(
        shape,
        names or [""] * p,
        lines,
        cells,
        std_rows[0] if std_rows else [],
        int(sample_sizes[0]) if sample_sizes else None,
    )


def _is_footer(row: Record) -> bool:
    return bool(_STATISTIC.fullmatch(row.cells[0]) or re.match(r"(?i)notes?\b|source\b|[*†]", row.cells[0]))


def build_covariance_matrix(raw_matrix: RawMatrix, decimal: str | None, separator: str) -> pd.DataFrame:
    """Build the full symmetric matrix. Correlations with standard deviations are converted to covariances."""
    shape, names, lines, cells, deviations, _ = raw_matrix
    p, line_numbers = len(names), np.repeat([*lines, lines[-1]], [*map(len, cells), len(deviations)])
    for index, row in enumerate(cells):
        diagonal = 0 if shape == "upper" else index
        if _UNIT_PLACEHOLDER in row[:diagonal] + row[diagonal + 1 :]:
            raise build_line_error(lines[index], "only the diagonal may hold a dash or a number in brackets.")
    column = pa.chunked_array([list(chain(*cells, deviations))], pa.string())
    (numbers,) = convert_columns(
        ["of the matrix"], [column], decimal=decimal, separator=separator, get_line=line_numbers.item, notes=[]
    )
    values = pd.to_numeric(numbers, errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        raise build_line_error(
            line_numbers[np.isfinite(values).argmin()], "a number is infinite, or has another decimal mark."
        )
    values, scale = np.split(values, [len(values) - len(deviations)])
    if shape == "full":
        matrix = values.reshape(p, p)
    else:
        matrix = np.eye(p)
        rows, columns = np.triu_indices(p) if shape == "upper" else np.tril_indices(p, -(shape != "lower"))
        matrix[rows, columns] = matrix[columns, rows] = values
    if deviations and (matrix.diagonal() == 1).all():
        if len(scale) != p or scale.min() <= 0:
            raise CausalSimError(f"The matrix needs {p} positive standard deviations, or none.")
        matrix = matrix * np.outer(scale, scale)
    names = deduplicate_names(names, [])
    return pd.DataFrame(matrix, names, names)
