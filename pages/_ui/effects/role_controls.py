"""Sidebar controls for the treatment, the outcome, the adjustment set and the hidden nodes."""

from typing import Any

import streamlit as st

from causalsim.effects.simulation import select_treatment_and_outcome
from causalsim.errors import format_list
from pages._ui import canvas, controls, widgets
from pages._ui.effects.query import EffectQuery
from pages._ui.scenario_source import ScenarioSource


def render_role_controls(source: ScenarioSource) -> EffectQuery:
    scenario, model = source.get_scenario(), source.get_model()
    if len(model.observed) < 2:
        controls.render_hidden_selector(source=source)
    x, y = select_treatment_and_outcome(model, scenario.roles)
    covariates = [name for name in model.observed if name not in (x, y)]
    given = [name for name in scenario.adjusted if name in covariates]

    def set_roles(treatment: str = x, outcome: str = y, adjusted: list[str] = given) -> None:
        if treatment == outcome:
            treatment, outcome = y, x
        source.update_scenario(exposures=[treatment], outcomes=[outcome], adjusted=adjusted)

    def toggle_adjusted(action: canvas.Action) -> None:
        if (node := action.get("node")) in covariates:
            set_roles(adjusted=sorted({*source.get_scenario().adjusted} ^ {node}))

    def update_keeping_roles(**changes: Any) -> None:
        # A suggested pair is saved first, or hiding any node could suggest another.
        current = source.get_scenario()
        source.update_scenario(exposures=current.exposures or [x], outcomes=current.outcomes or [y], **changes)

    st.selectbox("Treatment", model.observed, model.observed.index(x), **widgets.bind_widget("treatment", x, set_roles))
    outcome_binding = widgets.bind_widget("outcome", y, lambda new: set_roles(outcome=new))
    st.selectbox("Outcome", model.observed, model.observed.index(y), **outcome_binding)
    help_text = "The variables that the regression holds fixed."
    adjusted_binding = widgets.bind_widget("adjusted", given, lambda new: set_roles(adjusted=new))
    st.multiselect("Adjust for", covariates, given, placeholder="Nothing", help=help_text, **adjusted_binding)
    controls.render_hidden_selector(source=source._replace(update_scenario=update_keeping_roles))
    return EffectQuery(scenario, model, x, y, given, toggle_adjusted)


def describe_unobserved_roles(query: EffectQuery) -> str:
    """Return sentences on the treatment, outcome and adjusted nodes that are not observed, or ""."""
    scenario, model, sentences = query.scenario, query.model, []
    for role, names, substitute in (
        ("treatment", scenario.exposures, query.x),
        ("outcome", scenario.outcomes, query.y),
    ):
        if names and not set(names) & set(model.observed):
            reason = "hidden" if names[0] in model.hidden else "selected on, and not measured"
            sentences.append(f"The {role} {names[0]} is {reason}, so this page uses {substitute} instead.")
    if unobserved := [name for name in scenario.adjusted if name not in model.observed]:
        sentences.append(f"No regression can adjust for the unmeasured {format_list(unobserved)}.")
    return " ".join(sentences)
