"""Sensitivity analysis for omitted-variable bias (Cinelli and Hazlett 2020).

A confounder's strength is a pair of partial R²: with the treatment given the covariates, and with the outcome given the
treatment and the covariates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from causalsim.data.inputs import Data, as_effect_query, as_table
from causalsim.data.summary import summarize_covariance
from causalsim.display import NotebookDisplay
from causalsim.effects.error_correction import (
    Reliabilities,
    apply_reliabilities,
    describe_correction,
    match_reliabilities,
    select_reliabilities,
)
from causalsim.effects.samples import Regressors, build_linear_sample
from causalsim.errors import CausalSimError, as_tuple, check_number, format_list
from causalsim.graphs.graph import Names
from causalsim.stats.delta_method import DeltaMethod, Estimate
from causalsim.stats.number_format import format_number


class Confounder(NamedTuple):
    """A confounder's partial R² with the treatment and with the outcome, and the `slope` adjusted for it."""

    name: str
    with_treatment: float
    with_outcome: float
    slope: float


@dataclass(frozen=True, eq=False)
class Sensitivity(NotebookDisplay):
    """The sensitivity of a regression coefficient to an omitted confounder. See `sensitivity`.

    Attributes
    ----------
    treatment, outcome, given
        The regressor, the response and the covariates.
    notes
        One sentence for each assumption that these data made necessary, such as that of dropping incomplete rows.
    """

    treatment: str
    outcome: str
    given: tuple[str, ...]
    _regressions: DeltaMethod = field(repr=False)
    _regressors: Regressors = field(repr=False)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        values = f"slope {format_number(self.slope)}, robustness value {self.robustness_value:.1%}"
        return f"<Sensitivity: {self.outcome} on {self.treatment}, {values}>"

    @property
    def summary(self) -> str:
        """The robustness value, explained in a sentence."""
        adjustment = f"adjusted for {format_list(self.given, 4)}" if self.given else "unadjusted"
        return (
            f"To bring the slope of {format_number(self.slope)} ({adjustment}) to 0, a confounder would have to "
            f"explain {self.robustness_value:.1%} of what is left of both {self.treatment} and {self.outcome}. "
            "That is the robustness value."
        )

    @cached_property
    def slope(self) -> float:
        """The least-squares coefficient of the treatment."""
        return self._regressions.compute_coefficient(self.outcome, self.treatment, self._columns).value

    @property
    def df(self) -> float:
        """The residual degrees of freedom."""
        return self._regressions.summary.n - len(self._columns) - 2

    @property
    def error(self) -> float:
        """The classical standard error of `slope`, which includes the cost of any correction for measurement error."""
        return self._inflation * self._scale / math.sqrt(self.df)

    @property
    def partial_r2(self) -> float:
        """The partial R² of the treatment with the outcome, given the covariates."""
        return _compute_partial_r2(self._regressions, self.outcome, self._columns, [self.treatment, *self._columns])

    @property
    def robustness_value(self) -> float:
        """The partial R², equal with treatment and outcome, at which a confounder would bring the slope to 0."""
        return self.robustness()

    def robustness(self, *, share: float = 1.0, alpha: float = 1.0) -> float:
        """Return the strength at which a reduction of the slope by `share` is no longer rejected at level `alpha`."""
        if not check_number("alpha", alpha, 0, 1):
            raise CausalSimError("alpha must be above 0.")
        f = check_number("share", share, 0) * abs(self.slope) / self._scale
        critical_value = self._inflation * float(stdtrit(self.df - 1, 1 - alpha / 2)) / math.sqrt(self.df - 1)
        if f <= critical_value:
            return 0.0
        if f * critical_value > 1:  # The worst confounder then explains less of the outcome than of the treatment.
            return (f**2 - critical_value**2) / (1 + f**2)
        return 2 / (1 + math.sqrt(1 + 4 / (f - critical_value) ** 2))

    def adjusted_slope(self, with_treatment: ArrayLike, with_outcome: ArrayLike, *, reduce: bool = True) -> np.ndarray:
        """Return the slope adjusted for a confounder with these partial R². With `reduce`, it moves towards 0."""
        a, b = np.asarray(with_treatment, float), np.asarray(with_outcome, float)
        if not ((a >= 0) & (a < 1) & (b >= 0) & (b <= 1)).all():
            raise CausalSimError("with_treatment must be a partial R² in [0, 1), and with_outcome one in [0, 1].")
        direction = math.copysign(1, self.slope) * (-1 if reduce else 1)
        return np.asarray(self.slope + direction * self._scale * np.sqrt(a * b / (1 - a)))

    def adjusted(self, with_treatment: float, with_outcome: float, *, reduce: bool = True) -> Estimate:
        """Return `adjusted_slope` with its 95% confidence interval."""
        slope = float(self.adjusted_slope(with_treatment, with_outcome, reduce=reduce))
        error = self._inflation * self._scale * math.sqrt((1 - with_outcome) / (1 - with_treatment) / (self.df - 1))
        margin = float(stdtrit(self.df, 0.975)) * error
        return Estimate(slope, slope - margin, slope + margin)

    def bound(self, covariate: str, times: float = 1.0, *, reduce: bool = True) -> Confounder:
        """Return the worst confounder, uncorrelated with the covariates, up to `times` as strong as `covariate`."""
        if covariate not in self.given:
            raise CausalSimError(
                f"covariate {covariate!r} must be one that is adjusted for: {format_list(self.given) or 'none is'}."
            )
        times = check_number("times", times, 0)
        others = self._regressors.get_independent([name for name in self.given if name != covariate])
        x = _compute_partial_r2(self._regressions, self.treatment, others, self._columns)
        y = _compute_partial_r2(
            self._regressions, self.outcome, [self.treatment, *others], [self.treatment, *self._columns]
        )
        if (a := times * x / (1 - x)) >= 1:
            raise ImpossibleStrengthError(
                f"No confounder is {times:g} times as strong as {covariate}: the two would explain more than all of "
                f"{self.treatment}."
            )
        shared = a * x / (1 - times * x)
        b = min((math.sqrt(times) + math.sqrt(shared)) ** 2 / (1 - shared) * y / (1 - y), 1.0)
        return Confounder(f"{times:g} × {covariate}", a, b, float(self.adjusted_slope(a, b, reduce=reduce)))

    def is_reduced_by(self, confounder: Confounder) -> bool:
        """Return whether adjusting for `confounder` moves the slope towards 0, or past it."""
        return (confounder.slope - self.slope) * self.slope <= 0

    @cached_property
    def _columns(self) -> tuple[str, ...]:
        return self._regressors.get_independent(self.given)

    @cached_property
    def _inflation(self) -> float:
        """The standard error of the corrected slope, over the one that error-free Gaussian data would give."""
        regressions = self._regressions
        if not regressions.summary.knowledge or self.df == math.inf:
            return 1.0
        slope = regressions.compute_coefficient(self.outcome, self.treatment, self._columns)
        return (
            float(np.linalg.norm(regressions.compute_influence(slope))) * math.sqrt(regressions.summary.n) / self._scale
        )

    @cached_property
    def _scale(self) -> float:
        residual_variance = self._regressions.compute_residual_variance(self.outcome, [self.treatment, *self._columns])
        return math.sqrt(residual_variance / self._regressions.compute_residual_variance(self.treatment, self._columns))


