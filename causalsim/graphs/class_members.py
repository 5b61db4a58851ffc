"""Fully oriented graphs, which traversal requires: validation, and one member of a Markov equivalence class."""

import heapq

from causalsim.errors import check_type, format_list
from causalsim.graphs.bitsets import compute_closure, iter_indices
from causalsim.graphs.extension import find_causal_order
from causalsim.graphs.graph import Graph
from causalsim.graphs.marks import EndpointMarks
from causalsim.graphs.types import GraphType, GraphTypeError


def check_mixed_graph(graph: Graph, *types: GraphType, purpose: str) -> None:
    """Raise unless `graph` is acyclic, has one of `types`, and has only `-->` and `<->` edges."""
    check_type("The graph", graph, Graph)
    graph.require_type(*types, purpose=purpose)
    check_no_selection(graph, purpose)


def has_selection_edges(graph: Graph) -> bool:
    return graph.type != "cpdag" and not graph.kinds.isdisjoint(("---", "--o"))


def check_no_selection(graph: Graph, purpose: str) -> None:
    if has_selection_edges(graph):
        edges, name = format_list(edge for edge in graph.edges if edge.kind in ("---", "--o")), graph.type.upper()
        raise GraphTypeError(
            f"{purpose} cannot allow for selection, which is what {edges} means in a {name}.", graph.type
        )


def find_class_member(graph: Graph) -> Graph:
    """Return a DAG in the class of a CPDAG, or a MAG in that of a PAG. A fully oriented graph is returned as it is."""
    check_type("The graph", graph, Graph)
    if graph.type not in ("cpdag", "pag") and "---" not in graph.kinds:
        return graph
    unoriented: dict[str, list[str]] = {}
    unoriented_kinds = ("o-o",) if _has_undirected_part(graph) else ("o-o", "---")
    for a, b, kind in graph.edges:
        if kind in unoriented_kinds:
            unoriented.setdefault(a, []).append(b)
            unoriented.setdefault(b, []).append(a)
    # Zhang (2008), Theorem 2: `o->` and `--o` can all be arrows.
    edges = [
        (a, b, kind if kind in ("<->", "---") else "-->") for a, b, kind in graph.edges if kind not in unoriented_kinds
    ]
    edges += (
        _orient_by_causal_order(graph, unoriented)
        if _has_inner_arrow(graph, unoriented)
        else _orient_chordal_graph(unoriented)
    )
    member = Graph.build_unchecked(edges, graph.nodes, "dag" if graph.type == "cpdag" else "mag")
    adjacency = member.adjacency
    for name, neighbors in unoriented.items():
        v = graph.index[name]
        for u in iter_indices(adjacency.parents[v] & graph.get_mask(neighbors)):
            if (adjacency.parents[v] | adjacency.spouses[v]) & ~adjacency.adjacent[u] & ~(1 << u):
                message = f"The unoriented edges at {name} fit no DAG or MAG: this is not a CPDAG or PAG."
                raise GraphTypeError(message, graph.type)
    return member


def _has_undirected_part(graph: Graph) -> bool:
    """Test whether the `---` edges can denote selection, which requires that no arrowhead meets them."""
    if not has_selection_edges(graph):
        return False
    endpoints = {name for a, b, kind in graph.edges if kind == "---" for name in (a, b)}
    return not any(
        (kind[-1] == ">" and b in endpoints) or (kind[0] == "<" and a in endpoints) for a, b, kind in graph.edges
    )


def _has_inner_arrow(graph: Graph, unoriented: dict[str, list[str]]) -> bool:
    """Test whether unoriented edges connect the endpoints of an arrow. Only background knowledge causes that."""
    neighbor_masks = [graph.get_mask(unoriented.get(name, ())) for name in graph.nodes]
    remaining = graph.get_mask(unoriented)
    while remaining:
        component = compute_closure(neighbor_masks, remaining & -remaining)
        if any(graph.adjacency.adjacent[v] & component != neighbor_masks[v] for v in iter_indices(component)):
            return True
        remaining &= ~component
    return False


def _orient_by_causal_order(graph: Graph, unoriented: dict[str, list[str]]) -> list[tuple[str, str, str]]:
    rank = {graph.nodes[v]: index for index, v in enumerate(find_causal_order(EndpointMarks.from_graph(graph))[0])}
    return [(a, b, "-->") for a, neighbors in unoriented.items() for b in neighbors if rank[a] < rank[b]]


def _orient_chordal_graph(neighbors: dict[str, list[str]]) -> list[tuple[str, str, str]]:
    """Orient a chordal graph with no v-structure, by maximum cardinality search (Tarjan and Yannakakis 1984)."""
    position = {name: index for index, name in enumerate(neighbors)}
    visited_counts = dict.fromkeys(neighbors, 0)
    queue = [(0, index, name) for name, index in position.items()]
    edges = []
    while queue:
        if visited_counts.pop(a := heapq.heappop(queue)[2], None) is not None:
            for b in filter(visited_counts.__contains__, neighbors[a]):
                visited_counts[b] += 1
                heapq.heappush(queue, (-visited_counts[b], position[b], b))
                edges.append((a, b, "-->"))
    return edges
