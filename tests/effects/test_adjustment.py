"""Flexible adjustment: categories, curves, products, binary treatments, overlap and incomplete rows."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize

import causalsim as cs
from causalsim import limits
from causalsim.effects.answers import answer_effect_query, describe_linear_misfit
from causalsim.effects.basis import Basis, standardize_values
from causalsim.stats.propensity import VARIANCE_PENALTY, fit_log_odds
from tests.effects import public_data
from tests.effects.confounding_cases import (
    CONFOUNDING,
    COVARIATES,
    EFFECT,
    compute_coverage,
    estimate_cases,
    sample_case,
)

DAG = cs.Graph([("X", "Y"), *((name, child) for name in COVARIATES for child in "XY")])


def estimate_case(table, given=COVARIATES, **options):
    return cs.estimate_effect(table, "X", "Y", given, **options)


def assert_near(estimate, expected=EFFECT):
    """Require `expected` within about three standard errors."""
    assert abs(estimate.slope - expected) < 1.5 * (estimate.high - estimate.slope)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("confounding", ["product", "curve", "wave", "seven codes"])
def test_nonlinear_confounding_biases_only_the_straight_line(confounding, binary):
    table = sample_case(confounding, 6000, 0, binary=binary)
    estimate = estimate_case(table)
    known = table.assign(K=CONFOUNDING[confounding](table.A, table.B, table.G))
    assert estimate == pytest.approx(estimate_case(known, ["K"], estimator="linear"), abs=0.025)
    assert estimate_case(table, estimator="linear").low > EFFECT + 0.1


@pytest.mark.parametrize(
    ("confounding", "options"), [("seven codes", {}), ("product", {"binary": True, "varying": True})]
)
def test_coverage_is_95_percent(confounding, options):
    assert compute_coverage(estimate_cases(confounding, 400, range(150), **options)) == pytest.approx(0.95, abs=0.04)


@pytest.mark.parametrize("extra_count", [0, 17])
@pytest.mark.parametrize("binary", [False, True])
def test_interval_is_at_most_a_tenth_wider_where_the_truth_is_linear(binary, extra_count):
    flexible, linear = (
        estimate_cases("linear", 200, range(30), name, binary=binary, extra_count=extra_count)
        for name in ("flexible", "linear")
    )
    assert (flexible.high - flexible.low).mean() < 1.1 * (linear.high - linear.low).mean()


def test_a_selected_product_gives_least_squares_with_that_product():
    table = sample_case("product", 500, 0)
    expected = estimate_case(table.assign(AB=table.A * table.B), [*COVARIATES, "AB"], estimator="linear")
    assert estimate_case(table) == pytest.approx(expected)


def test_many_covariates_keep_the_curves_and_products_of_the_relevant_ones():
    table = sample_case("product", 1000, 0, extra_count=70)
    table = table.assign(Y=table.Y + table.A + table.B)
    assert_near(estimate_case(table, table.columns[:1:-1]))


def test_aipw_with_one_nominal_covariate_is_the_stratified_difference():
    table = sample_case("seven codes", 2000, 0, binary=True)
    means = table.groupby(["G", "X"]).Y.mean().unstack()
    expected = (means[1] - means[0]) @ table.G.value_counts(normalize=True)
    assert estimate_case(table.assign(G=table.G.astype("category")), ["G"]).slope == pytest.approx(expected)


def test_a_right_propensity_score_corrects_a_wrong_outcome_regression():
    table = sample_case("linear", 20_000, 0, binary=True)
    table["Y"] += table.A**2 * table.B  # No term of the basis spans this.
    assert_near(estimate_case(table))


def test_spline_columns_are_the_cardinal_natural_splines():
    values = standardize_values(np.random.default_rng(0).lognormal(size=300))
    basis = Basis({"Z": values}, (), [values])
    spline = basis.terms[-1]
    columns = spline.evaluate(slice(None))
    inner_knots = [values[np.abs(column - 1).argmin()] for column in columns]
    knots = [values.min(), *inner_knots, values.max()]
    expected = CubicSpline(knots, np.eye(len(knots))[:, 1:-1], bc_type="natural")(values).T
    assert spline.width == 4 and columns == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("row_count", [100, 30_000])
def test_logistic_fit_minimizes_the_penalized_loss(row_count):
    table = sample_case("linear", row_count, 0, binary=True)
    features, is_treated = np.vstack([np.ones(row_count), table[COVARIATES].T]), table.X.to_numpy(bool)

    def compute_loss(coefficients):
        log_odds = coefficients @ features
        return np.logaddexp(0, log_odds).sum() - log_odds[is_treated].sum() + VARIANCE_PENALTY * log_odds.var() / 2

    expected = minimize(compute_loss, np.zeros(4)).x @ features
    assert fit_log_odds(features, is_treated) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("binary", [False, True])
def test_estimate_follows_units_and_ignores_order(binary):
    table = sample_case("wave", 800, 0, binary=binary)
    changed = table.assign(X=10 * table.X + 3, Y=1e6 - 50 * table.Y, A=1e-9 * table.A, B=table.B + 1e4)[::-1]
    slope, low, high = estimate_case(table)
    assert estimate_case(changed, COVARIATES[::-1]) == pytest.approx([-5 * slope, -5 * high, -5 * low], rel=1e-4)


def test_result_unpacks_as_three_numbers_and_names_its_estimator():
    table = sample_case("linear", 300, 0)
    estimate = pickle.loads(pickle.dumps(estimate_case(table)))
    assert isinstance(estimate, cs.Estimate) and estimate == (estimate.slope, estimate.low, estimate.high)
    assert (estimate.estimator, estimate.row_count, estimate.notes) == ("partially linear regression", 300, ())
    assert "estimator='least squares'" in repr(estimate_case(cs.Covariance(table.cov(), 300)))
    with pytest.raises(cs.CausalSimError, match="estimator"):
        estimate_case(table, estimator="spline")


def test_text_treatment_states_its_coding_and_must_not_be_nominal():
    table = sample_case("linear", 300, 0, binary=True)
    estimate = estimate_case(table.assign(X=table.X.map({0: "no", 1: "yes"})))
    assert estimate == pytest.approx(estimate_case(table)) and estimate.notes == ("In X, 'no' is 0 and 'yes' is 1.",)
    with pytest.raises(cs.CausalSimError, match="X must be numeric, ordinal or binary"):
        cs.recover_effect(DAG, table.assign(X=table.G.map("site {}".format)), "X", "Y")


def test_a_small_arm_shares_one_regression_and_says_so():
    estimate = estimate_case(sample_case("linear", 24, 0, binary=True))
    assert estimate.estimator == "partially linear regression" and "too few rows" in estimate.notes[0]


def test_an_outcome_without_noise_or_without_events_in_one_arm_has_an_estimate():
    table = sample_case("linear", 300, 0, binary=True)
    assert estimate_case(table.assign(Y=2 * table.X + table.A * table.B)) == pytest.approx([2, 2, 2], abs=1e-6)
    assert_near(estimate_case(table.assign(Y=table.X * (table.index % 2))))


def test_a_category_without_treated_rows_is_left_out_of_the_average():
    table = sample_case("linear", 3000, 0, binary=True)
    table.loc[table.G == 3, "X"] = 0
    estimate = estimate_case(table)
    assert estimate.estimand == "average effect in the comparable rows"
    assert 0.9 * (table.G != 3).sum() < estimate.row_count <= (table.G != 3).sum()
    assert_near(estimate)


@pytest.mark.parametrize("seed", [26, 86, 134, 183])
def test_an_overfitted_propensity_score_is_no_lack_of_overlap(seed):
    table = sample_case("linear", 200, seed, binary=True, extra_count=17)
    assert estimate_case(table, table.columns[2:]).estimand == "average effect"


def test_a_rare_randomized_treatment_has_overlap():
    table = sample_case("linear", 8000, 0)
    assert estimate_case(table.assign(X=table.index % 100 == 0)).estimand == "average effect"


@pytest.mark.parametrize("assign", [lambda t: t.A + t.B > 0, lambda t: t.G % 2, lambda t: t.A * t.B])
def test_a_treatment_that_the_covariates_determine_has_no_estimate(assign):
    table = sample_case("linear", 1000, 0).assign(X=assign)
    with pytest.raises(cs.CausalSimError, match="rows can be compared"):
        estimate_case(table)
    assert cs.recover_effect(DAG, table, "X", "Y").query("valid").slope.isna().all()
    assert answer_effect_query(DAG, table, "X", "Y").summary.startswith("The data give no estimate")


def test_rows_without_an_outcome_count_towards_the_average():
    table = sample_case("linear", 6000, 0, binary=True, varying=True, missing_outcome=True)
    estimate = estimate_case(table)
    assert_near(estimate)
    assert estimate.row_count == 6000 and f"Y is missing in {table.Y.isna().sum():,} of 6,000" in estimate.notes[0]
    assert estimate_case(table.dropna()).high < EFFECT


@pytest.mark.parametrize(
    ("options", "binary"), [({}, False), ({}, True), ({"estimator": "linear"}, False), ({"instrument": "E0"}, False)]
)
def test_dropped_rows_are_stated_with_their_assumption(options, binary):
    table = sample_case("linear", 400, 0, binary=binary, extra_count=2)
    table = table.assign(A=table.A.mask(table.index < 30), E1=np.nan)
    estimate = estimate_case(table, **options)
    assert estimate == pytest.approx(estimate_case(table[30:], **options)) and estimate.row_count == 370
    assert estimate.notes[0].startswith("30 of 400 rows are left out for a missing value in A. That assumes")


@pytest.mark.parametrize("binary", [False, True])
def test_effect_range_matches_separate_estimates_on_their_own_rows(binary):
    table = sample_case("product", 400, 0, binary=binary)
    table = table.assign(B=table.B.mask(table.index < 40), G=table.G.astype("category"))
    result = cs.effect_range(cs.to_cpdag(cs.Graph(combinations(table.columns, 2))), table, "X", "Y")
    rows = result.table.dropna(subset="given")
    assert len(rows) == 8
    for row in rows.itertuples():
        assert (row.slope, row.low, row.high) == pytest.approx(estimate_case(table, row.given))
        assert row.row_count == (360 if "B" in row.given else 400)


def test_sensitivity_takes_nominal_covariates_as_groups_of_indicators():
    table = sample_case("seven codes", 500, 0)
    table = table.assign(Y=table.Y + table.A, X=table.X + 3 * table.B)
    indicators = pd.get_dummies(table.G, prefix="G", drop_first=True, dtype=float)
    expected = cs.sensitivity(table.join(indicators), "X", "Y", ["A", *indicators])
    table = table.assign(G=table.G.map("village {}".format), region=(table.G % 3).map("region {}".format))
    result = cs.sensitivity(table, "X", "Y", ["region", "A", "G"])
    assert (result.df, result.robustness_value) == (491, pytest.approx(expected.robustness_value))
    assert result.bound("A")[1:] == pytest.approx(expected.bound("A")[1:])
    assert result.bound("region").with_treatment == pytest.approx(0, abs=1e-9)

    def compute_residual_variance(covariates):
        design = pd.get_dummies(table[covariates], dtype=float)
        return np.var(table.X - design @ np.linalg.lstsq(design, table.X)[0])

    share = 1 - compute_residual_variance(["A", "G"]) / compute_residual_variance(["A", "region"])
    assert result.bound("G").with_treatment == pytest.approx(share / (1 - share))


def test_many_labels_that_differ_only_in_letter_case_are_distinct_categories():
    table = sample_case("linear", 600, 0).assign(G=[f"{'aA'[i % 2]}{i % 120 // 2}" for i in range(600)])
    assert cs.sensitivity(table, "X", "Y", ["G"]).df == 600 - 121


def test_too_many_categories_are_refused():
    table = sample_case("linear", 3000, 0)
    table["G"] = (table.index % (limits.INDICATOR_COLUMNS + 2)).map("site {}".format)
    with pytest.raises(cs.CausalSimError, match="Too many indicators"):
        estimate_case(table)


def test_a_straight_line_that_the_adjustment_contradicts_is_reported():
    for confounding, is_reported in (("curve", True), ("linear", False)):
        table = sample_case(confounding, 500, 0)
        slope = cs.sensitivity(table, "X", "Y", COVARIATES).slope
        assert bool(describe_linear_misfit(table, "X", "Y", tuple(COVARIATES), slope)) == is_reported


def test_effect_table_adjusts_flexibly_in_a_nonlinear_model():
    weights = {("C", "X"): 2.0, ("C", "Y"): 2.0}
    model = cs.Model(cs.Graph(weights), weights, mechanism="tanh")
    row = cs.effect_table(model, "X", "Y").query("valid and not with_error").iloc[0]
    assert row.low < 0 < row.high < estimate_case(model.sample(5000), ["C"], estimator="linear").low


def test_nhefs_matches_hernan_and_robins():
    estimate = cs.estimate_effect(public_data.read_data_set("nhefs"), "qsmk", "wt82_71", public_data.NHEFS_COVARIATES)
    assert 3.2 < estimate.slope < 3.7 and estimate[1:] == pytest.approx((2.5, 4.5), abs=0.15)
    assert (estimate.estimator, estimate.estimand, estimate.row_count) == ("doubly robust AIPW", "average effect", 1629)


def test_lalonde_has_no_overlap_and_its_comparable_rows_agree_with_the_experiment():
    table = public_data.read_lalonde_with_cps_controls()
    estimate = cs.estimate_effect(table, "treat", "re78", public_data.LALONDE_COVARIATES)
    assert estimate.estimand == "average effect in the comparable rows" and estimate.row_count < 1000
    assert estimate.low < 1794 < estimate.high and estimate.slope == pytest.approx(1794, abs=500)
