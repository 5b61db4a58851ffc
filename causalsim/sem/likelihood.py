"""Maximum likelihood for one district: Fisher scoring with Levenberg–Marquardt damping, from several starts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, cycle, islice
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from causalsim.errors import CausalSimError, format_list
from causalsim.sem.districts import District, Equations, ImpliedCovariance
from causalsim.sem.parameter_map import ParameterMap, rescale_hidden_nodes

# No noise variance falls below this share of the measured variance, so that the covariance stays regular.
MIN_NOISE_VARIANCE = 1e-10
# Starts beyond the minimum are tried until this many have reached the best maximum.
MIN_STARTS, MAX_STARTS, CONFIRMATIONS = 5, 12, 3
# Each start takes at most START_STEPS. Only the best continues, for at most FINAL_STEPS.
START_STEPS, FINAL_STEPS = 60, 600
# In units of χ²: the gains at which a start and the final fit stop, and the predicted gain that counts as converged.
START_TOLERANCE, FINAL_TOLERANCE, CONVERGENCE_TOLERANCE = 1e-3, 1e-9, 0.01
# With more rows, such as for an exact covariance, those tolerances would be below rounding error.
MAX_ROW_COUNT = 1e6
MIN_DAMPING, MAX_DAMPING = 1e-9, 1e6
# A larger discrepancy is that of a covariance that is singular up to rounding error.
MAX_DISCREPANCY = 1e14


class LocalMaximum(NamedTuple):
    """A district's standardized `parameters`. `discrepancy` is −2 log L for one row, up to a constant."""

    discrepancy: float
    parameters: np.ndarray
    implied: ImpliedCovariance


