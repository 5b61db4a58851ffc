import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from tests import reference


def test_covariance_and_implicit_form_match_the_matrix_formula():
    for seed in range(60):
        model = reference.generate_model(seed, nodes=9, hidden=seed % 5, standardize=seed % 2 == 0)
        full_covariance = reference.compute_covariance(model.weights, np.diag(list(model.noise_variance.values())))
        expected = full_covariance[len(model.hidden) :, len(model.hidden) :]
        assert model.covariance().to_numpy() == pytest.approx(expected, abs=1e-10)
        assert reference.compute_covariance(*model.implicit()) == pytest.approx(expected, abs=1e-10)


def test_standardising_scales_each_node_before_its_children_use_it():
    model = cs.Model(cs.Graph.parse("A --> B --> C"), {("A", "B"): 1, ("B", "C"): 2}).standardized()
    assert list(model.coefficients.values()) == pytest.approx([1 / np.sqrt(2), 2 / np.sqrt(5)])
    assert np.diag(cs.block_model(seed=3).covariance()) == pytest.approx(1)


@pytest.mark.parametrize("error", [0.0, 0.5, [0.1, 0.2, 0.3, 0.4, 0.5], {"V3": 1.0}])
def test_samples_have_the_exact_covariance(error):
    model = reference.generate_model(1)
    data = model.sample(200_000, error_variance=error)
    assert tuple(data.columns) == model.observed
    assert data.cov().to_numpy() == pytest.approx(model.covariance(error_variance=error).to_numpy(), abs=0.02)


def test_each_sampling_setting_changes_only_what_it_names():
    model = cs.block_model()
    clean, low, high = (model.sample(50, error_variance=error, seed=4) for error in (0, 0.25, 1))
    pd.testing.assert_frame_equal(high - clean, 2 * (low - clean))
    pd.testing.assert_frame_equal(model.sample(80, error_variance=1, seed=4).head(50), high)
    pd.testing.assert_frame_equal(model.hide("B2").sample(50, error_variance=1, seed=4), high.drop(columns="B2"))
    assert not model.sample(50, seed=5).equals(clean)


def test_hiding():
    model = cs.block_model(confounders=3)
    assert model.hide(positions=[1]).hidden == model.confounders[1:2]
    assert model.hide("A1").hide(blocks="C").hidden == ("A1", "C1", "C2", "C3", "C4")
    assert model.hide("A1").reveal() == model


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda model: model.hide("Q"), "no node 'Q'"),
        (lambda model: model.hide(positions=[99]), "position 99"),
        (lambda model: model.hide(blocks=["Z"]), "no block 'Z'"),
        (lambda model: model.sample(10, error_variance=-1), "error variance must be at least 0"),
        (lambda model: model.sample(10, error_variance=[1, 2]), "each of the 16"),
        (lambda model: model.sample(10**9), "limit"),
        (lambda model: cs.Model(model.dag, {}), "Each edge needs one weight"),
        (lambda model: cs.Model.from_dag(cs.Graph.parse("A <-> B")), "A <-> B"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(cs.CausalSimError, match=message):
        action(cs.block_model())


@pytest.mark.parametrize("use", [cs.Model.covariance, lambda model: model.sample(10)])
def test_overflow_is_an_error(use):
    with pytest.raises(cs.CausalSimError, match="overflows"):
        use(cs.block_model(1, 200, micro_density=1, weights=cs.Wishart(100), standardize=False))
