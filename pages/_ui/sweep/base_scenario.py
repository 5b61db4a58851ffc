"""A sweep's base scenario. It follows the user's edits, but not the changes made by opening one of its runs."""

from collections.abc import Mapping

import streamlit as st

import causalsim as cs
from causalsim import editing
from causalsim.experiments.provenance import format_settings
from causalsim.scenarios.diagnostics import CHECKS
from causalsim.scenarios.quantities import FIGURES
from causalsim.scenarios.scenario import EXACT_RECORDING
from pages._ui import query_state, results, state, text
from pages._ui.sweep.study_controls import get_builtin_methods, to_seed_independent

# Query parameters for the base scenario when a run was last opened, and for that run's scenario.
BASE_KEY, OPENED_KEY = "sweep_base", "sweep_opened"
# The URL also holds the current scenario, so these two go to the store above this length.
MAX_LINK_LENGTH = 1_000
# The fields that apply to any graph.
SAMPLING_FIELDS = ("n", "error_variance", "noise", "mechanism", *EXACT_RECORDING)


def get_base_scenario() -> cs.Scenario:
    """Return the current scenario, with the changes made by `open_run` reverted."""
    current = state.get_scenario()
    base = state.get_saved_scenario(BASE_KEY)
    opened = state.get_saved_scenario(OPENED_KEY)
    if base is None or opened is None:
        return current
    if not (changed := _find_changed_fields(opened, current)):
        return base
    if (current.graph, current.generator) != (base.graph, base.generator) and set(changed) - set(SAMPLING_FIELDS):
        # The model was replaced, so only the sampling fields can be restored.
        sampling = {name: getattr(base, name) for name in SAMPLING_FIELDS if name not in changed}
        return current.replace(**{name: value for name, value in sampling.items() if not isinstance(value, Mapping)})
    settings = {name: getattr(current, name) for name in changed if name not in ("hidden", "selected")}
    try:
        roles = {
            role: getattr(to_seed_independent(current if role in changed else base), role)
            for role in ("hidden", "selected")
        }
        new = editing.change(base, **settings)[0].replace(**roles)
        return new.replace(hidden=new.model().hidden, selected=new.model().selected)
    except cs.CausalSimError:  # The edits are invalid for the base scenario.
        return current


def render_divergence_notice(base: cs.Scenario) -> None:
    """List the fields in which the current scenario differs from `base`, with a button that adopts them."""
    current = state.get_scenario()
    if query_state.is_expired(BASE_KEY) or query_state.is_expired(OPENED_KEY):
        text.render_alert(
            f"This sweep had a model of its own, and now uses that of the other pages. {query_state.EXPIRED_MESSAGE}"
        )
    elif names := [name for name in _find_changed_fields(base, current) if name not in current.inactive_fields]:
        with st.container(horizontal=True, vertical_alignment="center"):
            settings = format_settings(to_seed_independent(current), names)
            text.render_paragraph(f"The run that you opened left the other pages at: {settings}.")
            st.button(
                "Use that here", on_click=lambda: query_state.update_parameters(**{BASE_KEY: None, OPENED_KEY: None})
            )


def open_run(study: cs.Study, run: int, outcome: str) -> None:
    """Make `run` the current scenario, and open the page for `outcome`. On an error, the state is unchanged."""
    base, cell = get_base_scenario(), study.get_cell(run)
    state.set_scenario(cell.scenario)
    state.save_scenario(BASE_KEY, base, MAX_LINK_LENGTH)
    state.save_scenario(OPENED_KEY, state.get_scenario(), MAX_LINK_LENGTH)
    is_score = outcome not in FIGURES
    if is_score and (methods := get_builtin_methods(study)):
        results.open_discovery(methods, {name: v for name, v in cell.settings.items() if name not in study.parameters})
    if is_score:
        state.switch_page("model")
    if outcome in CHECKS:
        state.switch_page("benchmark_check", measured=True)
    if outcome.endswith("bidirected_edges"):
        state.switch_page("model", view="PAG" if outcome.startswith("pag") else "MAG", macro=None)
    state.switch_page("spectra", spectra_tab="Your model")


def _find_changed_fields(old: cs.Scenario, new: cs.Scenario) -> list[str]:
    before = to_seed_independent(old)
    return [name for name, value in to_seed_independent(new) if value != getattr(before, name)]
