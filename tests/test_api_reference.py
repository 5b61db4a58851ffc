"""The API reference is complete and current. The doctests run its examples."""

import inspect

import pytest

from docs import build_api

FUNCTIONS = {name: value for name, value in build_api.get_public_objects().items() if inspect.isfunction(value)}


def test_the_reference_matches_the_docstrings():
    assert build_api.OUTPUT.read_text("utf-8") == build_api.build_reference(), "Run python -m docs.build_api."


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_public_function_documents_its_parameters_result_and_an_example(name):
    function = FUNCTIONS[name]
    sections = build_api.parse_sections(inspect.getdoc(function))
    entries = build_api.parse_entries(sections["Parameters"])
    documented = [parameter.strip(" *") for entry in entries for parameter in entry.split(",")]
    assert sorted(documented) == sorted(build_api.get_signature(function).parameters)
    assert all(entries.values()) and sections[""] and ">>> " in sections["Examples"]
    returns_value = inspect.get_annotations(function, format=build_api.Format.STRING)["return"] != "None"
    assert ("Returns" in sections) == returns_value
