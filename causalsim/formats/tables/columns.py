"""Type inference: from columns of cells to named numeric, Boolean or text columns."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causalsim.errors import CausalSimError, build_line_error, format_list
from causalsim.formats.delimited import unescape_cell
from causalsim.formats.numbers import (
    AMBIGUOUS_NUMBER,
    DECIMAL_MARKS,
    NUMBER_PATTERNS,
    NUMERIC_MISSING_VALUES,
    TEXT_MISSING_VALUES,
    build_grouping_pattern,
)
from causalsim.formats.tables.units import strip_unit

_LINE_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]+")
_WITH_UNIT = r"^[-+−<>]?[$€£¥]? ?[-+−]?[0-9][0-9.,]*\pZ?[%$€£¥°\pL]{0,3}$"


class _Column(NamedTuple):
    """The inferred properties of a column.

    `mark` is the decimal mark that its cells determine. `ambiguous_row` is a row whose value depends on it, or -1.
    """

    cells: pa.ChunkedArray
    is_numeric: bool
    parsed: pa.ChunkedArray | None = None
    mark: str | None = None
    ambiguous_row: int = -1
    missing_codes: tuple[str, ...] = ()
    unit: str = ""


def convert_columns(
    names: list[str],
    cells: list[pa.ChunkedArray],
    *,
    decimal: str | None,
    separator: str,
    get_line: Callable[[int], int],
    notes: list[str],
) -> list[pd.Series]:
    """Infer each column's type and convert it. Its decimal mark is inferred from its cells, else from other columns."""
    columns = [_inspect_column(column) for column in cells]
    detected_marks = {column.mark for column in columns if column.mark}
    shared_mark = next(iter(detected_marks)) if len(detected_marks) == 1 else None
    if not decimal and "," in detected_marks:
        commas = [name for name, column in zip(names, columns, strict=True) if column.mark == ","]
        notes.append(f"Read the commas in {format_list(commas)} as decimal marks.")

    def build_cell_error(name: str, column: _Column, row: int, problem: str) -> CausalSimError:
        return build_line_error(get_line(row), f"{column.cells[row].as_py()[:60]!r} in column {name} {problem}")

    def convert_numbers(name: str, column: _Column) -> pd.Series:
        mark = decimal or column.mark or shared_mark or "."
        if not decimal and not column.mark and column.ambiguous_row >= 0:
            cell = column.cells[column.ambiguous_row].as_py()
            is_ambiguous = "," in cell and column.unit not in ("$", "£")
            # A semicolon separator suggests a locale in which a point groups thousands.
            if not shared_mark and (is_ambiguous or "," in detected_marks or separator == ";"):
                raise build_cell_error(
                    name, column, column.ambiguous_row, 'has two readings. Set decimal="." or decimal=",".'
                )
            if "," in cell or mark == "," or (not shared_mark and separator != ","):
                notes.append(f"Read {cell} in {name} with the {DECIMAL_MARKS[mark]} as the decimal mark.")
        if column.unit:
            notes.append(f"Read {name} as numbers, in {column.unit}.")
        if column.missing_codes:
            notes.append(f"Read {format_list(map(repr, column.missing_codes))} in {name} as a missing value.")
        if column.parsed is not None and mark == ".":
            return column.parsed.to_pandas()
        is_valid = _match_cells(column.cells, NUMBER_PATTERNS[mark])
        values = pa.chunked_array(
            _cast_numbers(_normalize_numbers(pc.if_else(is_valid, column.cells, None), mark))
        ).to_pandas()
        if (row := pc.index(is_valid, False).as_py()) < 0:
            return values
        # Keep the text cell, so that only a use of this column fails.
        notes.append(str(build_cell_error(name, column, row, f"is not a number with a decimal {DECIMAL_MARKS[mark]}.")))
        return values.astype(object).where(values.notna(), column.cells.to_pandas().astype(object))

    return [
        convert_numbers(name, column) if column.is_numeric else _convert_text(name, column.cells, notes)
        for name, column in zip(names, columns, strict=True)
    ]


