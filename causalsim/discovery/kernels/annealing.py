"""One Markov chain of hidden search: a random move, a fit that prunes and adds edges, and Metropolis acceptance."""

from typing import NamedTuple

import numpy as np

from causalsim.discovery.kernels import moves
from causalsim.discovery.kernels.compilation import (
    compile_inline,
    compile_inner_subroutine,
    compile_kernel,
    compile_subroutine,
)
from causalsim.discovery.kernels.fisher import (
    BIDIRECTED,
    EDGE,
    Estimate,
    Intermediates,
    Objective,
    compute_penalty_factor,
    compute_score_tests,
    count_children,
    count_parents,
    count_true,
    evaluate_model,
    list_parameters,
    maximize_likelihood,
)
from causalsim.discovery.kernels.subsets import as_int
from causalsim.parallel import LIMIT, STEPS

# The number of edges that get a full score test, and the number that one move may add.
SHORTLIST_SIZE, MAX_ADDED_EDGES = 16, 4
# Probabilities of the moves: add a hidden node, swap two nodes, toggle a `<->`, delete an edge. Otherwise reverse one.
ADD, SWAP, TOGGLE, DELETE = 0.22, 0.12, 0.25, 0.08
# The probability that a move at a hidden node removes it.
REMOVE = 0.15
# A move refits about this many nodes, and all of them only if it then comes within the margin of being accepted.
FREE_NODE_COUNT, REFIT_MARGIN = 10, 3.0
# Limits the mean steps per move to several times those on a sparse graph, so a dense graph gets fewer moves.
MOVE_STEP_FACTOR = 8
# The prior penalty on an edge falls with the logarithm of its standardised size, and is 0 at the neutral size.
WEAK_EDGE_WEIGHT, NEUTRAL_EDGE, NEUTRAL_BIDIRECTED = 4.5, 0.22, 0.5
# Its other terms: each pair of parents, and an edge's size above LARGE_EDGE, which suggests that effects cancel.
INDEGREE_WEIGHT, LARGE_EDGE_WEIGHT, LARGE_EDGE = 1.5, 6.0, 0.9
# And the logarithm of a node's variance over its noise, with a surcharge above LOW_NOISE, up to MAX_LOW_NOISE.
EXPLAINED_WEIGHT, LOW_NOISE_WEIGHT, LOW_NOISE, MAX_LOW_NOISE = 2.5, 8.0, 2.0, 5.0
# The expected reduction of the prior penalty by one move.
PRIOR_MARGIN = 5.0
# Bit flags of `forbidden[b, a]`: no a --> b in the MAG, no path from a to b, or no edge between them at all.
NO_ARROW, NO_PATH, NO_EDGE = 1, 2, 4


class ModelConstraints(NamedTuple):
    """The `forbidden` relations among observed nodes, and the maximum number of parents, `depth`."""

    forbidden: np.ndarray
    depth: int


class ChainState(NamedTuple):
    """A model, and its `energy`: its score plus the prior penalty."""

    estimate: Estimate
    energy: float


@compile_kernel
def run_chain(
    objective: Objective,
    constraints: ModelConstraints,
    start: Estimate,
    move_count: int,
    temperature: float,
    seed: int,
    status: np.ndarray,
) -> tuple[ChainState, ChainState]:
    """Return the state after `move_count` moves, and the best one visited."""
    np.random.seed(seed)
    size, initial_steps = len(start.weights), status[STEPS]
    all_nodes = np.empty(size, np.bool_)
    for v in range(size):
        all_nodes[v] = True
    current, intermediates = evaluate_model(objective, start.weights, start.omega, start.errors, status)
    prior = objective.sparsity * _compute_prior_penalty(current, intermediates)
    sigma, best = moves.compute_expected_covariance(intermediates), ChainState(current, current.score + prior)
    for _ in range(move_count):
        if status[STEPS] > min(status[LIMIT], initial_steps + move_count * MOVE_STEP_FACTOR * (size**3 + 16_000)):
            break
        free = np.zeros(size, np.bool_)
        trial = _propose_move(current, intermediates, sigma, constraints, free, status)
        if not count_true(free):
            continue
        _expand_free_nodes(free, current, trial)
        threshold = current.score + prior - 2 * temperature * np.log(np.random.random())
        score_bound = threshold - prior + PRIOR_MARGIN
        trial, trial_intermediates = _optimize_locally(objective, constraints, trial, free, score_bound, status)
        if trial.score < score_bound + REFIT_MARGIN and abs(trial.score - current.score) > 0.3:
            trial, trial_intermediates = maximize_likelihood(
                objective, trial, trial_intermediates, all_nodes, score_bound, 0.3, status
            )
        trial_prior = objective.sparsity * _compute_prior_penalty(trial, trial_intermediates)
        is_accepted = trial.score + trial_prior < threshold
        if is_accepted and _satisfies_constraints(objective, constraints, trial, trial_intermediates):
            current, intermediates, prior = trial, trial_intermediates, trial_prior
            sigma = moves.compute_expected_covariance(intermediates)
            if current.score + prior < best.energy - 1e-3:
                best = ChainState(current, current.score + prior)
    return ChainState(current, current.score + prior), best


