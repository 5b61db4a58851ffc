"""Editing the graph: on the canvas, in the sidebar and as text."""

from typing import NamedTuple

import streamlit as st

import causalsim as cs
from causalsim import editing
from causalsim.scenarios.serialization import LINK_PARAMETER
from pages._ui import canvas, query_state, state, text, widgets
from pages._ui.model import selection
from pages._ui.model.captions import Caption


class Draft(NamedTuple):
    """The entered `text`, with its parse `error` or else the `link` of the scenario that it produced."""

    text: str
    error: str = ""
    link: str = ""


def handle_action(action: canvas.Action) -> None:
    """As in DAGitty: a click on empty space adds a node, and clicks on two nodes draw an edge."""
    selected, node, edge = get_selection(), action.get("node"), canvas.get_clicked_edge(action)
    if action["kind"] == "move":
        state.apply_edit(editing.move_node, node, complex(action["x"], action["y"]))
    elif action["kind"] == "delete":
        _delete_selection()
    elif action["panel"] > 0:
        return
    elif node and len(selected) == 1 and selected != (node,):
        state.apply_edit(editing.add_edge, selected[0], node)
        _set_selection(*selected, node)
    elif node or edge or selected:
        _set_selection(*(edge[:2] if edge else (node,) if node and selected != (node,) else ()))
    else:
        state.apply_edit(editing.add_node, None, complex(action["x"], action["y"]))


def get_selection() -> tuple[str, ...]:
    """Return the selected node, the endpoints of the selected edge, or ()."""
    selected, model = selection.get_selection("picked"), state.get_model()
    return selected if selected in model.coefficients or (len(selected) == 1 and selected[0] in model.dag.index) else ()


def build_caption() -> Caption:
    selected = get_selection()
    if len(selected) == 1:
        return Caption(
            f"Click another node to draw an edge from {selected[0]} to it, or press Delete.", tags={selected[0]: ""}
        )
    if selected:
        edge = cs.Edge(*selected)
        return Caption(f"Set the weight of {edge} in the sidebar, or press Delete.", (edge,), legend="clicked")
    return Caption("On the left, click empty space to add a node, click two nodes to draw an edge, or drag a node.")


def render_inspector() -> None:
    model, selected = state.get_model(), get_selection()
    options = [(name,) for name in model.dag.nodes] + list(model.coefficients)
    st.selectbox(
        "Selected",
        options,
        index=None,
        format_func=" --> ".join,
        placeholder="A node or an edge",
        **widgets.bind_widget("picker", selected or None, lambda new: _set_selection(*(new or ()))),
    )
    if len(selected) == 1:
        _render_node_fields(model, selected[0])
    elif selected:
        weight_binding = widgets.bind_widget(
            f"weight of {selected}",
            model.coefficients[selected[0], selected[1]],
            lambda new: state.apply_edit(editing.add_edge, *selected, new),
        )
        st.number_input("Weight", step=0.1, format="%.3f", **weight_binding)
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Delete", disabled=not selected, on_click=_delete_selection)
        st.button("Add node", on_click=state.apply_edit, args=(editing.add_node,))
        st.button("Tidy", help="Lay the graph out afresh.", on_click=state.apply_edit, args=(editing.tidy,))


