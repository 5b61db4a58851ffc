"""Apply background knowledge to a learned skeleton: add the required edges and remove the forbidden ones."""

from dataclasses import replace
from functools import partial

import numpy as np

from causalsim.discovery.evidence import find_deciding_set
from causalsim.discovery.independence import IndependenceTests
from causalsim.discovery.kernels.colliders import TripleVotes, vote_on_triples
from causalsim.discovery.kernels.skeleton import ADJACENT, Skeleton
from causalsim.discovery.kernels.subsets import Problem
from causalsim.parallel import Progress, run_kernel


def constrain_skeleton(
    tests: IndependenceTests,
    voting_problem: Problem,
    skeleton: Skeleton,
    triple_votes: TripleVotes,
    progress: Progress,
    *,
    hidden: bool,
) -> tuple[Skeleton, TripleVotes]:
    """Return the constrained skeleton and its triple votes.

    A removed edge gets the conditioning set with the highest p-value as its separating set. The empty set would make a
    collider of every common neighbor.
    """
    if (constraints := tests.data.constraints) is None:
        return skeleton, triple_votes
    separated, pool = skeleton.separated.copy(), skeleton.pool.tolist()
    separated[constraints.required | constraints.required.T] = ADJACENT
    removed = constraints.get_forbidden_pairs(hidden=hidden) & (separated == ADJACENT)
    unlimited_tests = replace(tests, max_depth=None)
    for i, j in np.argwhere(np.triu(removed)).tolist():
        if progress:
            progress(1.0)
        given = find_deciding_set(unlimited_tests, skeleton, i, j)
        separated[i, j] = separated[j, i] = len(pool)
        pool += [len(given), *given]
    if np.array_equal(separated, skeleton.separated):
        return skeleton, triple_votes
    skeleton = Skeleton(separated, np.array(pool, np.int32), skeleton.depth_limited)
    return skeleton, run_kernel(partial(vote_on_triples, voting_problem, skeleton), progress)
