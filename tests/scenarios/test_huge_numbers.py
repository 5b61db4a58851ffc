"""A 400-digit number in any field of a stored file raises a short `CausalSimError` that names the field."""

import json
import tomllib
from copy import deepcopy
from functools import reduce
from io import BytesIO
from operator import getitem
from pathlib import Path

import pandas as pd
import pytest

import causalsim as cs
from causalsim.scenarios.serialization import encode_link
from causalsim.teaching.lesson_drafts import _format_toml_value

DIRECTORY = Path(__file__).parents[1] / "data/version2"
HUGE = 10**400
# JSON and TOML parse the last as an infinite float.
NUMBERS = pytest.mark.parametrize("number", [f"{HUGE}", f"{-HUGE}", f"{HUGE}.5"], ids=["positive", "negative", "float"])
PLACEHOLDER = "<number>"
# The stored forms of fields that differ from the default ones.
ALTERNATIVE_FIELDS = [
    {"block_size": [2, 3, 2, 3], "micro_density": [0.5] * 4, "noise_variance": [1, 2], "wishart_df": 9},
    {"block_size": {"low": 2, "high": 3}, "hidden": 1, "selected": 1, "error_variance": {"A1": 0.1}},
    {"blocks": 1, "block_size": 2, "confounders": 0, "error_variance": [0.1, 0.2]},
    {"graph": {"nodes": [{"name": "A", "position": [0, 0]}, {"name": "B"}], "edges": [["A", "B", 1]], "zoom": [1, 1]}},
]
SCENARIOS = [cs.Scenario().model_dump(mode="json"), *({"version": 2} | fields for fields in ALTERNATIVE_FIELDS)]


def read_json(name):
    return json.loads((DIRECTORY / name).read_text("utf-8"))


def iter_leaf_paths(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key != "software":
                yield from iter_leaf_paths(item, (*path, key))
    else:
        yield path


def assert_each_field_is_named(document, number, load, serialize=json.dumps):
    """Replace each leaf of `document` by `number` in turn. The error must name the leaf or a field that holds it."""
    failures = {}
    for path in iter_leaf_paths(document):
        changed = deepcopy(document)
        reduce(getitem, path[:-1], changed)[path[-1]] = PLACEHOLDER
        try:
            load(serialize(changed).replace(f'"{PLACEHOLDER}"', number))
            failures[path] = "accepted"
        except cs.CausalSimError as error:
            if len(str(error)) > 1000 or not any(isinstance(key, str) and key in str(error) for key in path):
                failures[path] = str(error)
        except Exception as error:
            failures[path] = repr(error)
    assert not failures, "\n".join(f"{path}: {failure:.150}" for path, failure in failures.items())


@NUMBERS
@pytest.mark.parametrize("for_dashboard", [False, True])
@pytest.mark.parametrize("fields", SCENARIOS)
def test_links(fields, for_dashboard, number):
    assert_each_field_is_named(
        fields, number, lambda text: cs.Scenario.from_link(encode_link(text), for_dashboard=for_dashboard)
    )


@NUMBERS
@pytest.mark.parametrize("fields", [*SCENARIOS, read_json("selection.json"), read_json("edited.json")])
def test_scenario_files(fields, number):
    assert_each_field_is_named(fields, number, cs.Scenario.from_json)


@NUMBERS
@pytest.mark.parametrize(
    "fields",
    [
        read_json("study.json"),
        *({"version": 1, "scenario": fields} for fields in ALTERNATIVE_FIELDS),
        *(
            {"version": 1, "vary": {name: [value]}}
            for fields in SCENARIOS
            for name, value in fields.items()
            if name not in ("version", "seed", "draw", "graph")
        ),
        *(
            {"version": 1, "methods": [name], "settings": {option.name: 1}}
            for name, method in cs.METHODS.items()
            for option in method.options
        ),
        {"version": 1, "methods": ["mine:find"], "settings": {"depth": 1}, "vary": {"cutoff": [0.5]}},
    ],
)
def test_study_files(fields, number):
    assert_each_field_is_named(fields, number, lambda text: cs.Study.load(BytesIO(text.encode())))


@NUMBERS
def test_lesson_files(number):
    fields = tomllib.loads((DIRECTORY / "lesson.toml").read_text("utf-8"))
    fields["claims"].append({"value": "after.slope", "above": 0, "below": 1})
    fields["scenario"] |= {"blocks": 2, "known_tiers": 0}
    assert_each_field_is_named(
        fields,
        number,
        lambda text: cs.Lesson.load(BytesIO(text.encode())).results(),
        lambda fields: "".join(f"{name} = {_format_toml_value(value)}\n" for name, value in fields.items()),
    )


@NUMBERS
@pytest.mark.parametrize("with_study", [False, True])
@pytest.mark.filterwarnings("ignore:These results are incomplete")  # A changed label adds a point to the grid.
def test_results_files(with_study, number):
    table = pd.read_csv(DIRECTORY / "results.csv", dtype=str, keep_default_na=False)
    study = cs.Study.load(DIRECTORY / "study.json") if with_study else None
    # These may hold any text, and so may an axis if no study lists its labels.
    text_columns = ["truth", "failure", *([] if with_study else ["least_bidirected", "design", "method"])]
    for column in table.columns:
        changed = table.copy()
        changed.loc[1, column] = number
        source = BytesIO(changed.to_csv(index=False).encode())
        if column in text_columns:
            assert number in cs.read_results(source, study)[column][1]
        else:
            with pytest.raises(cs.CausalSimError, match=column):
                cs.read_results(source, study)
