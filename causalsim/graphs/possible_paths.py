"""Possibly causal paths: those that are causal in some DAG that a CPDAG, MAG or PAG represents."""

from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices
from causalsim.graphs.graph import Graph


def find_possible_descendants(graph: Graph, x: int, y: int) -> tuple[int, bool]:
    """Return the possible descendants of the possibly causal paths from `x` to `y`, and whether the graph is amenable.

    It is amenable if each such path starts with a visible edge (Perković et al. 2018). Walks can replace paths, since a
    node that is only on a walk is a possible descendant of a node on a path anyway.
    """
    forward, backward, heads = ([0] * len(graph.nodes) for _ in range(3))
    for source, target, kind in graph.edges:
        a, b = graph.index[source], graph.index[target]
        for start, end, mark in ((a, b, kind[0]), (b, a, kind[-1])):
            if mark in "<>":
                heads[start] |= 1 << end
            else:
                forward[start] |= 1 << end
                backward[end] |= 1 << start
    possible_ancestors = compute_closure(backward, y, ~x)
    first_nodes = compute_union(forward, x) & possible_ancestors
    is_amenable = not first_nodes & ~compute_union(graph.adjacency.children, x) and (
        graph.type == "cpdag" or all(_is_visible(graph, heads, x, child) for child in iter_indices(first_nodes))
    )
    return compute_closure(forward, first_nodes), is_amenable


def _is_visible(graph: Graph, heads: list[int], x: int, child: int) -> bool:
    """Whether x --> child cannot be confounded (Zhang 2008).

    That takes a node, not adjacent to the child, that points at x directly or through colliders that are its parents.
    """
    adjacency = graph.adjacency
    return bool(
        compute_union(heads, compute_closure(adjacency.spouses, x, adjacency.parents[child]))
        & ~adjacency.adjacent[child]
        & ~(1 << child)
    )
