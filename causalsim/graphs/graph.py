"""The graph class for DAGs, ADMGs, CPDAGs, MAGs and PAGs."""

import heapq
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from itertools import count
from typing import NamedTuple, cast

lazy import networkx as nx

from causalsim import limits
from causalsim.errors import CausalSimError, as_tuple, build_line_error, check_choice, format_list, format_value
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices, to_mask
from causalsim.graphs.notation import ASYMMETRIC_KINDS, EDGE_KINDS, REVERSED_KINDS, iter_statements, quote_name
from causalsim.graphs.types import ALLOWED_KINDS, TYPE_PREFIX, GraphType, GraphTypeError, format_type, infer_type

Names = str | Iterable[str]
Pair = tuple[str, str]

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Edge(NamedTuple):
    """An edge with its endpoint marks.

    Attributes
    ----------
    source, target
        The names of the endpoints. A graph sorts those of a symmetric edge by name.
    kind
        One of `-->`, `<->`, `---`, `o->`, `o-o` and `--o`.
    """

    source: str
    target: str
    kind: str = "-->"

    def __str__(self) -> str:
        return f"{quote_name(self.source)} {self.kind} {quote_name(self.target)}"

    @property
    def pair(self) -> Pair:
        """The two endpoints, sorted by name."""
        return (self.source, self.target) if self.source < self.target else (self.target, self.source)


_as_edge = partial(tuple.__new__, Edge)


class CycleError(CausalSimError):
    """A directed cycle in a graph that must be acyclic."""


