"""The tables in the visitor's workspace: choosing one, removing one, and passing settings on to a corrected copy."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

import causalsim as cs
from pages._ui import computation_cache, navigation, query_state, text, widgets, workspace
from pages._ui.workspace import UPLOADED

_GRAPH_KEYS = ("graph", "graph_file", "graph_convention")
# The settings that name columns, and so apply to any table with those columns.
_COLUMN_KEYS = (*workspace.COLUMN_SETTING_KEYS, workspace.KNOWLEDGE_KEY_TEMPLATE.format(UPLOADED))
_QUERY_KEYS = ("cause", "effect", "held", "benchmark")


class TableInfo(NamedTuple):
    """The `columns` of a parsed upload, and `notes` on the origin of its settings."""

    columns: frozenset[str]
    notes: tuple[str, ...] = ()


def render_selector() -> str:
    """Render the list of bundled and uploaded tables, and return the source of the one on screen."""
    parameters = query_state.get_parameters()
    source, title = workspace.get_table_source(parameters), workspace.get_table_title(parameters)
    if not any(workspace.is_same_table(item.parameters, parameters) for item in workspace.list_items("table")):
        workspace.save_table(parameters)
    current, labels, items = workspace.find_item("table"), dict(cs.DATASETS), dict[str, workspace.Item]()
    # One item of each bundled data set, the one on screen if there is one, takes the option that the URL names.
    for item in sorted(workspace.list_items("table"), key=lambda item: (item.title.casefold(), item.version)):
        item_source = workspace.get_table_source(item.parameters)
        is_default = item == current if item_source == source else item_source not in items
        code = item_source if is_default and item_source != UPLOADED else item.id
        items[code] = item
        labels[code] = item.label + " (expired)" * (workspace.get_table_title(item.parameters) is None)
    if current is None:
        labels[source] = f"{title} (as in this address)" if title else "An upload that is not here"

    def open_table(code: str) -> None:
        if code in items:
            workspace.open_item(items[code])
        elif code != source:
            start_table(code)

    default = next((code for code, item in items.items() if item == current), source)
    widgets.select_one(
        st.selectbox, "Data", "source", labels, default, format_option=labels.__getitem__, on_select=open_table
    )
    return source


def render_remove_button() -> None:
    parameters, item = query_state.get_parameters(), workspace.find_item("table")
    if workspace.get_table_source(parameters) != UPLOADED:
        if item and item.version > 1:
            st.button("× Remove this version", type="tertiary", on_click=remove_table)
    elif label := item.label if item else workspace.get_table_title(parameters):
        st.button(f"× Remove {text.escape_markdown(label)}", type="tertiary", on_click=remove_table)


def start_table(source: str) -> None:
    """Show `source` with default settings. An upload keeps the selected graph, which may have been uploaded for it."""
    kept_keys = ["table", *_GRAPH_KEYS] if source == UPLOADED else []
    if query_state.get_value("graph") in ("discovered", "model"):
        kept_keys.append("graph")
    query_state.replace_parameters(set(workspace.KEY_GROUPS["table"].keys).difference(kept_keys), {})
    query_state.update_parameters(source=source)


def remove_table() -> None:
    """Remove the table on screen, and open the one used before it. An upload is erased with its last version."""
    parameters = query_state.get_parameters()
    items = workspace.list_items("table")
    removed = [item for item in items if item.matches(parameters)] or [
        item for item in items if workspace.is_same_table(item.parameters, parameters)
    ]
    if remaining := [item for item in items if item not in removed]:
        workspace.open_item(remaining[-1])
    else:
        start_table(next(iter(cs.DATASETS)))
    workspace.remove_items(removed)
    computation_cache.clear_results()


def inherit_settings(names: Sequence[str]) -> tuple[str, ...]:
    """Give a new upload the settings of the most recent one whose columns it mostly has. Return the notes on that."""
    columns, info = frozenset(names), query_state.get_stored_value("table_info")
    if info and info.columns == columns:
        return info.notes
    parameters, notes = query_state.get_parameters(), tuple[str, ...]()
    if parameters.keys().isdisjoint(_COLUMN_KEYS) and (previous := _find_similar_table(columns)):
        graph_keys = () if query_state.get_value("graph") == "file" else _GRAPH_KEYS
        query_state.replace_parameters([*_COLUMN_KEYS, *_QUERY_KEYS, *graph_keys], previous.parameters)
        if not previous.parameters.keys().isdisjoint(_COLUMN_KEYS):
            notes = (f"Started with your settings for {previous.label}, where the columns match.",)
    query_state.store_value("table_info", TableInfo(columns, notes))
    # The page may stop before the end of this run.
    navigation.save_changes()
    query_state.sync_to_browser()
    return notes


def _find_similar_table(columns: frozenset[str]) -> workspace.Item | None:
    for item in reversed(workspace.list_items("table")):
        info = query_state.get_stored_value("table_info", item.parameters)
        is_other = not workspace.is_same_table(item.parameters, query_state.get_parameters())
        if info and is_other and 2 * len(info.columns & columns) > len(info.columns):
            return item
    return None
