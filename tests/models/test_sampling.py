import numpy as np
import pytest
from scipy import stats

import causalsim as cs

CHAIN = cs.Graph.parse("A --> B --> C")
WEIGHTS = {("A", "B"): 2.0, ("B", "C"): -1.0}
FAMILIES = {"gaussian": stats.norm(), "uniform": stats.uniform(), "laplace": stats.laplace(), "t": stats.t(5)}
FAMILIES |= {"exponential": stats.expon(), "gumbel": stats.gumbel_r()}


@pytest.mark.parametrize("noise", cs.NOISES)
def test_noise_has_its_shape_and_the_stated_variance(noise):
    values, family = cs.Model(CHAIN, WEIGHTS, [4, 1, 1], noise=noise).sample(20_000).A, FAMILIES[noise]
    assert stats.kstest(values / 2 * family.std() + family.mean(), family.cdf).pvalue > 0.001


def test_noise_can_vary_by_node():
    variances = cs.block_model(10, 10, noise_variance=(0.5, 2), standardize=False).noise_variance.values()
    assert (min(variances), max(variances)) == pytest.approx((0.5, 2), abs=0.05)
    assert cs.Model(CHAIN, WEIGHTS, noise={"A": "exponential"}).sample(1000).A.min() >= -1


def test_a_mechanism_acts_on_each_parent():
    linear, squared = (cs.Model(CHAIN, WEIGHTS, mechanism=form).sample(50) for form in ("linear", np.square))
    assert (squared.C + squared.B**2).tolist() == pytest.approx((linear.C + linear.B).tolist())


@pytest.mark.parametrize("mechanism", cs.MECHANISMS)
def test_nonlinear_models_are_standardised_too(mechanism):
    assert cs.block_model(mechanism=mechanism).sample(50_000, seed=1).std().to_numpy() == pytest.approx(1, abs=0.04)


def test_an_intervention_changes_only_descendants():
    model = cs.Model(CHAIN, WEIGHTS)
    observational, interventional = model.sample(100), model.sample(100, do={"B": 3})
    assert interventional.A.equals(observational.A)
    assert set(interventional.B) == {3}
    assert (interventional.C + 3).tolist() == pytest.approx((observational.C + observational.B).tolist())


def test_an_experiment_estimates_the_total_effect():
    model = cs.Model.from_dag(cs.Graph.parse("X --> M --> Y; X <-- U --> Y")).hide("U")
    _, low, high = cs.experimental_effect(model, "X", "Y")
    assert low < cs.total_effect(model, "X", "Y") < high < low + 0.04


@pytest.mark.parametrize(
    "exact",
    [
        cs.Model.covariance,
        cs.Model.implicit,
        cs.equivalent_system,
        lambda model: cs.total_effect(model, "A", "C"),
        lambda model: cs.treks(model, "A", "C"),
    ],
)
def test_a_nonlinear_model_refuses_linear_answers(exact):
    with pytest.raises(cs.CausalSimError, match="nonlinear"):
        exact(cs.Model(CHAIN, WEIGHTS, mechanism="tanh", hidden="B"))


@pytest.mark.parametrize(
    ("options", "do", "message"),
    [
        ({"mechanism": np.log}, {}, "mechanism.*on A"),
        ({"noise": "pink"}, {}, "noise"),
        ({}, {"Q": 1}, "'Q'"),
        ({}, {"A": [1, 2]}, "do needs"),
    ],
)
def test_bad_input(options, do, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.Model(CHAIN, WEIGHTS, **options).sample(20, do=do)
