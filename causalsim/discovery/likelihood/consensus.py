"""The choice of one model among those that hidden search visited. Models with different PAGs often fit alike."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from causalsim.discovery.kernels.annealing import ChainState
from causalsim.discovery.kernels.fisher import Estimate
from causalsim.graphs.canonical import iter_unused_names
from causalsim.graphs.graph import Graph
from causalsim.graphs.pag import to_pag

# A visited state votes with its Boltzmann weight at this temperature, if its energy is within the margin of the best.
VOTE_TEMPERATURE, VOTE_MARGIN = 5.0, 25.0


def build_pag(estimate: Estimate, names: Sequence[str], columns: Sequence[str]) -> Graph:
    """Return the PAG of `estimate`, whose observed nodes are `names`, with its nodes in the order of `columns`."""
    hidden = list(islice(iter_unused_names("H", names), len(estimate.weights) - len(names)))
    nodes = [*names, *hidden]
    edges = [(nodes[cause], nodes[effect], "-->") for effect, cause in np.argwhere(estimate.weights).tolist()]
    for a, b in np.argwhere(np.triu(estimate.omega, 1)).tolist():
        edges.append((min(nodes[a], nodes[b]), max(nodes[a], nodes[b]), "<->"))
    return to_pag(Graph.build_unchecked(edges, [*columns, *hidden], "admg"), hidden)


def select_medoid(states: Sequence[ChainState], sparsity: float) -> Estimate:
    """Return the model whose PAG has the least expected structural Hamming distance, under the states' votes.

    The temperature falls to 1 with the `sparsity`: on few variables, the chains visit every plausible model.
    """
    temperature = 1 + (VOTE_TEMPERATURE - 1) * sparsity
    ranked = sorted(states, key=lambda state: round(state.energy, 3))
    names = [str(index) for index in range(len(ranked[0].estimate.errors))]
    pags: dict[bytes, Graph] = {}
    votes: dict[Graph, float] = {}
    models: dict[Graph, Estimate] = {}
    for estimate, energy in ranked:
        if (excess := energy - ranked[0].energy) <= VOTE_MARGIN:
            if (key := np.packbits([estimate.weights != 0, estimate.omega != 0]).tobytes()) not in pags:
                pags[key] = build_pag(estimate, names, names)
            models.setdefault(pag := pags[key], estimate)
            votes[pag] = votes.get(pag, 0.0) + float(np.exp(-excess / 2 / temperature))
    support: dict[object, float] = {}
    for pag, vote in votes.items():
        for edge in pag.edges:
            for feature in (edge, edge.pair):
                support[feature] = support.get(feature, 0.0) + vote
    total = sum(votes.values())

    def compute_expected_distance(pag: Graph) -> float:
        """Up to a constant: an edge costs the votes without that very edge, and saves those with its adjacency."""
        return round(sum(total - support[edge] - support[edge.pair] for edge in pag.edges), 3)

    return models[min(votes, key=compute_expected_distance)]


def orient_indicators(estimate: Estimate) -> Estimate:
    """Reverse each edge from an observed root to a hidden node with no other parent, to make the root an indicator.

    Such an edge is covered (Chickering 1995), so the covariance and the PAG stay as they are.
    """
    weights, omega, p = estimate.weights.copy(), estimate.omega.copy(), len(estimate.errors)
    for hidden in range(p, len(weights)):
        match np.flatnonzero(weights[hidden]).tolist():
            case [v] if v < p and not weights[v].any() and np.count_nonzero(omega[v]) == 1:
                variance = weights[hidden, v] ** 2 * omega[v, v] + omega[hidden, hidden]
                weights[v, hidden], weights[hidden, v] = weights[hidden, v] * omega[v, v] / variance, 0
                omega[v, v], omega[hidden, hidden] = omega[v, v] * omega[hidden, hidden] / variance, variance
    return estimate._replace(weights=weights, omega=omega)
