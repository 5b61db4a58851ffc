"""The Discovery page: runs methods on a sample with measurement error, and compares them with the true graph."""

from typing import cast

import streamlit as st

import causalsim as cs
from causalsim import editing
from causalsim.discovery.methods import DATA_METHODS
from causalsim.errors import format_list
from causalsim.formats.spreadsheets import to_csv
from causalsim.plots.fit_panels import format_fit_title
from causalsim.plots.panels import build_scored_panel, build_skeleton_panel
from causalsim.plots.scene import Panel, Scene
from causalsim.scenarios.score_explanation import explain_scores
from pages._ui import (
    canvas,
    code_panel,
    computation_cache,
    controls,
    files,
    fitted_model,
    glossary,
    query_state,
    results,
    text,
    widgets,
)
from pages._ui.discovery import hidden_nodes, recording, seed_summary

HIDDEN_CAUSES_TAB = "Hidden causes"

with st.sidebar:
    scenario = hidden_nodes.render_hiding_switch()
    trial = cs.Trial(scenario)
    model = trial.model
    if model.hidden or model.selected:
        # Keep the methods selected while nothing was hidden, after those that allow for hidden nodes.
        previous_methods = query_state.get_choices("methods", cs.METHODS, results.get_method_label) or ()
        default_methods = ["fci", "frugal_fci"]
        methods = controls.render_method_selector(
            list(cs.METHODS), list(dict.fromkeys([*default_methods, *previous_methods])), "hidden_methods"
        )
        methods.sort(key=lambda method: not cs.METHODS[method].returns_pag)
    else:
        methods = controls.render_method_selector(list(cs.METHODS), ["pc", "frugal_pc"], "methods")
    controls.render_sample_controls()
    recording.render_recording_controls(scenario)
    if scenario.known_tiers:
        controls.render_field_slider(
            "Share of true tiers known", "known_tiers", 0.0, 1.0, 0.05, "The methods are told these tiers."
        )
    settings = controls.render_method_settings(methods, **({"selection": "possible"} if model.selected else {}))
    controls.render_seed_input()
    pair, on_click = results.render_pair_selector("pair", model.observed)

# Hidden search would delay every slider change, so it runs only when it is chosen or its tab is open.
tab_names = ["Edge count", "Errors by cause", "Stability", "As n grows", "Download"]
if "hidden_search" in methods or model.hidden:
    tab_names.insert(0 if "hidden_search" in methods else 1, HIDDEN_CAUSES_TAB)
    if query_state.get_choice("error_tab", tab_names, tab_names[0]) == HIDDEN_CAUSES_TAB:
        methods = list(dict.fromkeys([*methods, "hidden_search"]))

fits = results.run_methods(methods, trial.run, **settings)
displayed_fits = results.get_displayed_fits(fits, "assumed")
scores = {method: trial.score(fit) for method, fit in displayed_fits.items()}

summary = explain_scores(scenario, displayed_fits, scores)
if model.selected:
    assumption = "no row was dropped"
    misspecified = [method for method, fit in displayed_fits.items() if fit.settings.get("selection") != "possible"]
else:
    assumption = "nothing is hidden, and read here as a PAG"
    misspecified = [method for method in displayed_fits if model.hidden and not cs.METHODS[method].returns_pag]
if misspecified:
    summary += f" Assuming that {assumption}: {format_list(map(results.get_method_label, misspecified))}."
text.render_lead(results.format_pair_tests(displayed_fits, pair) or summary)
seed_summary_slot = st.container(key="typical")

# Each group of methods follows the true graph (CPDAG or PAG) that it is scored against.
panels: list[Panel] = []
unmeasured = f"{format_list(model.hidden, 3)} hidden" if model.hidden else "nothing hidden"
unmeasured += f", selected on {format_list(model.selected, 2)}" if model.selected else ""
for graph_type, truth in {score.truth.type: score.truth for score in scores.values()}.items():
    note = f"{text.format_count(len(truth.edges), 'edge')}, {unmeasured}"
    panels.append(Panel.from_graph(truth, f"Truth ({graph_type.upper()})", note))
    panels += [
        build_scored_panel(score, format_fit_title(displayed_fits[m]))
        for m, score in scores.items()
        if score.truth.type == graph_type
    ]
scene = Scene(editing.layout(scenario), tuple(results.highlight_pair(panel, pair) for panel in panels))
canvas.render_scene(scene, key="error_graphs", reserved_height=350, mode="select", on_action=on_click)

