"""Partial correlation matrices, their spectra, and the bounds on them (Sun et al. 2025, section 3).

The array functions take one matrix or a stack of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim.errors import CausalSimError, check_count
from causalsim.models.implicit import dominant_twin
from causalsim.models.matrices import (
    as_read_only,
    get_diagonal,
    scale_to_unit_diagonal,
    validate_positive_definite,
    validate_square,
    with_labels_of,
)
from causalsim.stats.dependence import compute_critical_z


def noise_correlation[Matrix: (pd.DataFrame, np.ndarray)](omega: Matrix) -> Matrix:
    """Return R_ε, the correlation matrix of a noise covariance.

    Parameters
    ----------
    omega
        A positive definite noise covariance Ω, or a stack of them.

    Returns
    -------
    numpy.ndarray or pandas.DataFrame
        The correlation matrix, with the labels of `omega` if it has any.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.noise_correlation([[4, 1], [1, 1]]).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    return with_labels_of(omega, scale_to_unit_diagonal(validate_positive_definite("Ω", omega)))


@dataclass(frozen=True, eq=False)
class Spectra:
    """The eigenvalue spectra and bounds of one model (W, Ω), or of a stack of models. Each is computed lazily.

    Parameters
    ----------
    weights
        The weight matrix W, or a stack of them. Rows are effects and columns are causes.
    omega
        The positive definite noise covariance Ω, of the same shape.

    Examples
    --------
    >>> import causalsim as cs
    >>> spectra = cs.Spectra(weights=[[0, 0], [2, 0]], omega=[[1, 0], [0, 1]])
    >>> spectra.partial.round(3), spectra.noise
    (array([1.894, 0.106]), array([1., 1.]))
    """

    weights: np.ndarray
    omega: np.ndarray

    def __init__(self, weights: ArrayLike, omega: ArrayLike) -> None:
        object.__setattr__(self, "weights", as_read_only(validate_square("W", weights).copy()))
        object.__setattr__(self, "omega", as_read_only(validate_positive_definite("Ω", omega).copy()))
        if self.weights.shape != self.omega.shape:
            raise CausalSimError(f"W and Ω must have one shape, not {self.weights.shape} and {self.omega.shape}.")

    def twin(self) -> Spectra:
        """Return the spectra of the same W with the `dominant_twin` of Ω."""
        return Spectra(self.weights, dominant_twin(self.omega))

    @cached_property
    def partial_correlation(self) -> np.ndarray:
        """R̃, from Σ⁻¹ = (I − W)ᵀ Ω⁻¹ (I − W), so that an ill-conditioned Σ is never inverted."""
        return as_read_only(-scale_to_unit_diagonal(self._precision))

    @cached_property
    def partial(self) -> np.ndarray:
        """The magnitudes of R̃'s eigenvalues, largest first. They sum to p."""
        return as_read_only(np.abs(_compute_eigenvalues(-self.partial_correlation)))

    @cached_property
    def noise(self) -> np.ndarray:
        """The eigenvalues of R_ε, largest first."""
        return as_read_only(_compute_eigenvalues(scale_to_unit_diagonal(self.omega)))

    @cached_property
    def margin(self) -> np.ndarray:
        """min Δ_i, where Δ_i = Ω_ii − Σ_{j≠i} |Ω_ij|. Ω is diagonally dominant when this is positive."""
        return np.min(2 * get_diagonal(self.omega) - np.abs(self.omega).sum(axis=-1), axis=-1)

    @cached_property
    def paper_bound(self) -> np.ndarray:
        """Theorem 17's bound on ρ(R̃), with max |W| for its max W. Its proof is flawed. NaN without dominance."""
        degree = np.count_nonzero(self.weights + self.weights.mT, axis=-1).max(axis=-1)
        return self._dominance_factor * (degree * np.abs(self.weights).max(axis=(-2, -1)) + 1)

    @cached_property
    def repaired_bound(self) -> np.ndarray:
        """ρ(R̃) ≤ 2 max Ω_ii ‖I − W‖₂² / min Δ_i, by Ostrowski's theorem. NaN without dominance."""
        return self._dominance_factor * _compute_eigenvalues(self._structure.mT @ self._structure)[..., 0]

    def bounds(self) -> pd.DataFrame:
        """For one model, each bound beside the value that it bounds.

        The `verdict` is "holds", "violated" or "says nothing": the last when the bound is no better than p, or needs
        a positive Δ that Ω lacks. `proved` says whether the bound is a theorem for diagonally dominant Ω.
        """
        if self.weights.ndim > 2:
            raise CausalSimError("The table of bounds is for one model, not for a stack.")
        p, twice_max_variance, mixing = len(self.omega), 2 * self.omega.diagonal().max(), np.linalg.inv(self._structure)
        omega, radius = _compute_eigenvalues(self.omega), self.partial[0]
        symmetric = np.abs(_compute_eigenvalues(self.weights + self.weights.T)).max()
        rows = [
            ("ρ(R̃) ≤ p", True, radius, p, np.inf),
            ("ρ(R_ε) ≤ 2", True, self.noise[0], 2, p),
            ("ρ(Ω) ≤ 2 max Ω_ii", True, omega[0], twice_max_variance, np.inf),
            ("ρ(Ω⁻¹) ≤ 1 / min Δ_i", True, 1 / omega[-1], self._dominance_factor / twice_max_variance, np.inf),
            (
                "θ = ‖I−W‖² ≤ ρ(W+Wᵀ) + 1 (Eq. 51)",
                False,
                np.linalg.norm(self._structure, 2) ** 2,
                symmetric + 1,
                np.inf,
            ),
            (
                "max Σ_ii ≤ 2 max Ω_ii (Lemma 16)",
                False,
                np.diag(mixing @ self.omega @ mixing.T).max(),
                twice_max_variance,
                np.inf,
            ),
            ("ρ(R̃) ≤ the paper's bound (Theorem 17)", False, radius, self.paper_bound, p),
            ("ρ(R̃) ≤ the repaired bound", True, radius, self.repaired_bound, p),
        ]
        table = [
            (
                name,
                proved,
                float(value),
                float(bound),
                "violated" if value > bound * (1 + 1e-9) else "holds" if bound < trivial_bound else "says nothing",
            )
            for name, proved, value, bound, trivial_bound in rows
        ]
        return pd.DataFrame(table, columns=["statement", "proved", "value", "bound", "verdict"])

    def get_pair_correlations(self) -> np.ndarray:
        """Return the non-zero partial correlations of all pairs, as a flat array."""
        values = self.partial_correlation[..., *np.triu_indices(self.omega.shape[-1], 1)]
        return values[np.abs(values) > 1e-12]

    def compute_pair_statistics(self, n: int) -> np.ndarray:
        """Return the expected magnitude of Fisher's z statistic in `n` rows, for each of `get_pair_correlations`."""
        p = self.omega.shape[-1]
        return np.arctanh(np.abs(self.get_pair_correlations())) * np.sqrt(check_count("n", n, p + 2) - p - 1)

    def compute_nonsignificant_share(self, n: int, alpha: float) -> float:
        """Return the proportion of `compute_pair_statistics` below the critical value at level `alpha`."""
        statistics = self.compute_pair_statistics(n)
        return float(np.mean(statistics < compute_critical_z(alpha))) if statistics.size else 0.0

    @property
    def _structure(self) -> np.ndarray:
        return np.eye(self.weights.shape[-1]) - self.weights

    @property
    def _precision(self) -> np.ndarray:
        structure = self._structure
        return structure.mT @ np.linalg.solve(self.omega, structure)

    @property
    def _dominance_factor(self) -> np.ndarray:
        return 2 * get_diagonal(self.omega).max(axis=-1) / np.where(self.margin > 0, self.margin, np.nan)


def _compute_eigenvalues(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(matrix)[..., ::-1]
