"""The small model that the Effects page opens on, and the switch between it and the visitor's model."""

from functools import cache
from hashlib import blake2b
from typing import Any

import streamlit as st

import causalsim as cs
from causalsim import editing
from causalsim.scenarios.scenario import EXACT_RECORDING
from pages._ui import query_state, state, widgets
from pages._ui.scenario_source import CURRENT, ScenarioSource

# Motivation biases the naive slope. Diet blocks that path unless it is hidden too, and Sleep only adds precision.
_GRAPH = """dag {
Motivation [latent,pos="0,0"]  Diet [pos="170,0"]  Sleep [pos="340,0"]
Exercise [exposure,pos="0,150"]  Fitness [outcome,pos="255,150"]
Motivation -> Exercise [beta=1]  Motivation -> Diet [beta=1]  Diet -> Fitness [beta=1]
Exercise -> Fitness [beta=0.5]  Sleep -> Fitness [beta=1.5]
}"""
HINT = "the hidden Motivation biases the naive slope. If you hide Diet too, nothing can correct that bias."
# The parameter that holds the example after an edit, so that editing it never changes the visitor's model.
_EDITED_PARAMETER = "example"


def select_source() -> ScenarioSource:
    """Render the switch, and return the source of the scenario that the page shows.

    `example_for` identifies the visitor's model at the time when the example was selected, so any other model is shown
    as soon as it is made or opened.
    """
    model_id = _compute_model_id(state.get_scenario())
    labels = {True: "Small example", False: "Your model"}
    is_example = query_state.get_value("example_for") == model_id

    def handle_change(use_example: bool) -> None:
        query_state.update_parameters(example_for=model_id if use_example else None, lookalike=None)

    st.segmented_control(
        "Model",
        labels,
        default=is_example,
        required=True,
        format_func=labels.__getitem__,
        help="Your model is the one on the Model page. Changing the example leaves it as it is.",
        **widgets.bind_widget("is_example", is_example, handle_change),
    )
    if not is_example:
        return CURRENT
    return ScenarioSource(_get_scenario, lambda: _get_scenario().model(), _update_scenario)


def is_unedited(scenario: cs.Scenario) -> bool:
    return scenario == _build_example()


def _compute_model_id(scenario: cs.Scenario) -> str:
    """Return an identifier of `scenario` that ignores its sample settings."""
    opening = state.DEFAULT_SCENARIO
    scenario = scenario.replace(n=opening.n, error_variance=opening.error_variance, **EXACT_RECORDING)
    if scenario == opening.replace(hidden=opening.model().hidden):
        return "opening"
    return blake2b(scenario.model_dump_json().encode(), digest_size=4).hexdigest()


@cache
def _build_example() -> cs.Scenario:
    return editing.from_diagram(cs.parse_diagram(_GRAPH), cs.Scenario(n=500))


def _get_scenario() -> cs.Scenario:
    return state.get_saved_scenario(_EDITED_PARAMETER) or _build_example()


def _update_scenario(**changes: Any) -> None:
    with state.report_errors("Nothing was changed."):
        state.save_scenario(_EDITED_PARAMETER, editing.change(_get_scenario(), **changes)[0])
