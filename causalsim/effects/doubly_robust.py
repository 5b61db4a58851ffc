"""The average effect of a binary treatment, by augmented inverse probability weighting (AIPW).

The estimator is that of Robins, Rotnitzky and Zhao (1994). It is consistent if either the propensity score or the
regression of the outcome in each arm is right.
"""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtrit

from causalsim.effects.basis import Basis, standardize_values
from causalsim.effects.term_selection import drop_extrapolating_terms, select_columns
from causalsim.stats.delta_method import ConfidenceSet
from causalsim.stats.propensity import Overlap, find_comparable_rows, fit_log_odds, has_overlap, shrink_log_odds

ESTIMATOR_NAME = "doubly robust AIPW"
AVERAGE_EFFECT, COMPARABLE_EFFECT = "average effect", "average effect in the comparable rows"
NO_OVERLAP = ConfidenceSet.from_failure("the two arms do not overlap, so too few rows can be compared")
MIN_ARM_ROWS = 10
ARM_ROWS_PER_COLUMN = 4
MAX_TRIMMING_ROUNDS = 3
# No row counts for more than this many times the mean of its arm. The outcome regression makes up the difference.
MAX_RELATIVE_WEIGHT = 50.0
_OUTCOME, _TREATMENT_RESIDUAL = 0, 1


class ArmSample(NamedTuple):
    """Rows with a known treatment and complete `covariates`. The `outcome` may be NaN."""

    is_treated: np.ndarray
    outcome: np.ndarray
    covariates: Mapping[str, np.ndarray]
    nominal: Collection[str]

    def select_rows(self, rows: np.ndarray) -> ArmSample:
        covariates = {name: values[rows] for name, values in self.covariates.items()}
        return ArmSample(self.is_treated[rows], self.outcome[rows], covariates, self.nominal)

    @property
    def groups(self) -> np.ndarray:
        """0 for a control row, 1 for a treated row, and 2 for a row of either arm without an outcome."""
        return np.where(np.isnan(self.outcome), 2, self.is_treated)

    @property
    def smaller_arm_size(self) -> int:
        return int(np.bincount(self.groups, minlength=2)[:2].min())

    @property
    def has_enough_rows(self) -> bool:
        """Whether each arm can support a regression of its own."""
        widths = (len(np.unique(values)) - 1 if name in self.nominal else 1 for name, values in self.covariates.items())
        return self.smaller_arm_size >= max(MIN_ARM_ROWS, ARM_ROWS_PER_COLUMN * (1 + sum(widths)))


def estimate_average_effect(sample: ArmSample) -> ConfidenceSet:
    """Estimate the average effect. Where the arms do not overlap, estimate it in the comparable rows, or else fail.

    The sample must have enough rows. The result holds an `overlap` only if overlap failed.
    """
    sample, overlap = sample.select_rows(np.argsort(sample.groups, kind="stable")), None
    for _ in range(MAX_TRIMMING_ROUNDS + 1):
        models = _NuisanceModels(sample)
        if has_overlap(models.shrunk_log_odds, sample.is_treated):
            estimand = COMPARABLE_EFFECT if overlap else AVERAGE_EFFECT
            return models.estimate_effect()._replace(estimand=estimand, overlap=overlap)
        is_comparable = find_comparable_rows(models.log_odds)
        overlap = overlap or Overlap.from_log_odds(models.log_odds, sample.is_treated, is_comparable)
        if not (sample := sample.select_rows(is_comparable)).has_enough_rows:
            break
    return NO_OVERLAP._replace(estimator=ESTIMATOR_NAME, estimand=AVERAGE_EFFECT, overlap=overlap)


