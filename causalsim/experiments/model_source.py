"""A user's model, or function from a seed to a model, in place of a scenario's generator."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from causalsim.errors import CausalSimError, format_list, format_value
from causalsim.experiments.axes import FIELDS, Changes, apply_changes
from causalsim.experiments.imported_method import ImportedMethod
from causalsim.models.model import Model
from causalsim.scenarios.scenario import SAMPLE_FIELDS, Scenario
from causalsim.scenarios.trials import Trial

type ModelSource = Model | Callable[[int], Model]

# The scenario fields that can vary over a user's model. `noise` replaces every node's distribution, at equal variance.
MODEL_AXES = (*SAMPLE_FIELDS, "noise")


def resolve_scenario(
    source: object, settings: Mapping[str, Any], directory: str | None
) -> tuple[Scenario, ModelSource | None, Mapping[str, Any]]:
    """Split a sweep's `source` and `settings` into its scenario, the user's model if any, and the methods' settings.

    A user's model has no measurement error unless `settings` gives one, as in `Model.sample`.
    """
    if isinstance(source, Scenario):
        return source, None, settings
    if isinstance(source, str) and ":" in source:
        source = ImportedMethod(source, directory)
    if not isinstance(source, Model) and not callable(source):
        raise CausalSimError(
            "scenario must be a cs.Scenario, a cs.Model, or a function from a seed to a cs.Model, "
            f"not a {type(source).__name__}. cs.Model.from_dag draws weights for a graph."
        )
    fields = {"error_variance": 0.0} | {name: value for name, value in settings.items() if name in SAMPLE_FIELDS}
    if not isinstance(errors := fields["error_variance"], Mapping) and hasattr(errors, "__len__"):
        raise CausalSimError(
            f"With your own model, error_variance must be a number or a mapping by name, not {format_value(errors)}."
        )
    return Scenario(**fields), source, {name: value for name, value in settings.items() if name not in fields}


def check_model_axes(varied: Collection[str]) -> None:
    """Reject the scenario fields in `varied` that would have no effect on a user's model."""
    if unsupported := sorted(name for name in varied if name in FIELDS and name not in MODEL_AXES):
        raise CausalSimError(
            f"Varying {format_list(unsupported)} would change nothing for your own model. "
            f"Vary {format_list(MODEL_AXES)} or a method's option."
        )


def build_trial(base: Scenario, changes: Changes, source: ModelSource | None) -> Trial:
    """Return the trial of `base` with `changes`, which include the seed, on the model from `source` if there is one."""
    if source is None:
        return Trial(apply_changes(base, changes))
    model = source if isinstance(source, Model) else source(changes["seed"])
    if not isinstance(model, Model):
        raise CausalSimError(f"The scenario function must return a cs.Model, not a {type(model).__name__}.")
    if "noise" in changes:
        model = replace(model, noise=dict.fromkeys(model.dag.nodes, str(changes["noise"])))
    return Trial(base.model_copy(update=changes), model)
