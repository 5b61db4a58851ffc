"""An effect whose graph was discovered from the same data, with the uncertainty of that search."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import pandas as pd

from causalsim.data.inputs import Data, Table, as_effect_query, as_table
from causalsim.data.validation import find_column_positions
from causalsim.discovery import stability
from causalsim.effects.error_correction import CORRECTION_PREFIX
from causalsim.effects.estimators import estimate_adjustment_sets
from causalsim.effects.ida import NO_EFFECT, list_adjustment_sets
from causalsim.effects.samples import merge_notes
from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.graph import Graph
from causalsim.stats.number_format import format_number

# One limit in this many is dropped at each end. Selected on other seeds than benchmarks/discovered_effects.py reports.
RESAMPLES_PER_DROPPED_LIMIT = 8


class DiscoveredEffect(NamedTuple):
    """The result of `Bootstrap.estimate_effect`. It prints as its `summary`.

    Attributes
    ----------
    low, high
        The limits of the interval, which are infinite where the data do not tell.
    table
        One row for each resampled graph: the `low` and `high` of the effects that it allows, and the `reason`.
    summary
        The interval in words.
    notes
        One sentence for each assumption that these data made necessary, such as that of dropping incomplete rows.
    """

    low: float
    high: float
    table: pd.DataFrame
    summary: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<DiscoveredEffect: {self}>"

    def __str__(self) -> str:
        return self.summary


class Bootstrap(stability.Bootstrap):
    """A bootstrap that keeps its data, and so can estimate effects."""

    _data: Table | None = None

    def estimate_effect(
        self, treatment: str, outcome: str, *, progress: Callable[[float], object] = lambda share: None
    ) -> DiscoveredEffect:
        """Return the interval, from `low` to `high`, that allows for the uncertainty of the search."""
        if self._data is None:
            raise CausalSimError("This Bootstrap has no data. Use the result of cs.bootstrap itself, not a copy.")
        return estimate_discovered_effect(self, self._data, treatment, outcome, progress=progress)


@wraps(stability.bootstrap, assigned=["__doc__"])
def bootstrap(data: Data, *arguments: Any, **keywords: Any) -> Bootstrap:
    resamples = stability.bootstrap(data, *arguments, **keywords)
    result = Bootstrap(*resamples)
    vars(result).update(vars(resamples), _data=as_table(data))
    return result


def estimate_discovered_effect(
    resamples: stability.Bootstrap,
    data: Table,
    x: str,
    y: str,
    *,
    progress: Callable[[float], object] = lambda share: None,
) -> DiscoveredEffect:
    """Span the 95% intervals that the resampled graphs give on all of `data`, less the most extreme limits.

    Each graph's estimates are corrected for the measurement error that it was found under.
    """
    x, y, _ = as_effect_query(x, y)
    find_column_positions(resamples.graphs[0].nodes, [x, y])
    rows, notes, graph_count = list[tuple[float, float, str]](), list[str](), len(resamples.graphs)

    def report_progress(share: float) -> None:
        progress(len(rows) / graph_count)

    for graph, reliability in zip(resamples.graphs, resamples.reliabilities, strict=True):
        sets, reason = _list_sets(graph, x, y)
        adjusted = [given for given in sets if given is not None]
        report_progress(0.0)
        estimates = estimate_adjustment_sets(data, x, y, adjusted, report_progress, reliability)
        allowed = [*estimates.values(), *[NO_EFFECT] * (None in sets)]
        # Where the arms do not overlap, the estimate is of another quantity than the effect.
        if failed := next((estimate for estimate in allowed if estimate.failure or estimate.overlap), None):
            allowed, reason = [], f"Under one adjustment set, {failed.failure or 'the arms do not overlap'}."
        low = min((estimate.low for estimate in allowed), default=-math.inf)
        rows.append((low, max((estimate.high for estimate in allowed), default=math.inf), reason))
        notes += [note for estimate in allowed for note in estimate.notes if not note.startswith(CORRECTION_PREFIX)]
    table = pd.DataFrame(rows, columns=["low", "high", "reason"])
    dropped_count = graph_count // RESAMPLES_PER_DROPPED_LIMIT
    low, high = float(sorted(table.low)[dropped_count]), float(sorted(table.high)[-1 - dropped_count])
    if mismeasured := sorted({name for reliability in resamples.reliabilities for name in reliability}):
        notes.append(f"Estimates are corrected for the known or estimated error in {format_list(mismeasured, 4)}.")
    if nominal := [str(name) for name in data.columns if str(name) not in resamples.graphs[0].nodes]:
        notes.append(f"No estimate adjusts for {format_list(nominal, 4)}, since discovery leaves out nominal columns.")
    if resamples.graphs[0].type == "cpdag":
        notes.append("This method assumes that no confounder is hidden, and the interval does not allow for one.")
    if not dropped_count:
        notes.append(
            f"Fewer than {RESAMPLES_PER_DROPPED_LIMIT} resamples can understate the uncertainty of the search."
        )
    return DiscoveredEffect(low, high, table, _describe_interval(low, high, table, x, y), merge_notes(notes))


def _list_sets(graph: Graph, x: str, y: str) -> tuple[list[tuple[str, ...] | None], str]:
    try:
        return list_adjustment_sets(graph, x, y)
    except CausalSimError as error:  # Conflicting tests can give a graph that no DAG has, or one with selection edges.
        return [], str(error)


def _describe_interval(low: float, high: float, table: pd.DataFrame, x: str, y: str) -> str:
    graphs = f"of {len(table):,} resampled graph{'s' * (len(table) > 1)}"
    if math.isinf(high - low):
        unbounded_count = (table.high - table.low == math.inf).sum()
        return f"The data do not tell the effect of {x} on {y}: it has no bound in {unbounded_count:,} {graphs}."
    zero_count = ((table.low == 0) & (table.high == 0)).sum()
    if low == high == 0:
        return f"The search finds no effect of {x} on {y}: it is no cause in {zero_count:,} {graphs}."
    return (
        f"Allowing for the uncertainty of the search, the effect of {x} on {y} lies between {format_number(low)} and "
        f"{format_number(high)}." + f" It is no cause in {zero_count:,} {graphs}." * bool(zero_count)
    )
