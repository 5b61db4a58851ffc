"""The check of a graph against the table: the verdict, the violated independencies, and suggested edits."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

import causalsim as cs
from causalsim.data.inputs import Table
from causalsim.discovery.reliabilities import compute_fitted_reliabilities
from causalsim.formats.spreadsheets import to_csv
from causalsim.graphs.explanations import Independence
from causalsim.models.constraints import NO_CONSTRAINTS
from causalsim.plots.scene import Scene
from causalsim.plots.violations import build_violations_panel
from causalsim.sem.check import LATENT_WEIGHTS_NOTE
from pages._ui import canvas, computation_cache, files, glossary, query_state, results, text, widgets
from pages._ui.your_data import graph_source
from pages._ui.your_data.graph_source import MatchedGraph

MAX_SUGGESTIONS, MAX_LISTED_TESTS = 3, 200


def get_reliabilities(matched: MatchedGraph) -> dict[str, float]:
    """Return the reliabilities that the discovery method estimated, overridden by those that the user gave."""
    if not (fit := matched.loaded.fit) or not cs.METHODS[fit.method].estimates_error:
        return matched.reliability
    estimated = computation_cache.compute_cached(
        "The method's errors", compute_fitted_reliabilities, fit, matched.data, matched.columns
    )
    return estimated | matched.reliability


def run_check(matched: MatchedGraph) -> cs.GraphCheck:
    return computation_cache.compute_cached(
        "Fitting",
        _check_constrained_graph,
        matched.graph,
        matched.loaded.constraints,
        matched.data,
        hidden=matched.hidden,
        reliability=get_reliabilities(matched),
    )


def _check_constrained_graph(
    graph: cs.Graph,
    constraints: cs.ParameterConstraints,
    data: Table,
    hidden: Sequence[str],
    reliability: Mapping[str, float],
    progress: Callable[[float], object] = lambda share: None,
) -> cs.GraphCheck:
    diagram = cs.Diagram(graph, hidden=hidden, constraints=constraints)
    return cs.check_graph(diagram, data, reliability=reliability, progress=progress)


def render_check(matched: MatchedGraph) -> str:
    """Render the check, and return the code that reproduces it."""
    check, pair = run_check(matched), (query_state.get_choices("check_pair", matched.graph.nodes) or [])[:2]

    def handle_click(action: canvas.Action) -> None:
        previous = query_state.get_choices("check_pair", matched.graph.nodes) or ()
        query_state.set_parameter("check_pair", canvas.compute_selection(action, previous)[:2] or None, private=True)

    text.render_lead(check.summary)
    figure_column, side_column = st.columns([2, 1])
    with figure_column:
        panel = results.highlight_pair(
            build_violations_panel(matched.graph, matched.hidden, check.independencies), pair
        )
        canvas.render_scene(
            Scene(matched.loaded.layout, (panel,)),
            key="checked",
            reserved_height=380,
            width_share=0.66,
            mode="select",
            on_action=handle_click,
        )
    with side_column:
        if len(pair) == 2:
            _render_pair_controls(matched, check, *pair)
        else:
            _render_suggestions(matched, check)
        if len(graph_source.get_history(matched.loaded.graph)) > 1:
            with st.container(horizontal=True):
                st.button("Undo", on_click=graph_source.undo_edit, args=(matched.loaded.graph,))
                st.button("Drop all edits", on_click=graph_source.drop_edits, args=(matched.loaded.graph,))
        if check.verdict in ("agrees", "rejected"):
            st.caption(
                f"CFI = {text.format_number(check.cfi)}: the gain over unrelated columns, at best 1. "
                f"SRMR = {text.format_number(check.srmr)}: the typical error in a correlation."
            )
        if check.remarks:
            text.render_alert(" ".join(check.remarks))
        glossary.render_terms(*["RMSEA"] * ("RMSEA" in check.summary), *glossary.list_graph_terms(matched.graph))
        st.caption(_format_caveats(matched, check.reading_summary))
    _render_tables(matched, check)
    return _format_code(matched)


def _format_code(matched: MatchedGraph) -> str:
    setup, source = "", "graph"
    if (constraints := matched.loaded.constraints) != NO_CONSTRAINTS:
        values = {tuple(key): value for key, value in constraints.values.items()}
        setup = f"constraints = cs.ParameterConstraints({values!r}, covariates={constraints.covariates!r})\n"
        source = "cs.Diagram(graph, constraints=constraints)"
    arguments = f"{source}, data, hidden=hidden, reliability={get_reliabilities(matched)!r}"
    return f"{setup}check = cs.check_graph({arguments})\nprint(check)"


def _format_caveats(matched: MatchedGraph, reading_summary: str) -> str:
    sentences = [reading_summary] if reading_summary else []
    sentences += ["A good fit does not tell apart graphs that imply the same."]
    if matched.loaded.constraints.select_values(matched.graph):
        sentences.append("The script's fixed values and equality labels apply.")
    if matched.loaded.fit or matched.graph != matched.loaded.graph:
        sentences.append("A graph that was found or mended on these data passes their test too easily.")
    if known_reliabilities := get_reliabilities(matched):
        attribution = "" if known_reliabilities == matched.reliability else ", as the method estimated it"
        sentences.append(
            "The test allows for measurement error in "
            f"{text.format_count(len(known_reliabilities), 'column')}{attribution}."
        )
    else:
        sentences.append("Measurement error can pass for a wrong graph: give reliabilities under “What you know”.")
    if matched.graph.type not in ("dag", "admg"):
        sentences.append(f"An edit starts from one member of this {matched.graph.type.upper()}.")
    return " ".join(sentences)


def _format_edge(edge: cs.Edge) -> str:
    return f"{edge.source} {'↔' if edge.kind == '<->' else '→'} {edge.target}"


def _render_edit_button(
    matched: MatchedGraph, label: str, added: Sequence[cs.Edge], removed: Sequence[cs.Edge] = ()
) -> None:
    st.button(
        text.escape_markdown(label), on_click=graph_source.apply_edit, args=(matched.loaded.graph, added, removed)
    )


def _render_suggestions(matched: MatchedGraph, check: cs.GraphCheck) -> None:
    if check.root_covariances:
        _render_edit_button(matched, "Allow the root covariates to correlate", check.root_covariances)
        st.caption("Root covariates are the measured causes that no arrow enters. This joins each pair by ↔.")
    best = check.missing_edges.head(MAX_SUGGESTIONS).to_dict("records")
    if best:
        text.render_paragraph("The edges that would help most:")
    for row in best:
        _render_edit_button(
            matched, f"Add {_format_edge(row['edge'])} (χ² −{text.format_number(row['chi_square'])})", [row["edge"]]
        )
    text.render_paragraph("Click an edge, or two nodes, to change the graph there.")


def _render_pair_controls(matched: MatchedGraph, check: cs.GraphCheck, a: str, b: str) -> None:
    for row in check.independencies.to_dict("records"):
        if {row["x"], row["y"]} == {a, b}:
            text.render_paragraph(
                f"Given {', '.join(row['given']) or 'nothing'}, {a} and {b} should be unrelated. Their partial "
                f"correlation is {_format_interval(row, 'correlation')}; corrected, "
                f"{text.format_p_value(row['corrected_p_value'])}."
            )
    existing_edges = graph_source.to_editable(matched.graph).pairs.get((min(a, b), max(a, b)), ())
    directed_edges = [edge for edge in existing_edges if edge.kind == "-->"]
    bidirected_edge = cs.Edge(min(a, b), max(a, b), "<->")
    with st.container(horizontal=True, gap="xsmall"):
        for edge in existing_edges:
            _render_edit_button(matched, f"Remove {_format_edge(edge)}", [], [edge])
        for edge in (cs.Edge(a, b), cs.Edge(b, a), bidirected_edge):
            if edge not in existing_edges:
                reversed_edges = directed_edges if edge != bidirected_edge else []
                _render_edit_button(
                    matched, f"{'Reverse to' if reversed_edges else 'Add'} {_format_edge(edge)}", [edge], reversed_edges
                )


def _format_interval(row: Any, name: str) -> str:
    return f"{text.format_number(row[name])} ({text.format_number(row['low'])} to {text.format_number(row['high'])})"


def _render_tables(matched: MatchedGraph, check: cs.GraphCheck) -> None:
    tests_tab, missing_tab, weights_tab, download_tab = widgets.render_tabs(
        "check_tab", "Independencies", "Missing edges", "Weights", "Download"
    )
    if tests_tab.open:
        with tests_tab:
            rows = [
                {
                    "The graph implies": Independence(row["x"], row["y"], row["given"]),
                    "Partial correlation (95%)": _format_interval(row, "correlation"),
                    "Corrected (Holm)": text.format_p_value(row["corrected_p_value"]),
                    "Verdict": "fails" if row["violated"] else "not rejected",
                }
                for row in check.independencies.head(MAX_LISTED_TESTS).to_dict("records")
            ]
            text.render_table(rows, scroll=True)
            st.caption(
                "A ⊥ B | C: given C, A tells nothing of B. χ² measures all the misfit, and is about its degrees of "
                "freedom if the graph is right."
            )
    if missing_tab.open:
        with missing_tab:
            rows = [
                {
                    "Edge": _format_edge(row["edge"]),
                    "χ² falls by about": text.format_number(row["chi_square"]),
                    "These would do as well": ", ".join(map(_format_edge, row["alternatives"])),
                }
                for row in check.missing_edges.to_dict("records")
            ]
            text.render_table(rows) if rows else text.render_paragraph("No single edge is known to help beyond chance.")
    if weights_tab.open:
        with weights_tab:
            rows = [
                {
                    "Edge": _format_edge(cs.Edge(row["cause"], row["effect"])),
                    "Weight (95%)": _format_interval(row, "weight") if row["identified"] else "not identified",
                    "Standardised": "" if math.isnan(row["standardized"]) else text.format_number(row["standardized"]),
                }
                for row in check.weights.to_dict("records")
            ]
            text.render_table(rows, scroll=True) if rows else text.render_paragraph(
                "Only the arrows of a DAG or ADMG have weights."
            )
            if rows and check.reading != "recorded":
                st.caption(LATENT_WEIGHTS_NOTE)
    if download_tab.open:
        with download_tab:
            files.render_graph_export({"As shown": cs.Diagram(matched.graph, hidden=matched.hidden)})
            table = check.independencies.assign(given=check.independencies.given.map(", ".join))
            files.render_download_button("The tests (CSV)", lambda: to_csv(table), "independencies.csv")
