"""The axes of a sweep. An axis maps each point's label to validated changes of scenario fields and method options."""

import json
import math
from collections.abc import Collection, Iterable, Mapping, Sized
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.discovery.methods import OPTIONS
from causalsim.errors import CausalSimError, check_choice, check_number, format_value
from causalsim.scenarios.scenario import Scenario

type Changes = Mapping[str, Any]
type Axis = Mapping[Any, Changes]

FIELDS = tuple(name for name in Scenario.model_fields if name not in ("version", "seed", "draw", "graph"))
AXIS_NAMES = (*FIELDS, *OPTIONS)
# A label is repeated in every row of its cell, and Python's csv module reads no cell much longer.
MAX_LABEL_LENGTH = 120_000


def collect_varied_names(vary: Mapping[str, Any]) -> set[str]:
    """Return every field and option that the unvalidated axes in `vary` would change."""
    names = set[str]()
    for name, values in vary.items():
        is_labelled = name not in AXIS_NAMES and _is_labelled(values)
        names.update(*(values.values() if is_labelled else [[name]]))
    return names


def validate_axes(vary: Mapping[str, Any], user_parameters: Collection[str]) -> frozendict[str, Axis]:
    """Return the validated axes of `vary`. The size of the grid is checked before any of its values."""
    limits.check_size("axes in vary", len(vary), len(AXIS_NAMES))
    points = {name: _read_points(name, values, user_parameters) for name, values in vary.items()}
    limits.check_size("cells", math.prod(map(len, points.values())), limits.SWEEP_CELLS)
    return frozendict((name, _build_axis(name, values, user_parameters)) for name, values in points.items())


def validate_setting(name: str, value: Any, user_parameters: Collection[str]) -> Any:
    if name not in user_parameters:
        check_choice("Each key of settings", name, (*OPTIONS, *user_parameters))
        return OPTIONS[name].check(value)
    value = value.item() if isinstance(value, np.generic) else value
    try:
        # A table's column holds numbers as floats, so an integer must be within their range.
        json.loads(json.dumps(value, allow_nan=False), parse_int=lambda digits: float(int(digits)))
    except TypeError, ValueError, OverflowError:
        raise CausalSimError(
            f"{name} must be a finite number, text or other JSON value, not {format_value(value)}."
        ) from None
    return value


def get_changed_names(axis: Axis) -> set[str]:
    """Return the scenario fields and options that some point of `axis` changes."""
    return set().union(*axis.values())


def serialize_axis(name: str, axis: Axis) -> Any:
    """Return `axis` in the JSON form of a study file."""
    points = {label: _serialize_changes(changes) for label, changes in axis.items()}
    is_list = all(list(changes) == [name] and _make_label(changes[name]) == label for label, changes in points.items())
    return [changes[name] for changes in points.values()] if is_list else points


def apply_changes(scenario: Scenario, changes: Changes) -> Scenario:
    """Apply validated `changes` without revalidating. Only a list of error variances must still be matched to names."""
    if isinstance(changes.get("error_variance"), tuple):
        return scenario.replace(**changes)
    return scenario.model_copy(update=changes)


def to_bounded_list(name: str, values: Any, description: str, limit: int) -> list[Any]:
    """Convert the argument `name` to a list of at most `limit` items, without exhausting an infinite iterable."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise CausalSimError(f"{name} must be a list of values, not {format_value(values)}.")
    items = list(islice(values, limit + 1))
    limits.check_size(description, len(values) if isinstance(values, Sized) else len(items), limit)
    return items


def _is_labelled(values: Any) -> bool:
    return isinstance(values, Mapping) and all(isinstance(changes, Mapping) for changes in values.values())


def _make_label(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else json.dumps(value)


def _read_points(name: str, values: Any, user_parameters: Collection[str]) -> Any:
    if name == "seed":
        raise CausalSimError("vary cannot hold seed, which changes with the repeat. Set repeats instead.")
    if name in AXIS_NAMES or name in user_parameters:
        values = to_bounded_list(name, values, "cells", limits.SWEEP_CELLS)
    elif not _is_labelled(values):
        check_choice("Each key of vary", name, AXIS_NAMES)
    if not values:
        raise CausalSimError(f"Give at least one value of {name} in vary.")
    return values


def _build_axis(name: str, values: Any, user_parameters: Collection[str]) -> Axis:
    if isinstance(values, list):
        points = [_validate_changes({name: value}, user_parameters) for value in values]
        labels = [_make_label(_serialize_changes(changes)[name]) for changes in points]
    else:
        points = [_validate_changes(changes, user_parameters) for changes in values.values()]
        labels = list(map(str, values))
    limits.check_size("characters in a label", max(len(str(label)) for label in labels), MAX_LABEL_LENGTH)
    if len(axis := frozendict(zip(labels, points, strict=True))) < len(points):
        raise CausalSimError(f"{name} lists a value twice.")
    return axis


def _validate_changes(changes: Changes, user_parameters: Collection[str]) -> Changes:
    """Validate `changes` apart from the study's scenario, so that the cost does not grow with its graph."""
    validated, fields = {}, {}
    for name, value in changes.items():
        check_choice("Each key of vary", name, (*AXIS_NAMES, *user_parameters))
        value = value.item() if isinstance(value, np.generic) else value
        if name not in FIELDS:
            validated[name] = validate_setting(name, value, user_parameters)
        elif name == "error_variance" and pd.api.types.is_list_like(value) and not hasattr(value, "items"):
            errors = to_bounded_list(name, value, "error variances", limits.NODES)
            validated[name] = tuple(check_number(name, error, 0) for error in errors)
        else:
            fields[name] = value
    scenario = Scenario(**fields)
    return frozendict((name, getattr(scenario, name) if name in fields else validated[name]) for name in changes)


def _serialize_changes(changes: Changes) -> dict[str, Any]:
    """Convert validated `changes` to JSON-serializable values."""
    fields = {name: value for name, value in changes.items() if name in FIELDS and name != "error_variance"}
    return {**changes, **Scenario(**fields).model_dump(mode="json", include=set(fields))}
