"""Which 3 × 3 noise correlation matrices each construction can produce. A point is (r₁₂, r₁₃, r₂₃)."""

from collections.abc import Callable
from functools import cache

import numpy as np

from causalsim.errors import check_choice, check_number
from causalsim.models.implicit import dominant_twin
from causalsim.models.matrices import scale_to_unit_diagonal
from causalsim.theory.ensembles import explicit_ensemble


def _is_positive_definite(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return a * a + b * b + c * c - 2 * a * b * c < 1


# Dominance after any rescaling means that the matrix stays valid with all its correlations made negative. One cause
# gives r_ij = l_i l_j with each |l| < 1. Two causes suffice for all, as Ω − λmin I has rank 2.
REGIONS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "dominant": lambda a, b, c: _is_positive_definite(-abs(a), -abs(b), -abs(c)),
    "one cause": lambda a, b, c: (
        (a * b * c > 0) & (abs(a * b) < abs(c)) & (abs(a * c) < abs(b)) & (abs(b * c) < abs(a))
    ),
    "two causes": _is_positive_definite,
}


def coverage_draws(construction: str, *, loading_sd: float = 2.0, draws: int = 600, seed: int = 0) -> np.ndarray:
    """Draw random 3 × 3 noise correlation matrices from one construction.

    Parameters
    ----------
    construction
        `"one cause"` or `"two causes"` for that many hidden causes, or `"dominant"` for the dominant twins of the
        latter.
    loading_sd
        The standard deviation of the normal loadings.
    draws
        The number of matrices.
    seed
        The seed of the loadings.

    Returns
    -------
    numpy.ndarray
        One row (r₁₂, r₁₃, r₂₃) for each draw.

    Examples
    --------
    >>> import causalsim as cs
    >>> bool((cs.coverage_draws("one cause").prod(axis=1) > 0).all())
    True
    """
    check_choice("construction", construction, REGIONS)
    causes = 1 if construction == "one cause" else 2
    omega = explicit_ensemble(
        3, hidden_causes=causes, loading_sd=loading_sd, loading_fill=1, draws=draws, seed=seed
    ).omega
    return scale_to_unit_diagonal(dominant_twin(omega) if construction == "dominant" else omega)[
        :, [0, 0, 1], [1, 2, 2]
    ]


def coverage_share(construction: str) -> float:
    """Return the proportion, by volume, of all 3 × 3 correlation matrices that a construction can produce.

    Parameters
    ----------
    construction
        `"dominant"`, `"one cause"` or `"two causes"`, as in `coverage_draws`.

    Returns
    -------
    float
        The proportion, counted on a grid of 100³ points.

    Examples
    --------
    >>> import causalsim as cs
    >>> round(cs.coverage_share("dominant"), 2)
    0.7
    """
    check_choice("construction", construction, REGIONS)
    return _compute_volume_share(construction)


@cache
def _compute_volume_share(construction: str) -> float:
    axis = (np.arange(100) + 0.5) / 50 - 1
    grid = np.meshgrid(axis, axis, axis, sparse=True)
    return float(REGIONS[construction](*grid).sum() / _is_positive_definite(*grid).sum())


def compute_region_slice(construction: str, r23: float) -> np.ndarray:
    """Return the boundary, as rows r₁₂ and r₁₃, of the region of `construction` at a fixed `r23`."""
    check_choice("construction", construction, REGIONS)
    angle, magnitude = np.arccos(check_number("r23", r23, -1, 1)), abs(r23)
    if construction == "two causes":  # Three unit vectors in a plane.
        angles = np.linspace(0, 2 * np.pi, 121)
        return np.cos([angles, angles - angle])
    if construction == "dominant":
        min_angle = np.pi / 2 - np.arccos(magnitude)
        angles = np.linspace(min_angle, np.pi / 2, 31)
        a, b = np.cos(angles), np.sin(angles - min_angle)
        half = np.hstack([[a, b], [-a[::-1], b[::-1]]])
    else:
        power = np.linspace(0, 1, 31)
        half = np.pad([magnitude**power, np.copysign(magnitude ** (1 - power), r23)], ((0, 0), (1, 1)))
    return np.hstack([half, -half])
