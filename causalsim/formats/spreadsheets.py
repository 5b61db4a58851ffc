"""CSV output that is safe from formula injection in spreadsheets."""

from io import BytesIO

import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import csv

_FORMULA_PREFIXES = ("=", "+", "-", "@")


def to_csv(table: pd.DataFrame, *, index: bool = False) -> str:
    """Format `table` as CSV. Text that starts like a formula gets a leading apostrophe."""
    if not index and table.shape[1] > 1 and all(dtype == "float64" for dtype in table.dtypes):
        return to_csv(table.head(0).astype(object)) + _format_numeric_rows(table)
    escaped = table.rename(columns=escape_formula, index=escape_formula if index else None)
    for position, dtype in enumerate(escaped.dtypes):
        if dtype.kind == "O":
            escaped.isetitem(position, escaped.iloc[:, position].map(escape_formula))
    return str(escaped.to_csv(index=index, lineterminator="\n"))


def escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES) else cell


def _format_numeric_rows(table: pd.DataFrame) -> str:
    """Format the rows with Arrow, which prints floats at full precision ten times as fast as pandas."""
    columns = [pa.array(values, from_pandas=True) for values in table.to_numpy().T]
    csv.write_csv(
        pa.table(columns, names=[""] * len(columns)), sink := BytesIO(), csv.WriteOptions(include_header=False)
    )
    return sink.getvalue().decode()