class _NuisanceModels:
    """The propensity score and the outcome regressions of a `sample` whose rows are sorted by group."""

    def __init__(self, sample: ArmSample) -> None:
        self.sample, row_count = sample, len(sample.outcome)
        self.group_rows = [range(*bounds) for bounds in pairwise(np.searchsorted(sample.groups, range(4)))]
        self.outcome = np.nan_to_num(sample.outcome - np.nanmean(sample.outcome))
        residual = standardize_values(sample.is_treated.astype(float))
        self.basis = Basis(sample.covariates, sample.nominal, [self.outcome, residual])
        self.required, self.candidates = self.basis.get_columns(sample.covariates)
        self.linear_features = self.basis.evaluate(self.required)
        self.log_odds = fit_log_odds(self.linear_features, sample.is_treated)
        # The basis reads this array, so that terms are tested against the logistic fit and not against a straight line.
        residual[:] = sample.is_treated - expit(self.log_odds)
        self.grams = [self.basis.compute_gram(rows) for rows in self.group_rows]
        self.total_gram = np.sum(self.grams, axis=0)
        columns = select_columns(
            self.total_gram,
            [_TREATMENT_RESIDUAL],
            self.required,
            self.candidates,
            row_count,
            capacity=sample.smaller_arm_size,
        )
        if not np.isin(columns, self.required).all():
            features = self.basis.evaluate(np.union1d(columns, self.required))
            self.log_odds = fit_log_odds(features, sample.is_treated)
        self.shrunk_log_odds = shrink_log_odds(self.log_odds, sample.is_treated, len(columns) - 1)

    def estimate_effect(self) -> ConfidenceSet:
        """Return the estimate. Its variance is that of a weighted sum of outcomes plus that of the row effects."""
        row_count, inverse_probabilities = len(self.outcome), self._compute_inverse_probabilities()
        row_effects, correction, variance_terms, prediction_variance = np.zeros(row_count), 0.0, [], 0.0
        for sign, rows, gram in zip((-1, 1), self.group_rows, self.grams, strict=False):
            candidates = drop_extrapolating_terms(
                gram / len(rows), self.total_gram / row_count, self.required, self.candidates
            )
            columns = select_columns(gram, [_OUTCOME], self.required, candidates, len(rows))
            arm = slice(rows.start, rows.stop)
            weights = inverse_probabilities[arm].clip(max=MAX_RELATIVE_WEIGHT * row_count / len(rows))
            fit = _fit_arm(
                self.basis.evaluate(columns),
                gram[np.ix_(columns, columns)],
                self.total_gram[np.ix_(columns, columns)] / row_count,
                arm,
                self.outcome[arm],
                weights / weights.sum(),
            )
            row_effects += sign * fit.predictions
            correction += sign * fit.correction
            variance_terms.append(fit.variance_terms)
            prediction_variance += fit.prediction_variance
        effect, terms = float(row_effects.mean() + correction), np.concatenate(variance_terms)
        margin = 0.0
        # The noise in the predictions is already in `terms`, so only the rest of the row effects' variance is added.
        if variance := terms.sum() + max(row_effects.var() - prediction_variance, 0) / row_count:
            # Satterthwaite's degrees of freedom, which are few when a few rows carry the weight.
            df = 3 / max(np.sum((terms / variance) ** 2), 3 / row_count)
            margin = float(stdtrit(df, 0.975)) * math.sqrt(variance)
        return ConfidenceSet(effect, effect - margin, effect + margin, estimator=ESTIMATOR_NAME, row_count=row_count)

    def _compute_inverse_probabilities(self) -> np.ndarray:
        """Return 1 / P(its arm, and an observed outcome | covariates) for each row."""
        probabilities = expit(np.where(self.sample.is_treated, self.shrunk_log_odds, -self.shrunk_log_odds))
        if self.group_rows[2]:
            features = np.vstack([self.linear_features, self.sample.is_treated])
            probabilities *= expit(fit_log_odds(features, ~np.isnan(self.sample.outcome)))
        return np.asarray(1 / probabilities.clip(min=1e-12))


class _ArmFit(NamedTuple):
    """One arm's regression: its `predictions` for all rows, and the weighted mean residual as the `correction`.

    `variance_terms` has each row's term of the HC2 variance. `prediction_variance` is the part of the variance of
    `predictions` that is due to the noise in the coefficients.
    """

    predictions: np.ndarray
    correction: float
    variance_terms: np.ndarray
    prediction_variance: float


def _fit_arm(
    regressors: np.ndarray, gram: np.ndarray, moments: np.ndarray, arm: slice, outcome: np.ndarray, weights: np.ndarray
) -> _ArmFit:
    """Fit the rows `arm`, whose Gram matrix is `gram`. `moments` has the mean products of `regressors` in all rows."""
    own_regressors, means = regressors[:, arm], regressors.mean(axis=1)
    projection = np.linalg.inv(gram) @ own_regressors
    predictions = (projection @ outcome) @ regressors
    residuals, leverages = outcome - predictions[arm], np.einsum("ij,ij->j", projection, own_regressors)
    # The arm's estimated mean is linear in its outcomes, with these weights.
    total_weights = weights + (means - own_regressors @ weights) @ projection
    # A row that the regression fits exactly has no residual of its own, and takes the arm's variance.
    pooled_variance = residuals @ residuals / (len(outcome) - len(gram))
    variances = np.where(leverages < 0.99, residuals**2 / (1 - leverages.clip(max=0.99)), pooled_variance)
    prediction_variance = pooled_variance * np.linalg.solve(gram, moments - np.outer(means, means)).trace()
    return _ArmFit(predictions, float(weights @ residuals), total_weights**2 * variances, float(prediction_variance))
