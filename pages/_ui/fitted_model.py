"""A fit's model: its hidden causes compared with the true ones, and the button that opens it on the Model page."""

from collections.abc import Mapping
from dataclasses import replace

import streamlit as st

import causalsim as cs
from causalsim import editing, limits
from causalsim.errors import format_list
from causalsim.metrics.hidden_causes import HiddenCauseMatch
from causalsim.plots.fit_panels import build_latent_causes_scene
from causalsim.plots.layout import Layout
from pages._ui import canvas, query_state, results, state, text

LATENT_SCALE_NOTE = "Its variables are the standardized latent ones, not the columns in their units. "
OPEN_LABEL = "Open as model"


def render_hidden_causes(truth: cs.Model, fit: cs.Fit, layout: Layout) -> None:
    method, matches = results.get_method_label(fit.method), cs.match_hidden_causes(truth, fit.model)
    scene = build_latent_causes_scene(truth, fit.model, layout, f"{method}: one model that fits")
    # The scene renames an estimated cause that has the name of a true node.
    drawn_names = dict(zip(fit.model.hidden, scene.panels[1].hidden, strict=True))
    matches = tuple(match._replace(estimated=drawn_names.get(match.estimated or "")) for match in matches)
    found = {match.true for match in matches if match.true and match.estimated}
    text.render_paragraph(
        f"{method} supposes {text.format_count(len(fit.model.hidden), 'hidden cause')}"
        + (
            f", and finds {len(found)} of the {len(truth.hidden)} in the truth"
            if truth.hidden
            else "; the truth has none"
        )
        + ". A match shares two or more observed effects. Only the PAG above is a claim: other models, with "
        "other hidden causes and other arrows, fit the data as well as this one."
    )
    if matches:
        text.render_table(list(map(_describe_match, matches)))
    tags = {match.estimated: f"≈ {match.true}" for match in matches if match.true and match.estimated}
    panels = (scene.panels[0], scene.panels[1].highlight_edges((), "", tags))
    canvas.render_scene(replace(scene, panels=panels), key="causes", reserved_height=380)


def _describe_match(match: HiddenCauseMatch) -> dict[str, str]:
    unmatched = "not found" if len(match.true_effects) >= 2 else "not found, but it confounds no pair"
    return {
        "True hidden node": match.true or "no match",
        "Its observed effects": format_list(match.true_effects, 8),
        "Estimated cause": match.estimated or unmatched,
        "Its estimated effects": format_list(match.estimated_effects, 8),
    }


def render_open_button(fits: Mapping[str, cs.Fit], row_count: int, private: bool = False) -> None:
    """Render a button that makes a fit the current model. If `private`, its node names stay out of the URL."""
    help_text = "Simulate from a model fitted to this result. It replaces your current model; Undo brings that back."
    if len(fits) == 1:
        selected_fits = list(fits.values()) * st.button(OPEN_LABEL, help=help_text)
    else:
        with st.popover(OPEN_LABEL, help=help_text):
            selected_fits = [
                fit for method, fit in fits.items() if st.button(results.get_method_label(method), type="tertiary")
            ]
    for fit in selected_fits:
        try:
            if private:
                query_state.mark_names_private(fit.graph.nodes)
            state.set_scenario(_build_scenario(fit, row_count))
        except cs.CausalSimError as error:
            return text.render_alert(f"{error} Your model is unchanged.")
        state.set_notice(
            f"This is one model that fits the result of {results.get_method_label(fit.method)}, "
            "with its measurement errors. "
            f"{LATENT_SCALE_NOTE * (fit.reading != 'recorded')}"
            f"Others fit as well, so only what the {fit.graph.type.upper()} showed is a claim."
        )
        state.switch_page("model", view=None, macro=None)


def _build_scenario(fit: cs.Fit, row_count: int) -> cs.Scenario:
    error_variances = set(fit.model_errors.values())
    scenario = editing.from_diagram(
        cs.Diagram.from_model(fit.model), cs.Scenario(n=min(row_count, limits.DASHBOARD_ROWS))
    )
    return scenario.replace(error_variance=error_variances.pop() if len(error_variances) == 1 else fit.model_errors)
