"""Proposal moves for hidden search, each with initial values from which Fisher scoring converges quickly."""

from typing import NamedTuple

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_inner_subroutine,
    compile_subroutine,
)
from causalsim.discovery.kernels.fisher import (
    Estimate,
    Intermediates,
    count_children,
    count_true,
    has_pairwise_confounders,
)
from causalsim.discovery.kernels.linear_algebra import (
    allocate_zeros,
    compute_inverse_cholesky,
    sort_edges,
    subtract_row,
)
from causalsim.discovery.kernels.subsets import as_int


class Proposal(NamedTuple):
    """A mutable structure: `edges[effect, cause]`, symmetric `bidirected_edges`, and all nodes' expected covariance."""

    edges: np.ndarray
    bidirected_edges: np.ndarray
    sigma: np.ndarray


@compile_subroutine
def compute_expected_covariance(intermediates: Intermediates) -> np.ndarray:
    """Return the expected covariance of the error-free variables, hidden ones too, given the sample (an E-step)."""
    size = len(intermediates.true_covariance)
    gain = intermediates.directions[size : 2 * size]
    sigma = np.dot(np.dot(gain, intermediates.residual), gain.T)
    for a in range(size):
        subtract_row(sigma, a, -1.0, intermediates.true_covariance, a, as_int(0), size)
    return sigma


@compile_subroutine
def build_proposal(estimate: Estimate, sigma: np.ndarray) -> Proposal:
    edges, bidirected_edges = np.empty(sigma.shape, np.bool_), np.empty(sigma.shape, np.bool_)
    for a in range(len(sigma)):
        for b in range(len(sigma)):
            edges[a, b], bidirected_edges[a, b] = estimate.weights[a, b] != 0, a != b and estimate.omega[a, b] != 0
    return Proposal(edges, bidirected_edges, sigma.copy())


@compile_inner_subroutine
def _is_adjacent(proposal: Proposal, a: int, b: int) -> bool:
    return proposal.edges[a, b] or proposal.edges[b, a] or proposal.bidirected_edges[a, b]


@compile_inner_subroutine
def _set_bidirected(proposal: Proposal, a: int, b: int, present: bool) -> None:
    proposal.bidirected_edges[a, b] = proposal.bidirected_edges[b, a] = present


@compile_inner_subroutine
def remove_edges(proposal: Proposal, a: int, b: int) -> None:
    proposal.edges[a, b] = proposal.edges[b, a] = False
    proposal.bidirected_edges[a, b] = proposal.bidirected_edges[b, a] = False


@compile_inner_subroutine
def _copy_arrowheads(proposal: Proposal, target: int, source: int, p: int) -> None:
    """Give `target` the parents and spouses of `source`. The fit prunes those that it does not need."""
    for u in range(len(proposal.edges)):
        if u != target and not proposal.edges[u, target]:
            proposal.edges[target, u] |= proposal.edges[source, u]
        if (
            u != target
            and target < p
            and proposal.bidirected_edges[source, u]
            and not _is_adjacent(proposal, target, u)
        ):
            proposal.bidirected_edges[target, u] = proposal.bidirected_edges[u, target] = True


@compile_inner_subroutine
def sample_edge(proposal: Proposal) -> tuple[int, int]:
    """Return the head and tail of a random edge, weighted by 1 + its triangles, since wrong edges create triangles."""
    size, total, head, tail = len(proposal.edges), 0.0, as_int(-1), as_int(-1)
    for a in range(size):
        for b in range(size):
            if proposal.edges[a, b] or proposal.bidirected_edges[a, b]:
                weight = 1.0
                for c in range(size):
                    weight += _is_adjacent(proposal, a, c) and _is_adjacent(proposal, b, c)
                total += weight
                if np.random.random() * total < weight:
                    head, tail = a, b
    return head, tail


