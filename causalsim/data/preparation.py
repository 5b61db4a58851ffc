"""The one preparation pipeline, which the library, the command line and the dashboard share.

It works on numbers and level codes, and gives each column the dtype of its type at the end.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalsim.data import transforms
from causalsim.data.collinearity import find_collinear_columns
from causalsim.data.column_notes import select_notes
from causalsim.data.column_types import describe_levels
from causalsim.data.columns import Column, classify_columns, resolve_column_keys, resolve_columns
from causalsim.data.covariance import Covariance
from causalsim.data.declarations import Declarations
from causalsim.data.duplicates import drop_table_copies
from causalsim.data.encoding import decode_column
from causalsim.data.inputs import Data, PreparedData, as_table
from causalsim.data.missing_values import MissingCodes, describe_suspected_codes, describe_unmatched_codes, select_rows
from causalsim.data.summary import MAX_VARIANCE, summarize_data
from causalsim.data.validation import (
    MIN_ROWS,
    ColumnError,
    validate_column_names,
    validate_row_count,
    validate_variance_range,
)
from causalsim.errors import CausalSimError, as_tuple, format_list


def prepare(
    table: Data,
    *,
    columns: Iterable[str] | None = None,
    logs: Iterable[str] = (),
    gap_codes: MissingCodes | None = None,
    normal_scores: Iterable[str] = (),
    types: Declarations | None = None,
) -> PreparedData:
    """Clean a table, so that every method and estimator accepts it.

    It drops the columns that `survey_columns` does not use, takes logarithms, drops empty rows, copies of the whole
    table and each column that is a linear combination of earlier ones, and then takes normal scores. Incomplete rows
    are kept. A nominal column is kept for adjustment, and discovery leaves it out.

    Parameters
    ----------
    table
        A DataFrame, a 2-D array or an earlier result. Of a `Covariance`, it only selects and validates `columns`.
    columns
        The columns to use, by default all that are suitable. An ID or a sparse column is used only if it is named.
    logs
        The columns to replace by their natural logarithms.
    gap_codes
        For each column, the values that count as missing, in place of any that are detected.
    normal_scores
        The columns to replace by their normal scores.
    types
        For each column whose detected type is wrong, `"continuous"`, `"binary"`, `"ordinal"` or `"nominal"`, or a list
        of its levels from the lowest to the highest.

    Returns
    -------
    PreparedData
        The `data`, with the table's index, and the `notes`, which count rows from 1 and begin with those of
        `read_table`. Unpack the pair, or pass it whole to any function that takes data. A column of `data` holds
        floats, or is a Categorical, which is ordered if the column is ordinal. A missing value is NaN.

    Raises
    ------
    CausalSimError
        If fewer than 2 columns or 10 rows remain, or a column cannot have its declared type.

    Examples
    --------
    >>> import causalsim as cs
    >>> import pandas as pd
    >>> table = pd.DataFrame({"x": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3], "y": [2, 7, 1, 8, 2, 8, 1, 8, 2, 8]})
    >>> data, notes = cs.prepare(table.assign(total=table.x + table.y, site="Oslo"))
    >>> list(data), notes
    (['x', 'y'], ['Left out site: not numbers.', 'Left out total: a weighted sum of x and y.'])
    >>> table["crop"] = ["lots", "some", "none", "some", "lots"] * 2
    >>> cs.prepare(table, types={"crop": ["none", "some", "lots"]}).notes
    ["Read crop as ordinal: 'none' < 'some' < 'lots'."]
    """
    source, logs, normal_scores = as_table(table, "table"), as_tuple(logs), as_tuple(normal_scores)
    if isinstance(source, Covariance):
        if logs or gap_codes or normal_scores or types:
            raise CausalSimError(
                "logs, gap_codes, normal_scores and types need rows of data, but table is a covariance."
            )
        covariance = source if columns is None else source.select(columns)
        summarize_data(covariance)
        return PreparedData(covariance, [])
    selected = None if columns is None else resolve_columns(source, columns)
    log_columns, score_columns = resolve_columns(source, logs), resolve_columns(source, normal_scores)
    missing_codes = resolve_column_keys(source, "gap_codes", gap_codes)
    declarations = resolve_column_keys(source, "types", types)
    notes = select_notes(source.attrs.get("notes", ()), selected, declarations)
    data, new_notes = _prepare_rows(source, selected, log_columns, score_columns, missing_codes, declarations)
    return PreparedData(data, [*notes, *new_notes])


def prepare_node_columns(table: Data, node_columns: Mapping[str, str], **options: Any) -> PreparedData:
    """`prepare` only the columns of a graph's observed nodes, whether or not they are used by default.

    `node_columns` is {node: column}, and `options` are the other arguments of `prepare`. Columns keep their names.
    """
    if len(node_columns) < 2:
        raise CausalSimError(f"The graph needs at least two observed nodes, not {len(node_columns)}.")
    prepared = prepare(table, columns=node_columns.values(), **options)
    if dropped := [column for column in node_columns.values() if column not in prepared.data.columns]:
        message = f"The graph needs {format_list(dropped)}, which cannot be used."
        raise CausalSimError(" ".join([message, *prepared.notes]))
    return prepared


def _prepare_rows(
    table: pd.DataFrame,
    selected: list[str] | None,
    log_columns: list[str],
    score_columns: list[str],
    missing_codes: MissingCodes,
    types: Declarations,
) -> PreparedData:
    source = table if selected is None else table[selected]
    if len(table) < MIN_ROWS:
        validate_row_count(len(source), source.shape[1], MIN_ROWS)
    missing_codes = {name: codes for name, codes in missing_codes.items() if name in source}
    types = {name: declaration for name, declaration in types.items() if name in source}
    columns, data = classify_columns(source, selected, missing_codes, types)
    _validate_transformations(columns, log_columns, score_columns)
    notes = _describe_columns(columns, missing_codes)
    used = {column.name: column for column in columns if column.used}
    nominal = [name for name, column in used.items() if column.type == "nominal"]
    row_counters = [name for name in data if _is_row_counter(data[name].to_numpy())]
    if log_columns := [name for name in log_columns if name in data]:
        data = transforms.apply_logarithms(data, log_columns)
        notes.append(f"Took the natural logarithm of {format_list(log_columns)}.")
    _validate_column_count(data, notes)
    data = drop_table_copies(_drop_empty_rows(data, notes), table, notes)
    if (value_count := int(data.count().min())) < MIN_ROWS:
        validate_row_count(value_count, data.shape[1], MIN_ROWS, [*notes, *_describe_incomplete_rows(data)])
    data = _drop_collinear_columns(data, nominal, notes)
    _validate_column_count(data, notes)
    notes += [f"{name} only counts the rows; if it is an ID, leave it out." for name in row_counters if name in data]
    notes += _describe_incomplete_rows(data)
    if score_columns := [name for name in score_columns if name in data]:
        data = transforms.normal_scores(data, score_columns)
        notes.append(f"Took the normal scores of {format_list(score_columns)}.")
    _validate_values(data)
    decoded = {
        name: decode_column(
            data[name].to_numpy(), used[name].type or "continuous", () if name in score_columns else used[name].levels
        )
        for name in data
    }
    return PreparedData(pd.DataFrame(decoded, data.index), notes)


def _is_row_counter(values: np.ndarray) -> bool:
    """Return whether `values` are consecutive integers, in any order."""
    return bool(values.max() == values.min() + len(values) - 1 and (np.diff(np.sort(values)) == 1).all())


def _validate_transformations(columns: Iterable[Column], log_columns: list[str], score_columns: list[str]) -> None:
    for column in columns:
        if column.first_text_cell and (column.used or column.name in log_columns):
            message = (
                f"In {column.name}, {column.reason}. Correct it, count it as a missing value, or leave the column out."
            )
            raise ColumnError(message, [column.name], "not numbers")
        if column.name in log_columns and not column.is_numeric:
            raise CausalSimError(f"Cannot take logs of {column.name}: not numbers.")
        if column.name in score_columns and column.used and column.type == "nominal":
            raise CausalSimError(f"Cannot take normal scores of {column.name}: its categories have no order.")


def _describe_columns(columns: Sequence[Column], missing_codes: MissingCodes) -> list[str]:
    """Return a note for each column that is recoded or dropped. Columns that are read alike share one."""
    notes: list[str] = []
    nominal: list[str] = []
    by_code: dict[str, list[str]] = {}
    by_order: dict[tuple[str, ...], list[str]] = {}
    by_reason: dict[str, list[str]] = {}
    scales = list(dict.fromkeys(column.levels for column in columns if column.used and column.type == "ordinal"))
    for column in columns:
        name = column.name
        if column.gap_codes:
            by_code.setdefault(format_list(column.formatted_codes), []).append(name)
        if column.suspected_codes and column.used:
            notes.append(describe_suspected_codes(name, column.suspected_codes))
        if note := describe_unmatched_codes(name, as_tuple(missing_codes.get(name, ())), column.gap_codes):
            notes.append(note)
        if not column.used:
            by_reason.setdefault(column.reason, []).append(name)
        elif column.type == "nominal":
            nominal.append(name)
        elif column.levels and column.type == "ordinal":
            by_order.setdefault(_find_full_scale(column.levels, scales), []).append(name)
        elif column.levels:
            notes.append(f"In {name}, {describe_levels(column.type, column.levels)}.")
    nominal_note = f"Read {format_list(nominal)} as nominal (no order): kept for adjustment, left out of discovery."
    return [
        *(f"Took {codes} in {format_list(names)} for a missing value." for codes, names in by_code.items()),
        *notes,
        *(
            f"Read {format_list(names)} as ordinal: {describe_levels('ordinal', order)}."
            for order, names in by_order.items()
        ),
        *[nominal_note] * bool(nominal),
        *(f"Left out {format_list(names)}: {reason}." for reason, names in by_reason.items()),
    ]


def _find_full_scale(levels: tuple[str, ...], scales: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the longest of `scales` that has all `levels` in their order. A survey's item may lack some answers."""
    level_set = set(levels)
    return max((scale for scale in scales if tuple(filter(level_set.__contains__, scale)) == levels), key=len)


