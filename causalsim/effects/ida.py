"""The possible total effects in the Markov equivalence class that a CPDAG, MAG or PAG represents."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from causalsim import limits
from causalsim.data.inputs import Data, as_effect_query
from causalsim.data.matching import rename_to_nodes
from causalsim.effects.error_correction import Reliabilities, match_reliabilities
from causalsim.effects.estimators import ESTIMATE_COLUMNS, estimate_adjustment_sets
from causalsim.graphs.adjustment import find_adjustment_set
from causalsim.graphs.arguments import GraphLike, resolve_hidden
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.marks import EndpointMarks
from causalsim.graphs.possible_paths import find_possible_descendants
from causalsim.stats.delta_method import ConfidenceSet

NO_EFFECT = ConfidenceSet(0.0, 0.0, 0.0)


class EffectRange(NamedTuple):
    """The range of the total effects that an equivalence class allows.

    Attributes
    ----------
    low, high
        The least and the greatest estimate, which are infinite where there is no bound.
    table
        One row for each possibility: the adjustment set `given`, or None where the treatment is no cause of the
        outcome; and the `slope`, with its 95% confidence interval from `low` to `high`. The other columns are as
        in `recover_effect`.
    reason
        One sentence that explains the range.
    """

    low: float
    high: float
    table: pd.DataFrame
    reason: str


def effect_range(
    graph: GraphLike,
    data: Data,
    treatment: str,
    outcome: str,
    *,
    reliability: Reliabilities = frozendict(),
    progress: Callable[[float], object] = lambda share: None,
) -> EffectRange:
    """Estimate the total effects that the members of a Markov equivalence class allow.

    If one adjustment set is valid in the whole class, there is one estimate. Otherwise a CPDAG gives one for each
    possible parent set of the treatment (IDA: Maathuis, Kalisch and Bühlmann 2009), and a MAG or PAG gives no bound.

    Parameters
    ----------
    graph
        A CPDAG, MAG or PAG, or a `Diagram` of one, whose hidden nodes are never adjusted for. The DAG of a `Model`
        determines its effect, so use `recover_effect` for it.
    data
        A DataFrame, a 2-D array, the result of `prepare`, or a `Covariance`.
    treatment, outcome
        The names of the two nodes.
    reliability
        True variance over measured variance by name, as in `estimate_effect`.
    progress
        A callback that receives the completed fraction. An exception that it raises stops the work.

    Returns
    -------
    EffectRange
        The least and the greatest estimate, with a table of all of them.

    Examples
    --------
    >>> import causalsim as cs
    >>> data = cs.Covariance(cs.Model(cs.Graph.parse("X --> Y"), {("X", "Y"): 2.0}).covariance(), 500)
    >>> result = cs.effect_range(cs.Graph.parse("X --- Y"), data, "X", "Y")
    >>> result.low, round(result.high, 6)
    (0.0, 2.0)
    >>> cs.effect_range(cs.Graph.parse("X o-o Y"), data, "X", "Y")[:2]
    (-inf, inf)
    """
    graph, hidden = resolve_hidden(graph, purpose="A range of effects")
    graph.require_type("cpdag", "mag", "pag", purpose="A range of effects")
    data, (treatment, outcome, _) = rename_to_nodes(graph, data), as_effect_query(treatment, outcome)
    reliability = match_reliabilities(reliability, data)
    sets, reason = list_adjustment_sets(graph, treatment, outcome, hidden)
    estimates = estimate_adjustment_sets(
        data, treatment, outcome, [given for given in sets if given is not None], progress, reliability
    )
    rows = [(given, *(NO_EFFECT if given is None else estimates[given])) for given in sets]
    table = pd.DataFrame(rows, columns=["given", *ConfidenceSet._fields])[["given", *ESTIMATE_COLUMNS]]
    table = table.drop(columns=["gap", "agreement_p_value"]).sort_values("slope", kind="stable", ignore_index=True)
    if failure := next((estimate.failure for estimate in estimates.values() if estimate.failure), ""):
        return EffectRange(-math.inf, math.inf, table, f"{reason} Under one adjustment set, {failure}.")
    low, high = (float(table.slope.min()), float(table.slope.max())) if rows else (-math.inf, math.inf)
    return EffectRange(low, high, table, reason)


def list_adjustment_sets(
    graph: Graph, treatment: str, outcome: str, hidden: Names = ()
) -> tuple[list[tuple[str, ...] | None], str]:
    """Return the distinct sets of `effect_range`, with None for no effect, and its reason. No set means no bound."""
    common_set = find_adjustment_set(graph, treatment, outcome, hidden=hidden, kind="optimal")
    x, y = graph.index[treatment], graph.index[outcome]
    affected, is_amenable = find_possible_descendants(graph, 1 << x, 1 << y)
    sets: list[tuple[str, ...] | None] = []
    if not affected:
        sets, reason = [None], f"In no graph of this class does {treatment} cause {outcome}."
    elif common_set is not None:
        sets, reason = [common_set], "One adjustment set holds in every graph of this class."
    elif graph.type == "cpdag":
        parent_sets = list(islice(_enumerate_parent_sets(graph, x), limits.CLASS_ORIENTATIONS + 1))
        limits.check_size("ways to direct the treatment's edges", len(parent_sets), limits.CLASS_ORIENTATIONS)
        marks = EndpointMarks.from_graph(graph)
        forward = [adjacent & ~heads for adjacent, heads in zip(marks.adjacent, marks.heads, strict=True)]
        for parents in parent_sets:
            sets.append(graph.get_names(parents) if compute_closure(forward, 1 << x, ~parents) >> y & 1 else None)
        reason = f"The class leaves open which way the edges at {treatment} point."
        if any(name in hidden for given in sets for name in given or ()):
            sets, reason = [], f"A parent of {treatment} may be hidden, so the parents cannot be adjusted for."
    elif is_amenable:
        reason = "No adjustment set holds in every graph of this class."
    else:
        reason = (
            f"A hidden cause of any strength may lie behind the first edge on a path from {treatment} to {outcome}."
        )
    return list(dict.fromkeys(sets)), reason


def _enumerate_parent_sets(graph: Graph, x: int) -> Iterator[int]:
    """Yield each parent set of `x` that creates no new collider and no directed triangle (Fang and He 2020)."""
    adjacency = graph.adjacency
    undirected = adjacency.undirected[x]

    def enumerate_cliques(clique: int, candidates: int) -> Iterator[int]:
        yield clique
        for v in iter_indices(candidates):
            yield from enumerate_cliques(clique | 1 << v, candidates & adjacency.adjacent[v] & ((1 << v) - 1))

    for clique in enumerate_cliques(0, undirected):
        if not compute_union(adjacency.parents, clique) & (undirected & ~clique | adjacency.children[x]):
            yield adjacency.parents[x] | clique
