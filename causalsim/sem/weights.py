"""The weights of a fitted graph in the data's units, with confidence intervals and standardized values."""

import math
from collections.abc import Iterable, Iterator, Set

import numpy as np
import pandas as pd

from causalsim.graphs.graph import Edge
from causalsim.sem.districts import District, compute_total_effects
from causalsim.sem.fit import GraphFit
from causalsim.sem.inference import FitStatistics, invert_information
from causalsim.sem.parameter_map import build_parameter_map
from causalsim.stats.delta_method import DeltaMethod
from causalsim.stats.dependence import compute_critical_z

COLUMNS = ["cause", "effect", "weight", "low", "high", "identified", "standardized"]


def build_weight_table(
    fit: GraphFit, statistics: FitStatistics, arrows: Iterable[Edge], identified: Set[Edge], zeros: Iterable[Edge]
) -> pd.DataFrame:
    """Return a row for each of `arrows`, then for each of `zeros`, the arrows fixed at 0. See `GraphCheck`."""
    arrows, estimates, missing = list(arrows), dict[Edge, tuple[float, float, float]](), (math.nan,) * 3
    if arrows and statistics.has_converged:
        std, delta_method = _compute_standard_deviations(fit, identified), DeltaMethod(fit.summary)
        for district in fit.districts:
            if district.edges.size:
                estimates.update(_iter_estimates(fit, statistics, delta_method, district, identified, std))
    rows = []
    for edge in arrows:
        weight, margin, standardized = estimates.get(edge, missing) if edge in identified else missing
        rows.append((*edge[:2], weight, weight - margin, weight + margin, edge in identified, standardized))
    return pd.DataFrame([*rows, *((*edge[:2], 0.0, 0.0, 0.0, True, 0.0) for edge in zeros)], columns=COLUMNS)


def _iter_estimates(
    fit: GraphFit,
    statistics: FitStatistics,
    delta_method: DeltaMethod,
    district: District,
    identified: Set[Edge],
    std: np.ndarray,
) -> Iterator[tuple[Edge, tuple[float, float, float]]]:
    """Yield each arrow of `district` with its weight, the half-width of its interval and its standardized weight."""
    (effects, causes), units = district.edges, fit.units[district.nodes]
    edges, weights = district.parameter_keys[: len(effects)], fit.equations.weights[*district.graph_edges]
    # A hidden node is fitted with unit noise. Rescale it so that the loading of its marker indicator is 1.
    log_unit_gradients = np.zeros((len(units), len(edges)))
    markers = _find_markers(district, identified, weights)
    for k in markers:
        units[causes[k]] = weights[k] * units[effects[k]]
        log_unit_gradients[causes[k]] = log_unit_gradients[effects[k]]
        log_unit_gradients[causes[k], k] += 1 / weights[k]
    ratios = units[effects] / units[causes]
    gradients = np.eye(len(edges)) + weights[:, None] * (log_unit_gradients[effects] - log_unit_gradients[causes])
    if fit.summary.centered_rows is None:
        variances = np.vecdot(gradients @ statistics.get_weight_covariance(edges), gradients)
        margins = compute_critical_z(0.05) * np.sqrt(variances.clip(0))
    else:
        margins = _compute_robust_margins(fit, delta_method, district, gradients)
    standardized = np.sign(ratios) * weights * std[district.graph_edges[1]] / std[district.graph_edges[0]]
    for k, edge in enumerate(edges):
        fixed = 1.0 if k in markers else district.constraints.get(edge)
        weight, margin = (fixed, 0.0) if isinstance(fixed, float) else (ratios[k] * weights[k], ratios[k] * margins[k])
        yield edge, (weight, abs(margin), standardized[k])


def _find_markers(district: District, identified: Set[Edge], weights: np.ndarray) -> list[int]:
    """Return the index of each unconstrained hidden node's first identified loading, with descendants first."""
    unscaled, markers = district.hidden & ~district.constrained_hidden, dict[int, int]()
    effects, causes = district.graph_edges.tolist()
    for k in sorted(range(len(effects)), key=lambda k: (district.hidden >> effects[k] & 1, effects[k])):
        if unscaled >> causes[k] & 1 and weights[k] and district.parameter_keys[k] in identified:
            markers.setdefault(causes[k], k)
    return [markers[v] for v in reversed(district.nodes) if v in markers]


def _compute_robust_margins(
    fit: GraphFit, delta_method: DeltaMethod, district: District, gradients: np.ndarray
) -> np.ndarray:
    """Return sandwich half-widths, by differentiating the weights in the covariance through the score equations."""
    maximum, positions = fit.find_maxima(district)[0], fit.summary.get_positions(district.observed_names)
    jacobian = maximum.implied.compute_jacobian(district.edges, district.omega_entries)
    precision = np.linalg.inv(jacobian.sigma)
    u, v = jacobian.u @ precision, jacobian.v @ precision
    information = jacobian.compute_information(u, v)
    inverse = invert_information(information, district, maximum.parameters, build_parameter_map(district, fit.units))
    loadings = gradients @ inverse[: len(gradients)]
    if (shares := fit.summary.known_error_shares[positions]).any():
        # An error variance is a share of the sample variance, and varies with it.
        loadings = np.hstack([loadings, -loadings @ (u * v) * shares])
        u, v = (np.vstack([factors, np.eye(len(positions))]) for factors in (u, v))
    std = np.sqrt(delta_method.sigma.diagonal()[positions])
    regressor_count = min(int(np.bincount(district.edges[0]).max()), int(fit.summary.n) - 2)
    return delta_method.compute_margins(positions, loadings, u / std, v / std, regressor_count)


def _compute_standard_deviations(fit: GraphFit, identified: Set[Edge]) -> np.ndarray:
    """Return each node's implied standard deviation, or NaN for a hidden node with an unidentified equation."""
    graph, (weights, omega, _), order = fit.graph, fit.equations, list(fit.graph.topological_indices)
    effects, std = compute_total_effects(weights[np.ix_(order, order)]), np.empty(len(order))
    variances = np.vecdot(effects @ omega[np.ix_(order, order)], effects)
    std[order] = np.sqrt(np.where(variances > 0, variances, math.nan))
    for district in (district for district in fit.districts if district.inner & district.hidden):
        for key in district.parameter_keys:
            v, is_in_equation = graph.index[key.target], key.kind == "-->" or key.source == key.target
            if is_in_equation and key not in identified and district.hidden >> v & 1:
                std[v] = math.nan
        for v in district.nodes:
            if district.hidden >> v & 1 and np.isnan(std[weights[v] != 0]).any():
                std[v] = math.nan
    return std
