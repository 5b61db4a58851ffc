"""The Model page's Files task: opening a scenario or a graph, and downloading a data bundle."""

from io import BytesIO

import streamlit as st
from streamlit.typing import UploadedFile

import causalsim as cs
from causalsim import editing, limits
from causalsim.formats.graphs.files import CONVENTIONS
from causalsim.scenarios.serialization import LINK_PARAMETER
from pages._ui import files, query_state, state, widgets
from pages._ui.model import graph_editor


def render_file_uploader() -> None:
    def load_upload(upload: UploadedFile) -> None:
        query_state.update_parameters(matrix=None)
        with state.report_errors("Your work is unchanged."):
            if upload.name.lower().endswith(".json"):
                return state.set_scenario(cs.Scenario.load(upload, for_dashboard=True))
            _open_graph(upload.getvalue())

    def apply_convention(convention: str | None) -> None:
        with state.report_errors("Your work is unchanged."):
            _open_graph(content, convention)
            query_state.store_value("matrix", (content, convention, query_state.get_raw_value(LINK_PARAMETER)))

    help_text = "A scenario file (.json), DAGitty, Tetrad, DOT, GML, GraphML, an R model, an edge list or a matrix."
    widgets.render_uploader("Open a scenario or a graph", load_upload, limits.SCENARIO_BYTES, help_text)
    if matrix := query_state.get_stored_value("matrix"):
        content, convention, link = matrix
        help_text = "Tools disagree on what a matrix's cells mean, so a matrix is read only under a named convention."
        binding = widgets.bind_widget(
            "convention", convention if link == query_state.get_raw_value(LINK_PARAMETER) else None, apply_convention
        )
        st.selectbox(
            "The matrix's convention",
            CONVENTIONS,
            None,
            files.get_format_label,
            help=help_text,
            placeholder="Convention",
            **binding,
        )


def _open_graph(content: bytes, convention: str | None = None) -> None:
    try:
        diagram = cs.read_diagram(BytesIO(content), convention=convention)
    except cs.ConventionNeededError:
        query_state.store_value("matrix", (content, None, ""))
        raise
    limits.check_size("nodes for the dashboard", len(diagram.graph.nodes), limits.DASHBOARD_NODES)
    graph_editor.apply_imported_scenario(editing.from_diagram(diagram, state.get_scenario()), diagram.graph)


def render_bundle_button(scenario: cs.Scenario) -> None:
    if scenario.n * len(state.get_model().dag.nodes) <= limits.DASHBOARD_BUNDLE_CELLS:
        files.render_download_button("Data and true graphs (ZIP)", lambda: cs.zip_bundle(scenario), "bundle.zip")
    else:
        st.caption(
            f"{scenario.n:,} rows of this model are too many for a ZIP from here. Lower the sample size under Ask, "
            "or save the scenario and give it to `causalsim simulate`."
        )