class Adjacency(NamedTuple):
    """Bit sets by node index: the neighbours across `-->` (in and out), `<->`, any edge, and `---`."""

    parents: tuple[int, ...]
    children: tuple[int, ...]
    spouses: tuple[int, ...]
    adjacent: tuple[int, ...]
    undirected: tuple[int, ...]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Graph:
    """An immutable, hashable graph over named nodes.

    Graphs are equal when their nodes and edges are, whatever their types.

    Parameters
    ----------
    edges
        Each is `(cause, effect)` or `(a, b, kind)`. A pair has one edge, except that `-->` and `<->` may share a pair
        in an ADMG.
    nodes
        Names of nodes, which come first in the node order. The endpoints of `edges` are added.
    type
        `"dag"`, `"admg"`, `"cpdag"`, `"mag"` or `"pag"`. By default it is inferred: arrows alone are a DAG, arrows with
        `<->` an ADMG, arrows with `---` a CPDAG, and circles a PAG.

    Examples
    --------
    >>> import causalsim as cs
    >>> graph = cs.Graph([("X", "Y"), ("Z", "Y", "<->")], nodes=["W"])
    >>> print(graph)
    W; X --> Y; Y <-> Z
    >>> cs.Graph.parse(str(graph)) == graph
    True
    >>> graph.type, cs.Graph(graph.edges, type="mag")
    ('admg', Graph.parse('mag: X --> Y; Y <-> Z'))
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    type: GraphType

    def __init__(
        self, edges: Iterable[Sequence[str]] = (), nodes: Iterable[str] = (), *, type: GraphType | None = None
    ) -> None:
        edges_by_pair: dict[Pair, list[Edge]] = {}
        names = dict.fromkeys(parse_node_names("nodes", nodes))
        for tokens in map(as_tuple, edges):
            _add_edge(edges_by_pair, tokens)
            names[tokens[0]] = names[tokens[1]] = None
        limits.check_size("nodes", len(names), limits.NODES)
        limits.check_size("edges", len(edges_by_pair), limits.EDGES)
        for name in names:
            check_name(name)
        object.__setattr__(self, "nodes", tuple(names))
        object.__setattr__(self, "edges", tuple(sorted(edge for group in edges_by_pair.values() for edge in group)))
        object.__setattr__(self, "type", infer_type(self.kinds) if type is None else type)
        check_choice("type", self.type, ALLOWED_KINDS)
        unsupported = [edge for edge in self.edges if edge.kind not in ALLOWED_KINDS[self.type]]
        if not unsupported and self.type != "admg" and len(edges_by_pair) < len(self.edges):
            unsupported = next(group for group in edges_by_pair.values() if len(group) > 1)
        if unsupported:
            message = f"The graph is {format_type(self.type)}, which cannot hold {format_list(unsupported)}."
            raise GraphTypeError(message, self.type)

    @classmethod
    def build_unchecked(cls, edges: Iterable[tuple[str, str, str]], nodes: Iterable[str], type: GraphType) -> Graph:
        """Build without validation. `edges` must be distinct and normalized, and `nodes` valid names."""
        graph = object.__new__(cls)
        graph.__dict__.update(nodes=tuple(nodes), edges=tuple(map(_as_edge, sorted(edges))), type=type)
        return graph

    @classmethod
    def parse(cls, text: str, *, type: GraphType | None = None) -> Graph:
        """Parse the text notation: statements end at `;` or a line's end, and `#` starts a comment.

        `->`, `→`, `<-`, `←` and `↔` are accepted too. The text may start with its type, as in `mag: A --> B`, which
        the `type` argument overrides. `foo->bar` has a node `foo`, unless the graph is a PAG by its type or by its
        other edges: there, an `o` beside an arrow is a circle mark.

        >>> Graph.parse('Z --> X --> Y; X <-- "blood pressure"').parents("X")
        ('Z', 'blood pressure')
        """
        if prefix := TYPE_PREFIX.match(text):
            text, type = prefix[1] + text[prefix.end() :], type or cast(GraphType, prefix[2])
        edges_by_pair: dict[Pair, list[Edge]] = {}
        nodes: dict[str, None] = {}
        for line, tokens in iter_statements(text, is_pag=type == "pag"):
            try:
                nodes.update((check_name(name), None) for name in tokens[::2] if name not in nodes)
                limits.check_size("nodes", len(nodes), limits.NODES)
                for index in range(1, len(tokens), 2):
                    _add_edge(edges_by_pair, (tokens[index - 1], tokens[index + 1], tokens[index]))
                limits.check_size("edges", len(edges_by_pair), limits.EDGES)
            except CausalSimError as error:
                raise build_line_error(line, error) from None
        return cls((edge for group in edges_by_pair.values() for edge in group), nodes, type=type)

    @classmethod
    def from_networkx(cls, graph: nx.Graph, *, type: GraphType | None = None) -> Graph:
        """Convert a networkx graph, using the edge attribute `kind` and the graph attribute `graph_type` if present."""
        default = "-->" if graph.is_directed() else "---"
        edges = [(str(a), str(b), kind) for a, b, kind in graph.edges(data="kind", default=default)]
        return cls(edges, map(str, graph.nodes), type=type or graph.graph.get("graph_type"))

    def to_networkx(self) -> nx.DiGraph:
        """A DiGraph with each edge's marks in `kind`; a MultiDiGraph if a pair has two edges.

        An edge with no direction (`<->`, `---` or `o-o`) is an arc each way, so networkx never takes it for a cause.
        """
        graph = nx.DiGraph() if len(self.pairs) == len(self.edges) else nx.MultiDiGraph()
        graph.graph["graph_type"] = self.type
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((a, b, {"kind": kind}) for a, b, kind in self.edges)
        graph.add_edges_from((b, a, {"kind": kind}) for a, b, kind in self.edges if kind not in ASYMMETRIC_KINDS)
        return graph

    def __str__(self) -> str:
        endpoints = set().union(*self.pairs)
        isolated = [quote_name(name) for name in self.nodes if name not in endpoints]
        text = "; ".join([*isolated, *map(Edge.__str__, self.edges)])
        return text if self.is_type_implied else f"{self.type}: {text}"

    def __repr__(self) -> str:
        return f"Graph.parse({str(self)!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return self.build_unchecked, (self.edges, self.nodes, self.type)

    def _repr_svg_(self) -> str | None:
        # Imported by name: plots is a higher layer, and only notebooks need it.
        return import_module("causalsim.plots.svg").to_notebook_svg(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.edges == other.edges and self.index.keys() == other.index.keys()

    def __hash__(self) -> int:
        return hash((self.edges, frozenset(self.nodes)))

    @cached_property
    def pairs(self) -> frozendict[Pair, tuple[Edge, ...]]:
        """The edges on each adjacent pair, whose names are sorted."""
        pairs: dict[Pair, tuple[Edge, ...]] = {}
        for edge in self.edges:
            pair = edge.pair
            pairs[pair] = (*pairs[pair], edge) if pair in pairs else (edge,)
        return frozendict(pairs)

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of edge that occur."""
        return frozenset([kind for _, _, kind in self.edges])

    @property
    def is_type_implied(self) -> bool:
        """Whether `type` is the one that would be inferred from the edges."""
        return self.type == infer_type(self.kinds)

    def is_adjacent(self, a: str, b: str) -> bool:
        """Test whether an edge of any kind joins `a` and `b`."""
        return bool(compute_union(self.adjacency.adjacent, self.get_mask(a, "a")) & self.get_mask(b, "b"))

    def parents(self, nodes: Names) -> tuple[str, ...]:
        """Return the nodes with a `-->` edge into any of `nodes`."""
        return self.get_names(compute_union(self.adjacency.parents, self.get_mask(nodes)))

    def children(self, nodes: Names) -> tuple[str, ...]:
        """Return the nodes with a `-->` edge from any of `nodes`."""
        return self.get_names(compute_union(self.adjacency.children, self.get_mask(nodes)))

    def ancestors(self, nodes: Names) -> tuple[str, ...]:
        """Return the nodes with a path of one or more `-->` edges into `nodes`: in a class, the definite ancestors."""
        return self.get_names(compute_closure(self.adjacency.parents, self.get_mask(self.parents(nodes))))

    def descendants(self, nodes: Names) -> tuple[str, ...]:
        """Return the nodes reached from `nodes` by one or more `-->` edges: in a class, the definite descendants."""
        return self.get_names(compute_closure(self.adjacency.children, self.get_mask(self.children(nodes))))

    def without(self, nodes: Names) -> Graph:
        """Return the subgraph without `nodes` and their edges. It keeps its type and its other marks."""
        removed = set(self.get_names(self.get_mask(nodes)))
        edges = [edge for edge in self.edges if edge.source not in removed and edge.target not in removed]
        return Graph.build_unchecked(edges, [name for name in self.nodes if name not in removed], self.type)

    def topological_order(self) -> tuple[str, ...]:
        """Return the nodes with causes before effects. A directed cycle raises an error that lists it."""
        return tuple(self.nodes[v] for v in self.topological_indices)

    def require_type(self, *types: GraphType, purpose: str = "This") -> None:
        """Raise unless the graph is acyclic and has one of `types`. `purpose` is the subject of the error message.

        An ADMG or CPDAG of arrows alone represents a single DAG, and is accepted as one. A MAG or PAG never is.
        """
        is_single_dag = self.type in ("admg", "cpdag") and self.kinds <= ALLOWED_KINDS["dag"]
        if self.type not in types and not (is_single_dag and "dag" in types):
            *others, last = map(format_type, types)
            expected = f"{', '.join(others)} or {last}" if others else last
            message = f"{purpose} needs {expected}, but the graph is {format_type(self.type)}"
            unsupported = [edge for edge in self.edges if not any(edge.kind in ALLOWED_KINDS[name] for name in types)]
            raise GraphTypeError(
                f"{message}: it has {format_list(unsupported)}." if unsupported else f"{message}.", self.type
            )
        _ = self.topological_indices

    # The algorithms work on indices and bit sets. The members below convert to and from names.

    @cached_property
    def index(self) -> frozendict[str, int]:
        return frozendict(zip(self.nodes, count()))

    def get_mask(self, nodes: Names, argument: str = "nodes") -> int:
        """Return the bit set of `nodes`. `argument` is the caller's parameter name, for error messages."""
        names, index = as_tuple(nodes), self.index
        if unknown := [name for name in names if not isinstance(name, str) or name not in index]:
            parse_node_names(argument, unknown)
            raise CausalSimError(f"The graph has no node {format_list(map(repr, unknown))}.")
        return to_mask(map(index.__getitem__, names))

    def get_names(self, mask: int) -> tuple[str, ...]:
        return tuple(map(self.nodes.__getitem__, iter_indices(mask)))

    @cached_property
    def adjacency(self) -> Adjacency:
        parents, children, spouses, adjacent, undirected = ([0] * len(self.nodes) for _ in range(5))
        index = dict(self.index)  # A plain dict is read faster.
        for source, target, kind in self.edges:
            a, b = index[source], index[target]
            adjacent[a] |= 1 << b
            adjacent[b] |= 1 << a
            if kind == "-->":
                parents[b] |= 1 << a
                children[a] |= 1 << b
            elif kind == "<->":
                spouses[a] |= 1 << b
                spouses[b] |= 1 << a
            elif kind == "---":
                undirected[a] |= 1 << b
                undirected[b] |= 1 << a
        return Adjacency(*map(tuple, (parents, children, spouses, adjacent, undirected)))

    @cached_property
    def topological_indices(self) -> tuple[int, ...]:
        in_degrees = [mask.bit_count() for mask in self.adjacency.parents]
        ready = [v for v, in_degree in enumerate(in_degrees) if not in_degree]
        order = []
        while ready:
            order.append(v := heapq.heappop(ready))
            for child in iter_indices(self.adjacency.children[v]):
                in_degrees[child] -= 1
                if not in_degrees[child]:
                    heapq.heappush(ready, child)
        if len(order) < len(self.nodes):
            raise _build_cycle_error(
                self._find_cycle(to_mask(v for v, in_degree in enumerate(in_degrees) if in_degree))
            )
        return tuple(order)

    @cached_property
    def ancestor_masks(self) -> tuple[int, ...]:
        """For each node index, the bit set of the node and its ancestors."""
        masks = [0] * len(self.nodes)
        for v in self.topological_indices:
            masks[v] = 1 << v | compute_union(masks, self.adjacency.parents[v])
        return tuple(masks)

    def _find_cycle(self, unsorted: int) -> list[str]:
        """Follow parents among the `unsorted` nodes until one repeats."""
        visited: dict[int, int] = {}
        v = next(iter_indices(unsorted))
        while v not in visited:
            visited[v] = len(visited)
            v = next(iter_indices(self.adjacency.parents[v] & unsorted))
        return [self.nodes[u] for u in [v, *reversed(list(visited)[visited[v] :])]]


