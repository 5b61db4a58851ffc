"""The Start page: an introduction and a course of guided lessons."""

from collections.abc import Iterable

import streamlit as st

import causalsim as cs
from causalsim.teaching.lesson_charts import CHARTS, build_lesson_chart
from causalsim.teaching.lesson_scenes import build_lesson_scene
from causalsim.teaching.lessons import EFFECT_PICTURES
from pages._ui import (
    canvas,
    code_panel,
    computation_cache,
    controls,
    lesson_export,
    query_state,
    results,
    state,
    text,
    widgets,
)
from pages._ui.start import lesson_catalog

PURPOSE = (
    "causalsim shows what hidden confounders and measurement error do to causal discovery.",
    "Take this course of two-minute lessons, or build a model of your own on the Model page.",
)
# For each lesson picture, the question on the Effects page that shows it.
PICTURE_QUESTIONS = {picture: question for question, picture in lesson_export.QUESTION_PICTURES.items()} | {
    "lookalikes": "recover"
}
CHART_HEIGHT = 280

with st.sidebar:
    (lesson, _), next_lesson = lesson_catalog.render_lesson_menu()
    with st.expander("Load your own"):
        lesson_catalog.render_uploader()
    with st.expander("Print a worksheet"):
        lesson_export.render_worksheet_buttons()

text.render_intro(PURPOSE)
text_column, figure_column = st.columns([2, 3], gap="medium")

with text_column:
    text.render_heading(lesson.title)
    text.render_lead(lesson.question)
    options = range(1, len(lesson.choices) + 1)
    # The parameter outlasts the toggle, so that switching back does not unlock the prediction.
    if query_state.get_value("changed") == "true":
        query_state.update_parameters(revealed=True)
    is_revealed = query_state.get_value("revealed") == "true"
    prediction = widgets.select_one(
        st.container(key="prediction").radio,
        "1. Your prediction" + " (locked, since you have seen the answer)" * is_revealed,
        "guess",
        options,
        None,
        format_option=lambda index: text.escape_markdown(lesson.choices[index - 1]),
        disabled=is_revealed,
    )
    is_changed = widgets.render_toggle(f"2. {text.escape_markdown(lesson.switch)}", "changed")

scenario = lesson.build_scenario(is_changed)
# A graph above a chart leaves little room for either, and none for the terms.
is_stacked = lesson.picture in CHARTS and lesson.picture in EFFECT_PICTURES


def handle_node_click(action: canvas.Action) -> None:
    """Flip the lesson's toggle when the clicked node is one that the toggle changes."""
    if action.get("node") in lesson.switched_nodes:
        query_state.update_parameters(changed=query_state.get_value("changed") != "true")


def open_lesson_model() -> None:
    """Open the page that shows the lesson's figure, and set only the controls that the figure depends on."""
    # The Spectra page computes the twin itself, so it needs the original model.
    state.set_scenario(scenario.replace(twin=False) if lesson.picture == "spectrum" else scenario)
    if lesson.picture == "spectrum":
        state.switch_page("spectra", spectra_tab="Your model")
    if lesson.picture in EFFECT_PICTURES:
        state.switch_page(
            "effects",
            question=PICTURE_QUESTIONS.get(lesson.picture, "regression"),
            experiment=None,
            lookalike=None,
            example_for=None,
        )
    if lesson.picture == "discovery":
        results.open_discovery(lesson.methods, lesson.get_settings(is_changed))
    state.switch_page("model", view=lesson.picture, macro=None)


def run_lesson_methods(lesson: cs.Lesson, trial: cs.Trial) -> Iterable[cs.Fit]:
    return results.run_methods(lesson.methods, trial.run, **lesson.settings).values()


with figure_column:
    for method in sorted(lesson.required_methods):
        computation_cache.wait_for_compiler(method)
    if scene := build_lesson_scene(lesson, is_changed, run_lesson_methods):
        canvas.render_scene(
            scene,
            key="lesson_graphs",
            reserved_height=800 if is_stacked else 400,
            width_share=0.58,
            mode="select",
            on_action=handle_node_click,
        )
    if lesson.picture in CHARTS:
        chart = computation_cache.compute_cached("The lesson's chart", build_lesson_chart, lesson, is_changed)
        controls.render_chart(chart, height=min(chart.layout.height, CHART_HEIGHT) if is_stacked else "content")

with text_column:
    if is_changed:
        lesson_results = computation_cache.compute_cached("The lesson's numbers", lesson.results)
        if prediction is None:
            text.render_outcome(lesson.explain(lesson_results))
        elif prediction == lesson.answer:
            text.render_outcome(f"You were right. {lesson.explain(lesson_results)}", "right")
        else:
            text.render_outcome(f"Not quite. {lesson.explain(lesson_results)}", "wrong")
        with st.container(horizontal=True):
            if st.button("Explore this model", help="It replaces your current model. Undo brings that back."):
                open_lesson_model()
            if next_lesson:
                st.button("Next lesson", on_click=lesson_catalog.select_lesson, args=(next_lesson,))

with text_column if is_stacked else figure_column:
    text.render_definitions(lesson.terms)

code_panel.render_script(
    None,
    f"lesson = {code_panel.format_constructor(lesson)}\n"
    f"model = lesson.build_scenario(changed={is_changed}).model()\n"
    "print(lesson.explain(lesson.results()))",
)
