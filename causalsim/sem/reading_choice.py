"""The readings under which a given graph is tested. It is rejected only if every reading rejects it."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

from causalsim.data.readings import TableReadings
from causalsim.data.summary import DataSummary, Reading
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Names
from causalsim.graphs.knowledge import Knowledge, KnowledgeError
from causalsim.models.constraints import ConstraintValues
from causalsim.sem.fit import GraphFit
from causalsim.sem.inference import FitStatistics


class ReadingFit(NamedTuple):
    """A graph's fit under one reading. `p_value` is NaN if the graph is untestable or the fit did not converge."""

    fit: GraphFit
    statistics: FitStatistics
    p_value: float


def list_readings(
    readings: TableReadings, requested: str, constraints: ConstraintValues, hidden: Names
) -> tuple[Reading, ...]:
    """Return the readings to try for the `requested` one, in order."""
    has_units = _has_units(constraints, hidden)
    if requested in ("latent", "mixed"):
        if has_units:
            raise CausalSimError(f"reading={requested!r} has no units, unlike the script's fixed values and labels.")
        return (cast(Reading, requested),)
    if has_units or requested == "recorded":
        return ("recorded",)
    return readings.candidates[readings.is_dependence_hidden :]


def fit_readings(
    readings: TableReadings,
    candidates: tuple[Reading, ...],
    reliability: Mapping[str, float],
    fit_summary: Callable[[DataSummary], ReadingFit],
    is_accepted: Callable[[ReadingFit], bool],
) -> dict[Reading, ReadingFit]:
    """Fit under each of the `candidates` that allows the `reliability`, and stop at the first accepted fit."""
    fits: dict[Reading, ReadingFit] = {}
    for reading in candidates:
        try:
            summary = readings.summarize(reading).with_knowledge(Knowledge(reliability=reliability))
        except KnowledgeError:
            if not fits and reading == candidates[-1]:
                raise
            continue
        fits[reading] = fit_summary(summary)
        if is_accepted(fits[reading]):
            break
    return fits


def _has_units(constraints: ConstraintValues, hidden: Names) -> bool:
    """Whether the `constraints` depend on the columns' units, unlike zeros and the one value that scales a factor."""
    if any(isinstance(value, str) and count > 1 for value, count in Counter(constraints.values()).items()):
        return True
    sources = Counter(key.source for key, value in constraints.items() if isinstance(value, float) and value)
    return any(count > 1 or name not in hidden for name, count in sources.items())
