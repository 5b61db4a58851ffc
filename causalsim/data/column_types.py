"""The column types. Each is one row of `COLUMN_TYPES`: how it is recognized, converted to numbers and described.

To add a type, add a row and its functions here. `prepare`, `survey_columns`, the command line and the dashboard follow.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalsim.data.declarations import Declaration, apply_declaration
from causalsim.data.encoding import (
    MAX_ORDINAL_LEVELS,
    MIN_ROWS_PER_LEVEL,
    EncodedColumn,
    VariableType,
    describe_codes,
    encode_column,
    infer_numeric_type,
)
from causalsim.data.missing_values import detect_missing_codes, detect_nonresponse_codes, format_missing_code
from causalsim.errors import format_list

TEXT_KIND = "text"
_NUMERIC_DTYPES = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
# More categories than this are usually identifiers or free text.
_MAX_DEFAULT_CATEGORIES = 30
_ID_NAME_PATTERN = re.compile(
    r"(?i:(?:^|[\W_])(?:id|identifier|seqn)(?:$|[\W\d_])|^(?:p|sub|subj|subject|case|user)id$)|[a-z]I[dD]$"
)
_SERIAL_NAME_PATTERN = re.compile(
    r"(?i)(?:subject|participant|patient|respondent|case|record|row|obs|index|serial|)[\W_]*(?:no|nr|number|names?)?\.?"
)
# Such a name may also be a count, as `votes_no` is.
_SERIAL_SUFFIX_PATTERN = re.compile(r"(?:[\W_](?:[Nn]o|(?i:nr))\.?|[a-z]N[or]|(?i:nummer)|#)$")
# What R, pandas and readr call a column of row numbers.
_COUNTER_NAME_PATTERN = re.compile(r"X(?:\.\d)?|Unnamed: 0(?:\.\d)?|\.\.\.1|level_0")


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column's `cells`, in which its `missing_codes` are already masked.

    `inferred_dtype` is that of `pandas.api.types.infer_dtype`. If it is numeric, `numbers` holds the cells as floats.
    `suspected_codes` may be missing-value codes, but are plausible values and so are not masked.
    `fullest_count` is the number of values in the table's fullest column of numbers.
    """

    name: str
    cells: pd.Series
    inferred_dtype: str
    missing_codes: tuple[float | str, ...]
    numbers: np.ndarray | None = None
    suspected_codes: tuple[float, ...] = ()
    is_declared: bool = False
    fullest_count: int = 0

    @cached_property
    def categories(self) -> EncodedColumn | None:
        """The encoding of text or of a Categorical, or None for any other column and for free text."""
        if self.inferred_dtype == "categorical":
            observed = self.cells.cat.remove_unused_categories()
            # The unobserved levels of an ordinal column keep the others' codes apart.
            return encode_column(self.cells if len(observed.cat.categories) > 2 else observed)
        if self.inferred_dtype != "string":
            return None
        is_free_text = self.cells.nunique() > max(_MAX_DEFAULT_CATEGORIES, self.observed_count / 2)
        return None if is_free_text else encode_column(self.cells)

    @cached_property
    def level_count(self) -> int:
        """The number of `categories` that occur."""
        return pd.Series(self.categories.values).nunique() if self.categories else 0

    @cached_property
    def observed_numbers(self) -> np.ndarray:
        """The `numbers` that are not missing. It is empty unless the column is numeric."""
        return np.empty(0) if self.numbers is None else self.numbers[~np.isnan(self.numbers)]

    @cached_property
    def observed_count(self) -> int:
        return int(self.cells.count()) if self.numbers is None else len(self.observed_numbers)


class Conversion(NamedTuple):
    """A column's `values` as floats, with NaN where missing. The other fields are as in `Column`."""

    values: np.ndarray
    levels: tuple[str, ...] = ()
    first_text_cell: tuple[int, str] | None = None
    type: VariableType = "continuous"


class ColumnType(NamedTuple):
    """One type of column, whose `name` is the `kind` of a `Column`. Several rows may have one name.

    A type without `convert` is never used. One that is not `is_used_by_default` is used only if the caller names the
    column. `description` is a few words for notes and tables, or a function that gives them.
    """

    name: str
    matches: Callable[[RawColumn], bool]
    convert: Callable[[RawColumn], Conversion] | None
    description: str | Callable[[Conversion], str]
    is_used_by_default: bool = False

    def describe(self, conversion: Conversion | None) -> str:
        if isinstance(self.description, str):
            return self.description
        return self.description(conversion) if conversion else self.name


