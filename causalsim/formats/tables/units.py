"""Percentages and amounts of money: numbers that are written with a unit."""

import pyarrow as pa
import pyarrow.compute as pc

from causalsim.formats.numbers import UNIT_PATTERN

_DIGITS = r"[.,]?[0-9][0-9.,'’\pZ]*"
_AMOUNT = rf"^[-+−(]?(?:(?:{UNIT_PATTERN})\pZ*[-+−(]?{_DIGITS}|{_DIGITS}(?:{UNIT_PATTERN}))\)?$"


def strip_unit(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str]:
    """Return the text `cells` without their unit, and that unit. It is "" unless they share exactly one."""
    is_amount = pc.match_substring_regex(cells, _AMOUNT)
    units = (
        pc.struct_field(pc.extract_regex(cells.filter(is_amount), f"(?P<unit>{UNIT_PATTERN})"), 0).unique().to_pylist()
    )
    # Beside 12%, a plain 0.5 may mean 0.5% or 50%.
    if len(units) != 1 or (
        units == ["%"] and pc.any(pc.match_substring_regex(cells, "^[-+−]?[0.,]*[1-9][0-9.,]*$")).as_py()
    ):
        return cells, ""
    numbers = pc.replace_substring_regex(cells, rf"\pZ*(?:{UNIT_PATTERN})\pZ*", "")
    numbers = pc.replace_substring_regex(numbers, r"^\((.*)\)$", r"-\1")  # accountants' negative numbers
    return pc.if_else(is_amount, numbers, cells), units[0]
