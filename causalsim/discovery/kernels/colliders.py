"""The majority rule for unshielded triples (Colombo and Maathuis 2014), and the statistics that break its ties."""

from typing import NamedTuple

import numpy as np

from causalsim.discovery.kernels.compilation import compile_inline, compile_inner_subroutine, compile_kernel
from causalsim.discovery.kernels.skeleton import (
    ADJACENT,
    MARGINAL,
    Skeleton,
    build_neighbor_lists,
    copy_with_capacity,
    find_maximum,
)
from causalsim.discovery.kernels.subsets import (
    BEST,
    VOTE,
    Problem,
    Query,
    Workspace,
    allocate_workspace,
    as_int,
    compute_marginal_statistic,
    compute_vote_weight,
    find_separating_set,
)
from causalsim.parallel import LIMIT, STEPS

# Sets vote in order of size, up to the first size with more subsets than this. It bounds the cost at a hub.
MAX_VOTING_SETS = 40
MARGIN, WEIGHTED_MARGIN, AGAINST, LEFT, MIDDLE, RIGHT, STATISTIC_CHANGE, COLUMN_COUNT = range(8)
# The fractional columns are fixed-point numbers, in which this integer represents 1.
FIXED_POINT_SCALE = 100_000
NOT_COMPARED = -(2**31)


class TripleVotes(NamedTuple):
    """`entries` is a flattened table with a row for each unshielded triple a - b - c that may be a collider.

    AGAINST counts the separating sets that contain b, and MARGIN is the other sets minus those. WEIGHTED_MARGIN is the
    same difference with weighted votes. LEFT, MIDDLE and RIGHT are a, b and c. STATISTIC_CHANGE is the statistic given
    {b} minus that given the empty set, each divided by its critical value and capped at 1. It is NOT_COMPARED unless a
    and c are marginally independent, MARGIN is at most AGAINST, and no path that bypasses b may connect them.

    `noncollider_count` counts the unshielded triples whose b is in the set that removed the edge between a and c.
    """

    entries: np.ndarray
    noncollider_count: int


@compile_kernel
def vote_on_triples(problem: Problem, skeleton: Skeleton, status: np.ndarray) -> TripleVotes:
    """Count the votes on each unshielded triple a - b - c.

    The voters are the set that removed the edge between a and c, and each separating set of up to `max_depth` neighbors
    of a, and of c.
    """
    separated, pool, _ = skeleton
    p = len(separated)
    neighbors, degree = build_neighbor_lists(separated)
    max_set_size, offset = find_maximum(degree), 1
    while offset < len(pool):
        max_set_size, offset = max(max_set_size, as_int(pool[offset])), offset + 1 + pool[offset]
    space, visited = allocate_workspace(max_set_size, max_set_size, p), np.empty(p, np.int32)
    entries, end, noncollider_count = np.empty(p * COLUMN_COUNT, np.int32), 0, as_int(0)
    votes = space.votes
    for a in range(p):
        visited[a] = -1
    for a in range(p):
        if status[STEPS] > status[LIMIT]:
            break
        for middle_index in range(degree[a]):
            middle = neighbors[a, middle_index]
            for endpoint_index in range(degree[middle]):
                c = as_int(neighbors[middle, endpoint_index])
                if c <= a or separated[a, c] == ADJACENT or visited[c] == a:
                    continue
                visited[c], offset = a, separated[a, c]
                _count_votes(problem, separated, pool, neighbors, degree, a, c, space, status)
                for member_index in range(offset + 1, offset + 1 + pool[offset]):
                    b = pool[member_index]
                    noncollider_count += separated[a, b] == ADJACENT and separated[c, b] == ADJACENT
                if end + degree[a] * COLUMN_COUNT > len(entries):
                    entries = copy_with_capacity(entries, 2 * len(entries))
                for index in range(degree[a]):
                    b = neighbors[a, index]
                    if separated[b, c] != ADJACENT:
                        continue
                    margin, change = votes[p, 0] - 2 * votes[b, 0], 1.0 * NOT_COMPARED
                    weighted_margin = FIXED_POINT_SCALE * (votes[p, 1] - 2 * votes[b, 1])
                    is_tied = offset == MARGINAL and margin <= votes[b, 0]
                    if is_tied and not _has_bypass(separated, neighbors, degree, a, b, c):
                        query = Query(as_int(BEST), a, c, as_int(1), as_int(1), 1.0, 1.0)
                        statistic = find_separating_set(problem, query, neighbors[a, index : index + 1], space, status)
                        marginal_ratio = compute_marginal_statistic(problem, a, c) / problem.critical_values[0]
                        change = FIXED_POINT_SCALE * (min(statistic / problem.critical_values[1], 1.0) - marginal_ratio)
                    if margin > 0 or weighted_margin >= 1 or change != NOT_COMPARED:
                        entries[end + MARGIN], entries[end + WEIGHTED_MARGIN] = margin, weighted_margin
                        entries[end + AGAINST], entries[end + STATISTIC_CHANGE] = votes[b, 0], change
                        entries[end + LEFT], entries[end + MIDDLE], entries[end + RIGHT] = a, b, c
                        end += COLUMN_COUNT
    return TripleVotes(entries[:end], noncollider_count)


@compile_inline
def _count_votes(
    problem: Problem,
    separated: np.ndarray,
    pool: np.ndarray,
    neighbors: np.ndarray,
    degree: np.ndarray,
    a: int,
    c: int,
    space: Workspace,
    status: np.ndarray,
) -> None:
    """Write to `space.votes` the votes of the sets that separate a and c, for each neighbor of a and in total."""
    critical_values, votes, offset = problem.critical_values, space.votes, separated[a, c]
    size = as_int(pool[offset])
    given = pool[offset + 1 : offset + 1 + size]
    if size:
        statistic = find_separating_set(problem, Query(as_int(BEST), a, c, size, size, 1.0, 1.0), given, space, status)
        weight = compute_vote_weight(statistic / critical_values[size])
    else:
        # The empty set is a subset of both neighborhoods, so it counts twice, as a common neighbor does.
        weight = 2 * compute_vote_weight(compute_marginal_statistic(problem, a, c) / critical_values[0])
    for index in range(degree[a]):
        votes[neighbors[a, index], 0] = votes[neighbors[a, index], 1] = 0
    for index in range(size):
        votes[given[index], 0], votes[given[index], 1] = 1, weight
    votes[-1, 0], votes[-1, 1] = 1, weight
    for end in (a, c):
        m, size, set_count = degree[end], as_int(0), 1
        while size < min(m, problem.max_depth):
            set_count = set_count * (m - size) // (size + 1)
            if size and set_count > MAX_VOTING_SETS:
                break
            size += 1
        if size:
            query = Query(as_int(VOTE), a, c, size, m, critical_values[size], critical_values[size])
            find_separating_set(problem, query, neighbors[end, :m], space, status)


@compile_inner_subroutine
def _has_bypass(separated: np.ndarray, neighbors: np.ndarray, degree: np.ndarray, a: int, b: int, c: int) -> bool:
    """Return whether a neighbor of a or c depends on both and is not adjacent to b.

    Then a and c may be marginally independent because two paths cancel, as in a diamond.
    """
    for end, other_end in ((a, c), (c, a)):
        for index in range(degree[end]):
            k = neighbors[end, index]
            if k != b and separated[other_end, k] != MARGINAL and separated[b, k] != ADJACENT:
                return True
    return False
