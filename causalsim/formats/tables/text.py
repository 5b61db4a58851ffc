"""From delimited text to a DataFrame."""

import re
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from causalsim.errors import CausalSimError
from causalsim.formats.delimited import detect_separator, normalize_text, unescape_cell
from causalsim.formats.numbers import AMBIGUOUS_NUMBER, is_number
from causalsim.formats.tables.columns import convert_columns, normalize_name
from causalsim.formats.tables.footers import count_summary_rows, strip_footer
from causalsim.formats.tables.layout import detect_layout
from causalsim.formats.tables.records import iter_records, split_columns
from causalsim.formats.tables.subtotals import find_subtotal_rows

_HEAD_RECORDS = 200
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def prepare_delimited_text(text: str) -> tuple[str, str]:
    """Return the separator and the normalized `text`. Binary content raises `CausalSimError`."""
    if len(_CONTROL.findall(prefix := text[:4096])) > 1 + len(prefix) / 20:
        raise CausalSimError("The file is not text or a known kind of table. Unpack it, or save it as CSV in UTF-8.")
    return detect_separator(normalize_text(text.replace("\0", "") if "\0" in text else text))


def _has_decimal_point(cell: str) -> bool:
    return "." in cell and is_number(cell) and not re.match(AMBIGUOUS_NUMBER, cell)


def parse_table(text: str, separator: str, decimal: str | None, header: bool | None, notes: list[str]) -> pd.DataFrame:
    """Parse `text` as a table, whose column names may still be empty or duplicated."""
    if not (head := list(islice(iter_records(text, separator), _HEAD_RECORDS))):
        raise CausalSimError("The file is empty.")
    start, names, min_cells, has_header, numeric = detect_layout(head, separator, header, notes)
    if start == len(head):
        raise CausalSimError(f"There are no rows of data below line {head[-1].line}.")
    text = strip_footer(text, separator, head[start:], numeric, notes)
    first = [record.cells for record in head[start : start + 20] if len(record.cells) >= len(names)]
    floats = [
        index
        for index in numeric
        if index < len(names) and decimal != "," and any(_has_decimal_point(row[index]) for row in first)
    ]
    cells, empty_rows = split_columns(text, separator, head[start].line, len(names), min_cells, floats)
    if empty_rows:
        notes.append(f"Skipped {empty_rows:,} empty row{'s' * (empty_rows > 1)}.")
    kept = [index for index, column in enumerate(cells) if names[index] or column.null_count < len(column)]
    if empty_columns := len(cells) - len(kept):
        notes.append(f"Skipped {empty_columns:,} empty column{'s' * (empty_columns > 1)} without a name.")
    names = [unescape_cell(normalize_name(names[index])) for index in kept]

    cells, positions = [cells[index] for index in kept], np.arange(len(cells[0]))

    def get_line(row: int) -> int:
        return next(islice(iter_records(text, separator), start + positions[row], None), head[-1]).line

    labels = [name or f"X{index}" for index, name in enumerate(names, 1)]
    convert_cells = partial(convert_columns, labels, decimal=decimal, separator=separator, get_line=get_line)
    columns = convert_cells(cells, notes=(column_notes := list[str]()))
    if len(subtotal_rows := find_subtotal_rows(columns, notes)):
        # Their labels and empty cells may have changed a column's type.
        positions = np.delete(positions, subtotal_rows)
        columns = convert_cells([column.take(positions) for column in cells], notes=(column_notes := []))
    notes += column_notes
    table = pd.DataFrame(dict(enumerate(columns)))
    if count := count_summary_rows([column.to_numpy(float) for column in columns if column.dtype.kind in "fi"]):
        rows = "row, which holds" if count == 1 else f"{count} rows, which hold"
        notes.append(f"Skipped the last {rows} totals or other summaries of the columns.")
        table = table.iloc[:-count]
    if has_header and len(names) > 1 and names[0] in ("", "Unnamed: 0") and columns[0].dtype.kind != "f":
        notes.append("The first column has no name, so it labels the rows and is not a variable.")
        table, names = table.set_index(0).rename_axis(None), names[1:]
    return table.set_axis(names, axis=1)
