import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from causalsim.data import column_types
from causalsim.data.column_types import ColumnType, Conversion
from causalsim.data.columns import survey_columns
from causalsim.data.preparation import prepare, prepare_node_columns
from causalsim.data.summary import summarize_data
from causalsim.data.transforms import normal_scores
from causalsim.errors import CausalSimError

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (30, 3)), columns=list("abc"))


def test_unusable_columns_are_dropped_with_notes():
    dates = pd.date_range("2020", periods=30)
    table = TABLE.assign(
        w="x", day=dates, gap=None, one=1, twin=2 - TABLE.b, total=TABLE.a + TABLE.c, year=range(1990, 2020)
    )
    data, notes = prepare(table)
    pd.testing.assert_frame_equal(data, TABLE.assign(year=np.arange(1990.0, 2020)))
    assert notes == [
        "Left out w and day: not numbers.",
        "Left out gap: empty.",
        "Left out one: constant.",
        "Left out twin: a duplicate of b, up to scale.",
        "Left out total: a weighted sum of a and c.",
        "year only counts the rows; if it is an ID, leave it out.",
    ]
    assert table.shape == (30, 10)


def test_incomplete_rows_are_kept_and_empty_rows_are_dropped_with_notes():
    table = TABLE.assign(flag=pd.array([True] + [False] * 28 + [None]))
    table.loc[[0, 4], "b"] = [np.nan, np.inf]
    table.loc[29, list("abc")] = np.nan
    data, notes = prepare(table)
    pd.testing.assert_frame_equal(data, table[:29].astype(float).replace(np.inf, np.nan))
    assert notes == [
        "Left out 1 of 30 rows (row 30): no value in any column used.",
        "Missing or infinite values in b (2) leave 2 of 29 rows incomplete. Those are kept.",
    ]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        *[(name, np.arange(30) * 7 % 31 + 1000, "ID") for name in ["patient_id", "ID", "PatientId", "Subject No."]],
        *[(name, np.arange(30) * 7 % 31 + 1000, "numbers") for name in ["lipid", "width", "acid", "NO"]],
        *[(name, np.arange(1, 31) * 7 % 31, "ID") for name in ["rownames", "Proben-Nr.", "plot_no", "serial number"]],
        *[(name, range(1, 31), "ID") for name in ["X", "Unnamed: 0"]],
        *[(name, range(1, 31), "numbers") for name in ["dose", "atomic number"]],
        ("votes_no", np.arange(30) ** 2, "numbers"),
        ("x", ["no", "Yes", "yes "] * 10, "two values"),
        ("x", pd.Categorical(["m", "f"] * 15), "two values"),
        ("x", [f"remark {index}" for index in range(30)], "text"),
        ("x", [1.5, 2.5, *[None] * 28], "sparse"),
        ("x", [1.5, 2, "annex"] * 10, "stray word"),
    ],
)
def test_column_types_are_recognized(name, values, kind):
    table = TABLE.assign(**{name: values})
    column = survey_columns(table)[-1]
    assert (column.kind, column.used) == (kind, kind in ("numbers", "two values"))
    assert (name in prepare(table).data) == column.used


@pytest.mark.parametrize(
    ("rest", "last", "codes"),
    [
        (range(50, 78), [-99, -99], (-99,)),
        (range(50, 78), [9999, 999.9], (999.9, 9999)),
        (range(0, 28_000, 1000), [-9, 9999], (-9,)),
        (range(20, 76, 2), [99, 98], ()),
        (range(-84, 84, 6), [-99, 0], ()),
        (range(50, 78), [1234, 60], ()),
        ([1, 2, 3, 4, 5, 6, 7] * 4, [77, 99], (77, 99)),
        ([0, 10] * 14, [-9, 77], (-9, 77)),
    ],
)
def test_missing_codes_are_detected(rest, last, codes):
    table = TABLE.assign(x=[*rest, *last])
    assert survey_columns(table)[-1].gap_codes == codes
    assert prepare(table).data.x.count() == 30 - sum(value in codes for value in last)
    assert prepare(table, gap_codes={"x": []}).data.x.count() == 30


@pytest.mark.parametrize(
    ("rest", "value"), [([9, 19, 29, 9], 99), ([9, 19, 29, 49], 999), ([18, 19, 20, 22], 77), ([0, 7, 21, 30], -9)]
)
def test_plausible_code_is_kept_with_a_note(rest, value):
    table = TABLE.assign(x=rest * 7 + [value] * 2)
    data, notes = prepare(table)
    assert data.x.tolist() == table.x.tolist() and survey_columns(table)[-1].suspected_codes == (value,)
    assert len(notes) == 1 and notes[0].startswith(f"Kept {value} in x as real.")
    assert prepare(table, gap_codes={"x": []}).notes == []
    assert prepare(table, gap_codes={"x": value}).data.x.count() == 28


def test_shuffled_counter_is_kept_with_a_note():
    assert prepare(TABLE.assign(x=np.arange(1, 31) * 7 % 31)).notes == [
        "x only counts the rows; if it is an ID, leave it out."
    ]


def test_ordered_category_is_coded_in_its_declared_order():
    dose = pd.Categorical(["high", "low"] * 15, ["none", "low", "high"], ordered=True)
    assert prepare(TABLE.assign(dose=dose)).data.dose.tolist() == [1, 0] * 15


@pytest.mark.parametrize("rows", [np.tile(range(30), 2), np.repeat(range(30), 3)])
def test_copies_of_the_table_are_dropped(rows):
    data, notes = prepare(TABLE.iloc[rows])
    assert data.equals(TABLE) and notes[0].startswith(f"Left out {len(rows) - 30} of {len(rows)} rows")