def render_text_editor() -> None:
    """Render the graph as editable text. An invalid draft stays until it is corrected or discarded."""
    draft = _get_draft() or Draft(editing.to_text(state.get_scenario()))
    # Replaced text would corrupt the browser's undo history, so it gets a widget with a new key.
    widget_version, previous_text = st.session_state.get("text box", (0, draft.text))
    widget_version += previous_text != draft.text
    st.session_state["text box"] = widget_version, draft.text

    def apply_text(new_text: str) -> None:
        st.session_state["text box"] = widget_version, new_text
        try:
            graph = cs.parse_diagram(new_text).graph
            apply_imported_scenario(editing.from_text(state.get_scenario(), new_text), graph)
        except cs.CausalSimError as error:
            return query_state.store_value("draft", Draft(new_text, str(error)))
        if graph == state.get_model().dag:
            query_state.store_value("draft", Draft(new_text, link=query_state.get_raw_value(LINK_PARAMETER)))
        else:  # The conversion changed the graph, so show the result instead of the draft.
            query_state.update_parameters(draft=None)

    help_text = "DAGitty code, where beta is a weight, eps a noise variance, and [binary] makes a node 0 or 1. "
    help_text += "Or paste Tetrad text or an edge list."
    height = {0: 390, 1: 200, 2: 320}[len(get_selection())]
    with st.container(key="graph_text"):
        st.text_area(
            "The graph as text",
            height=height,
            help=help_text,
            **widgets.bind_widget(f"text {widget_version}", draft.text, apply_text),
        )
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Apply")  # The text area's blur event applies the text.
        if draft.error:
            st.button("Discard", on_click=lambda: query_state.update_parameters(draft=None))


def apply_imported_scenario(scenario: cs.Scenario, source: cs.Graph) -> None:
    """Make `scenario` current, and record the choices that converting `source` to a DAG required."""
    state.set_scenario(scenario)
    query_state.update_parameters(decided=None)
    if decisions := editing.decisions(source):
        query_state.store_value("decided", (query_state.get_raw_value(LINK_PARAMETER), decisions))


def render_notices(is_editing: bool) -> None:
    link, decisions = query_state.get_stored_value("decided") or ("", "")
    if is_editing and (draft := _get_draft()) and draft.error:
        text.render_alert(f"{draft.error} The picture still shows the last good graph.")
    elif link == query_state.get_raw_value(LINK_PARAMETER):
        text.render_alert(decisions)


def _get_draft() -> Draft | None:
    draft = query_state.get_stored_value("draft")
    return draft if draft and (draft.error or draft.link == query_state.get_raw_value(LINK_PARAMETER)) else None


def _render_node_fields(model: cs.Model, name: str) -> None:
    def rename_node(new: str) -> None:
        state.apply_edit(editing.rename_node, name, new.strip())
        if name not in state.get_model().dag.index:
            _set_selection(new.strip())

    block = next((label for label, names in model.blocks.items() if name in names), "")
    st.text_input("Name", max_chars=80, **widgets.bind_widget(f"name of {name}", name, rename_node))
    block_binding = widgets.bind_widget(
        f"block of {name}", block, lambda new: state.apply_edit(editing.set_block, name, new.strip())
    )
    st.text_input("Block", max_chars=80, placeholder="None", **block_binding)
    noise_binding = widgets.bind_widget(
        f"noise of {name}", model.noise_variance[name], lambda new: state.apply_edit(editing.set_noise, name, new)
    )
    st.number_input("Noise variance", 0.0, step=0.1, format="%.3f", **noise_binding)
    is_binary = name in model.binary
    binary_binding = widgets.bind_widget(
        f"binary {name}", is_binary, lambda new: state.apply_edit(editing.set_binary, name, 0.0 if new else None)
    )
    help_text = "1 where its weighted parents plus its noise exceed a threshold. Its children respond to the 0 or 1."
    st.toggle("Binary (0 or 1)", is_binary, help=help_text, **binary_binding)
    if is_binary:
        threshold_binding = widgets.bind_widget(
            f"threshold of {name}", model.binary[name], lambda new: state.apply_edit(editing.set_binary, name, new)
        )
        st.number_input("Threshold", step=0.1, format="%.3f", help="A higher one makes 1 rarer.", **threshold_binding)


def _set_selection(*names: str) -> None:
    selection.set_selection("picked", *names)


def _delete_selection() -> None:
    if selected := get_selection():
        state.apply_edit(editing.delete_node if len(selected) == 1 else editing.delete_edge, *selected)
        _set_selection()