@compile_subroutine
def reverse_edge(proposal: Proposal, head: int, tail: int, effects: np.ndarray, p: int) -> None:
    """Order `head` before `tail`, reversing every edge that would then close a cycle."""
    size = len(proposal.edges)
    is_reversed, share_parents = np.zeros(size, np.bool_), np.random.random() < 0.8
    for u in range(size):
        if (proposal.edges[head, u] and effects[u, tail] != 0) or u == tail:
            remove_edges(proposal, head, u)
            is_reversed[u] = True
    for u in range(size):
        if is_reversed[u] and share_parents:
            _copy_arrowheads(proposal, u, head, p)
    for u in range(size):
        if is_reversed[u]:
            for w in range(size if share_parents else 0):
                proposal.edges[head, w] |= proposal.edges[u, w] and effects[w, tail] == 0 and w != head
            proposal.edges[u, head] = True
    for u in range(size if share_parents and head < p else 0):
        if proposal.bidirected_edges[tail, u] and u != head and not _is_adjacent(proposal, head, u):
            proposal.bidirected_edges[head, u] = proposal.bidirected_edges[u, head] = True


@compile_inner_subroutine
def toggle_bidirected(proposal: Proposal, head: int, tail: int, p: int) -> None:
    """Replace `-->` by `<->`, or the reverse, or keep both."""
    was_edge, both = proposal.edges[head, tail], np.random.random() < 0.25
    proposal.edges[head, tail] = both or not was_edge
    _set_bidirected(proposal, head, tail, both or (was_edge and not proposal.bidirected_edges[head, tail]))
    if np.random.random() < 0.6:
        _copy_arrowheads(proposal, head, tail, p)


@compile_inner_subroutine
def swap_nodes(proposal: Proposal, a: int, b: int, p: int) -> None:
    """Exchange all or a random half of the other edges of the adjacent nodes `a` and `b`."""
    probability = 1.0 if np.random.random() < 0.5 else 0.5
    for u in range(len(proposal.edges)):
        if u != a and u != b and np.random.random() < probability:
            proposal.edges[a, u], proposal.edges[b, u] = proposal.edges[b, u], proposal.edges[a, u]
            proposal.edges[u, a], proposal.edges[u, b] = proposal.edges[u, b], proposal.edges[u, a]
            if max(a, b) < p:
                first, second = proposal.bidirected_edges[a, u], proposal.bidirected_edges[b, u]
                _set_bidirected(proposal, a, u, second)
                _set_bidirected(proposal, b, u, first)
    if np.random.random() < probability:
        proposal.edges[a, b], proposal.edges[b, a] = proposal.edges[b, a], proposal.edges[a, b]


@compile_subroutine
def add_hidden_node(proposal: Proposal, hidden: int, x: int, other: int, status: np.ndarray) -> None:
    """Make `hidden` a parent of `x`, and transfer to it the edge with `other` and a random subset of the others."""
    size = len(proposal.edges)
    # Initialize it as x less half of x's residual variance given all other nodes.
    inverse_cholesky, precision = compute_inverse_cholesky(proposal.sigma, size, status), 0.0
    for u in range(size):
        precision += inverse_cholesky[u, x] ** 2
    for u in range(size):
        proposal.sigma[hidden, u] = proposal.sigma[u, hidden] = proposal.sigma[x, u]
    proposal.sigma[hidden, hidden] = proposal.sigma[hidden, x] = proposal.sigma[x, hidden] = (
        proposal.sigma[x, x] - 0.5 / precision
    )
    transfer_probability = np.random.uniform(0.3, 1.0)
    for u in range(size):
        if u != x and u != hidden and _is_adjacent(proposal, x, u):
            in_clique = u == other or _is_adjacent(proposal, u, other)
            is_transferred = u == other or np.random.random() < (0.85 if in_clique else transfer_probability)
            is_parent = proposal.edges[x, u] and np.random.random() < (0.5 if in_clique else 0.9)
            proposal.edges[hidden, u], proposal.edges[u, hidden] = (
                is_transferred and is_parent,
                is_transferred and not is_parent,
            )
    proposal.edges[x, hidden] = True
    for u in range(size):
        for v in range(size if proposal.edges[u, hidden] else 0):
            if v != u and (proposal.edges[v, hidden] or proposal.edges[hidden, v]) and np.random.random() < 0.9:
                remove_edges(proposal, u, v)


