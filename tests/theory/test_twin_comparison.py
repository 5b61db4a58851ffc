import numpy as np
import pytest

import causalsim as cs
from causalsim.plots.spectra_charts import plot_spectra
from causalsim.theory.twin_comparison import compare_with_twin


def compare_with_own_twin(explicit):
    return compare_with_twin(explicit, explicit.twin())


def test_twin_narrows_a_one_factor_spectrum_as_in_closed_form():
    # With correlation r throughout, R̃'s magnitudes are 1 + t and 1 − 7t, where t = r / (1 + 6r).
    result = compare_with_own_twin(cs.Spectra(np.zeros((8, 8)), 4 + np.eye(8)))
    assert result[:3] == (True, False, "narrower")
    assert "from 0.0345 to 1.14 in magnitude, and the twin's from 0.472 to 1.08" in result.explanation
    assert "the largest is 6.6, and the twin's 1.97" in result.link


def test_explanation_omits_dominance_when_omega_is_already_dominant():
    diagonal = compare_with_own_twin(cs.Spectra([[0, 0], [2, 0]], np.diag([1, 0.2])))
    assert not diagonal.is_confounded and "twin" not in diagonal.explanation
    dominant = compare_with_own_twin(cs.Spectra(np.zeros((2, 2)), [[0.3, 0.2], [0.2, 0.3]]))
    assert dominant[:3] == (True, True, "narrower")
    assert "dominant already" in dominant.explanation and "Making" not in dominant.explanation


def test_edges_are_mentioned_only_if_there_are_any():
    assert "spread comes from the edges" in compare_with_own_twin(cs.Spectra([[0, 0], [2, 0]], np.eye(2))).explanation
    ensembles = [cs.explicit_ensemble(3, hidden_causes=count, max_weight=0, draws=100) for count in (0, 1, 2)]
    models = [cs.Spectra(np.zeros((3, 3)), omega) for ensemble in ensembles for omega in ensemble.omega]
    for result in map(compare_with_own_twin, [*ensembles, *models]):
        assert "edge" not in result.explanation + result.link


@pytest.mark.parametrize("p", [2, 3, 4])
def test_the_order_reverses_with_few_variables(p):
    explicit = cs.explicit_ensemble(p, draws=300)
    result = compare_with_own_twin(explicit)
    lowered = np.mean([np.diag(omega) > 1 + abs(omega).sum(1) - np.diag(omega) for omega in explicit.omega])
    assert result.effect == "wider"
    assert f"only {p} variables" in result.explanation and f"lowers {lowered:.0%}" in result.explanation


@pytest.mark.parametrize("weight", [0, 2, 100, 1e5])
def test_spectrum_chart_has_integer_ranks_and_3_to_11_ticks(weight):
    layout = plot_spectra({"": cs.Spectra([[0, 0], [weight, 0]], np.eye(2))}).layout
    low, high = layout.yaxis.range
    assert layout.xaxis.dtick == 1
    assert 3 <= sum(low <= np.log10(tick) <= high for tick in layout.yaxis.tickvals) <= 11
