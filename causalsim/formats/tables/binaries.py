"""Excel, Parquet, Stata, SPSS and SAS files. All may be compressed, so each is read in a resource-limited process."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.formats.tables.subprocess_reader import build_read_error, read_in_subprocess

_ZIP, _ZIP_ENTRY = b"PK\x03\x04", b"PK\x01\x02"
EXCEL_SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")
# Magic bytes -> (program, pyreadstat's name for the format).
_STATISTICAL_SIGNATURES = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]": ("Stata", "dta"),
    rb"\$FL[23]@\(#\)": ("SPSS", "sav"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "xport"),
}


@contextmanager
def _translate_errors(format_name: str) -> Iterator[None]:
    """Convert any exception to `CausalSimError`, since corrupted files raise errors of every class."""
    try:
        yield
    except CausalSimError:
        raise
    except Exception as error:
        raise build_read_error(format_name, error) from None


def read_sheet_as_csv(data: bytes, sheet: str | int | None, decimal: str | None, notes: list[str]) -> str:
    return _read_workbook(data, notes, sheet=sheet, decimal=decimal or ".", names_only=False)


def read_sheet_names(data: bytes) -> list[str]:
    """Return the sheet names of a workbook, or an empty list for any other file."""
    if not data.startswith(EXCEL_SIGNATURES):
        return []
    return list(json.loads(_read_workbook(data, [], sheet=None, decimal=".", names_only=True)))


def _read_workbook(data: bytes, notes: list[str], **options: object) -> str:
    with _translate_errors("Excel"):
        size = _measure_workbook(data) if data.startswith(_ZIP) else len(data)
        return read_in_subprocess("Excel", data, size, notes, **options).decode()


def _measure_workbook(data: bytes) -> int:
    limits.check_size("parts in the workbook", data.count(_ZIP_ENTRY), limits.WORKBOOK_PARTS)
    with ZipFile(BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise CausalSimError("The file is a zip archive, but not an xlsx workbook. Save the table as xlsx or CSV.")
        size = sum(part.file_size for part in archive.infolist())
    limits.check_size("bytes once unpacked", size, limits.UNPACKED_BYTES)
    # Real sheets compress about 10:1. Padding, which compresses 1000:1, must not raise the resource limits.
    return min(size, 30 * len(data))


def read_typed_table(data: bytes, notes: list[str]) -> pd.DataFrame | None:
    """Read a format that stores column types (Parquet, Stata, SPSS, SAS), or return None for any other file."""
    if data.startswith(b"PAR1") and b"\0" in data:
        return _read_arrow_stream("Parquet", data, notes)
    for signature, (format_name, extension) in _STATISTICAL_SIGNATURES.items():
        if re.match(signature, data):
            return _read_arrow_stream(format_name, data, notes, extension=extension)
    return None


def _read_arrow_stream(format_name: str, data: bytes, notes: list[str], **options: object) -> pd.DataFrame:
    with _translate_errors(format_name):
        arrow_table = pa.ipc.open_stream(read_in_subprocess(format_name, data, len(data), notes, **options)).read_all()
        table = arrow_table.to_pandas(date_as_object=False)  # Python's dates end with the year 9999
        _restore_numeric_categories(table, arrow_table.schema.pandas_metadata or {})
    if table.shape[1] < arrow_table.num_columns:
        notes.append("The index that pandas saved labels the rows and is not a variable.")
    return table


def _restore_numeric_categories(table: pd.DataFrame, metadata: dict[str, Any]) -> None:
    """Parquet stores a Categorical of numbers as plain numbers, and only pandas' `metadata` records its type."""
    numeric = set(table.select_dtypes("number"))
    for column in metadata.get("columns", ()):
        if column["pandas_type"] == "categorical" and (name := column["name"]) in numeric:
            table[name] = pd.Categorical(table[name], ordered=bool(column["metadata"]["ordered"]))
