"""Thousands of random models at once, as stacks of matrices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causalsim import limits
from causalsim.errors import check_count, check_number
from causalsim.graphs.mag import latent_projection
from causalsim.models import streams
from causalsim.models.blocks import generate_block_dag
from causalsim.models.implicit import compute_ancestor_matrices, draw_implicit_matrices, draw_uniform_weights
from causalsim.models.sampling import check_progress
from causalsim.theory.spectra import Spectra


class Structures(NamedTuple):
    """Statistics of block graphs and of the implicit protocol's uniform graphs.

    Attributes
    ----------
    block_degrees, uniform_degrees
        The degree of each node, with one row for each draw.
    block_related, uniform_related
        The proportion of confounded pairs in which one node is an ancestor of the other.
    """

    block_degrees: np.ndarray
    uniform_degrees: np.ndarray
    block_related: float
    uniform_related: float


def explicit_ensemble(
    variables: int = 12,
    *,
    hidden_causes: int = 8,
    loading_sd: float = 3.0,
    loading_fill: float = 0.6,
    max_weight: float = 0.5,
    density: float = 0.2,
    draws: int = 1000,
    seed: int = 0,
) -> Spectra:
    """Draw a stack of models with Ω = ΛΛᵀ + I, where Λ holds the loadings on hidden root causes.

    Parameters
    ----------
    variables
        The number of observed variables.
    hidden_causes
        The number of hidden causes.
    loading_sd
        The standard deviation of the normal loadings.
    loading_fill
        The probability that a loading is non-zero.
    max_weight
        Edge weights are uniform on ±`max_weight`.
    density
        The probability of each edge among the observed variables.
    draws
        The number of models.
    seed
        The seed of all draws.

    Returns
    -------
    Spectra
        The spectra of the stack. Its `twin()` makes each Ω diagonally dominant.

    Examples
    --------
    >>> import causalsim as cs
    >>> explicit = cs.explicit_ensemble(draws=200)
    >>> bool(explicit.twin().noise.max() <= 2 < explicit.noise.max())
    True
    """
    p, draws = check_count("variables", variables, 1), check_count("draws", draws, 1)
    causes = check_count("hidden_causes", hidden_causes)
    limits.check_size("matrix entries (draws × variables²)", draws * p * max(p, causes), limits.ENSEMBLE_CELLS)
    present = streams.create_rng(seed, "loading fill").random((draws, p, causes))
    loadings = streams.create_rng(seed, "loading").standard_normal((draws, p, causes))
    loadings *= check_number("loading_sd", loading_sd, 0, 1e6) * (
        present < check_number("loading_fill", loading_fill, 0, 1)
    )
    return Spectra(draw_uniform_weights(p, draws, density, max_weight, seed), loadings @ loadings.mT + np.eye(p))


def implicit_ensemble(
    variables: int = 12,
    *,
    density: float = 0.2,
    bidirected_density: float = 0.6,
    max_weight: float = 0.5,
    draws: int = 1000,
    seed: int = 0,
) -> Spectra:
    """Draw a stack of models from the implicit protocol.

    Parameters
    ----------
    variables, density, bidirected_density, max_weight
        As in `implicit_model`.
    draws
        The number of models.
    seed
        The seed of all draws.

    Returns
    -------
    Spectra
        The spectra of the stack.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.implicit_ensemble(5, draws=20).margin.min().round(9).item()
    1.0
    """
    return Spectra(*draw_implicit_matrices(variables, draws, density, bidirected_density, max_weight, seed))


def structure_ensemble(
    blocks: int = 4,
    block_size: int = 6,
    *,
    unevenness: float = 0.8,
    hidden: int = 3,
    draws: int = 1000,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
) -> Structures:
    """Compare block graphs with the implicit protocol's graphs at the same mean degree.

    Parameters
    ----------
    blocks, block_size
        The number of blocks, and of nodes in each.
    unevenness
        The blocks' micro densities are evenly spaced over 0.5 ± `unevenness` / 2.
    hidden
        The number of hidden confounders in each block graph.
    draws
        The number of graphs of each kind.
    seed
        The seed of all draws.
    progress
        A callback that receives the completed fraction. It may raise to cancel.

    Returns
    -------
    Structures
        The node degrees (`block_degrees`, `uniform_degrees`), and the proportion of confounded pairs with an ancestral
        relation (`block_related`, `uniform_related`).

    Examples
    --------
    >>> import causalsim as cs
    >>> structures = cs.structure_ensemble(draws=20)
    >>> structures.block_degrees.shape, structures.uniform_related
    ((20, 24), 0.0)
    """
    check_progress(progress)
    blocks, block_size = check_count("blocks", blocks, 2, limits.NODES), check_count("block_size", block_size, 1)
    hidden, draws, seed = check_count("hidden", hidden), check_count("draws", draws, 1), check_count("seed", seed)
    half_range = check_number("unevenness", unevenness, 0, 1) / 2
    densities = np.linspace(0.5 - half_range, 0.5 + half_range, blocks).tolist()
    p, degrees, confounded_count, related_count = blocks * block_size, [], 0, 0
    limits.check_size("matrix entries (draws × variables²)", draws * p * p, limits.ENSEMBLE_CELLS)
    for draw in range(draws):
        if progress and not draw % 50:
            progress(draw / draws)
        draw_seed = (seed * draws + draw) % (streams.MAX_SEED + 1)
        dag, _ = generate_block_dag(blocks, block_size, 0.5, densities, 1, hidden, draw_seed)
        degrees.append([neighbours.bit_count() for neighbours in dag.adjacency.adjacent])
        confounders = [
            name for name, children in zip(dag.nodes, dag.adjacency.children, strict=True) if children.bit_count() > 1
        ]
        hidden_nodes = streams.create_rng(draw_seed, "hidden").permutation(confounders)[:hidden].tolist()
        pairs = [
            (dag.index[a], dag.index[b]) for a, b, kind in latent_projection(dag, hidden_nodes).edges if kind == "<->"
        ]
        confounded_count += len(pairs)
        related_count += sum((dag.ancestor_masks[a] >> b | dag.ancestor_masks[b] >> a) & 1 for a, b in pairs)
    weights, omega = draw_implicit_matrices(p, draws, float(np.mean(degrees)) / (p - 1), 0.5, 0.5, seed)
    is_confounded = np.tril(omega, -1) != 0
    return Structures(
        np.array(degrees),
        np.count_nonzero(weights + weights.mT, axis=-1),
        related_count / max(confounded_count, 1),
        float((is_confounded & compute_ancestor_matrices(weights != 0)).sum() / max(is_confounded.sum(), 1)),
    )