def _build_cycle_error(names: Iterable[str]) -> CycleError:
    return CycleError(f"The edges {' --> '.join(map(quote_name, names))} form a cycle.")


def parse_node_names(argument: str, value: Names) -> tuple[str, ...]:
    """Return one name, or an iterable of names, as a tuple. `argument` is the parameter's name, for error messages."""
    names = as_tuple(value)
    for name in names:
        if not isinstance(name, str):
            raise CausalSimError(f"{argument} must contain only names (strings), not {format_value(name)}.")
    return names


def list_default_names(size: int) -> list[str]:
    """Return X1, X2, ... for `size` variables that have no names."""
    return [f"X{index + 1}" for index in range(size)]


def check_name(name: str) -> str:
    if not isinstance(name, str) or not name.strip() or _UNPRINTABLE.search(name):
        raise CausalSimError(f"A node's name must be visible text on one line, not {format_value(name)}.")
    return name


def _add_edge(edges_by_pair: dict[Pair, list[Edge]], tokens: Sequence[str]) -> None:
    if len(tokens) not in (2, 3) or not (isinstance(tokens[0], str) and isinstance(tokens[1], str)):
        raise CausalSimError(f"An edge is two names and, optionally, a kind, not {format_value(tokens)}.")
    a, b, kind = tokens if len(tokens) == 3 else (*tokens, "-->")
    if isinstance(kind, str) and kind in REVERSED_KINDS:
        a, b, kind = b, a, REVERSED_KINDS[kind]
    elif not isinstance(kind, str) or kind not in EDGE_KINDS:
        expected = " ".join(EDGE_KINDS)
        raise CausalSimError(f"The edge between {a} and {b} must be one of {expected}, not {format_value(kind)}.")
    elif a > b and kind not in ASYMMETRIC_KINDS:
        a, b = b, a
    if a == b:
        raise _build_cycle_error([a, a])
    edge = Edge(a, b, kind)
    group = edges_by_pair.setdefault((a, b) if a < b else (b, a), [])
    if edge in group:
        return
    for other in group:
        if kind == other.kind == "-->":
            raise _build_cycle_error([b, a, b])
        if {kind, other.kind} != {"-->", "<->"}:
            raise CausalSimError(f"{other} and {edge} contradict each other.")
    group.append(edge)
