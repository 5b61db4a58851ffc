"""Confounding as correlated noise (Sun et al. 2025, section 2), and its conversion to explicit hidden causes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import reverse_cuthill_mckee

from causalsim import limits
from causalsim.errors import CausalSimError, check_count, check_number
from causalsim.graphs.canonical import iter_unused_names
from causalsim.graphs.graph import Graph, list_default_names
from causalsim.models import streams
from causalsim.models.diagram import Diagram, resolve_model
from causalsim.models.matrices import (
    scale_to_unit_diagonal,
    validate_positive_definite,
    validate_square,
    with_labels_of,
)
from causalsim.models.model import Model

# The indices of a hidden cause's children, and its weights on them.
type LatentCause = tuple[np.ndarray, np.ndarray]


def implicit_model(
    variables: int = 12,
    *,
    density: float = 0.2,
    bidirected_density: float = 0.1,
    max_weight: float = 0.5,
    seed: int = 0,
) -> Model:
    """Draw a model from the implicit protocol: a uniform ancestral ADMG with a diagonally dominant Ω.

    Ω_ij is uniform on ±1 for each confounded pair, and Ω_ii = 1 + Σ|Ω_ij|.

    Parameters
    ----------
    variables
        The number of observed variables, named X1, X2, ...
    density
        The probability of each directed edge.
    bidirected_density
        The probability that a pair with no ancestral relation is confounded.
    max_weight
        Edge weights are uniform on ±`max_weight`.
    seed
        The seed of the graph and its parameters.

    Returns
    -------
    Model
        A model with one hidden cause for each confounded pair. Its `implicit()` returns W and Ω.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights, omega = cs.implicit_model(5, bidirected_density=0.5).implicit()
    >>> (2 * omega.to_numpy().diagonal() - omega.abs().sum()).round(9).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """
    variables = check_count("variables", variables, 1, limits.NODES)
    weights, omega = (
        stack[0] for stack in draw_implicit_matrices(variables, 1, density, bidirected_density, max_weight, seed)
    )
    names = list_default_names(variables)
    permutation = np.ix_(*[np.argsort(streams.draw_uniform(seed, "order", streams.hash_names(names)))] * 2)
    return _assemble_model(names, weights[permutation], *_compute_pairwise_causes(omega[permutation]))


def explicit_model(weights: ArrayLike, omega: ArrayLike) -> Model:
    """Build a model with hidden root causes U1, U2, ... that has the covariance of (W, Ω).

    A sparse, diagonally dominant Ω gets one cause for each confounded pair. Any other gets the columns of a Cholesky
    factor of Ω − δ diag(Ω), whose effects may cancel where Ω has zeros.

    Parameters
    ----------
    weights
        The acyclic weight matrix W. Rows are effects and columns are causes.
    omega
        The positive definite noise covariance Ω. The labels of either matrix name the nodes; the default is X1, X2, ...

    Returns
    -------
    Model
        A model with independent noise and the same observed covariance.

    Raises
    ------
    CausalSimError
        If W is cyclic, Ω is not positive definite, or their shapes or labels differ.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.explicit_model([[0, 0], [0, 0]], [[2, 1], [1, 2]]).dag)
    U1 --> X1; U1 --> X2
    """
    frames = [matrix for matrix in (weights, omega) if isinstance(matrix, pd.DataFrame)]
    if len({tuple(axis) for frame in frames for axis in frame.axes}) > 1:
        raise CausalSimError("W and Ω must have the same labels, in the same order, on their rows and columns.")
    w, noise = validate_square("W", weights), validate_positive_definite("Ω", omega)
    if w.shape != noise.shape or w.ndim > 2:
        raise CausalSimError(f"W and Ω must be two matrices of one shape, not {w.shape} and {noise.shape}.")
    names = list(map(str, frames[0].columns)) if frames else list_default_names(len(w))
    is_sparse_dominant = (
        np.count_nonzero(noise) <= 7 * len(w) and (2 * noise.diagonal() > np.abs(noise).sum(axis=1)).all()
    )
    return _assemble_model(
        names, w, *(_compute_pairwise_causes(noise) if is_sparse_dominant else _compute_cholesky_causes(noise))
    )


def dominant_twin[Matrix: (pd.DataFrame, np.ndarray)](omega: Matrix) -> Matrix:
    """Replace the diagonal of Ω as the implicit protocol does: Ω_ii = 1 + Σ_{j≠i} |Ω_ij|.

    Parameters
    ----------
    omega
        A noise covariance Ω, or a stack of them.

    Returns
    -------
    numpy.ndarray or pandas.DataFrame
        The diagonally dominant matrix, with the labels of `omega` if it has any.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.dominant_twin([[9, -2], [-2, 5]]).tolist()
    [[3.0, -2.0], [-2.0, 3.0]]
    """
    twin = validate_square("Ω", omega).copy()
    indices = np.arange(twin.shape[-1])
    twin[..., indices, indices] = 0
    twin[..., indices, indices] = 1 + np.abs(twin).sum(axis=-1)
    return with_labels_of(omega, twin)


def twin_model(model: Model | Diagram) -> Model:
    """Return the model with the same W̃ and off-diagonal Ω̃, and so the same MAG, whose Ω̃ is its `dominant_twin`.

    Parameters
    ----------
    model
        A linear `Model` without selection, or a `Diagram` of a DAG that states every weight.

    Returns
    -------
    Model
        A model over the same observed nodes, with one hidden cause for each confounded pair.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("U", "X"): 3.0, ("U", "Y"): 1.0}
    >>> model = cs.Model(cs.Graph(weights), weights, hidden="U")
    >>> cs.twin_model(model).covariance().round(9).to_numpy().tolist()
    [[4.0, 3.0], [3.0, 4.0]]
    """
    model = resolve_model(model)
    weights, omega = model.implicit()
    twin = _assemble_model(
        model.observed, weights.to_numpy(), *_compute_pairwise_causes(dominant_twin(omega.to_numpy()))
    )
    return replace(
        twin,
        noise=dict.fromkeys(twin.hidden, model.noise[model.dag.nodes[0]])
        | {name: model.noise[name] for name in model.observed},
    )


def draw_implicit_matrices(
    variables: int, draws: int, density: float, bidirected_density: float, max_weight: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw stacks of W and Ω from the implicit protocol, with the variables in causal order."""
    weights = draw_uniform_weights(variables, draws, density, max_weight, seed)
    probability = check_number("bidirected_density", bidirected_density, 0, 1)
    lower = _draw_lower_triangles(weights.shape, probability, "bidirected", seed) * ~compute_ancestor_matrices(
        weights != 0
    )
    return weights, dominant_twin(lower + lower.mT)