@compile_inner_subroutine
def _compute_prior_penalty(estimate: Estimate, intermediates: Intermediates) -> float:
    """Return −2 log of a prior against symptoms of a wrong model: weak or cancelling edges, many parents, little noise.

    It only breaks near-ties, since it does not grow with the sample size.
    """
    weights, omega, true_covariance, total = estimate.weights, estimate.omega, intermediates.true_covariance, 0.0
    for a in range(len(weights) if estimate.score < np.inf else 0):
        parent_count = 0
        for b in range(len(weights)):
            if weights[a, b] != 0:
                size = abs(weights[a, b]) * np.sqrt(true_covariance[b, b] / true_covariance[a, a])
                total -= WEAK_EDGE_WEIGHT * np.log(min(max(size, 0.1), 1.0) / NEUTRAL_EDGE)
                total += INDEGREE_WEIGHT * parent_count + LARGE_EDGE_WEIGHT * max(size - LARGE_EDGE, 0.0)
                parent_count += 1
            if b < a and omega[a, b] != 0:
                size = abs(omega[a, b]) / np.sqrt(omega[a, a] * omega[b, b])
                total -= WEAK_EDGE_WEIGHT * np.log(max(size, 0.1) / NEUTRAL_BIDIRECTED)
        explained = min(np.log(true_covariance[a, a] / omega[a, a]), MAX_LOW_NOISE)
        total += EXPLAINED_WEIGHT * explained + LOW_NOISE_WEIGHT * max(explained - LOW_NOISE, 0.0)
    return total


@compile_inline
def _propose_move(
    current: Estimate,
    intermediates: Intermediates,
    sigma: np.ndarray,
    constraints: ModelConstraints,
    changed: np.ndarray,
    status: np.ndarray,
) -> Estimate:
    """Return a random neighbor of `current`. If the move is impossible, no node is set in `changed`."""
    p, size = len(current.errors), len(current.weights)
    proposal, draw = moves.build_proposal(current, sigma), np.random.random()
    head, tail = moves.sample_edge(proposal)
    if head < 0:
        return current
    if max(head, tail) >= p and np.random.random() < REMOVE:
        hidden = max(head, tail)
        for v in range(size):
            changed[v] = current.weights[v, hidden] != 0
        trial = moves.marginalize_hidden_node(current, hidden, p)
        moves.shrink_bidirected_edges(trial.omega, status)
        return trial
    if draw < ADD:
        hidden = p
        while hidden < size and count_children(current.weights, hidden):
            hidden += 1
        if hidden == size:
            return current
        first = np.random.random() < 0.7
        moves.add_hidden_node(proposal, hidden, tail if first else head, head if first else tail, status)
    elif draw < ADD + SWAP:
        moves.swap_nodes(proposal, head, tail, p)
    elif draw < ADD + SWAP + TOGGLE and max(head, tail) < p:
        moves.toggle_bidirected(proposal, head, tail, p)
    elif draw > 1 - DELETE:
        proposal.edges[head, tail] = proposal.bidirected_edges[head, tail] = False
        proposal.bidirected_edges[tail, head] = False
    else:
        moves.reverse_edge(proposal, head, tail, intermediates.effects, p)
    for b in range(p):
        for a in range(p):
            proposal.edges[b, a] &= constraints.forbidden[b, a] == 0
    return moves.initialize_estimate(current, proposal, changed, status) if moves.is_acyclic(proposal) else current


