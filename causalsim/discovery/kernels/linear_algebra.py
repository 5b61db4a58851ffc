"""The linear algebra of Fisher scoring.

These kernels factor matrices themselves: LAPACK's threads make these sizes several times slower on a busy machine, and
a LAPACK call cannot be cancelled.
"""

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_inner_subroutine,
    compile_subroutine,
)
from causalsim.discovery.kernels.subsets import as_int
from causalsim.parallel import LIMIT, STEPS

# Ranks every violated lower bound ahead of every prunable edge.
BOUND_VIOLATION_PRIORITY = 1e6


@compile_subroutine
def sort_edges(weights: np.ndarray) -> np.ndarray:
    """Return the (effect, cause) of each nonzero weight, with a node's incoming edges before its outgoing ones.

    If `weights` has a cycle, the last row is negative.
    """
    size, count = len(weights), 0
    in_degree, queue, queue_length = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for v in range(size):
        in_degree[v] = 0
        for u in range(size):
            in_degree[v] += weights[v, u] != 0
        count += in_degree[v]
        if in_degree[v] == 0:
            queue[queue_length], queue_length = v, queue_length + 1
    edges, count = np.empty((count, 2), np.int64), 0
    for index in range(size):
        if index == queue_length:
            edges[-1, 0] = -1
            break
        for v in range(size):
            if weights[v, queue[index]] != 0:
                edges[count, 0], edges[count, 1], count = v, queue[index], count + 1
                in_degree[v] -= 1
                if in_degree[v] == 0:
                    queue[queue_length], queue_length = v, queue_length + 1
    return edges


@compile_inner_subroutine
def propagate_forward(weights: np.ndarray, edges: np.ndarray, rows: np.ndarray) -> None:
    """Multiply `rows` in place by (I − `weights`)⁻¹, at a cost that is linear in the sorted `edges`."""
    for index in range(len(edges)):
        effect, cause = edges[index, 0], edges[index, 1]
        subtract_row(rows, effect, -weights[effect, cause], rows, cause, as_int(0), rows.shape[1])


@compile_inner_subroutine
def propagate_backward(weights: np.ndarray, edges: np.ndarray, rows: np.ndarray) -> None:
    """Multiply `rows` in place by the transpose of (I − `weights`)⁻¹."""
    for index in range(len(edges) - 1, -1, -1):
        effect, cause = edges[index, 0], edges[index, 1]
        subtract_row(rows, cause, -weights[effect, cause], rows, effect, as_int(0), rows.shape[1])


@compile_subroutine
def allocate_zeros(row_count: int, column_count: int) -> np.ndarray:
    return np.zeros((row_count, column_count))


@compile_subroutine
def compute_inverse_cholesky(matrix: np.ndarray, size: int, status: np.ndarray) -> np.ndarray:
    """Return the inverse lower Cholesky factor of the first `size` rows and columns, from their upper triangle.

    Its last entry is NaN unless that block is positive definite.
    """
    factor, inverse = allocate_zeros(size, size), allocate_zeros(size, size)
    for a in range(size):
        status[STEPS] += a * size // 32
        for b in range(a, size):
            factor[a, b] = matrix[a, b]
        if status[STEPS] <= status[LIMIT]:
            _eliminate_earlier_rows(factor, inverse, a)
        scale = 1 / np.sqrt(factor[a, a]) if factor[a, a] > 0 else np.nan
        for b in range(np.uint64(size)):
            factor[a, b] *= scale
            inverse[a, b] *= scale
        inverse[a, a] = scale
    return inverse


