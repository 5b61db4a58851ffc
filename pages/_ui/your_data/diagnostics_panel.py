"""Diagnostics of a table's suitability for linear methods, with buttons that apply transformations."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim.data.inputs import Table
from causalsim.errors import format_list
from pages._ui import computation_cache, query_state, text, widgets


def render_panel(data: Table, options: Mapping[str, Any], private: bool) -> None:
    """Render the diagnostics of `data`, which was prepared with `options`."""
    with st.container(key="suitability"):
        _render_diagnostics(data, options.get("logs", ()), options.get("normal_scores", ()), private)


def _render_diagnostics(data: Table, logs: Sequence[str], scores: Sequence[str], private: bool) -> None:
    """Render a one-line summary, which expands to the details if there are concerns."""
    concerns = computation_cache.compute_cached("Looking at the columns", cs.suitability, data)
    if not concerns:
        success_message = "These data suit linear methods: no curves, outliers or time order."
        covariance_message = "A covariance cannot show whether its data suit linear methods."
        st.caption(success_message if isinstance(data, pd.DataFrame) else covariance_message)
        return
    first, *others = concerns
    descriptions = [
        first.kind + f" in {format_list(first.columns, 2)}" * bool(first.columns),
        *(item.kind for item in others),
    ]
    expander = widgets.render_expander(
        text.escape_markdown(f"The data may not suit linear methods: {'; '.join(descriptions)}"), "suit"
    )
    if not expander.open:
        return
    with expander:
        for concern in concerns:
            text.render_definitions(dict([str(concern).split(": ", 1)]))
        log_candidates = [name for item in concerns for name in item.logs if name not in (*logs, *scores)]
        score_candidates = [name for item in concerns for name in item.scores if name not in (*log_candidates, *scores)]
        with st.container(horizontal=True):
            for key, action, old, new in (
                ("logs", "Take logs of", logs, log_candidates),
                ("scores", "Use normal scores for", scores, score_candidates),
            ):
                if new := list(dict.fromkeys(new)):
                    label = text.escape_markdown(f"{action} {format_list(new, 3)}")
                    st.button(label, on_click=query_state.set_parameter, args=(key, [*old, *new], private))
