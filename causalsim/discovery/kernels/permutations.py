"""The sparsest permutation (Raskutti and Uhler 2018), found exactly by dynamic programming over subsets."""

import numpy as np

from causalsim.discovery.kernels.compilation import (
    compile_kernel,
)
from causalsim.parallel import DONE, LIMIT, STEPS

# The maximum cost of an omitted edge. Their total is below the cost of one edge, so they only break ties.
TIE_BREAK = 1e-3
# 1 for the edge, plus 1000, which exceeds any edge count and is removed by a modulo.
FORBIDDEN_COST = 1001.0


@compile_kernel
def find_sparsest_order(
    r: np.ndarray, critical_values: np.ndarray, later: np.ndarray, forbidden: np.ndarray, status: np.ndarray
) -> tuple[int, np.ndarray]:
    """Return the minimum edge count over all orders, and an order that attains it.

    Under an order, u --> v when they are dependent given all other predecessors of v. So one subset's precision matrix
    gives the cost of each member as its last. A subset's matrix extends that of the subset without its lowest bit.
    Among equally sparse orders, the one that omits the least dependence is chosen.

    The bit set `later[v]` must come after v. `forbidden[u, v]` is 0 if u --> v is allowed, and otherwise the cost of
    needing it: 1 like any edge, or FORBIDDEN_COST. It counts as an edge, and ties go to the weakest such dependence.
    """
    p = len(r)
    cost, last = np.empty(1 << p, np.float64), np.empty(1 << p, np.int32)
    precision, members = np.empty((p + 1, p, p), np.float64), np.empty(p, np.int64)
    slopes, inverse, size = np.empty(p, np.float64), np.empty(p, np.float64), 0
    cost[0] = 0
    for subset in range(1, 1 << p):
        status[STEPS] += size * size
        if status[STEPS] > status[LIMIT]:
            return 0, members
        new = 0
        while not subset >> new & 1:
            new += 1
        size -= new
        members[size], before, after, variance = new, precision[size], precision[size + 1], r[new, new]
        for a in range(size):
            total = 0.0
            for b in range(size):
                total += before[a, b] * r[new, members[b]]
            slopes[a] = total
            variance -= total * r[new, members[a]]
        for a in range(size):
            scaled = slopes[a] / variance
            for b in range(size):
                after[a, b] = before[a, b] + scaled * slopes[b]
            after[a, size] = after[size, a] = -scaled
        after[size, size] = 1 / variance
        size += 1
        for a in range(size):
            inverse[a] = 1 / after[a, a]
        cost[subset], last[subset] = np.inf, 0
        scale = 1 / critical_values[max(size - 2, 0)]
        for a in range(size):
            total = cost[subset ^ 1 << members[a]]
            if total >= cost[subset] or later[members[a]] & subset:
                continue
            for b in range(size):
                ratio = after[a, b] ** 2 * inverse[a] * inverse[b] * scale
                if ratio > 1 and forbidden[members[b], members[a]]:
                    total += forbidden[members[b], members[a]] + TIE_BREAK * ratio / scale
                else:
                    total += 0.0 if a == b else 1.0 if ratio > 1 else TIE_BREAK * ratio
            if total < cost[subset]:
                cost[subset], last[subset] = total, members[a]
        status[DONE] = subset / len(cost)
    subset = len(cost) - 1
    for position in range(p - 1, -1, -1):
        members[position] = last[subset]
        subset ^= 1 << members[position]
    return int(cost[-1] % (FORBIDDEN_COST - 1)), members
