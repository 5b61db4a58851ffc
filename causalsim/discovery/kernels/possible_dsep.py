"""The Possible-D-Sep stage of FCI (Spirtes et al. 2000), for separating sets that include non-neighbors."""

import numpy as np

from causalsim.discovery.kernels.colliders import (
    COLUMN_COUNT,
    LEFT,
    MARGIN,
    MIDDLE,
    RIGHT,
    TripleVotes,
    vote_on_triples,
)
from causalsim.discovery.kernels.compilation import compile_inline, compile_inner_subroutine, compile_kernel
from causalsim.discovery.kernels.skeleton import (
    ADJACENT,
    MARGINAL,
    Skeleton,
    build_neighbor_lists,
    copy_with_capacity,
    count_adjacencies,
    search_grid,
)
from causalsim.discovery.kernels.subsets import (
    FIRST,
    INSEPARABLE,
    NOT_FOUND,
    Problem,
    Query,
    allocate_workspace,
    as_int,
    find_separating_set,
)
from causalsim.parallel import DONE, LIMIT, STEPS

PROBABLE, DEFINITE = 1, 2


def find_pag_skeleton(problem: Problem, neighbor_order: np.ndarray, status: np.ndarray) -> tuple[Skeleton, TripleVotes]:
    """Return the skeleton after both stages and its votes. FCI and Frugal-FCI share a kernel, with a grid of one."""
    indices, counts = np.zeros(1, np.int64), np.empty(1, np.int64)
    skeleton, triple_votes, is_pruned = search_pag_grid(
        problem, problem.r[None], problem.noise[None], neighbor_order[None], indices, counts, status
    )
    return skeleton, vote_on_triples(problem, skeleton, status) if is_pruned else triple_votes


@compile_inline
def _prune_skeleton(problem: Problem, skeleton: Skeleton, entries: np.ndarray, status: np.ndarray) -> Skeleton:
    """Test each edge given subsets of Possible-D-Sep, and return what is left of the skeleton.

    If a pair can be separated at all, then both D-Sep(a, b) and D-Sep(b, a) hold a separating set (Maathuis and
    Colombo 2015, Lemma 4.1). So the end with fewer candidates is enough, and if either end has none beyond its own
    neighbours, the first stage has settled the pair. D-Sep holds only ancestors of a or b, and the first stage also
    settles any pair in which one is the other's ancestor, so most candidates can be ruled out.
    """
    r, _, _, critical_values, max_depth = problem
    separated, pool, depth_limited = skeleton
    p = len(r)
    neighbors, degree = build_neighbor_lists(separated)
    pruned, visited, heads = np.empty((p, p), np.int32), np.empty((p, p), np.int32), np.empty((p, p), np.int8)
    for a in range(p):
        for column in range(p):
            pruned[a, column], visited[a, column], heads[a, column] = separated[a, column], 0, 0
    _mark_arrowheads(problem, separated, pool, entries, heads, status)
    queue = np.empty((2 * count_adjacencies(separated) + 1, 2), np.int32)
    flags, members = np.empty((3, p), np.int8), np.empty((2, p), np.int32)
    ancestors_a, ancestors_b, is_member, members_a, members_b = flags[0], flags[1], flags[2], members[0], members[1]
    first, stamp = as_int(FIRST), as_int(0)
    for a in range(p):
        status[DONE] = a / p
        for index in range(degree[a]):
            b = as_int(neighbors[a, index])
            if b < a or status[STEPS] > status[LIMIT]:
                continue
            status[STEPS] += len(queue)
            stamp += 2
            _mark_possible_ancestors(separated, heads, neighbors, degree, b, a, ancestors_b, queue)
            _mark_possible_ancestors(separated, heads, neighbors, degree, a, b, ancestors_a, queue)
            graph = separated, heads, neighbors, degree, is_member, visited, queue
            m = _find_possible_dsep(*graph, a, b, ancestors_a, ancestors_b, stamp - 1, members_a)
            if not m:
                continue
            other_count = _find_possible_dsep(*graph, b, a, ancestors_b, ancestors_a, stamp, members_b)
            if not other_count:
                continue
            candidates, m = members_b[:other_count] if other_count < m else members_a[:m], min(m, other_count)
            # Insertion sort by decreasing relevance, which lets the search prune the remaining candidates.
            for k in range(1, m):
                while k and _compute_relevance(r, a, b, candidates[k]) > _compute_relevance(r, a, b, candidates[k - 1]):
                    candidates[k - 1], candidates[k] = candidates[k], candidates[k - 1]
                    k -= 1
            space = allocate_workspace(m, min(m, max_depth), as_int(0))
            for size in range(1, min(m, max_depth) + 1):
                statistic = find_separating_set(
                    problem,
                    Query(first, a, b, size, m, critical_values[size], critical_values[m]),
                    candidates,
                    space,
                    status,
                )
                if statistic < NOT_FOUND:
                    pruned[a, b] = pruned[b, a] = offset = len(pool)
                    pool = copy_with_capacity(pool, offset + 1 + size)
                    pool[offset] = size
                    for k in range(size):
                        pool[offset + 1 + k] = space.found[k]
                if statistic < NOT_FOUND or statistic == INSEPARABLE:
                    break
            else:
                depth_limited |= m > max_depth
    return Skeleton(pruned, pool, depth_limited)


