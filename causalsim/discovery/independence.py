"""The conditional independence tests of one run: the data, an assumed error variance, a level and a depth limit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from causalsim.data.inputs import Data
from causalsim.data.summary import DataSummary, standardize_covariance, summarize_covariance, summarize_data
from causalsim.discovery.kernels.subsets import Problem
from causalsim.errors import CausalSimError, format_list
from causalsim.models.matrices import get_diagonal
from causalsim.stats.dependence import compute_critical_z, compute_fisher_z, compute_p_value

# Partial correlations of an exact covariance below this are rounding error.
EXACT_ZERO = 1e-9
_NO_NOISE = np.empty(0)


@dataclass(frozen=True, eq=False)
class IndependenceTests:
    """The inputs of the test kernels, in the order of `data.names`. `without_error` removes known errors."""

    data: DataSummary
    alpha: float
    max_depth: int | None
    noise: np.ndarray

    @classmethod
    def from_data(cls, data: Data, alpha: float, max_depth: int | None) -> Self:
        return cls(summarize_data(data), alpha, max_depth, _NO_NOISE)

    @cached_property
    def problem(self) -> Problem:
        """The kernels' first argument."""
        p = len(self.data.names)
        critical_values = _compute_critical_values(self.alpha, self.data.n, p, calibrated=bool(len(self.noise)))
        depth = p - 2 if self.max_depth is None else min(self.max_depth, p - 2)
        return Problem(self.data.correlation, np.ones(p), self.noise, critical_values, depth)

    def without_error(self, shares: np.ndarray, *, calibrated: bool = False) -> Self:
        """Return the tests on the covariance less these `shares` of the variances, and less the known errors.

        The tests are calibrated for the known errors and, if `calibrated`, for `shares` too.
        """
        original, known_errors = self.data, self.data.feasible_error_shares
        if shares.max() >= 1:
            names = format_list(sorted(name for name, share in zip(original.names, shares, strict=True) if share >= 1))
            raise CausalSimError(f"The error variance must be below the measured variance, unlike that of {names}.")
        data = summarize_covariance(
            original.corrected_correlation - np.diag(shares), original.names, original.columns, original.n
        )
        if original.knowledge:
            data = replace(data, knowledge=replace(original.knowledge, reliability={}))
        noise = dict(zip(original.names, known_errors + shares * calibrated, strict=True))
        return replace(self, data=data).with_calibration(
            np.array([noise[name] for name in data.names]) / data.variances
        )

    def with_calibration(self, noise: np.ndarray) -> Self:
        return replace(self, noise=noise if noise.any() else _NO_NOISE)

    def stack_corrected_correlations(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The correlations and the `noise` of `without_error`, stacked for each row of `shares`."""
        known_errors, p = self.data.feasible_error_shares, len(self.data.names)
        sigmas = self.data.corrected_correlation - shares[:, None] * np.eye(p)
        correlations, orders = standardize_covariance(sigmas, self.data.names)
        noise = (
            np.take_along_axis(known_errors / get_diagonal(sigmas), orders, 1)
            if known_errors.any()
            else np.empty((len(shares), 0))
        )
        return np.array([r.take(order, 0).take(order, 1) for r, order in zip(correlations, orders, strict=True)]), noise

    def without_known_error(self) -> Self:
        data = self.data
        has_error = (data.knowledge or data.recording) and data.known_error_shares.any()
        return self.without_error(np.zeros(len(data.names))) if has_error else self

    def compute_p_value(self, statistic: float, conditioning_size: int) -> float:
        """The p-value of a kernel's statistic."""
        if self.data.n == math.inf:
            return float(statistic <= EXACT_ZERO**2)
        return compute_p_value(self.compute_z(statistic, conditioning_size))

    def compute_z(self, statistic: float, conditioning_size: int) -> float:
        n = min(self.data.n, 1e18)
        return (
            math.sqrt(statistic * (n - conditioning_size - 1))
            if len(self.noise)
            else compute_fisher_z(math.sqrt(statistic), n, conditioning_size)
        )


def sort_by_correlation(correlation: np.ndarray) -> np.ndarray:
    """For each variable, the others from most to least correlated. Takes one matrix or a stack."""
    distance, p = -np.abs(correlation, order="C"), correlation.shape[-1]
    distance.reshape(-1, p * p)[:, :: p + 1] = np.inf
    return distance.argsort()[..., :-1].astype(np.int32)


@lru_cache(maxsize=16)
def _compute_critical_values(alpha: float, n: float, p: int, *, calibrated: bool) -> np.ndarray:
    """Return, for each conditioning set size, the statistic at which the test has p-value `alpha`."""
    if n == math.inf:
        return np.full(p, EXACT_ZERO**2)
    z, degrees_of_freedom = compute_critical_z(alpha), n - np.arange(p)
    return (
        z**2 / (degrees_of_freedom - 1)
        if calibrated
        else np.tanh(z / np.sqrt(np.maximum(degrees_of_freedom - 3, 1))) ** 2
    )
