"""The district (c-component) factorization of a linear model with hidden nodes and measurement error.

The likelihood is a product with one factor for each district (Tian and Pearl 2002), and the covariance determines each
factor. Each district is therefore identified and fitted alone, at a cost that follows its size and not the graph's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalsim.graphs.adjustment import find_causal_nodes
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices, to_mask
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import Edge, Graph, Names
from causalsim.models.constraints import ConstraintValues, build_parameter_key

# Applied after each product: the identity for real numbers, the remainder for integers modulo a prime.
type Reduce = Callable[[np.ndarray], np.ndarray]


class Equations(NamedTuple):
    """W, whose rows are effects, the noise covariance Ω, and any measurement error variances."""

    weights: np.ndarray
    omega: np.ndarray
    errors: np.ndarray | None = None


class CovarianceJacobian(NamedTuple):
    """The observed covariance `sigma`, whose derivative in parameter k is u[k] v[k]ᵀ + v[k] u[k]ᵀ."""

    sigma: np.ndarray
    u: np.ndarray
    v: np.ndarray

    def compute_score_and_information(self, sample_covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient of the log-likelihood and the Fisher information, both for one row."""
        precision = np.linalg.inv(self.sigma)
        u, v = self.u @ precision, self.v @ precision
        return np.vecdot(u @ (sample_covariance - self.sigma), v), self.compute_information(u, v)

    def compute_information(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return the Fisher information for one row. `u` and `v` are the fields of those names times Σ⁻¹."""
        cross_products = u @ self.v.T
        return np.asarray((u @ self.u.T) * (v @ self.v.T) + cross_products * cross_products.T)


class ImpliedCovariance(NamedTuple):
    """The observed covariance `sigma`, and each node's total `effects` on and `covariances` with the measurements."""

    sigma: np.ndarray
    effects: np.ndarray
    covariances: np.ndarray

    def compute_jacobian(self, edges: np.ndarray, omega_entries: np.ndarray) -> CovarianceJacobian:
        """Differentiate in the entries of W and of Ω that `edges` and `omega_entries` index, each as two rows."""
        u = self.effects[np.concatenate([edges[0], omega_entries[0]])]
        v = np.concatenate([self.covariances[edges[1]], self.effects[omega_entries[1]]])
        # Doubling a variance's derivative changes no rank, and keeps modular arithmetic in the integers.
        if v.dtype.kind == "f":
            v[edges.shape[1] :][omega_entries[0] == omega_entries[1]] /= 2
        return CovarianceJacobian(self.sigma, u, v)


@dataclass(frozen=True, eq=False)
class District:
    """The `inner` nodes of `graph`, as a bit set, together with their parents.

    The parameters are the weights of the `edges` into inner nodes, then the `omega_entries`. A hidden node's noise
    variance is fixed, since its scale is arbitrary, unless the node occurs in `constraints`.
    """

    graph: Graph
    inner: int
    hidden: int
    constraints: ConstraintValues = frozendict()

    @cached_property
    def constrained_hidden(self) -> int:
        """The bit set of the hidden nodes whose scale is left to `constraints`."""
        return self.hidden & to_mask({self.graph.index[name] for key in self.constraints for name in key[:2]})

    @cached_property
    def nodes(self) -> list[int]:
        """Their indices in the graph, in topological order. The other attributes index this list."""
        included = self.inner | compute_union(self.graph.adjacency.parents, self.inner)
        return [v for v in self.graph.topological_indices if included >> v & 1]

    @cached_property
    def observed(self) -> list[int]:
        return [index for index, v in enumerate(self.nodes) if not self.hidden >> v & 1]

    @cached_property
    def observed_names(self) -> list[str]:
        return [self.graph.nodes[self.nodes[index]] for index in self.observed]

    @cached_property
    def is_outer(self) -> np.ndarray:
        """For each node, whether it is only a parent of the district."""
        return np.array([not self.inner >> v & 1 for v in self.nodes])

    @cached_property
    def edges(self) -> np.ndarray:
        """Two rows: effects and causes."""
        return self._build_index_pairs(lambda v: self.graph.adjacency.parents[v])

    @cached_property
    def graph_edges(self) -> np.ndarray:
        """`edges`, by the nodes' indices in the graph."""
        return np.asarray(np.array(self.nodes)[self.edges])

    @cached_property
    def omega_entries(self) -> np.ndarray:
        """Two rows: each observed or constrained node with itself, and the endpoints of each `<->`."""
        spouses, unit_noise = self.graph.adjacency.spouses, self.hidden & ~self.constrained_hidden
        return self._build_index_pairs(lambda v: spouses[v] & ((1 << v) - 1) | 1 << v & ~unit_noise)

    @cached_property
    def parameter_keys(self) -> list[Edge]:
        """Each parameter's key in `constraints`."""
        names = [self.graph.nodes[v] for v in self.nodes]
        return [
            build_parameter_key(names[source], names[target], kind)
            for kind, pairs in (("-->", self.edges), ("<->", self.omega_entries))
            for target, source in pairs.T.tolist()
        ]

    @cached_property
    def fixed_values(self) -> np.ndarray:
        """Each parameter's fixed value in the data's units, or 0 if it has none."""
        values = map(self.constraints.get, self.parameter_keys)
        return np.array([value if isinstance(value, float) else 0.0 for value in values])

    @cached_property
    def membership(self) -> np.ndarray:
        """A 0/1 matrix with a column for each free parameter, marking the parameters that equal it."""
        groups: dict[Edge | str, list[int]] = {}
        for index, key in enumerate(self.parameter_keys):
            if not isinstance(value := self.constraints.get(key), float):
                groups.setdefault(key if value is None else value, []).append(index)
        matrix = np.zeros((self.parameter_count, len(groups)), np.int64)
        for column, indices in enumerate(groups.values()):
            matrix[indices, column] = 1
        return matrix

    @property
    def is_saturated(self) -> bool:
        """Whether it is observed roots that all covary freely, so that Ω is their covariance."""
        size = len(self.nodes)
        is_complete = not self.edges.size and self.omega_entries.shape[1] == size * (size + 1) // 2
        return is_complete and not self.inner & self.hidden and not self.constraints

    @property
    def is_regression(self) -> bool:
        """Whether it is one unconstrained observed node, whose parameters are identified and have one maximum."""
        return self.inner.bit_count() == 1 and not self.constraints

    @property
    def parameter_count(self) -> int:
        return int(self.edges.shape[1] + self.omega_entries.shape[1])

    @cached_property
    def is_variance(self) -> np.ndarray:
        """For each parameter, whether it is a noise variance."""
        return np.concatenate([np.zeros(self.edges.shape[1], bool), self.omega_entries[0] == self.omega_entries[1]])

    def get_parameters(self, equations: Equations) -> np.ndarray:
        return np.concatenate([equations.weights[*self.edges], equations.omega[*self.omega_entries]])

    def build_equations(self, parameters: np.ndarray, base: Equations) -> Equations:
        """Return a copy of `base` that holds `parameters`."""
        weights, omega, edge_count = base.weights.copy(), base.omega.copy(), self.edges.shape[1]
        weights[*self.edges] = parameters[:edge_count]
        omega[*self.omega_entries] = omega[*self.omega_entries[::-1]] = parameters[edge_count:]
        return Equations(weights, omega, base.errors)

    def compute_covariance(self, equations: Equations, reduce: Reduce = np.asarray) -> ImpliedCovariance:
        effects = compute_total_effects(equations.weights, reduce)
        effects_on_observed = effects[self.observed].T
        covariances = reduce(effects @ reduce(equations.omega @ effects_on_observed))
        if equations.errors is None:
            return ImpliedCovariance(covariances[self.observed], effects_on_observed, covariances)
        # Outer nodes are regressed on the measurements, so errors propagate through them alone.
        propagation = effects[:, self.is_outer] @ equations.weights[self.is_outer]
        error_covariances = equations.errors[:, None] * (np.eye(len(effects)) + propagation)[self.observed].T
        covariances += propagation @ error_covariances
        return ImpliedCovariance((covariances + error_covariances)[self.observed], effects_on_observed, covariances)

    def compute_jacobian(self, equations: Equations, reduce: Reduce = np.asarray) -> CovarianceJacobian:
        return self.compute_covariance(equations, reduce).compute_jacobian(self.edges, self.omega_entries)

    def to_parameter_gradient(self, weight_gradient: np.ndarray) -> np.ndarray:
        """Convert a gradient in the graph's W to one in the district's parameters."""
        zeros = np.zeros(self.omega_entries.shape[1], weight_gradient.dtype)
        return np.concatenate([weight_gradient[*self.graph_edges], zeros])

    def _build_index_pairs(self, get_partners: Callable[[int], int]) -> np.ndarray:
        position = {v: index for index, v in enumerate(self.nodes)}
        pairs = [(position[v], position[u]) for v in iter_indices(self.inner) for u in iter_indices(get_partners(v))]
        return np.array(pairs, int).reshape(-1, 2).T


def find_districts(
    graph: Graph, hidden: Names, mismeasured: Names = (), constraints: ConstraintValues = frozendict()
) -> list[District]:
    """Partition the nodes, omitting hidden nodes with no observed descendant.

    The true value of a `mismeasured` node is latent, so like a hidden node it joins its children's district. Districts
    that share a label of `constraints` are merged.
    """
    check_mixed_graph(graph, "dag", "admg", purpose="A linear model")
    hidden_mask, all_nodes = graph.get_mask(hidden), graph.get_mask(graph.nodes)
    latent = hidden_mask | graph.get_mask(mismeasured)
    remaining = compute_union(graph.ancestor_masks, all_nodes & ~hidden_mask)
    if irrelevant := all_nodes & ~remaining:
        edges = (edge for edge in graph.edges if not graph.get_mask(edge.pair) & irrelevant)
        graph = Graph.build_unchecked(edges, graph.nodes, graph.type)
    adjacency, districts = graph.adjacency, []
    neighbors = [
        adjacency.spouses[v] | adjacency.parents[v] & latent | adjacency.children[v] * (latent >> v & 1)
        for v in range(len(graph.nodes))
    ]
    relevant = {key: value for key, value in constraints.items() if not graph.get_mask(key[:2]) & irrelevant}
    first_targets: dict[str, int] = {}
    for key, value in relevant.items():
        if isinstance(value, str):
            first = first_targets.setdefault(value, target := graph.index[key.target])
            neighbors[first] |= 1 << target
            neighbors[target] |= 1 << first
    while remaining:
        inner = compute_closure(neighbors, remaining & -remaining)
        values = {key: value for key, value in relevant.items() if inner >> graph.index[key.target] & 1}
        districts.append(District(graph, inner, hidden_mask, values))
        remaining &= ~inner
    return districts


def find_affected_nodes(graph: Graph, treatment: str, outcome: str) -> int:
    """Return the bit set of the nodes on directed paths from `treatment` to `outcome`, without `treatment`."""
    return find_causal_nodes(graph, graph.get_mask(treatment), graph.get_mask(outcome))


def compute_total_effects(weights: np.ndarray, reduce: Reduce = np.asarray) -> np.ndarray:
    """Return (I − W)⁻¹, for nodes in topological order."""
    effects = np.eye(len(weights), dtype=weights.dtype)
    for v in weights.any(axis=1).nonzero()[0].tolist():
        effects[v, :v] = reduce(weights[v, :v] @ effects[:v, :v])
    return effects


def compute_effect_gradient(
    graph: Graph, weights: np.ndarray, treatment: str, outcome: str, reduce: Reduce = np.asarray
) -> tuple[float, np.ndarray]:
    """Return the total effect under the graph's W, and its gradient in W. There must be a causal path."""
    on_paths = find_affected_nodes(graph, treatment, outcome) | graph.get_mask(treatment)
    block = np.ix_(*[[v for v in graph.topological_indices if on_paths >> v & 1]] * 2)
    effects, gradient = compute_total_effects(weights[block], reduce), np.zeros_like(weights)
    gradient[block] = reduce(np.outer(effects[-1], effects[:, 0]))
    return float(effects[-1, 0]), gradient
