"""Arbitrary or corrupted text gives a result or a CausalSimError, and no other exception.

Graph files, table files and lessons have fuzz tests in their own test modules.
"""

import json
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalsim as cs
from causalsim import editing

SMALL_SCENARIO = cs.Scenario(blocks=2, block_size=2, confounders=0, hidden=["A1"])
EDITED_SCENARIO = editing.add_node(SMALL_SCENARIO)
READERS = {
    "graph": (cs.Graph.parse, 'A --> B o-> "c d"; E <-> A # note'),
    "link": (lambda text: cs.Scenario.from_link(text).model(), f"http://localhost/model?s={SMALL_SCENARIO.to_link()}"),
    "scenario": (cs.Scenario.from_json, SMALL_SCENARIO.to_json()),
    "edited scenario": (cs.Scenario.from_json, EDITED_SCENARIO.to_json()),
    "study": (lambda text: cs.Study.load(BytesIO(text.encode())), cs.STUDIES["sun"].to_json()),
    "edited text": (lambda text: editing.from_text(EDITED_SCENARIO, text), editing.to_text(EDITED_SCENARIO)),
}
texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=30)
atoms = st.none() | st.booleans() | st.integers(-2, 6) | st.floats() | st.sampled_from(["", "A1", "pc", "n", "wishart"])
values = st.recursive(
    atoms,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts | atoms.map(str), inner, max_size=2),
    max_leaves=4,
)


def is_handled(read, text):
    try:
        return read(text) is not None
    except cs.CausalSimError as error:
        return bool(str(error))


@pytest.mark.parametrize("name", READERS)
@given(st.floats(0, 1), st.integers(0, 8), texts)
def test_arbitrary_or_corrupted_text_parses_or_raises_causalsim_error(name, fraction, deleted_count, inserted_text):
    read, valid_text = READERS[name]
    index = int(fraction * len(valid_text))
    assert is_handled(read, inserted_text)
    assert is_handled(read, valid_text[:index] + inserted_text[:3] + valid_text[index + deleted_count :])


@pytest.mark.parametrize("name", ["scenario", "edited scenario", "study"])
@settings(max_examples=300)
@given(st.data(), values)
def test_arbitrary_field_value_parses_or_raises_causalsim_error(name, data, value):
    read, valid_text = READERS[name]
    document = container = json.loads(valid_text)
    while True:
        key = data.draw(st.sampled_from(list(container) if isinstance(container, dict) else range(len(container))))
        if not (isinstance(container[key], dict | list) and container[key] and data.draw(st.booleans())):
            break
        container = container[key]
    container[key] = value
    assert is_handled(read, json.dumps(document))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_scenario_file_loads_in_other_encodings(encoding):
    scenario = editing.rename_node(EDITED_SCENARIO, "V1", "Größe")
    assert cs.Scenario.load(BytesIO(scenario.to_json().replace("\n", "\r\n").encode(encoding))) == scenario
