"""Distributions of edge weights. An edge's draw depends on its two names and the seed, not on the other edges."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from causalsim import limits
from causalsim.errors import CausalSimError, check_count, check_number, format_value
from causalsim.graphs.graph import Graph
from causalsim.models import streams
from causalsim.models.matrices import is_array_like, validate_square


@dataclass(frozen=True)
class Uniform:
    """Edge weights whose magnitudes are uniform on [low, high].

    Parameters
    ----------
    low, high
        The bounds of the magnitude.
    negative_share
        The probability of a negative sign.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.block_model(weights=cs.Uniform(2, 2, negative_share=0), standardize=False)
    >>> set(model.coefficients.values())
    {2.0}
    """

    low: float = 0.5
    high: float = 1.0
    negative_share: float = 0.5

    def __post_init__(self) -> None:
        check_number("The largest weight (high)", self.high, check_number("The smallest weight (low)", self.low, 0))
        check_number("negative_share", self.negative_share, 0, 1)
        if not self.high:
            raise CausalSimError("The largest weight (high) must be above 0: an edge of weight 0 is no edge.")

    def draw_magnitudes(self, node_keys: np.ndarray, causes: np.ndarray, effects: np.ndarray, seed: int) -> np.ndarray:
        return self.low + (self.high - self.low) * streams.draw_uniform(
            seed, "weight", node_keys[causes], node_keys[effects]
        )


@dataclass(frozen=True)
class Wishart:
    """Edge weights whose magnitudes are entries of a Wishart matrix (Sun et al. 2025, section 4.2.2).

    Unless standardised, such models are very ill-conditioned.

    Parameters
    ----------
    scale
        A multiple of the identity, or a positive definite matrix over the nodes.
    df
        The degrees of freedom. The default is the number of nodes plus one.
    negative_share
        The probability of a negative sign.

    Examples
    --------
    >>> import causalsim as cs
    >>> min(cs.block_model(weights=cs.Wishart(negative_share=0)).coefficients.values()) > 0
    True
    """

    scale: ArrayLike = 1.0
    df: int | None = None
    negative_share: float = 0.5

    def __post_init__(self) -> None:
        if not is_array_like(self.scale):
            if check_number("The Wishart scale", self.scale, 0) == 0:
                raise CausalSimError("The Wishart scale must be above 0.")
        else:
            object.__setattr__(
                self, "scale", tuple(map(tuple, validate_square("The Wishart scale", self.scale).tolist()))
            )
        if self.df is not None:
            check_count("The degrees of freedom (df)", self.df, 1, 2 * limits.NODES)
        check_number("negative_share", self.negative_share, 0, 1)

    def draw_magnitudes(self, node_keys: np.ndarray, causes: np.ndarray, effects: np.ndarray, seed: int) -> np.ndarray:
        columns = np.arange(self.df or len(node_keys) + 1)
        chunks = np.array_split(node_keys, 1 + len(node_keys) // 64)
        factor = self._apply_scale(
            np.vstack([streams.draw_normal(seed, "wishart", chunk[:, None], columns) for chunk in chunks])
        )
        return np.abs([factor[a] @ factor[b] for a, b in zip(causes, effects, strict=True)])

    def _apply_scale(self, normals: np.ndarray) -> np.ndarray:
        scale = np.asarray(self.scale, dtype=float)
        if scale.ndim == 0:
            return np.sqrt(scale) * normals
        size = len(normals)
        if scale.shape != (size, size) or not np.allclose(scale, scale.T) or not np.linalg.eigvalsh(scale)[0] > 0:
            raise CausalSimError(f"The Wishart scale must be a number or a positive definite {size} × {size} matrix.")
        return np.linalg.cholesky(scale) @ normals


def draw_weights(dag: Graph, distribution: Uniform | Wishart, seed: int) -> np.ndarray:
    """Draw one weight for each of `dag.edges`."""
    if not isinstance(distribution, Uniform | Wishart):
        raise CausalSimError(f"weights must be cs.Uniform(...) or cs.Wishart(...), not {format_value(distribution)}.")
    node_keys = streams.hash_names(dag.nodes)
    causes, effects = get_edge_indices(dag)
    is_negative = (
        streams.draw_uniform(seed, "sign", node_keys[causes], node_keys[effects]) < distribution.negative_share
    )
    return np.where(is_negative, -1, 1) * distribution.draw_magnitudes(node_keys, causes, effects, seed)


def get_edge_indices(dag: Graph) -> np.ndarray:
    """Return a (2, edges) array with the index of each edge's cause and of its effect."""
    index = dag.index
    return np.array([[index[edge[0]] for edge in dag.edges], [index[edge[1]] for edge in dag.edges]], int)
