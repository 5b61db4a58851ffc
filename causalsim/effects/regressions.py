"""The estimators that are functions of regression coefficients: all but flexible adjustment and the whole graph."""

from functools import reduce

import numpy as np
import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.data.inputs import Data
from causalsim.effects.error_correction import Reliabilities, apply_reliabilities
from causalsim.effects.instruments import IrrelevantInstrumentError, estimate_by_instruments, validate_relevance
from causalsim.effects.strategies import IdentificationStrategy
from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod, ValueWithGradient


def estimate_by_regression(
    data: Data, x: str, y: str, strategy: IdentificationStrategy, reliability: Reliabilities = frozendict()
) -> ConfidenceSet:
    """Apply a `strategy` of any kind but "whole graph". `reliability` may hold only its `get_corrected_names`."""
    through, given = strategy.through, strategy.given
    delta = DeltaMethod.from_data(data, [y, x, *through, *given])
    regressors = strategy.get_corrected_names(x)
    delta = apply_reliabilities(delta, reliability, regressors)
    coefficient = delta.compute_coefficient
    if strategy.kind == "adjustment":
        return delta.compute_corrected_set(coefficient(y, x, given), regressors)
    if strategy.kind == "front door":
        path_products = (
            coefficient(m, x, given).multiply(
                coefficient(y, m, [x, *given, *(other for other in through if other != m)])
            )
            for m in through
        )
        return delta.compute_corrected_set(reduce(ValueWithGradient.add, path_products), regressors)
    if strategy.kind == "instrument" and len(through) > 1:
        return estimate_by_instruments(delta, x, y, through, given)
    z, target, conditioned = (
        (through[0], x, given) if strategy.kind == "instrument" else (through[0], through[1], (x, *given))
    )
    numerator, denominator = coefficient(y, z, conditioned), coefficient(target, z, conditioned)
    validate_relevance(delta, [z], target, conditioned)
    if strategy.kind == "proxies":
        # Z is an instrument for W, which stands in for the confounder.
        numerator = (
            coefficient(y, x, [z, *given])
            .multiply(denominator)
            .add(coefficient(target, x, [z, *given]).multiply(numerator), -1)
        )
    return delta.compute_ratio_set(numerator, denominator, len(conditioned) + 1)


def compute_interval_width(
    sigma: pd.DataFrame, treatment: str, outcome: str, strategy: IdentificationStrategy
) -> float:
    """Return the width of the strategy's confidence interval in a very large sample, to rank instruments or proxies."""
    try:
        estimate = estimate_by_regression(Covariance(sigma, 10**12), treatment, outcome, strategy)
    except IrrelevantInstrumentError:
        return np.inf
    return estimate.high - estimate.low
