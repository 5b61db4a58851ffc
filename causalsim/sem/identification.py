"""Whether the observed covariance of a linear model determines an effect."""

from fractions import Fraction

import numpy as np

from causalsim import limits
from causalsim.graphs.adjustment import find_adjustment_set
from causalsim.graphs.arguments import GraphLike, resolve_hidden
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import Graph, Names
from causalsim.sem.districts import District, Equations, compute_effect_gradient, find_affected_nodes, find_districts

# Integers modulo this prime give a rank with no tolerance. A sum of `limits.NODES` products fits in 64 bits.
PRIME = 33_554_393


def is_identified(dag: GraphLike, treatment: str, outcome: str, *, hidden: Names | None = None) -> bool:
    """Return whether the observed covariance determines a total effect in linear models.

    It does when, at random weights, the effect's gradient lies in the row space of the covariance's Jacobian
    (Rothenberg 1971). That is local and generic identification: finitely many effects may fit, and special weights,
    such as 0, may break it. The cost is cubic in the parameters of the largest district that a causal path enters.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram`, without selection.
    treatment, outcome
        The names of two observed nodes.
    hidden
        The latent nodes. By default, those that a model or diagram marks as hidden.

    Returns
    -------
    bool
        Whether the effect is identified.

    Examples
    --------
    >>> import causalsim as cs
    >>> graphs = ["X --> Y; X <-> Y", "X --> M --> Y; X <-> Y"]
    >>> [cs.is_identified(cs.Graph.parse(text), "X", "Y") for text in graphs]
    [False, True]
    """
    dag, hidden = resolve_hidden(dag, hidden, purpose="Identification", argument="dag")
    return find_unidentified_district(dag, treatment, outcome, hidden) is None


def find_unidentified_district(dag: Graph, treatment: str, outcome: str, hidden: Names) -> District | None:
    """Return a district whose parameters can change the effect and leave the covariance as it is, if there is one."""
    check_mixed_graph(dag, "dag", "admg", purpose="Identification")
    hidden = dag.get_names(dag.get_mask(hidden))
    if find_adjustment_set(dag, treatment, outcome, hidden=hidden) is not None:
        return None
    if not (affected := find_affected_nodes(dag, treatment, outcome)):
        return None
    entered = (district for district in find_districts(dag, hidden) if district.inner & affected)
    districts = [_check_size(district) for district in entered if not district.is_regression]
    rng, weights = np.random.default_rng(0), np.zeros((len(dag.nodes),) * 2, np.int64)
    for cause, effect, kind in dag.edges:
        if kind == "-->":
            weights[dag.index[effect], dag.index[cause]] = rng.integers(1, PRIME)
    gradient = compute_effect_gradient(dag, weights, treatment, outcome, _reduce)[1]
    for district in districts:
        omega_values = rng.integers(1, PRIME, district.omega_entries.shape[1])
        parameters = np.concatenate([weights[*district.graph_edges], omega_values])
        jacobian = _compute_projected_jacobian(district, parameters, rng)
        if _eliminate_rows(jacobian, district.to_parameter_gradient(gradient)[None])[1].any():
            return district
    return None


def find_identified_parameters(district: District) -> tuple[int, np.ndarray]:
    """Return the generic rank of the district's Jacobian, and whether the covariance determines each parameter."""
    rng, count = np.random.default_rng(0), district.parameter_count
    if district.is_saturated or _check_size(district).is_regression:
        return count, np.ones(count, bool)
    if district.constraints:
        # The fixed values are kept, since equal ones can lower the rank.
        basis, fractions = district.membership, [Fraction(str(value)) for value in district.fixed_values.tolist()]
        fixed = np.array([value.numerator * pow(value.denominator, -1, PRIME) % PRIME for value in fractions])
        jacobian = _compute_projected_jacobian(district, fixed + basis @ rng.integers(1, PRIME, basis.shape[1]), rng)
        # A variance's column is doubled already. Floats hold these sums exactly, and multiply far faster.
        jacobian = _reduce(((jacobian * (2.0 - district.is_variance)) @ basis).astype(np.int64))
    else:
        basis = np.eye(count, dtype=np.int64)
        jacobian = _compute_projected_jacobian(district, rng.integers(1, PRIME, count), rng)
    rank, remainder = _eliminate_rows(jacobian, basis)
    return rank, np.asarray(~remainder.any(axis=1))


def _check_size(district: District) -> District:
    description = "parameters among nodes that share hidden causes"
    limits.check_size(description, district.parameter_count, limits.DISTRICT_PARAMETERS)
    return district


def _reduce(values: np.ndarray) -> np.ndarray:
    return values % PRIME


def _compute_projected_jacobian(district: District, parameters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the Jacobian of aᵀ Σ b, for as many random a and b as there are parameters. It has Σ's row space."""
    identity = np.eye(len(district.nodes), dtype=np.int64)
    equations = district.build_equations(parameters, Equations(0 * identity, identity))
    _, u, v = district.compute_jacobian(equations, _reduce)
    a, b = rng.integers(PRIME, size=(2, district.parameter_count, len(district.observed)))
    return _reduce(_reduce(a @ u.T) * _reduce(b @ v.T) + _reduce(b @ u.T) * _reduce(a @ v.T))


def _eliminate_rows(matrix: np.ndarray, extra_rows: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the rank of `matrix`, and the remainder of each of `extra_rows` after Gaussian elimination by it."""
    rows, rank = np.vstack([matrix, extra_rows]), 0
    for column in range(matrix.shape[1]):
        # Only the pivot's row and column are reduced: the other entries cannot overflow within all the steps.
        rows[rank:, column] %= PRIME
        if len(nonzero_rows := np.flatnonzero(rows[rank : len(matrix), column])):
            rows[[rank, rank + nonzero_rows[0]]] = rows[[rank + nonzero_rows[0], rank]]
            pivot = _reduce(_reduce(rows[rank, column:]) * pow(int(rows[rank, column]), -1, PRIME))
            rank += 1
            rows[rank:, column:] -= np.outer(rows[rank:, column], pivot)
    return rank, _reduce(rows[len(matrix) :])
