"""The available lessons: the built-in ones, those in the CAUSALSIM_LESSONS directory, and an uploaded one."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.typing import UploadedFile

import causalsim as cs
from causalsim import limits
from causalsim.teaching.catalog import find_lesson_files, group_by_chapter
from pages._ui import files, query_state, state, text, widgets

UPLOADED = "uploaded"


class LessonEntry(NamedTuple):
    """A lesson and its file."""

    lesson: cs.Lesson
    path: str


def render_lesson_menu() -> tuple[LessonEntry, str | None]:
    """Render the course menu with one chapter expanded. Return the selected lesson and the name of the next."""
    lessons = _load_lessons()
    if uploaded := query_state.get_stored_value("lesson_file"):
        lessons[UPLOADED] = uploaded
    elif query_state.get_value("lesson") == UPLOADED:
        text.render_alert(f"This address is of an uploaded lesson. {query_state.EXPIRED_MESSAGE}")
    chapters = group_by_chapter({name: entry.lesson for name, entry in lessons.items()})
    course = [name for names in chapters.values() for name in names]

    def format_title(name: str) -> str:
        return text.escape_markdown(lessons[name].lesson.title)

    selected = query_state.get_choice("lesson", course, course[0], format_title)
    with st.container(key="course"):
        for number, (chapter, names) in enumerate(chapters.items(), 1):
            label = text.escape_markdown(f"{number}. {chapter}")
            st.button(f"**{label}**", f"chapter {number}", type="tertiary", on_click=select_lesson, args=(names[0],))
            if selected in names:
                binding = widgets.bind_widget(
                    f"lesson {number}", selected, select_lesson, {name: format_title(name) for name in names}
                )
                st.radio("Lessons", names, names.index(selected), format_title, label_visibility="collapsed", **binding)
    return lessons[selected], next(iter(course[course.index(selected) + 1 :]), None)


def select_lesson(name: str) -> None:
    query_state.update_parameters(lesson=name, guess=None, changed=None, revealed=None)


def render_uploader() -> None:
    widgets.render_uploader("A lesson file", _load_upload, limits.LESSON_BYTES)
    first_file = next(iter(find_lesson_files().values()))
    files.render_download_button("A file to start from", first_file.read_bytes, "lesson.toml")


def _load_lessons() -> dict[str, LessonEntry]:
    lessons = {}
    for name, path in find_lesson_files(os.environ.get("CAUSALSIM_LESSONS")).items():
        try:
            lessons[name] = LessonEntry(_load_lesson(path, path.stat().st_mtime_ns), str(path))
        except cs.CausalSimError as error:
            text.render_alert(f"{path.name}: {error}")
    return lessons


@lru_cache(maxsize=256)
def _load_lesson(path: Path, _modified_ns: int) -> cs.Lesson:
    return cs.Lesson.load(path)


def _load_upload(upload: UploadedFile) -> None:
    with state.report_errors("The lesson was not loaded."):
        query_state.store_value("lesson_file", LessonEntry(cs.Lesson.load(upload), upload.name))
        select_lesson(UPLOADED)