# Under the "share" error model the charts' axes are shares, on which η² has no position; nor on a rating scale.
is_variance_scale = all(fit.error_model == "equal" for fit in fits.values())
has_true_variance = is_variance_scale and not trial.is_rounded and isinstance(scenario.error_variance, float)
true_variance = cast(float, scenario.error_variance) if has_true_variance else None
method_terms = [name.upper() for name in ("pc", "fci") if name in fits]
terms = [*method_terms, "SHD", *glossary.list_graph_terms(*(score.truth for score in scores.values())), "η²"]
with st.container(horizontal=True, vertical_alignment="center", wrap=False):
    glossary.render_terms(*terms, *["Noise share"] * (not is_variance_scale))
    fitted_model.render_open_button(displayed_fits, scenario.n)
tabs = dict(zip(tab_names, widgets.render_tabs("error_tab", *tab_names), strict=True))
hidden_tab = tabs.pop(HIDDEN_CAUSES_TAB, None)
path_tab, causes_tab, stability_tab, limit_tab, download_tab = tabs.values()

if hidden_tab and hidden_tab.open and "hidden_search" not in displayed_fits:
    hidden_tab.caption("Hidden search gave no result; the reason is above.")
elif hidden_tab and hidden_tab.open:
    with hidden_tab:
        fitted_model.render_hidden_causes(model, displayed_fits["hidden_search"], scene.layout)
        results.render_remarks({"hidden_search": displayed_fits["hidden_search"]})

if path_tab.open:
    with path_tab:
        results.render_edge_count_path(
            fits, displayed_fits, "assumed", true_variance=true_variance, true_edge_count=len(truth.edges)
        )
        results.render_remarks(displayed_fits)

if causes_tab.open and not model.has_exact_covariance:
    reason = "this selection does not leave" if model.is_linear else "a nonlinear model does not have"
    causes_tab.caption(f"This split needs the exact covariance, which {reason}.")
elif causes_tab.open:
    with causes_tab:
        recorded_with = text.escape_markdown(scenario.describe_recording())
        table = computation_cache.compute_cached("Splitting the errors", trial.errors_by_cause, list(fits), **settings)
        headings = ["Exact covariance, no error", "Exact covariance, with error", "The sample"]
        st.table(table.set_axis(headings, axis=1).rename(index=results.get_method_label))
        st.caption(
            "Wrong edges under three conditions, with each method choosing its own error. The first column is the "
            "price of weak dependences and hidden nodes at this n and α. The second adds measurement error, and the "
            f"third adds sampling noise{', with ' * bool(recorded_with)}{recorded_with}."
        )

if stability_tab.open:
    with stability_tab:
        if data_methods := [method for method in fits if method in DATA_METHODS]:
            method = results.render_method_selector(data_methods, "stable_method")
            results.render_stability(
                method,
                computation_cache.compute_cached("The bootstrap", trial.bootstrap, method, **settings),
                true_variance,
            )
        else:
            st.caption("These baselines need what only the simulation knows, so they cannot be run on resamples.")

if limit_tab.open:
    with limit_tab:
        moral_graph = cs.anchored_moral_graph(model)
        text.render_paragraph(
            "Under any error, more data lets plain PC see ever fainter false dependences. It tends to the "
            f"anchored moral graph, which joins every two dependent variables: {len(moral_graph.edges)} edges "
            f"here, against {len(truth.edges)} true ones."
            + " In a nonlinear model, correlation tests may miss some of them."
            * (not model.is_linear)
        )
        pc_panels = [build_skeleton_panel(truth, fits["pc"].graph, f"PC at n = {scenario.n:,}")] if "pc" in fits else []
        limit_panel = build_skeleton_panel(truth, moral_graph, "Anchored moral graph")
        canvas.render_scene(Scene(scene.layout, (*pc_panels, limit_panel)), key="moral_graph", reserved_height=380)

if download_tab.open:
    with download_tab:
        results.render_downloads(displayed_fits)
        files.render_download_button("The sample (CSV)", lambda: to_csv(trial.data), "data.csv")

match_code = "print(cs.match_hidden_causes(model, fits['hidden_search'].model))" * ("hidden_search" in fits)
code_panel.render_script(
    scenario,
    f"""
    trial = cs.Trial(scenario)
    fits = {{method: trial.run(method, {code_panel.format_keywords(settings)}) for method in {list(fits)!r}}}
    {results.format_override_code(fits, displayed_fits)}
    for method, fit in fits.items():
        print(method, fit.error_variance, trial.mistakes(fit), fit.graph, sep="\\n")
    {match_code}
    """,
)

# Rendered last, so that it does not delay the graphs.
with seed_summary_slot:
    seed_summary.render_seed_summary(scenario, list(fits), settings)
