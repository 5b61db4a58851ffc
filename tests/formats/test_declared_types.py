"""The column types that Parquet, Stata and SPSS files declare."""

from io import BytesIO

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import causalsim as cs
from causalsim.data.encoding import encode_columns
from causalsim.formats.tables.value_labels import apply_declared_types

REGIONS, RATINGS = {1: "plain", 2: "coast", 3: "hills"}, {1: "Never", 2: "Rarely", 3: "Often"}


@pytest.mark.parametrize(
    ("codes", "labels", "measure", "expected_type", "expected_values"),
    [
        ([1, 2, 3], REGIONS, "nominal", "nominal", [0, 1, 2]),
        ([1, 2, 3], REGIONS, "unknown", "nominal", [0, 1, 2]),
        ([1, 2, 3], REGIONS, "ordinal", "ordinal", [1, 2, 3]),
        ([1, 2, 3], {1: "other", 2: "other", 3: "hills"}, "nominal", "nominal", [0, 1, 2]),
        ([1, 2, 3], {}, "nominal", "nominal", [0, 1, 2]),
        ([1, 2, 3], {}, "scale", "continuous", [1, 2, 3]),
        ([1, 2, 3], {1: "cold", 3: "hot"}, "unknown", "ordinal", [1, 2, 3]),
        ([1, 2, 3], RATINGS, "nominal", "ordinal", [1, 2, 3]),
        ([1, 2, 3], {1: "Never", 2: "Often", 3: "Rarely"}, "unknown", "ordinal", [0, 2, 1]),
        ([1, 2, 3, 8], RATINGS | {8: "Refused"}, "unknown", "ordinal", [1, 2, 3, np.nan]),
        ([1, 2], REGIONS, "nominal", "binary", [1, 2]),
        (range(12), {}, "ordinal", "ordinal", range(12)),
    ],
)
def test_labels_and_measurement_levels_decide_the_type(codes, labels, measure, expected_type, expected_values):
    frame = pd.DataFrame({"x": list(codes) * 5}, dtype=float)
    encoded = encode_columns(apply_declared_types(frame, {"x": labels}, {"x": measure}, []))
    assert encoded.types == (expected_type,)
    np.testing.assert_array_equal(encoded.values[: len(codes), 0], expected_values)


def test_a_labelled_nominal_spss_column_is_adjusted_for_as_categories(tmp_path):
    rng = np.random.default_rng(0)
    region = rng.integers(1, 4, 400)
    dose, score = 2.0 * (region == 2) + rng.normal(size=(2, 400))
    frame = pd.DataFrame({"region": region, "dose": dose, "score": score, "visits": rng.integers(4, size=400)})
    metadata = {
        "variable_value_labels": {"region": REGIONS},
        "variable_measure": {"region": "nominal", "visits": "scale"},
    }
    pyreadstat.write_sav(frame, str(path := tmp_path / "file"), **metadata)
    data = cs.prepare(cs.read_table(path)).data
    assert list(data.region.cat.categories) == list(REGIONS.values())
    assert encode_columns(data).types == ("nominal", "continuous", "continuous", "continuous")
    assert abs(cs.estimate_effect(data, "dose", "score", ["region"]).slope) < 0.1


def test_parquet_keeps_categories_of_words_and_of_numbers():
    frame = pd.DataFrame(
        {
            "use": pd.Categorical(list("abc") * 9, list("cab"), ordered=True),
            "site": pd.Categorical([7, 3, 5] * 9),
            "grade": pd.Categorical(range(27), ordered=True),
        }
    )
    pd.testing.assert_frame_equal(cs.read_table(BytesIO(frame.to_parquet())), frame)


@pytest.mark.parametrize("row", ["-,-,-", "–,,--"])
def test_a_row_of_dashes_below_the_header_is_skipped_with_a_note(row):
    table = cs.read_table(BytesIO(f"a,b,c\n{row}\n1,2,x\n3,4,y\n5,6,z\n".encode()))
    assert table.a.tolist() == [1, 3, 5] and table.attrs["notes"][0].startswith("Skipped line 2")
