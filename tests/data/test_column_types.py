"""Detected and declared column types, through `prepare`, and tables with missing values."""

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.data.declarations import parse_declaration
from causalsim.data.encoding import encode_columns

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=list("abc"))


def prepare_column(cells, declaration=None, **options):
    """Return the type, the first values and the notes of a column that repeats `cells`, once it is prepared."""
    table = TABLE.assign(x=pd.Series(cells).take(np.arange(60) % len(cells)).array)
    options["types"] = declaration and {"x": declaration}
    data, notes = cs.prepare(table, **options)
    encoded = encode_columns(data)
    assert cs.survey_columns(table, types=options["types"])[-1].type == encoded.types[-1]
    pd.testing.assert_frame_equal(cs.prepare(data).data, data)
    return encoded.types[-1], encoded.values[: len(cells), -1].tolist(), notes


@pytest.mark.parametrize(
    ("cells", "declaration", "expected_type", "expected_values"),
    [
        ([1, 5, 2], None, "ordinal", [1, 5, 2]),
        ([1, 2], None, "binary", [1, 2]),
        (["High", "low"], None, "binary", [1, 0]),
        (["AGREE", "Disagree", "neutral", "agree"], None, "ordinal", [2, 0, 1, 2]),
        (["3 - often", "1 - never", "2 - rarely"], None, "ordinal", [2, 0, 1]),
        (["Ulm", "Bern", "Oslo", "ulm "], None, "nominal", [2, 0, 1, 2]),
        (pd.Categorical(list("zxa"), list("xzba"), ordered=True), None, "ordinal", [1, 0, 3]),
        (pd.Categorical([30, 10, 20]), None, "nominal", [2, 0, 1]),
        (pd.Categorical([10, 2]), None, "binary", [1, 0]),
        ([1, 5, 2], "continuous", "continuous", [1, 5, 2]),
        ([1, 99, 2], "nominal", "nominal", [0, 2, 1]),
        (range(0, 24, 2), "ordinal", "ordinal", list(range(0, 24, 2))),
        ([1, 5, 2], [1, 2, 3, 5], "ordinal", [1, 5, 2]),
        ([1, 5, 2], ["5", "1", "2"], "ordinal", [1, 0, 2]),
        (["lots", "None", "some"], ["none", "some", "lots"], "ordinal", [2, 0, 1]),
        ([0, 1, 2, "3+"], [0, 1, 2, "3+"], "ordinal", [0, 1, 2, 3]),
        (["drug", "placebo"], ["placebo", "drug"], "binary", [1, 0]),
        (["no", "yes"], "nominal", "binary", [0, 1]),
        (["low", "high", "medium"], "continuous", "continuous", [0, 2, 1]),
        (["low", "high", "medium"], "nominal", "nominal", [0, 2, 1]),
        (pd.Categorical(list("zxa"), list("xza")), "ordinal", "ordinal", [1, 0, 2]),
        (pd.Categorical(["30", "10", "25"]), "continuous", "continuous", [30, 10, 25]),
    ],
)
def test_a_column_has_its_declared_or_detected_type(cells, declaration, expected_type, expected_values):
    assert prepare_column(cells, declaration)[:2] == (expected_type, expected_values)


def test_a_declared_type_survives_a_transformation():
    variable_type, values, _ = prepare_column([1, 4, 2], "continuous", logs="x")
    assert (variable_type, values) == ("continuous", pytest.approx(np.log([1, 4, 2])))


def test_a_nonresponse_among_rating_words_is_a_missing_value_unless_codes_are_given():
    cells = ["often", "Don't know", "never", "rarely"]
    variable_type, values, notes = prepare_column(cells)
    assert (variable_type, values) == ("ordinal", pytest.approx([2, np.nan, 0, 1], nan_ok=True))
    assert notes[:2] == [
        "Took Don't know in x for a missing value.",
        "Read x as ordinal: 'never' < 'rarely' < 'often'.",
    ]
    assert cs.survey_columns(pd.DataFrame({"x": cells * 9}), gap_codes={"x": []})[0].type == "nominal"


def test_items_of_one_scale_share_a_note():
    table = TABLE.assign(x=["never", "often", "always"] * 20, y=["always", "often", "rarely", "never"] * 15)
    assert cs.prepare(table).notes == ["Read x and y as ordinal: 'never' < 'rarely' < 'often' < 'always'."]


def test_text_with_many_categories_is_used_only_if_it_is_named():
    table = pd.concat([TABLE, TABLE + 1], ignore_index=True).assign(
        school=[f"s{index % 40}" for index in range(120)], remark=[f"r{index}" for index in range(120)]
    )
    assert cs.prepare(table).notes == [
        "Left out school: text with 40 distinct values.",
        "Left out remark: not numbers.",
    ]
    assert encode_columns(cs.prepare(table, columns=["a", "school", "remark"])).types == ("continuous", "nominal")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"x": "ordinal"}}, "x cannot be ordinal, since 'p', 'q' and 'r' have no known order"),
        ({"types": {"x": "continuous"}}, "x cannot be continuous"),
        ({"types": {"x": "binary"}}, "it has 3 distinct values"),
        ({"types": {"x": ["p", "r"]}}, "The order of x omits 'q'"),
        ({"types": {"x": ["p", "q", "r", "P"]}}, "each once"),
        ({"types": {"x": "likert"}}, "must be continuous, binary, ordinal, nominal or its levels in order"),
        ({"types": {"x": {"p", "q", "r"}}}, "its levels in order"),
        ({"types": {"y": "nominal"}}, "no column y"),
        ({"types": ["x"]}, "types must be"),
        ({"logs": "x"}, "logs of x"),
        ({"normal_scores": "x"}, "no order"),
    ],
)
def test_an_impossible_type_is_refused(options, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.prepare(TABLE.assign(x=list("pqr") * 20), **options)


def test_a_declaration_is_parsed_from_text():
    assert (parse_declaration(" Nominal"), parse_declaration("<5; 5, or more;")) == ("nominal", ["<5", "5, or more"])


@pytest.mark.parametrize("has_complete_rows", [True, False])
def test_a_duplicate_column_is_found_among_missing_values(has_complete_rows):
    table = TABLE.assign(twin=3 - TABLE.c)
    table.loc[:25, "a"] = table.loc[50 if has_complete_rows else 30 :, "b"] = np.nan
    data, notes = cs.prepare(table)
    assert list(data) == list("abc") and notes[0] == "Left out twin: a duplicate of c, up to scale."


def test_columns_that_agree_only_in_the_complete_rows_are_kept():
    flag = np.arange(60) % 2
    table = TABLE.assign(a=TABLE.a[:40], first=flag, second=np.where(TABLE.index < 40, flag, 1))
    assert list(cs.prepare(table).data) == list(table)
