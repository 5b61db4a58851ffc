"""Files and links that release 0.2.0 wrote. `expected.json` holds what that release computed from them."""

import json
import re
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

import causalsim as cs

DIRECTORY = Path(__file__).parents[1] / "data/version2"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text("utf-8"))
LESSON_NAMES = ["lesson", "lesson-default-errors"]
SCENARIO_NAMES = [name for name in EXPECTED if name not in LESSON_NAMES]


def assert_scenario_matches(scenario, expected):
    model = scenario.model()
    assert dict(model.coefficients) == pytest.approx({(a, b): weight for a, b, weight in expected["weights"]})
    assert dict(model.noise_variance) == pytest.approx(expected["noise_variance"])
    assert dict(model.get_error_variances(scenario.error_variance)) == expected["error_variance"]
    assert (list(model.hidden), list(model.selected)) == (expected["hidden"], expected["selected"])
    sample = scenario.sample().head(6)
    assert list(sample.columns) == list(expected["sample"])
    assert sample.to_numpy() == pytest.approx(pd.DataFrame(expected["sample"]).to_numpy())


@pytest.mark.parametrize("name", SCENARIO_NAMES)
def test_a_scenario_file_and_its_link_open_to_the_same_model_and_sample(name):
    from_file = cs.Scenario.load(DIRECTORY / f"{name}.json")
    from_link = cs.Scenario.from_link((DIRECTORY / f"{name}.link").read_text(), for_dashboard=True)
    assert from_file == from_link
    assert_scenario_matches(from_link, EXPECTED[name])
    stored = json.loads((DIRECTORY / f"{name}.json").read_text("utf-8"))
    fields = json.loads(from_file.to_json())
    for field in stored.keys() - {"version", "snapshot", "software"}:
        assert fields[field] == stored[field]


@pytest.mark.parametrize("name", ["study.json", "results.csv.study.json"])
def test_a_study_and_its_record_open_with_the_same_fields(name):
    study = cs.Study.load(DIRECTORY / name)
    assert study == cs.Study(
        cs.Scenario(blocks=3, block_size=3, hidden=1, hiding="random", n=300, error_variance=0.1),
        {
            "least_bidirected": [0, 1],
            "design": {"tiers": {"known_tiers": 0.5, "alpha": 0.05}, "selected": {"selected": 1, "kept_share": 0.4}},
        },
        {"baseline": "empty", "pc": "pc", "fci": "fci"},
        figures=["pag_bidirected_edges", "detectable_confounding", "condition_number", "correlation_gap"],
        settings={"colliders": "first"},
        repeats=2,
        seed=1,
        time_limit=600,
    )
    assert cs.Study.load(BytesIO(study.to_json().encode())) == study


def test_a_study_reproduces_its_results():
    study, keys = cs.Study.load(DIRECTORY / "study.json"), ["least_bidirected", "design", "repeat", "method"]
    stored, actual = (
        table.sort_values(keys, ignore_index=True)
        for table in (cs.read_results(DIRECTORY / "results.csv", study), cs.sweep(study, jobs=1))
    )
    assert [name for name in actual.columns if name in stored] == list(stored.columns)
    assert actual.failure.isna().all()
    assert actual.truth.dropna().tolist() == stored.truth.dropna().tolist()
    # `correlation_gap` depends on the sample, and the other figures on the model and its hidden set.
    for name in ("seed", "pairs", "edges", "adjacency_errors", *study.figures):
        assert actual[name].tolist() == pytest.approx(stored[name].tolist(), nan_ok=True)


@pytest.mark.parametrize("record", [None, "results.csv.study.json"])
def test_results_open_and_are_summarized(record):
    table = cs.read_results(DIRECTORY / "results.csv", record and cs.Study.load(DIRECTORY / record))
    summary = cs.summarize(table)
    assert summary.iloc[0, :3].tolist() == [0, "tiers", "baseline"]
    assert summary["mean"].tolist() == [8.0, 3.0, 3.5, 7.0, 4.0, 4.0, 7.0, 4.0, 3.0, 5.0, 3.0, 3.0]


def test_a_lesson_keeps_its_chapter_picture_and_settings():
    lesson = cs.Lesson.load(DIRECTORY / "lesson.toml")
    assert (lesson.chapter, lesson.picture) == ("Selection", "ways")
    assert lesson.settings == {"alpha": 0.05, "max_depth": 1}


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_a_lesson_opens_to_the_same_models_and_numbers(name):
    lesson, expected = cs.Lesson.load(DIRECTORY / f"{name}.toml"), EXPECTED[name]
    assert_scenario_matches(lesson.build_scenario(False), expected["before"])
    assert_scenario_matches(lesson.build_scenario(True), expected["after"])
    results = lesson.results()
    assert results == pytest.approx(expected["results"])
    # The release printed other numbers of digits.
    actual, stored = (re.split(r"(\d+(?:\.\d+)?)", text) for text in (lesson.explain(results), expected["explanation"]))
    assert actual[::2] == stored[::2]
    assert list(map(float, actual[1::2])) == pytest.approx(list(map(float, stored[1::2])), abs=5e-4)
