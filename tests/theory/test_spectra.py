import numpy as np
import pytest

import causalsim as cs
from tests import reference


def test_partial_correlations_match_regression_residuals():
    data = reference.generate_model(2).sample(300)
    rest = np.column_stack([np.ones(300), data.drop(columns=["V2", "V4"])])
    pair = data[["V2", "V4"]].to_numpy()
    residuals = pair - rest @ np.linalg.lstsq(rest, pair)[0]
    assert cs.partial_correlation(data.cov()).loc["V2", "V4"] == pytest.approx(np.corrcoef(residuals.T)[0, 1])


def test_a_stack_matches_its_members_one_by_one():
    stack = cs.explicit_ensemble(6, draws=20)
    for index in range(20):
        matrix = cs.partial_correlation(reference.compute_covariance(stack.weights[index], stack.omega[index]))
        assert stack.partial[index] == pytest.approx(-np.linalg.eigvalsh(matrix))
        assert stack.noise[index, ::-1] == pytest.approx(np.linalg.eigvalsh(cs.noise_correlation(stack.omega[index])))


def test_the_twin_changes_only_the_diagonal():
    assert cs.dominant_twin(np.array([[9.0, -2], [-2, 5]])).tolist() == [[3, -2], [-2, 3]]


@pytest.mark.parametrize("max_weight", [0.0, 0.5, 3.0])
def test_the_proved_bounds_hold(max_weight):
    explicit = cs.explicit_ensemble(max_weight=max_weight, loading_sd=0.5, loading_fill=0.2)
    twin = explicit.twin()
    assert twin.noise.max() <= 2
    assert explicit.partial.max() <= 12
    assert (twin.partial[:, 0] <= twin.repaired_bound).all()


def test_bounds_by_hand():
    spectra = cs.Spectra([[0, 0], [-2, 0]], np.eye(2))
    assert (spectra.paper_bound, spectra.repaired_bound) == pytest.approx((6, 2 * (3 + 2 * np.sqrt(2))))
    assert np.isnan(cs.Spectra(np.zeros((2, 2)), [[1, 2], [2, 9]]).repaired_bound)


@pytest.mark.parametrize(
    ("causes", "sd", "fill", "dominant", "explicit"),
    [
        (3, 1, 0.4, (1.9, 0.26, 1.8), (2.0, 0.14, 2.6)),
        (8, 3, 0.6, (1.9, 0.30, 1.8), (3.7, 0.015, 3.4)),
        (11, 5, 1.0, (1.9, 0.32, 1.7), (6.8, 0.006, 3.1)),
    ],
)
def test_three_regimes_match_an_independent_implementation(causes, sd, fill, dominant, explicit):
    stack = cs.explicit_ensemble(hidden_causes=causes, loading_sd=sd, loading_fill=fill)
    for spectra, expected in ((stack.twin(), dominant), (stack, explicit)):
        medians = np.median([spectra.partial[:, 0], spectra.partial[:, -1], spectra.noise[:, 0]], axis=1)
        assert medians == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("matrix", [np.ones((2, 2)), np.ones((2, 3)), [[1, 0.5], [0, 1]], [[np.nan]]])
def test_bad_matrices(matrix):
    with pytest.raises(cs.CausalSimError, match="Σ"):
        cs.partial_correlation(matrix)