@compile_subroutine
def _expand_free_nodes(free: np.ndarray, old: Estimate, new: Estimate) -> None:
    """Add the neighbors of the `free` nodes, breadth-first, until there are at least `FREE_NODE_COUNT`."""
    inner = np.empty(len(free), np.bool_)
    for _ in range(3):
        for a in range(len(free)):
            inner[a] = free[a]
        for a in range(len(free)):
            for b in range(len(free) if inner[a] else 0):
                free[b] |= old.weights[a, b] != 0 or old.weights[b, a] != 0 or old.omega[a, b] != 0
                free[b] |= new.weights[a, b] != 0 or new.weights[b, a] != 0
        if count_true(free) >= FREE_NODE_COUNT:
            return


@compile_inline
def _optimize_locally(
    objective: Objective,
    constraints: ModelConstraints,
    trial: Estimate,
    free: np.ndarray,
    score_bound: float,
    status: np.ndarray,
) -> tuple[Estimate, Intermediates]:
    """Fit `trial`, remove its redundant hidden nodes, and add the edges that the score tests support."""
    p, added, tolerance = len(trial.errors), 0, 1.0
    best, best_intermediates = evaluate_model(objective, trial.weights, trial.omega, trial.errors, status)
    trial, intermediates, redundant = best, best_intermediates, as_int(0)
    for _ in range(2 * MAX_ADDED_EDGES + 1):
        trial, intermediates = maximize_likelihood(
            objective, trial, intermediates, free, score_bound, tolerance, status
        )
        if not (trial.score < best.score or redundant >= 0):
            break
        best, best_intermediates = trial, intermediates
        if not trial.score < np.inf:
            break
        redundant = _find_redundant_hidden_node(trial.weights, p)
        if redundant >= 0:
            trial = moves.marginalize_hidden_node(trial, redundant, p)
            moves.shrink_bidirected_edges(trial.omega, status)
            trial, intermediates = evaluate_model(objective, trial.weights, trial.omega, trial.errors, status)
        else:
            row, gain, remaining_gain = _find_best_addition(objective, constraints, trial, intermediates, free, status)
            # Far from the maximum the tests understate the gains, so the first edge is tried on a little less.
            is_weak = gain < -0.4 * objective.edge_penalty * (added == 0)
            if (
                added == MAX_ADDED_EDGES
                or is_weak
                or trial.score - 2 * (max(gain, 0.0) + remaining_gain) > score_bound + objective.edge_penalty
            ):
                break
            kind, a, b, added = row[0], row[1], row[2], added + 1
            # So small a weight changes only the penalty, and leaves the intermediates valid.
            penalty = objective.edge_penalty * compute_penalty_factor(objective.sparsity, kind == BIDIRECTED)
            trial = Estimate(trial.weights.copy(), trial.omega.copy(), trial.errors, trial.score + penalty)
            if kind == EDGE:
                trial.weights[a, b] = 1e-9
            else:
                trial.omega[a, b] = trial.omega[b, a] = 1e-9
    return best, best_intermediates


@compile_inner_subroutine
def _find_redundant_hidden_node(weights: np.ndarray, p: int) -> int:
    """Return a hidden node that directed and bidirected edges can replace exactly, or −1."""
    for v in range(p, len(weights)):
        parents = children = observed = 0
        for u in range(len(weights)):
            parents, children = parents + (weights[v, u] != 0), children + (weights[u, v] != 0)
            observed += u < p and weights[u, v] != 0
        if parents + children and (children < 2 or (parents + children == observed == 2)):
            return v
    return -1


