"""Convert Stata, SPSS and SAS files to an Arrow stream. This runs in `subprocess_reader`."""

import re
from io import BytesIO

import pandas as pd
import pyarrow as pa
import pyreadstat

from causalsim import limits
from causalsim.errors import CausalSimError, format_list
from causalsim.formats.tables.value_labels import apply_declared_types

_DATE_FORMAT = re.compile(r"%-?[td]|DATE|TIME|YY|YMD|8601|HHMM|TOD")
_XPORT_MEMBER = b"HEADER RECORD*******MEMB"


def read_chunks(data: bytes, notes: list[str], extension: str) -> list[pa.Buffer]:
    """Return the table as an Arrow stream, with declared missing values as nulls and the declared column types."""
    if extension == "xport" and (count := data.count(_XPORT_MEMBER)) > 1:  # pyreadstat would join them, with headers
        raise CausalSimError(f"This SAS transport file holds {count} tables. Export the one to analyse on its own.")
    read = getattr(pyreadstat, f"read_{extension}")
    _, metadata = read(BytesIO(data), metadataonly=True)
    limits.check_size("columns", width := max(1, metadata.number_columns), limits.NODES)
    limits.check_size("cells", width * (metadata.number_rows or 0), limits.TABLE_CELLS)
    # Some files do not state their length.
    row_limit = 0 if metadata.number_rows else limits.TABLE_CELLS // width + 1
    try:
        frame: pd.DataFrame = read(BytesIO(data), row_limit=row_limit)[0]
    except OverflowError, ValueError:
        formats = metadata.original_variable_types
        if not (dates := [name for name in formats if _DATE_FORMAT.search(formats[name] or "")]):
            raise
        frame = read(BytesIO(data), row_limit=row_limit, disable_datetime_conversion=True)[0]
        frame[dates] = frame[dates].astype("str")
        notes.append(f"A date is out of range, so {format_list(dates)} is read as text, with the stored numbers.")
    limits.check_size("cells", frame.size, limits.TABLE_CELLS)
    frame = apply_declared_types(
        frame.mask(frame == ""), metadata.variable_value_labels, metadata.variable_measure, notes
    )
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as stream:
        stream.write_table(table)
    return [sink.getvalue()]
