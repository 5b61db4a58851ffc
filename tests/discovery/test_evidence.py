import numpy as np
import pytest
from scipy.stats import norm

import causalsim as cs
from tests import reference

DATA = reference.generate_model(3, nodes=9, density=0.4, hidden=1).sample(1500, error_variance=0.2)


@pytest.mark.parametrize("method", [cs.pc, cs.fci, cs.frugal_pc, cs.frugal_fci, cs.anchored_sp])
def test_each_pair_test_matches_its_definition_and_the_graph(method):
    fit = method(DATA)
    sigma = DATA.cov() - fit.error_variance * np.eye(8)
    for a, b, adjacent, given, correlation, p_value in fit.tests().itertuples(index=False):
        assert correlation == pytest.approx(reference.compute_partial_correlation(sigma, a, b, given))
        assert p_value == pytest.approx(reference.compute_p_value(sigma, 1500, a, b, given))
        assert adjacent == fit.graph.is_adjacent(a, b) == (p_value < 0.01)


def test_a_retained_edge_reports_its_highest_p_value():
    fit = cs.pc(DATA)
    for a, b in fit.graph.pairs:
        neighborhoods = [{name for name in DATA if fit.graph.is_adjacent(end, name)} - {a, b} for end in (a, b)]
        highest = max(
            reference.compute_p_value(DATA.cov(), 1500, a, b, given)
            for neighbors in neighborhoods
            for given in reference.iter_subsets(neighbors)
        )
        assert fit.test(a, b).p_value == pytest.approx(highest, rel=1e-6, abs=1e-200)


def compute_calibrated_p_value(measured, error, n, i, j, given):
    corrected, given = measured - np.diag(error), list(given)
    a, b = np.eye(len(measured))[[i, j]]
    for weights, end in ((a, i), (b, j)):
        weights[given] = -np.linalg.solve(corrected[np.ix_(given, given)], corrected[given, end])
    variance = ((a @ measured @ a) * (b @ measured @ b) + (a @ measured @ b) ** 2) / (n - len(given) - 1)
    return 2 * norm.sf(abs(a @ corrected @ b) / np.sqrt(variance))


def test_a_known_error_uses_the_calibrated_test():
    for seed in range(10):
        error = np.linspace(0.05, 0.4, 9)
        data = reference.generate_model(seed, nodes=9, density=0.5, hidden=0).sample(20_000, error_variance=error)
        fit, measured = cs.pc(data, error_variance=error), np.cov(data.T)
        expected = reference.compute_skeleton(
            data.columns,
            lambda *test: compute_calibrated_p_value(measured, error, 20_000, *test) > 0.01,  # noqa: B023
        )
        assert set(fit.graph.pairs) == expected
        test = fit.test("V0", "V8")
        given = [int(name[1]) for name in test.given]
        assert test.p_value == pytest.approx(compute_calibrated_p_value(measured, error, 20_000, 0, 8, given))


def test_an_impossible_known_error_is_named():
    with pytest.raises(cs.CausalSimError, match="below the measured variance, unlike that of V1"):
        cs.pc(DATA, error_variance=[5] + [0] * 7)
