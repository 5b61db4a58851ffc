"""The graph on the Your data page: its source, the matching of nodes to columns, and its edits, all in the store."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from typing import NamedTuple

import streamlit as st
from streamlit.typing import UploadedFile

import causalsim as cs
from causalsim import editing, limits
from causalsim.data.inputs import Table
from causalsim.data.matching import find_matches, validate_no_selection
from causalsim.errors import format_list
from causalsim.formats.graphs.files import CONVENTIONS
from causalsim.graphs.class_members import find_class_member
from causalsim.models.constraints import NO_CONSTRAINTS
from causalsim.plots.layout import Layout, compute_layered_layout
from causalsim.plots.scene import Panel, Scene
from causalsim.plots.stress_layout import compute_stress_layout
from pages._ui import canvas, computation_cache, query_state, results, state, text, widgets, workspace
from pages._ui.files import get_format_label
from pages._ui.streamlit_compat import DeltaGenerator

DISCOVERED, FILE = "discovered", "file"
UNDO_STEPS, MAX_UNMATCHED_SELECTORS = 30, 12
# The sentinel column of a hidden node. No real column's name is blank.
_HIDDEN = " "


@dataclass(frozen=True, eq=False)
class GraphFile:
    name: str
    content: bytes

    def read(self, convention: str | None) -> cs.Diagram:
        return cs.read_diagram(BytesIO(self.content), convention=convention)


class LoadedGraph(NamedTuple):
    """A graph before any edits. A discovered graph has the `fit` that produced it, and a script its `constraints`."""

    graph: cs.Graph
    roles: cs.Roles
    layout: Layout
    fit: cs.Fit | None = None
    constraints: cs.ParameterConstraints = NO_CONSTRAINTS


class NodeMatches(NamedTuple):
    """The edited `graph`, its `hidden` nodes, and the column of each observed node."""

    loaded: LoadedGraph
    graph: cs.Graph
    hidden: list[str]
    columns: dict[str, str]


class MatchedGraph(NamedTuple):
    """The edited `graph`, with the `data` and `reliability` of its observed nodes keyed by node name."""

    loaded: LoadedGraph
    graph: cs.Graph
    hidden: list[str]
    columns: dict[str, str]
    data: Table
    reliability: dict[str, float]

    @property
    def unedited_fit(self) -> cs.Fit | None:
        """The fit that discovered `graph`, unless its edges or its nodes' columns have been changed."""
        is_unedited = self.graph is self.loaded.graph and all(
            self.columns.get(node) == node for node in self.graph.nodes
        )
        return self.loaded.fit if is_unedited else None


def render_source_selector(network: cs.Graph | None) -> str:
    """Render the graph selector and uploader, and return the name of the selected source."""
    sources = {"network": "The consensus network"} if network else {}
    sources |= {DISCOVERED: "The discovered one", "model": "The Model page's"}
    files = {item.id: item for item in workspace.list_items("graph") if _get_file(item)}
    sources |= dict(sorted(((item.id, item.label) for item in files.values()), key=lambda option: option[1]))
    is_file_requested = query_state.get_value("graph") == FILE
    current = workspace.find_item("graph") if is_file_requested and _get_file() else None

    def select_source(code: str) -> None:
        if code in files:
            workspace.open_item(files[code])
        query_state.update_parameters(graph=FILE if code in files else code, graph_convention=None)

    default = current.id if current else next(iter(sources))
    selected = widgets.select_one(
        st.selectbox, "Graph", "graph", sources, default, format_option=sources.__getitem__, on_select=select_source
    )
    help_text = "In any format that the Model page opens. It stays in memory."
    widgets.render_uploader("Upload a graph", _load_upload, limits.SCENARIO_BYTES, help_text)
    if current:
        st.button(f"× Remove {text.escape_markdown(current.label)}", type="tertiary", on_click=_remove_upload)
    elif is_file_requested:
        text.render_alert(f"This address is of an uploaded graph, so another is shown. {query_state.EXPIRED_MESSAGE}")
    return FILE if selected in files else selected


