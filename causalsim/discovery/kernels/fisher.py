"""The Gaussian likelihood of a linear model with latent variables and measurement error, maximized by Fisher scoring.

X = W X + e, where e has covariance Ω. The first p nodes are observed as Z = X + E, and the others are hidden. A
directed edge is a nonzero entry of W, and a bidirected edge one of Ω. A hidden node's noise variance is fixed, since
its scale is not identified.
"""

from typing import NamedTuple

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_inline,
    compile_inner_subroutine,
    compile_kernel,
    compile_subroutine,
)
from causalsim.discovery.kernels.linear_algebra import (
    allocate_zeros,
    compute_inverse_cholesky,
    compute_newton_steps,
    propagate_backward,
    propagate_forward,
    sort_edges,
    subtract_row,
)
from causalsim.discovery.kernels.subsets import as_int
from causalsim.parallel import LIMIT, STEPS

# Lower bound on a standardised variable's noise variance, which keeps the error-free covariance nonsingular.
MIN_NOISE_VARIANCE = 1e-10
# The scale of the prior on an error variance is its center plus this share of the measured variance.
PRIOR_WIDTH = 0.05
MAX_ITERATIONS = 30
STEP_LENGTHS = (1.0, 0.4, 0.1, 0.01)
# As multiples of the edge penalty. Among models of equal likelihood, these favour the fewest latent confounders.
BIDIRECTED_SURCHARGE, HIDDEN_PENALTY = 0.2, 0.15
# The kinds of parameter. Each is a row (kind, a, b): W[a, b], Ω[a, b], Ω[a, a], or the errors of group a.
EDGE, BIDIRECTED, NOISE, ERROR = 0, 1, 2, 3


class Objective(NamedTuple):
    """The score −2 log L + `edge_penalty` · edges. The `required` edges, as [effect, cause], are never pruned.

    Variable i's error variance is `units[i]` times the parameter of its group, or is fixed if `groups[i]` is −1. A
    heavy-tailed prior with weight `prior_weight` shrinks the error variances towards `prior_center`. Each `<->`
    joins observed nodes, and must be realizable by one latent confounder of just those two. `sparsity`, from 0
    to 1, is the strength of the structural prior.
    """

    correlation: np.ndarray
    n: float
    edge_penalty: float
    groups: np.ndarray
    units: np.ndarray
    prior_center: np.ndarray
    prior_weight: float
    required: np.ndarray
    sparsity: float = 1.0


class Estimate(NamedTuple):
    """W, Ω and the variances of E, on the scale of standardised measurements."""

    weights: np.ndarray
    omega: np.ndarray
    errors: np.ndarray
    score: float


class Intermediates(NamedTuple):
    """(I − W)⁻¹, the covariance of X, the `directions`, and the whitened sample covariance − I.

    `directions` has whitened rows: each node's effects on Z, then its covariances with Z, then the unit vectors. The
    derivative of Z's covariance in any parameter is u vᵀ + v uᵀ, with u and v among these rows.
    """

    effects: np.ndarray
    true_covariance: np.ndarray
    directions: np.ndarray
    residual: np.ndarray


