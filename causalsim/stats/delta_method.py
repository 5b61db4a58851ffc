"""95% confidence sets for smooth functions of a covariance matrix, by the delta method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from causalsim.data.inputs import Data
from causalsim.data.summary import DataSummary, summarize_data
from causalsim.data.validation import validate_variance_range
from causalsim.stats.propensity import Overlap

# Beyond this variance or its inverse, a slope's sampling variance could overflow.
MAX_REGRESSION_VARIANCE = 1e100

ROW_BATCH_SIZE = 4096


class Estimate(NamedTuple):
    """A slope with its 95% confidence interval.

    Attributes
    ----------
    slope
        The point estimate.
    low, high
        The limits of the confidence interval, which may be infinite.
    """

    slope: float
    low: float
    high: float


class EffectEstimate(Estimate):
    """An `Estimate` that also says how it was made. It unpacks as `slope, low, high`.

    Attributes
    ----------
    estimator
        The name of the estimator, such as "least squares".
    estimand
        What `slope` estimates, such as "effect" or "average effect".
    row_count
        The number of rows used.
    notes
        One sentence for each assumption that these data made necessary, such as that of dropping incomplete rows.
    agreement_p_value
        With several instruments, the p-value of the test that they agree on one effect. Otherwise None.
    """

    estimator: str = ""
    estimand: str = "effect"
    row_count: float = 0
    notes: tuple[str, ...] = ()
    agreement_p_value: float | None = None

    def __repr__(self) -> str:
        values = self._asdict() | vars(self)
        fields = (f"{name}={value!r}" for name, value in values.items() if value not in ((), None))
        return f"{type(self).__name__}({', '.join(fields)})"


class ConfidenceSet(NamedTuple):
    """A slope and its 95% confidence set: from `low` to `high`, which may be infinite, excluding the open `gap`.

    Where there is no estimate the numbers are NaN, and `failure` gives the reason in a few words. The later fields
    are those of `EffectEstimate`, and `overlap` describes two arms that do not overlap.
    """

    slope: float
    low: float
    high: float
    gap: tuple[float, float] | None = None
    failure: str = ""
    estimator: str = ""
    estimand: str = "effect"
    row_count: float = 0
    notes: tuple[str, ...] = ()
    agreement_p_value: float | None = None
    overlap: Overlap | None = None

    @classmethod
    def from_failure(cls, failure: str) -> Self:
        return cls(math.nan, math.nan, math.nan, None, failure)

    def to_estimate(self) -> EffectEstimate:
        estimate = EffectEstimate(self.slope, self.low, self.high)
        vars(estimate).update({name: getattr(self, name) for name in EffectEstimate.__annotations__})
        return estimate

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high and not (self.gap and self.gap[0] < value < self.gap[1])


class ValueWithGradient(NamedTuple):
    """A statistic, and its gradient with respect to the covariance matrix."""

    value: float
    gradient: np.ndarray

    def multiply(self, other: Self) -> Self:
        return type(self)(self.value * other.value, self.value * other.gradient + other.value * self.gradient)

    def add(self, other: Self, factor: float = 1.0) -> Self:
        return type(self)(self.value + factor * other.value, self.gradient + factor * other.gradient)


@dataclass(frozen=True, eq=False)
class DeltaMethod:
    """Regression statistics of a `summary`, and confidence sets for any `ValueWithGradient`.

    Gradients are with respect to `sigma`, in the order of `summary.names`. If the summary has its rows, intervals are
    heteroskedasticity-consistent (HC1; MacKinnon and White 1985). Otherwise they assume Gaussian data. If it has known
    reliabilities, the regressions are those of the true values, by the method of moments (Fuller 1987, §3.1).
    """

    summary: DataSummary

    @classmethod
    def from_data(cls, data: Data | DataSummary, columns: Sequence[str], *, keep_rows: bool = True) -> Self:
        """Summarize `columns` under a regression's row minimum, which is two more rows than columns."""
        summary = summarize_data(data, columns, min_rows=0, keep_rows=keep_rows)
        validate_variance_range(summary.variances, summary.names, MAX_REGRESSION_VARIANCE)
        return cls(summary)

    @cached_property
    def sigma(self) -> np.ndarray:
        """The covariance matrix, with divisor n."""
        return self.summary.covariance * (1 - 1 / self.summary.n)

    @cached_property
    def corrected_sigma(self) -> np.ndarray:
        """`sigma` less the known error variances. Sampling noise can leave it indefinite."""
        return self.scale_diagonal(self.sigma)

    def scale_diagonal(self, matrix: np.ndarray) -> np.ndarray:
        """Multiply the diagonal by the reliabilities. This also maps a gradient in `corrected_sigma` to `sigma`."""
        return matrix * (1 - np.diag(self._error_shares)) if self._error_shares.any() else matrix

    def is_positive_definite(self, names: Sequence[str]) -> bool:
        """Whether the known errors leave every combination of the variables `names` some true variance."""
        block = np.ix_(*[self.summary.get_positions(names)] * 2)
        return bool(
            (np.linalg.eigvalsh(self.summary.correlation[block] - np.diag(self._error_shares)[block]) > 0).all()
        )

    def compute_residual_weights(self, response: str, regressors: Sequence[str]) -> np.ndarray:
        """Return the weight of each variable in the residual of the regression of `response` on `regressors`."""
        column, *indices = self.summary.get_positions([response, *regressors])
        weights, sigma = np.zeros(len(self.sigma)), self.corrected_sigma
        weights[column] = 1
        weights[indices] = -np.linalg.solve(sigma[indices][:, indices], sigma[indices, column])
        return weights

    def compute_residual_variance(self, response: str, regressors: Sequence[str] = ()) -> float:
        weights = self.compute_residual_weights(response, regressors)
        return float(weights @ self.corrected_sigma @ weights)

    def compute_partial_covariance(self, first: str, second: str, given: Sequence[str]) -> ValueWithGradient:
        left, right = (self.compute_residual_weights(name, given) for name in (first, second))
        return ValueWithGradient(float(left @ self.corrected_sigma @ right), self.scale_diagonal(np.outer(left, right)))

    def compute_coefficient(self, response: str, regressor: str, others: Sequence[str]) -> ValueWithGradient:
        """Return the coefficient of `regressor` in the regression of `response` on it and `others`."""
        partialled = self.compute_residual_weights(regressor, others)
        residual = self.compute_residual_weights(response, [regressor, *others])
        gradient = np.outer(partialled / (partialled @ self.corrected_sigma @ partialled), residual)
        return ValueWithGradient(-float(residual[self.summary.names.index(regressor)]), self.scale_diagonal(gradient))

    def compute_corrected_set(self, statistic: ValueWithGradient, regressors: Sequence[str]) -> ConfidenceSet:
        """Return the confidence set of a `statistic` that inverts the corrected covariance of `regressors`.

        By Cramer's rule it is a ratio over that determinant, so Fieller's set applies. It is unbounded when the data
        allow a singular covariance, where a Wald interval would be too short (Gleser and Hwang 1987).
        """
        block = np.ix_(*[self.summary.get_positions(regressors)] * 2)
        if not self._error_shares[block[0]].any() or self.summary.n == math.inf:
            return self.compute_interval(statistic, len(regressors))
        corrected, measured = np.zeros((2, *self.sigma.shape))
        corrected[block], measured[block] = np.linalg.inv([self.corrected_sigma[block], self.sigma[block]])
        # The corrected determinant over the measured one, scaled to 1.
        denominator = ValueWithGradient(1.0, self.scale_diagonal(corrected) - measured)
        return self.compute_ratio_set(statistic.multiply(denominator), denominator, len(regressors))

    def compute_influence(self, statistic: ValueWithGradient) -> np.ndarray:
        """Return a vector whose squared norm is the sampling variance of `statistic`."""
        gradient, n = (statistic.gradient + statistic.gradient.T) / 2, self.summary.n
        if (rows := self.summary.centered_rows) is None:
            return np.asarray((self._cholesky_factor.T @ gradient @ self._cholesky_factor).ravel() * math.sqrt(2 / n))
        per_row = np.einsum("ij,ij->j", gradient @ rows.T, rows.T)
        return np.asarray((per_row - per_row.mean()) / n)

    def compute_interval(self, statistic: ValueWithGradient, regressor_count: int) -> ConfidenceSet:
        """Return the Wald interval of `statistic`, which has zero width for an exact covariance."""
        margin = 0.0
        if self.summary.n < math.inf:
            standard_error = float(np.linalg.norm(self.compute_influence(statistic)))
            margin = self._compute_critical_value(regressor_count) * standard_error
        return ConfidenceSet(statistic.value, statistic.value - margin, statistic.value + margin)

    def compute_margins(
        self, positions: Sequence[int], loadings: np.ndarray, u: np.ndarray, v: np.ndarray, regressor_count: int
    ) -> np.ndarray:
        """Return the half-widths that `compute_interval` gives many statistics, in one pass over the rows.

        The gradient of statistic j is Σₖ `loadings`[j, k] `u`[k] `v`[k]ᵀ, in the variables at `positions`.
        """
        rows = self.summary.centered_rows
        assert rows is not None
        means, squares = np.vecdot(u @ self.sigma.take(positions, 0).take(positions, 1), v), np.zeros(len(loadings))
        for start in range(0, len(rows), ROW_BATCH_SIZE):
            batch = rows[start : start + ROW_BATCH_SIZE, positions].T
            influence = loadings @ ((u @ batch) * (v @ batch) - means[:, None])
            squares += np.vecdot(influence, influence)
        return np.asarray(self._compute_critical_value(regressor_count) * np.sqrt(squares) / len(rows))

    def compute_ratio_set(
        self, numerator: ValueWithGradient, denominator: ValueWithGradient, regressor_count: int
    ) -> ConfidenceSet:
        """Return each b for which numerator − b · denominator = 0 is not rejected.

        This is the set of Fieller (1954) and, for an instrument, of Anderson and Rubin (1949).
        """
        value, critical_value = numerator.value / denominator.value, self._compute_critical_value(regressor_count)
        # In the distance d from the estimate, the set is a d² + 2 b d + c ≤ 0.
        residual_influence = critical_value * self.compute_influence(numerator.add(denominator, -value))
        denominator_influence = critical_value * self.compute_influence(denominator)
        a = float(denominator.value**2 - denominator_influence @ denominator_influence)
        b, c = float(residual_influence @ denominator_influence), -float(residual_influence @ residual_influence)
        if not a or b * b < a * c:
            return ConfidenceSet(value, -math.inf, math.inf)
        low, high = sorted(value + (sign * math.sqrt(b * b - a * c) - b) / a for sign in (-1, 1))
        return ConfidenceSet(value, low, high) if a > 0 else ConfidenceSet(value, -math.inf, math.inf, (low, high))

    @cached_property
    def _error_shares(self) -> np.ndarray:
        return self.summary.known_error_shares

    @cached_property
    def _cholesky_factor(self) -> np.ndarray:
        return np.linalg.cholesky(self.sigma)

    def _compute_critical_value(self, regressor_count: int) -> float:
        return compute_critical_value(self.summary.n, regressor_count)


def compute_critical_value(n: float, regressor_count: int) -> float:
    """Return Student's t quantile, times the degrees-of-freedom correction of HC1. The intercept is not counted."""
    return float(stdtrit(n - regressor_count - 1, 0.975)) / math.sqrt(1 - (regressor_count + 1) / n)
