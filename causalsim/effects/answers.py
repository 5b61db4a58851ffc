"""What a graph of any type and a table say about one effect, for `causalsim check` and the Your data page."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from causalsim.data.inputs import Table, as_effect_query
from causalsim.effects.error_correction import Reliabilities
from causalsim.effects.estimators import apply_strategy, build_result_table, estimate_strategies
from causalsim.effects.ida import effect_range
from causalsim.effects.samples import merge_notes
from causalsim.effects.strategies import IdentificationStrategy
from causalsim.graphs.graph import Graph, Names
from causalsim.models.diagram import Diagram
from causalsim.stats.number_format import format_number
from causalsim.stats.propensity import Overlap


class EffectAnswer(NamedTuple):
    """A `summary` in words, and the `table` of `effect_range` if it `is_range`, or else that of `recover_effect`.

    Where the summary gives one estimate, `strategy` is its strategy. `overlap` describes arms that do not overlap.
    """

    summary: str
    table: pd.DataFrame
    is_range: bool = False
    strategy: IdentificationStrategy | None = None
    notes: tuple[str, ...] = ()
    overlap: Overlap | None = None


def answer_effect_query(
    graph: Graph,
    data: Table,
    x: str,
    y: str,
    hidden: Names = (),
    *,
    reliability: Reliabilities = frozendict(),
    progress: Callable[[float], object] = lambda share: None,
) -> EffectAnswer:
    """Estimate the effect of `x` on `y` as the type of `graph` allows. The columns of `data` are named as its nodes."""
    x, y, _ = as_effect_query(x, y)
    if graph.type not in ("dag", "admg"):
        return _answer_for_class(graph, data, x, y, hidden, reliability, progress)
    estimates = estimate_strategies(graph, data, x, y, hidden=hidden, reliability=reliability)
    table, valid = build_result_table(estimates), [strategy for strategy in estimates if strategy.valid]
    if y not in graph.descendants(x):
        return EffectAnswer(f"In this graph {x} does not cause {y}, so the effect is 0 by assumption.", table)
    if not valid:
        summary = f"In this graph the effect of {x} on {y} is not identified: a regression only shows association."
        return EffectAnswer(summary, table)
    strategy = min(valid, key=lambda strategy: bool(estimates[strategy].failure))
    estimate = estimates[strategy]
    summary = _describe_estimate(estimate, strategy, x, y)
    return EffectAnswer(summary, table, False, strategy, estimate.notes, estimate.overlap)


def _answer_for_class(
    graph: Graph,
    data: Table,
    x: str,
    y: str,
    hidden: Names,
    reliability: Reliabilities,
    progress: Callable[[float], object],
) -> EffectAnswer:
    low, high, table, reason = effect_range(
        Diagram(graph, hidden=hidden), data, x, y, reliability=reliability, progress=progress
    )
    graph_type, notes = graph.type.upper(), merge_notes(note for notes in table.notes for note in notes)
    if len(table) == 1 and table.given[0] is not None:
        # The table does not hold the overlap.
        strategy = IdentificationStrategy("", given=table.given[0])
        estimate = apply_strategy(data, x, y, strategy, reliability=reliability)
        summary = f"{_describe_estimate(estimate, strategy, x, y)} {reason}"
        return EffectAnswer(summary, table, True, strategy, notes, estimate.overlap)
    if math.isinf(low):
        summary = f"This {graph_type} gives no bound on the effect of {x} on {y}."
    elif len(table) > 1:
        summary = f"This {graph_type} allows effects of {x} on {y} from {format_number(low)} to {format_number(high)}."
    else:
        summary = f"Under this {graph_type} the effect of {x} on {y} is 0."
    return EffectAnswer(f"{summary} {reason}", table, True, None, notes)


def _describe_estimate(estimate: Any, strategy: IdentificationStrategy, x: str, y: str) -> str:
    if estimate.failure:
        return f"The data give no estimate of the effect of {x} on {y} by {strategy}: {estimate.failure}."
    result = f"is {format_interval(estimate)}, by {strategy}"
    if estimate.overlap:
        return (
            f"The two arms of {x} do not overlap enough for an average effect. In the {estimate.row_count:,} rows that "
            f"can be compared, the effect on {y} {result} ({estimate.estimator})."
        )
    return f"The {estimate.estimand} of {x} on {y} {result} ({estimate.estimator}, {estimate.row_count:,} rows)."


def format_interval(row: Any) -> str:
    """Format the slope and the confidence set of a `ConfidenceSet`, or of a table's row with its fields."""
    if math.isnan(row.slope):
        return f"no answer: {row.failure}"
    if row.gap:
        bounds = f"below {format_number(row.gap[0])} or above {format_number(row.gap[1])}"
    else:
        bounds = "any value" if math.isinf(row.low) else f"{format_number(row.low)} to {format_number(row.high)}"
    return f"{format_number(row.slope)} ({bounds})"


def describe_linear_misfit(
    data: Table, x: str, y: str, given: tuple[str, ...], slope: float, reliability: Reliabilities = frozendict()
) -> str:
    """Return why the least-squares `slope` of `sensitivity` is not the adjusted effect, or "" if they agree."""
    estimate = apply_strategy(data, x, y, IdentificationStrategy("", given=given), reliability=reliability)
    if estimate.overlap or estimate.failure:
        reason = "extrapolates to rows that cannot be compared"
    elif not estimate.covers(slope):
        reason = f"a flexible adjustment contradicts with {format_interval(estimate)}"
    else:
        return ""
    return f"A sensitivity analysis uses the straight line's slope, {format_number(slope)}, which {reason}."
