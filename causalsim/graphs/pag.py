"""The Markov equivalence class of a MAG, by Zhang's (2008) rules. FCI shares them."""

from collections.abc import Callable, Sequence

from causalsim.graphs.arguments import (
    GraphLike,
)
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices, to_mask
from causalsim.graphs.class_members import has_selection_edges
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.mag import to_mag
from causalsim.graphs.marks import EndpointMarks

# Given (d, a, b, c), whether b is a collider on the discriminating path d *-> ... <-> a <-* b o-* c.
IsCollider = Callable[[int, int, int, int], bool]


def to_pag(dag: GraphLike, hidden: Names | None = None, selected: Names | None = None) -> Graph:
    """Return the partial ancestral graph (PAG): the Markov equivalence class of the MAG of `dag` (Zhang 2008).

    It is all that conditional independence tests on the observed nodes can identify. No rule enumerates paths. Under
    selection, a tail marks an ancestor of the other endpoint or of a selected node, and `---` and `--o` can appear.

    Parameters
    ----------
    dag
        A DAG, ADMG or MAG, or a `Model` or `Diagram`, which also supplies its roles.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    Graph
        The PAG: the marks on which all Markov equivalent MAGs agree, and circles elsewhere.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.to_pag(cs.Graph.parse("A --> B <-- U --> C <-- D"), hidden=["U"]))
    A o-> B; B <-> C; D o-> C
    """
    return to_equivalence_class(to_mag(dag, hidden, selected))


def to_equivalence_class(mag: Graph) -> Graph:
    """The PAG with the independencies of a MAG or a CPDAG."""
    heads = [parents | spouses for parents, spouses in zip(mag.adjacency.parents, mag.adjacency.spouses, strict=True)]
    return compute_pag_marks(mag.adjacency.adjacent, heads, selection=has_selection_edges(mag)).to_graph(
        mag.nodes, "o-o", mag.nodes
    )


def compute_pag_marks(adjacent: Sequence[int], heads: Sequence[int], *, selection: bool = False) -> EndpointMarks:
    """The marks of the PAG of the MAG that has these arrowheads, given as in `EndpointMarks.heads`.

    R5-R7 cannot apply unless it has undirected edges, so they are tried only under `selection`.
    """
    marks = EndpointMarks(adjacent)
    for b, neighbors in enumerate(heads):
        for a in iter_indices(marks.find_unshielded(neighbors)):
            marks.set_arrowhead(a, b)
    apply_arrowhead_rules(marks, lambda _d, _a, b, c: bool(heads[b] >> c & 1))
    if selection:
        _apply_selection_rules(marks)
    apply_tail_rules(marks)
    return marks


def apply_arrowhead_rules(marks: EndpointMarks, is_collider: IsCollider) -> None:
    """Close `marks` under R1-R4, which are all the rules that can add an arrowhead."""
    marks.propagate_orientations(marks.set_arrowhead)
    while _apply_discriminating_path_rule(marks, is_collider):
        marks.propagate_orientations(marks.set_arrowhead)


def _apply_discriminating_path_rule(marks: EndpointMarks, is_collider: IsCollider) -> bool:
    """R4: settle b o-* c on each path d *-> ... <-> a <-* b o-* c whose inner colliders are parents of c."""
    changed = False
    spouses = [near & far for near, far in zip(marks.heads, marks.far_heads, strict=True)]
    for c, parents in enumerate(marks.far_tails):
        if not parents or not compute_union(marks.heads, parents) & marks.get_far_circles(c):
            continue
        nonadjacent = marks.get_nonadjacent(c)
        on_paths = compute_closure(
            spouses, to_mask(a for a in iter_indices(parents) if marks.heads[a] & nonadjacent), parents
        )
        for b in iter_indices(marks.get_far_circles(c) & compute_union(marks.heads, on_paths)):
            a = next(iter_indices(on_paths & marks.far_heads[b]))
            d = next(iter_indices(compute_union(marks.heads, compute_closure(spouses, 1 << a, parents)) & nonadjacent))
            if not is_collider(d, a, b, c):
                changed |= marks.orient_edge(b, c)
            elif not marks.tails[b] >> a & 1:
                marks.set_arrowhead(a, b)
                marks.set_arrowhead(b, c)
                marks.set_arrowhead(c, b)
                changed = True
    return changed


