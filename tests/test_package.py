import subprocess
import sys

import numpy as np
import pytest

import causalsim as cs


def test_heavy_libraries_load_only_when_used():
    script = """
import sys, causalsim as cs
cs.to_pag(cs.Scenario().model().dag), cs.Scenario().sample(), cs.explicit_ensemble(draws=2)
print(*{"numba", "plotly", "pyvis", "streamlit"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


MODEL = cs.Scenario(seed=17).model()
DATA = MODEL.sample(200)


def test_a_masked_value_is_a_missing_value():
    masked = np.ma.masked_greater(DATA.to_numpy(), 2)
    fit, expected = cs.pc(masked), cs.pc(masked.filled(np.nan))
    assert (fit.graph, fit.reading_summary) == (expected.graph, expected.reading_summary)
    assert f"{masked.mask.any(axis=1).sum()} incomplete rows" in fit.reading_summary


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: cs.compare(MODEL.dag, cs.pc(DATA)), "Its .graph is one"),
        (lambda: cs.to_mag(cs.Scenario()), "dag must be a Graph, a Model or a Diagram, not a Scenario"),
        (lambda: cs.Health(cs.Scenario()), "must be a Model"),
        (lambda: cs.Health(MODEL, n=3), "n must be at least"),
        (lambda: cs.varsortability(DATA, MODEL.dag), "covariance matrix"),
        (lambda: cs.slope(DATA, "A1", "A2"), "covariance matrix"),
        (lambda: cs.estimate_effect(DATA.assign(k=0.1), "k", "A1"), "Constant columns.*leave out k"),
        (lambda: cs.independence_test(DATA.assign(k=2 * DATA.A1), "A1", "k"), "A1 and k are duplicates"),
        (lambda: cs.discover(DATA, "fci", error_variance=0.25), "Only pc"),
        (lambda: cs.Scenario(micro_density=DATA.var()), "labelled series"),
        (lambda: cs.sweep(cs.STUDIES["sun"], repeats=1), "repeats cannot be given with a Study"),
        (lambda: cs.Graph([1, 2]), "two names"),
        (lambda: MODEL.sample(5, do=["A1"]), "do must be"),
    ],
)
def test_invalid_arguments_raise_causalsim_error(invalid_call, message):
    with pytest.raises(cs.CausalSimError, match=message):
        invalid_call()
