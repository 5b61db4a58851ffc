"""Fixed values and equality constraints, as an affine map from the free parameters to all of a district's."""

from typing import NamedTuple

import numpy as np

from causalsim.graphs.bitsets import iter_indices
from causalsim.graphs.graph import Graph
from causalsim.models.constraints import ConstraintValues
from causalsim.sem.districts import District


class ParameterMap(NamedTuple):
    """The standardized parameters are `offset` + `basis` θ. Each free θ[k] is the parameter at `indices[k]`."""

    offset: np.ndarray
    basis: np.ndarray
    indices: np.ndarray

    def expand(self, free_parameters: np.ndarray) -> np.ndarray:
        return np.asarray(self.offset + self.basis @ free_parameters)

    def project(self, parameters: np.ndarray) -> np.ndarray:
        """Return the nearest parameters that meet the constraints."""
        return self.expand(parameters @ self.basis / (self.basis**2).sum(axis=0))


def build_parameter_map(district: District, units: np.ndarray) -> ParameterMap | None:
    """Return the map of `district`, or None if it has no constraints. `units` standardize the graph's nodes."""
    if not district.constraints:
        return None
    node_units = units[district.nodes]
    (effects, causes), (rows, columns) = node_units[district.edges], node_units[district.omega_entries]
    factors = np.concatenate([causes / effects, 1 / (rows * columns)])
    indices = district.membership.argmax(axis=0)
    basis = district.membership * factors[:, None] / factors[indices]
    return ParameterMap(district.fixed_values * factors, basis, indices)


def compute_units(graph: Graph, units: np.ndarray, hidden: int, constraints: ConstraintValues) -> np.ndarray:
    """Return `units`, in which each constrained `hidden` node has the unit that makes its parameters about 1."""
    units, sizes = units.copy(), dict[str, list[tuple[str, float]]]()
    for (source, target, kind), value in constraints.items():
        if isinstance(value, float) and value and (kind == "-->" or source == target):
            sizes.setdefault(source, []).append((target, abs(value)))
    constrained = hidden & graph.get_mask({name for key in constraints for name in key[:2]})
    for v in reversed(graph.topological_indices):
        if constrained >> v & 1:
            if graph.nodes[v] in sizes:
                target, size = sizes[graph.nodes[v]][0]
                units[v] = size**0.5 if target == graph.nodes[v] else units[graph.index[target]] / size
            else:
                units[v] = units[next(iter_indices(graph.adjacency.children[v]), v)]
    return units


def rescale_hidden_nodes(
    district: District, weights: np.ndarray, omega: np.ndarray, fixed_values: np.ndarray
) -> np.ndarray:
    """Return the parameters of an equivalent model, in which each hidden node has its first fixed loading.

    A node with none takes its fixed variance and, as in lavaan, a positive first loading.
    """
    factors, (effects, causes) = np.ones(len(weights)), district.edges
    order = {key: index for index, key in enumerate(district.constraints)}
    for index, v in reversed(list(enumerate(district.nodes))):
        if not (district.constrained_hidden >> v & 1 and len(outgoing := np.flatnonzero(causes == index))):
            continue
        first = min(outgoing, key=lambda k: (not fixed_values[k], order.get(district.parameter_keys[k], len(order))))
        loading = weights[effects[first], index] * factors[effects[first]] or 1.0
        variance = fixed_values[len(causes) :][(district.omega_entries == index).all(axis=0)].item()
        factors[index] = (
            loading / fixed_values[first] if fixed_values[first] else np.sign(loading) * (variance or 1) ** 0.5
        )
    weights, omega = weights * factors[:, None] / factors, omega * np.outer(factors, factors)
    return np.concatenate([weights[*district.edges], omega[*district.omega_entries]])
