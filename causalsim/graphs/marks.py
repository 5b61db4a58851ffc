"""The endpoint marks of a skeleton during orientation. Every mark starts as a circle."""

from collections.abc import Callable, Sequence
from typing import Self

from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices
from causalsim.graphs.graph import Graph


class EndpointMarks:
    """Bit sets by node v: `heads[v]` holds u when u *-> v, and `tails[v]` when v --* u.

    `far_heads` and `far_tails` hold the same marks, seen from the other end.
    """

    def __init__(self, adjacent: Sequence[int]) -> None:
        self.adjacent = adjacent
        self.heads, self.tails, self.far_heads, self.far_tails = ([0] * len(adjacent) for _ in range(4))
        # The nodes at which a rule may newly apply.
        self._changed = 0

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """The marks of a CPDAG or PAG, by `graph.index`."""
        marks = cls(graph.adjacency.adjacent)
        for source, target, kind in graph.edges:
            a, b = graph.index[source], graph.index[target]
            if kind == "-->":
                marks.set_parents(1 << a, b)
            elif kind[-1] == ">":
                marks.set_arrowhead(a, b)
            if kind == "<->":
                marks.set_arrowhead(b, a)
        return marks

    def get_circles(self, v: int) -> int:
        return self.adjacent[v] & ~(self.heads[v] | self.tails[v])

    def get_far_circles(self, v: int) -> int:
        return self.adjacent[v] & ~(self.far_heads[v] | self.far_tails[v])

    def find_unshielded(self, nodes: int) -> int:
        """Return the `nodes` that are nonadjacent to at least one other of them."""
        result, remaining = 0, nodes if nodes & nodes - 1 else 0
        while remaining:
            v = remaining.bit_length() - 1
            remaining ^= 1 << v
            result |= nodes & ~self.adjacent[v] ^ 1 << v
        return result

    def get_nonadjacent(self, v: int) -> int:
        """The other nodes that are not adjacent to v."""
        return ~(self.adjacent[v] | 1 << v)

    def set_arrowhead(self, a: int, b: int) -> None:
        """Set a *-> b."""
        self.heads[b] |= 1 << a
        self.far_heads[a] |= 1 << b
        self._changed |= 1 << a | 1 << b | self.adjacent[b] & ~(self.heads[b] | self.tails[b])

    def orient_edge(self, a: int, b: int) -> bool:
        """Set a --> b if that is consistent with the marks, and return whether it was."""
        if is_consistent := self.can_be_parents(1 << a, b):
            self.set_parents(1 << a, b)
        return is_consistent

    def set_tails(self, a: int, others: int) -> None:
        """Set a --* b for each b in `others`. Only under selection can b's end be other than an arrowhead."""
        self.tails[a] |= others
        for b in iter_indices(others):
            self.far_tails[b] |= 1 << a

    def set_parents(self, nodes: int, b: int) -> None:
        """Set a --> b for each a in `nodes`, without checking consistency."""
        self.heads[b] |= nodes
        self.far_tails[b] |= nodes
        self._changed |= nodes | (bit := 1 << b) | self.adjacent[b] & ~(self.heads[b] | self.tails[b])
        while nodes:
            a = nodes.bit_length() - 1
            nodes ^= 1 << a
            self.far_heads[a] |= bit
            self.tails[a] |= bit

    def can_be_parents(self, nodes: int, b: int) -> bool:
        """Test whether a --> b is consistent for each a in `nodes`. Only sampling error makes a rule fail this."""
        if nodes & (self.far_heads[b] | self.tails[b]):
            return False
        return not (
            self.tails[b]
            and compute_union(self.far_tails, nodes)
            and compute_closure(self.tails, self.tails[b]) & nodes
        )

    def propagate_orientations(self, orient: Callable[[int, int], object]) -> None:
        """Close the marks under rules R1-R3, which Meek (1995) and Zhang (2008) share.

        `orient` applies the conclusion of R2 and R3: `orient_edge` in a CPDAG, and `set_arrowhead` in a PAG.
        """
        adjacent, heads, tails, far_heads = self.adjacent, self.heads, self.tails, self.far_heads
        pending = 0
        while self._changed:
            # In rounds, so that one visit to a node handles many changes.
            pending = pending or self._changed
            a = pending.bit_length() - 1
            pending, self._changed = pending ^ 1 << a, self._changed ^ 1 << a
            circles = adjacent[a] & ~(heads[a] | tails[a])
            if circles and heads[a]:  # R1: no new unshielded collider at a
                shielded = circles
                for u in iter_indices(heads[a]):
                    shielded &= adjacent[u]
                for b in iter_indices(circles ^ shielded):
                    self.orient_edge(a, b)
            if unoriented := adjacent[a] & ~(far_heads[a] | self.far_tails[a]):
                # R2: no cycle
                forced = far_heads[a] and compute_union(far_heads, tails[a]) | compute_union(tails, far_heads[a])
                r3_candidates = circles & circles - 1 and compute_union(far_heads, circles)
                for b in iter_indices(unoriented & (forced | r3_candidates)):
                    if forced >> b & 1 or self.find_unshielded(circles & heads[b]):  # R3
                        orient(a, b)

    def to_graph(self, names: Sequence[str], unoriented_kind: str, nodes: Sequence[str]) -> Graph:
        """The graph over `nodes`, with `unoriented_kind` as the kind of the edges that keep both circles."""
        edges = []
        for a, name in enumerate(names):
            far, near, tails = self.far_heads[a], self.heads[a], self.tails[a]
            # Each edge once: from the end without an arrowhead or, if both ends are alike, from the lower index.
            remaining = far & ~near | self.adjacent[a] & ~(far ^ near) & -(1 << a)
            while remaining:
                other = names[b := remaining.bit_length() - 1]
                remaining ^= (bit := 1 << b)
                if far & bit and not near & bit:
                    edges.append((name, other, "-->" if tails & bit else "o->"))
                elif (tails ^ self.far_tails[a]) & bit:
                    edges.append((name, other, "--o") if tails & bit else (other, name, "--o"))
                else:
                    kind = "<->" if near & bit else "---" if tails & bit else unoriented_kind
                    edges.append((name, other, kind) if name < other else (other, name, kind))
        return Graph.build_unchecked(edges, nodes, "cpdag" if unoriented_kind == "---" else "pag")
