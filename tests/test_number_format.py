import numpy as np
import pytest

from causalsim.stats.number_format import format_number


def test_formatted_numbers_keep_their_value():
    for value in np.random.default_rng(0).normal(size=200) * np.logspace(-4, 8, 200):
        assert float(format_number(value).replace(",", "").replace("−", "-")) == pytest.approx(value, rel=0.005)
    assert [format_number(value) for value in (999.9, -0.0, 1e-7, -2.5e12)] == ["1,000", "0", "10⁻⁷", "−2.5 × 10¹²"]


def test_the_integer_part_is_kept_and_floating_point_error_is_zero():
    assert [format_number(value) for value in (12345.6, 123.4, 0.5, -3e-17)] == ["12,346", "123", "0.5", "0"]
    assert format_number(-3e-17, zero_tolerance=0) == "−3 × 10⁻¹⁷"