@compile_kernel
def evaluate_model(
    objective: Objective, weights: np.ndarray, omega: np.ndarray, errors: np.ndarray, status: np.ndarray
) -> tuple[Estimate, Intermediates]:
    """Return the scored model and the intermediates for its derivatives. An invalid model scores infinity."""
    p, size, edges = len(errors), len(weights), sort_edges(weights)
    status[STEPS] += size**3 // 8 + 2000
    effects, true_covariance, sigma = allocate_zeros(size, size), allocate_zeros(size, size), np.empty((p, p))
    for v in range(size):
        effects[v, v] = 1.0
    propagate_forward(weights, edges, effects)
    score = objective.edge_penalty * len(edges)
    for a in range(size):
        for b in range(size):
            if omega[a, b] != 0:
                score += objective.edge_penalty * compute_penalty_factor(objective.sparsity, a != b) * (a < b)
                for v in range(size):
                    true_covariance[a, v] += omega[a, b] * effects[v, b]
    propagate_forward(weights, edges, true_covariance)
    for a in range(p):
        for b in range(a, p):
            sigma[a, b] = true_covariance[a, b]
        sigma[a, a] += errors[a]
    whitener, directions = compute_inverse_cholesky(sigma, p, status), allocate_zeros(2 * size + p, p)
    for a in range(p):
        for b in range(a + 1):
            directions[b, a] = directions[2 * size + b, a] = whitener[a, b]
    propagate_backward(weights, edges, directions)
    for a in range(size):
        for b in range(size):
            if omega[a, b] != 0:
                subtract_row(directions, size + a, -omega[a, b], directions, b, as_int(0), p)
    propagate_forward(weights, edges, directions[size:])
    residual = np.dot(np.dot(whitener, objective.correlation), directions[2 * size :])
    for a in range(p):
        deviation = (errors[a] - objective.prior_center[a]) / (objective.prior_center[a] + PRIOR_WIDTH)
        score += objective.n * (residual[a, a] - 2 * np.log(whitener[a, a]))
        score += objective.prior_weight * np.log1p(deviation**2)
        residual[a, a] -= 1
    for hidden in range(p, size):
        score += objective.edge_penalty * HIDDEN_PENALTY * (count_children(weights, hidden) > 1)
    if not (abs(score) < np.inf and has_pairwise_confounders(omega, status)):
        score = np.inf
    return Estimate(weights, omega, errors, score), Intermediates(effects, true_covariance, directions, residual)


@compile_inner_subroutine
def compute_penalty_factor(sparsity: float, is_bidirected: bool) -> float:
    """Return an edge's penalty, as a multiple of a directed edge's."""
    return 1 + BIDIRECTED_SURCHARGE * sparsity * is_bidirected


@compile_inner_subroutine
def count_children(weights: np.ndarray, v: int) -> int:
    count = 0
    for u in range(len(weights)):
        count += weights[u, v] != 0
    return count


@compile_inner_subroutine
def count_parents(weights: np.ndarray, v: int) -> int:
    count = 0
    for u in range(len(weights)):
        count += weights[v, u] != 0
    return count


@compile_inner_subroutine
def count_true(flags: np.ndarray) -> int:
    count = 0
    for index in range(len(flags)):
        count += flags[index]
    return count


@compile_subroutine
def has_pairwise_confounders(omega: np.ndarray, status: np.ndarray) -> bool:
    """Whether one confounder for each `<->` can produce Ω: whether its comparison matrix is positive definite."""
    confounded, count = np.empty(len(omega), np.int64), as_int(0)
    for a in range(len(omega)):
        if count_parents(omega, a) > 1:
            confounded[count], count = a, count + 1
    comparison = np.empty((count, count))
    for a in range(count):
        for b in range(count):
            comparison[a, b] = abs(omega[confounded[a], confounded[b]]) * (1 if a == b else -1)
    return count == 0 or compute_inverse_cholesky(comparison, count, status)[-1, -1] > 0


@compile_subroutine
def list_parameters(objective: Objective, estimate: Estimate, free: np.ndarray, spare_count: int) -> np.ndarray:
    """List the parameters of the `free` nodes, and `spare_count` empty rows. Errors are listed only if all are free."""
    weights, omega, p, size = estimate.weights, estimate.omega, len(estimate.errors), len(free)
    count = group_count = as_int(0)
    for a in range(size):
        count += count_parents(weights, a) + count_parents(omega, a) if free[a] else 0
    for v in range(p if count_true(free) == size else 0):
        group_count = max(group_count, objective.groups[v] + 1)
    rows, count = np.empty((count + group_count + spare_count, 3), np.int64), as_int(0)
    for a in range(size):
        for b in range(size if free[a] else 0):
            if weights[a, b] != 0:
                count = _append_row(rows, count, as_int(EDGE), a, b)
            if omega[a, b] != 0 and a < p and (b <= a or not free[b]):
                count = _append_row(rows, count, NOISE if a == b else BIDIRECTED, a, b)
    for group in range(group_count):
        count = _append_row(rows, count, as_int(ERROR), group, group)
    for _ in range(spare_count):
        count = _append_row(rows, count, as_int(EDGE), as_int(0), as_int(0))
    return rows[:count]


