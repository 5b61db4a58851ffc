"""The order-independent skeleton search of PC-stable (Colombo and Maathuis 2014)."""

from typing import NamedTuple

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_inline,
    compile_inner_subroutine,
    compile_kernel,
    compile_subroutine,
)
from causalsim.discovery.kernels.subsets import (
    FIRST,
    INSEPARABLE,
    NOT_FOUND,
    Problem,
    Query,
    allocate_workspace,
    as_int,
    compute_marginal_statistic,
    compute_statistic_terms,
    find_separating_set,
)
from causalsim.parallel import DONE, LIMIT, STEPS

# Entries of `separated`. A positive one is the offset in `pool` of the pair's set: its size, then its members.
ADJACENT, MARGINAL = -1, 0


class Skeleton(NamedTuple):
    """Adjacencies and separating sets. `depth_limited` is whether `max_depth` skipped a candidate set."""

    separated: np.ndarray
    pool: np.ndarray
    depth_limited: bool


def find_skeleton(problem: Problem, neighbor_order: np.ndarray, status: np.ndarray) -> Skeleton:
    """Return the skeleton of one problem. It is a grid of one value, so that PC and Frugal-PC share a kernel."""
    indices, counts = np.zeros(1, np.int64), np.empty(1, np.int64)
    return search_grid(problem, problem.diagonal[None], neighbor_order, indices, counts, status)


@compile_inline
def _remove_edges(problem: Problem, neighbor_order: np.ndarray, status: np.ndarray) -> Skeleton:
    """Remove each edge whose ends are independent given some neighbours of either end, smallest sets first.

    `neighbor_order[i]` lists the other variables, likeliest separators first.
    """
    r, diagonal, noise, critical_values, max_depth = problem
    p = len(r)
    separated, inseparable = np.empty((p, p), np.int32), np.empty((p, p), np.int8)
    neighbors, degree = np.empty((p, p), np.int32), np.empty(p, np.int64)
    for i in range(p):
        degree[i] = 0
        for column in range(p):
            separated[i, column], inseparable[i, column] = MARGINAL, False
        for index in range(p - 1):
            j = neighbor_order[i, index]
            if compute_marginal_statistic(problem, i, as_int(j)) > critical_values[0]:
                separated[i, j], neighbors[i, degree[i]] = ADJACENT, j
                degree[i] += 1
    pool, pool_size = np.empty(16, np.int32), as_int(1)
    pool[MARGINAL], first = 0, as_int(FIRST)
    candidates = np.empty(p, np.int32)
    for depth in range(1, max_depth + 1):
        max_degree = find_maximum(degree)
        if max_degree <= depth or status[STEPS] > status[LIMIT]:
            break
        space = allocate_workspace(max_degree, depth, as_int(0))
        found = space.found
        for i in range(p):
            status[DONE] = 1 - 0.7 ** (depth - 1 + i / p)
            m = degree[i] - 1
            if m < depth or status[STEPS] > status[LIMIT]:
                continue
            status[STEPS] += 4 * m
            if pool_size + (m + 1) * (depth + 1) > len(pool):
                pool = copy_with_capacity(pool, 2 * len(pool) + (m + 1) * (depth + 1))
            for index in range(m + 1):
                j = as_int(neighbors[i, index])
                if separated[i, j] != ADJACENT or inseparable[i, j]:
                    continue
                if depth == 1 and not len(noise):
                    # Fast path: most edges are removed by the first or second candidate, so skip the general search.
                    statistic, vi, vj, cij = NOT_FOUND, diagonal[i], diagonal[j], r[i, j]
                    for a in range(m + 1):
                        k = neighbors[i, a]
                        numerator, denominator = compute_statistic_terms(vi, vj, cij, diagonal[k], r[i, k], r[j, k])
                        if numerator <= critical_values[1] * denominator and a != index:
                            statistic, found[0] = 0.0, k
                            break
                else:
                    # If j was processed, subsets of the common neighbors were tested. Sort those neighbors last.
                    leading = as_int(0)
                    for a in range(m + 1):
                        if a != index and (j > i or separated[j, neighbors[i, a]] != ADJACENT):
                            candidates[leading] = neighbors[i, a]
                            leading += 1
                    if not leading:
                        continue
                    shared = leading
                    for a in range(m + 1 if leading < m else 0):
                        if a != index and separated[j, neighbors[i, a]] == ADJACENT:
                            candidates[shared] = neighbors[i, a]
                            shared += 1
                    query = Query(first, i, j, depth, leading, critical_values[depth], critical_values[m])
                    statistic = find_separating_set(problem, query, candidates[:m], space, status)
                inseparable[i, j] = statistic == INSEPARABLE
                if statistic < NOT_FOUND:
                    separated[i, j] = separated[j, i] = pool_size
                    pool[pool_size] = depth
                    for a in range(depth):
                        pool[pool_size + 1 + a] = found[a]
                    pool_size += 1 + depth
        # Neighbour lists shrink only between depths, which is what makes the result independent of order.
        for i in range(p):
            kept = 0
            for index in range(degree[i]):
                if separated[i, neighbors[i, index]] == ADJACENT:
                    neighbors[i, kept] = neighbors[i, index]
                    kept += 1
            degree[i] = kept
    depth_limited = False
    for i in range(p):
        for index in range(degree[i] if degree[i] - 1 > max_depth else 0):
            depth_limited |= not inseparable[i, neighbors[i, index]]
    return Skeleton(separated, pool[:pool_size], depth_limited)


@compile_kernel
def search_grid(
    problem: Problem,
    diagonals: np.ndarray,
    neighbor_order: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    status: np.ndarray,
) -> Skeleton:
    """For each k in `indices`, set `counts[k]` to the edge count under `diagonals[k]`. Return the last skeleton."""
    r, _, noise, critical_values, max_depth = problem
    skeleton = Skeleton(np.empty((0, 0), np.int32), np.empty(0, np.int32), len(r) < 0)
    for position in range(len(indices)):
        index = indices[position]
        skeleton = _remove_edges(
            Problem(r, diagonals[index], noise, critical_values, max_depth), neighbor_order, status
        )
        if status[STEPS] > status[LIMIT]:
            break
        counts[index] = count_adjacencies(skeleton.separated)
    return skeleton


@compile_inner_subroutine
def count_adjacencies(separated: np.ndarray) -> int:
    count = 0
    for a in range(len(separated)):
        for b in range(a):
            count += separated[a, b] == ADJACENT
    return count


@compile_inner_subroutine
def find_maximum(values: np.ndarray) -> int:
    """Return the largest of the non-negative `values`. This compiles much faster than `ndarray.max`."""
    maximum = 0
    for index in range(len(values)):
        if values[index] > maximum:
            maximum = values[index]
    return maximum


@compile_subroutine
def copy_with_capacity(values: np.ndarray, capacity: int) -> np.ndarray:
    """Return an int32 array of length `capacity` that starts with `values`."""
    result = np.empty(capacity, np.int32)
    for index in range(len(values)):
        result[index] = values[index]
    return result


@compile_subroutine
def build_neighbor_lists(separated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Node a's neighbours are `neighbors[a, :degree[a]]`."""
    p = len(separated)
    neighbors, degree = np.empty((p, p), np.int32), np.empty(p, np.int64)
    for a in range(p):
        degree[a] = 0
        for b in range(p):
            if separated[a, b] == ADJACENT:
                neighbors[a, degree[a]] = b
                degree[a] += 1
    return neighbors, degree
