"""Notations of numbers and missing values. The patterns are valid in both Python's `re` and Arrow's RE2."""

import math
import re
from string import ascii_lowercase

DECIMAL_MARKS = {".": "point", ",": "comma"}
UNIT_PATTERN = "[%$€£¥₹]|USD|EUR|GBP|CHF"
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!", "#ZAHL!")
TEXT_MISSING_VALUES = ("", "?", "NA", "N/A", "n/a", "NaN", *_SPREADSHEET_ERRORS)
# In lower case. These may be values of a text column, so they are missing values in numeric columns only.
NUMERIC_MISSING_VALUES = (
    *map(str.lower, TEXT_MISSING_VALUES),
    *("-nan", "<na>", "null", "none", "nil", "missing", "unknown", "(blank)", "\\n"),
    *("n.a.", "n.a", "n.d.", "n/d", "nd", "k.a."),
    *(".", "..", "...", "…", "*", "**", "-", "--", "---", "–", "—", "−"),
    *(f".{letter}" for letter in ascii_lowercase),  # Stata's and SAS's
)
# Valid with either decimal mark, with different values.
AMBIGUOUS_NUMBER = r"^[-+−–]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_MAX_NUMBER_LENGTH = 400  # the largest float has 309 digits
_DIGIT_GROUP_SEPARATORS = " '’\u00a0\u2009\u202f"


def build_grouping_pattern(mark: str) -> str:
    return f"[{_DIGIT_GROUP_SEPARATORS}{'.' if mark == ',' else ','}]"


def _build_number_pattern(mark: str) -> str:
    # Groups of two are the Indian style: 12,34,567.
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{build_grouping_pattern(mark)}[0-9]{{3}})+|(?:,[0-9]{{2}})+,[0-9]{{3}})"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"^[-+−–]?(?:{digits}(?:[eE][-+−–]?[0-9]+)?|(?i:inf|infinity))$"


NUMBER_PATTERNS = {mark: _build_number_pattern(mark) for mark in DECIMAL_MARKS}
_ANY_NUMBER = re.compile("|".join(NUMBER_PATTERNS.values()))
_UNIT = re.compile(rf"\s?(?:{UNIT_PATTERN})\s?")


def is_number(cell: str) -> bool:
    return len(cell) <= _MAX_NUMBER_LENGTH and bool(_ANY_NUMBER.match(cell))


def is_quantity(cell: str) -> bool:
    """Return whether `cell` is a number, a percentage or an amount of money."""
    number, unit_count = _UNIT.subn("", cell[: _MAX_NUMBER_LENGTH + 1], count=1)
    return is_number(number.strip("()") if unit_count else cell)


def parse_number(text: str) -> float | None:
    """Parse `text` as a finite number with a decimal point or comma, or return None. Digit grouping is not accepted."""
    try:
        value = float(text.replace(",", ".").replace("−", "-").replace("–", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and is_number(text.strip()) else None


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a quantity nor a missing value."""
    return cell.lower() not in NUMERIC_MISSING_VALUES and not is_quantity(cell)
