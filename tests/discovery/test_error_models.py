import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.discovery.error_models import resolve_error_model

ERROR_MODEL_METHODS = [name for name, method in cs.METHODS.items() if method.takes("error_model")]
DATA = cs.block_model(2, 4, seed=1).sample(3000, error_variance=0.25)
RESCALED = DATA.assign(A2=DATA.A2 / 100)


def rescale_column(data, index, factor):
    name = data.columns[index % data.shape[1]]
    return data.assign(**{name: data[name] * factor})


@pytest.mark.parametrize("method", ERROR_MODEL_METHODS)
def test_a_rescaled_column_gives_the_share_fit_and_the_settings_reproduce_it(method):
    fit, expected = cs.discover(RESCALED, method), cs.discover(DATA, method, error_model="share")
    assert (fit.graph, fit.error_variance) == (expected.graph, pytest.approx(expected.error_variance))
    assert (fit.error_model, fit.settings["error_model"], fit.error_status) == ("share", "share", "estimated")
    assert cs.discover(RESCALED, fit.method, **fit.settings).graph == fit.graph
    assert cs.discover(RESCALED, method, error_model="equal").error_model == "equal"
    assert cs.discover(DATA, method).settings["error_model"] == "equal"


@pytest.mark.parametrize(("method", "seed_count"), [("frugal_pc", 30), ("frugal_fci", 30), ("frugal_search", 20)])
def test_dividing_a_column_by_100_raises_the_shd_by_at_most_30_percent(method, seed_count):
    original_shd = rescaled_shd = 0
    for seed in range(seed_count):
        trial = cs.Trial(cs.Scenario(seed=seed))
        original_shd += trial.mistakes(cs.discover(trial.data, method))
        rescaled_shd += trial.mistakes(cs.discover(rescale_column(trial.data, seed, 0.01), method))
    assert rescaled_shd <= 1.3 * original_shd


@pytest.mark.parametrize("factor", [1e-100, 1 / 100, 1 / 10, 1 / 3, 3, 10, 100, 1e100])
def test_a_column_in_another_unit_selects_share(factor):
    for seed in range(16):
        data = cs.block_model(seed=seed).sample(1000, error_variance=0.25, seed=seed)
        assert resolve_error_model(rescale_column(data, seed, factor), {}) == "share"


@pytest.mark.parametrize(("variable_count", "max_parents"), [(3, 1), (10, 1), (20, 2), (40, 4)])
@pytest.mark.parametrize("error_variance", [0, 0.25, 1])
def test_the_papers_setting_selects_equal(variable_count, max_parents, error_variance):
    for seed in range(200, 220):
        data = cs.indegree_model(variable_count, max_parents, seed=seed).sample(500, error_variance=error_variance)
        assert resolve_error_model(data, {"error_model": "auto"}) == "equal"


def test_near_collinearity_does_not_hide_a_change_of_unit():
    duplicated = RESCALED.assign(copy=DATA.B1 + 0.005 * np.random.default_rng(0).normal(size=len(DATA)))
    assert resolve_error_model(duplicated, {}) == "share"


@pytest.mark.parametrize("names", [["A2"], list(DATA)])
def test_the_unit_of_a_column_with_known_reliability_is_ignored(names):
    knowledge = cs.Knowledge(reliability=dict.fromkeys(names, 0.9))
    assert cs.frugal_pc(RESCALED, knowledge=knowledge).error_model == "equal"


def test_a_known_error_variance_is_never_read_as_a_share():
    fit = cs.pc(RESCALED, error_variance=1e-5)
    assert (fit.error_model, fit.error_summary) == ("equal", "η² = 0.00001")


@pytest.mark.parametrize(
    ("data", "study", "options", "expected"),
    [
        (RESCALED, cs.bootstrap, {}, "share"),
        (DATA, cs.bootstrap, {}, "equal"),
        (RESCALED, cs.perturbation_study, {"share": 0.1}, "share"),
        (DATA, cs.perturbation_study, {"share": 0.1}, "equal"),
        (RESCALED, cs.perturbation_study, {}, "equal"),
        (RESCALED, cs.perturbation_study, {"error_model": "share"}, "share"),
    ],
)
def test_all_runs_of_a_stability_study_use_one_error_model(data, study, options, expected, monkeypatch):
    error_models = set()

    def record_error_model(*arguments, **settings):
        error_models.add(settings["error_model"])
        return cs.discover(*arguments, **settings)

    monkeypatch.setattr("causalsim.discovery.stability.discover", record_error_model)
    study(data, "frugal_pc", repeats=3, **options)
    assert error_models == {expected}


@pytest.mark.parametrize("errors", ["common", "separate"])
@pytest.mark.parametrize("error_model", ["equal", "share"])
def test_a_sweep_reports_a_variance_under_either_error_model(errors, error_model):
    scenario = cs.Scenario(blocks=2, n=50_000, error_variance=0.5)
    axes = {"error_model": [error_model], "errors": [errors]}
    row = cs.sweep(scenario, axes, ["frugal_search"], repeats=1, jobs=1).iloc[0]
    fit = cs.Trial(scenario.replace(seed=row.seed)).run("frugal_search", errors=errors, error_model=error_model)
    is_identified = pd.Series(fit.error_variance, fit.graph.nodes).notna()
    expected = pd.Series(dict(fit.model_errors))[is_identified].mean()
    assert (row.estimated_error_variance, row.error_variance_error) == pytest.approx((expected, expected - 0.5))
    assert expected == pytest.approx(0.5, abs=0.05)