def test_other_duplicate_rows_are_kept():
    for table in pd.concat([TABLE, TABLE[:15]]), pd.concat([TABLE, TABLE]).assign(id=range(60)):
        data, notes = prepare(table)
        assert len(data) == len(table) and notes[-1].startswith(f"Kept {len(table) - 30} of {len(table)} rows")
    for level_count in 5, 40:
        ratings = np.random.default_rng(0).integers(level_count, size=(1000, 2))
        assert prepare(np.vstack([ratings, ratings])).notes == []


def test_arguments_override_each_default():
    table = TABLE.assign(id=range(30), smokes=["yes", "no"] * 15, room=["annex", *np.arange(29) ** 2])
    data, notes = prepare(table)
    assert data.smokes.tolist() == [1, 0] * 15
    assert notes == [
        "In smokes, 'no' is 0 and 'yes' is 1.",
        "Left out id: an ID.",
        "Left out room: row 1 holds 'annex' among numbers.",
    ]
    with pytest.raises(CausalSimError, match="In room, row 1 holds 'annex'"):
        prepare(table, columns=["a", "room"])
    data = prepare(table, columns=["id", "room"], gap_codes={"room": "annex"}).data
    assert data.dropna().to_numpy().tolist() == [[index + 1, index**2] for index in range(29)]


@pytest.mark.parametrize("seed", range(5))
def test_rows_lost_equals_rows_gained_by_dropping_the_column(seed):
    table = TABLE.mask(np.random.default_rng(seed).random(TABLE.shape) < 0.2)
    for column in survey_columns(table, columns=["a", "b"]):
        others = [name for name in "ab" if name != column.name]
        assert column.gaps == table[column.name].isna().sum()
        assert column.rows_lost == len(table[others].dropna()) - len(table[[*others, column.name]].dropna())


def test_logarithms_precede_the_collinearity_check():
    data, notes = prepare(TABLE.assign(ab=TABLE.a * TABLE.b), logs=["a", "b", "ab"])
    np.testing.assert_allclose(data.a, np.log(TABLE.a))
    assert notes[-1] == "Left out ab: a weighted sum of a and b."


@pytest.mark.parametrize("seed", range(40))
def test_methods_accept_what_is_left_of_nearly_collinear_data(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 9)) + rng.normal(size=(40, 9)) * 10 ** rng.uniform(-7, -4)
    assert len(summarize_data(prepare(pd.DataFrame(values)).data).names) >= 3


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"columns": ["a", "z"]}, "no column z"),
        (TABLE, {"columns": []}, "at least 2 usable columns"),
        (TABLE.assign(b=TABLE.b * (TABLE.index != 2)), {"logs": "b"}, "logs of b: row 3 holds 0"),
        (TABLE.assign(b="x"), {"logs": ["b"]}, "logs of b"),
        (TABLE.assign(b="x", c=TABLE.a), {}, "not 1. Left out b: not numbers. Left out c: a duplicate of a"),
        (TABLE.assign(c=TABLE.c[:5]), {"columns": list("abc")}, r"Too few rows.* c \(25\)"),
        (TABLE[:4], {}, "Too few rows"),
        (pd.DataFrame(np.random.default_rng(0).normal(size=(12, 20))), {}, "20 columns need at least 22"),
        (TABLE.set_axis(list("aab"), axis=1), {}, "a appears more than once"),
    ],
)
def test_invalid_table_error_names_the_cause(table, options, message):
    with pytest.raises(CausalSimError, match=message):
        prepare(table, **options)


def test_numba_is_not_loaded():
    code = "import sys, causalsim.data.preparation; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_normal_scores_are_ranks_among_the_observed_values():
    table = TABLE.assign(b=TABLE.b.mask(TABLE.index < 5))
    table.attrs["notes"] = ["Skipped a title."]
    data, notes = prepare(table, normal_scores="b")
    pd.testing.assert_frame_equal(data, TABLE.assign(b=normal_scores(TABLE[5:]).b))
    assert (notes[0], notes[-1]) == ("Skipped a title.", "Took the normal scores of b.")


def test_a_node_whose_column_is_dropped_is_an_error_with_the_reason():
    with pytest.raises(CausalSimError, match=r"The graph needs c, .* Left out c: a duplicate of a"):
        prepare_node_columns(TABLE.assign(c=2 * TABLE.a), {"A": "a", "B": "b", "C": "c"})


def test_a_new_column_type_is_one_row(monkeypatch):
    def convert_percentages(column):
        return Conversion(column.cells.str.removesuffix("%").to_numpy(float) / 100)

    def is_percentage(column):
        return column.inferred_dtype == "string" and column.cells.str.endswith("%").all()

    row = ColumnType("percentage", is_percentage, convert_percentages, "percentages", is_used_by_default=True)
    monkeypatch.setattr(column_types, "COLUMN_TYPES", [row, *column_types.COLUMN_TYPES])
    table = TABLE.assign(share=[f"{index**2}%" for index in range(30)])
    column = survey_columns(table)[-1]
    assert (column.kind, column.reason, column.used) == ("percentage", "percentages", True)
    assert prepare(table).data.share.tolist() == [index**2 / 100 for index in range(30)]


def test_only_a_code_that_matches_a_cell_is_reported_as_applied():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"])
    table.loc[:2, "x"] = -9.9
    data, notes = prepare(table, gap_codes={"x": [-9.9, 77]})
    assert data.x.count() == 27 and survey_columns(table, gap_codes={"x": [-9.9, 77]})[0].gap_codes == (-9.9,)
    assert notes[:2] == ["Took -9.9 in x for a missing value.", "No cell of x holds 77, so that code has no effect."]
