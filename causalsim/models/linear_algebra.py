"""The exact matrices of a linear model, each computed in one pass over its equations."""

import math

import numpy as np

from causalsim.models.sampling import StructuralModel, check_overflow


def propagate_covariance(model: StructuralModel, *, standardize: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariance of all nodes, computed in topological order, and the divisor of each node."""
    sigma, scales = np.zeros((len(model.dag.nodes),) * 2), np.ones(len(model.dag.nodes))
    with np.errstate(over="ignore", invalid="ignore"):
        for node, parents, weights in model.equations:
            name = model.dag.nodes[node]
            variance = model.noise_variance[name]
            if len(parents):
                row = weights.dot(sigma.take(parents, 0))
                variance += float(row.take(parents).dot(weights))
            check_overflow(name, variance)
            scales[node] = scale = math.sqrt(variance) if standardize else 1.0
            if len(parents):
                sigma[node] = sigma[:, node] = row / scale
            sigma[node, node] = 1.0 if standardize else variance
    return sigma, scales


def compute_implicit_form(
    model: StructuralModel, observed: np.ndarray, hidden: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return W̃ and Ω̃ of `Model.implicit`, for the node indices `observed` and `hidden`."""
    is_hidden = np.isin(np.arange(len(model.dag.nodes)), hidden)
    # Substituting hidden parents' equations in order keeps structural zeros exact, as an inverse would not.
    total = np.zeros((len(is_hidden),) * 2)
    noise = np.array(list(model.noise_variance.values()))
    with np.errstate(over="ignore", invalid="ignore"):
        for node, parents, weights in model.equations:
            is_hidden_parent = is_hidden[parents]
            total[node] = weights[is_hidden_parent] @ total[parents[is_hidden_parent]]
            total[node, parents] += weights
            check_overflow(model.dag.nodes[node], total[node] ** 2 @ noise)
    loadings = total[np.ix_(observed, hidden)] * np.sqrt(noise[hidden])
    omega = np.diag(noise[observed]) + loadings @ loadings.T
    return total[np.ix_(observed, observed)], omega