@compile_inner_subroutine
def _append_row(rows: np.ndarray, count: int, kind: int, a: int, b: int) -> int:
    rows[count, 0], rows[count, 1], rows[count, 2] = kind, a, b
    return count + 1


@compile_subroutine
def compute_derivatives(
    objective: Objective, estimate: Estimate, intermediates: Intermediates, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return half the negative gradient of the score, and half its expected Hessian, in the parameters `rows`."""
    vectors, residual = intermediates.directions, intermediates.residual
    p, size, m = len(residual), len(estimate.weights), len(rows)
    # One term for each parameter, but one for each member of a group of errors.
    terms, factors, count = np.empty((m + p, 3), np.int64), np.empty(m + p), as_int(0)
    gradient, information = np.zeros(m), allocate_zeros(m, m)
    for index in range(m):
        kind, a, b = rows[index, 0], rows[index, 1], rows[index, 2]
        if kind != ERROR:
            factors[count] = 0.5 if kind == NOISE else 1.0
            count = _append_row(terms, count, index, a, size + b if kind == EDGE else b)
        for v in range(p if kind == ERROR else 0):
            if objective.groups[v] == a:
                factors[count], shift = objective.units[v] / 2, estimate.errors[v] - objective.prior_center[v]
                count = _append_row(terms, count, index, 2 * size + v, 2 * size + v)
                curvature = objective.prior_weight / ((objective.prior_center[v] + PRIOR_WIDTH) ** 2 + shift**2)
                gradient[index] -= curvature * shift * objective.units[v]
                information[index, index] += curvature * objective.units[v] ** 2
    # Keep only the vectors in use, so that fitting a few nodes of a large model is fast.
    position, active, active_count = np.empty(len(vectors), np.int64), np.empty(vectors.shape), 0
    for v in range(len(vectors)):
        position[v] = -1
    for index in range(count):
        for side in range(1, 3):
            v = terms[index, side]
            if position[v] < 0:
                position[v], active_count = active_count, active_count + 1
                for a in range(p):
                    active[active_count - 1, a] = vectors[v, a]
            terms[index, side] = position[v]
    active = active[:active_count]
    gram, projected = np.dot(active, active.T), np.dot(active, residual)
    for a in range(count):
        parameter, u, v, factor = terms[a, 0], terms[a, 1], terms[a, 2], objective.n * factors[a]
        for b in range(p):
            gradient[parameter] += factor * projected[u, b] * active[v, b]
        for b in range(a + 1):
            other, x, y = terms[b, 0], terms[b, 1], terms[b, 2]
            value = factor * factors[b] * (gram[u, x] * gram[v, y] + gram[u, y] * gram[v, x])
            information[other, parameter] += value * (1 + (other == parameter and a != b))
    for index in range(m):
        # Slight damping, for directions that the data do not identify.
        information[index, index] = information[index, index] * (1 + 1e-9) + 1e-9
    return gradient, information


@compile_kernel
def maximize_likelihood(
    objective: Objective,
    current: Estimate,
    intermediates: Intermediates,
    free: np.ndarray,
    score_bound: float,
    tolerance: float,
    status: np.ndarray,
) -> tuple[Estimate, Intermediates]:
    """Run Fisher scoring from the evaluated model `current`, pruning edges that gain less than their penalty.

    Returns early once the score is not expected to fall below `score_bound`.
    """
    best, best_intermediates, edge_penalty, p = current, intermediates, objective.edge_penalty, len(current.errors)
    for _ in range(MAX_ITERATIONS if current.score < np.inf else 0):
        rows = list_parameters(objective, current, free, as_int(0))
        values, lower_bounds, penalties = np.empty(len(rows)), np.zeros(len(rows)), np.zeros(len(rows))
        for index in range(len(rows)):
            kind, a, b = rows[index, 0], rows[index, 1], rows[index, 2]
            if kind == ERROR:
                for v in range(p):
                    if objective.groups[v] == a:
                        values[index] = current.errors[v] / objective.units[v]
            else:
                values[index] = current.weights[a, b] if kind == EDGE else current.omega[a, b]
                lower_bounds[index] = MIN_NOISE_VARIANCE if kind == NOISE else -np.inf
                is_required = kind == EDGE and a < p and b < p and objective.required[a, b]
                penalties[index] = (
                    0.0
                    if is_required
                    else edge_penalty * compute_penalty_factor(objective.sparsity, kind == BIDIRECTED)
                )
        gradient, information = compute_derivatives(objective, current, intermediates, rows)
        steps, gains = compute_newton_steps(information, gradient, values, lower_bounds, penalties, status)
        gain = max(gains[0], gains[1])
        if (
            not gain >= tolerance
            or current.score - 2 * gain - objective.edge_penalty > score_bound
            or status[STEPS] > status[LIMIT]
        ):
            break
        # Prune only near the maximum, where the Wald statistics are reliable.
        prune = gains[0] < min(edge_penalty, gains[1])
        has_moved = False
        for attempt in range(1 if prune else len(STEP_LENGTHS)):
            weights, omega, errors, slack = current.weights.copy(), current.omega.copy(), current.errors.copy(), 0.0
            for index in range(len(rows)):
                kind, a, b = rows[index, 0], rows[index, 1], rows[index, 2]
                value = max(
                    values[index] + STEP_LENGTHS[attempt] * steps[1 if prune else 0, index], lower_bounds[index]
                )
                # Removing an edge may raise the score until the other parameters have been refitted.
                if value == 0 and lower_bounds[index] < 0:
                    slack += penalties[index]
                if kind == EDGE:
                    weights[a, b] = value
                elif kind != ERROR:
                    omega[a, b] = omega[b, a] = value
                for v in range(p if kind == ERROR else 0):
                    if objective.groups[v] == a:
                        errors[v] = value * objective.units[v]
            trial, trial_intermediates = evaluate_model(objective, weights, omega, errors, status)
            has_moved = trial.score < current.score + slack
            if has_moved:
                current, intermediates = trial, trial_intermediates
                if current.score < best.score:
                    best, best_intermediates = current, intermediates
                break
        if not has_moved:
            if not prune:
                break
            edge_penalty = 0.0
    return best, best_intermediates


@compile_inline
def compute_score_tests(
    objective: Objective,
    estimate: Estimate,
    intermediates: Intermediates,
    rows: np.ndarray,
    extra_count: int,
    status: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Return the score (Lagrange multiplier) statistic of each of the last `extra_count` rows, and that of the rest."""
    gradient, information = compute_derivatives(objective, estimate, intermediates, rows)
    m = len(rows) - extra_count
    whitener, solved = compute_inverse_cholesky(information, m, status), allocate_zeros(m, extra_count + 1)
    for a in range(m):
        for k in range(extra_count):
            solved[a, k] = information[a, m + k]
        solved[a, extra_count] = gradient[a]
    solved = np.dot(whitener, solved)
    gains, remaining_gain = np.empty(extra_count), 0.0
    for a in range(m):
        remaining_gain += solved[a, extra_count] ** 2
    for k in range(extra_count):
        partial_gradient, curvature = gradient[m + k], information[m + k, m + k]
        for a in range(m):
            partial_gradient -= solved[a, k] * solved[a, extra_count]
            curvature -= solved[a, k] ** 2
        gains[k] = partial_gradient**2 / curvature if curvature > 1e-6 * information[m + k, m + k] else 0.0
    return gains, remaining_gain
