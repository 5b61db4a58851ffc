"""Tables whose confounding is no straight line. The tests and `benchmarks.adjustment` both measure coverage on them."""

import numpy as np
import pandas as pd
from scipy.special import expit

import causalsim as cs

EFFECT = 0.5
COVARIATES = ["A", "B", "G"]
_CATEGORY_MEANS = np.array([0.0, 1.5, -1.0, 0.8, -1.4, 1.1, -0.6])
# The part of the covariates that causes both the treatment and the outcome.
CONFOUNDING = {
    "linear": lambda a, b, g: 0.6 * a + 0.5 * b,
    "product": lambda a, b, g: 0.8 * a * b,
    "curve": lambda a, b, g: 0.6 * (a**2 - 1),
    "wave": lambda a, b, g: np.sin(2 * a) + 0.5 * np.abs(b),
    "seven codes": lambda a, b, g: _CATEGORY_MEANS[g],
}


def sample_case(confounding, n, seed, *, binary=False, varying=False, missing_outcome=False, extra_count=0):
    """Return a table in which the average effect of X on Y is `EFFECT`. With `varying`, the effect depends on A."""
    rng = np.random.default_rng(seed)
    a, b, noise, outcome_noise, *extra = rng.standard_normal((4 + extra_count, n))
    g = rng.integers(7, size=n)
    shared = CONFOUNDING[confounding](a, b, g)
    x = (rng.random(n) < expit(shared - varying)).astype(float) if binary else shared + noise
    y = (EFFECT + varying * a) * x + shared + outcome_noise
    if missing_outcome:
        y[rng.random(n) < expit(a - 1)] = np.nan
    return pd.DataFrame({"X": x, "Y": y, "A": a, "B": b, "G": g} | {f"E{i}": e for i, e in enumerate(extra)})


def estimate_cases(confounding, n, seeds, estimator="flexible", **options):
    """Return one row of slope, low and high for each of `seeds`, adjusting for every covariate."""
    tables = (sample_case(confounding, n, seed, **options) for seed in seeds)
    return pd.DataFrame([cs.estimate_effect(t, "X", "Y", t.columns[2:], estimator=estimator) for t in tables])


def compute_coverage(estimates):
    return float(((estimates.low <= EFFECT) & (estimates.high >= EFFECT)).mean())


def sample_codes(level_count, n, seed, *, binary=False, strength=0.8):
    """Return a table confounded by the integer codes C, whose level means have the standard deviation `strength`."""
    rng = np.random.default_rng(seed)
    codes, (noise, outcome_noise) = rng.integers(level_count, size=n), rng.standard_normal((2, n))
    shared = strength * rng.standard_normal(level_count)[codes]
    x = (rng.random(n) < expit(shared)).astype(float) if binary else shared + noise
    return pd.DataFrame({"X": x, "Y": EFFECT * x + shared + outcome_noise, "C": codes + 1})
