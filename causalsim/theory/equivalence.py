"""Linear systems with the same observed covariance (Sun et al. 2025, Theorem 14, section C.1.2 and Example 11)."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim.errors import CausalSimError, check_choice, check_count, check_number
from causalsim.models import streams
from causalsim.models.diagram import Diagram, resolve_model
from causalsim.models.matrices import (
    is_array_like,
    label_matrix,
    scale_to_unit_diagonal,
    validate_positive_definite,
    validate_square,
)
from causalsim.models.model import Model


class LinearSystem(NamedTuple):
    """Y = W Y + ε over observed and hidden variables. Unlike a `Model`, it may be cyclic and have correlated noise."""

    weights: pd.DataFrame
    omega: pd.DataFrame
    observed: tuple[str, ...]

    def covariance(self) -> pd.DataFrame:
        """The covariance of the observed variables."""
        mixing = np.linalg.inv(np.eye(len(self.weights)) - self.weights.to_numpy())[: len(self.observed)]
        return label_matrix(mixing @ self.omega.to_numpy() @ mixing.T, self.observed)

    def compute_max_differences(self, other: LinearSystem) -> tuple[float, float]:
        """Return the largest absolute difference from `other` in a weight, and in an observed covariance.

        Each covariance is divided by its two variables' standard deviations in this system, to remove their units.
        """
        sigma = self.covariance().to_numpy()
        std = np.sqrt(sigma.diagonal())
        relative_difference = np.abs(sigma - other.covariance().to_numpy()) / np.outer(std, std)
        return float((self.weights - other.weights).abs().max(axis=None)), float(relative_difference.max())


def equivalent_system(
    model: Model | Diagram,
    kind: Literal["same", "mixed", "residual", "rotated"] = "mixed",
    *,
    rotation: float | ArrayLike = 180.0,
) -> LinearSystem:
    """Return other weights and noise with the same observed covariance: W″ = T W T⁻¹, with noise T ε.

    Parameters
    ----------
    model
        A linear `Model` without selection, or a `Diagram` of a DAG that states every weight. It needs at least
        one hidden and one observed node.
    kind
        `"mixed"` (T = Qᵀ) adds to each hidden variable its regression on the observed ones, and `"residual"`
        (T = Q⁻ᵀ) subtracts it; these are Theorem 14 of Sun et al. (2025), from its definition. `"rotated"` is the
        family Q₂₁ = (S − I) Σ₂₁, on whitened hidden variables. `"same"` is the model itself.
    rotation
        For `"rotated"`: the orthogonal matrix S, or an angle in degrees in the plane of the first two hidden variables.
        A single hidden variable can only be reflected, by 180.

    Returns
    -------
    LinearSystem
        The `weights`, the noise covariance `omega` and the `observed` names, with a `covariance()` method.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Scenario(hidden=2).model()
    >>> system = cs.equivalent_system(model, "rotated", rotation=70)
    >>> float((system.covariance() - model.covariance()).abs().max(axis=None).round(9))
    0.0
    """
    check_choice("kind", kind, ("same", "mixed", "residual", "rotated"))
    model = resolve_model(model)
    model.require_unselected("equivalent linear system")
    if not model.hidden or not model.observed:
        raise CausalSimError("Equivalent systems need at least one hidden and one observed node.")
    names, p = [*model.observed, *model.hidden], len(model.observed)
    sigma = validate_positive_definite("Σ", model.reveal().covariance().loc[names, names])
    transform = np.eye(len(names))
    if kind == "rotated":
        whitening = np.linalg.inv(np.linalg.cholesky(sigma[p:, p:]))
        rotation_offset = _build_orthogonal_matrix(rotation, len(model.hidden)) - np.eye(len(model.hidden))
        transform[:p, p:] = (whitening.T @ rotation_offset @ whitening @ sigma[p:, :p]).T
    elif kind != "same":
        transform[p:, :p] = (1 if kind == "mixed" else -1) * np.linalg.solve(sigma[:p, :p], sigma[:p, p:]).T
    weights = transform @ model.weights.loc[names, names].to_numpy() @ np.linalg.inv(transform)
    omega = transform * [model.noise_variance[name] for name in names] @ transform.T
    return LinearSystem(label_matrix(weights, names), label_matrix(omega, names), model.observed)


def sign_products(*, loading_sd: float = 2.0, draws: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Draw the product of the three correlations among three confounded variables (Sun et al. 2025, Example 11).

    Parameters
    ----------
    loading_sd
        The standard deviation of the normal loadings.
    draws
        The number of rows.
    seed
        The seed of the loadings.

    Returns
    -------
    pandas.DataFrame
        The column `one_cause`, for one hidden cause, is never negative. The column `canonical`, for the canonical DAG
        of the same MAG, takes either sign.

    Examples
    --------
    >>> import causalsim as cs
    >>> (cs.sign_products().min() < 0).tolist()
    [False, True]
    """
    shape = (check_count("draws", draws, 1, 10**6), 3, 3)
    loadings = streams.create_rng(seed, "loading").normal(0, check_number("loading_sd", loading_sd, 0, 1e6), shape)
    products = {}
    for name, active_loadings in (("one_cause", loadings[..., :1]), ("canonical", loadings * (1 - np.eye(3)))):
        products[name] = scale_to_unit_diagonal(active_loadings @ active_loadings.mT + np.eye(3))[
            :, [0, 0, 1], [1, 2, 2]
        ].prod(axis=1)
    return pd.DataFrame(products)


def _build_orthogonal_matrix(rotation: float | ArrayLike, size: int) -> np.ndarray:
    if is_array_like(rotation):
        matrix = validate_square("rotation", rotation)
    else:
        angle = np.radians(check_number("rotation", rotation))
        matrix = np.eye(size)
        matrix[:2, :2] = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])[:size, :size]
    if matrix.shape != (size, size) or not np.allclose(matrix @ matrix.T, np.eye(size), atol=1e-12, rtol=0):
        raise CausalSimError(f"rotation must give an orthogonal {size} × {size} matrix, one row for each hidden node.")
    return matrix
