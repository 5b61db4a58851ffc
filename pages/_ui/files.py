"""Download buttons, and the export of a graph in a chosen format."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

import causalsim as cs
from causalsim.formats.graphs.files import FORMATS
from pages._ui import text, widgets


def render_download_button(label: str, content: str | Callable[[], str | bytes], name: str, **options: Any) -> None:
    st.download_button(label, content, name, on_click="ignore", **options)


def render_graph_export(graphs: Mapping[str, cs.Graph | cs.Diagram]) -> None:
    graph_name = widgets.select_one(st.selectbox, "Graph", "saved_graph", graphs)
    format_name = widgets.select_one(
        st.selectbox, "Format", "format", FORMATS, "dagitty", format_option=get_format_label
    )
    try:
        render_download_button(
            "Save the graph", cs.format_graph(graphs[graph_name], format_name), f"graph{FORMATS[format_name].suffix}"
        )
    except cs.CausalSimError as error:
        text.render_alert(str(error))
    if getattr(graphs[graph_name], "binary", None) and format_name != "dagitty":
        st.caption("This format cannot mark a node as binary. DAGitty code and the scenario file can.")


def get_format_label(format_name: str) -> str:
    return FORMATS[format_name].label