@compile_inner_subroutine
def _eliminate_earlier_rows(factor: np.ndarray, inverse: np.ndarray, a: int) -> None:
    """Update row `a` of the transposed `factor` and of its `inverse`, by four rows at once to save loads and stores."""
    size = len(factor)
    for b in range(0, a - 3, 4):
        w, x, y, z = factor[b, a], factor[b + 1, a], factor[b + 2, a], factor[b + 3, a]
        for c in range(np.uint64(b + 4)):
            inverse[a, c] -= w * inverse[b, c] + x * inverse[b + 1, c] + (y * inverse[b + 2, c] + z * inverse[b + 3, c])
        for c in range(np.uint64(a), np.uint64(size)):
            factor[a, c] -= w * factor[b, c] + x * factor[b + 1, c] + (y * factor[b + 2, c] + z * factor[b + 3, c])
    for b in range(a - a % 4, a):
        subtract_row(inverse, a, factor[b, a], inverse, b, as_int(0), b + 1)
        subtract_row(factor, a, factor[b, a], factor, b, a, size)


@compile_inner_subroutine
def subtract_row(
    target: np.ndarray, row: int, factor: float, source: np.ndarray, other: int, low: int, high: int
) -> None:
    # Unsigned indices need no negative-index check, which lets the loop vectorise.
    for index in range(np.uint64(low), np.uint64(high)):
        target[row, index] -= factor * source[other, index]


@compile_subroutine
def compute_newton_steps(
    information: np.ndarray,
    gradient: np.ndarray,
    values: np.ndarray,
    lower_bounds: np.ndarray,
    penalties: np.ndarray,
    status: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return two Newton steps that respect `lower_bounds`, and their expected gains.

    The second also zeroes the edges whose Wald statistic is below their penalty. Edges are the parameters with no lower
    bound. Fixing one parameter conditions the others on it, as in a Gaussian.
    """
    size, gain, pruning = len(values), 0.0, False
    inverse, variances, rows = (
        compute_inverse_cholesky(information, size, status),
        np.empty(size),
        np.empty((size, size)),
    )
    steps, gains = np.empty((2, size)), np.empty(2)
    step = steps[1]
    for a in range(size):
        step[a] = variances[a] = total = 0.0
        for b in range(a + 1):
            total += inverse[a, b] * gradient[b]
        for b in range(a + 1):
            step[b] += inverse[a, b] * total
            variances[b] += inverse[a, b] ** 2
        gain += total**2
    for count in range(size + 1):
        if not pruning:
            gains[0] = gain
            for a in range(size):
                steps[0, a] = step[a]
        # Fix the largest bound violation first, then the weakest edge.
        fixed, min_cost = -1, 0.0
        for a in range(size):
            is_edge = lower_bounds[a] < 0
            excess = values[a] + step[a] - (0.0 if is_edge else lower_bounds[a])
            if variances[a] > 0 and (is_edge or excess < 0):
                loss = excess**2 / variances[a]
                cost = loss - penalties[a] if is_edge else -BOUND_VIOLATION_PRIORITY - loss
                if cost < min_cost:
                    fixed, min_cost = a, cost
        status[STEPS] += size * size // 32
        if fixed < 0 or status[STEPS] > status[LIMIT]:
            break
        target = max(lower_bounds[fixed], 0.0)
        gain -= (values[fixed] + step[fixed] - target) ** 2 / variances[fixed]
        if lower_bounds[fixed] < 0:
            gain, pruning = gain + penalties[fixed], True
        for a in range(size):
            rows[count, a] = 0.0
        for a in range(fixed, size):
            subtract_row(rows, count, -inverse[a, fixed], inverse, a, as_int(0), a + 1)
        for earlier in range(count):
            subtract_row(rows, count, rows[earlier, fixed], rows, earlier, as_int(0), size)
        scale = 1 / np.sqrt(variances[fixed])
        excess = (values[fixed] + step[fixed] - target) * scale
        for a in range(size):
            rows[count, a] = rows[count, a] * scale if variances[a] > 0 else 0.0
            step[a] -= rows[count, a] * excess
            variances[a] -= rows[count, a] ** 2
        step[fixed], variances[fixed] = target - values[fixed], 0.0
    gains[1] = gain
    return steps, gains
