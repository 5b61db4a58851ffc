"""Two-stage least squares with several instruments, and the test that they agree."""

import math
from collections.abc import Sequence

import numpy as np

from causalsim.errors import CausalSimError, format_list
from causalsim.stats.anderson_rubin import AndersonRubinTest
from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod
from causalsim.stats.number_format import format_p_value

# A partial correlation below this is rounding error.
MIN_CORRELATION = 1e-13


class IrrelevantInstrumentError(CausalSimError):
    """An instrument or a proxy has zero partial correlation with the variable that it instruments."""


def validate_relevance(delta: DeltaMethod, instruments: Sequence[str], target: str, given: Sequence[str]) -> None:
    """Require that at least one of the `instruments` is correlated with `target`, given the covariates."""
    target_variance = delta.compute_residual_variance(target, given)
    for name in instruments:
        scale = math.sqrt(abs(delta.compute_residual_variance(name, given) * target_variance))
        if abs(delta.compute_partial_covariance(name, target, given).value) >= MIN_CORRELATION * scale:
            return
    subject = f"{instruments[0]} is" if len(instruments) == 1 else f"Each of {format_list(instruments)} is"
    raise IrrelevantInstrumentError(f"{subject} uncorrelated with {target}, so it cannot serve as an instrument.")


def estimate_by_instruments(
    delta: DeltaMethod, x: str, y: str, instruments: Sequence[str], given: Sequence[str]
) -> ConfidenceSet:
    """Return the slope from two or more `instruments`, or a failure if its Anderson–Rubin set is empty."""
    validate_relevance(delta, instruments, x, given)
    moments = [[delta.compute_partial_covariance(z, name, given) for z in instruments] for name in (y, x)]
    first_stage = delta.compute_residual_weights(x, [*instruments, *given])[delta.summary.get_positions(instruments)]
    numerator, denominator = np.array([[moment.value for moment in row] for row in moments]) @ first_stage
    slope = float(numerator / denominator)
    if delta.summary.n == math.inf:
        return ConfidenceSet(slope, slope, slope)
    test = AndersonRubinTest.from_moments(delta, moments[0], moments[1], slope, len(instruments) + len(given))
    p_value, names = test.compute_agreement_p_value(), format_list(instruments, 4)
    if p_value < 0.05:
        note = (
            f"The instruments {names} disagree ({format_p_value(p_value)}): one may be invalid, or the effect varies."
        )
    else:
        note = f"A test finds no disagreement among the instruments {names} ({format_p_value(p_value)})."
    estimate = test.compute_confidence_set() or ConfidenceSet.from_failure("no one effect fits all the instruments")
    return estimate._replace(agreement_p_value=p_value, notes=(note,))
