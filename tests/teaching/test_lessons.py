from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalsim as cs
from causalsim import editing
from causalsim.teaching.lesson_charts import build_lesson_chart
from tests import reference

FILES = sorted((Path(__file__).parents[2] / "assets" / "lessons").glob("*.toml"))
FIRST = FILES[0].read_text("utf-8")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_lessons_claims_hold(path):
    lesson = cs.Lesson.load(path)
    assert lesson.claims
    assert "{" not in lesson.explain(lesson.results())


def load_and_explain(text):
    lesson = cs.Lesson.load(BytesIO(text.encode()))
    return lesson.explain(lesson.results())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("above = 0.3", "above = 0.9", "claims that after.correlation above 0.9"),
        ('equals = "X <-> Y"', 'equals = "X --> Y"', "but it is 'X <-> Y'"),
        ("answer = 3", "answer = 4", "3 choices"),
        ("{after.effect}", "{after.typo}", "after.typo"),
        ('hidden = ["U"]', 'hidden = ["Q"]', "no node 'Q'"),
        ('of = "effect"', 'of = "luck"', "luck"),
        ("title =", "title", "line 2"),
        ('of = "effect"', 'of = "effect", stage = "before"', "after.effect"),
        ("change =", 'picture = "scatter"\nchange =', "needs an exposure"),
        ('hidden = ["U"]', 'graph = "dag { U -> }"', "[Ll]ine 1"),
        ("title =", "titel =", "no setting 'titel'"),
        ("title =", "#", "title is missing"),
        ("title =", "a" + ".a" * 50_000 + " =", "dots"),
        ("{after.effect}", "{after.effect}" * 500, "Too many numbers"),
        ('hidden = ["U"]', "n = 1000000", "rows for the dashboard"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_lesson_is_refused_by_name(old, new, message):
    with pytest.raises(cs.CausalSimError, match=message):
        load_and_explain(FIRST.replace(old, new))


@given(st.integers(0, len(FIRST)), st.integers(0, 12), st.text(st.characters(exclude_categories=["Cs"]), max_size=5))
def test_any_edit_gives_a_lesson_or_an_error(index, length, insert):
    try:
        assert isinstance(load_and_explain(FIRST[:index] + insert + FIRST[index + length :]), str)
    except cs.CausalSimError as error:
        assert str(error)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_lesson_round_trips_through_its_dump(path):
    lesson = cs.Lesson.load(path)
    assert cs.Lesson(**lesson.model_dump(mode="json")) == cs.Lesson(**lesson.model_dump()) == lesson


def test_a_version_1_lesson_still_opens():
    lesson = cs.Lesson.load(reference.DATA_DIRECTORY / "version1" / "lesson.toml")
    assert lesson.build_scenario(True).error_variance == dict(
        zip("ABCDEF", [0.05, 1.5, 1.5, 1.5, 0.05, 0.05], strict=True)
    )
    assert lesson.results()["before.frugal"] == 0


def test_a_lesson_a_trial_and_a_sweep_give_one_number():
    numbers = {name: {"of": name} for name in ("mistakes", "adjacency_recall", "spectral_radius", "condition_number")}
    fields = dict(cs.Lesson.load(FILES[0])) | {"graph": "", "change": {"hidden": 2}, "numbers": numbers, "claims": ()}
    actual = cs.Lesson(**fields).results()
    figures = ["spectral_radius", "condition_number"]
    row = cs.sweep(cs.Scenario(hidden=2), methods=["pc"], figures=figures, repeats=1, jobs=1).max(numeric_only=True)
    trial = cs.Trial(cs.Scenario(hidden=2))
    assert actual["after.mistakes"] == row.shd == trial.mistakes(trial.run("pc")) > row.adjacency_errors
    assert [actual[f"after.{name}"] for name in list(numbers)[1:]] == pytest.approx(row[list(numbers)[1:]].tolist())


def test_a_lessons_settings_reach_its_methods():
    fields = dict(cs.Lesson.load(FILES[0])) | {
        "graph": "",
        "change": {},
        "numbers": {"n": {"of": "edges"}},
        "claims": (),
    }
    actual = cs.Lesson(**fields | {"settings": {"max_depth": 0}}).results()
    assert actual["before.n"] == len(cs.pc(cs.Scenario().sample(), max_depth=0).graph.edges)


def load_built_in(name):
    return cs.Lesson.load(next(path for path in FILES if path.stem.partition("-")[2] == name))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("simpson", {"before.slope": 1 - 3.5 * 1.5 / 3.25, "after.slope": 1}),
        ("mismeasured-confounder", {"after.slope": 1 / 3}),
        ("bias-amplification", {"before.bias": 1 / 6, "after.bias": 1 / 2}),
        ("front-door", {"after.front_door": 0.4, "after.naive": 0.4 + 1.5 / 2, "after.adjusted": 1.5 / 2}),
        ("proxies", {"before.slope": 0.5 + 1 / 3, "after.both": 0.5 + 1 / 4, "after.proxies": 0.5}),
    ],
)
def test_a_lessons_numbers_are_those_of_the_path_rules(name, expected):
    results = load_built_in(name).results()
    assert {key: results[key] for key in expected} == pytest.approx(expected)


