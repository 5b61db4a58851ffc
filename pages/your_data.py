"""The Your data page: discovery, graph checks and effect estimates on an uploaded or bundled table."""

import streamlit as st

import causalsim as cs
from causalsim import limits
from causalsim.data.encoding import list_analyzed_columns
from causalsim.discovery.error_models import resolve_error_model
from causalsim.discovery.methods import DATA_METHODS, select_default_method
from causalsim.errors import format_list
from causalsim.plots import charts
from causalsim.plots.fit_panels import format_error_estimate, format_fit_title, with_assertions
from causalsim.plots.panels import build_skeleton_panel
from causalsim.plots.scene import Panel, Scene
from causalsim.plots.stress_layout import compute_stress_layout
from pages._ui import (
    canvas,
    code_panel,
    computation_cache,
    controls,
    fitted_model,
    glossary,
    results,
    text,
    widgets,
    workspace,
)
from pages._ui.your_data import (
    columns_panel,
    diagnostics_panel,
    knowledge_editor,
    questions,
    stability,
    table_source,
)

NOISE_DRAWS = 40

table = table_source.select_table()
title, network, source = table.title, table.network, table.source
private, knowledge_key = table.private, workspace.KNOWLEDGE_KEY_TEMPLATE.format(source)
request = questions.render_question_selector(network)

with st.sidebar:
    help_text = "Allow for unmeasured common causes. The result is then a PAG, in which a circle is an undecided end."
    allows_hidden = request.needs_discovery and widgets.render_toggle(
        "There may be hidden causes", "data_hidden", help=help_text
    )
    # Filled once the usable columns are known.
    assumptions_container = st.container()

options = columns_panel.render_options(table)
# A given graph is matched first, so that only its columns are prepared.
column_names = options["columns"] or list(table.data.columns)
matches = None if request.needs_discovery else questions.match_graph(request, column_names, {})
prepared = columns_panel.prepare_table(table, options, matches.columns if matches else None)
data, notes, data_code = prepared
variables = list_analyzed_columns(data)
diagnostics_panel.render_panel(data, options, private)

with assumptions_container:
    knowledge, knowledge_expander = knowledge_editor.render_editor(
        knowledge_key, variables, list(table.data.columns), private
    )
if matches:
    questions.render_answer(request, matches, table, prepared, knowledge)

with assumptions_container:
    if allows_hidden:
        default_pag_method = "hidden_search" if len(variables) <= limits.HIDDEN_SEARCH_VARIABLES else "frugal_fci"
        pag_methods = [method for method in DATA_METHODS if cs.METHODS[method].returns_pag]
        methods = controls.render_method_selector(pag_methods, [default_pag_method], "data_hidden_methods")
    else:
        methods = controls.render_method_selector(DATA_METHODS, [select_default_method(len(variables))], "data_methods")
with st.sidebar:
    settings = controls.render_method_settings(methods, "your_data")
    settings |= {"knowledge": knowledge} if knowledge else {}

fits = results.run_methods(methods, cs.discover, data, **settings)
displayed_fits = results.get_displayed_fits(fits, "data_assumed")
knowledge_notes = knowledge_editor.collect_notes(knowledge_key, variables, displayed_fits.values())
if request.question != "find":
    matches = questions.match_graph(request, variables, displayed_fits)
    questions.render_answer(request, matches, table, prepared, knowledge, knowledge_notes)

with knowledge_expander:
    pair, on_click = results.render_pair_selector("data_pair", variables, private)

findings = [
    f"{results.get_method_label(method)} finds "
    f"{text.format_count(len(fit.graph.edges), 'edge')}{format_error_estimate(fit, ' with ')}"
    for method, fit in displayed_fits.items()
]
text.render_lead(
    knowledge_editor.describe_pair(knowledge, pair) + results.format_pair_tests(displayed_fits, pair)
    or f"{title}: in {data.shape[0]:,} rows of {len(variables)} columns, {format_list(findings)}. "
    "Click an edge, or two nodes, to say what you know of it."
)
notes = [*notes, *results.list_reading_summaries(displayed_fits)]
with st.container(key="notices_of_table"):
    if knowledge_notes:
        text.render_alert(" ".join(knowledge_notes))
    text.render_list(notes)

graphs = [fit.graph for fit in displayed_fits.values()]
panels, references = [Panel.from_graph(fit.graph, format_fit_title(fit)) for fit in displayed_fits.values()], []
if network:
    consensus = network.without(set(network.nodes) - set(data.columns))
    graphs.append(consensus)
    references = [Panel.from_graph(consensus, "Consensus network", "Only adjacencies are compared")]
    panels = [build_skeleton_panel(consensus, fit.graph, format_fit_title(fit)) for fit in displayed_fits.values()]
