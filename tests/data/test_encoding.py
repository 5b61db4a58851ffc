"""Column types travel in the dtype, and `encode_columns` reads them."""

import numpy as np
import pandas as pd
import pytest

from causalsim.data.encoding import encode_columns
from causalsim.data.rating_scales import find_rating_order
from causalsim.data.validation import ColumnError

ITEM = np.tile([1.0, 2, 3, 5], 15)
TABLE = pd.DataFrame(
    {
        "mass": np.random.default_rng(0).normal(size=60),
        "item": ITEM,
        "dose": pd.array(ITEM, "Float64"),
        "flag": np.tile([True, False], 30),
        "stage": pd.Categorical(np.tile(["IV", "II", "IX"], 20), ["II", "IV", "V", "IX"], ordered=True),
        "grade": pd.Categorical(np.tile(np.arange(20) * 2, 3), ordered=True),
        "region": pd.Categorical(ITEM),
        "town": ["Ulm", "Oslo", None, "Bern"] * 15,
        "mood": ["AGREE", "Neutral", "agree ", "strongly disagree"] * 15,
    }
)
TYPES = ("continuous", "ordinal", "continuous", "binary", "ordinal", "ordinal", "nominal", "nominal", "ordinal")


def test_numbers_keep_their_values_and_words_get_level_codes():
    encoded = encode_columns(TABLE)
    assert encoded.types == TYPES
    np.testing.assert_array_equal(encoded.values[2, 1:], [3, 3, 1, 3, 4, 2, np.nan, 2])
    assert encoded.levels[5:] == ((), ("1.0", "2.0", "3.0", "5.0"), ("Bern", "Oslo", "Ulm"), encoded.levels[8])
    assert encoded.levels[8] == ("strongly disagree", "Neutral", "AGREE")


def test_types_survive_selection_renaming_and_resampling():
    changed = TABLE[TABLE.columns[::-1]].rename(columns=str.upper).sample(60, replace=True, random_state=0)
    assert encode_columns(changed).types == TYPES[::-1]
    assert encode_columns(TABLE, ["region", "dose"]).types == ("nominal", "continuous")


def test_a_float_matrix_is_classified_without_a_copy():
    values = np.column_stack([TABLE.mass, ITEM, ITEM > 2, np.arange(60) // 5, np.where(ITEM > 3, np.nan, ITEM)])
    encoded = encode_columns(pd.DataFrame(values, copy=False))
    assert encoded.types == ("continuous", "ordinal", "binary", "continuous", "ordinal")
    assert np.shares_memory(encoded.values, values)
    assert encode_columns(values[:10, :1]).types == ("continuous",)


def test_dates_and_numbers_among_text_are_refused():
    table = pd.DataFrame({"day": pd.date_range("2020", periods=3), "mixed": [1.5, "x", 2], "mass": [1, 2, 3]})
    with pytest.raises(ColumnError, match="day and mixed"):
        encode_columns(table)


@pytest.mark.parametrize(
    "scale",
    [
        "strongly disagree, disagree, somewhat disagree, neither agree nor disagree, somewhat agree, agree",
        "never, rarely, sometimes, often, always",
        "poor, fair, good, very good, excellent",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "not at all important, slightly important, moderately important, very important, extremely important",
        "none, mild, moderate, severe",
    ],
)
def test_rating_words_are_ordered_in_any_letter_case(scale):
    assert find_rating_order(sorted(scale.upper().split(", "))) == scale.split(", ")


@pytest.mark.parametrize("labels", [["low", "high", "don't know"], ["rarely", "seldom", "often"], ["red", "green"]])
def test_other_words_have_no_order(labels):
    assert find_rating_order(labels) is None


def test_infinite_and_missing_values_are_not_levels():
    scale = np.tile(np.arange(10.0), 6)
    table = np.column_stack([[-np.inf, np.inf, np.nan, *scale], [10, 11, 12, *scale]])
    assert encode_columns(table).types == ("ordinal", "continuous")
