"""Split delimited text into cells: the first records with the `csv` module, and the rest with Arrow."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from causalsim import limits
from causalsim.errors import build_line_error

_ALL_CELLS = "cells, counting empty rows and columns"


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def used_width(self) -> int:
        """The number of cells, excluding trailing empty ones."""
        return next(count for count in range(len(self.cells), 0, -1) if self.cells[count - 1])


def iter_records(text: str, separator: str) -> Iterator[Record]:
    """Yield the non-empty records of `text`, with their cells stripped."""
    blank = re.compile(rf"[\s{re.escape(separator)}]*+")
    record_line = 0  # the line on which the unfinished record began, if there is one

    def iter_lines() -> Iterator[str]:
        nonlocal record_line
        line_number, start = 1, 0
        while start < len(text):
            if not record_line:
                # Millions of empty rows are skipped in one step.
                if (content_start := blank.match(text, start).end()) == len(text):  # type: ignore[union-attr]
                    return
                if content_start > start and (last := text.rfind("\n", start, content_start)) >= 0:
                    line_number, start = line_number + text.count("\n", start, content_start), last + 1
                record_line = line_number
            end = text.find("\n", start) + 1 or len(text)
            if end - start > limits.TABLE_LINE_CHARACTERS:
                raise build_line_error(line_number, f"too long for a table of at most {limits.NODES:,} columns.")
            yield text[start:end].replace("\t", " ").strip() + "\n" if separator == " " else text[start:end]
            line_number, start = line_number + 1, end
        if record_line:
            raise build_line_error(record_line, "a quote is never closed.")

    quoted_empty_cells = 0
    try:
        for row in csv.reader(iter_lines(), delimiter=separator, skipinitialspace=True):
            if len(row) > limits.TABLE_ROW_CELLS:
                raise build_line_error(record_line, f"too many cells for a table of at most {limits.NODES:,} columns.")
            if any(cells := list(map(str.strip, row))):
                yield Record(record_line, cells)
            elif (quoted_empty_cells := quoted_empty_cells + len(row)) > limits.QUOTED_GAPS:
                raise build_line_error(record_line, "too many rows hold nothing but quotes. Delete them.")
            record_line = 0
    except csv.Error:
        raise build_line_error(record_line, "a cell is too long, or a quote is never closed.") from None


def split_columns(
    text: str, separator: str, line: int, width: int, min_cells: int, floats: list[int]
) -> tuple[list[pa.ChunkedArray], int]:
    """Return the `width` columns from `line` on, with nulls for empty cells, and the number of empty rows dropped.

    A row may end after `min_cells` cells, or have trailing empty ones. The columns at the indices `floats` are parsed
    as numbers if all their cells are in standard notation, which saves a third of the time.
    """
    # A filled cell takes two characters, so only a file of mostly empty cells can have more.
    max_cells = max(limits.TABLE_CELLS, len(text) // 2 + width)
    data = text.encode(errors="replace")
    limits.check_size(_ALL_CELLS, (_count_lines(data) - line + 1) * width, max_cells)
    columns = None
    # Arrow supports neither spaces before a quote nor unclosed quotes.
    if '"' not in text or (text.count('"') % 2 == 0 and (separator == " " or f'{separator} "' not in text)):
        for typed in [floats, []] if floats else [[]]:
            with suppress(pa.ArrowInvalid):
                columns = columns or _read_with_arrow(data, separator, width, typed, skip_rows=line - 1)
    if columns is None or (separator == " " and ("\t" in text or any(column.null_count for column in columns))):
        if separator != " ":  # rows may have more than `width` cells
            limits.check_size(_ALL_CELLS, text.count(separator), max_cells)
        rows = (record for record in iter_records(text, separator) if record.line >= line)
        columns = _read_with_arrow(
            _write_csv(_pad_record(row, width, min_cells) for row in rows), ",", width, [], block_size=2**30
        )
    if not all(column.null_count for column in columns):
        return columns, 0
    is_non_empty = reduce(pc.or_, map(pc.is_valid, columns))
    kept = [column.filter(is_non_empty) for column in columns]
    return kept, len(is_non_empty) - len(kept[0])


def _write_csv(rows: Iterable[Iterable[str]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode(errors="replace")


def _count_lines(data: bytes) -> int:
    """Count the newlines in `data`, several times as fast as `data.count`."""
    codes = np.frombuffer(data, np.uint8)
    return sum(
        int(np.count_nonzero(codes[offset : offset + 2**18] == ord("\n"))) for offset in range(0, len(codes), 2**18)
    )


def _pad_record(record: Record, width: int, min_cells: int) -> list[str]:
    cells = record.cells
    if len(cells) < min_cells or any(cells[width:]):
        raise build_line_error(record.line, f"expected {min_cells} cells, but found {len(cells)}.")
    return cells[:width] + [""] * (width - len(cells))


def _read_with_arrow(
    data: bytes, separator: str, width: int, floats: list[int], skip_rows: int = 0, block_size: int = 2**22
) -> list[pa.ChunkedArray]:
    """Parse `data` as CSV. A ragged row, or one longer than `block_size` bytes, raises `pyarrow.ArrowInvalid`."""
    names = list(map(str, range(width)))
    types = dict.fromkeys(names, pa.string()) | {names[index]: pa.float64() for index in floats}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip_rows, block_size=block_size),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
    )
    return [_trim_cells(cells) if cells.type == pa.string() else cells for cells in table.columns]


def _trim_cells(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(empty, None, cells) if pc.any(empty := pc.equal(cells, "")).as_py() else cells
