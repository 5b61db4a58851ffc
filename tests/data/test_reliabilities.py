"""A true reliability is fitted even where sampling noise makes it too low for the sample's correlations."""

from itertools import count, islice

import numpy as np
import pytest

import causalsim as cs
from causalsim.data.summary import summarize_data

WEIGHTS = {("A", "B"): 4.0, ("B", "C"): 4.0, ("D", "E"): 1.0}
MODEL = cs.Model(cs.Graph(WEIGHTS), WEIGHTS)
KNOWLEDGE = cs.Knowledge(reliability=dict.fromkeys("ABCDE", 0.7))
ERRORS = {name: MODEL.covariance()[name][name] * 3 / 7 for name in "ABCDE"}
METHOD_NAMES = [name for name, method in cs.METHODS.items() if method.takes("knowledge") and not method.needs]


def list_infeasible_samples(sample_count):
    """Return samples whose correlation matrix is indefinite once the true error shares are subtracted."""
    samples = (MODEL.sample(500, error_variance=ERRORS, seed=seed) for seed in count())
    return list(islice((data for data in samples if np.linalg.eigvalsh(data.corr())[0] < 0.3), sample_count))


def test_shares_are_stated_for_likelihoods_and_scaled_just_enough_for_tests():
    for data in list_infeasible_samples(50):
        summary = summarize_data(data).with_knowledge(KNOWLEDGE)
        assert summary.known_error_shares == pytest.approx([0.3] * 5)
        assert summary.feasible_error_shares == pytest.approx([0.999 * np.linalg.eigvalsh(data.corr())[0]] * 5)
        assert np.linalg.eigvalsh(summary.corrected_correlation)[0] > 0


@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.parametrize("known", ["ABCDE", "BC"])
def test_every_method_fits_a_true_reliability(method, known):
    for data in list_infeasible_samples(3):
        fit = cs.discover(data, method, knowledge=KNOWLEDGE.restrict_to(known))
        assert ("D", "E") in fit.graph.pairs
        # Anchored-SP adds false edges to this nearly collinear model in feasible samples too.
        assert method == "anchored_sp" or not any(len({"D", "E"} & {*pair}) == 1 for pair in fit.graph.pairs)
        assert np.isfinite(fit.model.covariance()).all(axis=None)


def test_check_graph_keeps_its_level():
    samples = list_infeasible_samples(20)
    checks = [cs.check_graph(MODEL.dag, data, reliability=KNOWLEDGE.reliability) for data in samples]
    assert sum(check.verdict == "agrees" for check in checks) >= 17


@pytest.mark.parametrize(("n", "reliability"), [(500, 0.3), (10**6, 0.68), (np.inf, 0.69)])
def test_a_reliability_beyond_sampling_noise_is_refused(n, reliability):
    data = cs.Covariance(MODEL.covariance(error_variance=ERRORS), n)
    with pytest.raises(cs.KnowledgeError, match="too low"):
        cs.pc(data, knowledge=cs.Knowledge(reliability=dict.fromkeys("ABCDE", reliability)))
