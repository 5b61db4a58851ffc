"""Edge orientation for PC and FCI.

In a finite sample, the colliders that the tests indicate may be consistent with no graph. So they select one DAG or MAG
on the skeleton, and the result is its Markov equivalence class. Each triple at which that graph departs from the tests
is a conflict. Background knowledge takes precedence over the tests; `with_knowledge` later adds its marks to the class.
"""

import math
from collections.abc import Iterable, Sequence

from causalsim.discovery.evidence import get_separating_set, improves_separation
from causalsim.discovery.independence import IndependenceTests
from causalsim.discovery.kernels.colliders import COLUMN_COUNT, FIXED_POINT_SCALE, NOT_COMPARED, TripleVotes
from causalsim.discovery.kernels.skeleton import ADJACENT, Skeleton
from causalsim.graphs.bitsets import iter_indices
from causalsim.graphs.extension import build_dag_marks, compute_mag_arrowheads, find_causal_order, split_undirected_part
from causalsim.graphs.knowledge import Constraints
from causalsim.graphs.knowledge_orientation import ConstraintMasks, to_row_masks
from causalsim.graphs.marks import EndpointMarks
from causalsim.graphs.pag import apply_arrowhead_rules, compute_pag_marks
from causalsim.stats.dependence import compute_critical_z

type Triple = tuple[int, int, int]

# The prior odds that a tied triple is a collider, in a graph with no known non-collider. With k of them, the
# odds are divided by (1 + k) ** PRIOR_DECAY_EXPONENT.
COLLIDER_PRIOR_ODDS, PRIOR_DECAY_EXPONENT = 7.0, 1.5


def orient_cpdag(
    skeleton: Skeleton, colliders: list[Triple], constraints: Constraints | None
) -> tuple[EndpointMarks, list[Triple]]:
    """The marks of a CPDAG, and its conflicts."""
    adjacent, later = to_row_masks(skeleton.separated == ADJACENT), list[int]()
    if constraints:
        assertions = ConstraintMasks.from_constraints(constraints)
        adjacent, later = assertions.remove_cyclic_edges(adjacent)
        colliders = [(a, b, c) for a, b, c in colliders if adjacent[b] >> a & adjacent[b] >> c & 1]
    marks = assertions.build_marks(adjacent, hidden=False) if constraints else EndpointMarks(adjacent)
    for a, b, c in colliders:
        if (ends := (1 << a | 1 << c) & ~marks.heads[b]) and marks.can_be_parents(ends, b):
            marks.set_parents(ends, b)
    order, is_consistent = find_causal_order(marks, later)
    if constraints or not is_consistent:
        marks = build_dag_marks(marks.adjacent, order)
    conflicts = _find_conflicts(marks, colliders)
    marks.propagate_orientations(marks.orient_edge)
    return marks, conflicts


def orient_pag(
    tests: IndependenceTests,
    skeleton: Skeleton,
    colliders: list[Triple],
    constraints: Constraints | None,
    *,
    selection: bool = False,
) -> tuple[EndpointMarks, list[Triple]]:
    """The marks of a PAG, and its conflicts."""
    marks, conflicts = _find_closest_pag(tests, skeleton, colliders, None, selection)
    # Under knowledge the rules are incomplete, so use it only if the unconstrained PAG violates it.
    if constraints and not (assertions := ConstraintMasks.from_constraints(constraints)).is_consistent_with_pag(marks):
        return _find_closest_pag(tests, skeleton, colliders, assertions, selection)
    return marks, conflicts