class DistrictLikelihood:
    """The likelihood factor of `district`, given the `correlation` of its observed nodes and their error shares."""

    def __init__(
        self,
        district: District,
        correlation: np.ndarray,
        errors: np.ndarray,
        n: float,
        callback: Callable[[], object],
        parameter_map: ParameterMap | None = None,
    ) -> None:
        self.district, self.correlation, self._callback = district, correlation, callback
        self._row_count = min(n, MAX_ROW_COUNT)
        self._errors, self._map = errors, parameter_map
        is_variance = district.is_variance @ district.membership if parameter_map else district.is_variance
        self._lower_bounds = np.where(is_variance, MIN_NOISE_VARIANCE, -math.inf)
        observed, size = district.observed, len(district.nodes)
        # An outer node keeps its regression on all earlier measurements, which does not depend on the parameters.
        inverse = np.linalg.inv(np.linalg.cholesky(correlation))
        weights, omega, node_errors = np.zeros((size, size)), np.eye(size), np.zeros(size)
        weights[np.ix_(observed, observed)] = np.eye(len(observed)) - inverse / inverse.diagonal()[:, None]
        omega[observed, observed], node_errors[observed] = inverse.diagonal() ** -2.0, errors
        node_errors[district.is_outer] = 0
        self._base = Equations(weights * district.is_outer[:, None], omega, node_errors if node_errors.any() else None)

    def find_maxima(self, max_starts: int) -> list[LocalMaximum]:
        """Return the maximum from each start, the best first."""
        district, maxima = self.district, list[LocalMaximum]()
        if self._has_closed_form:
            is_block = not district.is_regression
            equations = self._base._replace(omega=self.correlation) if is_block else self._regress_on_parents()
            return [self._evaluate(district.get_parameters(equations))]
        starts = self._iter_constrained_starts(self._map, max_starts) if self._map else self._iter_starts()
        for point in islice(starts, 1 if district.is_regression else max_starts):
            maxima.append(self._maximize(point, 0.1, START_STEPS, START_TOLERANCE))
            maxima.sort(key=lambda maximum: maximum.discrepancy)
            if len(maxima) >= MIN_STARTS:
                shortfall = self._row_count * (maxima[CONFIRMATIONS - 1].discrepancy - maxima[0].discrepancy)
                if shortfall < 10 * CONVERGENCE_TOLERANCE:
                    break
        return [self._maximize(maxima[0], 1e-5, FINAL_STEPS, FINAL_TOLERANCE), *maxima[1:]]

    def has_converged(self, point: LocalMaximum) -> bool:
        """Whether the Newton decrement at `point` promises next to no further gain."""
        if self._has_closed_form:
            return True
        score, information = self._compute_projected_score(point)
        return bool(self._row_count * score @ solve_damped(information, score) < CONVERGENCE_TOLERANCE)

    @property
    def _has_closed_form(self) -> bool:
        return (self.district.is_regression or self.district.is_saturated) and self._base.errors is None

    def _iter_starts(self) -> Iterator[LocalMaximum]:
        rng, regressions = np.random.default_rng(0), self._regress_on_parents()
        for start in count():
            yield self._evaluate(self._perturb(regressions, 0.3 * (start > 0), rng))

    def _iter_constrained_starts(self, parameter_map: ParameterMap, max_starts: int) -> Iterator[LocalMaximum]:
        """Yield the unconstrained maxima, projected on the constraints. Random starts often have wrong signs."""
        district, rng = self.district, np.random.default_rng(0)
        relaxed = replace(district, constraints=frozendict())
        likelihood = DistrictLikelihood(relaxed, self.correlation, self._errors, self._row_count, self._callback)
        is_weight = np.arange(district.parameter_count) < district.edges.shape[1]
        for start, maximum in enumerate(cycle(likelihood.find_maxima(max_starts))):
            weights, omega, _ = relaxed.build_equations(maximum.parameters, self._base)
            parameters = rescale_hidden_nodes(district, weights, omega, parameter_map.offset)
            parameters[is_weight] *= rng.lognormal(0, 0.3 * (start > 0), is_weight.sum())
            # Larger variances and no free covariances make the implied covariance positive definite, if anything can.
            for variance in (0, *10.0 ** np.arange(8)):
                inflated = parameters * (is_weight | district.is_variance) + variance * district.is_variance
                point = self._evaluate(parameter_map.project(inflated if variance else parameters))
                if point.discrepancy < (MAX_DISCREPANCY if variance else 100 * len(self.correlation)):
                    break
            else:
                raise CausalSimError(
                    f"The fixed values leave {format_list(district.observed_names, 6)} no positive definite covariance."
                )
            yield point

    def _regress_on_parents(self) -> Equations:
        """Regress each observed inner node on its observed parents, as if nothing were hidden or mismeasured."""
        district, size = self.district, len(self.district.nodes)
        weights, omega, sigma = np.zeros((size, size)), np.eye(size), np.eye(size)
        sigma[np.ix_(district.observed, district.observed)] = self.correlation
        for v in np.flatnonzero(~district.is_outer):
            parents = district.edges[1, district.edges[0] == v]
            weights[v, parents] = np.linalg.solve(sigma.take(parents, 0).take(parents, 1), sigma[parents, v])
            omega[v, v] = sigma[v, v] - weights[v] @ sigma[v]
        if self._base.errors is not None:
            omega = np.maximum(omega - np.diag(self._base.errors), omega / 10)
        return Equations(weights, omega)

    def _perturb(self, regressions: Equations, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Return starting parameters. A hidden node's weights are always drawn, since 0 is a saddle point."""
        parameters, effects = self.district.get_parameters(regressions), self.district.edges[0]
        weights = parameters[: len(effects)]
        noise_std = np.sqrt(regressions.omega.diagonal()[effects])
        weights += np.where(weights == 0, 0.5, scale) * noise_std * rng.normal(size=len(effects))
        return parameters

    def _get_free_parameters(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[self._map.indices] if self._map else parameters

    def _evaluate(self, parameters: np.ndarray) -> LocalMaximum:
        parameters = np.maximum(self._get_free_parameters(parameters), self._lower_bounds)
        parameters = self._map.expand(parameters) if self._map else parameters
        implied = self.district.compute_covariance(self.district.build_equations(parameters, self._base))
        factor, ratio, has_failed = dposv(implied.sigma, self.correlation)
        discrepancy = math.inf if has_failed else 2 * np.log(factor.diagonal()).sum() + ratio.trace()
        return LocalMaximum(float(discrepancy), parameters, implied)

    def _compute_projected_score(self, point: LocalMaximum) -> tuple[np.ndarray, np.ndarray]:
        """Return the free parameters' score and information, with each variance at an active bound held fixed."""
        jacobian = point.implied.compute_jacobian(self.district.edges, self.district.omega_entries)
        score, information = jacobian.compute_score_and_information(self.correlation)
        if self._map:
            score, information = score @ self._map.basis, self._map.basis.T @ information @ self._map.basis
        if (is_bound := (self._get_free_parameters(point.parameters) <= self._lower_bounds) & (score <= 0)).any():
            score[is_bound] = information[is_bound] = information[:, is_bound] = 0
        return score, information

    def _maximize(self, point: LocalMaximum, damping: float, max_steps: int, tolerance: float) -> LocalMaximum:
        for _ in range(max_steps):
            self._callback()
            score, information = self._compute_projected_score(point)
            while True:
                step = solve_damped(information, score, damping)
                predicted_gain = float(score @ step)
                if damping > MAX_DAMPING or self._row_count * predicted_gain < tolerance:
                    return point
                trial = self._evaluate(point.parameters + (self._map.basis @ step if self._map else step))
                if (gain := point.discrepancy - trial.discrepancy) > 0:
                    break
                damping *= 10
            # A small share of the predicted gain means that the step overshot.
            point, damping = trial, max(damping * (0.1 if gain > predicted_gain / 4 else 3), MIN_DAMPING)
        return point


def solve_damped(information: np.ndarray, right_side: np.ndarray, damping: float = MIN_DAMPING) -> np.ndarray:
    """Solve with a ridge added to `information`, which is singular where parameters are not identified."""
    if not len(information):
        return right_side
    damped = information + np.diag(damping * np.maximum(information.diagonal(), 1))
    _, solution, has_failed = dposv(damped.T, right_side, overwrite_a=True)
    return solve_damped(information, right_side, 100 * damping) if has_failed else np.asarray(solution)
