"""The one fit of a given graph, behind `check_graph`, whole-graph effects and the model of a test-based `Fit`.

It is plain NumPy, so that no page waits for the compiler to fit a graph.
"""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from causalsim.data.summary import DataSummary
from causalsim.graphs.graph import Graph, Names
from causalsim.models.constraints import ConstraintValues
from causalsim.parallel import one_blas_thread
from causalsim.sem.districts import District, Equations, find_districts
from causalsim.sem.likelihood import MAX_STARTS, DistrictLikelihood, LocalMaximum
from causalsim.sem.parameter_map import build_parameter_map, compute_units


class GraphFit:
    """The maximum-likelihood linear Gaussian model on a DAG or ADMG, on standardized data.

    A district is fitted when it is first needed. `hidden` nodes have unit noise, and no variance is negative.
    `errors` gives the fixed share of measurement error in each of `summary.names`, by default the known shares.
    `constraints` are in the data's units, and replace the unit noise of the hidden nodes that they name.

    >>> import causalsim as cs
    >>> from causalsim.data.summary import summarize_data
    >>> summary = summarize_data(cs.Covariance([[4.0, 1.0], [1.0, 1.0]], 100))
    >>> GraphFit(Graph.parse("X1 --> X2"), summary).equations.omega.diagonal().round(6).tolist()
    [1.0, 0.75]
    """

    def __init__(
        self,
        graph: Graph,
        summary: DataSummary,
        *,
        hidden: Names = (),
        errors: np.ndarray | None = None,
        constraints: ConstraintValues = frozendict(),
        max_starts: int = MAX_STARTS,
        progress: Callable[[float], object] = lambda share: None,
    ) -> None:
        self.graph, self.summary, self._max_starts, self._progress = graph, summary, max_starts, progress
        self._errors = summary.known_error_shares if errors is None else errors
        mismeasured = [name for name, share in zip(summary.names, self._errors, strict=True) if share]
        self.districts = find_districts(graph, hidden, mismeasured, constraints)
        self.constraints = {key: value for district in self.districts for key, value in district.constraints.items()}
        self._results: dict[District, tuple[DistrictLikelihood, list[LocalMaximum]]] = {}

    @cached_property
    def scales(self) -> np.ndarray:
        """The standard deviation of each node's measurement, in the graph's order, and 1 for a hidden node."""
        return self._to_graph_order(np.sqrt(self.summary.variances), 1.0)

    @cached_property
    def units(self) -> np.ndarray:
        """Each node's unit in the likelihood: `scales` with divisor n, extended to constrained hidden nodes."""
        units = self._to_graph_order(np.sqrt(self.summary.variances * (1 - 1 / self.summary.n)), 1.0)
        return compute_units(self.graph, units, self.districts[0].hidden, self.constraints)

    @cached_property
    def equations(self) -> Equations:
        """The fitted model, in the graph's order."""
        return self.build_equations({district: self.find_maxima(district)[0] for district in self.districts})

    def find_maxima(self, district: District) -> list[LocalMaximum]:
        """Return the district's maximum from each start, the best first."""
        return self._fit_district(district)[1]

    def has_converged(self, district: District) -> bool:
        likelihood, maxima = self._fit_district(district)
        return likelihood.has_converged(maxima[0])

    def build_equations(self, maxima: Mapping[District, LocalMaximum]) -> Equations:
        """Assemble the `maxima` of some districts, in the graph's order."""
        weights, omega = np.zeros((len(self.graph.nodes),) * 2), np.eye(len(self.graph.nodes))
        for district, maximum in maxima.items():
            entries, edge_count = np.array(district.nodes)[district.omega_entries], district.edges.shape[1]
            weights[*district.graph_edges] = maximum.parameters[:edge_count]
            omega[*entries] = omega[*entries[::-1]] = maximum.parameters[edge_count:]
        return Equations(weights, omega, self._to_graph_order(self._errors, 0.0))

    def _fit_district(self, district: District) -> tuple[DistrictLikelihood, list[LocalMaximum]]:
        if district not in self._results:
            positions = self.summary.get_positions(district.observed_names)
            fraction = len(self._results) / len(self.districts)
            correlation = self.summary.correlation.take(positions, 0).take(positions, 1)
            errors = self._errors.take(positions)
            with one_blas_thread:
                parameter_map = build_parameter_map(district, self.units) if district.constraints else None
                likelihood = DistrictLikelihood(
                    district, correlation, errors, self.summary.n, lambda: self._progress(fraction), parameter_map
                )
                self._results[district] = likelihood, likelihood.find_maxima(self._max_starts)
        return self._results[district]

    def _to_graph_order(self, values: np.ndarray, hidden_value: float) -> np.ndarray:
        result = np.full(len(self.graph.nodes), hidden_value)
        result[[self.graph.index[name] for name in self.summary.names]] = values
        return result
