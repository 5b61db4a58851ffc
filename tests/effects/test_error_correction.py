import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.effects.answers import answer_effect_query
from causalsim.effects.estimators import estimate_with_strategy
from causalsim.effects.strategies import find_strategies
from tests.effects.coverage import MISMEASURED_CASES, measure_coverage
from tests.effects.public_data import LALONDE_COVARIATES, read_data_set, read_lalonde_with_cps_controls
from tests.effects.test_identification import build_confounded_model

WEIGHTS = {("X", "Y"): 0.5, ("Z", "X"): 1.0, ("Z", "Y"): 1.0}
MODEL, RELIABILITY = cs.Model(cs.Graph(WEIGHTS), WEIGHTS), {"Z": 0.5}
DATA = MODEL.sample(4000, error_variance={"Z": 1.0})
POPULATION = cs.Covariance(MODEL.covariance(error_variance={"Z": 1.0}), 4000)


def test_every_strategy_removes_the_bias_of_known_errors():
    biased_kinds = set()
    for seed in range(150):
        model, x, y = build_confounded_model(seed)
        model = model if seed % 10 else model.reveal()
        sigma, effect = model.covariance(error_variance=0.3), cs.total_effect(model, x, y)
        reliability, data = {name: 1 - 0.3 / sigma[name][name] for name in sigma}, cs.Covariance(sigma, np.inf)
        for strategy in find_strategies(model.dag, x, y, hidden=model.hidden):
            if strategy.valid:
                arguments = model.dag, data, x, y, strategy, model.hidden
                estimate = estimate_with_strategy(*arguments, reliability=reliability)
                assert estimate.low - 1e-3 < effect < estimate.high + 1e-3, (seed, strategy)
                if abs(estimate_with_strategy(*arguments).slope - effect) > 0.01:
                    biased_kinds.add(strategy.kind)
    assert biased_kinds == {"adjustment", "front door", "instrument", "proxies", "whole graph"}


def test_a_corrected_interval_has_95_percent_coverage():
    assert measure_coverage("Mismeasured confounder", 200, 400) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("case", MISMEASURED_CASES)
def test_a_corrected_interval_holds_the_effect_in_large_samples(case):
    assert measure_coverage(case, 10_000, 5) >= 0.8


def test_the_margin_allows_for_the_sampling_variation_of_the_error_variance():
    values = DATA[["X", "Z", "Y"]].to_numpy()

    def compute_slope(weights):
        sigma = np.cov(values, rowvar=False, aweights=weights, bias=True)
        return np.linalg.solve(sigma[:2, :2] * [[0.8, 1], [1, 0.6]], sigma[:2, 2])[0]

    # The infinitesimal jackknife, along random directions.
    directions = np.random.default_rng(0).standard_normal((1000, len(DATA))) * 1e-4
    error = np.std([compute_slope(1 + direction) for direction in directions]) / 1e-4
    slope, low, high = cs.estimate_effect(DATA, "X", "Y", "Z", reliability={"X": 0.8, "Z": 0.6})
    assert (slope, high - low) == (pytest.approx(compute_slope(None)), pytest.approx(2 * 1.96 * error, rel=0.06))


def test_the_correction_is_named_and_reaches_tables_and_ranges():
    estimate = cs.estimate_effect(DATA, "X", "Y", "Z", reliability=RELIABILITY)
    assert estimate.low < 0.5 < estimate.high < cs.estimate_effect(DATA, "X", "Y", "Z").low
    assert estimate.estimator == "error-corrected least squares" and "Z (0.5)" in estimate.notes[0]
    table = cs.recover_effect(MODEL, DATA.rename(columns=str.lower), "X", "Y", reliability={"z": 0.5})
    assert table.query("valid").slope.tolist() == pytest.approx([estimate.slope] * 2)
    slopes = cs.effect_range(cs.to_cpdag(MODEL), DATA, "X", "Y", reliability=RELIABILITY).table.slope
    assert pytest.approx(estimate.slope) in slopes.tolist()


