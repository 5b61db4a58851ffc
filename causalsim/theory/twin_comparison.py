"""Comparison of a model's partial correlation spectrum, or a stack's, with that of its diagonally dominant twin."""

from typing import Literal, NamedTuple

import numpy as np

from causalsim.models.matrices import get_diagonal
from causalsim.stats.number_format import format_number
from causalsim.theory.spectra import Spectra

type SpectrumChange = Literal["narrower", "wider", "alike"]
# Two spectra are alike when their ratios of largest to smallest eigenvalue are within this factor.
SIMILARITY_FACTOR = 1.05


class TwinComparison(NamedTuple):
    """`effect` is the change in the ratio of R̃'s largest eigenvalue to its smallest; for a stack, of their medians.

    `is_confounded` is false when Ω is diagonal, which makes the comparison trivial. `is_dominant` says that Ω is
    already diagonally dominant, in most draws of a stack. `explanation` and `link` are sentences for the page; `link`
    relates the bound on R_ε to R̃.
    """

    is_confounded: bool
    is_dominant: bool
    effect: SpectrumChange
    explanation: str
    link: str


def compare_with_twin(explicit: Spectra, twin: Spectra) -> TwinComparison:
    """Compare the spectrum of `explicit` with that of its `twin()`.

    >>> explicit = Spectra(np.zeros((8, 8)), 4 + np.eye(8))
    >>> compare_with_twin(explicit, explicit.twin())[:3]
    (True, False, 'narrower')
    """
    is_stack, dominant_share = explicit.omega.ndim > 2, float(np.mean(explicit.margin > 0))
    has_edges = bool(explicit.weights.any())
    opening = (
        f"{'In the median draw, ' * is_stack}R̃'s eigenvalues run from {format_eigenvalue_range(explicit)} in magnitude"
    )
    link = (
        f"R̃ comes from inverting the noise correlation R_ε{' and mixing in the edge weights' * has_edges}, so a large "
        "eigenvalue of R_ε tends to give a small one of R̃. Dominance keeps those of R_ε at or below 2"
    )
    if np.count_nonzero(explicit.omega) == get_diagonal(explicit.omega).size:
        reason = "No two variables share a hidden cause, so Ω is diagonal and dominance has nothing to change."
        if has_edges:
            explanation = f"{opening}. {reason} Any spread comes from the edges."
        else:
            explanation = f"The variables are independent, so every eigenvalue of R̃ has magnitude 1. {reason}"
        return TwinComparison(False, True, "alike", explanation, f"{link}; here all are 1.")

    (low, high), (twin_low, twin_high) = _compute_eigenvalue_range(explicit), _compute_eigenvalue_range(twin)
    before, after = high * twin_low, twin_high * low
    effect: SpectrumChange = (
        "narrower" if before > SIMILARITY_FACTOR * after else "wider" if after > SIMILARITY_FACTOR * before else "alike"
    )
    reasons = []
    if is_dominant := dominant_share > 0.5:
        scope = f" in {dominant_share:.0%} of draws" * is_stack
        reasons.append(f"Ω is dominant already{scope}, so any gap comes from the twin's other noise variances.")
    if effect == "wider":
        reasons.append(_explain_wider_spectrum(explicit, twin))
    elif not is_dominant and effect == "alike":
        reasons.append("Making Ω dominant barely changes their spread here.")
    elif not is_dominant:
        caveat = ", though it raises the largest" * (twin_high > high)
        reasons.append(f"Making Ω dominant drowns the shared noise in private noise and narrows the spectrum{caveat}.")
    largest = (
        f"here the largest is {format_number(explicit.noise.max())}, and the twin's {format_number(twin.noise.max())}"
    )
    explanation = f"{opening}, and the twin's from {format_eigenvalue_range(twin)}. {' '.join(reasons)}"
    return TwinComparison(True, is_dominant, effect, explanation, f"{link}; {'over all draws ' * is_stack}{largest}.")


def format_eigenvalue_range(spectra: Spectra) -> str:
    """Format the smallest and largest magnitude of R̃'s eigenvalues; for a stack, the median of each."""
    low, high = _compute_eigenvalue_range(spectra)
    return f"{format_number(low, zero_tolerance=0)} to {format_number(high)}"


def _compute_eigenvalue_range(spectra: Spectra) -> tuple[float, float]:
    return float(np.median(spectra.partial[..., -1])), float(np.median(spectra.partial[..., 0]))


def _explain_wider_spectrum(explicit: Spectra, twin: Spectra) -> str:
    lowered_share, p = np.mean(get_diagonal(twin.omega) < get_diagonal(explicit.omega)), explicit.omega.shape[-1]
    if lowered_share <= 0.5:
        if not explicit.weights.any():
            return "The usual order reverses: the twin changes the noise variances by unequal factors."
        return "The usual order reverses: dominance limits the noise correlation, but R̃ depends on the edges too."
    cause = f"with only {p} variables a row of Ω has little to outweigh, so " * (p <= 4)
    return f"The usual order reverses: {cause}the twin lowers {lowered_share:.0%} of the noise variances."
