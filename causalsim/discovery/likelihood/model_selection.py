"""Select one `Fit` from the best estimates under each error kind, and determine its error status."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from causalsim.data.summary import DataSummary
from causalsim.discovery import grids
from causalsim.discovery.fit import ErrorKind, Fit
from causalsim.discovery.fitted_model import FittedModel, as_model
from causalsim.discovery.kernels.fisher import Estimate
from causalsim.discovery.likelihood import fitting
from causalsim.graphs.graph import Graph
from causalsim.graphs.knowledge_orientation import with_knowledge
from causalsim.stats.dependence import LIKELIHOOD_RATIO_CRITICAL_VALUE


def select_best_fit(
    estimates: Mapping[ErrorKind, Estimate],
    to_graph: Callable[[Estimate], Graph],
    data: DataSummary,
    unit: np.ndarray,
    depth: int,
) -> Fit:
    """Return the fit with the lowest score, after a penalty of log(n) for each error variance."""
    if "common" in estimates and data.known_error_shares @ unit:
        estimates = {**estimates, "common": _refit_common_error(estimates["common"], data, unit)}
    fits = {kind: _as_fit(kind, estimate, to_graph(estimate), data, unit) for kind, estimate in estimates.items()}
    variance_penalty = math.log(min(data.n, fitting.MAX_SAMPLE_SIZE))
    kind = min(
        fits,
        key=lambda kind: (
            estimates[kind].score + _count_error_parameters(fits[kind], estimates[kind], unit) * variance_penalty
        ),
    )
    fit, best = fits[kind], estimates[kind]
    if list(estimates) != ["none"]:
        fit = _with_error_status(fit, best, data, unit)
    is_limited = bool(len(unit) - 1 > depth == np.count_nonzero(best.weights, axis=1).max())
    return replace(fit, depth_limited=is_limited, explain=partial(_build_fitted_model, best, data))


def _refit_common_error(estimate: Estimate, data: DataSummary, unit: np.ndarray) -> Estimate:
    """Return `estimate` with the known errors plus the most likely multiple of `unit`, keeping its score."""
    objective, known = fitting.build_fixed_error_objective(data.correlation, data.n), data.known_error_shares

    def refit(size: float) -> Estimate:
        return fitting.fit_estimate(objective, estimate._replace(errors=known + size * unit), tolerance=1e-3)

    limit = float(((1 - known)[unit > 0] / unit[unit > 0]).min())
    best = minimize_scalar(lambda size: refit(size).score, bounds=(0, limit), options={"xatol": 1e-3 * limit})
    return refit(best.x)._replace(score=estimate.score)


def _build_fitted_model(estimate: Estimate, data: DataSummary, fit: Fit) -> FittedModel:
    if fit.error_status == "no evidence":
        estimate = _refit_without_error(estimate, data, tolerance=1e-4)
    return as_model(*estimate[:3], data)


def _as_fit(kind: ErrorKind, estimate: Estimate, graph: Graph, data: DataSummary, unit: np.ndarray) -> Fit:
    errors = np.maximum(estimate.errors - data.known_error_shares, 0)
    variances = {data.names[index]: float(errors[index] / unit[index]) for index in np.flatnonzero(unit).tolist()}
    if kind != "separate":
        return Fit(graph, errors=kind, fitted_at=max(variances.values(), default=0.0))
    variances |= dict.fromkeys(variances.keys() & _find_possible_sinks(with_knowledge(graph, data.knowledge)), math.nan)
    return Fit(
        graph, errors=kind, fitted_at=frozendict({name: variances[name] for name in data.columns if name in variances})
    )


def _count_error_parameters(fit: Fit, estimate: Estimate, unit: np.ndarray) -> int:
    """Return the number of error variances that `fit` is penalised for."""
    if isinstance(fit.fitted_at, Mapping):
        identified_count = sum(not math.isnan(variance) for variance in fit.fitted_at.values())
        # A PAG's cliques leave nearly every node a possible sink, though the model fits an error to each of its causes.
        cause_count = np.count_nonzero(estimate.weights.any(axis=0)[: len(unit)] & (unit > 0))
        return max(identified_count, 2, int(cause_count) if fit.graph.type == "pag" else 0)
    return int(fit.errors == "common")


def _with_error_status(fit: Fit, estimate: Estimate, data: DataSummary, unit: np.ndarray) -> Fit:
    """Return `fit` with its `error_status`, from a likelihood-ratio test against 0 and from the error ceiling."""
    if isinstance(fit.fitted_at, Mapping):
        return replace(fit, error_status="not determined" if math.isnan(fit.mean_error_variance) else "estimated")
    if not fit.fitted_at or _compute_likelihood_ratio(estimate, data) < LIKELIHOOD_RATIO_CRITICAL_VALUE:
        return replace(fit, fitted_at=0.0, error_status="no evidence")
    ceiling = grids.compute_error_ceiling(
        fitting.compute_implied_covariance(estimate) - np.diag(data.known_error_shares), unit
    )
    # The true variables are then nearly collinear, which is how a latent confounder appears in this model.
    if grids.is_near_ceiling(fit.fitted_at, ceiling, min(data.n, fitting.MAX_SAMPLE_SIZE)):
        # The fitted graph's ceiling can exceed the sample's, and so can its error.
        bound = max(grids.compute_error_bound(data, unit), fit.fitted_at)
        return replace(fit, error_status="not determined", error_bound=bound)
    return replace(fit, error_status="estimated")


def _compute_likelihood_ratio(estimate: Estimate, data: DataSummary) -> float:
    """Return the likelihood-ratio statistic of `estimate` against the same graph with only the known errors."""
    with_error = fitting.fit_estimate(
        fitting.build_fixed_error_objective(data.correlation, data.n), estimate, tolerance=math.inf
    ).score
    return (
        _refit_without_error(estimate, data, score_bound=with_error + 100 * LIKELIHOOD_RATIO_CRITICAL_VALUE).score
        - with_error
    )


def _refit_without_error(estimate: Estimate, data: DataSummary, **stopping: float) -> Estimate:
    omega = estimate.omega.copy()
    omega[np.diag_indices(len(estimate.errors))] += estimate.errors - data.known_error_shares
    start = estimate._replace(omega=omega, errors=data.known_error_shares)
    return fitting.fit_estimate(fitting.build_fixed_error_objective(data.correlation, data.n), start, None, **stopping)


def _find_possible_sinks(graph: Graph) -> list[str]:
    """The nodes that may be childless: no arrow leaves, and the edges with an open mark there end in a clique."""
    undirected_neighbors: dict[str, list[str]] = {node: [] for node in graph.nodes}
    for a, b, kind in graph.edges:
        if kind in ("---", "o-o", "o->"):
            undirected_neighbors[a].append(b)
        if kind in ("---", "o-o"):
            undirected_neighbors[b].append(a)
    return [
        node
        for node, neighbors in undirected_neighbors.items()
        if not graph.children(node) and all(graph.is_adjacent(a, b) for a in neighbors for b in neighbors if a < b)
    ]
