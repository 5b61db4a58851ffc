"""The score columns of one run: the built-in scores, and the user's metrics."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from causalsim import limits
from causalsim.errors import CausalSimError, format_value
from causalsim.experiments.axes import MAX_LABEL_LENGTH
from causalsim.experiments.imported_method import ImportedMethod
from causalsim.graphs.graph import Graph
from causalsim.scenarios.quantities import QUANTITIES, SCORES, EvaluationContext

# A function from the true and the estimated graph to a number.
type Metric = Callable[[Graph, Graph], float]
type Metrics = Mapping[str, str | Metric]


class MetricError(CausalSimError):
    """A user's metric failed. This stops the sweep, since a failure row would count against the method."""


def resolve_metrics(metrics: Metrics, directory: str | None, reserved: Iterable[str]) -> frozendict[str, Metric]:
    """Validate `metrics`, whose names must not be in `reserved`. `directory` is as for `resolve_methods`."""
    if not isinstance(metrics, Mapping):
        raise CausalSimError(f"metrics must be a mapping from name to function, not {format_value(metrics)}.")
    limits.check_size("metrics", len(metrics), limits.SWEEP_METRICS)
    reserved, resolved = {*reserved, *QUANTITIES}, dict[str, Metric]()
    for name, metric in metrics.items():
        if not isinstance(name, str) or not name.isprintable() or not name[:1].isalpha():
            raise CausalSimError(f"Each key of metrics must be a name that starts with a letter, not {name!r:.60}.")
        limits.check_size("characters in a metric's name", len(name), MAX_LABEL_LENGTH)
        if name in reserved:
            raise CausalSimError(f"The metric {name!r:.60} has the name of a built-in column or an axis. Rename it.")
        if not isinstance(metric, str) and not callable(metric):
            raise CausalSimError(f"The metric {name!r:.60} must be a function, not {format_value(metric)}.")
        resolved[name] = ImportedMethod(metric, directory) if isinstance(metric, str) else metric
    return frozendict(resolved)


def compute_scores(context: EvaluationContext, metrics: Mapping[str, Metric], method: str) -> dict[str, Any]:
    """Return the `truth` column, the built-in scores and `metrics` for the result of `method` in `context`."""
    comparison, seed = context.score, context.trial.scenario.seed
    values = {"truth": comparison.truth.type, **{name: score.measure(context) for name, score in SCORES.items()}}
    for name, metric in metrics.items():
        try:
            values[name] = float(metric(comparison.truth, comparison.estimate))
        except Exception as error:
            raise MetricError(
                f"The metric {name:.60} failed on the graph of {method:.60} for seed {seed}: {type(error).__name__}: "
                f"{error!s:.200}. A metric must return a number, or NaN where it is undefined."
            ) from error
    return values
