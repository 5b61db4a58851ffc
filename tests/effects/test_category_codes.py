"""Covariates that hold more than 12 categories as unlabelled integers."""

import numpy as np
import pytest

import causalsim as cs
from tests.effects.confounding_cases import EFFECT, sample_case, sample_codes


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("level_count", "row_count"), [(30, 4000), (100, 400)])
def test_integer_codes_give_the_estimate_of_a_nominal_column(level_count, row_count, binary):
    table = sample_codes(level_count, row_count, 0, binary=binary)
    estimate = cs.estimate_effect(table, "X", "Y", "C")
    assert estimate == pytest.approx(cs.estimate_effect(table.astype({"C": "category"}), "X", "Y", "C"))
    assert estimate.slope == pytest.approx(EFFECT, abs=0.75 * (estimate.high - estimate.low))
    assert estimate.notes[0].startswith(f"C is read as {table.C.nunique()} categories")
    assert cs.estimate_effect(table, "X", "Y", "C", estimator="linear").low > EFFECT


def test_codes_masked_by_a_strong_covariate_are_selected_as_a_term():
    table = sample_codes(30, 2000, 0)
    table["A"] = np.random.default_rng(1).standard_normal(len(table))
    table = table.assign(X=table.X + 15 * table.A, Y=table.Y + 30 * table.A)
    estimate = cs.estimate_effect(table, "X", "Y", ["A", "C"])
    assert estimate.slope == pytest.approx(EFFECT, abs=0.06) and not estimate.notes


def test_an_instrument_is_conditioned_on_the_categories():
    table = sample_codes(30, 4000, 0).astype(float).rename(columns={"X": "Z"})
    table["X"] = table.Z + np.random.default_rng(1).standard_normal(len(table))
    table["Y"] += EFFECT * (table.X - table.Z)
    assert cs.estimate_effect(table, "X", "Y", "C", instrument="Z").slope == pytest.approx(EFFECT, abs=0.05)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("confounding", ["linear", "wave"])
def test_an_integer_measurement_stays_numeric(confounding, binary):
    table = sample_case(confounding, 3000, 0, binary=binary)
    table["A"] = (20 * table.A).round()
    estimate = cs.estimate_effect(table, "X", "Y", ["A", "B"])
    assert estimate == pytest.approx(cs.estimate_effect(table.assign(A=table.A + 0.5), "X", "Y", ["A", "B"]))
    assert not estimate.notes
