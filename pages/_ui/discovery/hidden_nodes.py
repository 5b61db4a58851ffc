"""The switch between the model with its hidden nodes and the same model with every node measured."""

import streamlit as st

import causalsim as cs
from pages._ui import controls, query_state, state, widgets

# The number of confounders that the switch hides in a model that has no hidden node.
DEFAULT_HIDDEN_COUNT = 2


def render_hiding_switch() -> cs.Scenario:
    """Render the switch, and return the scenario to run. Turning it off leaves the shared model's nodes hidden."""
    scenario, model = state.get_scenario(), state.get_model()
    # An absent parameter means on, as in the links of versions without the switch.
    is_on = bool(model.hidden) and (scenario.has_fixed_causes or query_state.get_value("with_hidden") != "false")

    def set_hiding(is_enabled: bool) -> None:
        query_state.update_parameters(with_hidden=is_enabled)
        if is_enabled and not model.hidden:
            state.update_scenario(hidden=model.confounders[:DEFAULT_HIDDEN_COUNT])

    disabled_reason = ""
    if scenario.has_fixed_causes and model.hidden:
        disabled_reason = "The implicit protocol's causes stay hidden."
    elif not model.hidden and not model.confounders:
        disabled_reason = "This model has no confounder, a node with two or more children."
    st.toggle(
        "Hidden confounders",
        is_on,
        help=disabled_reason or "Leave the model's hidden nodes out of the sample. When off, they are measured too.",
        disabled=bool(disabled_reason),
        **widgets.bind_widget("with_hidden", is_on, set_hiding),
    )
    if is_on:
        controls.render_hidden_selector()
    elif model.selected:
        controls.render_selection_controls()
    return scenario if is_on else scenario.replace(hidden=())