def test_the_two_models_have_one_covariance():
    for changed in (False, True):
        assert np.allclose(
            load_built_in("lookalikes").build_scenario(changed).model().covariance(), [[1, 0.6], [0.6, 1]]
        )


def test_berksons_correlation_is_that_of_the_top_fifth():
    x, y, noise = np.random.default_rng(0).normal(size=(3, 200_000))
    kept = (fame := 2 * x + 2 * y + noise) > np.quantile(fame, 0.8)
    actual = load_built_in("berkson").results()["after.correlation"]
    assert actual == pytest.approx(np.corrcoef(x[kept], y[kept])[0, 1], abs=0.015)


def test_more_rows_leave_the_robustness_value_near_the_stated_one():
    lesson = load_built_in("sensitivity")
    actual = [cs.sensitivity(lesson.build_scenario(changed).sample(), "X", "Y").robustness_value for changed in (0, 1)]
    assert actual == pytest.approx([lesson.results()["after.robustness"]] * 2, abs=0.04)


def test_each_slice_of_simpsons_scatter_slopes_up():
    slices = [trace for trace in build_lesson_chart(load_built_in("simpson"), True).data if trace.name.endswith(" Z")]
    assert [np.polyfit(trace.x, trace.y, 1)[0] for trace in slices] == pytest.approx([1] * 3, abs=0.15)


def test_switched_nodes_are_those_whose_role_changes():
    assert [load_built_in(name).switched_nodes for name in ("front-door", "berkson", "sensitivity")] == [
        {"M"},
        {"S"},
        set(),
    ]


SPECIAL_NAMES = ['a "b"\\', "{after.x}", "é.😀 = #"]
SPECIAL_GRAPH = cs.Graph(
    [(SPECIAL_NAMES[0], SPECIAL_NAMES[1]), (SPECIAL_NAMES[0], SPECIAL_NAMES[2]), (SPECIAL_NAMES[1], SPECIAL_NAMES[2])]
)


@pytest.mark.parametrize("picture", ["MAG", "scatter", "ways"])
@pytest.mark.parametrize(
    "scenario",
    [
        cs.Scenario(seed=17, hidden=2, n=300, block_size=range(3, 5)),
        cs.Scenario(blocks=2, confounders=1, hidden=1, twin=True, n=300),
        cs.Scenario(generator="implicit", variables=5, n=300),
        cs.Scenario(blocks=2, confounders=1, mechanism="tanh", n=300),
        load_built_in("berkson").build_scenario(True),
        load_built_in("mismeasured-confounder").build_scenario(True),
        editing.from_diagram(SPECIAL_GRAPH).replace(
            hidden=SPECIAL_NAMES[:1], error_variance={SPECIAL_NAMES[2]: 1e-7}, n=300
        ),
    ],
    ids=["blocks", "twin", "implicit", "nonlinear", "selected", "adjusted", "odd names"],
)
def test_a_draft_opens_and_leads_to_the_model_that_it_was_made_from(scenario, picture):
    lesson = cs.Lesson.load(BytesIO(cs.draft_lesson(scenario, picture).encode()))
    assert "{" not in lesson.explain(lesson.results())
    actual_model, model = lesson.build_scenario(True).model(), scenario.model()
    assert (actual_model.coefficients, actual_model.noise_variance) == (model.coefficients, model.noise_variance)
    assert actual_model.selected == model.selected and (actual_model.hidden == model.hidden or not model.hidden)
    assert picture == "MAG" or build_lesson_chart(lesson, True).data


@pytest.mark.parametrize(
    ("name", "picture", "expected"),
    [
        ("simpson", "effect", "It rises"),
        ("m-bias", "effect", "It falls"),
        ("hidden-mediator", "MAG", "It stays the same"),
    ],
)
def test_a_drafts_answer_is_correct(name, picture, expected):
    lesson = cs.Lesson.load(BytesIO(cs.draft_lesson(load_built_in(name).build_scenario(True), picture).encode()))
    assert lesson.choices[lesson.answer - 1] == expected


def test_a_model_too_large_for_a_lesson_file_is_refused():
    large = editing.from_diagram(reference.generate_dag(0, 100, 0.8))
    with pytest.raises(cs.CausalSimError, match="Too many bytes"):
        cs.draft_lesson(large)


def test_a_draft_on_the_implicit_protocol_starts_with_its_causes_observed(tmp_path):
    scenario = cs.Scenario(generator="implicit")
    (path := tmp_path / "lesson.toml").write_text(cs.draft_lesson(scenario), "utf-8")
    lesson = cs.Lesson.load(path)
    assert lesson.results() == {"before.watched": 0, "after.watched": len(scenario.model().hidden)}
    assert lesson.choices[lesson.answer - 1] == "It rises"