@compile_inline
def _find_best_addition(
    objective: Objective,
    constraints: ModelConstraints,
    estimate: Estimate,
    intermediates: Intermediates,
    free: np.ndarray,
    status: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """Return the absent edge with the largest expected gain net of its penalty, that gain, and the others' gain."""
    p, size, vectors = len(estimate.errors), len(estimate.weights), intermediates.directions
    heads, position = np.empty((count_true(free), p)), 0
    for a in range(size):
        for b in range(p if free[a] else 0):
            heads[position, b] = vectors[a, b]
        position += free[a]
    gram = np.dot(heads, vectors[: 2 * size].T)
    gradients = np.dot(np.dot(heads, intermediates.residual), vectors[: 2 * size].T)
    lengths = np.zeros(2 * size)
    for v in range(2 * size):
        for a in range(p):
            lengths[v] += vectors[v, a] ** 2
    rows, statistics = list_parameters(objective, estimate, free, np.int64(SHORTLIST_SIZE)), np.zeros(SHORTLIST_SIZE)
    first, weakest, position = len(rows) - SHORTLIST_SIZE, 0, -1
    # Shortlist by the marginal score test, which ignores the other parameters.
    for a in range(size):
        position += free[a]
        has_capacity = free[a] and lengths[a] > 0 and count_parents(estimate.weights, a) < constraints.depth
        for v in range(2 * size if free[a] and lengths[a] > 0 else 0):
            squared_gradient = gradients[position, v] ** 2
            information = lengths[a] * lengths[v] + gram[position, v] ** 2
            if not squared_gradient > statistics[weakest] * information:
                continue
            b = v if v < size else v - size
            forbidden = constraints.forbidden[a, b] if max(a, b) < p else 0
            if v < size:
                is_allowed = (
                    max(a, b) < p and estimate.omega[a, b] == 0 and (b < a or not free[b]) and not forbidden & NO_EDGE
                )
            else:
                is_allowed = (
                    has_capacity and estimate.weights[a, b] == 0 and intermediates.effects[b, a] == 0 and not forbidden
                )
            if is_allowed and lengths[b]:
                statistics[weakest] = squared_gradient / information
                rows[first + weakest, 0] = BIDIRECTED if v < size else EDGE
                rows[first + weakest, 1], rows[first + weakest, 2] = a, b
                for k in range(SHORTLIST_SIZE):
                    weakest = k if statistics[k] < statistics[weakest] else weakest
    gains, remaining_gain = compute_score_tests(
        objective, estimate, intermediates, rows, np.int64(SHORTLIST_SIZE), status
    )
    best = 0
    for k in range(SHORTLIST_SIZE):
        penalty = objective.edge_penalty * compute_penalty_factor(objective.sparsity, rows[first + k, 0] == BIDIRECTED)
        gains[k] = gains[k] - penalty if statistics[k] > 0 and gains[k] >= 0 else -np.inf
        best = k if gains[k] > gains[best] else best
    return rows[first + best], gains[best], remaining_gain


@compile_subroutine
def _satisfies_constraints(
    objective: Objective, constraints: ModelConstraints, estimate: Estimate, intermediates: Intermediates
) -> bool:
    p = len(estimate.errors)
    for b in range(len(estimate.weights)):
        if count_parents(estimate.weights, b) > constraints.depth:
            return False
        for a in range(p if b < p else 0):
            forbidden, causes = constraints.forbidden[b, a], intermediates.effects[b, a] != 0
            if (objective.required[b, a] and estimate.weights[b, a] == 0) or (causes and forbidden & NO_PATH):
                return False
            if (forbidden & NO_EDGE or (causes and forbidden & NO_ARROW)) and are_adjacent(
                estimate, intermediates.effects, a, b
            ):
                return False
    return True


@compile_kernel
def are_adjacent(estimate: Estimate, effects: np.ndarray, a: int, b: int) -> bool:
    """Whether an inducing path joins two observed nodes, so that no set separates them."""
    p, size = len(estimate.errors), len(effects)
    # Breadth-first search over noise terms. An observed node continues to its parents, a hidden one to any neighbor.
    reached, queue, queue_length = np.zeros(size, np.bool_), np.empty(size, np.int64), 1
    reached[a], queue[0] = True, a
    for index in range(size):
        if index == queue_length:
            break
        v = queue[index]
        if estimate.weights[v, b] != 0:
            return True
        for u in range(size):
            is_next = estimate.omega[u, v] != 0 or (u >= p and estimate.weights[v, u] != 0)
            is_next |= (v >= p or v == a) and estimate.weights[u, v] != 0
            if is_next and not reached[u] and (effects[a, u] != 0 or effects[b, u] != 0):
                reached[u], queue[queue_length], queue_length = True, u, queue_length + 1
    return reached[b]
