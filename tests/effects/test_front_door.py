"""The front door with mediators that act nonlinearly."""

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from tests.effects.front_door_cases import estimate_front_door, sample_front_door


def assert_near(estimate, expected, max_width):
    """Require `expected` within about three standard errors, and an interval narrower than `max_width`."""
    assert abs(estimate.slope - expected) < 0.75 * (estimate.high - estimate.low) < 0.75 * max_width


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("outcome_mean", "covariate", "expected"),
    [("square", False, 4), ("square", True, 4), ("confounder product", False, 2), ("covariate product", True, 2)],
)
def test_curves_and_products_give_the_true_effect(outcome_mean, covariate, expected, binary):
    assert_near(
        estimate_front_door(sample_front_door(outcome_mean, 8000, 0, binary=binary, covariate=covariate)), expected, 1
    )


def test_a_square_biases_only_the_straight_line():
    table = sample_front_door("square", 4000, 0)
    estimate = estimate_front_door(table)
    assert estimate.valid and estimate.low < 4 < estimate.high < estimate.low + 1
    assert (estimate.estimator, estimate.estimand) == ("flexible front-door regression", "average effect")
    assert estimate_front_door(table, estimator="linear").high < 2


def test_a_product_has_a_finite_interval_if_the_centered_treatment_sums_to_exactly_zero():
    table = sample_front_door("confounder product", 2000, 0).groupby("X").head(16)
    estimate = estimate_front_door(table.assign(Y=table.Y + 5 * table.X * table.M))
    assert estimate.low < estimate.slope < estimate.high < np.inf


def test_a_mediator_symmetric_about_its_kink_has_no_effect():
    assert_near(estimate_front_door(sample_front_door("kink", 8000, 0)), 0, 0.5)


def test_a_product_of_two_mediators_gives_the_true_effect():
    table = sample_front_door("linear", 8000, 0)
    table["N"] = table.X + np.random.default_rng(1).standard_normal(len(table))
    table["Y"] += table.M * table.N
    dag = cs.Graph.parse("X --> M --> Y; X --> N --> Y; X <-> Y")
    assert_near(cs.recover_effect(dag, table, "X", "Y").query("valid").iloc[0], 1.4 + 2, 0.7)


def test_binary_columns_give_the_front_door_formula():
    table = sample_front_door("confounder product", 8000, 0)
    table["M"] = (table.M > 1).astype(float)
    outcome_means = table.groupby(["M", "X"]).Y.mean().unstack() @ table.X.value_counts(normalize=True)
    expected = table.groupby("X").M.mean().diff()[1] * outcome_means.diff()[1]
    assert estimate_front_door(table).slope == pytest.approx(expected)


def test_interval_is_at_most_a_tenth_wider_where_the_truth_is_linear():
    tables = [sample_front_door("linear", 400, seed) for seed in range(30)]
    flexible, linear = (
        pd.DataFrame([estimate_front_door(table, estimator=name) for table in tables])
        for name in ("flexible", "linear")
    )
    assert (flexible.high - flexible.low).mean() < 1.1 * (linear.high - linear.low).mean()


def test_a_nonlinear_mediator_that_determines_the_treatment_gives_no_estimate():
    table = sample_front_door("linear", 2000, 0)
    table["M"] = 3 * table.X + table.index % 3
    estimate = estimate_front_door(table.assign(Y=table.Y + table.M**2))
    assert np.isnan(estimate.slope) and "determine the treatment" in estimate.failure


def test_a_mismeasured_nonlinear_mediator_gives_no_estimate():
    estimate = estimate_front_door(sample_front_door("square", 4000, 0), reliability={"M": 0.95})
    assert np.isnan(estimate.slope) and "act nonlinearly" in estimate.failure


def test_incomplete_rows_are_dropped_with_a_note():
    table = sample_front_door("square", 500, 0)
    estimate = estimate_front_door(table.assign(M=table.M.mask(table.index < 30)))
    assert (estimate.slope, estimate.row_count) == (pytest.approx(estimate_front_door(table[30:]).slope), 470)
    assert estimate.notes[0].startswith("30 of 500 rows are left out")
