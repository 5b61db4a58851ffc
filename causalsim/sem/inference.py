"""What the likelihood says at a fitted graph: its χ² test, standard errors and modification indices."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import batched

import numpy as np
from scipy.linalg import eigvalsh
from scipy.special import chdtrc, digamma, polygamma

from causalsim.data.reading_scores import compute_dependence
from causalsim.data.summary import DataSummary
from causalsim.graphs.graph import Edge
from causalsim.sem.districts import CovarianceJacobian, District, Equations
from causalsim.sem.fit import GraphFit
from causalsim.sem.likelihood import MIN_NOISE_VARIANCE, solve_damped
from causalsim.sem.parameter_map import ParameterMap, build_parameter_map

SCORE_TEST_BATCH_SIZE = 2000


class FitStatistics:
    """Statistics of `fit` as a whole. They use the expected information, as lavaan does."""

    def __init__(self, fit: GraphFit) -> None:
        self._fit, self._n, first = fit, fit.summary.n, fit.districts[0]
        inner = sum(district.inner for district in fit.districts)
        self._model = model = District(first.graph, inner, first.hidden, fit.constraints)
        weights, omega, errors = fit.equations
        block, positions = np.ix_(model.nodes, model.nodes), fit.summary.get_positions(model.observed_names)
        self._equations = Equations(weights[block], omega[block], None if errors is None else errors[model.nodes])
        self._implied = model.compute_covariance(self._equations)
        self._correlation = fit.summary.correlation[positions][:, positions]
        self._index = {fit.graph.nodes[v]: index for index, v in enumerate(model.nodes)}
        self._parameters = model.get_parameters(self._equations)

    @cached_property
    def chi_square(self) -> float:
        # From the eigenvalues of Σ̂⁻¹S − I, since a difference of two likelihoods would lose digits.
        excess = eigvalsh(self._correlation - self._implied.sigma, self._implied.sigma)
        return float(self._n * max((excess - np.log1p(excess)).sum(), 0))

    @property
    def srmr(self) -> float:
        """The standardized root mean square residual, over the lower triangle and the diagonal (Bentler 1995)."""
        residuals = (self._correlation - self._implied.sigma)[np.tril_indices(len(self._correlation))]
        return math.sqrt((residuals**2).mean())

    def compute_cfi(self, df: int, covariates: Sequence[str]) -> float:
        """Return the comparative fit index (Bentler 1990). In the baseline model only the `covariates` correlate."""
        summary = self._fit.summary
        baseline = compute_independence_chi_square(summary, summary.names)
        baseline -= compute_independence_chi_square(summary, covariates)
        baseline_df = math.comb(len(summary.names), 2) - math.comb(len(covariates), 2)
        excess = self.chi_square - df
        return 1 - excess / max(baseline - baseline_df, excess) if excess > 1e-6 else 1.0

    @cached_property
    def has_converged(self) -> bool:
        return all(map(self._fit.has_converged, self._fit.districts))

    @property
    def is_proper(self) -> bool:
        """Whether Ω is positive semidefinite."""
        return bool(np.linalg.eigvalsh(self._equations.omega)[0] > -1e-6)

    @property
    def noiseless_nodes(self) -> list[str]:
        """The nodes whose noise variance is at its lower bound (Heywood cases)."""
        is_bound = _find_bound_variances(self._model, self._parameters)
        return [self._model.parameter_keys[index].source for index in np.flatnonzero(is_bound)]

    def get_weight_covariance(self, edges: Sequence[Edge]) -> np.ndarray:
        """Return the sampling covariance of the standardized weights of `edges`, for Gaussian data."""
        indices = [self._parameter_indices[edge] for edge in edges]
        return np.asarray(self._inverse_information[np.ix_(indices, indices)] / self._n)

    def compute_modification_indices(self, edges: Iterable[Edge], callback: Callable[[], object]) -> dict[Edge, float]:
        """Return the score test statistic of each absent edge, which estimates its gain in χ² (Sörbom 1989)."""
        whitener = np.linalg.inv(np.linalg.cholesky(self._implied.sigma))
        residual = whitener @ (self._correlation - self._implied.sigma) @ whitener.T
        u, v = self._jacobian.u @ whitener.T, self._jacobian.v @ whitener.T
        step = self._inverse_information @ ((u @ residual) * v).sum(axis=1)
        indices: dict[Edge, float] = {}
        testable = (edge for edge in edges if edge.source in self._index)
        for batch in batched(testable, SCORE_TEST_BATCH_SIZE, strict=False):
            callback()
            groups = [[edge for edge in batch if edge.kind == kind] for kind in ("-->", "<->")]
            _, new_u, new_v = self._implied.compute_jacobian(*map(self._to_index_pairs, groups))
            new_u, new_v = new_u @ whitener.T, new_v @ whitener.T
            cross = (new_u @ u.T) * (new_v @ v.T) + (new_u @ v.T) * (new_v @ u.T)
            information = np.vecdot(new_u, new_u) * np.vecdot(new_v, new_v) + np.vecdot(new_u, new_v) ** 2
            partial_information = information - np.vecdot(cross @ self._inverse_information, cross)
            partial_score = np.vecdot(new_u @ residual, new_v) - cross @ step
            # An edge whose direction the present parameters already span cannot gain anything.
            is_new = partial_information > 1e-6 * information
            gains = self._n * partial_score**2 / np.where(is_new, partial_information, math.inf)
            indices.update(zip([*groups[0], *groups[1]], gains.tolist(), strict=True))
        return indices

    @cached_property
    def _jacobian(self) -> CovarianceJacobian:
        return self._implied.compute_jacobian(self._model.edges, self._model.omega_entries)

    @cached_property
    def _inverse_information(self) -> np.ndarray:
        information = self._jacobian.compute_score_and_information(self._correlation)[1]
        parameter_map = build_parameter_map(self._model, self._fit.units)
        return invert_information(information, self._model, self._parameters, parameter_map)

    @cached_property
    def _parameter_indices(self) -> dict[Edge, int]:
        return {key: index for index, key in enumerate(self._model.parameter_keys)}

    def _to_index_pairs(self, edges: Sequence[Edge]) -> np.ndarray:
        pairs = [(self._index[edge.target], self._index[edge.source]) for edge in edges]
        return np.array(pairs, int).reshape(-1, 2).T


def invert_information(
    information: np.ndarray, district: District, parameters: np.ndarray, parameter_map: ParameterMap | None
) -> np.ndarray:
    """Invert `information` within the constraints, with each variance that is at its bound held fixed."""
    is_bound = _find_bound_variances(district, parameters)
    if not parameter_map and not is_bound.any():
        return solve_damped(information, np.eye(len(information)))
    basis = parameter_map.basis if parameter_map else np.eye(len(information))
    basis = basis[:, ~basis[is_bound].any(axis=0)]
    return np.asarray(basis @ solve_damped(basis.T @ information @ basis, basis.T))


def _find_bound_variances(district: District, parameters: np.ndarray) -> np.ndarray:
    """Return for each parameter whether it is a free variance at its lower bound."""
    is_bound = district.is_variance & (parameters <= 100 * MIN_NOISE_VARIANCE)
    return np.asarray(is_bound & district.membership.any(axis=1) if district.constraints else is_bound)


def compute_independence_chi_square(summary: DataSummary, names: Sequence[str]) -> float:
    """Return the χ² of the model in which `names` are uncorrelated."""
    positions = summary.get_positions(names)
    return compute_dependence(summary.correlation[np.ix_(positions, positions)], summary.n)


def compute_corrected_p_value(chi_square: float, df: int, variable_count: int, n: float) -> float:
    """Return the p-value of `chi_square` on `n` rows, corrected for the sample size (Bartlett 1937; Box 1949).

    With few rows for each variable, the statistic is far larger than its limiting χ² distribution. For a DAG it is a
    sum of logarithms of beta variates, whose mean and variance are known. It is referred to the scaled χ² that has the
    moments of a DAG with the same `df`, whose nodes have equally many parents as far as their order allows.
    """
    predecessor_counts = np.arange(variable_count)
    edge_counts = np.minimum.outer(predecessor_counts, predecessor_counts).sum(axis=1)
    max_parents = np.interp(math.comb(variable_count, 2) - df, edge_counts, predecessor_counts)
    saturated, fitted = (n - 1 - predecessor_counts) / 2, (n - 1 - np.minimum(predecessor_counts, max_parents)) / 2
    mean = n * (digamma(fitted) - digamma(saturated)).sum()
    variance = n**2 * (polygamma(1, saturated) - polygamma(1, fitted)).sum()
    return float(chdtrc(2 * mean**2 / variance, 2 * mean * chi_square / variance))