@compile_subroutine
def marginalize_hidden_node(estimate: Estimate, hidden: int, p: int) -> Estimate:
    """Return the latent projection that removes `hidden`. It is exact if all of that node's children are observed."""
    weights, omega, size = estimate.weights.copy(), estimate.omega.copy(), len(estimate.weights)
    for a in range(size):
        for b in range(size if estimate.weights[a, hidden] != 0 else 0):
            weights[a, b] += estimate.weights[a, hidden] * estimate.weights[hidden, b]
            if a == b or max(a, b) < p:
                omega[a, b] += (
                    estimate.weights[a, hidden] * estimate.weights[b, hidden] * estimate.omega[hidden, hidden]
                )
    for a in range(size):
        weights[a, hidden] = weights[hidden, a] = 0.0
    omega[hidden, hidden] = 1.0
    return Estimate(weights, omega, estimate.errors, np.inf)


@compile_subroutine
def is_acyclic(proposal: Proposal) -> bool:
    weights = np.empty(proposal.sigma.shape)
    for a in range(len(weights)):
        for b in range(len(weights)):
            weights[a, b] = proposal.edges[a, b]
    edges = sort_edges(weights)
    return len(edges) == 0 or edges[-1, 0] >= 0


@compile_subroutine
def initialize_estimate(old: Estimate, proposal: Proposal, changed: np.ndarray, status: np.ndarray) -> Estimate:
    """Return initial values for `proposal`. Each node with new parents or spouses is regressed and set in `changed`."""
    weights, omega, size = old.weights.copy(), old.omega.copy(), len(old.weights)
    for v in range(size):
        for u in range(size):
            is_spouse = u != v and old.omega[v, u] != 0
            changed[v] |= (
                proposal.edges[v, u] != (old.weights[v, u] != 0) or proposal.bidirected_edges[v, u] != is_spouse
            )
            if u != v and not proposal.bidirected_edges[v, u]:
                omega[v, u] = 0.0
        changed[v] |= proposal.sigma[v, v] != 1 and v >= len(old.errors) and not count_children(old.weights, v)
    # The first pass regresses on the parents only, which gives the residuals that the second pass needs.
    for with_spouses in range(2):
        for v in range(size):
            if changed[v] and (not with_spouses or count_true(proposal.bidirected_edges[v])):
                _regress_node(proposal, v, with_spouses == 1, weights, omega, status)
    shrink_bidirected_edges(omega, status)
    return Estimate(weights, omega, old.errors, np.inf)


@compile_subroutine
def shrink_bidirected_edges(omega: np.ndarray, status: np.ndarray) -> None:
    """Shrink the off-diagonal of `omega` in place until `has_pairwise_confounders` holds."""
    for _ in range(20):
        if has_pairwise_confounders(omega, status):
            return
        for a in range(len(omega)):
            for b in range(len(omega)):
                omega[a, b] *= 1.0 if a == b else 0.8


@compile_subroutine
def _regress_node(
    proposal: Proposal, v: int, with_spouses: bool, weights: np.ndarray, omega: np.ndarray, status: np.ndarray
) -> None:
    """Fit v on its parents and, as in Drton, Eichler and Richardson (2009), on the residuals of its spouses."""
    size = len(weights)
    rows, regressors, count = (
        allocate_zeros(count_true(proposal.edges[v]) + count_true(proposal.bidirected_edges[v]) + 1, size),
        np.empty(2 * size, np.int64),
        0,
    )
    for u in range(size):
        if proposal.edges[v, u]:
            rows[count, u], regressors[count], count = 1.0, u, count + 1
    parent_count = count
    for u in range(size if with_spouses else 0):
        if proposal.bidirected_edges[v, u]:
            for w in range(size):
                rows[count, w] = (w == u) - weights[u, w]
            regressors[count], count = u, count + 1
    rows[count, v] = 1.0
    rows = rows[: count + 1]
    gram = np.dot(np.dot(rows, proposal.sigma), rows.T)
    for index in range(count):
        gram[index, index] *= 1 + (1e-6 if index < parent_count else 1e-2)
    inverse_cholesky = compute_inverse_cholesky(gram, count + 1, status)
    omega[v, v] = 1 / inverse_cholesky[count, count] ** 2
    for u in range(size):
        weights[v, u] = 0.0
    for index in range(count):
        # Never exactly 0, which would be no edge.
        slope = -inverse_cholesky[count, index] / inverse_cholesky[count, count] + 1e-9
        if index < parent_count:
            weights[v, regressors[index]] = slope
        else:
            omega[v, regressors[index]] = omega[regressors[index], v] = slope * gram[index, index]
            omega[v, v] += slope**2 * gram[index, index]
