"""The list of the models in the visitor's workspace."""

import streamlit as st

from causalsim import limits
from pages._ui import navigation, state, text, workspace

_OPEN_KEY = "model_list"


def render_model_list() -> None:
    """Render a popover that opens or removes a model. It is absent until the visitor has made one."""
    if not (items := workspace.list_items("model")):
        return
    popover = st.popover("Your models", key=_OPEN_KEY, on_change="rerun")
    if not popover.open:
        return
    current = workspace.find_item("model")
    with popover, st.container(gap=None, width=420):
        for item in reversed(items):
            label = text.escape_markdown(item.label)
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                if item == current:
                    st.button(f"**{label}** (open)", f"open {item.id}", type="tertiary", on_click=_open, args=(item,))
                    continue
                st.button(label, f"open {item.id}", type="tertiary", on_click=_open, args=(item,))
                st.space("stretch")
                st.button("Remove", f"remove {item.id}", type="tertiary", on_click=navigation.remove_item, args=(item,))
        st.button("The opening example", type="tertiary", on_click=_open, args=(None,))
        st.caption(f"Kept for this browser until {limits.STORE_HOURS} hours after your last click.")


def _open(item: workspace.Item | None) -> None:
    st.session_state[_OPEN_KEY] = False
    state.open_model(item)
