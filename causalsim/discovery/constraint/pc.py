"""The PC algorithm (Spirtes and Glymour 1991), in the order-independent form of Colombo and Maathuis (2014)."""

import numpy as np

from causalsim.discovery.constraint.background_knowledge import constrain_skeleton
from causalsim.discovery.constraint.orientation import orient_cpdag, select_colliders, to_named_triples
from causalsim.discovery.constraint.search_result import SearchResult
from causalsim.discovery.evidence import Evidence
from causalsim.discovery.independence import IndependenceTests, sort_by_correlation
from causalsim.discovery.kernels.colliders import TripleVotes, vote_on_triples
from causalsim.discovery.kernels.skeleton import Skeleton, find_skeleton
from causalsim.discovery.options import Colliders
from causalsim.parallel import Progress, run_kernel


def fit_pc(tests: IndependenceTests, colliders: Colliders, progress: Progress) -> SearchResult:
    names, problem, neighbor_order = tests.data.names, tests.problem, sort_by_correlation(tests.data.correlation)
    voting_problem = problem if colliders == "majority" else problem._replace(max_depth=0)

    def search_skeleton(status: np.ndarray) -> tuple[Skeleton, TripleVotes]:
        skeleton = find_skeleton(problem, neighbor_order, status)
        return skeleton, vote_on_triples(voting_problem, skeleton, status)

    skeleton, triple_votes = run_kernel(search_skeleton, progress)
    constrained, triple_votes = constrain_skeleton(
        tests, voting_problem, skeleton, triple_votes, progress, hidden=False
    )
    marks, conflicts = orient_cpdag(constrained, select_colliders(triple_votes, tests.alpha), tests.data.constraints)
    graph = marks.to_graph(names, "---", tests.data.columns)
    return SearchResult(
        graph, to_named_triples(conflicts, names), Evidence.from_skeleton(tests, skeleton), skeleton.depth_limited
    )
