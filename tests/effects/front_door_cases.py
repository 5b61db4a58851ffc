"""Front doors with a known effect. The tests and `benchmarks.adjustment` both measure coverage on them."""

import numpy as np
import pandas as pd

import causalsim as cs

GRAPH = "X --> M --> Y; X <-- U --> Y"
# The mean of the outcome, from the mediator, the hidden confounder and the covariate.
OUTCOME_MEANS = {
    "linear": lambda m, u, c: 0.7 * m + u + c,
    "square": lambda m, u, c: m**2 + u + c,
    "weak square": lambda m, u, c: 0.7 * m + 0.05 * m**2 + u + c,
    "exponential": lambda m, u, c: np.exp(m / 2) + u + c,
    "sine": lambda m, u, c: np.sin(1.5 * m) + u + c,
    "kink": lambda m, u, c: np.abs(m - 1) + u + c,
    "confounder product": lambda m, u, c: m * (1 + u) + c,
    "confounder times square": lambda m, u, c: 0.3 * m**2 * (1 + u) + c,
    "covariate product": lambda m, u, c: m * (1 + c) + u,
}


def sample_front_door(outcome_mean, n, seed, *, binary=True, covariate=False, shift=2.0, randomized=False):
    """Return a table with M = `shift` X + noise. With `randomized`, X is independent of U, given C if continuous."""
    rng = np.random.default_rng(seed)
    u, c, independent_u, *noise = rng.standard_normal((6, n))
    c *= 0.5 * covariate
    x = (independent_u if randomized else u) + noise[0] + (0 if randomized and binary else c)
    x = (x > 1.5).astype(float) if binary else x / 2 + 0.5
    m = shift * x + c + noise[1]
    table = pd.DataFrame({"X": x, "M": m, "Y": OUTCOME_MEANS[outcome_mean](m, u, c) + noise[2]})
    return table.assign(C=c) if covariate else table


def compute_true_effect(outcome_mean, **options):
    """Return the least-squares slope in a randomized experiment of two million rows."""
    table = sample_front_door(outcome_mean, 2_000_000, 0, randomized=True, **options)
    return cs.slope(table.cov(), "X", "Y", table.columns[3:])


def estimate_front_door(table, **options):
    dag = cs.Graph.parse(GRAPH + "; C --> X; C --> M; C --> Y" * ("C" in table))
    return cs.recover_effect(dag, table, "X", "Y", hidden="U", **options).set_index("way").loc["Front door"]
