from urllib.parse import parse_qs, urlsplit

import pytest

import causalsim as cs
from causalsim.errors import format_list
from pages._ui import computation_cache
from pages._ui.canvas import ASSETS_DIRECTORY
from tests.dashboard.driver import (
    SMALL,
    find_widget,
    get_alert_text,
    get_drawn_edges,
    get_page_text,
    open_page,
    run_page,
)


@pytest.mark.parametrize(
    ("guess", "look", "opening"),
    [("3", "right", "You were right."), ("1", "wrong", "Not quite."), ("", "plain", "The")],
)
def test_the_outcomes_colour_matches_its_verdict(guess, look, opening):
    test = open_page("start", lesson="m-bias", guess=guess, changed="true")
    (box,) = (element.proto.body for element in test.get("html") if "cs-outcome" in element.proto.body)
    assert f"cs-{look}" in box and f">{opening}" in box


@pytest.mark.parametrize("guess", ["1", ""])
def test_the_reveal_locks_the_prediction_until_the_next_lesson(guess):
    test = open_page("start", lesson="m-bias", guess=guess)
    assert not find_widget(test, "radio", "1. Your prediction").disabled
    for is_changed in (True, False, True):
        run_page(test.toggle[0].set_value(is_changed))
        assert find_widget(test, "radio", "1. Your prediction").disabled
    run_page(find_widget(test, "button", "Next lesson").click())
    assert not find_widget(test, "radio", "1. Your prediction").disabled


def test_the_lesson_on_dominance_leads_to_the_model_and_not_to_its_twin():
    test = run_page(find_widget(open_page("start", lesson="dominance", changed="true"), "button", "Explore").click())
    assert test.session_state.model[1].hidden == ("U",)


@pytest.mark.parametrize("lesson", ["m-bias", "instrument", "dominance"])
def test_exploring_a_lesson_leaves_the_discovery_page_as_it_was(lesson):
    test = open_page("start", lesson=lesson, changed="true", alpha="0.05")
    address = run_page(find_widget(test, "button", "Explore").click()).session_state.address
    test = open_page("discovery", None, **{key: list(values) for key, values in address.items()})
    assert find_widget(test, "multiselect", "Methods").value == ["fci", "frugal_fci"]
    assert find_widget(test, "select_slider", "Significance").value == "0.05"


def test_a_lesson_opens_with_its_own_graphs_regardless_of_earlier_settings():
    test = open_page("start", lesson="frugality", changed="true", alpha="0.2", methods="fci", pair="A1")
    panels = get_drawn_edges(test)
    assert get_drawn_edges(run_page(find_widget(test, "button", "Explore").click()))[1:] == panels


def test_the_course_opens_one_chapter_and_leads_on_to_the_next():
    test = open_page("start", lesson="recovery-rates", changed="true", guess="1")
    assert len(find_widget(test, "radio", "Lessons").options) == 4
    test = run_page(find_widget(test, "button", "Next lesson").click())
    assert find_widget(test, "radio", "Lessons").value == "m-bias" and not test.toggle[0].value
    assert find_widget(run_page(find_widget(test, "button", "**3").click()), "radio", "Lessons").value == "lookalikes"


def test_a_lecturers_lessons_join_a_chapter_or_follow_the_course(tmp_path, monkeypatch):
    draft = cs.draft_lesson(SMALL, "scatter")
    (tmp_path / "joined.toml").write_text(f'chapter = "Confounding"\n{draft}', "utf-8")
    (tmp_path / "apart.toml").write_text(draft, "utf-8")
    monkeypatch.setenv("CAUSALSIM_LESSONS", str(tmp_path))
    test = open_page("start", lesson="joined", changed="true")
    assert len(find_widget(test, "radio", "Lessons").options) == 5 and not get_alert_text(test)
    assert find_widget(run_page(find_widget(test, "button", "**6").click()), "radio", "Lessons").value == "apart"


def test_the_first_lesson_does_not_wait_for_the_compiler(monkeypatch):
    monkeypatch.setattr(computation_cache, "wait_for_compiler", pytest.fail)
    assert get_drawn_edges(open_page("start", changed="true"))[1] == ["X <-> Y"]


def compute_robustness_value():
    scenario = cs.Lesson.load(ASSETS_DIRECTORY / "lessons" / "11-sensitivity.toml").build_scenario(True)
    return cs.sensitivity(scenario.sample(), "X", "Y").robustness_value


@pytest.mark.parametrize(
    ("lesson", "expected"),
    [
        ("simpson", "Adjusting for Z gives 1 in"),
        ("berkson", "X --> S <-- Y"),
        ("bias-amplification", "Adjusting for Z gives 1.3 in"),
        ("lookalikes", "it is −0.2."),
        ("front-door", "the front door through M"),
        ("proxies", "the two proxies"),
        ("sensitivity", f"would have to explain {compute_robustness_value():.1%} of"),
    ],
)
def test_exploring_a_lesson_asks_effects_the_lessons_question(lesson, expected):
    test = open_page(
        "start", lesson=lesson, changed="true", question="strength" if lesson == "simpson" else "regression"
    )
    assert not get_alert_text(test)
    assert expected in get_page_text(run_page(find_widget(test, "button", "Explore").click()))


def test_each_link_of_an_answer_key_opens_that_answer():
    worksheet = cs.worksheet(seed=2, problems=4)
    for problem in worksheet.problems:
        link = urlsplit(worksheet.link(problem))
        test = open_page(link.path.strip("/"), None, **parse_qs(link.query))
        if problem.kind == "mag":
            assert get_drawn_edges(test)[1] == sorted(problem.answer.split("; "))
        elif problem.kind == "adjustment":
            assert f"Adjusting for {format_list(problem.given)} gives" in get_page_text(
                test
            ) and "as it should" in get_page_text(test)
        else:
            assert get_page_text(test).strip().startswith("Yes" if problem.solution else "No")
            assert problem.kind != "separation" or f"given {format_list(problem.given)} in the DAG" in get_page_text(
                test
            )
