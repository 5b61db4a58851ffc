"""The front-door formula (Pearl 1995) on rows of data, with a flexible regression of the outcome.

That regression, averaged over the treatment given the covariates, is a function of the mediators and the covariates:
the pseudo-outcome. The treatment's effect on it is the total effect, and adjustment identifies it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalsim.data.collinearity import COLLINEARITY_TOLERANCE
from causalsim.effects.adjustment import estimate_adjusted_effect
from causalsim.effects.basis import Basis, standardize_values
from causalsim.effects.samples import RANDOM_SUBSET_ASSUMPTION, EffectColumns
from causalsim.effects.term_selection import find_independent_columns, select_columns
from causalsim.parallel import one_blas_thread
from causalsim.stats.delta_method import ConfidenceSet, compute_critical_value

ESTIMATOR_NAME = "flexible front-door regression"
NO_POSITIVITY = ConfidenceSet.from_failure(
    "the mediators act nonlinearly and determine the treatment, so their effect cannot be separated from confounding"
)
# Omitting a weak term of a mediator biases the estimate, so the interval also spans the fit with terms at this level.
BORDERLINE_ALPHA = 0.1
_OUTCOME, _TREATMENT = 0, 1


class _PseudoOutcome(NamedTuple):
    """`coefficients @ features`, with the `influence` of each row on each coefficient."""

    features: np.ndarray
    coefficients: np.ndarray
    influence: np.ndarray
    regressor_count: int


def estimate_by_front_door(
    table: pd.DataFrame, x: str, y: str, mediators: tuple[str, ...], given: tuple[str, ...]
) -> ConfidenceSet:
    """Estimate the effect of `x` on `y` through `mediators`. The estimand is that of an adjustment for `given`."""
    names = [y, x, *mediators, *given]
    columns = EffectColumns.from_table(table, [y, x, *mediators], given)
    columns = columns.detect_category_codes(given, [y, x, *mediators])
    columns.validate(names)
    notes = (*columns.notes, *columns.describe_dropped_rows(names, RANDOM_SUBSET_ASSUMPTION))
    columns = columns._replace(values=columns.select_rows(names, columns.find_complete_rows(names)))
    with one_blas_thread:
        regression = _OutcomeRegression(columns, x, y, mediators, given)
        selected = regression.select_columns()
        if regression.violates_positivity(selected):
            return NO_POSITIVITY
        estimate = _estimate_effect(columns, x, y, given, regression.fit_pseudo_outcome(selected))
        if not estimate.failure and len(extended := regression.add_borderline_columns(selected)) > len(selected):
            other = _estimate_effect(columns, x, y, given, regression.fit_pseudo_outcome(extended))
            estimate = estimate._replace(low=min(estimate.low, other.low), high=max(estimate.high, other.high))
    return estimate._replace(estimator=ESTIMATOR_NAME, notes=(*notes, *estimate.notes))


def _estimate_effect(
    columns: EffectColumns, x: str, y: str, given: tuple[str, ...], pseudo_outcome: _PseudoOutcome
) -> ConfidenceSet:
    def estimate_effect_on(outcome: np.ndarray) -> ConfidenceSet:
        return estimate_adjusted_effect(columns._replace(values={**columns.values, y: outcome}), x, y, given)

    features, coefficients, influence, regressor_count = pseudo_outcome
    estimate = estimate_effect_on(coefficients @ features)
    if estimate.failure:
        return estimate
    # Without covariates, a product with the centered treatment averages to the constant 0.
    gradient = np.array([estimate_effect_on(feature).slope if np.ptp(feature) else 0.0 for feature in features])
    # The two stages are uncorrelated, since the outcome's residual has mean 0 given all that the adjustment reads.
    margin = math.hypot(
        estimate.high - estimate.slope,
        compute_critical_value(influence.shape[1], regressor_count) * np.linalg.norm(gradient @ influence),
    )
    return estimate._replace(low=estimate.slope - margin, high=estimate.slope + margin)


class _OutcomeRegression:
    """The regression of `y` on the terms of `x`, `mediators` and `given`, whose `columns` must be complete."""

    def __init__(
        self, columns: EffectColumns, x: str, y: str, mediators: tuple[str, ...], given: tuple[str, ...]
    ) -> None:
        self.x, self.mediators, self.given, self.unit = x, mediators, given, float(columns.values[y].std())
        regressors = {name: columns.values[name] for name in (x, *mediators, *given)}
        self.responses = [standardize_values(columns.values[name]) for name in (y, x, *mediators)]
        self.basis = Basis(regressors, columns.nominal, self.responses, [(x, name) for name in mediators])
        self.gram = self.basis.compute_gram()
        # Double selection: a term of the covariates also enters if it predicts the treatment or a mediator.
        self.covariate_columns = self._select(range(_TREATMENT, len(self.responses)), *self.basis.get_columns(given))
        required, self.candidates = self.basis.get_columns(regressors)
        self.required = np.union1d(required, self.covariate_columns)

    def select_columns(self) -> np.ndarray:
        """Return the required columns, and those of the terms that predict the outcome."""
        simple = [term for term in self.candidates if not self.basis.get_term(term[0]).is_curve_product]
        selected = self._select([_OUTCOME], self.required, simple)
        # A curve's product with the treatment is tested only after a straight line is rejected, to limit false terms.
        if not self._is_nonlinear(selected):
            return selected
        return self._add_lower_order_columns(self._select([_OUTCOME], self.required, self.candidates))

    def add_borderline_columns(self, selected: np.ndarray) -> np.ndarray:
        """Add to `selected` the mediators' squares and products that are significant at `BORDERLINE_ALPHA`.

        They are tested without the mediators' splines, which can mask a product.
        """
        is_nonlinear = self._is_nonlinear(selected)
        candidates = [
            term
            for term in self.candidates
            if len(term) == 1
            and self._has_mediator(term[0])
            and (is_nonlinear or not self.basis.get_term(term[0]).is_curve_product)
        ]
        base = np.array([c for c in selected if not self._has_mediator(c) or self.basis.get_term(c).width == 1])
        extended = select_columns(
            self.gram, [_OUTCOME], base, candidates, self.basis.row_count, max_alpha=BORDERLINE_ALPHA
        )
        return self._add_lower_order_columns(np.union1d(selected, extended))

    def violates_positivity(self, selected: np.ndarray) -> bool:
        """Return whether the mediators act nonlinearly in `selected`, and determine the treatment."""
        if not self._is_nonlinear(selected):
            return False
        predictors = self._select([_TREATMENT], *self.basis.get_columns([*self.mediators, *self.given]))
        explained = self.gram[_TREATMENT, predictors] @ self._compute_coefficients(_TREATMENT, predictors)
        return bool(1 - explained / self.basis.row_count < COLLINEARITY_TOLERANCE)

    def fit_pseudo_outcome(self, selected: np.ndarray) -> _PseudoOutcome:
        """Regress the outcome on the `selected` columns, and keep those with a mediator."""
        basis, positions = self.basis, np.flatnonzero([self._has_mediator(column) for column in selected])
        design, coefficients = basis.evaluate(selected), self._compute_coefficients(_OUTCOME, selected)
        projection = np.linalg.inv(self.gram[np.ix_(selected, selected)])[positions] @ design
        influence = projection * (self.responses[_OUTCOME] - coefficients @ design)
        features, coefficients, columns = design[positions], coefficients[positions], selected[positions]
        if products := [index for index, column in enumerate(columns) if self.x in basis.get_term(column).covariates]:
            # In a product with a mediator, the treatment is a proxy of the confounder, which no intervention changes.
            weights = self._compute_coefficients(_TREATMENT, self.covariate_columns)
            expected_treatment = weights @ basis.evaluate(self.covariate_columns)
            cofactors = np.array([basis.evaluate_cofactor(column, self.x) for column in columns[products]])
            features[products] = expected_treatment * cofactors
            # One more feature, with a coefficient of 0, carries the sampling error of the treatment's mean.
            features = np.vstack([features, coefficients[products] @ cofactors])
            influence = np.vstack([influence, (self.responses[_TREATMENT] - expected_treatment) / basis.row_count])
            coefficients = np.append(coefficients, 0)
        return _PseudoOutcome(features, self.unit * coefficients, self.unit * influence, len(selected) - 1)

    def _add_lower_order_columns(self, selected: np.ndarray) -> np.ndarray:
        """Add M² and X·M wherever X·M² is `selected`, so that the fit does not depend on the means of X and M."""
        products = [term for term in map(self.basis.get_term, selected) if term.is_curve_product]
        lower_order = [
            columns
            for columns in self.candidates
            for product in products
            if (term := self.basis.get_term(columns[0])) in product.factors or term.covariates == product.covariates
        ]
        return find_independent_columns(self.gram, np.unique(np.concatenate([selected, *lower_order])))

    def _select(self, responses: Sequence[int], required: np.ndarray, candidates: list[np.ndarray]) -> np.ndarray:
        return select_columns(self.gram, responses, required, candidates, self.basis.row_count)

    def _compute_coefficients(self, response: int, selected: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.gram[np.ix_(selected, selected)], self.gram[selected, response])

    def _has_mediator(self, column: int) -> bool:
        return not self.basis.get_term(column).covariates.isdisjoint(self.mediators)

    def _is_nonlinear(self, selected: np.ndarray) -> bool:
        return any(self._has_mediator(column) and not self.basis.get_term(column).is_required for column in selected)