def test_error_free_covariates_keep_their_categories_and_curves():
    rng = np.random.default_rng(0)
    (age, true_z, *noise), region = rng.standard_normal((5, 3000)), rng.integers(4, size=3000)
    confounding = true_z + age**2 + np.array([0, 2, -1, 1])[region]
    x = confounding + noise[0]
    data = pd.DataFrame({"X": x, "Y": 0.5 * x + confounding + noise[1], "Z": true_z + noise[2], "age": age})
    arguments = data.assign(region=np.array([*"abcd"])[region]), "X", "Y", ["region", "age", "Z"]
    estimate = cs.estimate_effect(*arguments, reliability=RELIABILITY)
    assert (
        estimate.low
        < 0.5
        < estimate.high
        < cs.estimate_effect(*arguments, reliability=RELIABILITY, estimator="linear").low
    )
    with pytest.raises(cs.CausalSimError, match="region holds unordered categories"):
        cs.estimate_effect(*arguments, reliability={"region": 0.9})


def test_a_reliability_that_causes_no_bias_changes_nothing():
    assert cs.estimate_effect(DATA, "X", "Y", "Z", reliability={"Y": 0.7, "Z": 1}) == cs.estimate_effect(
        DATA, "X", "Y", "Z"
    )


def test_too_low_a_reliability_gives_no_estimate():
    for function in (cs.estimate_effect, cs.sensitivity):
        with pytest.raises(cs.CausalSimError, match="reliability of Z is too low"):
            function(DATA, "X", "Y", "Z", reliability={"Z": 0.1})
    table = cs.recover_effect(MODEL, DATA, "X", "Y", reliability={"Z": 0.1}).query("valid")
    assert table.slope.isna().all() and table.failure.str.startswith("the reliability of Z is too low").all()


def test_the_interval_is_unbounded_if_the_true_regressors_may_be_collinear():
    few_rows = cs.Covariance(POPULATION.matrix, 40)
    assert cs.estimate_effect(few_rows, "X", "Y", "Z", reliability={"Z": 0.3})[1:] == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("reliability", "message"), [({"W": 0.5}, "names W"), ({"Z": 0}, "above 0"), ({"Z": 2}, "of Z"), (0.5, "must map")]
)
def test_invalid_reliabilities_are_refused(reliability, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.estimate_effect(DATA, "X", "Y", reliability=reliability)


def test_sensitivity_is_that_of_the_true_values_with_a_wider_interval():
    corrected = cs.sensitivity(POPULATION, "X", "Y", "Z", reliability=RELIABILITY)
    true = cs.sensitivity(cs.Covariance(MODEL.covariance(), 4000), "X", "Y", "Z")
    assert corrected.robustness_value == pytest.approx(true.robustness_value)
    assert corrected.bound("Z", 0.3)[1:] == pytest.approx(true.bound("Z", 0.3)[1:])
    assert corrected.robustness(alpha=0.05) < true.robustness(alpha=0.05)
    _, low, high = cs.estimate_effect(POPULATION, "X", "Y", "Z", reliability=RELIABILITY)
    assert 2 * 1.96 * corrected.error == pytest.approx(high - low, rel=0.01)
    assert corrected.adjusted(0, 0).high - 0.5 == pytest.approx(1.96 * corrected.error, rel=0.01)


def test_a_reliability_does_not_bypass_the_overlap_check():
    table, graph = read_lalonde_with_cps_controls(), cs.Graph.parse("treat --> re78")
    graph = cs.Graph([*graph.edges, *((name, child) for name in LALONDE_COVARIATES for child in graph.nodes)])
    answer = answer_effect_query(graph, table, "treat", "re78", reliability={"re75": 0.99})
    assert answer.overlap and answer.table.query("valid").slope.isna().all()
    assert "no estimate of the effect" in answer.summary and "do not overlap" in answer.summary
    trial = cs.estimate_effect(
        read_data_set("nsw_mixtape"), "treat", "re78", ["age", "re75"], reliability={"re75": 0.9}
    )
    assert trial.estimator == "error-corrected least squares" and 0 < trial.low < 1794 < trial.high
