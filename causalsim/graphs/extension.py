"""Extension of endpoint marks to the closest DAG or MAG. Marks learned from a sample may have no consistent one."""

from collections.abc import Sequence
from copy import copy

from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices, to_mask
from causalsim.graphs.marks import EndpointMarks


def find_causal_order(marks: EndpointMarks, later: Sequence[int] = ()) -> tuple[list[int], bool]:
    """Return a causal order, and whether orienting by it keeps every arrow and adds no unshielded collider.

    Removes one sink at a time (Dor and Tarsi 1992), which finds a consistent extension if one exists. Where no node can
    be a sink, it removes the one with the least cost in reversed arrows, new colliders and oriented edges. The nodes in
    `later[v]` always come after v.
    """
    adjacent, heads, far_heads = marks.adjacent, marks.heads, marks.far_heads
    remaining = pending = (1 << len(adjacent)) - 1
    # For each node, the removed nodes attached to it by unoriented edges, which an arrow into it would orient.
    attached, order, is_consistent = [0] * len(adjacent), [], True
    costs: dict[int, int] = {}
    deferred = 0
    while remaining:
        if deferred and not pending:
            pending = to_mask(v for v in iter_indices(deferred) if not later[v] & remaining)
        if pending:
            v = pending.bit_length() - 1
            pending ^= 1 << v
            if later:
                deferred = deferred | 1 << v if later[v] & remaining else deferred & ~(1 << v)
                if deferred >> v & 1:
                    continue
            new_parents = adjacent[v] & remaining & ~heads[v]
            # A leaf, the commonest case, needs no count.
            if new_parents and (new_parents & new_parents - 1 or heads[v] or new_parents & far_heads[v]):
                violations = (new_parents & far_heads[v]).bit_count()
                parents = heads[v] | new_parents
                unvisited = new_parents
                while unvisited:
                    u = unvisited.bit_length() - 1
                    unvisited ^= 1 << u
                    parents ^= 1 << u
                    violations += (parents & ~adjacent[u]).bit_count()
                if violations:
                    costs[v] = violations + (new_parents | attached[v]).bit_count()
                    continue
        else:
            v, is_consistent = min(costs, key=costs.__getitem__), False
            new_parents, attached[v] = adjacent[v] & remaining & ~heads[v] & ~far_heads[v], 0
        while new_parents:
            u = new_parents.bit_length() - 1
            new_parents ^= 1 << u
            attached[u] |= attached[v] | 1 << v
        costs.pop(v, None)
        order.append(v)
        remaining ^= 1 << v
        pending |= adjacent[v] & remaining
    return order[::-1], is_consistent


def split_undirected_part(marks: EndpointMarks) -> tuple[EndpointMarks, int]:
    """Return the marks without the undirected part, and its nodes: those that no arrowhead can reach."""
    successors = [neighbors & ~heads for neighbors, heads in zip(marks.adjacent, marks.heads, strict=True)]
    undirected = (1 << len(successors)) - 1 & ~compute_closure(
        successors, to_mask(v for v, heads in enumerate(marks.heads) if heads)
    )
    directed_part = copy(marks)
    directed_part.adjacent = [
        neighbors & ~undirected if undirected >> v & 1 else neighbors for v, neighbors in enumerate(marks.adjacent)
    ]
    return directed_part, undirected


def build_dag_marks(adjacent: Sequence[int], order: list[int]) -> EndpointMarks:
    """The unshielded colliders of the DAG whose edges follow `order`."""
    marks, earlier = EndpointMarks(adjacent), 0
    for b in order:
        if parents := marks.find_unshielded(adjacent[b] & earlier):
            marks.set_parents(parents, b)
        earlier |= 1 << b
    return marks


def compute_mag_arrowheads(marks: EndpointMarks, order: list[int]) -> list[int]:
    """The arrowheads, as in `EndpointMarks.heads`, of a MAG on the skeleton in which `order` has causes first.

    Each edge points at its later end. It keeps an arrowhead at the earlier end too, unless that end is an ancestor
    of the other, or the edge would complete an inducing path between two nodes that are not adjacent.
    """
    adjacent = marks.adjacent
    heads, spouses, ancestor_masks, earlier = [0] * len(order), [0] * len(order), [0] * len(order), 0
    for v in order:
        heads[v] = adjacent[v] & earlier
        new_spouses = heads[v] & marks.far_heads[v]
        ancestors = compute_union(ancestor_masks, heads[v] ^ new_spouses)
        while (new_spouses := new_spouses & ~ancestors) and (
            start := _find_inducing_spouses(spouses, ancestor_masks, new_spouses, ancestors, earlier & ~adjacent[v])
        ):
            ancestors |= ancestor_masks[start.bit_length() - 1]
        ancestor_masks[v], spouses[v] = ancestors | 1 << v, new_spouses
        earlier |= 1 << v
        for u in iter_indices(new_spouses):
            heads[u] |= 1 << v
            spouses[u] |= 1 << v
    return heads


def _find_inducing_spouses(
    spouses: list[int], ancestor_masks: list[int], new_spouses: int, ancestors: int, nonadjacent: int
) -> int:
    """Return the `new_spouses` of a new sink that start an inducing path to a single `nonadjacent` node.

    In an ancestral graph such a path is all `<->`, and its inner nodes are ancestors of its endpoints (Richardson and
    Spirtes 2002, Lemma 4.5). One of the sink's `ancestors` must be adjacent to the other endpoint.
    """
    for endpoint in iter_indices(compute_union(spouses, ancestors) & nonadjacent & ~ancestors):
        if ancestor_masks[endpoint] & new_spouses and (
            start := compute_closure(spouses, 1 << endpoint, ancestors | ancestor_masks[endpoint]) & new_spouses
        ):
            return start
    return 0
