"""Structural Hamming distance, precision and recall of an estimated graph against the true one."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from causalsim.errors import CausalSimError, check_choice, format_list
from causalsim.graphs.arguments import GraphLike, resolve_roles
from causalsim.graphs.cpdag import to_cpdag
from causalsim.graphs.graph import CycleError, Edge, Graph, Pair
from causalsim.graphs.mag import latent_projection, to_mag
from causalsim.graphs.pag import to_equivalence_class
from causalsim.graphs.types import GraphType

_MARKS = (">", "-", "o")


@dataclass(frozen=True)
class Comparison:
    """The differences between a true and an estimated graph.

    A ratio with a zero denominator is NaN, so that it cannot inflate a mean.

    Attributes
    ----------
    missing
        The true edges whose nodes are not adjacent in the estimate.
    extra
        The estimated edges whose nodes are not adjacent in the truth.
    misoriented
        The estimated edges whose marks differ from the truth's.
    adjacency_precision, adjacency_recall
        The shared adjacencies, as a fraction of the estimated and of the true ones.
    truth, estimate
        The graphs as compared, after conversion to a common type.
    """

    missing: tuple[Edge, ...]
    extra: tuple[Edge, ...]
    misoriented: tuple[Edge, ...]
    adjacency_precision: float
    adjacency_recall: float
    truth: Graph = field(repr=False)
    estimate: Graph = field(repr=False)

    @property
    def adjacency_errors(self) -> int:
        """The number of missing and extra edges."""
        return len(self.missing) + len(self.extra)

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the number of pairs whose edge is missing, extra or marked otherwise."""
        return self.adjacency_errors + len(self.misoriented)

    @property
    def adjacency_f1(self) -> float:
        """The harmonic mean of `adjacency_precision` and `adjacency_recall`."""
        shared = len(self.truth.pairs) - len(self.missing)
        return _divide_or_nan(2 * shared, 2 * shared + self.adjacency_errors)

    @property
    def arrowhead_f1(self) -> float:
        """The harmonic mean of `arrowhead_precision` and `arrowhead_recall`."""
        shared, true, estimated = self._mark_counts[">"]
        return _divide_or_nan(2 * shared, true + estimated)

    @property
    def mark_accuracy(self) -> float:
        """The fraction of the true edge marks, two to an edge, that the estimate has at the same endpoint."""
        shared, true, _ = map(sum, zip(*self._mark_counts.values(), strict=True))
        return _divide_or_nan(shared, true)

    def accuracy(self, mark: str) -> float:
        """Return `mark_accuracy` among the true arrowheads (">"), tails ("-") or circles ("o") alone."""
        check_choice("mark", mark, _MARKS)
        return _divide_or_nan(*self._mark_counts[mark][:2])

    @property
    def arrowhead_precision(self) -> float:
        """The fraction of the estimated arrowheads that are true."""
        return _divide_or_nan(*self._mark_counts[">"][::2])

    @property
    def arrowhead_recall(self) -> float:
        """The fraction of the true arrowheads that are estimated."""
        return self.accuracy(">")

    @property
    def bidirected_precision(self) -> float:
        """The fraction of the estimated confounded pairs (`<->`) that are true."""
        return _divide_or_nan(*self._bidirected_counts[::2])

    @property
    def bidirected_recall(self) -> float:
        """The fraction of the true confounded pairs (`<->`) that are estimated."""
        return _divide_or_nan(*self._bidirected_counts[:2])

    @cached_property
    def _bidirected_counts(self) -> tuple[int, int, int]:
        """The number of `<->` edges in both graphs, in the truth, and in the estimate."""
        true, estimated = ({edge for edge in g.edges if edge.kind == "<->"} for g in (self.truth, self.estimate))
        return len(true & estimated), len(true), len(estimated)

    @cached_property
    def _mark_counts(self) -> dict[str, tuple[int, int, int]]:
        """For each mark, its count in both graphs, in the truth, and in the estimate."""
        true, estimated = _group_true_endpoints(self.truth.edges), _group_endpoints_by_mark(self.estimate.edges)
        return {mark: (len(true[mark] & estimated[mark]), len(true[mark]), len(estimated[mark])) for mark in _MARKS}