def read_column(
    name: str, cells: pd.Series, missing_codes: tuple[float | str, ...] | None, declaration: Declaration | None = None
) -> RawColumn:
    """Mask the `missing_codes` and the infinite values in `cells`, and then apply a validated `declaration`.

    With None, codes are detected, except in an ID or among declared levels. The result lists only the codes that
    matched a cell.
    """
    if declaration is None:
        return _mask_missing_codes(name, cells, missing_codes)
    has_levels = declaration == "nominal" or not isinstance(declaration, str)
    masked = _mask_missing_codes(name, cells, (missing_codes or ()) if has_levels else missing_codes)
    if _is_constant(masked) or (not has_levels and _is_mostly_numeric(masked)):
        return masked
    cells = masked.cells if masked.numbers is None else pd.Series(masked.numbers, cells.index)
    declared = _mask_missing_codes(name, apply_declaration(name, cells, declaration), ())
    return replace(
        declared, missing_codes=masked.missing_codes, suspected_codes=masked.suspected_codes, is_declared=True
    )


def _mask_missing_codes(name: str, cells: pd.Series, missing_codes: tuple[float | str, ...] | None) -> RawColumn:
    inferred_dtype = pd.api.types.infer_dtype(cells)
    if missing_codes is None and (inferred_dtype == "string" or _is_ordered(cells)):
        missing_codes = detect_nonresponse_codes(cells.dropna().unique(), is_ordered=_is_ordered(cells))
    if missing_codes:
        missing_codes = tuple(code for code in missing_codes if cells.isin([code]).any())
        cells = cells.mask(cells.isin(missing_codes))
        if inferred_dtype == "categorical":
            cells = cells.cat.remove_categories(cells.cat.categories[cells.cat.categories.isin(missing_codes)])
        inferred_dtype = pd.api.types.infer_dtype(cells)
    if inferred_dtype not in _NUMERIC_DTYPES:
        return RawColumn(name, cells, inferred_dtype, missing_codes or ())
    numbers = cells.to_numpy(float, na_value=np.nan, copy=True)
    numbers[~np.isfinite(numbers)] = np.nan
    column = RawColumn(name, cells, inferred_dtype, missing_codes or (), numbers)
    if missing_codes is None and any(codes := detect_missing_codes(column.observed_numbers)) and not _is_id(column):
        detected, suspected = codes
        is_code = np.isin(numbers, detected)
        numbers = np.where(is_code, np.nan, numbers)
        return RawColumn(name, cells.mask(is_code), inferred_dtype, detected, numbers, suspected)
    return column


def find_column_types(columns: Sequence[RawColumn]) -> list[ColumnType]:
    """Return the first row of `COLUMN_TYPES` that matches each of a table's `columns`."""
    column_types = list(map(_find_column_type, columns))
    used = [column for column, found in zip(columns, column_types, strict=True) if found.is_used_by_default]
    numeric = [column for column in used if column.numbers is not None]
    fullest_count = max((column.observed_count for column in numeric or used), default=0)
    return [
        _find_column_type(replace(column, fullest_count=fullest_count))
        if 2 * column.observed_count < fullest_count
        else found
        for column, found in zip(columns, column_types, strict=True)
    ]


def _find_column_type(column: RawColumn) -> ColumnType:
    return next(column_type for column_type in COLUMN_TYPES if column_type.matches(column))


def _is_ordered(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.dtype.ordered)


def _is_sparse(column: RawColumn) -> bool:
    """Return whether it would be used by default if it had half as many values as the fullest column."""
    is_mostly_missing = 2 * column.observed_count < column.fullest_count
    return is_mostly_missing and _find_column_type(replace(column, fullest_count=0)).is_used_by_default


def _convert_sparse(column: RawColumn) -> Conversion:
    convert = _find_column_type(replace(column, fullest_count=0)).convert
    assert convert
    return convert(column)


def _is_constant(column: RawColumn) -> bool:
    values = column.observed_numbers
    return bool(len(values) and values.min() == values.max())


