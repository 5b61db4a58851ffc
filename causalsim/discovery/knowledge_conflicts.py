"""Find background knowledge that the data strongly contradict. The tests are the same for every method."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import cast

import numpy as np

from causalsim.data.summary import DataSummary
from causalsim.discovery.evidence import Evidence, find_deciding_set, get_separating_set
from causalsim.discovery.fit import Fit, KnowledgeConflict
from causalsim.discovery.independence import IndependenceTests, sort_by_correlation
from causalsim.discovery.kernels.skeleton import ADJACENT, Skeleton, find_skeleton
from causalsim.graphs.bitsets import compute_closure, iter_indices
from causalsim.graphs.extension import find_causal_order
from causalsim.graphs.graph import Graph
from causalsim.graphs.knowledge import Constraints
from causalsim.graphs.marks import EndpointMarks
from causalsim.parallel import Progress, pin_progress, run_kernel

# The p-values below which a dependence is strong, and above which it is absent: in the search, and at a triple.
DEPENDENCE_P_VALUE, INDEPENDENCE_P_VALUE, SEPARATION_P_VALUE = 1e-6, 0.01, 0.1
# A required edge conflicts only if the data rule out a partial correlation of this size.
NEGLIGIBLE_CORRELATION = 0.1
# Bounds the cost of this check relative to the score-based methods.
MAX_TEST_DEPTH = 3


def find_knowledge_conflicts(
    fit: Fit, data: DataSummary, progress: Progress, fit_unconstrained: Callable[[], Fit] | None = None
) -> tuple[KnowledgeConflict, ...]:
    """Test each assertion on the covariance less the errors of `fit`, using a skeleton learned without knowledge.

    A search can absorb a wrongly forbidden edge into its error estimates, which then hide the conflict. So a forbidden
    pair that is dependent without errors is tested again under the errors of `fit_unconstrained()`, if that is given.
    """
    if data.constraints is None or not data.constraints.no_arrow.any():
        return ()
    finder = _build_finder(fit, data, progress)
    conflicts = finder.find_conflicts("apart", "required", "direction")
    has_errors = data.to_error_shares(fit.fitted_at, fit.error_model).any()
    if fit_unconstrained and has_errors and finder.constraints.get_forbidden_pairs(hidden=finder.hidden).any():
        error_free = _build_finder(replace(fit, fitted_at=0.0), data, progress)
        if candidates := error_free.find_conflicts("apart") - conflicts:
            conflicts |= candidates & _build_finder(fit_unconstrained(), data, progress).find_conflicts("apart")
    return tuple(sorted(conflicts))


def _build_finder(fit: Fit, data: DataSummary, progress: Progress) -> _ConflictFinder:
    shares = np.minimum(data.to_error_shares(fit.fitted_at, fit.error_model), 0.99)
    tests = IndependenceTests.from_data(data, INDEPENDENCE_P_VALUE, MAX_TEST_DEPTH).without_error(
        shares, calibrated=True
    )
    skeleton = run_kernel(
        partial(find_skeleton, tests.problem, sort_by_correlation(tests.data.correlation)), pin_progress(progress, 1)
    )
    return _ConflictFinder(tests, skeleton, cast(Constraints, tests.data.constraints), fit, pin_progress(progress, 1))


class _ConflictFinder:
    def __init__(
        self, tests: IndependenceTests, skeleton: Skeleton, constraints: Constraints, fit: Fit, progress: Progress
    ) -> None:
        self.tests = tests
        self.skeleton = skeleton
        self.constraints = constraints
        self.graph = fit.graph
        self.progress = progress
        self.hidden, self.names = fit.graph.type == "pag", tests.data.names
        self.adjacent = skeleton.separated == ADJACENT
        marks = EndpointMarks.from_graph(Graph.build_unchecked(fit.graph.edges, self.names, fit.graph.type))
        self.parents, earlier = [0] * len(self.names), 0
        for v in find_causal_order(marks)[0]:
            self.parents[v] = marks.adjacent[v] & earlier & ~marks.far_heads[v]
            earlier |= 1 << v
        self.dependence_cache: dict[tuple[int, int], bool] = {}

    def find_conflicts(self, *claims: str) -> set[KnowledgeConflict]:
        """Return the conflicts of `claims` by name, since the order of the variables depends on the errors."""
        finders = {
            "apart": self.find_dependent_non_edges,
            "required": self.find_negligible_required_edges,
            "direction": self.find_misdirected_edges,
        }
        return {KnowledgeConflict(claim, self.names[a], self.names[b]) for claim in claims for a, b in finders[claim]()}

    def find_dependent_non_edges(self) -> Iterator[tuple[int, int]]:
        """Yield the pairs asserted to be non-adjacent that are strongly dependent given every set tried."""
        for a, b in np.argwhere(self.constraints.get_forbidden_pairs(hidden=self.hidden) & self.adjacent).tolist():
            if self.names[a] < self.names[b] and self._is_strongly_dependent(a, b):
                yield a, b

    def find_negligible_required_edges(self) -> Iterator[tuple[int, int]]:
        """Yield the required edges whose partial correlation given the ancestors is shown to be negligible."""
        for a, b in np.argwhere(self.constraints.required & ~self.adjacent).tolist():
            correlation, p_value = self._test_independence(a, b, self._find_ancestors(a, b))
            if (
                p_value > INDEPENDENCE_P_VALUE
                and abs(correlation) + 1.645 / math.sqrt(self.tests.data.n) < NEGLIGIBLE_CORRELATION
            ):
                yield a, b

    def find_misdirected_edges(self) -> Iterator[tuple[int, int]]:
        """Yield as (from, to) the asserted marks that contradict a clear collider or a clear non-collider."""
        constraints = self.constraints
        for b, neighbors in enumerate(self.adjacent):
            tails = neighbors & (
                constraints.required[b] if self.hidden else constraints.no_arrow[:, b] & ~constraints.no_arrow[b]
            )
            heads = neighbors & constraints.no_arrow[b] & ~constraints.get_forbidden_pairs(hidden=self.hidden)[b]
            if not (tails | heads).any():
                continue
            ends = [v for v in np.flatnonzero(neighbors).tolist() if self._is_strongly_dependent(v, b)]
            verdicts = {(a, c): self._is_collider(a, b, c) for a, c in combinations(ends, 2) if not self.adjacent[a, c]}
            pointing = {end for pair, verdict in verdicts.items() if verdict for end in pair}
            yield from ((b, end) for end in pointing if tails[end])
            for pair, verdict in verdicts.items():
                if verdict is False and all(heads[end] or end in pointing for end in pair):
                    yield from ((end, b) for end in pair if end not in pointing)

    def _is_collider(self, a: int, b: int, c: int) -> bool | None:
        """Return whether b is a collider, or None unless conditioning on b clearly changes the dependence of a and c.

        Among the many sets that the search tried, effects often cancel by chance, so the test given the ancestors
        must agree.
        """
        is_collider, ancestors = b not in get_separating_set(self.skeleton, a, c), self._find_ancestors(a, c, ~(1 << b))
        p_with, p_without = (self._test_independence(a, c, given)[1] for given in (ancestors | {b}, ancestors))
        separating, other = (p_without, p_with) if is_collider else (p_with, p_without)
        return is_collider if separating > SEPARATION_P_VALUE and other < DEPENDENCE_P_VALUE else None

    def _is_strongly_dependent(self, a: int, b: int) -> bool:
        if (pair := (min(a, b), max(a, b))) not in self.dependence_cache:
            sets = [set(find_deciding_set(self.tests, self.skeleton, *pair))]
            if not self.graph.is_adjacent(self.names[a], self.names[b]):
                sets.append(self._find_ancestors(a, b))
            self.dependence_cache[pair] = all(
                self._test_independence(a, b, given)[1] < DEPENDENCE_P_VALUE for given in sets
            )
        return self.dependence_cache[pair]

    def _find_ancestors(self, a: int, b: int, within: int = -1) -> set[int]:
        """Return the ancestors of a and b in one member of the learned class. They separate them if any set does."""
        return set(iter_indices(compute_closure(self.parents, 1 << a | 1 << b, within))) - {a, b}

    def _test_independence(self, a: int, b: int, given: set[int]) -> tuple[float, float]:
        if self.progress:
            self.progress(1.0)
        test = Evidence(self.tests, lambda *_: sorted(given)).test_pair(self.names[a], self.names[b], False)
        return test.correlation, test.p_value
