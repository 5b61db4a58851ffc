"""The row of controls above the Model page's figure."""

import streamlit as st

from causalsim.plots.panels import VIEWS
from pages._ui import model_list, query_state, state, widgets

BASIC_VIEWS = ("MAG", "PAG")
CLICK_HINTS = {
    "Hide": "Click a node to hide or restore it",
    "Select on": "Click a node to keep the rows where it is high",
}


def render_toolbar(task: str) -> tuple[str, str, bool]:
    """Render the toolbar. Return the right panel's view, the click mode, and whether blocks are collapsed."""
    model = state.get_model()
    view = query_state.get_choice("view", VIEWS, "MAG")
    click_mode = query_state.get_choice("click", CLICK_HINTS, "Hide")
    can_collapse = task in ("Build", "Files") and bool(model.blocks) and not model.selected
    is_collapsed = can_collapse and query_state.get_value("macro") == "true"
    # A link may use a tool without this parameter, and a tool in use is always visible.
    shows_tools = (
        query_state.get_value("tools") == "true" or view not in BASIC_VIEWS or click_mode != "Hide" or is_collapsed
    )

    def set_tools(is_enabled: bool) -> None:
        query_state.update_parameters(tools=is_enabled or None)
        if not is_enabled:
            query_state.update_parameters(click=None, macro=None, view=view if view in BASIC_VIEWS else None)

    if shows_tools:
        query_state.update_parameters(tools=True)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="model_toolbar"):
        views = VIEWS if shows_tools else BASIC_VIEWS
        widgets.select_one(
            st.segmented_control, "Right panel", "view", views, label_visibility="collapsed", disabled=is_collapsed
        )
        if shows_tools and task != "Edit":
            widgets.select_one(
                st.segmented_control,
                "A click",
                "click",
                CLICK_HINTS,
                label_visibility="collapsed",
                disabled=is_collapsed,
            )
        if shows_tools and can_collapse:
            widgets.render_toggle("Blocks only", "macro")
        st.space("stretch")
        help_text = (
            "Selection, one node for each block, the latent projection, and two shortcuts that can miss edges: "
            "Algorithm 1 of Sun et al., and simply deleting the hidden nodes."
        )
        st.toggle("More tools", shows_tools, help=help_text, **widgets.bind_widget("tools", shows_tools, set_tools))
        model_list.render_model_list()
        for label, source, target in (("Undo", "undo", "redo"), ("Redo", "redo", "undo")):
            st.button(
                label, disabled=not state.get_history()[source], on_click=state.step_history, args=(source, target)
            )
    return view, click_mode, is_collapsed