def _find_closest_pag(
    tests: IndependenceTests,
    skeleton: Skeleton,
    unshielded_colliders: list[Triple],
    assertions: ConstraintMasks | None,
    selection: bool,
) -> tuple[EndpointMarks, list[Triple]]:
    adjacent, colliders = to_row_masks(skeleton.separated == ADJACENT), list(unshielded_colliders)
    later = assertions.later if assertions else []

    def is_collider(d: int, a: int, b: int, c: int) -> bool:
        # Smaller sets are tested first, so the set may omit a non-collider for lack of power.
        given = get_separating_set(skeleton, d, c)
        if is_excluded := b not in given and not improves_separation(tests, d, c, given, b):
            colliders.append((a, b, c))
        return is_excluded

    def find_closest_mag(marks: EndpointMarks) -> tuple[list[int], bool]:
        marks, undirected = split_undirected_part(marks) if selection else (marks, 0)
        order, is_consistent = find_causal_order(marks, later)
        return compute_mag_arrowheads(marks, sorted(order, key=lambda v: not undirected >> v & 1)), is_consistent

    marks = _mark_colliders(adjacent, colliders, assertions)
    apply_arrowhead_rules(marks, is_collider)
    heads, is_consistent = ([], False) if _find_conflicts(marks, colliders) else find_closest_mag(marks)
    if not is_consistent:
        # The rules propagated a false arrowhead, so build the MAG from the tested colliders alone.
        heads, _ = find_closest_mag(_mark_colliders(adjacent, colliders, assertions))
    marks = compute_pag_marks(adjacent, heads, selection=selection)
    return marks, _find_conflicts(marks, colliders)


def to_named_triples(triples: Iterable[Triple], names: Sequence[str]) -> tuple[tuple[str, str, str], ...]:
    return tuple(sorted({(min(names[a], names[c]), names[b], max(names[a], names[c])) for a, b, c in triples}))


def select_colliders(triple_votes: TripleVotes, alpha: float) -> list[Triple]:
    """Return the triples that the tests indicate are colliders, in decreasing order of support.

    Over two thirds of the votes are decisive. With few rows, sets that contain a collider b pass for lack of power. So
    if the ends of a tied triple are marginally independent, the posterior odds of the empty set against {b} decide.
    Known non-colliders lower the prior odds: a graph with many also has some whose ends are too weakly correlated.
    Any other triple stays undirected, unless one of its edges already points at the middle node. The other must then
    point in or out, so the weighted vote decides.
    """
    # A statistic over its critical value, times the critical z², approximates −2 log of the likelihood ratio.
    log_prior_odds = math.log(COLLIDER_PRIOR_ODDS / (1 + triple_votes.noncollider_count) ** PRIOR_DECAY_EXPONENT)
    scale = compute_critical_z(alpha) ** 2 / (2 * FIXED_POINT_SCALE)
    decisive, ambiguous, rows = [], [], triple_votes.entries.reshape(-1, COLUMN_COUNT).tolist()
    for margin, weighted_margin, against, a, b, c, change in sorted(rows, reverse=True):
        if margin > against or (change != NOT_COMPARED and scale * change + log_prior_odds > 0):
            decisive.append((a, b, c))
        elif weighted_margin > 0:
            ambiguous.append((a, b, c))
    if not ambiguous:
        return decisive
    arrows = {(end, b) for a, b, c in decisive for end in (a, c)}
    return decisive + [(a, b, c) for a, b, c in ambiguous if (a, b) in arrows or (c, b) in arrows]


def _mark_colliders(adjacent: list[int], colliders: list[Triple], assertions: ConstraintMasks | None) -> EndpointMarks:
    marks = EndpointMarks(adjacent)
    if assertions:
        marks = assertions.build_marks(adjacent, hidden=True)
        colliders = [(a, b, c) for a, b, c in colliders if not marks.tails[b] & (1 << a | 1 << c)]
    for end, b in {(end, b) for a, b, c in colliders for end in (a, c)}:
        marks.set_arrowhead(end, b)
    return marks


def _find_conflicts(marks: EndpointMarks, colliders: list[Triple]) -> list[Triple]:
    """Return the `colliders` that `marks` lacks, and the unshielded colliders of `marks` that are not among them."""
    heads, adjacent, expected = marks.heads, marks.adjacent, set(colliders)
    conflicts = [(a, b, c) for a, b, c in colliders if not heads[b] >> a & heads[b] >> c & 1]
    for b, remaining in enumerate(heads):
        while remaining & remaining - 1:
            c = remaining.bit_length() - 1
            remaining ^= 1 << c
            for a in iter_indices(remaining & ~adjacent[c]):
                if (a, b, c) not in expected:
                    conflicts.append((a, b, c))
    return conflicts
