"""A table as a float matrix, with the type of each column.

A column's type is stored in its dtype, so it survives selection, renaming and resampling:

- An ordered Categorical is ordinal, and an unordered one is nominal.
- Text is nominal, unless it consists of rating words.
- Numbers are continuous, or ordinal if they take few distinct values. The nullable dtype `Float64` declares such a
  column continuous.
- A column with two values is binary.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim.data.covariance import Covariance, split_labels
from causalsim.data.inputs import Data, PreparedData, Table
from causalsim.data.rating_scales import find_rating_order, normalize_label
from causalsim.data.validation import build_column_error, find_column_positions
from causalsim.errors import format_list

type VariableType = Literal["continuous", "binary", "ordinal", "nominal"]

MAX_ORDINAL_LEVELS = 10
MAX_MERGED_LABELS = 100
# A short continuous column has few distinct values too, so the values of a scale must repeat.
MIN_ROWS_PER_LEVEL = 3
# These first rows show that most continuous columns are continuous.
_PROBE_ROW_COUNT = 32
DECLARED_CONTINUOUS_DTYPE = pd.Float64Dtype()


class EncodedColumns(NamedTuple):
    """The `values` of the columns `names` as an n × p float matrix, with NaN where a value is missing.

    A numeric column keeps its numbers, infinite ones included, and its `levels` are empty. Any other column holds the
    codes 0, 1, … of its `levels`. `values` may be a read-only view of the table.
    """

    values: np.ndarray
    names: list[str]
    types: tuple[VariableType, ...]
    levels: tuple[tuple[str, ...], ...]


class EncodedColumn(NamedTuple):
    """One column of `EncodedColumns`."""

    values: np.ndarray
    type: VariableType
    levels: tuple[str, ...] = ()


def encode_columns(table: Data, columns: Sequence[str] | None = None) -> EncodedColumns:
    """Encode the `columns` of a DataFrame, a 2-D array or a `PreparedData`, by default all.

    Raises `ColumnError` for a column that holds neither numbers nor categories, such as dates or numbers among text.

    >>> encoded = encode_columns(pd.DataFrame({"pain": ["High", "low", "medium"], "site": ["b", "a", "c"]}))
    >>> encoded.types, encoded.values.tolist()
    (('ordinal', 'nominal'), [[2.0, 1.0], [0.0, 0.0], [1.0, 2.0]])
    """
    source, names = split_labels(table.data if isinstance(table, PreparedData) else table)
    if columns is not None:
        source, names = source.take(find_column_positions(names, columns), axis=1), list(columns)
    if not isinstance(source, pd.DataFrame) or all(map(_is_plain_numeric, set(source.dtypes.values))):
        values = source.to_numpy(float) if isinstance(source, pd.DataFrame) else source
        return EncodedColumns(values, names, _infer_matrix_types(values), ((),) * len(names))
    encoded = [encode_column(cells) for _, cells in source.items()]
    if invalid := [name for name, column in zip(names, encoded, strict=True) if column is None]:
        raise build_column_error("not numbers", invalid)
    arrays, types, levels = zip(*filter(None, encoded), strict=True)
    return EncodedColumns(np.array(arrays).T, names, types, levels)


def list_analyzed_columns(table: Table) -> list[str]:
    """Return the columns of a prepared `table` that enter discovery and a graph's check: all but the nominal ones."""
    if isinstance(table, Covariance):
        return list(table.columns)
    return [str(name) for name, dtype in table.dtypes.items() if getattr(dtype, "ordered", True)]


