"""Detection of subtotal rows between the rows of data. Only arithmetic proves one, never its label alone."""

import numpy as np
import pandas as pd

from causalsim.errors import format_list

_LABEL = r"(?i)\b(?:(?:sub)?totals?|sum|(?:zwischen)?summe|ergebnis|gesamt)\b"
_TOLERANCE = 1e-3  # relative, for the rounding of the summands
_MIN_UNLABELLED_GROUPS, _MAX_UNLABELLED_GROUP_ROWS = 3, 4_096


def find_subtotal_rows(columns: list[pd.Series], notes: list[str]) -> np.ndarray:
    """Return the positions of the rows that hold the sums of the group above them, and add a note if there are any."""
    if not (numeric := [column.to_numpy(float) for column in columns if column.dtype.kind in "fi"]):
        return np.empty(0, int)
    labels = _find_labels(columns)
    with np.errstate(all="ignore"):
        is_proven = bool(labels) and _are_group_sums(numeric, sorted(labels))
        rows = sorted(labels) if is_proven else _find_unlabelled_sums(numeric)
    if rows:
        notes.append(f"Skipped {_format_rows(rows)} of the data: subtotals, which hold the sums of the rows above.")
    elif kept := sorted(row for row, label in labels.items() if label.lower().endswith("total")):
        notes.append(
            f"Kept {_format_rows(kept)}, with a label such as {labels[kept[0]][:60]!r}. Delete any row that "
            "summarizes others, since it adds false edges."
        )
    return np.array(rows, int)


def _format_rows(rows: list[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {format_list(row + 1 for row in rows)}"


def _find_labels(columns: list[pd.Series]) -> dict[int, str]:
    labels: dict[int, str] = {}
    for cells in (column.astype("str") for column in columns if column.dtype.kind == "O"):
        labels.update(cells[cells.str.contains(_LABEL)].to_dict())
    return labels


def _is_close(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.asarray(abs(values - sums) <= _TOLERANCE * abs(values))


def _are_group_sums(numeric: list[np.ndarray], rows: list[int]) -> bool:
    """Return whether in some column each of `rows` sums the rows since the previous one, or directly follows it."""
    ends, starts = np.array(rows), np.array([0, *rows[:-1]]) + (np.arange(len(rows)) > 0)
    if not (ends - starts > 1).any():
        return False
    ends, starts = ends[ends > starts], starts[ends > starts]
    column_count = 0
    for values in numeric:
        cumulative = np.append(0, np.nancumsum(values))
        is_match = _is_close(values[ends], cumulative[ends] - cumulative[starts])
        column_count += bool(values[ends].any() and is_match.all())
    return column_count * len(ends) >= 2  # one match may be chance


def _find_unlabelled_sums(numeric: list[np.ndarray]) -> list[int]:
    """Return the rows that sum their groups in most columns, if such groups make up the whole table."""
    rows: list[int] = []
    start, window, row_count = 0, 16, len(numeric[0])
    while start < row_count and window <= _MAX_UNLABELLED_GROUP_ROWS:
        block = np.column_stack([values[start : start + window] for values in numeric])
        candidates, sums = block[2:], np.nancumsum(block, axis=0)[1:-1]
        is_match = _is_close(candidates, sums)
        match_counts = (is_match & (candidates != 0)).sum(axis=1)
        is_sum = (match_counts >= 2) & (match_counts > (~is_match & np.isfinite(candidates)).sum(axis=1))
        if is_sum.any():
            rows.append(start + 2 + int(is_sum.argmax()))
            start, window = rows[-1] + 1, 16
        else:
            window *= 4
    # The last subtotal may already have been removed as a footer.
    is_complete = len(rows) >= _MIN_UNLABELLED_GROUPS and row_count - start <= np.diff([-1, *rows]).max()
    return rows if is_complete else []
