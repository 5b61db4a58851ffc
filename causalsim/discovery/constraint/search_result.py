"""The result of one constraint-based search."""

from typing import NamedTuple

from causalsim.discovery.evidence import Evidence
from causalsim.graphs.graph import Graph


class SearchResult(NamedTuple):
    """A graph and its tests. `conflicts` and `depth_limited` are as in `Fit`."""

    graph: Graph
    conflicts: tuple[tuple[str, str, str], ...]
    evidence: Evidence
    depth_limited: bool
