"""The one format of computed numbers in sentences, tables and chart labels."""

import math

import numpy as np

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_number(value: float, digits: int = 3, *, zero_tolerance: float = 1e-12) -> str:
    """Format `value` to `digits` significant digits, without trailing zeros and without rounding its integer part.

    A magnitude below `zero_tolerance` is taken for the floating-point error of an exact 0.

    >>> [format_number(value) for value in (0.49812, 2.0, 1187.2, -0.0001, 3.14e-8, 3.14e-16)]
    ['0.498', '2', '1,187', '−0.0001', '3.14 × 10⁻⁸', '0']
    """
    if not math.isfinite(value):
        return "none" if math.isnan(value) else "−" * int(value < 0) + "∞"
    if abs(value) < zero_tolerance:
        return "0"
    rounded = float(scientific := f"{value:z.{digits - 1}e}")
    if rounded and not 1e-5 <= abs(rounded) < 1e9:
        mantissa, exponent = scientific.split("e")
        power = f"10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
        return f"{format_number(float(mantissa), digits)} × {power}".removeprefix("1 × ")
    is_integer = abs(rounded) >= 10 ** (digits - 1)
    return (f"{value:,.0f}" if is_integer else np.format_float_positional(rounded, trim="-")).replace("-", "−")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if count else f"no {noun}s"


def format_p_value(value: float) -> str:
    """Format a p-value to two significant digits, or as a bound if it is below 0.001.

    >>> format_p_value(0.0432), format_p_value(1e-9)
    ('p = 0.043', 'p < 0.001')
    """
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"
