"""`python -m docs.build_api` writes docs/api.md from the NumPy-style docstrings of the public names."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from textwrap import dedent
from typing import Any

import causalsim as cs
from causalsim import editing

OUTPUT = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`python -m docs.build_api` generates this page from the docstrings, and the tests run its examples. `cs` is
`import causalsim as cs`. [The library](library.md) introduces the main calls."""
TITLES = {
    "graphs": "Graphs",
    "models": "Models",
    "data": "Data",
    "formats": "Files",
    "stats": "Dependence",
    "metrics": "Metrics",
    "sem": "Fitting a given graph",
    "theory": "Theory",
    "discovery": "Discovery",
    "effects": "Effects",
    "plots": "Figures",
    "scenarios": "Scenarios",
    "editing": "Editing scenarios",
    "teaching": "Teaching",
    "experiments": "Sweeps",
    "errors": "Errors",
}


def get_public_objects() -> dict[str, Any]:
    """Return every public function, class and constant, by the name that a script uses."""
    edits = {f"editing.{name}": function for name, function in inspect.getmembers(editing, inspect.isfunction)}
    return {f"cs.{name}": getattr(cs, name) for name in sorted(cs.__all__, key=str.casefold)} | edits


def parse_sections(docstring: str) -> dict[str, str]:
    """Return the text under each heading. The text above the first has the key ""."""
    description, *parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", docstring)
    return {"": description.strip()} | dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def parse_entries(section: str) -> dict[str, str]:
    """Return the indented description under each name."""
    entries = re.findall(r"(?m)^(\S.*)((?:\n +.*)*)", section)
    return {name: " ".join(description.split()) for name, description in entries}


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature without annotations or `self`."""
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"])


def format_call(name: str, function: Callable[..., Any]) -> str:
    return name + re.sub(r"<function [^ ]* at \w+>", "...", str(get_signature(function)))


def iter_members(public_class: type) -> Iterator[str]:
    """Yield a list item for each documented method and property."""
    for name, member in vars(public_class).items():
        is_property = isinstance(member, property | cached_property)
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        if not name.startswith("_") and (is_property or is_method) and member.__doc__:
            label = name if is_property else format_call(name, getattr(public_class, name))
            yield f"- `{label}`: {' '.join(inspect.cleandoc(member.__doc__).split('\n\n')[0].split())}"


def iter_paragraphs(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    sections = parse_sections(inspect.getdoc(value) or "")
    if inspect.isfunction(value):
        yield f"`{format_call(name, value)}`"
    for heading, text in sections.items():
        if heading in ("Parameters", "Attributes", "Returns", "Raises"):
            items = (f"- `{entry}`: {description}" for entry, description in parse_entries(text).items())
            yield "\n".join([f"**{heading}**\n", *items])
        else:
            yield re.sub(r"(?m)^>>> .*(\n.+)*", lambda example: f"```pycon\n{example[0]}\n```", dedent(text))
    if inspect.isclass(value) and (members := list(iter_members(value))):
        yield "\n".join(["**Methods and properties**\n", *members])


def build_reference() -> str:
    objects = get_public_objects()
    paragraphs = [INTRODUCTION]
    groups: dict[str, list[str]] = {package: [] for package in TITLES}
    for name in filter(lambda name: callable(objects[name]), objects):
        groups[objects[name].__module__.split(".")[1]].append(name)
    for package, names in groups.items():
        paragraphs.append(f"## {TITLES[package]}")
        paragraphs += [paragraph for name in names for paragraph in iter_paragraphs(name, objects[name])]
    paragraphs += ["## Constants", "| Name | Keys |\n|---|---|"]
    for name in filter(lambda name: not callable(objects[name]), objects):
        paragraphs[-1] += f"\n| `{name}` | {', '.join(f'`{key}`' for key in objects[name])} |"
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(build_reference(), "utf-8")