def _apply_selection_rules(marks: EndpointMarks) -> None:
    """R5-R7: the tails at the nodes that must be ancestors of selection.

    R5 looks only for cycles without a chord. Every uncovered cycle holds one, and R6 and R7 then go round the rest.
    """
    unoriented = [marks.get_circles(v) & marks.get_far_circles(v) for v in range(len(marks.adjacent))]
    for a, neighbors in enumerate(unoriented):
        for b in iter_indices(neighbors & -(1 << a)):
            starts, ends = neighbors & marks.get_nonadjacent(b), unoriented[b] & marks.get_nonadjacent(a)
            if starts and ends and compute_closure(unoriented, starts, marks.get_nonadjacent(a) | starts) & ends:
                marks.set_tails(a, 1 << b)
                marks.set_tails(b, 1 << a)
    pending = to_mask(v for v, tails in enumerate(marks.far_tails) if tails & ~marks.heads[v])
    while pending:
        b = pending.bit_length() - 1
        pending ^= 1 << b
        tail_neighbors, forced = marks.far_tails[b] & ~marks.heads[b], 0
        for a in iter_indices(tail_neighbors):
            forced |= -1 if marks.tails[b] >> a & 1 else marks.get_nonadjacent(a)  # R6, or R7
        if forced := forced & marks.get_circles(b):
            marks.set_tails(b, forced)
            pending |= forced & ~marks.far_heads[b] | 1 << b


def apply_tail_rules(marks: EndpointMarks) -> None:
    """R8-R10: turn a o-> c into a --> c. They add no arrowhead, so the possibly directed paths stay as they are."""
    forward = [neighbors & ~(marks.heads[v] | marks.far_tails[v]) for v, neighbors in enumerate(marks.adjacent)]
    cache: dict[tuple[int, int], int] = {}
    pending = []
    for a, successors in enumerate(forward):
        # Each rule needs a second possibly directed edge out of a.
        if successors & successors - 1 and (unoriented := marks.far_heads[a] & successors & ~marks.tails[a]):
            paths = {
                first: _find_uncovered_path_ends(marks, forward, cache, a, first) for first in iter_indices(successors)
            }
            by_r9 = 0
            for first, reached in paths.items():
                by_r9 |= reached & marks.get_nonadjacent(first)
            for c in iter_indices(unoriented):
                if by_r9 >> c & 1:
                    marks.orient_edge(a, c)
                else:
                    pending.append((a, c, paths))
    # R8 and R10 depend on tails, so each application may enable another.
    while pending:
        remaining = []
        for a, c, paths in pending:
            if marks.tails[a] & marks.far_tails[c] or _is_r10_applicable(marks, paths, c):
                marks.orient_edge(a, c)
            else:
                remaining.append((a, c, paths))
        pending = remaining if len(remaining) < len(pending) else []


def _is_r10_applicable(marks: EndpointMarks, paths: dict[int, int], c: int) -> bool:
    """Whether two of the `paths`, with first steps that are not adjacent, end at two different parents of c."""
    parents = marks.far_tails[c]
    if parents.bit_count() < 2:
        return False
    candidates = to_mask(first for first, reached in paths.items() if reached & parents)
    return any(
        ((paths[u] | paths[v]) & parents).bit_count() > 1
        for u in iter_indices(candidates)
        for v in iter_indices(candidates & marks.get_nonadjacent(u))
    )


def _find_uncovered_path_ends(
    marks: EndpointMarks, forward: list[int], cache: dict[tuple[int, int], int], a: int, b: int
) -> int:
    """Return the endpoints of the uncovered, possibly directed paths that start with a, b.

    In a PAG such paths are acyclic, so each edge's result is the union of its successors' and is memoized in `cache`.
    """
    if not forward[b] & marks.get_nonadjacent(a):
        return 1 << b
    stack = [(a, b, False)]
    while stack:
        previous, v, expanded = stack.pop()
        if expanded:
            for successor in iter_indices(forward[v] & marks.get_nonadjacent(previous)):
                cache[previous, v] |= cache[v, successor]
        elif (previous, v) not in cache:
            cache[previous, v] = 1 << v
            stack.append((previous, v, True))
            stack += [
                (v, successor, False)
                for successor in iter_indices(forward[v] & marks.get_nonadjacent(previous))
                if (v, successor) not in cache
            ]
    return cache[a, b]