class ImpossibleStrengthError(CausalSimError):
    """A confounder this strong would explain more than all of the treatment."""


def sensitivity(
    data: Data, treatment: str, outcome: str, given: Names = (), *, reliability: Reliabilities = frozendict()
) -> Sensitivity:
    """Analyze how an omitted confounder could change a regression coefficient, as sensemakr does.

    The method is that of Cinelli and Hazlett (2020), for the least-squares slope. A nominal covariate enters as
    indicators, which `bound` treats as one group. Only complete rows are used.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, the result of `prepare`, or a `Covariance`.
    treatment, outcome
        The names of the regressor and the response.
    given
        The covariates to adjust for.
    reliability
        True variance over measured variance by name. The slope and every partial R² are then those of the true values.

    Returns
    -------
    Sensitivity
        The slope, its `robustness_value`, and methods that adjust it for a confounder of a given strength.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model(cs.Graph.parse("X --> Y"), {("X", "Y"): 1.0})
    >>> round(cs.sensitivity(cs.Covariance(model.covariance(), 500), "X", "Y").robustness_value, 3)
    0.618
    """
    treatment, outcome, given = as_effect_query(treatment, outcome, given)
    reliability = match_reliabilities(reliability, table := as_table(data))
    reliability = select_reliabilities(reliability, [outcome, treatment, *given])
    sample = build_linear_sample(table, [outcome, treatment], given)
    columns = [outcome, treatment, *sample.get_regressors(given)]
    regressions = DeltaMethod.from_data(sample.data, columns, keep_rows=False)
    if (covariance := sample.regressors.covariance) is not None:
        # An indicator that is redundant beside all covariates may be needed once `bound` omits one.
        names = list(covariance.columns)
        regressions = DeltaMethod(summarize_covariance(covariance.to_numpy(), names, names, sample.row_count))
    regressions = apply_reliabilities(regressions, reliability, columns)
    notes = (*sample.notes, *describe_correction(reliability))
    return Sensitivity(treatment, outcome, given, regressions, sample.regressors, notes)


def locate_confounder(data: Data, treatment: str, outcome: str, given: Names, confounders: Names) -> Confounder:
    """Return the strength of the omitted `confounders`, combined by their weights in the outcome's regression."""
    given, confounders = as_tuple(given), as_tuple(confounders)
    full = DeltaMethod.from_data(data, [outcome, treatment, *given, *confounders])
    residual = full.compute_residual_weights(outcome, [treatment, *given, *confounders])
    # The combination takes the name of the first confounder.
    names, omitted = [outcome, treatment, *given, confounders[0]], full.summary.get_positions(confounders)
    mixing = np.eye(len(residual))[full.summary.get_positions(names)]
    mixing[-1, omitted] = residual[omitted]
    sigma = mixing @ full.summary.covariance @ mixing.T
    combined = DeltaMethod(summarize_covariance(sigma, names, names, full.summary.n))
    a = _compute_partial_r2(combined, treatment, given, (*given, confounders[0]))
    b = _compute_partial_r2(combined, outcome, (treatment, *given), (treatment, *given, confounders[0]))
    return Confounder(format_list(confounders, 3), a, b, -float(residual[full.summary.names.index(treatment)]))


def _compute_partial_r2(regressions: DeltaMethod, response: str, reduced: Sequence[str], full: Sequence[str]) -> float:
    """Return the share of what the regressors `reduced` leave of `response` that the regressors `full` explain."""
    remaining = regressions.compute_residual_variance(response, full)
    return max(1 - remaining / regressions.compute_residual_variance(response, reduced), 0.0)
