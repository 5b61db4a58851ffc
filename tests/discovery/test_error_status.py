import math

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.stats.number_format import format_number

CHAIN = cs.Model.from_dag(cs.Graph.parse("A --> B --> C --> D"))
METHODS = ["frugal_pc", "frugal_fci", "anchored_sp", "frugal_search"]


def sample_survey(seed, n=2000):
    """Six five-point answers that all measure one attitude."""
    rng = np.random.default_rng(seed)
    answers = 3 + 0.8 * rng.normal(size=(n, 1)) + rng.normal(0, 0.7, (n, 6))
    return pd.DataFrame(answers.round().clip(1, 5), columns=list("ABCDEF"))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("data", [np.random.default_rng(0).normal(size=(1000, 5)), CHAIN.sample(2000)])
@pytest.mark.parametrize("errors", ["auto", "common"])
def test_independent_or_error_free_columns_give_no_evidence(method, data, errors):
    fit = cs.discover(data, method, error_model="share", errors=errors)
    assert (fit.error_summary, fit.error_variance, fit.fitted_at) == ("no evidence of error", 0, 0)


@pytest.mark.parametrize("method", METHODS)
def test_survey_data_give_a_bound_and_no_estimate(method):
    data = sample_survey(0)
    fit = cs.discover(data, method, error_model="share")
    bound = np.linalg.eigvalsh(data.corr())[0] / (1 - math.sqrt(6 / 2000)) ** 2
    assert (fit.error_status, fit.error_bound) == ("not determined", pytest.approx(bound))
    assert math.isnan(fit.error_variance) and math.isnan(fit.mean_error_variance)
    assert fit.error_summary == f"error not determined (noise share ≤ {format_number(100 * bound)}%)"
    assert 0 < fit.fitted_at < bound


def test_no_evidence_reports_the_highest_tied_error():
    pair = cs.Covariance([[1, 0.5], [0.5, 1]], 1000)
    assert cs.frugal_pc(pair).remarks == ("No evidence of error does not rule it out: η² = 0.495 leaves as few edges.",)


def test_an_assumed_error_is_not_reported_as_estimated():
    fit = cs.frugal_pc(sample_survey(0), error_model="share")
    assumed = fit.at(fit.fitted_at)
    assert (assumed.graph, assumed.error_status, assumed.error_variance) == (fit.graph, "assumed", fit.fitted_at)
    assert cs.frugal_pc(sample_survey(0), grid=1).error_status == "assumed"


def test_the_bound_holds_where_the_sample_ceiling_does_not():
    fits = [cs.frugal_pc(cs.indegree_model(12, 2, seed=s).sample(200, error_variance=1, seed=s)) for s in range(20)]
    bounded = [fit for fit in fits if fit.error_status == "not determined"]
    assert min(fit.grid.values[-1] for fit in bounded) < 1 < min(fit.error_bound for fit in bounded)


def test_an_undetermined_error_is_nan_in_resamples_and_perturbations():
    assert np.isnan(cs.bootstrap(sample_survey(0), repeats=3, error_model="share").error_variances).all()
    assert cs.perturbation_study(sample_survey(0), "frugal_pc", repeats=2).error_variance_rise.isna().all()


def test_the_bound_is_not_below_the_error_that_the_graph_assumes():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 2)) @ rng.normal(0, 0.5, (2, 8)) + rng.normal(size=(5000, 8))
    data = pd.DataFrame(rows, columns=list("ABCDEFGH"))
    # Without the strongest edge, the fitted graph leaves room for more error than the sample does.
    fit = cs.frugal_search(data, errors="common", error_model="share", knowledge=cs.Knowledge(apart=[("E", "G")]))
    sample_bound = np.linalg.eigvalsh(data.corr())[0] / (1 - math.sqrt(8 / 5000)) ** 2
    assert sample_bound < fit.fitted_at <= fit.error_bound
