"""Families of models with hidden causes, on which the accuracy of discovery is measured."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import causalsim as cs

UNIFORM, WIDE_WEIGHTS = cs.Uniform(), cs.Uniform(0.25, 1.0)
NETWORKS = ("ecoli70", "magic-niab")


def build_narrow_model(
    family: str, seed: int, p: int = 20, parents: int = 2, weights: cs.Uniform = UNIFORM
) -> cs.Model:
    """`roots` adds p/5 hidden roots with two or three children. `inner` hides 0.15 p nodes that have two or more."""
    rng, count = np.random.default_rng([seed, family == "inner"]), p // 5 if family == "roots" else round(0.15 * p)
    while True:
        base_model = cs.indegree_model(p + count * (family == "inner"), parents, seed=int(rng.integers(2**40)))
        if family == "roots" or len(base_model.confounders) >= count:
            break
    edges = list(base_model.coefficients)
    if family == "inner":
        hidden = rng.choice(base_model.confounders, count, replace=False).tolist()
    else:
        hidden = [f"U{index}" for index in range(count)]
        edges += [(u, str(v)) for u in hidden for v in rng.choice(base_model.observed, rng.integers(2, 4), False)]
    dag = cs.Graph(edges, base_model.dag.nodes)
    return cs.Model.from_dag(dag, weights=weights, standardize=False, seed=seed).hide(hidden)


def build_wide_model(family: str, seed: int, networks_path: Path | None = None) -> cs.Model:
    """Return 20 observed and 3 hidden nodes, or one of `NETWORKS` with 4 confounders hidden.

    `networks_path` is a JSON file with each network's `weights`, as [cause, effect, weight], and `noise` variances.
    """
    rng = np.random.default_rng([seed, *family.encode()])
    if family in NETWORKS:
        network = json.loads(networks_path.read_text())[family]
        weights = {(cause, effect): weight for cause, effect, weight in network["weights"]}
        model = cs.Model(cs.Graph(weights, network["noise"]), weights, network["noise"])
        return model.hide(rng.choice(model.confounders, 4, replace=False).tolist())
    names = [f"V{index}" for index in rng.permutation(23)]
    edges, factors = {"random": _draw_random_edges, "hubs": _draw_hub_edges, "factors": _draw_factor_edges}[family](rng)
    dag = cs.Graph([(names[a], names[b]) for a, b in edges], sorted(names))
    model = cs.Model.from_dag(dag, weights=WIDE_WEIGHTS, noise_variance=(0.5, 1.5), standardize=False, seed=seed)
    return model.hide([names[v] for v in factors] or rng.choice(model.confounders, 3, replace=False).tolist())


def draw_wide_sample(model: cs.Model, error_share: float, seed: int) -> pd.DataFrame:
    """Return 1,000 rows with unit population variances, of which `error_share` is measurement error."""
    variances = model.covariance().to_numpy().diagonal() / (1 - error_share)
    return model.sample(1000, error_variance=error_share * variances, seed=seed) / np.sqrt(variances)


type Structure = tuple[list[tuple[int, int]], list[int]]


def _draw_random_edges(rng: np.random.Generator, size: int = 23, degree: float = 3.0) -> Structure:
    """Erdős–Rényi."""
    return [(a, b) for b in range(size) for a in range(b) if rng.random() < degree / (size - 1)], []


def _draw_hub_edges(rng: np.random.Generator) -> Structure:
    """Preferential attachment, with one or two parents."""
    edges, degrees = [], np.ones(23)
    for b in range(1, 23):
        parents = rng.choice(b, min(b, rng.integers(1, 3)), replace=False, p=degrees[:b] / degrees[:b].sum())
        edges += [(int(a), b) for a in parents]
        degrees[[*parents, b]] += 1
    return edges, []


def _draw_factor_edges(rng: np.random.Generator) -> Structure:
    """Three factors with four pure indicators each, in a random graph with eight other variables."""
    factors = rng.choice(11, 3, replace=False).tolist()
    indicators = [(factors[index // 4], 11 + index) for index in range(12)]
    return _draw_random_edges(rng, 11, 2.5)[0] + indicators, factors
