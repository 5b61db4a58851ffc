"""Read a table of data or a covariance matrix, with format detection."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from causalsim import limits
from causalsim.data.covariance import Covariance
from causalsim.errors import CausalSimError, check_choice, check_count
from causalsim.formats.file_io import Source, decode_text, read_bytes
from causalsim.formats.tables.binaries import EXCEL_SIGNATURES, read_sheet_as_csv, read_typed_table
from causalsim.formats.tables.columns import deduplicate_names, normalize_name
from causalsim.formats.tables.covariances import (
    CovarianceFileError,
    build_covariance_matrix,
    find_matrix,
    has_matching_labels,
)
from causalsim.formats.tables.records import Record, iter_records
from causalsim.formats.tables.text import parse_table, prepare_delimited_text
from causalsim.formats.unsupported import reject_unsupported_binary


def read_table(
    source: Source, *, decimal: str | None = None, header: bool | None = None, sheet: str | int | None = None
) -> pd.DataFrame:
    r"""Read a table from a delimited text, Excel, Parquet, Stata, SPSS or SAS file.

    The format is detected from the content, and nothing is written to disk.

    Parameters
    ----------
    source
        A path or a binary file object.
    decimal
        The decimal mark, "." or ",". By default it is detected.
    header
        Whether a row holds the column names. By default it is detected.
    sheet
        The name or zero-based index of an Excel sheet. The default is the first visible one with several columns.

    Returns
    -------
    pandas.DataFrame
        The table, with missing values as NaN. `attrs["notes"]` lists what the reader skipped or inferred.

    Raises
    ------
    CovarianceFileError
        If the file holds a covariance or correlation matrix.
    CausalSimError
        If the file is malformed, ambiguous or too large.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> table = cs.read_table(BytesIO(b"Trial 7\ndose;weight\n0,5;1.204,5\n1,5;NA\n"))
    >>> table
       dose  weight
    0   0.5  1204.5
    1   1.5     NaN
    >>> table.attrs["notes"][0]
    "Skipped line 1, above the table: 'Trial 7'."
    """
    if header is not None and not isinstance(header, bool):
        raise CausalSimError(f"header must be True, False or None, not {header!r}.")
    notes: list[str] = []
    separator, content = _load_content(source, decimal, sheet, notes)
    # Two rows may be symmetric by chance, and are too few to be mistaken for a sample.
    raw_matrix = find_matrix(_iter_content_records(content, separator))
    if (raw_matrix and (len(raw_matrix.names) > 2 or raw_matrix.n)) or has_matching_labels(
        _iter_content_records(content, separator)
    ):
        message = "The file holds a covariance or correlation matrix, not rows of data. Read it with read_covariance."
        raise CovarianceFileError(message, raw_matrix.n if raw_matrix else None)
    table = parse_table(content, separator, decimal, header, notes) if isinstance(content, str) else content
    limits.check_size("columns", table.shape[1], limits.NODES)
    if table.empty:
        raise CausalSimError("The file holds no rows of data.")
    table.columns = deduplicate_names([normalize_name(str(name)) for name in table.columns], notes)
    table.attrs = {"notes": notes}
    return table


def read_covariance(
    source: Source, n: int | None = None, *, decimal: str | None = None, sheet: str | int | None = None
) -> Covariance:
    r"""Read a full or triangular covariance or correlation matrix.

    Parameters
    ----------
    source
        A path or a binary file object, in any format that `read_table` accepts.
    n
        The sample size. Only Tetrad's format states it, and `n` overrides that.
    decimal, sheet
        As for `read_table`.

    Returns
    -------
    Covariance
        The matrix and its sample size. Correlations with standard deviations are converted to covariances.

    Raises
    ------
    CovarianceFileError
        If neither `n` nor the file gives the sample size.
    CausalSimError
        If the file holds no valid matrix.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> cs.read_covariance(BytesIO(b"dose,1\npain,-.4,1"), n=80).matrix
          dose  pain
    dose   1.0  -0.4
    pain  -0.4   1.0
    """
    separator, content = _load_content(source, decimal, sheet, [])
    if not (raw_matrix := find_matrix(_iter_content_records(content, separator))):
        raise CausalSimError(
            "The file holds no sound covariance matrix. That is a symmetric square or a triangle, with a number in "
            "every cell, and with rows and columns in the same order."
        )
    if n is None and raw_matrix.n is None:
        raise CovarianceFileError("The file does not say how many rows the matrix came from. Give n.")
    return Covariance(
        build_covariance_matrix(raw_matrix, decimal, separator), check_count("n", raw_matrix.n if n is None else n, 1)
    )


def _load_content(
    source: Source, decimal: str | None, sheet: str | int | None, notes: list[str]
) -> tuple[str, str | pd.DataFrame]:
    """Return the separator and the content: text, or a DataFrame if the format stores column types."""
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if sheet is not None and type(sheet) is not int and not isinstance(sheet, str):
        raise CausalSimError(f"sheet must be a name or a position from 0, not {sheet!r}.")
    data = read_bytes(source, limits.TABLE_BYTES)
    reject_unsupported_binary(data, 'write.csv(table, "table.csv")')
    if data.startswith(EXCEL_SIGNATURES):
        return ",", prepare_delimited_text(read_sheet_as_csv(data, sheet, decimal, notes))[1]
    if sheet is not None:
        raise CausalSimError(f"There is no sheet {sheet!r}, since the file is not an Excel workbook.")
    table = read_typed_table(data, notes)
    return prepare_delimited_text(decode_text(data)) if table is None else (",", table)


def _iter_content_records(content: str | pd.DataFrame, separator: str) -> Iterator[Record]:
    if isinstance(content, str):
        yield from iter_records(content, separator)
    elif 0 <= content.shape[1] - len(content) <= 1:
        for line, row in enumerate(chain([content.columns], content.itertuples(index=False)), 1):
            if any(cells := ["" if pd.isna(cell) else str(cell) for cell in row]):
                yield Record(line, cells)
