"""The exceptions for invalid input, and the argument checks that every entry point shares."""

import math
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


class CausalSimError(ValueError):
    """Invalid input. The message names the argument, node, column or line at fault. It is a `ValueError`."""


class CollinearError(CausalSimError):
    """Some variables are linear combinations of others, exactly or nearly.

    Attributes
    ----------
    columns
        Their names, where known.
    """

    def __init__(self, message: str, columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.columns = tuple(columns)


class SelectionError(CausalSimError):
    """The requested quantity is undefined, or is not supported, under selection."""


class LineError(CausalSimError):
    """An error on one `line` of a text, counted from 1. `problem` is the message without the line number."""

    def __init__(self, message: str, line: int = 0, problem: str = "") -> None:
        super().__init__(message)
        self.line, self.problem = line, problem


def build_line_error(line: int, problem: object) -> LineError:
    return LineError(f"Line {line}: {problem}", line, str(problem))


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join `items` with commas and "and" for a message, truncating after `max_items` if that omits several."""
    texts = [str(name) for name in items]
    if len(texts) > max_items + 1:
        return f"{', '.join(texts[:max_items])} and {len(texts) - max_items} more"
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_value(value: object) -> str:
    """Return `repr(value)` for a message, on one line and truncated. It accepts integers too long for `repr`."""
    try:
        text = repr(value)
    except ValueError:  # It is or contains an integer of more than sys.get_int_max_str_digits() digits.
        return f"an oversized {type(value).__name__}"
    if "\n" in text:
        return f"a value of type {type(value).__name__}"
    return text if len(text) <= 80 else f"{text[:60]}... ({len(text):,} characters)"


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` if it is a finite number in [low, high]."""
    if type(value) is float and low <= value <= high and math.isfinite(value):
        return value  # The usual case, which models check for every edge. Testing against `Real` is slow.
    if isinstance(value, bool) or not isinstance(value, Real) or not _is_finite(value):
        raise CausalSimError(f"{name} must be a finite number, not {format_value(value)}.")
    _check_range(name, float(value), low, high)
    return float(value)


def check_count(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """Return `value` if it is an integer in [low, high]. `high` defaults to the largest 64-bit integer."""
    if isinstance(value, bool) or not (
        isinstance(value, int | Integral) or (isinstance(value, float) and value % 1 == 0)
    ):
        raise CausalSimError(f"{name} must be a whole number, not {format_value(value)}.")
    _check_range(name, int(value), low, sys.maxsize if high == math.inf else high)
    return int(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise CausalSimError(f"{name} must be one of {', '.join(map(repr, choices))}, not {format_value(value)}.")


def check_type(name: str, value: object, expected_type: type) -> None:
    if not isinstance(value, expected_type):
        hint = next(
            (
                f" Its .{attribute} is one."
                for attribute in ("graph", "dag")
                if isinstance(getattr(value, attribute, None), expected_type)
            ),
            "",
        )
        raise CausalSimError(f"{name} must be a {expected_type.__name__}, not a {type(value).__name__}.{hint}")


def as_tuple(items: Any) -> tuple[Any, ...]:
    """Convert one item or an iterable to a tuple. Call it before using an argument twice, as it may be an iterator."""
    if type(items) is tuple:
        return items
    # A zero-dimensional array claims to be iterable, but is not.
    is_scalar = isinstance(items, str) or not isinstance(items, Iterable) or getattr(items, "ndim", 1) == 0
    return (items,) if is_scalar else tuple(items)


def find_duplicates(names: Iterable[str]) -> list[str]:
    """Return each of `names` that occurs more than once, in order of first occurrence."""
    return [name for name, count in Counter(names).items() if count > 1]


def format_magnitude(value: float) -> str:
    """Format `value` with thousands separators, or by its order of magnitude if it is a very long integer."""
    if isinstance(value, int) and abs(value) >= 10**30:
        return f"about {'-' * (value < 0)}1e{round(math.log10(abs(value)))}"
    return f"{value:,}"


def _is_finite(value: Real) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # An integer beyond the range of a float.
        return False


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if value < low:
        raise CausalSimError(f"{name} must be at least {low:,}, not {format_magnitude(value)}.")
    if value > high:
        raise CausalSimError(f"{name} must be at most {high:,}, not {format_magnitude(value)}.")