@compile_kernel
def search_pag_grid(
    problem: Problem,
    correlations: np.ndarray,
    noises: np.ndarray,
    neighbor_order: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    status: np.ndarray,
) -> tuple[Skeleton, TripleVotes, bool]:
    """For each k, set `counts[indices[k]]` to the edge count after both stages of FCI on `correlations[k]`.

    Returns the last skeleton, the votes of its first stage, and whether the second stage removed an edge.
    `indices` must not be empty.
    """
    _, diagonal, _, critical_values, max_depth = problem
    diagonals, first_indices, first_counts = diagonal[np.newaxis], np.empty(1, np.int64), np.empty(1, np.int64)
    first_indices[0] = index = as_int(0)
    while True:
        corrected = Problem(correlations[index], diagonal, noises[index], critical_values, max_depth)
        initial = search_grid(corrected, diagonals, neighbor_order[index], first_indices, first_counts, status)
        triple_votes = vote_on_triples(corrected, initial, status)
        skeleton = _prune_skeleton(corrected, initial, triple_votes.entries, status)
        if status[STEPS] <= status[LIMIT]:
            counts[indices[index]] = count_adjacencies(skeleton.separated)
        index += 1
        if index == len(indices) or status[STEPS] > status[LIMIT]:
            return skeleton, triple_votes, len(skeleton.pool) > len(initial.pool)


@compile_inner_subroutine
def _compute_relevance(r: np.ndarray, a: int, b: int, k: int) -> float:
    return r[a, k] ** 2 + r[b, k] ** 2


@compile_inline
def _mark_arrowheads(
    problem: Problem,
    separated: np.ndarray,
    pool: np.ndarray,
    entries: np.ndarray,
    heads: np.ndarray,
    status: np.ndarray,
) -> None:
    """Set `heads[a, b]` to the majority's arrowhead at b: PROBABLE, or DEFINITE if b is then no ancestor of a.

    A false edge can cause a false collider. One is definite if b depends on both ends given their separating set
    (Colombo et al. 2012).
    """
    first = as_int(FIRST)
    for row in range(0, len(entries), COLUMN_COUNT):
        if entries[row + MARGIN] <= 0:
            continue
        a, b, c = as_int(entries[row + LEFT]), as_int(entries[row + MIDDLE]), as_int(entries[row + RIGHT])
        offset = separated[a, c]
        size = as_int(pool[offset])
        given, mark = pool[offset + 1 : offset + 1 + size], DEFINITE
        for index in range(size):
            mark = PROBABLE if given[index] == b else mark
        if size and mark == DEFINITE:
            space, critical_value = allocate_workspace(size, size, as_int(0)), problem.critical_values[size]
            for end in (a, c):
                query = Query(first, end, b, size, size, critical_value, critical_value)
                if find_separating_set(problem, query, given, space, status) < NOT_FOUND:
                    mark = PROBABLE
        for end in (a, c):
            if mark > heads[end, b]:
                heads[end, b] = mark


@compile_inner_subroutine
def _mark_possible_ancestors(
    separated: np.ndarray,
    heads: np.ndarray,
    neighbors: np.ndarray,
    degree: np.ndarray,
    target: int,
    excluded: int,
    ancestors: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Set in `ancestors` the nodes that depend on `target` and may have a directed path to it avoiding `excluded`."""
    for index in range(len(ancestors)):
        ancestors[index] = False
    ancestors[target], queue[0, 0], head, tail = True, target, 0, 1
    while head < tail:
        v = queue[head, 0]
        for index in range(degree[v]):
            w = neighbors[v, index]
            if w != excluded and not ancestors[w] and heads[v, w] != DEFINITE and separated[target, w] != MARGINAL:
                ancestors[w], queue[tail, 0] = True, w
                tail += 1
        head += 1


@compile_inner_subroutine
def _find_possible_dsep(
    separated: np.ndarray,
    heads: np.ndarray,
    neighbors: np.ndarray,
    degree: np.ndarray,
    is_member: np.ndarray,
    visited: np.ndarray,
    queue: np.ndarray,
    a: int,
    b: int,
    ancestors_a: np.ndarray,
    ancestors_b: np.ndarray,
    stamp: int,
    members: np.ndarray,
) -> int:
    """Write to `members` the possible ancestors of a or b that a reaches via colliders and triangles.

    Returns their count, or 0 if all are neighbors of a. A longer path must start with a <-> u for an ancestor u of b.
    An edge is visited when `visited` holds `stamp`.
    """
    count, has_non_neighbor = 0, False
    queue[0, 0], queue[0, 1], head, tail = a, a, 0, 1
    for index in range(len(is_member)):
        is_member[index] = False
    while head < tail:
        u, v = queue[head, 0], queue[head, 1]
        head += 1
        for index in range(degree[v] if v == a or u != a or ancestors_b[v] else 0):
            w = neighbors[v, index]
            passes = v == a or separated[u, w] == ADJACENT or (heads[u, v] > 0 and heads[w, v] > 0)
            if (
                passes
                and w != u
                and w != a
                and w != b
                and (ancestors_a[w] or ancestors_b[w])
                and visited[v, w] != stamp
            ):
                visited[v, w], queue[tail, 0], queue[tail, 1] = stamp, v, w
                tail += 1
                if not is_member[w]:
                    is_member[w], members[count] = True, w
                    count, has_non_neighbor = count + 1, has_non_neighbor or separated[a, w] != ADJACENT
    return count if has_non_neighbor else 0
