import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.effects.simulation import simulate_sensitivity
from tests import reference

SENSEMAKR_REFERENCE = reference.load_json("sensemakr.json")
TABLE = pd.DataFrame(SENSEMAKR_REFERENCE["data"])


@pytest.mark.parametrize("data", [TABLE, cs.Covariance(TABLE.cov(), len(TABLE))])
@pytest.mark.parametrize("case", SENSEMAKR_REFERENCE["cases"])
def test_results_match_sensemakr(case, data):
    result = cs.sensitivity(data, case["treatment"], case["outcome"], case["given"])
    for name in ("slope", "error", "df", "partial_r2"):
        assert getattr(result, name) == pytest.approx(case[name])
    assert result.robustness_value == pytest.approx(case["robustness"][0][2])
    for share, alpha, value in case["robustness"]:
        assert result.robustness(share=share, alpha=alpha) == pytest.approx(value)
    for covariate, times, reduce, expected in case["bounds"]:
        _, a, b, slope = result.bound(covariate, times, reduce=reduce)
        assert [a, b, slope, *result.adjusted(a, b, reduce=reduce)[1:]] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [12, 60])
def test_the_robustness_value_is_the_least_bound_on_both_sides_that_overturns_the_test(rows):
    result = cs.sensitivity(cs.Covariance(pd.DataFrame([[1, 0.9], [0.9, 1]], [*"XY"], [*"XY"]), rows), "X", "Y")
    value = result.robustness(alpha=0.05)
    lowest = [min(result.adjusted(a, b).low for b in np.linspace(0, a, 200)) for a in (value - 0.02, value + 0.02)]
    assert lowest[0] > 0 > lowest[1]


@pytest.mark.parametrize("hidden", [["U"], ["U", "V"]])
@pytest.mark.parametrize("seed", range(4))
def test_the_contour_at_the_true_confounder_is_the_slope_adjusted_for_it(seed, hidden):
    model = cs.Model.from_dag(cs.Graph.parse("X --> Y; X <-- U --> Y; X <-- V --> Y; U <-- C --> Y"), seed=seed)
    result, truth = simulate_sensitivity(model.hide(hidden), "X", "Y", ["C"], n=300, seed=seed)
    adjusted = cs.estimate_effect(model.sample(300, seed=seed), "X", "Y", ["C", *hidden]).slope
    contour = result.adjusted_slope(truth.with_treatment, truth.with_outcome, reduce=result.is_reduced_by(truth))
    assert [truth.slope, contour] == pytest.approx([adjusted] * 2)


def test_invalid_arguments_are_rejected():
    result = cs.sensitivity(TABLE, "X", "Y", ["A"])
    for call, message in [
        (lambda: result.bound("B"), "adjusted for: A"),
        (lambda: result.bound("A", 100), "more than all of X"),
        (lambda: result.adjusted(1, 0.5), "partial R²"),
        (lambda: cs.sensitivity(cs.Covariance(TABLE.cov(), 3), "X", "Y"), "at least 4"),
    ]:
        with pytest.raises(cs.CausalSimError, match=message):
            call()
