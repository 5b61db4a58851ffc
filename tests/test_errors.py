import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim import limits
from causalsim.errors import check_choice, check_count, check_number, format_value


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("digits", [400, 5_000])
@pytest.mark.parametrize(
    "check",
    [check_number, check_count, lambda *pair: check_count(*pair, 0, 9), lambda *pair: check_choice(*pair, ["a"])],
)
def test_oversized_integer_raises_a_short_error(check, digits, sign):
    for value in sign * 10**digits, [sign * 10**digits]:
        with pytest.raises(cs.CausalSimError, match=r"^n must be .{1,120}$"):
            check("n", value)


def test_check_size_reports_an_oversized_integer_by_magnitude():
    with pytest.raises(cs.CausalSimError, match="rows: about 1e5000, where the limit is 1,000"):
        limits.check_size("rows", 10**5_000, 1_000)


def test_check_count_accepts_exactly_the_64_bit_range():
    assert check_count("n", 2**63 - 1) == 2**63 - 1
    with pytest.raises(cs.CausalSimError, match="not 9,223,372,036,854,775,808"):
        check_count("n", 2**63)


def test_format_value_is_one_line():
    values = ["a\nb", pd.Series(["X"]), np.eye(2)]
    assert list(map(format_value, values)) == [r"'a\nb'", "a value of type Series", "a value of type ndarray"]