def _is_id(column: RawColumn) -> bool:
    """Return whether it holds integers under an ID's name. Values alone prove nothing: a dose may be 1 to n."""
    name, values = column.name, column.observed_numbers
    if column.is_declared or len(values) < 3 or (values[:100] % 1).any() or (values % 1).any():
        return False
    if _ID_NAME_PATTERN.search(name):
        return len(np.unique(values)) > 2
    if _SERIAL_NAME_PATTERN.fullmatch(name) and name != "NO":  # nitric oxide
        return len(np.unique(values)) == len(values)
    if _SERIAL_SUFFIX_PATTERN.search(name):
        return len(np.unique(values)) == len(values) and bool(np.ptp(values) < 2 * len(values))
    return bool(_COUNTER_NAME_PATTERN.fullmatch(name) and values[0] in (0, 1) and (np.diff(values) == 1).all())


def _convert_numbers(column: RawColumn) -> Conversion:
    numbers = np.asarray(column.numbers)
    return Conversion(numbers, type=infer_numeric_type(numbers, column.cells.dtype))


def _find_numeric_cells(column: RawColumn) -> np.ndarray:
    return column.cells.map(lambda cell: isinstance(cell, Real) and cell == cell).to_numpy(bool)


def _is_mostly_numeric(column: RawColumn) -> bool:
    return column.inferred_dtype.startswith("mixed") and 2 * _find_numeric_cells(column).sum() >= column.observed_count


def _convert_mostly_numeric(column: RawColumn) -> Conversion:
    cells, is_number = column.cells, _find_numeric_cells(column)
    row = int((~is_number & cells.notna().to_numpy()).argmax())
    return Conversion(
        cells.where(is_number).to_numpy(float, na_value=np.nan), first_text_cell=(row + 1, str(cells.iloc[row]))
    )


def _describe_first_text_cell(conversion: Conversion) -> str:
    row, text = conversion.first_text_cell or (0, "")
    return f"row {row:,} holds {text[:60]!r} among numbers"


def _has_repeated_levels(column: RawColumn) -> bool:
    return 2 < column.level_count <= column.observed_count / 2


def _is_categorical(column: RawColumn) -> bool:
    """Return whether it has ordered or declared levels, or else few levels that repeat and no ID's name."""
    if not column.categories or column.level_count < 3:
        return False
    if column.is_declared or column.categories.type == "ordinal":
        return True
    max_level_count = min(_MAX_DEFAULT_CATEGORIES, column.observed_count / MIN_ROWS_PER_LEVEL)
    return column.level_count <= max_level_count and not _ID_NAME_PATTERN.search(column.name)


def _convert_categories(column: RawColumn) -> Conversion:
    assert column.categories
    values, variable_type, levels = column.categories
    if variable_type == "binary" and not levels:
        levels = tuple(map(format_missing_code, (np.nanmin(values), np.nanmax(values))))
        values = np.sign(values - np.nanmin(values))
    return Conversion(values, levels, type=variable_type)


def describe_levels(variable_type: VariableType | None, levels: Sequence[str]) -> str:
    """Return the coding of a binary column, the order of an ordinal one, or the categories of a nominal one."""
    if variable_type == "binary":
        return describe_codes(levels)
    labels = [repr(level[:60]) for level in levels]
    if variable_type == "ordinal":
        shown = labels if len(labels) <= MAX_ORDINAL_LEVELS else [*labels[:3], "…", labels[-1]]
        return " < ".join(shown) or "numbers"
    return format_list(labels)


def _describe_categories(conversion: Conversion) -> str:
    return describe_levels(conversion.type, conversion.levels)


def _describe_level_count(conversion: Conversion) -> str:
    return f"text with {len(conversion.levels):,} distinct values"


# The first row that matches decides.
COLUMN_TYPES = [
    ColumnType("empty", lambda column: not column.observed_count, None, "empty"),
    ColumnType("constant", _is_constant, None, "constant"),
    ColumnType("sparse", _is_sparse, _convert_sparse, "mostly missing values"),
    ColumnType("ID", _is_id, _convert_numbers, "an ID"),
    ColumnType("numbers", lambda column: column.numbers is not None, _convert_numbers, "numbers", True),
    ColumnType("stray word", _is_mostly_numeric, _convert_mostly_numeric, _describe_first_text_cell),
    ColumnType("two values", lambda column: column.level_count == 2, _convert_categories, _describe_categories, True),
    ColumnType(TEXT_KIND, _is_categorical, _convert_categories, _describe_categories, True),
    ColumnType(TEXT_KIND, _has_repeated_levels, _convert_categories, _describe_level_count),
    ColumnType(TEXT_KIND, lambda column: True, None, "not numbers"),
]
