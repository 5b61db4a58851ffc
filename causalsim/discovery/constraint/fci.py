"""The FCI algorithm (Spirtes et al. 2000), with the complete orientation rules of Zhang (2008)."""

from functools import partial

from causalsim.discovery.constraint.background_knowledge import constrain_skeleton
from causalsim.discovery.constraint.orientation import orient_pag, select_colliders, to_named_triples
from causalsim.discovery.constraint.search_result import SearchResult
from causalsim.discovery.evidence import Evidence
from causalsim.discovery.independence import IndependenceTests, sort_by_correlation
from causalsim.discovery.kernels.possible_dsep import find_pag_skeleton
from causalsim.discovery.options import Selection
from causalsim.errors import SelectionError
from causalsim.parallel import Progress, run_kernel


def fit_fci(tests: IndependenceTests, selection: Selection, progress: Progress) -> SearchResult:
    if selection == "possible" and tests.data.constraints:
        raise SelectionError(
            "FCI cannot use knowledge while it allows for selection: an arrowhead then also says that a variable has "
            "no effect on which rows were kept, and the knowledge does not say that."
        )

    search_skeleton = partial(find_pag_skeleton, tests.problem, sort_by_correlation(tests.data.correlation))
    names, (skeleton, triple_votes) = tests.data.names, run_kernel(search_skeleton, progress)
    constrained, triple_votes = constrain_skeleton(tests, tests.problem, skeleton, triple_votes, progress, hidden=True)
    triples = select_colliders(triple_votes, tests.alpha)
    marks, conflicts = orient_pag(
        tests, constrained, triples, tests.data.constraints, selection=selection == "possible"
    )
    graph = marks.to_graph(names, "o-o", tests.data.columns)
    return SearchResult(
        graph, to_named_triples(conflicts, names), Evidence.from_skeleton(tests, skeleton), skeleton.depth_limited
    )
