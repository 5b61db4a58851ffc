import numpy as np
import pytest

import causalsim as cs
from causalsim.discovery.constraint import power
from tests import reference

MODEL = cs.Scenario(seed=17, hidden=2).model()


def get_flagged_checks(model, **options):
    table = cs.Health(model, **options).table()
    return set(table.index[table.verdict != "fine"])


def test_each_fault_raises_its_own_flag():
    assert get_flagged_checks(cs.block_model(seed=1)) == set()
    assert "rejection_rate" in get_flagged_checks(MODEL, error_variance=0.5)
    assert {"correlation_gap", "weakest_dependence"} <= get_flagged_checks(MODEL, n=50)
    assert "marginals" in get_flagged_checks(cs.block_model(noise="exponential"))
    assert "varsortability" in get_flagged_checks(cs.indegree_model())


def test_unscaled_wishart_weights_are_a_problem():
    for seed in range(10):
        table = cs.Health(cs.block_model(weights=cs.Wishart(), standardize=False, seed=seed)).table()
        assert set(table.verdict[["largest_weight", "variance_ratio"]]) == {"problem"}


def test_true_independencies_are_rejected_at_the_expected_rate():
    checks = [cs.Health(MODEL, n=300, seed=seed).check("rejection_rate") for seed in range(60)]
    assert np.mean([check.value for check in checks]) == pytest.approx(0.05, abs=0.015)
    assert {check.verdict for check in checks} == {"fine"}


def test_the_weakest_dependence_is_found_at_the_stated_rate():
    model = reference.generate_model(4, nodes=5, density=0.6, hidden=0)
    a, b, given, _, rows = cs.weakest_dependence(model.covariance(), model.dag)
    rejections = [
        cs.independence_test(model.sample(rows, seed=seed), a, b, given).p_value < 0.01 for seed in range(300)
    ]
    assert np.mean(rejections) == pytest.approx(0.8, abs=0.07)


def test_a_nonlinear_models_figures_are_marked_as_estimates():
    assert cs.Health(cs.block_model(mechanism="tanh")).check("condition_number").estimated


def test_only_collinearity_is_reported_as_collinearity():
    def raise_timeout(share):
        raise cs.CausalSimError("Out of time.")

    with pytest.raises(cs.CausalSimError, match="Out of time"):
        cs.Health(MODEL, progress=raise_timeout).check("weakest_dependence")
    copies = cs.Model(cs.Graph.parse("A --> B"), {("A", "B"): 1}, [1, 1e-30])
    assert "collinear" in cs.Health(copies).check("r2_sortability").finding


def test_a_large_search_is_subsampled_deterministically_and_reported(monkeypatch):
    mag = cs.to_mag(MODEL.dag, MODEL.hidden)
    full = cs.Health(MODEL, n=10**9).check("weakest_dependence")
    assert full.value == abs(cs.weakest_dependence(MODEL.covariance(), mag).correlation)
    assert full.verdict == "fine" and "cut down" not in full.finding
    monkeypatch.setattr(power, "STEP_BUDGET", 100_000)
    pairs, _ = power.plan_bounded_search(mag)
    subsampled = cs.Health(MODEL, n=10**9).check("weakest_dependence")
    assert subsampled == cs.Health(MODEL, n=10**9).check("weakest_dependence")
    correlations = [cs.weakest_dependence(MODEL.covariance(), mag, pairs=[pair]).correlation for pair in pairs]
    assert subsampled.value == min(map(abs, correlations)) >= full.value
    assert (
        subsampled.verdict == "caution" and f"a random {len(pairs)} of the {len(mag.edges)} edges" in subsampled.finding
    )


def test_a_hub_is_searched_to_a_limited_depth():
    star = cs.Model.from_dag(cs.Graph([("H", f"X{index}") for index in range(100)]))
    assert "given up to 20 variables" in cs.Health(star).check("weakest_dependence").finding
    with pytest.raises(cs.CausalSimError, match="does not join X1 and X2"):
        cs.weakest_dependence(star.covariance(), star.dag, pairs=[("X1", "X2")])
