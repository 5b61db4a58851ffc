"""The share of resampled graphs that repeat each edge and each end mark of a given graph."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

lazy import pandas as pd

from causalsim.graphs.graph import Edge, Graph, Pair

# Selected by benchmarks/stability.py, for the number of resamples that the dashboard and the command use.
STABILITY_THRESHOLD, STABILITY_REPEATS = 0.9, 8
MARK_NAMES = frozendict({"-": "tail", "<": "arrowhead", ">": "arrowhead", "o": "circle"})

# A pair, one of its nodes, and the name of the mark at that node.
type EndMark = tuple[Pair, str, str]


class EdgeStability(NamedTuple):
    """The shares of resamples in which a pair is adjacent, and adjacent with the same mark at each end."""

    edge: float
    source_mark: float = 1
    target_mark: float = 1


@dataclass(frozen=True, repr=False)
class GraphStability:
    """The result of `Bootstrap.assess_stability`. It prints as one sentence.

    Attributes
    ----------
    frequencies
        For each edge of the graph, the shares of resamples that repeat the `edge`, its `source_mark` and its
        `target_mark`.
    threshold
        The share from which an edge or a mark is stable.
    resample_count
        The number of resamples that gave a graph.
    """

    frequencies: Mapping[Edge, EdgeStability]
    threshold: float
    resample_count: int

    @property
    def stable_edges(self) -> tuple[Edge, ...]:
        """The edges that are stable with both their marks."""
        return tuple(edge for edge, shares in self.frequencies.items() if min(shares) >= self.threshold)

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each `edge`, most stable first: its three frequencies, and what is `unstable`, if any."""
        ranked = sorted(self.frequencies.items(), key=lambda item: (-min(item[1]), -item[1].edge))
        rows = [(str(edge), *shares, self._describe_unstable_part(edge)) for edge, shares in ranked]
        return pd.DataFrame(rows, columns=["edge", "frequency", "source_mark", "target_mark", "unstable"])

    def _describe_unstable_part(self, edge: Edge) -> str:
        frequency, *marks = self.frequencies[edge]
        if frequency < self.threshold:
            return "edge"
        nodes = [node for node, share in zip(edge[:2], marks, strict=True) if share < self.threshold]
        return "both marks" if len(nodes) == 2 else "".join(f"mark at {node}" for node in nodes)

    def __str__(self) -> str:
        if not (edge_count := len(self.frequencies)):
            return "The graph has no edge whose stability could be measured."
        stable_count = len(self.stable_edges)
        adjacent_count = sum(shares.edge >= self.threshold for shares in self.frequencies.values())
        sentence = (
            f"In {self.resample_count:,} resample{'s' * (self.resample_count != 1)}, {stable_count:,} of "
            f"{edge_count:,} edge{'s' * (edge_count != 1)} {'is' if 1 in (stable_count, edge_count) else 'are'} stable"
        )
        if extra_count := adjacent_count - stable_count:
            sentence += f"; {extra_count:,} {'varies' if extra_count == 1 else 'vary'} only in marks"
        return f"{sentence}."

    def __repr__(self) -> str:
        return f"<GraphStability: {self}>"


def get_end_marks(edge: Edge) -> tuple[EndMark, EndMark]:
    """Return the marks at the source and at the target of `edge`."""
    return (edge.pair, edge.source, MARK_NAMES[edge.kind[0]]), (edge.pair, edge.target, MARK_NAMES[edge.kind[-1]])


def count_end_marks(graphs: Iterable[Graph]) -> Counter[EndMark]:
    return Counter(mark for graph in graphs for edge in graph.edges for mark in get_end_marks(edge))


def compute_stability(graph: Graph, resampled_graphs: Sequence[Graph], threshold: float) -> GraphStability:
    pair_counts = Counter(edge.pair for resampled in resampled_graphs for edge in resampled.edges)
    mark_counts, total = count_end_marks(resampled_graphs), len(resampled_graphs)
    frequencies = frozendict(
        (edge, EdgeStability(pair_counts[edge.pair] / total, *(mark_counts[m] / total for m in get_end_marks(edge))))
        for edge in graph.edges
    )
    return GraphStability(frequencies, threshold, total)