def compare(truth: GraphLike, estimate: GraphLike) -> Comparison:
    """Score an estimated graph against the true one, mark for mark, after converting both to a common type.

    A DAG and a CPDAG are compared as CPDAGs, and an ADMG and a MAG as MAGs. A PAG and any graph are compared as PAGs,
    as are a CPDAG and a MAG or ADMG. A graph that has the common type already is not converted, even if no DAG fits it.

    Parameters
    ----------
    truth, estimate
        Graphs over the same nodes. Either may be a `Model` or a `Diagram`, whose hidden and selected nodes are
        projected out if the other graph lacks them.

    Returns
    -------
    Comparison
        The differing edges, the structural Hamming distance `shd`, and precision and recall.

    Examples
    --------
    >>> import causalsim as cs
    >>> score = cs.compare(cs.Graph.parse("A --> B <-- C"), cs.Graph.parse("A --> B --- C --- A"))
    >>> score.shd, score.adjacency_recall, score.arrowhead_recall
    (2, 1.0, 0.5)
    """
    true_parts, estimated_parts = resolve_roles(truth, argument="truth"), resolve_roles(estimate, argument="estimate")
    truth = _project_unobserved(*true_parts, other=estimated_parts[0])
    estimate = _project_unobserved(*estimated_parts, other=true_parts[0])
    common_type = _find_common_type(truth.type, estimate.type)
    return _compare_marks(_as_type(truth, common_type), _as_type(estimate, common_type))


def compare_with_fixed_truth(truth: Graph, estimate: Graph) -> Comparison:
    """Score `estimate` against the DAG, ADMG or MAG `truth`, which is never reduced to its equivalence class.

    A mark that a CPDAG or PAG leaves undetermined is a circle, and so matches no true mark. Against a MAG, a DAG or
    ADMG counts as its MAG.
    """
    if estimate.type == "cpdag" and "---" in estimate.kinds:
        edges = [(a, b, "o-o" if kind == "---" else kind) for a, b, kind in estimate.edges]
        estimate = Graph.build_unchecked(edges, estimate.nodes, "pag")
    elif truth.type == "mag" and estimate.type != "pag":
        estimate = _as_type(estimate, "mag")
    return _compare_marks(truth, estimate)


def _compare_marks(truth: Graph, estimate: Graph) -> Comparison:
    if unshared_nodes := set(truth.nodes) ^ set(estimate.nodes):
        raise CausalSimError(
            f"truth and estimate must have the same nodes, but only one has {format_list(sorted(unshared_nodes))}."
        )
    true, estimated = truth.pairs, estimate.pairs
    shared_pairs = len(true.keys() & estimated.keys())
    return Comparison(
        missing=tuple(edges[0] for pair, edges in true.items() if pair not in estimated),
        extra=tuple(edges[0] for pair, edges in estimated.items() if pair not in true),
        misoriented=tuple(edges[0] for pair, edges in estimated.items() if true.get(pair, edges) != edges),
        adjacency_precision=_divide_or_nan(shared_pairs, len(estimated)),
        adjacency_recall=_divide_or_nan(shared_pairs, len(true)),
        truth=truth,
        estimate=estimate,
    )


def _project_unobserved(graph: Graph, hidden: tuple[str, ...], selected: tuple[str, ...], *, other: Graph) -> Graph:
    """Return `graph` without those of its `hidden` and `selected` nodes that `other` lacks."""
    hidden, selected = (tuple(name for name in names if name not in other.index) for names in (hidden, selected))
    if selected or (hidden and graph.type == "mag"):
        return to_mag(graph, hidden=hidden, selected=selected)
    return latent_projection(graph, hidden=hidden) if hidden else graph


def _find_common_type(first: GraphType, second: GraphType) -> GraphType:
    if first in (second, "dag"):
        return second
    if second == "dag":
        return first
    return "mag" if {first, second} == {"admg", "mag"} else "pag"


def _as_type(graph: Graph, type: GraphType) -> Graph:
    if graph.type == type:
        return graph
    try:
        if type == "cpdag":
            return to_cpdag(graph)
        if graph.type == "admg":
            graph = to_mag(graph)
    except CycleError:  # Another tool can return a cyclic graph, which has no equivalence class.
        return graph
    return to_equivalence_class(graph) if type == "pag" else Graph.build_unchecked(graph.edges, graph.nodes, type)


def _group_endpoints_by_mark(edges: tuple[Edge, ...]) -> dict[str, set[Pair]]:
    """Return, for each mark, the pairs (a, b) whose edge has that mark at b."""
    endpoints: dict[str, set[Pair]] = {mark: set() for mark in _MARKS}
    endpoints["<"] = endpoints[">"]
    for a, b, kind in edges:
        endpoints[kind[-1]].add((a, b))
        endpoints[kind[0]].add((b, a))
    return endpoints


# A sweep compares many estimates with one truth.
_group_true_endpoints = lru_cache(maxsize=2)(_group_endpoints_by_mark)


def _divide_or_nan(numerator: int, denominator: int) -> float:
    return numerator / denominator if denominator else math.nan