def _get_file(item: workspace.Item | None = None) -> GraphFile | None:
    return query_state.get_stored_value("graph_file", item.parameters if item else None)


def _load_upload(upload: UploadedFile) -> None:
    file = GraphFile(upload.name, upload.getvalue())
    with state.report_errors("The graph in use is unchanged."):
        try:
            file.read(None)
        except cs.ConventionNeededError:
            state.set_notice(f"{file.name} is a matrix. Say in the sidebar what its cells mean.")
        query_state.store_value("graph_file", file)
        query_state.update_parameters(graph=FILE, graph_convention=None)
        workspace.save_item("graph", file.name)


def _remove_upload() -> None:
    if (item := workspace.find_item("graph")) and (file := _get_file()):
        with suppress(cs.CausalSimError):
            drop_edits(file.read(query_state.get_value("graph_convention")).graph)
        query_state.delete_stored_value("graph_file")
        workspace.remove_items([item])
    query_state.update_parameters(graph=None, graph_convention=None)


def load_graph(
    source_name: str, network: cs.Graph | None, fits: Mapping[str, cs.Fit], sidebar: DeltaGenerator
) -> LoadedGraph:
    if source_name == DISCOVERED:
        with sidebar:
            fit = fits[results.render_method_selector(list(fits), "graph_method")]
        return LoadedGraph(
            fit.graph,
            cs.Roles(),
            computation_cache.compute_cached("Laying out", compute_stress_layout, [fit.graph]),
            fit,
        )
    if source_name == "model":
        model, scenario = state.get_model(), state.get_scenario()
        return LoadedGraph(model.dag, replace(scenario.roles, hidden=model.hidden), editing.layout(scenario))
    diagram = (
        cs.Diagram(network)
        if network and source_name == "network"
        else _read_graph_file(query_state.get_stored_value("graph_file"), sidebar)
    )
    graph = diagram.graph
    limits.check_size("nodes in a graph to check", len(graph.nodes), limits.CHECKED_NODES)
    if graph.type in ("dag", "admg"):
        layout = computation_cache.compute_cached("Laying out", compute_layered_layout, graph)
    else:
        layout = computation_cache.compute_cached("Laying out", compute_stress_layout, [graph])
    return LoadedGraph(graph, diagram.roles, layout, constraints=diagram.constraints)


def _read_graph_file(file: GraphFile, sidebar: DeltaGenerator) -> cs.Diagram:
    try:
        return computation_cache.compute_cached("Reading the graph", file.read, None)
    except cs.ConventionNeededError:
        with sidebar:
            convention = widgets.select_one(
                st.selectbox,
                "The matrix's convention",
                "graph_convention",
                CONVENTIONS,
                None,
                format_option=get_format_label,
            )
        return computation_cache.compute_cached("Reading the graph", file.read, convention)


def match_nodes(loaded: LoadedGraph, names: Sequence[str], sidebar: DeltaGenerator) -> NodeMatches | None:
    """Match nodes to columns. If any node is unmatched, render selectors for those nodes and return None."""
    validate_no_selection(loaded.roles)
    graph = get_history(loaded.graph)[-1]
    assignments = {
        node: column for node, column in _get_assignments(loaded.graph).items() if column in (_HIDDEN, *names)
    }
    assignments = dict.fromkeys(loaded.roles.hidden, _HIDDEN) | assignments
    matches = find_matches(graph.nodes, names, assignments)
    hidden = [node for node in graph.nodes if matches.get(node) == _HIDDEN]
    unmatched = [node for node in graph.nodes if node not in matches]

    def render_column_selector(node: str) -> None:
        st.selectbox(
            text.escape_markdown(node),
            [_HIDDEN, *names],
            None,
            lambda name: "No column: it is hidden" if name == _HIDDEN else name,
            placeholder="Its column",
            **widgets.bind_widget(
                f"column of {node}", matches.get(node), partial(_assign_column, loaded.graph, [node])
            ),
        )

    with sidebar:
        if (expander := widgets.render_expander("Nodes and their columns", "matching")).open:
            with expander:
                for node in graph.nodes:
                    if node in matches:
                        render_column_selector(node)
    if unmatched:
        text.render_lead(
            f"No column in use is called {format_list(unmatched)}. Choose the column for each, "
            "or say that it is hidden: a "
            "variable that acts, but was not measured."
        )
        figure_column, selector_column = st.columns([2, 1])
        with figure_column:
            panel = Panel.from_graph(graph, hidden=hidden).highlight_edges(
                (), "", dict.fromkeys(unmatched, "no column")
            )
            canvas.render_scene(Scene(loaded.layout, (panel,)), key="unmatched", reserved_height=380, width_share=0.66)
        with selector_column:
            for node in unmatched[:MAX_UNMATCHED_SELECTORS]:
                render_column_selector(node)
            if len(unmatched) > 1 and len(matches) - len(hidden) > 1:
                st.button(
                    f"All {len(unmatched)} are hidden", on_click=_assign_column, args=(loaded.graph, unmatched, _HIDDEN)
                )
        return None
    return NodeMatches(loaded, graph, hidden, {node: matches[node] for node in graph.nodes if node not in hidden})


