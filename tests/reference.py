"""Slow reference implementations that follow the definitions literally, and random inputs for comparing with them."""

import json
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.stats import norm

import causalsim as cs

DATA_DIRECTORY = Path(__file__).parent / "data"


def load_json(name):
    return json.loads((DATA_DIRECTORY / name).read_text("utf-8"))


def format_edges(graph):
    return sorted(map(str, graph.edges))


def iter_subsets(items):
    items = list(items)
    return (list(subset) for size in range(len(items) + 1) for subset in combinations(items, size))


def generate_dag(seed, nodes=7, density=0.35):
    rng = np.random.default_rng(seed)
    names = [f"V{index}" for index in rng.permutation(nodes)]
    return cs.Graph([pair for pair in combinations(names, 2) if rng.random() < density], sorted(names))


def generate_model(seed, nodes=7, density=0.35, hidden=2, **options):
    model = cs.Model.from_dag(generate_dag(seed, nodes, density), seed=seed, **options)
    return model.hide(model.dag.nodes[:hidden])


def compute_mag(dag, hidden, selected=()):
    """Adjacent when no observed set separates; marked by ancestry."""
    digraph, observed, edges = dag.to_networkx(), [name for name in dag.nodes if name not in (*hidden, *selected)], []
    for a, b in combinations(observed, 2):
        others = set(observed) - {a, b}
        if not any(nx.is_d_separator(digraph, a, b, {*given, *selected}) for given in iter_subsets(others)):
            is_tail_at_a, is_tail_at_b = (
                any(nx.has_path(digraph, v, target) for target in (u, *selected)) for v, u in ((a, b), (b, a))
            )
            edges.append((a, b, ("-" if is_tail_at_a else "<") + "-" + ("-" if is_tail_at_b else ">")))
    return cs.Graph(edges, observed)


def compute_covariance(weights, omega):
    mixing = np.linalg.inv(np.eye(len(weights)) - np.asarray(weights))
    return mixing @ np.asarray(omega) @ mixing.T


def compute_partial_correlation(sigma, a, b, given):
    block = [a, b, *given]
    precision = np.linalg.inv(
        sigma.loc[block, block].to_numpy() if hasattr(sigma, "loc") else sigma[np.ix_(block, block)]
    )
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


def compute_p_value(sigma, n, a, b, given):
    return 2 * norm.sf(abs(np.arctanh(compute_partial_correlation(sigma, a, b, given))) * np.sqrt(n - len(given) - 3))


def compute_skeleton(names, is_independent):
    """Order-independent PC with any test on indices."""
    adjacent = {a: set(range(len(names))) - {a} for a in range(len(names))}
    for depth in range(len(names) - 1):
        snapshot = {a: set(neighbors) for a, neighbors in adjacent.items()}
        for a, neighbors in snapshot.items():
            for b in neighbors & adjacent[a]:
                if any(is_independent(a, b, given) for given in combinations(neighbors - {b}, depth)):
                    adjacent[a].discard(b)
                    adjacent[b].discard(a)
    return {tuple(sorted((names[a], names[b]))) for a, neighbors in adjacent.items() for b in neighbors}


def compute_jacobian_ranks(model, x, y):
    """Of the observed covariance, and of that with the effect, in every weight and noise, by complex steps."""
    weights, index = model.weights.to_numpy(), model.dag.index
    edges, observed = np.nonzero(weights), [index[name] for name in model.observed]
    point, rows = np.array([*weights[edges], *model.noise_variance.values()]), []
    for values in point + 1e-30j * np.eye(len(point)):
        matrix = np.zeros(weights.shape, complex)
        matrix[edges] = values[: len(edges[0])]
        effects = np.linalg.inv(np.eye(len(matrix)) - matrix)
        sigma = (effects * values[len(edges[0]) :]) @ effects.T
        rows.append([*sigma[np.ix_(observed, observed)].ravel(), effects[index[y], index[x]]])
    jacobian = np.array(rows).imag * 1e30
    return [np.linalg.matrix_rank(submatrix, 1e-9) for submatrix in (jacobian[:, :-1], jacobian)]
