"""What each row of results records about its study: an identifier, and a description of the settings held fixed."""

import json
from collections.abc import Iterable, Mapping
from hashlib import blake2b

import pandas as pd

from causalsim.discovery.methods import OPTIONS
from causalsim.errors import format_list
from causalsim.experiments.algorithms import get_accepted_options
from causalsim.experiments.axes import get_changed_names, serialize_axis
from causalsim.experiments.labels import get_lowercase_axis_label, get_point_label
from causalsim.experiments.study import Study
from causalsim.models.model import Model
from causalsim.scenarios.choices import GENERATOR_LABELS
from causalsim.scenarios.scenario import EXACT_RECORDING, SAMPLE_FIELDS, Scenario
from causalsim.stats.number_format import format_count

MAX_VALUE_LENGTH = 60


def get_provenance(study: Study) -> dict[str, str]:
    """Return the values of the columns that are the same in every row of `study`."""
    return {"study_id": compute_study_id(study), "held_fixed": _describe_study(study)}


def compute_study_id(study: Study) -> str:
    """Hash the fields that determine the rows' values. More `repeats` or another `time_limit` keep the hash.

    A user's function counts by its name in the study; the record of a results file covers its code.
    """
    fields = {
        # Without defaults, so that a field added in a later release does not change the hash.
        "scenario": study.scenario.model_dump(mode="json", exclude_defaults=True, exclude={"seed"}),
        "model": _serialize_model(study.model) if isinstance(study.model, Model) else study.model is not None,
        "vary": {name: serialize_axis(name, axis) for name, axis in study.vary.items()},
        "methods": {name: None if callable(method) else method for name, method in study.methods.items()},
        "settings": dict(study.settings),
        "truth": study.truth,
        "seed": study.seed,
    }
    # The prefix keeps a spreadsheet from reading the hash as a number.
    return "s" + blake2b(json.dumps(fields, sort_keys=True).encode(), digest_size=6).hexdigest()


def format_fixed_settings(source: Study | pd.DataFrame) -> str:
    """Return the sentence that says what a study, or the study of a sweep's table, holds fixed.

    An axis with one value in the table, as after filtering, is listed too.
    """
    if isinstance(source, Study):
        return f"Held fixed: {_describe_study(source)}."
    descriptions = source["held_fixed"].dropna().unique() if "held_fixed" in source else ()
    if not len(descriptions):
        return "These results do not record what was held fixed."
    constant_axes = [
        f"{get_lowercase_axis_label(name)} = {_format_value(name, source[name].iloc[0])}"
        for name in source.columns[: list(source.columns).index("repeat")]
        if source[name].nunique(dropna=False) == 1
    ]
    return f"Held fixed: {'; '.join([*constant_axes, '. In other rows: '.join(descriptions[:5])])}."


def format_settings(scenario: Scenario, names: Iterable[str]) -> str:
    return "; ".join(_format_setting(scenario, name) for name in names)


def _describe_study(study: Study) -> str:
    """List the main settings that no axis varies, and any other that differs from its default."""
    scenario, parts = study.scenario, list[str]()
    names = ["n", "error_variance", "hidden", "graph" if scenario.graph else "generator", "blocks", "block_size"]
    names += ["variables", "kept_share", "noise", "mechanism", *scenario.model_dump(exclude_defaults=True)]
    excluded = {"seed", *study.varied, *scenario.inactive_fields}
    if not study.methods:  # A figure is computed from the model, before the sample is recorded.
        excluded.update(EXACT_RECORDING)
    if study.model is not None:
        parts.append("your model" if isinstance(study.model, Model) else "your function's models")
        names = [name for name in names if name in SAMPLE_FIELDS]
    # A labelled axis may set a field in some of its points only. The others have the scenario's value.
    partly_varied = {
        name
        for axis in study.vary.values()
        for name in get_changed_names(axis)
        if not all(name in changes for changes in axis.values())
    }
    parts += [
        _format_setting(scenario, name) + " unless varied" * (name in partly_varied)
        for name in dict.fromkeys(names)
        if name not in excluded or name in partly_varied - scenario.inactive_fields
    ]
    built_in_options = get_accepted_options(method for method in study.methods.values() if not callable(method))
    settings = {"alpha": OPTIONS["alpha"].default} if "alpha" in built_in_options else {}
    parts += [
        f"{'α' if name == 'alpha' else name} = {_format_value(name, value)}"
        + " unless varied" * (name in partly_varied)
        for name, value in (settings | dict(study.settings)).items()
        if name not in study.varied - partly_varied
    ]
    return " ".join("; ".join(parts).split())


def _serialize_model(model: Model) -> list[str]:
    """Return the structure of `model` and its parameters, rounded since their last digits differ between computers."""
    parameters = (f"{key} {value:.8g}" for key, value in (*model.coefficients.items(), *model.noise_variance.items()))
    equations = (sorted(model.noise.items()), model.mechanism if isinstance(model.mechanism, str) else None)
    thresholds = (f"threshold {name} {value:.8g}" for name, value in model.binary.items())
    return [
        *model.observed,
        str((sorted(model.selected), model.kept_share, equations)),
        *sorted([*parameters, *thresholds]),
    ]


def _format_value(name: str, value: object) -> str:
    label = get_point_label(name, value) if isinstance(value, str | None) else value
    return f"{label:g}" if isinstance(label, float) else str(label)[:MAX_VALUE_LENGTH]


def _format_setting(scenario: Scenario, name: str) -> str:
    match name, value := getattr(scenario, name):
        case "n", _:
            return f"n = {value:,}"
        case "error_variance", _:
            return "η² set for each variable" if isinstance(value, Mapping) else f"η² = {value:g}"
        case "hidden", _ if scenario.has_fixed_causes:
            return "the protocol's causes hidden"
        case "hidden", int():
            return format_count(value, "hidden confounder")
        case "hidden", _:
            return f"{format_list(value, 5) or 'nothing'} hidden"
        case "selected", int():
            return f"selection on {format_count(value, 'childless node')}"
        case "selected", _:
            return f"selection on {format_list(value, 5) or 'nothing'}"
        case "binary", _:
            return f"{format_list(value, 5) or 'nothing'} binary"
        case "levels", int():
            return f"rating scales of {value} levels" if value else "no rating scales"
        case "levels", _:
            return f"rating scales for {format_list(value, 5) or 'nothing'}"
        case "graph", _:
            return f"your graph of {format_count(len(value.graph.nodes), 'node')}" if value else "generated graphs"
        case "generator", _:
            return f"the {GENERATOR_LABELS[value]} generator"
        case "blocks" | "variables", _:
            return format_count(value, name[:-1])
        case "block_size", int():
            return f"{format_count(value, 'node')} per block"
        case _, range():
            value = f"{value[0]} to {value[-1]}"
        case _, bool():
            value = "on" if value else "off"
    return f"{get_lowercase_axis_label(name)} {value!s:.{MAX_VALUE_LENGTH}}"