def attach_data(matches: NodeMatches, data: Table, reliability: Mapping[str, float]) -> MatchedGraph:
    """Return `matches` with the prepared `data` and the `reliability` of its columns, under the nodes' names."""
    loaded, graph, hidden, columns = matches
    matched = computation_cache.compute_cached(
        "Matching", cs.match_columns, loaded.graph, data, hidden=hidden, columns=columns
    )
    reliabilities = {node: reliability[column] for node, column in columns.items() if column in reliability}
    return MatchedGraph(loaded, graph, hidden, columns, matched, reliabilities)


def _get_assignments(graph: cs.Graph) -> dict[str, str]:
    """Return the user's node-to-column assignments for the node set of `graph`."""
    return (query_state.get_stored_value("matches") or {}).get(frozenset(graph.nodes), {})


def _assign_column(graph: cs.Graph, nodes: Sequence[str], column: str | None) -> None:
    """Assign `column` to `nodes`, and unassign it from any other node."""
    assignments = {
        node: old
        for node, old in _get_assignments(graph).items()
        if node not in nodes and (old != column or old == _HIDDEN)
    }
    assignments |= dict.fromkeys(nodes, column) if column else {}
    stored = query_state.get_stored_value("matches") or {}
    query_state.store_value("matches", stored | {frozenset(graph.nodes): assignments})


def get_history(original: cs.Graph) -> tuple[cs.Graph, ...]:
    """Return `original` and its recent edited versions."""
    return (query_state.get_stored_value("edits") or {}).get((original, original.type), (original,))


def _save_history(history: tuple[cs.Graph, ...]) -> None:
    """Store the edits of `history[0]`, beside those of the table's other graphs."""
    stored = query_state.get_stored_value("edits") or {}
    edits = {key: old for key, old in (stored | {(history[0], history[0].type): history}).items() if len(old) > 1}
    if edits:
        query_state.store_value("edits", edits)
    else:
        query_state.update_parameters(edits=None)


def to_editable(graph: cs.Graph) -> cs.Graph:
    """Return `graph`, or one member if it represents a Markov equivalence class."""
    return cs.Graph(find_class_member(graph).edges, graph.nodes)


def apply_edit(original: cs.Graph, added: Sequence[cs.Edge], removed: Sequence[cs.Edge] = ()) -> None:
    with state.report_errors("The graph is unchanged."):
        history = get_history(original)
        edited = cs.Graph(
            [*(edge for edge in to_editable(history[-1]).edges if edge not in removed), *added], original.nodes
        )
        edited.topological_order()  # raises on a cycle
        _save_history((original, *history[1:][-UNDO_STEPS:], edited))


def undo_edit(original: cs.Graph) -> None:
    _save_history(get_history(original)[:-1] or (original,))


def drop_edits(original: cs.Graph) -> None:
    _save_history((original,))
