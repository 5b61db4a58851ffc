"""The Effects page: identification, regression adjustment and sensitivity analysis for one treatment and outcome."""

import streamlit as st

from causalsim.effects.simulation import simulate_sensitivity
from causalsim.errors import format_list
from pages._ui import code_panel, computation_cache, controls, lesson_export, query_state, text, widgets
from pages._ui.effects import error_controls, example, recovery, regression, role_controls, sensitivity_panel
from pages._ui.effects.query import EffectQuery

QUESTIONS = {
    "recover": "Can this effect be recovered?",
    "regression": "What does a regression give?",
    "strength": "How strong would a confounder have to be?",
}


def render_sensitivity(query: EffectQuery) -> str:
    model = query.model
    result, true_confounder = computation_cache.compute_cached(
        "Estimating", simulate_sensitivity, model, query.x, query.y, query.given, **query.sampling
    )
    biases = ["measurement error"] * any(query.error_variances[name] for name in (query.x, *query.given))
    biases += [f"selection on {format_list(model.selected)}"] * bool(model.selected)
    script = sensitivity_panel.render_sensitivity(
        result, true_confounder, f"It says nothing of the bias from {' or '.join(biases)}." * bool(biases)
    )
    return f"found = cs.sensitivity(model.sample(**sampling), treatment, outcome, given)\n{script}"


with st.sidebar:
    source = example.select_source()
    query = role_controls.render_role_controls(source)
    controls.render_sample_size_slider(source)
    error_controls.render_error_controls(source, query.x, query.y)

# Older links with `experiment=true` refer to the regression view's scatter plot.
default_question = "regression" if query_state.get_value("experiment") == "true" else "recover"
question = widgets.select_one(
    st.segmented_control,
    "Question",
    "question",
    QUESTIONS,
    default_question,
    format_option=QUESTIONS.__getitem__,
    label_visibility="collapsed",
)
with st.sidebar:
    lesson_export.render_lesson_button(query.scenario, lesson_export.QUESTION_PICTURES[question])
with st.container(key="notices_of_roles"):
    if notice := role_controls.describe_unobserved_roles(query):
        text.render_alert(notice)
render_question = {
    "recover": recovery.render_recovery,
    "regression": regression.render_regression,
    "strength": render_sensitivity,
}[question]
script = render_question(query)
code_panel.render_script(
    query.scenario,
    f"treatment, outcome, given = {(query.x, query.y, query.given)!r}\n"
    f"sampling = dict(n=scenario.n, error_variance=scenario.error_variance, seed=scenario.seed)\n{script}",
)
