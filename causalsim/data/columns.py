"""The classification of a table's columns: each one's type, whether it is used, and its missing values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.data.column_types import TEXT_KIND, ColumnType, RawColumn, find_column_types, read_column
from causalsim.data.declarations import Declarations, validate_declaration
from causalsim.data.encoding import VariableType
from causalsim.data.inputs import Data, as_rows
from causalsim.data.missing_values import MissingCodes, count_complete_rows_lost, format_missing_code
from causalsim.data.validation import find_column_positions
from causalsim.errors import as_tuple, check_type


@dataclass(frozen=True)
class Column:
    """The classification of one column of a table.

    Attributes
    ----------
    name
        The column's label, as text.
    kind
        What its cells hold: "numbers", "two values", "ID", "stray word", "text" (categories too), "empty" or
        "constant"; or "sparse" if it has fewer than half as many values as the fullest column of numbers.
    used
        Whether `prepare` uses it.
    gaps
        The number of missing values.
    rows_lost
        The number of rows that have a missing value in this column and in no other used column. `prepare` keeps them.
    gap_codes
        The values that are treated as missing.
    levels
        The labels of its categories. A binary column's are coded as 0 and 1, and an ordinal column's are in order.
    first_text_cell
        The row number and the text of the first non-numeric cell in a mostly numeric column.
    reason
        The classification in a few words.
    is_usable
        Whether it can be converted to numbers or categories.
    suspected_codes
        The values that may be missing-value codes, but are plausible and so are kept.
    type
        How it is analysed: "continuous", "binary", "ordinal" or "nominal". It is None unless the column is usable.
    """

    name: str
    kind: str
    used: bool = False
    gaps: int = 0
    rows_lost: int = 0
    gap_codes: tuple[float | str, ...] = ()
    levels: tuple[str, ...] = ()
    first_text_cell: tuple[int, str] | None = None
    reason: str = field(default="", repr=False)
    is_usable: bool = field(default=False, repr=False)
    suspected_codes: tuple[float, ...] = field(default=(), repr=False)
    type: VariableType | None = None

    @property
    def is_numeric(self) -> bool:
        """Whether its cells are numbers, if it has any."""
        return not self.levels and self.kind != TEXT_KIND

    @property
    def formatted_codes(self) -> list[str]:
        """`gap_codes` as text."""
        return list(map(format_missing_code, self.gap_codes))


def survey_columns(
    table: Data,
    *,
    columns: Iterable[str] | None = None,
    gap_codes: MissingCodes | None = None,
    types: Declarations | None = None,
) -> tuple[Column, ...]:
    """Classify every column of a table, as `prepare` does.

    Parameters
    ----------
    table
        A DataFrame, a 2-D array or the result of `prepare`.
    columns, gap_codes, types
        As in `prepare`.

    Returns
    -------
    tuple of Column
        One for each column, in the table's order.

    Examples
    --------
    >>> import causalsim as cs
    >>> import pandas as pd
    >>> table = pd.DataFrame({"id": [7, 9, 12], "mass": [61.5, 58.0, 70.0], "smokes": ["no", "yes", None]})
    >>> [(column.kind, column.type, column.used, column.gaps) for column in cs.survey_columns(table)]
    [('ID', 'continuous', False, 0), ('numbers', 'continuous', True, 0), ('two values', 'binary', True, 1)]
    """
    table = as_rows(table, "table")
    return classify_columns(table, None if columns is None else resolve_columns(table, columns), gap_codes, types)[0]


def resolve_columns(table: pd.DataFrame, requested: Iterable[str], argument: str = "table") -> list[str]:
    """Return the `requested` names as text, without repeats. Each must label exactly one column of `table`."""
    names = list(dict.fromkeys(map(str, as_tuple(requested))))
    find_column_positions(table.columns.tolist(), names, argument)
    return names


def classify_columns(
    table: pd.DataFrame, selected: list[str] | None, missing_codes: MissingCodes | None, types: Declarations | None
) -> tuple[tuple[Column, ...], pd.DataFrame]:
    """Return the classification of every column, and the used columns as numbers or level codes, with NaN if missing.

    The used columns are the usable ones among those `selected` or, with None, those whose type is used by default.
    """
    limits.check_size("columns", table.shape[1], limits.NODES)
    codes = {name: as_tuple(value) for name, value in resolve_column_keys(table, "gap_codes", missing_codes).items()}
    declarations = {
        name: validate_declaration(name, value) for name, value in resolve_column_keys(table, "types", types).items()
    }
    raw_columns = [
        read_column(name, table[name], codes.get(name), declarations.get(name))
        for name in resolve_columns(table, table.columns)
    ]
    requested = None if selected is None else set(selected)
    classified = [
        _classify_column(raw, column_type, requested)
        for raw, column_type in zip(raw_columns, find_column_types(raw_columns), strict=True)
    ]
    data = pd.DataFrame({column.name: values for column, values in classified if column.used}, index=table.index)
    missing_counts = data.isna().sum(axis=1).to_numpy()
    columns = tuple(
        replace(column, rows_lost=count_complete_rows_lost(missing_counts, np.isnan(values), is_used=column.used))
        if values is not None and column.gaps
        else column
        for column, values in classified
    )
    return columns, data


def resolve_column_keys[T](table: pd.DataFrame, argument: str, settings: Mapping[str, T] | None) -> dict[str, T]:
    """Return the `settings` of `argument` with their keys as text. Each key must label one column of `table`."""
    check_type(argument, settings := {} if settings is None else settings, Mapping)
    resolve_columns(table, settings)
    return {str(name): value for name, value in settings.items()}


def _classify_column(
    raw: RawColumn, column_type: ColumnType, requested: set[str] | None
) -> tuple[Column, np.ndarray | None]:
    """Return the classification of one column, and its values if it is usable."""
    conversion = column_type.convert(raw) if column_type.convert else None
    column = Column(
        raw.name,
        column_type.name,
        gaps=len(raw.cells) - raw.observed_count,
        gap_codes=raw.missing_codes,
        reason=column_type.describe(conversion),
        suspected_codes=raw.suspected_codes,
    )
    if conversion is None:
        return column, None
    is_used = column_type.is_used_by_default if requested is None else raw.name in requested
    values, levels, first_text_cell, variable_type = conversion
    return replace(
        column, used=is_used, levels=levels, first_text_cell=first_text_cell, is_usable=True, type=variable_type
    ), values
