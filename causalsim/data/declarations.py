"""The column types that a user declares. Each is converted to the dtype that stands for it in `encoding`."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import get_args

import numpy as np
import pandas as pd

from causalsim.data.encoding import DECLARED_CONTINUOUS_DTYPE, VariableType, categorize_text
from causalsim.data.missing_values import format_missing_code
from causalsim.data.rating_scales import normalize_label
from causalsim.data.validation import ColumnError
from causalsim.errors import format_list

# One of `VARIABLE_TYPES`, or the levels of an ordinal column from the lowest to the highest.
type Declaration = str | Sequence[str | float]
type Declarations = Mapping[str, Declaration]

VARIABLE_TYPES: tuple[VariableType, ...] = get_args(VariableType.__value__)


def parse_declaration(text: str) -> Declaration:
    """Convert the text of a flag or a text field: a type, or levels that are separated by semicolons."""
    return [level for level in map(str.strip, text.split(";")) if level] if ";" in text else text.strip().lower()


def validate_declaration(name: str, declaration: object) -> Declaration:
    """Return the `declaration` of column `name`, with any levels as a list of distinct labels."""
    if isinstance(declaration, str) and declaration in VARIABLE_TYPES:
        return declaration
    if isinstance(declaration, str | bytes | set | frozenset | Mapping) or not isinstance(declaration, Iterable):
        raise ColumnError(
            f"The type of {name} must be {', '.join(VARIABLE_TYPES)} or its levels in order, not {declaration!r:.60}.",
            [name],
        )
    levels = list(map(_format_level, declaration))
    if len(set(map(normalize_label, levels))) < max(2, len(levels)):
        raise ColumnError(f"The order of {name} must have two or more levels, each once, not {levels!r:.200}.", [name])
    return levels


def apply_declaration(name: str, cells: pd.Series, declaration: Declaration) -> pd.Series:
    """Return `cells`, which are floats if they are numbers, in the dtype of a validated `declaration`."""
    categories = _categorize_cells(cells)
    labels = list(map(_format_level, categories.categories))
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), float)
    is_numeric = bool(np.isfinite(numbers).all())
    values: object
    if not isinstance(declaration, str):
        values = _order_categories(name, categories, labels, list(map(str, declaration)))
    elif len(labels) <= 2:
        return cells
    elif declaration == "binary":
        raise ColumnError(f"{name} cannot be binary, since it has {len(labels):,} distinct values.", [name])
    elif declaration == "nominal":
        values = pd.Categorical.from_codes(categories.codes, labels)
    elif declaration == "ordinal" and isinstance(cells.dtype, pd.CategoricalDtype) and not is_numeric:
        values = cells.cat.as_ordered()
    elif not is_numeric and not categories.ordered:
        raise ColumnError(
            f"{name} cannot be {declaration}, since {format_list(map(repr, labels), 4)} have no known order. "
            "Give its levels in order, or make it nominal.",
            [name],
        )
    elif declaration == "ordinal":
        values = pd.Categorical(_take_levels(numbers, categories), ordered=True) if is_numeric else categories
    else:
        scores = numbers if is_numeric else np.arange(len(labels))
        values = pd.array(_take_levels(scores, categories), DECLARED_CONTINUOUS_DTYPE)
    return pd.Series(values, cells.index)


def _categorize_cells(cells: pd.Series) -> pd.Categorical:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.Categorical(cells).remove_unused_categories()
    if cells.dtype == float:
        return pd.Categorical(cells)
    return categorize_text(cells.map(_format_level, na_action="ignore"))


def _order_categories(name: str, categories: pd.Categorical, labels: list[str], order: list[str]) -> pd.Categorical:
    positions = {normalize_label(level): position for position, level in enumerate(order)}
    if omitted := [label for label in labels if normalize_label(label) not in positions]:
        raise ColumnError(
            f"The order of {name} omits {format_list(repr(label[:60]) for label in omitted)}. "
            "List every level, or declare it as a missing-value code.",
            [name],
        )
    codes = np.array([*(positions[normalize_label(label)] for label in labels), -1])[categories.codes]
    numbers = pd.Index(pd.to_numeric(order, errors="coerce"), float)
    # Increasing numbers keep their values, and so their units.
    are_numbers = np.isfinite(numbers).all() and numbers.is_monotonic_increasing and numbers.is_unique
    return pd.Categorical.from_codes(codes, numbers if are_numbers else pd.Index(order), ordered=True)


def _take_levels(level_values: np.ndarray, categories: pd.Categorical) -> np.ndarray:
    return np.append(level_values, np.nan)[categories.codes]


def _format_level(level: object) -> str:
    return format_missing_code(float(level)) if isinstance(level, Real) else str(level)
