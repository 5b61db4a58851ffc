"""Missing values: the codes that stand for them, and which rows of a table count."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from causalsim.data.rating_scales import MAX_SPELLINGS, find_rating_order, is_nonresponse
from causalsim.data.validation import MIN_ROWS
from causalsim.errors import format_list

type MissingCodes = Mapping[str, Iterable[float | str] | float | str]

_COMMA_NUMBER_PATTERN = re.compile(r"([-−+]?\d+),\s*(\d+)")
_NINES = [10**digits - 1 for digits in range(2, 10)]
_COMMON_CODES = [code for n in _NINES for code in (n, n - 1, n - 2, n // 9 * 8, n // 9 * 7, n + 0.9, n + 0.99)]
_COMMON_CODES += [-9, *(-code for code in _COMMON_CODES)]
# Of a code to the largest other value: 77 is implausible on a scale to 10, but not as an age.
_MAX_PLAUSIBLE_RATIO = 7


def select_rows(is_missing: np.ndarray) -> np.ndarray:
    """Return which rows count, given the n × p mask of missing values: those with a value in any column in use."""
    return np.asarray(~is_missing.all(axis=1))


def count_complete_rows_lost(missing_counts: np.ndarray, is_missing: np.ndarray, *, is_used: bool) -> int:
    """Return how many rows lack only this column. Each row's `missing_counts` includes the column if it `is_used`."""
    return int((is_missing & (missing_counts == is_used)).sum())


def parse_missing_codes(pairs: Iterable[tuple[str, str]]) -> dict[str, list[float | str]]:
    """Convert (column, text) pairs from a flag or a text field to `gap_codes`. The text "none" stands for no code."""
    codes: dict[str, list[float | str]] = {}
    for name, text in pairs:
        number = float(pd.to_numeric(text.replace("−", "-"), errors="coerce"))
        codes.setdefault(name, []).extend([] if text == "none" else [text if np.isnan(number) else number])
    return codes


def format_missing_code(code: float | str) -> str:
    return code if isinstance(code, str) else repr(float(code)).removesuffix(".0")


def describe_unmatched_codes(name: str, requested: Iterable[float | str], matched: Iterable[float | str]) -> str:
    """Return a note on the `requested` codes of column `name` that are not among those `matched`, or "" if none."""
    if not (unmatched := [format_missing_code(code) for code in requested if code not in tuple(matched)]):
        return ""
    subject = "those codes have" if len(unmatched) > 1 else "that code has"
    note = f"No cell of {name} holds {format_list(unmatched)}, so {subject} no effect."
    for code in unmatched:
        if parts := _COMMA_NUMBER_PATTERN.fullmatch(code):
            whole, fraction = parts.groups()
            return (
                f"{note} The comma in {code} is ambiguous: write {whole}.{fraction} for one number, "
                f"or give {whole} and {fraction} as separate codes."
            )
    return note + " A comma does not separate codes." * any("," in code for code in unmatched)


def describe_suspected_codes(name: str, codes: Iterable[float]) -> str:
    formatted = list(map(format_missing_code, codes))
    return (
        f"Kept {format_list(formatted)} in {name} as real. If {formatted[0]} means missing, declare it in the Columns "
        "tab, with --gap-code or in gap_codes."
    )


def detect_nonresponse_codes(labels: Collection[Any], *, is_ordered: bool) -> tuple[str, ...]:
    """Return the `labels` such as "Don't know", if the others are rating words or are declared to be ordered."""
    if len(labels) > MAX_SPELLINGS or not (codes := tuple(filter(is_nonresponse, labels))):
        return ()
    return codes if is_ordered or find_rating_order(filterfalse(is_nonresponse, labels)) else ()


def detect_missing_codes(values: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the common codes, such as −99, that cannot be real `values`, and those that are only suspected.

    A code is suspected if it lies further from the other values than their range, or is negative where they are not.
    """
    if not len(values) or not np.isin([values.min(), values.max()], _COMMON_CODES).any():
        return (), ()
    is_code = np.isin(values, _COMMON_CODES)
    if len(regular := values[~is_code]) < MIN_ROWS or (low := regular.min()) == (high := regular.max()):
        return (), ()
    codes = np.unique(values[is_code]).tolist()
    codes = [code for code in codes if max(low - code, code - high) > high - low or code < 0 <= low]
    are_prices = bool(((regular % 10 == 9) | np.isclose(regular % 1, 0.99)).all())

    def is_plausible(code: float) -> bool:
        if code < 0 <= low:  # as −9 is among temperatures from 0 to 30
            return bool(low - code <= (high - low) / 2 and high <= -10 * code)
        return are_prices or bool(abs(code) <= _MAX_PLAUSIBLE_RATIO * max(-low, high))

    return tuple(filterfalse(is_plausible, codes)), tuple(filter(is_plausible, codes))
