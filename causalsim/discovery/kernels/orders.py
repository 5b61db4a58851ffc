"""Order-based search for a sparse DAG, after BOSS (Andrews et al. 2023) and FLOP.

A DAG's cost is the sum of its log residual variances, plus `penalties[v, u]` for each edge u --> v. Row v of a `state`
holds, for every u, the benefit of u as an additional parent of v (above 1 if it lowers the cost) or PARENT, and then
v's cost. An edge with an infinite penalty is never added, and one with a zero penalty always is.
"""

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_inner_subroutine,
    compile_kernel,
)
from causalsim.parallel import LIMIT, STEPS

PARENT = -1.0
# Equivalent DAGs tie, and rounding must not choose among them.
TIE_TOLERANCE = 1e-9


@compile_kernel
def improve_order(
    sigma: np.ndarray,
    penalties: np.ndarray,
    depth: int,
    later: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    status: np.ndarray,
) -> float:
    """Reinsert one variable at a time at its best position in `order`, until convergence. Return the DAG's cost.

    Fills `weights` (rows are effects) and `noise` with the regressions of each variable on at most `depth` parents.
    Where `later[v, u]`, v is after u in `order` and stays so.
    """
    p = len(order)
    state, saved, buffer, critical_values = (
        np.empty((p, p + 1)),
        np.empty((p, p + 1)),
        np.empty((2 * p + 2, p)),
        np.empty((p, p)),
    )
    rank, parents, changed = np.empty(p, np.int64), np.empty(p, np.int64), np.empty(p, np.int64)
    for v in range(p):
        rank[order[v]] = 2 * v
        changed[v] = 0
        for u in range(p):
            critical_values[v, u], state[v, u] = -np.expm1(-penalties[v, u]), 0.0
    problem = (sigma, penalties, critical_values, depth, rank, state, buffer, parents, weights, noise, status)
    for v in range(p):
        _select_parents(v, problem)
        _copy_row(state, saved, v)
    v, stable_count = p - 1, 0
    while stable_count < p and status[STEPS] <= status[LIMIT]:
        v, stable_count = (v + 1) % p, stable_count + 1
        origin = best = rank[v] // 2
        min_change = -TIE_TOLERANCE
        # Phases 0 and 1 scan left and right and are undone. Phase 2 moves v to the best position.
        for phase in range(3):
            target = 0 if phase == 0 else p - 1 if phase == 1 else best
            position, step, change = origin, 1 if target > origin else -1, 0.0
            while position != target and status[STEPS] <= status[LIMIT]:
                position += step
                u = order[position]
                if later[u, v] or later[v, u]:
                    break
                rank[v] = 2 * position + step
                early, late = (u, v) if step > 0 else (v, u)
                before, is_parent = state[u, p] + state[v, p], state[early, late] == PARENT
                if is_parent:
                    _select_parents(early, problem)
                    changed[early] = 1
                if is_parent or state[late, early] > 1:
                    _select_parents(late, problem)
                    changed[late] = 1
                change += state[u, p] + state[v, p] - before
                if phase < 2 and change < min_change:
                    best, min_change, stable_count = position, change - TIE_TOLERANCE, 0
            for u in range(p):
                if changed[u]:
                    _copy_row(saved if phase < 2 else state, state if phase < 2 else saved, u)
                    changed[u] = 0
        step = 1 if best > origin else -1
        for position in range(origin, best, step):
            order[position] = order[position + step]
            rank[order[position]] = 2 * position
        order[best], rank[v] = v, 2 * best
    cost = 0.0
    for v in range(p):
        _select_parents(v, problem)
        cost += state[v, p]
    return cost


@compile_inner_subroutine
def _copy_row(source: np.ndarray, target: np.ndarray, v: int) -> None:
    for u in range(source.shape[1]):
        target[v, u] = source[v, u]


@compile_inner_subroutine
def _select_parents(v: int, problem: tuple) -> None:
    """Run grow-shrink selection of v's parents, starting from those that still precede it."""
    sigma, penalties, critical_values, depth, rank, state, buffer, parents, weights, noise, status = problem
    p, k, factored_count = len(rank), 0, 0
    for u in range(p):
        if (state[v, u] == PARENT or penalties[v, u] == 0) and rank[u] < rank[v]:
            parents[k] = u
            k += 1
    # `buffer` holds a Cholesky row for each parent, the factor's inverse, and the residual variances and covariances.
    var, cov = 2 * p, 2 * p + 1
    while status[STEPS] <= status[LIMIT]:
        if factored_count == 0:
            for u in range(p):
                buffer[var, u], buffer[cov, u] = sigma[u, u], sigma[v, u]
        for a in range(factored_count, k):
            w = parents[a]
            scale = 1 / np.sqrt(buffer[var, w])
            for u in range(p):
                buffer[a, u] = sigma[w, u] * scale
            for b in range(a):
                buffer[p + a, b] = 0.0
            for b in range(a):
                factor = buffer[b, w] * scale
                for u in range(p):
                    buffer[a, u] -= factor * buffer[b, u]
                for c in range(b + 1):
                    buffer[p + a, c] -= factor * buffer[p + b, c]
            buffer[p + a, a], shared = scale, buffer[a, v]
            for u in range(p):
                buffer[var, u] -= buffer[a, u] ** 2
                buffer[cov, u] -= buffer[a, u] * shared
        status[STEPS] += p + (k - factored_count) * k * p // 8
        factored_count, residual_variance = k, buffer[var, v]
        for u in range(p):
            state[v, u], weights[v, u] = (
                buffer[cov, u] ** 2 / (buffer[var, u] * residual_variance * critical_values[v, u]),
                0.0,
            )
        state[v, p], noise[v] = np.log(residual_variance), residual_variance
        weakest, min_benefit = -1, 1 - 1e-6
        for a in range(k):
            slope = slope_variance = 0.0
            for b in range(a, k):
                slope += buffer[p + b, a] * buffer[b, v]
                slope_variance += buffer[p + b, a] ** 2
            w = parents[a]
            state[v, w], weights[v, w] = PARENT, slope
            state[v, p] += penalties[v, w]
            benefit = slope**2 / ((slope**2 + slope_variance * residual_variance) * critical_values[v, w])
            if benefit < min_benefit:
                weakest, min_benefit = a, benefit
        strongest, max_benefit = -1, 1.0
        for u in range(p):
            if state[v, u] > max_benefit and rank[u] < rank[v]:
                strongest, max_benefit = u, state[v, u]
        if strongest >= 0 and k < depth:
            parents[k] = strongest
            k += 1
        elif weakest >= 0:
            parents[weakest], k, factored_count = parents[k - 1], k - 1, 0
        else:
            return
