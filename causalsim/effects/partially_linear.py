"""The partially linear model, outcome = slope · treatment + g(covariates), with g in a selected series basis."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from causalsim.data.collinearity import COLLINEARITY_TOLERANCE
from causalsim.effects.basis import Basis, standardize_values
from causalsim.effects.term_selection import select_columns
from causalsim.stats.delta_method import ConfidenceSet, compute_critical_value

ESTIMATOR_NAME = "partially linear regression"
NO_VARIATION = ConfidenceSet.from_failure("the covariates determine the treatment, so no rows can be compared")
_TREATMENT, _OUTCOME = _RESPONSES = (0, 1)
# The number of adjustment sets whose residuals are computed in one matrix product.
_SET_BATCH_SIZE = 32


def estimate_slopes(
    treatment: np.ndarray,
    outcome: np.ndarray,
    covariates: Mapping[str, np.ndarray],
    nominal: Collection[str],
    sets: Sequence[Sequence[str]],
    report_progress: Callable[[], object] = lambda: None,
) -> list[ConfidenceSet]:
    """Estimate the slope for each of the adjustment `sets` (Robinson 1988), with an HC1 confidence interval.

    All sets share two passes over the rows, which must be complete: one for the Gram matrix, and one for residuals.
    """
    basis = Basis(covariates, nominal, [standardize_values(treatment), standardize_values(outcome)])
    gram, row_count, unit = basis.compute_gram(), len(outcome), float(outcome.std() / treatment.std())
    # For each set, the weight of each column in the residuals of the treatment and of the outcome.
    weights, column_counts = np.zeros((2, len(sets), len(gram))), []
    for index, given in enumerate(sets):
        columns = select_columns(gram, _RESPONSES, *basis.get_columns(given), row_count)
        weights[:, index, _RESPONSES] = np.eye(2)
        weights[:, index, columns] = -np.linalg.solve(gram[np.ix_(columns, columns)], gram[columns, :2]).T
        column_counts.append(len(columns))
        report_progress()
    variations, covariations = np.vecdot(weights[_TREATMENT] @ gram, weights)
    is_varying = variations > COLLINEARITY_TOLERANCE * row_count
    variations[~is_varying] = np.inf
    slopes = covariations / variations
    weights[_OUTCOME] -= slopes[:, None] * weights[_TREATMENT]
    errors = np.sqrt(_sum_squared_scores(basis, weights)) / variations
    estimates = []
    for slope, error, column_count, has_estimate in zip(
        unit * slopes, unit * errors, column_counts, is_varying, strict=True
    ):
        margin = compute_critical_value(row_count, column_count) * error if has_estimate else math.nan
        estimate = ConfidenceSet(float(slope), float(slope - margin), float(slope + margin))
        estimates.append(
            (estimate if has_estimate else NO_VARIATION)._replace(estimator=ESTIMATOR_NAME, row_count=row_count)
        )
    return estimates


def _sum_squared_scores(basis: Basis, weights: np.ndarray) -> np.ndarray:
    """Return, for each set, the sum over the rows of the squared product of its two residuals."""
    columns = np.flatnonzero(weights.any(axis=(0, 1)))
    weights, sums = weights[:, :, columns], np.zeros(weights.shape[1])
    for batch in basis.iter_batches(columns):
        for start in range(0, len(sums), _SET_BATCH_SIZE):
            sets = slice(start, start + _SET_BATCH_SIZE)
            scores = weights[_TREATMENT, sets] @ batch
            scores *= weights[_OUTCOME, sets] @ batch
            sums[sets] += np.vecdot(scores, scores)
    return sums