def _drop_empty_rows(data: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    is_kept = select_rows(data.isna().to_numpy())
    if not len(rows := np.flatnonzero(~is_kept) + 1):
        return data
    notes.append(
        f"Left out {len(rows):,} of {len(data):,} rows (row{'s' * (len(rows) > 1)} {format_list(rows)}): "
        "no value in any column used."
    )
    return data[is_kept]


def _describe_incomplete_rows(data: pd.DataFrame) -> list[str]:
    is_missing = data.isna()
    if not (row_count := is_missing.any(axis=1).sum()):
        return []
    counts = is_missing.sum().sort_values(ascending=False, kind="stable")
    columns = format_list(f"{name} ({count:,})" for name, count in counts.items() if count)
    return [
        f"Missing or infinite values in {columns} leave {row_count:,} of {len(data):,} rows incomplete. Those are kept."
    ]


def _drop_collinear_columns(data: pd.DataFrame, nominal: list[str], notes: list[str]) -> pd.DataFrame:
    collinear = find_collinear_columns(data.drop(columns=nominal))
    # With too few rows, every further column is a linear combination of the earlier ones.
    if len(data) < data.shape[1] - len(collinear) + 2:
        validate_row_count(len(data), data.shape[1], MIN_ROWS, notes)
    for name, predictors in collinear.items():
        if len(predictors) == 1:
            notes.append(f"Left out {name}: a duplicate of {predictors[0]}, up to scale.")
        else:
            notes.append(f"Left out {name}: a weighted sum of {format_list(predictors)}.")
    return data.drop(columns=list(collinear))


def _validate_column_count(data: pd.DataFrame, notes: list[str]) -> None:
    if (p := data.shape[1]) < 2:
        raise CausalSimError(" ".join([f"Discovery needs at least 2 usable columns, not {p}.", *notes[:8]]))


def _validate_values(data: pd.DataFrame) -> None:
    """Refuse what cleaning cannot correct, such as values that overflow."""
    validate_column_names(list(data))
    with np.errstate(all="ignore"):
        variances = np.nanvar(data.to_numpy(), axis=0, ddof=1)
        validate_variance_range(np.where(np.isnan(variances), np.inf, variances), list(data), MAX_VARIANCE)
