"""Breadth-first traversal of m-connecting walks (Bayes-ball; Shachter 1998). It never enumerates paths.

Separation, separators, explanations and adjustment all use it.
"""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

from causalsim.graphs.bitsets import iter_indices, to_mask
from causalsim.graphs.graph import Edge, Graph
from causalsim.graphs.notation import REVERSED_KINDS, quote_name

# A node index, and whether the search entered it at an arrowhead.
SearchState = tuple[int, bool]
# For each state, in the order reached: its predecessor, and the edge kind in the direction of the search.
SearchTree = dict[SearchState, tuple[SearchState, str] | None]


class Path(NamedTuple):
    """A path in a graph.

    Attributes
    ----------
    nodes
        The node names, in order.
    kinds
        `kinds[k]` joins `nodes[k]` to `nodes[k + 1]`, as read along the path: `-->`, `<--`, `<->` and so on.
    """

    nodes: tuple[str, ...]
    kinds: tuple[str, ...]

    def __str__(self) -> str:
        steps = (f" {kind} {quote_name(name)}" for kind, name in zip(self.kinds, self.nodes[1:], strict=True))
        return quote_name(self.nodes[0]) + "".join(steps)

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The path's edges, in the form and order that a graph stores them."""
        return Graph(zip(self.nodes, self.nodes[1:], self.kinds, strict=False)).edges

    @property
    def colliders(self) -> tuple[str, ...]:
        """The inner nodes at which two arrowheads meet."""
        inner = zip(self.nodes[1:], self.kinds, self.kinds[1:], strict=False)
        return tuple(name for name, before, after in inner if before[-1] == ">" and after[0] == "<")

    def with_marks_from(self, graph: Graph) -> Path:
        """The same path with the marks of `graph`, which has one edge on each pair."""
        reversed_kinds = {kind: spelling for spelling, kind in REVERSED_KINDS.items()}
        steps = ((a, graph.pairs[min(a, b), max(a, b)][0]) for a, b in pairwise(self.nodes))
        return Path(
            self.nodes, tuple(kind if source == a else reversed_kinds.get(kind, kind) for a, (source, _, kind) in steps)
        )


def traverse_graph(
    graph: Graph, sources: int, *, colliders: int, blocked: int, within: int = -1, first_kind: str | None = None
) -> SearchTree:
    """Search from `sources`, passing a collider only if it is in `colliders`, and a non-collider unless `blocked`.

    The search stays in `within`. `first_kind`, if given, is the required kind of the first edge.
    """
    (parents, children, spouses, _, undirected), blocked = graph.adjacency, blocked & ~sources
    tree: SearchTree = {(v, False): None for v in iter_indices(sources)}
    queue = deque(tree)
    unvisited = [within & ~sources] * 2
    while queue:
        state = v, is_at_head = queue.popleft()
        is_unblocked = not blocked >> v & 1
        moves = [("-->", children[v])] if is_unblocked else []
        if undirected[v] and is_unblocked:
            moves.append(("---", undirected[v]))
        if colliders >> v & 1 if is_at_head else is_unblocked:
            moves += [("<--", parents[v]), ("<->", spouses[v])]
        for kind, neighbors in moves:
            is_head = kind[-1] == ">"
            if (reached := neighbors & unvisited[is_head]) and not (
                first_kind and first_kind != kind and sources >> v & 1
            ):
                for u in iter_indices(reached):
                    tree[u, is_head] = state, kind
                    queue.append((u, is_head))
                unvisited[is_head] ^= reached
    return tree


def get_reached_nodes(tree: SearchTree) -> int:
    """Return the bit set of the nodes in `tree`."""
    return to_mask(v for v, _ in tree)


def trace_path(graph: Graph, tree: SearchTree, targets: int, *, ends_in_arrowhead: bool = False) -> Path | None:
    """Return the shortest path in `tree` to any of `targets`, optionally one that `ends_in_arrowhead`.

    No node repeats on it, provided that the traversal's `colliders` include their own ancestors.
    """
    state = next((state for state in tree if targets >> state[0] & 1 and state[1] >= ends_in_arrowhead), None)
    if state is None:
        return None
    nodes, kinds = [graph.nodes[state[0]]], []
    while predecessor := tree[state]:
        state, kind = predecessor
        nodes.append(graph.nodes[state[0]])
        kinds.append(kind)
    return Path(tuple(nodes[::-1]), tuple(kinds[::-1]))