def _inspect_column(raw: pa.ChunkedArray) -> _Column:
    if raw.type == pa.float64():
        return _Column(raw, True, raw, ".")
    column = _classify_column(raw)
    if column.parsed is None:
        cells, unit = strip_unit(raw)
        if unit and (without_unit := _classify_column(cells)).is_numeric:
            column = without_unit._replace(unit=unit)
    if column.cells.null_count == raw.null_count:
        return column
    return column._replace(missing_codes=tuple(raw.filter(pc.is_null(column.cells)).drop_null().unique().to_pylist()))


def _classify_column(raw: pa.ChunkedArray) -> _Column:
    cells, parsed = raw, _cast_numbers(raw)
    if parsed is None:
        cells = _mask_cells(raw, pc.is_in(pc.utf8_lower(raw), pa.array(NUMERIC_MISSING_VALUES)))
        parsed = _cast_numbers(cells)
    if parsed is not None:
        if pa.types.is_integer(parsed.type):
            return _Column(cells, True, parsed)
        if _count_true(_match_cells(cells[:100], r"\.")) > _count_true(_match_cells(cells[:100], AMBIGUOUS_NUMBER)):
            return _Column(cells, True, parsed, ".")
        cells = _mask_cells(cells, pc.is_nan(parsed))
    point, comma = (_match_cells(cells, NUMBER_PATTERNS[mark]) for mark in DECIMAL_MARKS)
    if 2 * _count_true(pc.or_(point, comma)) < len(cells) - cells.null_count:
        return _Column(raw, False)
    points, commas = _count_true(pc.and_not(point, comma)), _count_true(pc.and_not(comma, point))
    mark = "," if commas > points else "." if points else None
    return _Column(cells, True, parsed, mark, pc.index(_match_cells(cells, AMBIGUOUS_NUMBER), True).as_py())


def _cast_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Cast `cells` to integers or floats, or return None if any cell is not a number in standard notation."""
    try:
        cells[:100].cast(pa.float64())  # failing is slow, so fail on a few
        floats = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    try:
        cells[:100].cast(pa.int64())
        return floats if cells.null_count else cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return floats


def _normalize_numbers(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Rewrite `cells`, which match `NUMBER_PATTERNS[mark]`, in standard notation."""
    cells = pc.replace_substring_regex(cells, build_grouping_pattern(mark), "")
    return pc.replace_substring(pc.replace_substring_regex(cells, "[−–]", "-"), ",", ".")


def _convert_text(name: str, cells: pa.ChunkedArray, notes: list[str]) -> pd.Series:
    cells = _mask_cells(cells, pc.is_in(cells, pa.array(TEXT_MISSING_VALUES)))
    non_null = cells.drop_null()
    if pc.all(pc.is_in(pc.utf8_lower(non_null), pa.array(["true", "false"]))).as_py():
        return cells.cast(pa.bool_()).to_pandas().astype("boolean" if cells.null_count else bool)
    if 4 * _count_true(_match_cells(non_null, _WITH_UNIT)) >= len(non_null):
        example = non_null[max(0, pc.index(_match_cells(non_null, NUMBER_PATTERNS["."]), False).as_py())].as_py()
        notes.append(f"Read {name} as text, since most of its cells are not plain numbers, such as {example[:60]!r}.")
    values = cells.to_pandas()
    return values.map(unescape_cell, na_action="ignore") if _count_true(pc.starts_with(cells, "'")) else values


def _match_cells(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, pattern)


def _count_true(mask: pa.ChunkedArray) -> int:
    return int(pc.sum(mask, min_count=0).as_py())


def _mask_cells(cells: pa.ChunkedArray, mask: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(mask, None, cells)


def normalize_name(name: str) -> str:
    """Return the column `name` on one line, as a node's name must be."""
    return _LINE_BREAKS.sub(" ", name).strip()


def deduplicate_names(names: list[str], notes: list[str]) -> list[str]:
    """Return unique column names: "X3" for an unnamed third column, and "a (2)" for a second "a"."""
    original, used, counts = set(names), dict[str, None](), dict[str, int]()
    changes = []
    for position, name in enumerate(names, 1):
        unique_name = stem = name or f"X{position}"
        while unique_name in used or (unique_name != name and unique_name in original):
            counts[stem] = counts.get(stem, 1) + 1
            unique_name = f"{stem} ({counts[stem]})"
        used[unique_name] = None
        if unique_name != name:
            changes.append(f"column {position} is called {unique_name}")
    if changes and any(names):
        notes.append(f"Some names are missing or repeated, so {format_list(changes)}.")
    return list(used)