bootstraps = stability.collect_results(displayed_fits)
panels = [
    stability.with_stability(with_assertions(one, fit.asserted, knowledge.apart), fit, bootstraps.get(method))
    for one, (method, fit) in zip(panels, displayed_fits.items(), strict=True)
]
scene = Scene(
    compute_stress_layout(graphs), tuple(results.highlight_pair(panel, pair) for panel in [*references, *panels])
)
# The buttons under the graph stay in view below the notes.
reserved_height = 400 + 15 * len(notes) + 80 * bool(knowledge_notes)
canvas.render_scene(scene, key="data_graphs", reserved_height=reserved_height, mode="select", on_action=on_click)
with st.container(horizontal=True, horizontal_alignment="right", wrap=len(pair) == 2):
    if len(pair) == 2:
        knowledge_editor.render_pair_buttons(knowledge_key, pair, (fit.graph for fit in displayed_fits.values()))
        st.space("stretch")
    else:
        titles = " ".join(map(format_fit_title, displayed_fits.values()))
        terms = glossary.list_graph_terms(*(fit.graph for fit in displayed_fits.values()))
        glossary.render_terms(*terms, *(term for term in ("Noise share", "η²") if term.lower() in titles))
    fitted_model.render_open_button(displayed_fits, data.shape[0], private)

tab_names = [
    "Table",
    "Columns",
    *["Edge count"] * any(fit.grid for fit in fits.values()),
    "Stability",
    "Add noise",
    "Download",
]
table_tab, columns_tab, *path_tabs, stability_tab, noise_tab, download_tab = widgets.render_tabs("data_tab", *tab_names)

if table_tab.open:
    with table_tab:
        results.render_remarks(displayed_fits, with_reading=False)
        columns_panel.render_preview(table)

if columns_tab.open:
    with columns_tab:
        columns_panel.render_panel(table)

if table.n:
    noise_tab.caption("This needs rows of data, which a covariance matrix does not hold.")

if path_tabs and path_tabs[0].open:
    with path_tabs[0]:
        results.render_edge_count_path(fits, displayed_fits, "data_assumed", private=private)

if stability_tab.open:
    with stability_tab:
        stability.render_tab(data, displayed_fits, bootstraps)

if noise_tab.open and not table.n:
    with noise_tab:
        # The label below depends on the resolved error model, even if no method takes one.
        noise_settings = settings | {"error_model": resolve_error_model(data, settings)}
        reference_variance = (
            "each column's variance" if noise_settings["error_model"] == "share" else "the smallest column variance"
        )
        share = widgets.select_one(
            st.select_slider,
            f"Added noise, as a share of {reference_variance}",
            "added_share",
            (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2),
            0.01,
            format_option=lambda share: f"{100 * share:g}%",
            help="The noise follows the error model of the graphs above.",
        )
        study = computation_cache.compute_cached(
            "The experiment",
            cs.perturbation_study,
            data,
            list(fits),
            share=share,
            repeats=NOISE_DRAWS,
            **noise_settings,
        )
        means = study.groupby("method", sort=False).mean().rename(index=results.get_method_label)
        stability_phrases = [
            f"{method} keeps the same adjacencies in {part:.0%}" for method, part in means.same_skeleton.items()
        ]
        text.render_paragraph(
            f"Of {NOISE_DRAWS} draws of noise, {format_list(stability_phrases)}. "
            "The outcome depends on the columns and settings."
        )
        if means.added.any() or means.removed.any():
            series = {"Edges added": means.added, "Edges removed": means.removed}
            controls.render_chart(charts.plot_bars(means.index, series, "Mean change to the method's own graph"))
        else:
            st.caption("No draw added or removed an edge, so there is nothing to chart. Try more noise.")

if download_tab.open:
    with download_tab:
        results.render_downloads(displayed_fits)

stability.start_resampling(data, displayed_fits, bootstraps)

code_panel.render_script(
    None,
    f"""
    {"from causalsim import Knowledge" * bool(knowledge)}
    data = {data_code}
    fits = {{method: cs.discover(data, method, {code_panel.format_keywords(settings)}) for method in {list(fits)!r}}}
    {results.format_override_code(fits, displayed_fits)}
    for method, fit in fits.items():
        stability = {stability.format_code()}
        print(method, fit.error_variance, fit.graph, stability, sep="\\n")
    """,
)
