"""The conditional independence test that decided each pair's adjacency, recomputed on request."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from causalsim.discovery.fit import PairTest
from causalsim.discovery.independence import IndependenceTests
from causalsim.discovery.kernels.skeleton import ADJACENT, Skeleton
from causalsim.discovery.kernels.subsets import (
    BEST,
    NOT_FOUND,
    Query,
    allocate_workspace,
    compute_marginal_statistic,
    find_separating_set,
)

STEPS_PER_SIZE = 300_000


@dataclass(frozen=True, eq=False)
class Evidence:
    """`get_conditioning_set(i, j)` returns the set of a pair's deciding test, as indices into `tests.data.names`."""

    tests: IndependenceTests
    get_conditioning_set: Callable[[int, int], list[int]]

    @classmethod
    def from_skeleton(cls, tests: IndependenceTests, skeleton: Skeleton) -> Self:
        return cls(tests, partial(find_deciding_set, tests, skeleton))

    def test_pair(self, a: str, b: str, adjacent: bool) -> PairTest:
        names, r = self.tests.data.names, self.tests.data.correlation
        pair = i, j = sorted((names.index(a), names.index(b)))
        given = self.get_conditioning_set(i, j)
        statistic, _ = _minimize_statistic(self.tests, i, j, np.array(given), len(given))
        cross_correlation = r[np.ix_(given, pair)]
        (vi, cij), (_, vj) = r[np.ix_(pair, pair)] - cross_correlation.T @ np.linalg.solve(
            r[np.ix_(given, given)], cross_correlation
        )
        correlation = float(cij / np.sqrt(vi * vj)) if min(vi, vj) > 0 else np.nan
        p_value = self.tests.compute_p_value(min(statistic, 1 - 1e-15), len(given))
        return PairTest(a, b, adjacent, tuple(sorted(names[k] for k in given)), correlation, p_value)


def get_separating_set(skeleton: Skeleton, i: int, j: int) -> list[int]:
    offset, pool = skeleton.separated[i, j], skeleton.pool
    return list(pool[offset + 1 : offset + 1 + pool[offset]].tolist())


def find_deciding_set(tests: IndependenceTests, skeleton: Skeleton, i: int, j: int) -> list[int]:
    """The set that removed the edge, or else the set of either end's neighbours with the highest p-value."""
    if skeleton.separated[i, j] != ADJACENT:
        return get_separating_set(skeleton, i, j)
    candidates = []
    for end in (i, j):
        neighbors = np.setdiff1d(np.flatnonzero(skeleton.separated[end] == ADJACENT), [i, j])
        for size in range(min(len(neighbors), tests.problem.max_depth) + 1):
            statistic, given = _minimize_statistic(tests, i, j, neighbors, size)
            if statistic < 1:
                candidates.append((tests.compute_z(statistic, size), given))
    return min(candidates, default=(0, []))[1]


def improves_separation(tests: IndependenceTests, i: int, j: int, given: list[int], added: int) -> bool:
    """Whether i and j are nearer to independence once `added` joins `given`. False if that exceeds the depth limit."""
    if len(given) >= tests.problem.max_depth:
        return False
    before, after = (
        _minimize_statistic(tests, i, j, np.array(members), len(members))[0]
        / tests.problem.critical_values[len(members)]
        for members in (given, [*given, added])
    )
    return bool(after < before)


def _minimize_statistic(
    tests: IndependenceTests, i: int, j: int, candidates: np.ndarray, size: int
) -> tuple[float, list[int]]:
    """Return the lowest statistic over sets of `size`, and its set. The search stops after `STEPS_PER_SIZE` steps."""
    if not size:
        return compute_marginal_statistic(tests.problem, i, j), []
    space, status = allocate_workspace(len(candidates), size, 0), np.array([0.0, STEPS_PER_SIZE, 0.0])
    query = Query(BEST, i, j, size, len(candidates), 1.0, 1.0)
    statistic = find_separating_set(tests.problem, query, candidates.astype(np.int32), space, status)
    return statistic, space.found.tolist() if statistic < NOT_FOUND else []
