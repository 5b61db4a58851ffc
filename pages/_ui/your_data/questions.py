"""The Your data page's question selector, and the dispatch of every question except discovery."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import streamlit as st

import causalsim as cs
from causalsim.data.validation import ColumnError
from pages._ui import code_panel, state, text, widgets
from pages._ui.streamlit_compat import DeltaGenerator
from pages._ui.your_data import columns_panel, effect_estimation, graph_check, graph_source
from pages._ui.your_data.columns_panel import PreparedTable
from pages._ui.your_data.table_source import LoadedTable

QUESTIONS = {
    "find": "Which graph do the data suggest?",
    "check": "Does my graph fit?",
    "effect": "What is the effect?",
    "strength": "Could a confounder explain it?",
}


class AnalysisRequest(NamedTuple):
    """The selected `question`, the `source` of its graph, and the `sidebar` container for its controls."""

    question: str
    source: str
    network: cs.Graph | None
    sidebar: DeltaGenerator

    @property
    def needs_discovery(self) -> bool:
        return self.source == graph_source.DISCOVERED


def render_question_selector(network: cs.Graph | None) -> AnalysisRequest:
    question = widgets.select_one(
        st.segmented_control,
        "Question",
        "ask",
        QUESTIONS,
        format_option=QUESTIONS.__getitem__,
        label_visibility="collapsed",
    )
    with (sidebar := st.sidebar.container()):
        source = graph_source.DISCOVERED if question == "find" else graph_source.render_source_selector(network)
    return AnalysisRequest(question, source, network, sidebar)


def match_graph(
    request: AnalysisRequest, column_names: Sequence[str], fits: Mapping[str, cs.Fit]
) -> graph_source.NodeMatches:
    """Load the requested graph and match its nodes to `column_names`. While any node is unmatched, stop the page."""
    loaded = graph_source.load_graph(request.source, request.network, fits, request.sidebar)
    if not (matches := graph_source.match_nodes(loaded, column_names, request.sidebar)):
        state.finish_run()
        st.stop()
    return matches


def render_answer(
    request: AnalysisRequest,
    matches: graph_source.NodeMatches,
    table: LoadedTable,
    prepared: PreparedTable,
    knowledge: cs.Knowledge,
    warnings: Sequence[str] = (),
) -> None:
    """Render the answer to a question about a graph, and stop the page."""
    with st.container(key="notices_of_table"):
        if warnings:
            text.render_alert(" ".join(warnings))
        text.render_list(prepared.notes)
    matched = graph_source.attach_data(matches, prepared.data, knowledge.reliability)
    try:
        script = _render_question(request, matched)
    except ColumnError as error:  # Another column type may resolve it, so the controls must still be rendered.
        text.render_alert(str(error))
        script = ""
    if (expander := widgets.render_expander("Column types and missing values", "column_types")).open:
        with expander:
            columns_panel.render_panel(table)
    if script:
        _render_script(matched, prepared, script)
    state.finish_run()
    st.stop()


def _render_question(request: AnalysisRequest, matched: graph_source.MatchedGraph) -> str:
    """Render the answer, and return the code that reproduces it."""
    if request.question == "check":
        return graph_check.render_check(matched)
    with request.sidebar:
        x, y = effect_estimation.select_treatment_and_outcome(matched)
    if request.question == "effect":
        script = effect_estimation.render_effect(matched, x, y)
    else:
        script = effect_estimation.render_sensitivity(matched, x, y, request.sidebar)
    return f"treatment, outcome = {(x, y)!r}\n{script}"


def _render_script(matched: graph_source.MatchedGraph, prepared: PreparedTable, script: str) -> None:
    renamed = {node: column for node, column in matched.columns.items() if node != column}
    edges, nodes = list(map(tuple, matched.graph.edges)), list(matched.graph.nodes)
    code_panel.render_script(
        None,
        f"data = {prepared.code}\n"
        f"graph, hidden = cs.Graph({edges!r}, {nodes!r}, type={matched.graph.type!r}), {matched.hidden!r}\n"
        f"data = cs.match_columns(graph, data, hidden=hidden, columns={renamed!r})\n{script}",
    )
