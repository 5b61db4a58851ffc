"""A total effect from the maximum-likelihood fit of the whole graph, with a delta-method confidence interval."""

from collections.abc import Callable, Mapping

import numpy as np

from causalsim import limits
from causalsim.data.summary import DataSummary
from causalsim.graphs.graph import Graph, Names
from causalsim.sem.districts import District, compute_effect_gradient, find_affected_nodes
from causalsim.sem.fit import GraphFit
from causalsim.sem.identification import is_identified
from causalsim.sem.likelihood import LocalMaximum, solve_damped
from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod, ValueWithGradient
from causalsim.stats.dependence import LIKELIHOOD_RATIO_CRITICAL_VALUE


def estimate_by_whole_graph(
    graph: Graph,
    summary: DataSummary,
    treatment: str,
    outcome: str,
    hidden: Names = (),
    progress: Callable[[float], object] = lambda share: None,
) -> ConfidenceSet:
    """Fit the districts that a causal path enters. The interval spans all local maxima that fit about as well.

    >>> import causalsim as cs
    >>> from causalsim.data.summary import summarize_data
    >>> graph = Graph.parse("Z --> X --> Y; X <-- U --> Y")
    >>> model = cs.Model(graph, dict.fromkeys([edge[:2] for edge in graph.edges], 0.5)).hide("U")
    >>> summary = summarize_data(cs.Covariance(model.covariance(), 1000))
    >>> round(estimate_by_whole_graph(graph, summary, "X", "Y", ["U"]).slope, 4)
    0.5
    """
    if not is_identified(graph, treatment, outcome, hidden=hidden):
        return ConfidenceSet.from_failure("the effect is not identified")
    if not (affected := find_affected_nodes(graph, treatment, outcome)):
        return ConfidenceSet(0.0, 0.0, 0.0)
    fit = GraphFit(graph, summary, hidden=hidden, progress=progress)
    districts = [district for district in fit.districts if district.inner & affected]
    if max(district.parameter_count for district in districts) > limits.FITTED_PARAMETERS:
        return ConfidenceSet.from_failure(f"the fit has more than {limits.FITTED_PARAMETERS:,} parameters")
    if not all(map(fit.has_converged, districts)):
        return ConfidenceSet.from_failure("the fit did not converge")
    best = {district: fit.find_maxima(district)[0] for district in districts}
    estimate = _estimate_effect(fit, best, treatment, outcome)
    low, high = estimate.low, estimate.high
    for district, maximum in best.items():
        for other in fit.find_maxima(district)[1:]:
            if other.discrepancy - maximum.discrepancy < max(LIKELIHOOD_RATIO_CRITICAL_VALUE / summary.n, 1e-9):
                alternative = _estimate_effect(fit, best | {district: other}, treatment, outcome)
                if not estimate.covers(alternative.slope):
                    low, high = min(low, alternative.low), max(high, alternative.high)
    return ConfidenceSet(estimate.slope, low, high)


def _estimate_effect(
    fit: GraphFit, maxima: Mapping[District, LocalMaximum], treatment: str, outcome: str
) -> ConfidenceSet:
    """Return the effect at these `maxima`, differentiated in the sample covariance through the score equations."""
    graph, summary = fit.graph, fit.summary
    effect, weight_gradient = compute_effect_gradient(graph, fit.build_equations(maxima).weights, treatment, outcome)
    gradient = np.zeros_like(summary.correlation)
    for district, maximum in maxima.items():
        jacobian = maximum.implied.compute_jacobian(district.edges, district.omega_entries)
        information = jacobian.compute_score_and_information(jacobian.sigma)[1]
        precision = np.linalg.inv(jacobian.sigma)
        loadings = solve_damped(information, district.to_parameter_gradient(weight_gradient))
        block = np.ix_(*[summary.get_positions(district.observed_names)] * 2)
        gradient[block] += precision @ (jacobian.u.T * loadings) @ jacobian.v @ precision
    unit, std = float(fit.scales[graph.index[outcome]] / fit.scales[graph.index[treatment]]), np.sqrt(summary.variances)
    parameter_count = int(min(sum(district.parameter_count for district in maxima), summary.n - 2))
    delta = DeltaMethod(summary)
    statistic = ValueWithGradient(unit * effect, delta.scale_diagonal(unit * gradient / np.outer(std, std)))
    return delta.compute_interval(statistic, parameter_count)