def encode_column(cells: pd.Series) -> EncodedColumn | None:
    """Encode one column, or return None if it holds neither numbers nor categories."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        categories, codes = dtype.categories, _get_codes(cells.array)
        variable_type: VariableType = "binary" if len(categories) == 2 else "ordinal"
        if categories.dtype.kind in "fiu" and categories.is_monotonic_increasing:
            return EncodedColumn(cells.astype(float).to_numpy(), variable_type)
        return EncodedColumn(codes, variable_type, tuple(map(str, categories)))
    if isinstance(dtype, pd.CategoricalDtype):
        observed = cells.cat.remove_unused_categories().array
        if len(observed.categories) == 2 and observed.categories.inferred_type == "string":
            observed = categorize_text(cells)  # Which of two words is 1 must not depend on the dtype.
        levels = tuple(map(str, observed.categories))
        return EncodedColumn(_get_codes(observed), "binary" if len(levels) == 2 else "nominal", levels)
    if dtype.kind in "fiub" or (inferred_dtype := pd.api.types.infer_dtype(cells)) == "boolean":
        values = cells.to_numpy(float, na_value=np.nan)
        return EncodedColumn(values, infer_numeric_type(values, dtype))
    return encode_column(pd.Series(categorize_text(cells))) if inferred_dtype == "string" else None


def categorize_text(cells: pd.Series) -> pd.Categorical:
    """Return `cells` as categories, which are ordered if they are rating words and otherwise sorted alphabetically.

    Labels that differ only in letter case or spacing are one category, under its first spelling. Past
    `MAX_MERGED_LABELS` they are names or identifiers, which may differ in just that, and all are kept apart.
    """
    codes, labels = pd.factorize(cells)
    words = list(map(normalize_label if len(labels) <= MAX_MERGED_LABELS else str, labels))
    spellings = dict(zip(reversed(words), reversed(labels), strict=True))
    rating_order = find_rating_order(spellings)
    positions = {word: position for position, word in enumerate(rating_order or sorted(spellings))}
    # The code -1 of a missing value selects the appended entry.
    recoded = np.array([*map(positions.get, words), -1])[codes]
    return pd.Categorical.from_codes(recoded, [str(spellings[word]) for word in positions], ordered=bool(rating_order))


def infer_numeric_type(values: np.ndarray, dtype: object = None) -> VariableType:
    """Return the type of a column of numbers, from its number of distinct finite values and its original `dtype`."""
    if len(set(filter(math.isfinite, values[:_PROBE_ROW_COUNT].tolist()))) > MAX_ORDINAL_LEVELS:
        return "continuous"
    level_count = len(pd.unique(observed := values[np.isfinite(values)]))
    if level_count == 2:
        return "binary"
    is_scale = 2 < level_count <= min(MAX_ORDINAL_LEVELS, len(observed) // MIN_ROWS_PER_LEVEL)
    return "ordinal" if is_scale and not isinstance(dtype, pd.Float64Dtype) else "continuous"


def decode_column(values: np.ndarray, variable_type: VariableType, levels: Sequence[str] = ()) -> ArrayLike:
    """Invert `encode_column`. The result is the floats themselves if it is binary, or if they imply `variable_type`."""
    if levels and variable_type != "binary":
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, pd.Index(levels), ordered=variable_type == "ordinal")
    if {variable_type, infer_numeric_type(values)} != {"continuous", "ordinal"}:
        return values
    is_ordinal = variable_type == "ordinal"
    return pd.Categorical(values, ordered=True) if is_ordinal else pd.array(values, DECLARED_CONTINUOUS_DTYPE)


def _infer_matrix_types(values: np.ndarray) -> tuple[VariableType, ...]:
    # If these values all differ, they are too many levels for a scale, even without the two infinities.
    probe = np.sort(values[: MAX_ORDINAL_LEVELS + 3], axis=0)
    step_counts = (probe[1:] > probe[:-1]).sum(axis=0).tolist()
    return tuple(
        "continuous" if count == MAX_ORDINAL_LEVELS + 2 else infer_numeric_type(values[:, index])
        for index, count in enumerate(step_counts)
    )


def _is_plain_numeric(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _get_codes(categorical: pd.Categorical) -> np.ndarray:
    return np.where(categorical.codes < 0, np.nan, categorical.codes)


def describe_codes(levels: Sequence[str]) -> str:
    """Return the integer code of each of `levels`, such as "'no' is 0 and 'yes' is 1"."""
    return format_list(f"{level[:60]!r} is {code}" for code, level in enumerate(levels))
