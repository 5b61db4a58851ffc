"""Code shared by the graph readers: edge notations, and an incremental graph builder."""

import unicodedata
from collections.abc import Iterator

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.graphs.graph import Graph, Pair, check_name
from causalsim.graphs.mag import is_ancestral
from causalsim.graphs.notation import KIND_BY_SPELLING, REVERSED_KINDS
from causalsim.graphs.types import GraphType, GraphTypeError

DAGITTY_ARROWS = {"-->": "->", "<->": "<->", "---": "--", "o->": "@->", "o-o": "@-@", "<--": "<-", "<-o": "<-@"}
DAGITTY_ARROWS |= {"--o": "--@", "o--": "@--"}
# Each edge notation, and its canonical kind.
ARROWS = KIND_BY_SPELLING | {word: kind for kind, word in DAGITTY_ARROWS.items()}


def set_once[Key, Value](values: dict[Key, Value], key: Key, value: Value, line: int, description: str) -> None:
    if values.setdefault(key, value) != value:
        raise build_line_error(line, f"{description} is given twice, as {values[key]!r} and {value!r}.")


def infer_mag_type(graph: Graph) -> Graph:
    """Retype an ancestral ADMG as a MAG, which is what `<->` means in the output of a discovery algorithm.

    This is conservative: conclusions from the MAG also hold for the ADMG, but not conversely.
    """
    if graph.type == "admg" and is_ancestral(graph):
        return Graph.build_unchecked(graph.edges, graph.nodes, "mag")
    return graph


class GraphBuilder:
    """Accumulates nodes, edges and weights. Each edge keeps its line number for error messages."""

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self.normalized_names: dict[str, str] = {}
        self.edges: list[tuple[int, str, str, str]] = []
        self.weights: dict[Pair, float] = {}

    def add_node(self, line: int, name: str) -> None:
        if name not in self.nodes:
            try:
                self.nodes[check_name(name)] = None
                limits.check_size("nodes", len(self.nodes), limits.NODES)
            except CausalSimError as error:
                raise build_line_error(line, error) from None
            # Different encodings of an accent or a space look identical, and would silently create two nodes.
            existing = self.normalized_names.setdefault(unicodedata.normalize("NFC", name).replace("\xa0", " "), name)
            if existing != name:
                raise build_line_error(line, f"{name} is spelled both {existing!a} and {name!a}; retype one of them.")

    def add_edge(self, line: int, a: str, b: str, kind: str, weight: float | None = None) -> None:
        self.add_node(line, a)
        self.add_node(line, b)
        if kind in REVERSED_KINDS:
            a, b, kind = b, a, REVERSED_KINDS[kind]
        self.edges.append((line, a, b, kind))
        limits.check_size("edges", len(self.edges), limits.EDGES)
        if weight is not None:
            if kind != "-->":
                raise build_line_error(line, f"only a directed edge can have a weight, not {a} {kind} {b}.")
            set_once(self.weights, (a, b), weight, line, f"the weight of {a} --> {b}")

    def build_graph(self, type: GraphType | None = None) -> Graph:
        line = 0

        def iter_edges() -> Iterator[tuple[str, str, str]]:
            # Graph validates each edge as it is yielded, so `line` is that of the invalid edge.
            nonlocal line
            for edge in self.edges:
                line = edge[0]
                yield edge[1:]

        try:
            return Graph(iter_edges(), self.nodes, type=type)
        except GraphTypeError:  # raised after the last edge, and names the edges itself
            raise
        except CausalSimError as error:
            raise build_line_error(line, error) from None
