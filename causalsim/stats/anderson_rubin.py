"""Inference for one slope from several instruments, which is valid however weak they are."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigvals
from scipy.special import fdtrc, fdtri
lazy from scipy.optimize import minimize_scalar

from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod, ValueWithGradient

GRID_SIZE = 64


class AndersonRubinTest(NamedTuple):
    """The test that no instrument is correlated with outcome − b · treatment, given the covariates.

    It is that of Anderson and Rubin (1949), in the form of Stock and Wright (2000) that allows heteroskedasticity.
    With b = `slope` + `unit` · t, the partial covariances are `moments`[0] − t · `moments`[1]. `covariance`[i, j] is
    the sampling covariance of `moments`[i] with `moments`[j], and has `df` residual degrees of freedom.
    """

    slope: float
    unit: float
    moments: np.ndarray
    covariance: np.ndarray
    df: float

    @classmethod
    def from_moments(
        cls,
        delta: DeltaMethod,
        with_outcome: Sequence[ValueWithGradient],
        with_treatment: Sequence[ValueWithGradient],
        slope: float,
        regressor_count: int,
    ) -> Self:
        """Center the test on the estimate `slope` and scale it, so that the data's units cost no precision."""
        count, n = len(with_treatment), delta.summary.n
        statistics = [*(y.add(x, -slope) for y, x in zip(with_outcome, with_treatment, strict=True)), *with_treatment]
        influence = np.array([delta.compute_influence(statistic) for statistic in statistics])
        df = n - regressor_count - 1
        covariance = (influence @ influence.T * (n / df)).reshape(2, count, 2, count).transpose(0, 2, 1, 3)
        moments = np.reshape([statistic.value for statistic in statistics], (2, count))
        scales = 1 / np.sqrt(covariance[0, 0].diagonal())
        unit = 1 / math.sqrt(scales**2 @ (moments[1] ** 2 + covariance[1, 1].diagonal()))
        factors = np.outer([1, unit], scales)
        return cls(slope, unit, moments * factors, covariance * np.einsum("ia,jb->ijab", factors, factors), df)

    def compute_statistic(self, angle: float) -> float:
        """Return the Wald statistic at t = tan(`angle`), which is continuous through infinity."""
        weights = np.array([math.cos(angle), -math.sin(angle)])
        difference, covariance = weights @ self.moments, np.einsum("i,j,ijab->ab", weights, weights, self.covariance)
        return float(difference @ np.linalg.lstsq(covariance, difference)[0])

    def compute_confidence_set(self) -> ConfidenceSet | None:
        """Return each b that is not rejected at 5%, or None if all are. Of several gaps, it keeps the widest."""
        count = self.moments.shape[1]
        critical_value = count * float(fdtri(count, self.df, 0.95))
        # The statistic is critical where c · covariance − difference · differenceᵀ is singular. That matrix is
        # quadratic in t, so the boundaries are the eigenvalues of its companion pencil.
        blocks = critical_value * self.covariance - np.einsum("ia,jb->ijab", self.moments, self.moments)
        zero, identity = np.zeros((count, count)), np.eye(count)
        roots = eigvals(
            np.block([[zero, identity], [-blocks[0, 0], blocks[0, 1] + blocks[1, 0]]]),
            np.block([[identity, zero], [zero, blocks[1, 1]]]),
        )
        boundaries = [-math.inf, *np.sort(roots.real[np.isfinite(roots) & (roots.imag == 0)]).tolist(), math.inf]
        intervals = [
            (self.slope + self.unit * low, self.slope + self.unit * high)
            for low, high in pairwise(boundaries)
            if self.compute_statistic((math.atan(low) + math.atan(high)) / 2) <= critical_value
        ]
        if not intervals:
            return None
        gaps = [(left[1], right[0]) for left, right in pairwise(intervals) if left[1] < right[0]]
        widest = max(gaps, key=lambda gap: gap[1] - gap[0], default=None)
        return ConfidenceSet(self.slope, intervals[0][0], intervals[-1][1], widest)

    def compute_agreement_p_value(self) -> float:
        """Test the overidentifying restrictions by the least statistic over b: the J of Hansen et al. (1996)."""
        angles, step = np.linspace(-math.pi / 2, math.pi / 2, GRID_SIZE, endpoint=False, retstep=True)
        start, df = min(angles, key=self.compute_statistic), self.moments.shape[1] - 1
        minimum = minimize_scalar(self.compute_statistic, bounds=(start - step, start + step)).fun
        return float(fdtrc(df, self.df, max(minimum, 0) / df))
