"""The separating-set search of PC and FCI: find candidates given which a pair is conditionally independent.

The kernels compare the squared partial correlation with a critical value, and never compute a p-value.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_inner_kernel,
    compile_inner_subroutine,
    compile_kernel,
)
from causalsim.parallel import LIMIT, STEPS

# numba would compile `find_separating_set` anew for a query that held a literal or a narrower integer.
as_int: Callable[[Any], int] = cast(Any, np.int64)

# Query modes: return the first separating set, return the one with the lowest statistic, or tally all as votes.
FIRST, BEST, VOTE = 0, 1, 2
# Layers of the workspace: with the first `level` members given, each candidate's variance, its covariances with
# i and with j, and the Cholesky row of member `level`.
VAR, WITH_I, WITH_J, ROW, LAYERS = 0, 1, 2, 3, 4
NOT_FOUND, INSEPARABLE = 2.0, 3.0


class Problem(NamedTuple):
    """The inputs of the tests. `diagonal` replaces that of the correlation matrix `r`, so removing error needs no copy.

    `noise` is empty for Fisher's z test. For the calibrated test it holds the error variances removed from `r`.
    `critical_values[d]` is the largest squared partial correlation at which a set of d variables is separating.
    """

    r: np.ndarray
    diagonal: np.ndarray
    noise: np.ndarray
    critical_values: np.ndarray
    max_depth: int


class Query(NamedTuple):
    """A request for sets of `size` given which the squared partial correlation of i and j is at most `critical_value`.

    A set of two or more must include one of the first `leading` candidates. `max_critical_value` bounds the critical
    values of all sizes.
    """

    mode: int
    i: int
    j: int
    size: int
    leading: int
    critical_value: float
    max_critical_value: float


class Workspace(NamedTuple):
    """Workspace of `find_separating_set`. The last three columns of `buffer` hold the pair's covariance.

    `lower` is the Cholesky factor of the pruning bound.
    """

    buffer: np.ndarray
    lower: np.ndarray
    positions: np.ndarray
    found: np.ndarray
    votes: np.ndarray


@compile_kernel
def allocate_workspace(candidate_count: int, size: int, voter_count: int) -> Workspace:
    """Allocate for sets of up to `size` of `candidate_count` candidates, and for votes on `voter_count` variables."""
    return Workspace(
        np.empty((LAYERS, size + 1, candidate_count + 3), np.float64),
        np.empty((candidate_count, candidate_count + 3), np.float64),
        np.empty((2, size + 1), np.int64),
        np.empty(size, np.int32),
        np.empty((voter_count + 1, 2), np.float64),
    )


@compile_inner_kernel
def find_separating_set(
    problem: Problem, query: Query, candidates: np.ndarray, space: Workspace, status: np.ndarray
) -> float:
    """Search the subsets of `candidates` for those that satisfy `query`.

    Returns the statistic of the FIRST or the BEST such set and writes the set to `space.found`. Otherwise returns
    NOT_FOUND, or INSEPARABLE if no subset of any size can separate the pair. VOTE instead tests every size up to
    `size`, each at its own critical value. It adds each separating set's count and weight to `space.votes[k]` for its
    members k, and to `space.votes[-1]`.
    Consecutive sets share their Cholesky prefix, so a test costs O(1) beyond it.
    """
    r, diagonal, noise, critical_values, _ = problem
    mode, i, j, size, leading, critical_value, max_critical_value = query
    buffer, lower, positions, found, votes = space
    m, result = len(candidates), NOT_FOUND
    for a in range(m):
        k = candidates[a]
        buffer[VAR, 0, a], buffer[WITH_I, 0, a], buffer[WITH_J, 0, a] = diagonal[k], r[i, k], r[j, k]
    buffer[VAR, 0, m], buffer[VAR, 0, m + 1], buffer[VAR, 0, m + 2] = diagonal[i], diagonal[j], r[i, j]
    level, start, entering = as_int(0), as_int(0), True
    while level >= 0 and status[STEPS] <= status[LIMIT]:
        status[STEPS] += m - start
        vi, vj, cij = buffer[VAR, level, m], buffer[VAR, level, m + 1], buffer[VAR, level, m + 2]
        missing = size - level
        if missing == 1 or (mode == VOTE and entering):
            threshold = critical_values[level + 1] if mode == VOTE else critical_value
            for a in range(start, m):
                numerator, denominator = compute_statistic_terms(
                    vi, vj, cij, buffer[VAR, level, a], buffer[WITH_I, level, a], buffer[WITH_J, level, a]
                )
                if len(noise):
                    positions[0, level] = a
                    denominator = _compute_calibrated_denominator(noise, i, j, candidates, level + 1, buffer, positions)
                if numerator <= threshold * denominator:
                    positions[0, level] = a
                    if mode == VOTE:
                        weight = compute_vote_weight(numerator / (threshold * denominator))
                        for t in range(level + 2):
                            k = candidates[positions[0, t]] if t <= level else -1
                            votes[k, 0] += 1
                            votes[k, 1] += weight
                        continue
                    for t in range(size):
                        found[t] = candidates[positions[0, t]]
                    threshold = critical_value = result = numerator / denominator
                    if mode == FIRST:
                        return result
        if missing == 1:
            level, entering = level - 1, False
            continue
        if entering:
            stop = m - 1 if mode == VOTE else m - missing + 1
            positions[0, level], positions[1, level] = start, stop if level else min(stop, leading)
            if missing >= 3 and m - start > missing + (level > 0) * 2 and not len(noise):
                end = _find_pruning_index(
                    r, candidates, start, level, buffer, lower, max_critical_value if level == 0 else critical_value
                )
                if level == 0 and end == 0:
                    return INSEPARABLE
                positions[1, level] = min(positions[1, level], end)
        else:
            positions[0, level] += 1
        a = positions[0, level]
        if a >= positions[1, level]:
            level, entering = level - 1, False
            continue
        scale = 1 / np.sqrt(buffer[VAR, level, a])
        ui, uj = buffer[WITH_I, level, a] * scale, buffer[WITH_J, level, a] * scale
        buffer[VAR, level + 1, m] = vi - ui * ui
        buffer[VAR, level + 1, m + 1] = vj - uj * uj
        buffer[VAR, level + 1, m + 2] = cij - ui * uj
        for b in range(a + 1, m):
            u = r[candidates[a], candidates[b]]
            for t in range(level):
                u -= buffer[ROW, t, a] * buffer[ROW, t, b]
            u *= scale
            buffer[ROW, level, b] = u
            buffer[VAR, level + 1, b] = buffer[VAR, level, b] - u * u
            buffer[WITH_I, level + 1, b] = buffer[WITH_I, level, b] - u * ui
            buffer[WITH_J, level + 1, b] = buffer[WITH_J, level, b] - u * uj
        level, start, entering = level + 1, a + 1, True
    return result


@compile_inner_subroutine
def compute_statistic_terms(vi: float, vj: float, cij: float, v: float, ci: float, cj: float) -> tuple[float, float]:
    """Return the numerator and denominator of the squared partial correlation, given one more variable."""
    return (cij * v - ci * cj) ** 2, (vi * v - ci * ci) * (vj * v - cj * cj)


@compile_inner_subroutine
def compute_vote_weight(statistic_ratio: float) -> float:
    """Return a weight from 1 for a statistic of 0 to 0 at the critical value. It is near the p-value at usual α."""
    return (1 - np.sqrt(min(statistic_ratio, 1.0))) ** 2


@compile_inner_kernel
def compute_marginal_statistic(problem: Problem, i: int, j: int) -> float:
    """Return the test statistic of i and j given the empty set."""
    r, diagonal, noise, _, _ = problem
    if len(noise):
        return r[i, j] ** 2 / ((diagonal[i] + noise[i]) * (diagonal[j] + noise[j]) + r[i, j] ** 2)
    return r[i, j] ** 2 / (diagonal[i] * diagonal[j])


@compile_inner_subroutine
def _compute_calibrated_denominator(
    noise: np.ndarray, i: int, j: int, candidates: np.ndarray, size: int, buffer: np.ndarray, positions: np.ndarray
) -> float:
    """Return (aᵀΣa)(bᵀΣb) + (aᵀΣb)² for the residual weights a and b and the measured Σ, on the numerator's scale.

    It is n times the variance of the corrected partial covariance. NaN if the set has no positive residual variance.
    """
    m, last = len(candidates), size - 1
    v, ci, cj = (
        buffer[VAR, last, positions[0, last]],
        buffer[WITH_I, last, positions[0, last]],
        buffer[WITH_J, last, positions[0, last]],
    )
    aa = buffer[VAR, last, m] - ci * ci / v + noise[i]
    bb = buffer[VAR, last, m + 1] - cj * cj / v + noise[j]
    ab = buffer[VAR, last, m + 2] - ci * cj / v
    for t in range(last, -1, -1):
        index = positions[0, t]
        root = np.sqrt(buffer[VAR, t, index])
        slope_i, slope_j = buffer[WITH_I, t, index] / root, buffer[WITH_J, t, index] / root
        for u in range(t + 1, size):
            slope_i -= buffer[ROW, t, positions[0, u]] * buffer[ROW, u, m]
            slope_j -= buffer[ROW, t, positions[0, u]] * buffer[ROW, u, m + 1]
        slope_i, slope_j = slope_i / root, slope_j / root
        buffer[ROW, t, m], buffer[ROW, t, m + 1] = slope_i, slope_j
        error = noise[candidates[index]]
        aa, bb, ab = aa + error * slope_i**2, bb + error * slope_j**2, ab + error * slope_i * slope_j
    return (aa * bb + ab * ab) * v * v


@compile_inner_subroutine
def _find_pruning_index(
    r: np.ndarray,
    candidates: np.ndarray,
    start: int,
    level: int,
    buffer: np.ndarray,
    lower: np.ndarray,
    critical_value: float,
) -> int:
    """Return the first index such that conditioning on any candidates from there on provably leaves the pair dependent.

    Whatever is added, the pair's residual 2 × 2 covariance M lies in the Loewner order between A, with nothing
    added, and B, with all added. Since 2 √(M₁₁ M₂₂) ≤ s M₁₁ + M₂₂ / s, dependence follows from tr(Q M) > 0 for
    Q = [[−t s, ±1], [±1, −t / s]] / 2, t = √critical_value. Over that interval the minimum is tr(Q B) plus the negative
    eigenvalue of Q (A − B). This bound keeps a hub's edges from costing 2^degree tests.
    """
    m = len(candidates)
    vi, vj, cij = buffer[VAR, level, m], buffer[VAR, level, m + 1], buffer[VAR, level, m + 2]
    t, sign = np.sqrt(critical_value), np.sign(cij)
    uu = vv = uv = 0.0
    for q in range(m - start):
        a = m - 1 - q
        var, u, v = buffer[VAR, level, a], buffer[WITH_I, level, a], buffer[WITH_J, level, a]
        for p in range(q):
            entry = r[candidates[a], candidates[m - 1 - p]]
            for k in range(level):
                entry -= buffer[ROW, k, a] * buffer[ROW, k, m - 1 - p]
            for k in range(p):
                entry -= lower[q, k] * lower[p, k]
            entry *= lower[p, p]
            lower[q, p] = entry
            var, u, v = var - entry * entry, u - entry * lower[p, -2], v - entry * lower[p, -1]
        lower[q, q] = 1 / np.sqrt(var)
        u, v = u * lower[q, q], v * lower[q, q]
        lower[q, -2], lower[q, -1] = u, v
        uu, vv, uv = uu + u * u, vv + v * v, uv + u * v
        s = np.sqrt((vj - vv) / (vi - uu))
        half_trace = (sign * uv - t * (s * uu + vv / s) / 2) / 2
        eigenvalue = half_trace - np.sqrt(half_trace**2 + (1 - critical_value) * max(uu * vv - uv * uv, 0.0) / 4)
        if not sign * (cij - uv) - t * s * (vi - uu) + eigenvalue > 1e-9 * np.sqrt(vi * vj):
            return a + 1
    return start
