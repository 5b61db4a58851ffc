"""Simulated tables with eight kinds of columns: 12 variables, one or two parents each, and weights of ±U[0.4, 0.9].

In the first six kinds a linear Gaussian model is recorded through a transform. In the last two, children respond to the
recorded values.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

import causalsim as cs

MISSING_SHARE = 0.12
# The transforms that each kind assigns to its columns in turn, and the share of the values that it loses.
KINDS = {
    "clean": (["identity"], 0.0),
    "log-normal": (["exp"], 0.0),
    "five-point": (["scale"], 0.0),
    "mixed": (["identity", "binary", "exp", "scale"], 0.0),
    "missing": (["identity"], MISSING_SHARE),
    "coarse and missing": (["binary", "scale", "binary", "scale", "scale", "identity"], MISSING_SHARE),
    "binary causes": (["identity"], 0.0),
    "exponential noise": (["identity"], 0.0),
}


def draw_table(kind: str, seed: int, p: int = 12, n: int = 1500) -> tuple[cs.Graph, pd.DataFrame]:
    """Return a DAG and its table. One `seed` gives the same weights for every `kind`."""
    rng, weights = np.random.default_rng(seed), np.zeros((p, p))
    for child in range(1, p):
        parents = rng.choice(child, min(rng.integers(1, 3), child), replace=False)
        weights[child, parents] = rng.uniform(0.4, 0.9, len(parents)) * rng.choice([-1, 1], len(parents))
    positions, names = rng.permutation(p), [f"V{index}" for index in rng.permutation(p)]
    values = rng.standard_normal((n, p))
    if kind == "exponential noise":
        values = rng.exponential(size=(n, p)) - 1
    for child in range(p):
        values[:, child] += values[:, :child] @ weights[child, :child]
        if kind == "binary causes" and positions[child] % 3 == 0:
            values[:, child] = 2 * _record(values[:, child], "binary", rng)
    transforms, missing_share = KINDS[kind]
    for index in range(p):
        values[:, index] = _record(values[:, index], transforms[positions[index] % len(transforms)], rng)
    values[rng.random((n, p)) < missing_share] = np.nan
    graph = cs.Graph([(names[parent], names[child]) for child, parent in np.argwhere(weights)], names)
    return graph, pd.DataFrame(values, columns=names)


def _record(column: np.ndarray, transform: str, rng: np.random.Generator) -> np.ndarray:
    scores = (column - column.mean()) / column.std()
    match transform:
        case "exp":
            return np.exp(scores)
        case "binary":
            return (scores > ndtri(rng.uniform(0.25, 0.75))).astype(float)
        case "scale":
            return 1.0 + np.digitize(scores, np.array([-1.2, -0.4, 0.4, 1.2]) + rng.uniform(-0.7, 0.7))
    return column
