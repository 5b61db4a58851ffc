"""Sidebar controls for the measurement error variance of all variables, or of one."""

from collections.abc import Mapping

import streamlit as st

from causalsim.effects.reliability import compute_error_variance, compute_reliability, compute_true_variance
from causalsim.errors import format_list
from pages._ui import computation_cache, controls, text, widgets
from pages._ui.scenario_source import ScenarioSource


def render_error_controls(source: ScenarioSource, treatment: str, outcome: str) -> None:
    scenario, model = source.get_scenario(), source.get_model()
    errors = model.get_error_variances(scenario.error_variance)
    role_suffixes = {treatment: " (treatment)", outcome: " (outcome)"}
    name = widgets.select_one(
        st.selectbox,
        "Set measurement error in",
        "error_in",
        [None, *dict.fromkeys([*role_suffixes, *model.observed])],
        format_option=lambda name: "Every variable" if name is None else name + role_suffixes.get(name, ""),
    )
    if name is None:
        controls.render_error_variance_control(source)
        return
    variance, error = computation_cache.compute_cached("The variance", compute_true_variance, model, name), errors[name]

    def set_error(new: float, others: Mapping[str, float] = errors) -> None:
        positive = {key: value for key, value in {**others, name: new}.items() if value}
        source.update_scenario(error_variance=positive or 0.0)

    help_text = "The variance of the noise added to each of its measurements."
    st.slider(
        "Its error variance η²",
        0.0,
        max(2.0, error),
        error,
        0.01,
        help=help_text,
        **widgets.bind_widget("eta", error, set_error),
    )
    current_reliability = round(compute_reliability(variance, error), 2)
    help_text = "Its true variance over its measured variance."
    reliability_binding = widgets.bind_widget(
        "reliability",
        current_reliability,
        lambda new: set_error(round(compute_error_variance(variance, max(new, 0.01)), 12)),
    )
    st.slider(
        "Or its reliability",
        min(0.05, current_reliability),
        1.0,
        current_reliability,
        0.01,
        help=help_text,
        **reliability_binding,
    )
    if noisy := [other for other in errors if errors[other] and other != name]:
        st.button(
            "No error in the others",
            on_click=set_error,
            args=(error, {}),
            help=text.escape_markdown(format_list(noisy)),
        )