def draw_uniform_weights(variables: int, draws: int, density: float, max_weight: float, seed: int) -> np.ndarray:
    shape = (check_count("draws", draws, 1), *[check_count("variables", variables, 1)] * 2)
    limits.check_size("matrix entries (draws × variables²)", draws * variables**2, limits.ENSEMBLE_CELLS)
    weights = _draw_lower_triangles(shape, check_number("density", density, 0, 1), "directed", seed)
    return check_number("max_weight", max_weight, 0, 1e6) * weights


def compute_ancestor_matrices(edges: np.ndarray) -> np.ndarray:
    """Return the transitive closure of a stack of strictly lower-triangular adjacency matrices."""
    closure = edges.astype(np.float32)
    for v in range(2, closure.shape[-1]):
        closure[:, v, :v] = closure[:, v, :v] + (closure[:, v : v + 1, :v] @ closure[:, :v, :v])[:, 0] > 0
    return closure > 0


def _draw_lower_triangles(shape: tuple[int, ...], probability: float, stream: str, seed: int) -> np.ndarray:
    """Draw matrices whose entries below the diagonal are non-zero with `probability`, and then uniform on ±1."""
    rows, columns = np.tril_indices(shape[-1], -1)
    counters = np.arange(shape[0])[:, None] << 32 | np.arange(len(rows))
    draws, entries = np.nonzero(streams.draw_uniform(seed, f"{stream} edge", counters) < probability)
    stack = np.zeros(shape)
    stack[draws, rows[entries], columns[entries]] = (
        2 * streams.draw_uniform(seed, f"{stream} weight", counters[draws, entries]) - 1
    )
    return stack


def _compute_pairwise_causes(omega: np.ndarray) -> tuple[list[LatentCause], np.ndarray]:
    pairs = np.argwhere(np.triu(omega, 1))
    limits.check_size("nodes, with a hidden cause for each confounded pair", len(omega) + len(pairs), limits.NODES)
    causes = [(pair, np.sqrt(abs(omega[*pair])) * np.array([1, np.sign(omega[*pair])])) for pair in pairs]
    return causes, 2 * omega.diagonal() - np.abs(omega).sum(axis=1)


def _compute_cholesky_causes(omega: np.ndarray) -> tuple[list[LatentCause], np.ndarray]:
    # The reverse Cuthill–McKee order reduces fill-in in the Cholesky factor.
    order = reverse_cuthill_mckee(csr_array(omega), symmetric_mode=True)
    correlation, scale = scale_to_unit_diagonal(omega)[np.ix_(order, order)], np.sqrt(omega.diagonal())
    delta = np.linalg.eigvalsh(correlation)[0] / 2
    causes, noise = [], delta * omega.diagonal()
    for column in np.linalg.cholesky(validate_positive_definite("Ω", correlation - delta * np.eye(len(omega)))).T:
        is_nonzero = np.abs(column) > 1e-14
        children, loadings = order[is_nonzero], column[is_nonzero] * scale[order[is_nonzero]]
        if len(children) > 1:
            causes.append((children, loadings))
        else:
            noise[children] += loadings**2
    return causes, noise


def _assemble_model(names: Sequence[str], weights: np.ndarray, causes: list[LatentCause], noise: np.ndarray) -> Model:
    coefficients = {(names[cause], names[effect]): weights[effect, cause] for effect, cause in np.argwhere(weights)}
    hidden = dict(zip(iter_unused_names("U", set(names)), causes, strict=False))
    for name, (children, loadings) in hidden.items():
        coefficients.update(((name, names[index]), loading) for index, loading in zip(children, loadings, strict=True))
    return Model(Graph(coefficients, [*names, *hidden]), coefficients, [*noise, *[1] * len(hidden)], hidden=hidden)
