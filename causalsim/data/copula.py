"""The Gaussian copula: each column as an increasing function of a standard normal latent variable.

A value is replaced by its normal score, the mean of the latent variable over the value's interval. By Mehler's formula,
two scores with Hermite coefficients aₖ and bₖ have the correlation Σ aₖ bₖ ρᵏ, where ρ is the latent one (Lancaster
1957). Solving that for ρ gives a moment estimate of the polychoric or polyserial correlation, and for two binary
columns the tetrachoric one. It needs one matrix product of the scores, so the cost is linear in the rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh
from scipy.special import ndtri

# A column whose scores explain this share of the latent variance counts as exact.
MAX_COARSE_RELIABILITY = 0.99
# Pairs of a bound on |ρ| and the number of terms that the series needs up to it. Most pairs need only the first.
SERIES_LENGTHS = ((0.4, 10), (0.99, 150))
TERM_COUNT = SERIES_LENGTHS[-1][1]
BISECTION_STEPS = 24
# In every direction, the corrected matrix keeps this share of the variance of the scores.
MIN_VARIANCE_SHARE = 0.25


class Margin(NamedTuple):
    """The Hermite `coefficients` of a standardized score, and the largest `step` between two of its values."""

    coefficients: np.ndarray
    step: float

    @property
    def reliability(self) -> float:
        """The share of the latent variance that the score explains."""
        return float(self.coefficients[0] ** 2)


EXACT_MARGIN = Margin(np.eye(TERM_COUNT)[0], 0.0)


def compute_scores(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the normal scores of `column`, with NaN where it is missing, and the share of each distinct value."""
    is_observed, scores = ~np.isnan(column), np.full(len(column), math.nan)
    _, codes, counts = np.unique(column[is_observed], return_inverse=True, return_counts=True)
    shares = counts / len(codes)
    scores[is_observed] = _compute_levels(shares)[0][codes]
    return scores, shares


def compute_margin(shares: np.ndarray) -> Margin:
    """Return the margin of a coarse column whose ordered values have these `shares`."""
    levels, thresholds = _compute_levels(shares)
    if (reliability := float(shares @ levels**2)) > MAX_COARSE_RELIABILITY:
        return EXACT_MARGIN
    steps, coefficients = np.diff(levels) / math.sqrt(reliability), np.empty(TERM_COUNT)
    # The normal density times the orthonormal Hermite polynomials, by their recurrence.
    previous, current = np.zeros(len(thresholds)), _compute_density(thresholds)
    for k in range(TERM_COUNT):
        coefficients[k] = steps @ current / math.sqrt(k + 1)
        previous, current = current, (thresholds * current - math.sqrt(k) * previous) / math.sqrt(k + 1)
    return Margin(coefficients, float(steps.max()))


def correct_correlation(correlation: np.ndarray, margins: list[Margin], n: int) -> np.ndarray:
    """Return the latent correlations times √(qᵢ qⱼ), from the `correlation` of `n` rows of scores.

    With q the reliabilities of the `margins`, that is the correlation of the latent variables measured with independent
    errors. The scores' own errors are dependent, which this removes.
    """
    coefficients, steps = np.array([margin.coefficients for margin in margins]).T, np.array([m.step for m in margins])
    # With one exact column the series has one term, and there is nothing to correct.
    coarse = np.flatnonzero(steps)
    first, second = (coarse[indices] for indices in np.triu_indices(len(coarse), 1))
    # Yates's correction by half a row, without which an empty cell of a rare pair would give ρ = ±1.
    targets = correlation[first, second]
    targets = np.sign(targets) * np.maximum(np.abs(targets) - steps[first] * steps[second] / (2 * n), 0)
    latent, pending = np.empty(len(targets)), np.arange(len(targets))
    for bound, length in SERIES_LENGTHS:
        terms = coefficients[:length, first[pending]] * coefficients[:length, second[pending]]
        latent[pending] = _solve_series(terms, targets[pending], bound)
        if not len(pending := pending[np.abs(latent[pending]) > 0.999 * bound]):
            break
    change = np.zeros_like(correlation)
    change[first, second] = latent * coefficients[0, first] * coefficients[0, second] - correlation[first, second]
    change += change.T
    # Pairwise estimates need not be positive definite together.
    largest_loss = -eigvalsh(change, correlation, subset_by_index=(0, 0))[0] if len(coarse) > 1 else 0.0
    return np.asarray(correlation + change / max(largest_loss / (1 - MIN_VARIANCE_SHARE), 1))


def _solve_series(terms: np.ndarray, targets: np.ndarray, bound: float) -> np.ndarray:
    """Return each ρ in ±`bound` at which the increasing series Σ `terms`[k] ρᵏ⁺¹ is nearest to its target."""
    roots = np.zeros(len(targets))
    for step in bound / 2.0 ** np.arange(1, BISECTION_STEPS + 1):
        totals = np.zeros(len(targets))
        for term in terms[::-1]:
            totals += term
            totals *= roots
        roots += step * np.sign(targets - totals)
    return roots


def _compute_levels(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the normal score of each value, and the thresholds between the values."""
    thresholds = ndtri(shares.cumsum()[:-1])
    return -np.diff(_compute_density(thresholds), prepend=0, append=0) / shares, thresholds


def _compute_density(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-(points**2) / 2) / math.sqrt(2 * math.pi))
