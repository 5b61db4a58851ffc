"""A course as static files: an index, and one self-contained page for each lesson."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from urllib.parse import quote

from causalsim.errors import CausalSimError
from causalsim.formats.file_io import write_files
from causalsim.teaching.catalog import find_lesson_files, group_by_chapter
from causalsim.teaching.html_export import TEMPLATES, format_lesson_page
from causalsim.teaching.lessons import Lesson

INDEX_FILE = "index.html"


def load_course(directory: str | os.PathLike[str] | None = None) -> dict[str, Lesson]:
    """Return the built-in lessons and those in `directory`, by name."""
    lessons = {}
    for name, path in find_lesson_files(directory).items():
        with _prefix_errors(path.name):
            lessons[name] = Lesson.load(path)
    return lessons


def write_course(
    lessons: Mapping[str, Lesson],
    output_directory: Path,
    title: str,
    *,
    force: bool = False,
    on_lesson_done: Callable[[], object] = lambda: None,
) -> Path:
    """Write the index and every lesson's page, or nothing if one fails. Return the path of the index."""
    index_path = output_directory / INDEX_FILE
    if any(f"{name.casefold()}.html" == INDEX_FILE for name in lessons):
        raise CausalSimError(f"A lesson named 'index' would replace {INDEX_FILE}. Rename its file.")
    if index_path.exists() and not force:  # `write_files` would refuse too, but only after the lessons have run.
        raise CausalSimError(f"{index_path} exists. Choose another output, or pass --force.")
    chapters, urls = group_by_chapter(lessons), {name: f"{quote(name)}.html" for name in lessons}
    names = [name for chapter in chapters.values() for name in chapter]
    index = TEMPLATES.get_template("index.html").render(title=title, chapters=chapters, lessons=lessons, urls=urls)
    pages = {index_path: index}
    for name, next_name in zip_longest(names, names[1:]):
        links = {INDEX_FILE: "All lessons"}
        if next_name is not None:
            links[urls[next_name]] = f"Next: {lessons[next_name].title}"
        with _prefix_errors(f"Lesson {name!r}"):
            pages[output_directory / f"{name}.html"] = format_lesson_page(lessons[name], links)
        on_lesson_done()
    output_directory.mkdir(parents=True, exist_ok=True)
    write_files(pages.items(), overwrite=force)
    return index_path


@contextmanager
def _prefix_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except CausalSimError as error:
        raise CausalSimError(f"{prefix}: {error}") from error
