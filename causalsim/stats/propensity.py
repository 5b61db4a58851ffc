"""Propensity scores of a binary treatment, and the overlap of its two arms."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_expit, logit

# The penalty on half the variance of the log-odds (Zellner's g-prior), which keeps a separated fit finite. A penalty on
# each coefficient would hide a separation in a direction where correlated regressors hardly vary.
VARIANCE_PENALTY = 0.1
MAX_NEWTON_STEPS = 50
BATCH_ROWS = 2_048
# A large fit starts from the fit to every eighth row, if those are this many for each feature.
START_STRIDE, START_ROWS_PER_FEATURE = 8, 100
# Newton's method stops when a step would gain less log-likelihood than this.
LIKELIHOOD_TOLERANCE = 1e-3
# The Hessian is reused until a row's log-odds move by this much, which bounds the relative change of its weight.
MAX_HESSIAN_DRIFT = 0.25
# Overlap fails if, for a pair here, over that share of the rows is of a kind that many times rarer in one arm than in
# the whole sample. Ratios, unlike fixed bounds on the score, pass a randomized trial with a rare treatment.
OVERLAP_LIMITS = ((0.05, 25.0), (0.01, 250.0))
MIN_UNMATCHED_ROWS = 5
MAX_PLOTTED_LOG_ODDS = 10.0
BIN_COUNT = 40


class Overlap(NamedTuple):
    """A histogram of the log-odds of treatment in each arm, and the range of log-odds where the arms are comparable."""

    edges: tuple[float, ...]
    control_counts: tuple[int, ...]
    treated_counts: tuple[int, ...]
    comparable_range: tuple[float, float]

    @classmethod
    def from_log_odds(cls, log_odds: np.ndarray, is_treated: np.ndarray, is_comparable: np.ndarray) -> Self:
        log_odds = log_odds.clip(-MAX_PLOTTED_LOG_ODDS, MAX_PLOTTED_LOG_ODDS)
        edges, comparable = np.histogram_bin_edges(log_odds, BIN_COUNT), log_odds[is_comparable]
        control, treated = (tuple(np.histogram(log_odds[arm], edges)[0].tolist()) for arm in (~is_treated, is_treated))
        return cls(tuple(edges.tolist()), control, treated, (float(comparable.min()), float(comparable.max())))


def fit_log_odds(features: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """Return each row's log-odds in a penalized logistic regression, by Newton's method with step halving.

    `features` has one row for each regressor, and its span must hold the constant.
    """
    return np.asarray(_fit_coefficients(features, is_event) @ features)


def _fit_coefficients(features: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    moments, means = features @ features.T / len(is_event), features.mean(axis=1)
    jitter = 1e-9 * np.eye(len(features))  # for collinear regressors
    penalty, signs = VARIANCE_PENALTY * (moments - np.outer(means, means)) + jitter, np.where(is_event, 1.0, -1.0)
    coefficients = np.zeros(len(features))
    if len(is_event) > START_STRIDE * START_ROWS_PER_FEATURE * len(features):
        coefficients = _fit_coefficients(features[:, ::START_STRIDE].copy(), is_event[::START_STRIDE])
    log_odds = coefficients @ features

    def compute_loss(coefficients: np.ndarray, log_odds: np.ndarray) -> float:
        return float(coefficients @ penalty @ coefficients / 2 - log_expit(signs * log_odds).sum())

    loss, hessian_log_odds = compute_loss(coefficients, log_odds), log_odds + np.inf
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = expit(log_odds)
        if np.abs(log_odds - hessian_log_odds).max() > MAX_HESSIAN_DRIFT:
            hessian = _compute_weighted_gram(features, probabilities * (1 - probabilities) + 1e-12) + penalty
            hessian_log_odds = log_odds
        gradient = features @ (is_event - probabilities) - penalty @ coefficients
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step / 2 < LIKELIHOOD_TOLERANCE:
            return np.asarray(coefficients + step)
        change = step @ features
        while (new_loss := compute_loss(coefficients + step, log_odds + change)) > loss:
            step, change = step / 2, change / 2
        coefficients, log_odds, loss = coefficients + step, log_odds + change, new_loss
    return coefficients


def _compute_weighted_gram(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum over batches of rows, so that the weighted copy stays in the processor's cache."""
    gram, scales = np.zeros((len(features),) * 2), np.sqrt(weights)
    for start in range(0, len(weights), BATCH_ROWS):
        batch = features[:, start : start + BATCH_ROWS] * scales[start : start + BATCH_ROWS]
        gram += batch @ batch.T
    return gram


def shrink_log_odds(log_odds: np.ndarray, is_treated: np.ndarray, regressor_count: int) -> np.ndarray:
    """Return `log_odds` without the spread that is due to overfitting (van Houwelingen and le Cessie 1990)."""
    baseline, signs = logit(is_treated.mean()), np.where(is_treated, 1.0, -1.0)
    chi_square = 2 * (log_expit(signs * log_odds) - log_expit(signs * baseline)).sum()
    return np.asarray(baseline + (1 - regressor_count / max(chi_square, regressor_count, 1)) * (log_odds - baseline))


def has_overlap(log_odds: np.ndarray, is_treated: np.ndarray) -> bool:
    """Return whether nearly every row has counterparts in both arms, by shrunk `log_odds`. See `OVERLAP_LIMITS`."""
    treated_share = is_treated.mean()
    density_ratios = np.minimum(expit(log_odds) / treated_share, expit(-log_odds) / (1 - treated_share))
    return all(
        (density_ratios < 1 / ratio).sum() <= max(share * len(log_odds), MIN_UNMATCHED_ROWS)
        for share, ratio in OVERLAP_LIMITS
    )


def find_comparable_rows(log_odds: np.ndarray) -> np.ndarray:
    """Return the mask of the rows whose average effect has the least variance (Crump, Hotz, Imbens and Mitnik 2009)."""
    distances = np.abs(log_odds)
    ordered = np.sort(distances)
    # 1 + cosh(log-odds) is proportional to 1 / (e (1 − e)) for the propensity score e.
    variances = np.cumsum(1 + np.cosh(ordered.clip(max=100))) / np.arange(1, len(ordered) + 1) ** 2
    return np.asarray(distances <= ordered[variances.argmin()] + 1e-9)
