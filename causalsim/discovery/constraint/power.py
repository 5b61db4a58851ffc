"""Power analysis: the true edge that is hardest to detect by tests, and the sample size that it needs."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from causalsim.data.inputs import as_exact_covariance
from causalsim.discovery.evidence import STEPS_PER_SIZE, Evidence
from causalsim.discovery.independence import IndependenceTests
from causalsim.discovery.kernels.skeleton import ADJACENT, MARGINAL, Skeleton
from causalsim.discovery.options import ALPHA
from causalsim.errors import CausalSimError, check_count, check_number, format_list
from causalsim.graphs.arguments import GraphLike, resolve_roles
from causalsim.graphs.graph import Graph
from causalsim.graphs.mag import to_mag
from causalsim.models import streams
from causalsim.parallel import Progress
from causalsim.stats.dependence import compute_critical_z

# In kernel steps: the budget of `plan_bounded_search`, about two seconds, and the overhead of one kernel call.
STEP_BUDGET, STEPS_PER_CALL = 800_000_000, 5_000
# The largest conditioning set of a search that exceeds the budget. Larger ones take seconds for one edge at a hub.
REDUCED_MAX_DEPTH = 20


class WeakestDependence(NamedTuple):
    a: str
    b: str
    given: tuple[str, ...]
    correlation: float
    rows_needed: float


def weakest_dependence(
    sigma: object,
    graph: GraphLike,
    *,
    alpha: float = ALPHA.default,
    power: float = 0.8,
    pairs: Sequence[tuple[str, str]] | None = None,
    max_depth: int | None = None,
    progress: Progress = None,
) -> WeakestDependence | None:
    """Find the smallest partial correlation of any adjacent pair, given any neighbors of either end.

    At a hub the search is truncated, so the true minimum may be lower.

    Parameters
    ----------
    sigma
        The exact covariance matrix, as a labelled DataFrame.
    graph
        The true graph over its variables. Of a `Model` or `Diagram` with hidden or selected nodes, the MAG is used.
    alpha, power
        The significance level of Fisher's z test, and the required probability that it detects the dependence.
    pairs
        The adjacent pairs to examine, or None for all.
    max_depth
        The maximum size of a conditioning set, or None for no limit.
    progress
        A callback that receives the completed fraction. It may raise to cancel the search.

    Returns
    -------
    WeakestDependence or None
        The pair `a` and `b`, the set `given`, the partial `correlation`, and `rows_needed` to reach `power`. None if
        there is no edge.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model(cs.Graph.parse("A --> B"), {("A", "B"): 0.1})
    >>> cs.weakest_dependence(model.covariance(), model.dag).rows_needed
    1175
    """
    graph, hidden, selected = resolve_roles(graph)
    graph = to_mag(graph, hidden, selected=selected) if hidden or selected else graph
    alpha = ALPHA.check(alpha)
    check_number("power", power, 0.5, 0.999999)
    pairs = list(graph.pairs if pairs is None else pairs)
    if not pairs:
        return None
    if non_adjacent := [pair for pair in pairs if not graph.is_adjacent(*pair)]:
        raise CausalSimError(f"pairs must be adjacent, but graph does not join {format_list(non_adjacent[0])}.")
    tests = IndependenceTests.from_data(
        as_exact_covariance(sigma), alpha, None if max_depth is None else check_count("max_depth", max_depth)
    )
    graph.get_mask(tests.data.names)
    indices = {name: index for index, name in enumerate(tests.data.names)}
    if missing := sorted({name for pair in graph.pairs for name in pair} - set(indices)):
        raise CausalSimError(f"sigma lacks the graph's nodes {format_list(missing)}. With hidden nodes, give the MAG.")
    separated = np.full((len(indices),) * 2, MARGINAL, np.int32)
    for a, b in graph.pairs:
        separated[indices[a], indices[b]] = separated[indices[b], indices[a]] = ADJACENT
    evidence = Evidence.from_skeleton(tests, Skeleton(separated, np.zeros(1, np.int32), depth_limited=False))
    results = []
    for pair_index, pair in enumerate(pairs):
        if progress:
            progress(pair_index / len(pairs))
        results.append(evidence.test_pair(*pair, True))
    a, b, _, given, correlation, _ = min(results, key=lambda test: abs(test.correlation))
    z = NormalDist().inv_cdf(power) + compute_critical_z(alpha)
    row_count = math.ceil((z / math.atanh(correlation)) ** 2) + len(given) + 3 if abs(correlation) > 1e-12 else math.inf
    return WeakestDependence(a, b, given, correlation, row_count)


def plan_bounded_search(graph: Graph) -> tuple[list[tuple[str, str]], int | None]:
    """Return deterministic `pairs` and `max_depth` that keep `weakest_dependence` within `STEP_BUDGET`."""
    pairs, degrees = list(graph.pairs), [neighbors.bit_count() for neighbors in graph.adjacency.adjacent]
    neighbor_counts = [[degrees[graph.index[end]] - 1 for end in pair] for pair in pairs]
    max_neighbor_count = max(degrees, default=0) - 1
    if sum(_estimate_steps(a, a) + _estimate_steps(b, b) for a, b in neighbor_counts) <= STEP_BUDGET:
        return pairs, None
    steps = np.array(
        [_estimate_steps(a, REDUCED_MAX_DEPTH) + _estimate_steps(b, REDUCED_MAX_DEPTH) for a, b in neighbor_counts]
    )
    order = streams.create_rng(0, "edges").permutation(len(pairs))
    pair_count = max(1, np.count_nonzero(steps[order].cumsum() <= STEP_BUDGET))
    return [
        pairs[index] for index in np.sort(order[:pair_count])
    ], REDUCED_MAX_DEPTH if max_neighbor_count > REDUCED_MAX_DEPTH else None


@cache
def _estimate_steps(neighbor_count: int, depth: int) -> int:
    """Estimate the kernel steps to search the subsets of `neighbor_count` neighbors, up to size `depth`."""
    return sum(
        STEPS_PER_CALL + min(math.comb(neighbor_count, size) * size * size, STEPS_PER_SIZE) + neighbor_count**2 * size
        for size in range(min(neighbor_count, depth) + 1)
    )
