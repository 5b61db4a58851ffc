"""Orientation of a CPDAG or PAG by background knowledge."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices
from causalsim.graphs.class_members import check_no_selection
from causalsim.graphs.graph import Graph
from causalsim.graphs.knowledge import Constraints, Knowledge
from causalsim.graphs.marks import EndpointMarks
from causalsim.graphs.pag import apply_arrowhead_rules, apply_tail_rules


class ConstraintMasks(NamedTuple):
    """`Constraints` as bit sets by node v: the u with v --> u forbidden, with it required, and ordered after v."""

    no_arrow: list[int]
    required: list[int]
    later: list[int]

    @classmethod
    def from_constraints(cls, constraints: Constraints) -> Self:
        return cls(
            to_row_masks(constraints.no_arrow),
            to_row_masks(constraints.required),
            to_row_masks(constraints.no_ancestor.T),
        )

    def build_marks(self, adjacent: Sequence[int], *, hidden: bool) -> EndpointMarks:
        """Return the marks implied on a skeleton. With `hidden` causes, forbidding v --> u sets only an arrowhead."""
        marks = EndpointMarks(adjacent)
        for v, neighbors in enumerate(adjacent):
            for u in iter_indices(neighbors & self.required[v]):
                marks.set_parents(1 << v, u)
            for u in iter_indices(neighbors & self.no_arrow[v]):
                if hidden:
                    marks.set_arrowhead(u, v)
                else:
                    marks.set_parents(1 << u, v)
        return marks

    def remove_cyclic_edges(self, adjacent: Sequence[int]) -> tuple[list[int], list[int]]:
        """For a DAG, return the skeleton without edges that admit no orientation, and `later` with forced edges."""
        adjacent, later = list(adjacent), list(self.later)
        for v in range(len(adjacent)):
            for u in iter_indices(adjacent[v] & self.no_arrow[v]):
                if not later[u] >> v & 1 and compute_closure(later, 1 << v) >> u & 1:
                    adjacent[v] ^= 1 << u
                    adjacent[u] ^= 1 << v
                else:
                    later[u] |= 1 << v
        return adjacent, later

    def apply_to(self, class_marks: EndpointMarks, *, hidden: bool) -> EndpointMarks:
        """Combine the constraints with the compatible `class_marks`, and close under the orientation rules."""
        marks = self.build_marks(class_marks.adjacent, hidden=hidden)
        for b, heads in enumerate(class_marks.heads):
            for a in iter_indices(heads & ~marks.tails[b]):
                if not (class_marks.tails[a] >> b & 1 and marks.orient_edge(a, b)) and hidden:
                    marks.set_arrowhead(a, b)
        previous = None
        while previous != (previous := (marks.heads[:], marks.tails[:])):
            self._orient_by_order(marks, hidden)
            if hidden:
                # The class has its discriminated colliders already, so a path that is new has none (Wang et al. 2022).
                apply_arrowhead_rules(marks, lambda *_: False)
                apply_tail_rules(marks)
            else:
                marks.propagate_orientations(marks.orient_edge)
                _apply_meek_rule_4(marks)
        return marks

    def is_consistent_with_pag(self, class_marks: EndpointMarks) -> bool:
        """Test that applying the constraints loses no mark, adds no unshielded collider and violates no tier."""
        marks = self.apply_to(class_marks, hidden=True)
        return all(
            not (class_marks.heads[v] & ~heads or class_marks.tails[v] & ~marks.tails[v])
            and marks.find_unshielded(heads) == class_marks.find_unshielded(class_marks.heads[v])
            and not compute_closure(marks.far_tails, 1 << v) & self.later[v]
            for v, heads in enumerate(marks.heads)
        )

    def _orient_by_order(self, marks: EndpointMarks, hidden: bool) -> None:
        """Put an arrowhead at each node that directed edges and tiers together order after its neighbour."""
        successors = [tails | later for tails, later in zip(marks.tails, self.later, strict=True)]
        for v in range(len(successors)):
            if unoriented := marks.get_far_circles(v):
                for u in iter_indices(unoriented & compute_closure(successors, 1 << v)):
                    (marks.set_arrowhead if hidden else marks.orient_edge)(v, u)


def with_knowledge(graph: Graph, knowledge: Knowledge | None) -> Graph:
    """Orient a CPDAG or PAG by `knowledge`, with which some member of the class must be consistent.

    A CPDAG is closed under all four rules of Meek (1995). The rules for a PAG are sound but not complete: they may
    leave a circle that the knowledge determines.

    >>> print(with_knowledge(Graph.parse("A o-o B o-o C"), Knowledge(tiers=[["A"], ["B"]])))
    A o-> B; B --> C
    """
    if not knowledge:
        return graph
    check_no_selection(graph, "Knowledge")
    # Sorted by name, so that the result does not depend on the node order.
    names, hidden = sorted(graph.nodes), graph.type == "pag"
    class_marks = EndpointMarks.from_graph(Graph.build_unchecked(graph.edges, names, graph.type))
    marks = ConstraintMasks.from_constraints(knowledge.to_constraints(names)).apply_to(class_marks, hidden=hidden)
    return marks.to_graph(names, "o-o" if hidden else "---", graph.nodes)


def to_row_masks(matrix: np.ndarray) -> list[int]:
    """Each row of a boolean matrix as a bit set."""
    packed = np.packbits(matrix, axis=1, bitorder="little")
    data, width = packed.tobytes(), packed.shape[1]
    return [int.from_bytes(data[offset : offset + width], "little") for offset in range(0, len(data), width)]


def _apply_meek_rule_4(marks: EndpointMarks) -> None:
    """Orient a --- b as a --> b where a --- c --> d --> b and c, b are nonadjacent. Only knowledge triggers this."""
    for a in range(len(marks.adjacent)):
        for b in iter_indices(marks.get_circles(a) & marks.get_far_circles(a)):
            if compute_union(marks.heads, marks.heads[b]) & marks.get_circles(a) & marks.get_nonadjacent(b):
                marks.orient_edge(a, b)
