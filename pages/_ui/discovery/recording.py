"""The controls that round the sample to rating scales and remove values at random."""

import streamlit as st

import causalsim as cs
from causalsim.models.recording import MAX_LEVELS
from pages._ui import controls, state, text, widgets
from pages._ui.scenario_source import CURRENT


def render_recording_controls(scenario: cs.Scenario) -> None:
    # The label has the settings, so that they are visible while the expander is closed.
    summary = scenario.describe_recording()
    label = f"Recorded with {text.escape_markdown(summary)}" if summary else "Rating scales and missing values"
    with widgets.render_expander(label, "recording"):
        if isinstance(scenario.levels, int):
            st.select_slider(
                "Levels of the rating scale",
                (0, *range(2, MAX_LEVELS + 1)),
                scenario.levels,
                lambda count: str(count or "Off"),
                help="Round each measurement to this many levels. Its children still respond to the exact value.",
                **CURRENT.bind_field("levels"),
            )
        else:
            st.button("Round no variable", on_click=lambda: state.update_scenario(levels=0))
        help_text = "Each value is missing with this chance, whatever it or any other value is."
        controls.render_field_slider("Share of values missing", "missing_share", 0.0, 0.5, 0.01, help_text)
