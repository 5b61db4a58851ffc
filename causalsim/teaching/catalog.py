"""The lesson files of a course: the built-in ones, and those in a lecturer's directory."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from causalsim.teaching.lessons import Lesson

_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def find_lesson_files(directory: str | os.PathLike[str] | None = None) -> dict[str, Path]:
    """Return the lesson files by name, in course order. One in `directory` replaces a built-in one of its name.

    A name is the file's stem without its numeric prefix, so that links stay valid if a title or the order changes.
    """
    # A wheel carries the assets inside the package; a checkout has them beside it.
    assets = _PACKAGE_DIRECTORY / "dashboard" / "assets"
    built_in = (assets if assets.is_dir() else _PACKAGE_DIRECTORY.parent / "assets") / "lessons"
    return {
        re.sub(r"^\d+-", "", path.stem): path
        for parent in filter(None, [built_in, directory])
        for path in sorted(Path(parent).glob("*.toml"), key=_get_sort_key)
    }


def group_by_chapter(lessons: Mapping[str, Lesson]) -> dict[str, list[str]]:
    """Return the names of each chapter's lessons, with chapters in the order of their first lesson."""
    chapters: dict[str, list[str]] = {}
    for name, lesson in lessons.items():
        chapters.setdefault(lesson.chapter or "More lessons", []).append(name)
    return chapters


def _get_sort_key(path: Path) -> str:
    """Return the file name with its numeric prefix zero-padded, so that 10- sorts after 9-."""
    return re.sub(r"^\d+", lambda number: number[0].zfill(9), path.name)
