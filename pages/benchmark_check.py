"""The Benchmark check page: diagnostics of the current model's data as a benchmark."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

import causalsim as cs
from causalsim.errors import format_list
from causalsim.plots import charts
from causalsim.plots.benchmark_charts import plot_agreement, plot_scatter_matrix
from causalsim.scenarios.diagnostics import CHECKS
from pages._ui import code_panel, computation_cache, controls, state, text, widgets
from pages._ui.benchmark_check import stages

# In display order, most severe first.
VERDICT_LABELS = {"problem": "✗ Problem", "caution": "! Caution", "fine": "✓ Fine"}
# Up to these sizes all stages are fast, so rendering each one would only cause flicker.
FAST_MAX_EDGES, FAST_MAX_CELLS = 60, 500_000
CHART_HEIGHT = 290

with st.sidebar:
    controls.render_sample_size_slider()
    help_text = "Check the measurements, and not the variables behind them."
    if with_error := widgets.render_toggle("With measurement error", "measured", help=help_text):
        controls.render_error_variance_control()
    if state.get_model().selected:
        controls.render_selection_controls()
    controls.render_hiding_controls()
    controls.render_equation_controls()
    controls.render_seed_input()

scenario, model = state.get_scenario(), state.get_model()
error = scenario.error_variance if with_error else 0.0
checked_scenario = scenario.replace(error_variance=error)
is_fast = len(model.dag.edges) <= FAST_MAX_EDGES and len(model.dag.nodes) * scenario.n <= FAST_MAX_CELLS
is_fast &= computation_cache.start_compiling()["pc"].is_set()
summary_slot = st.empty()
progress_slot = st.container(key="notices_of_checks")
charts_slot = st.container()
findings_slot = st.empty()


def render_findings(*stages: pd.DataFrame) -> None:
    table = pd.concat(stages)
    table = table.loc[[name for name in CHECKS if name in table.index]]
    pending = [rule.title for name, rule in CHECKS.items() if name not in table.index]
    if pending and is_fast:
        return
    remarks = [
        f"{label}: {format_list(titles)}."
        for label, titles in (
            ("Failed", list(table.title[table.verdict == "problem"])),
            ("Worth a look", list(table.title[table.verdict == "caution"])),
            ("Not checked yet", pending),
        )
        if titles
    ]
    pass_count = f"{(table.verdict == 'fine').sum()} of {len(table)} checks{' so far' * bool(pending)}"
    with summary_slot:
        text.render_lead(f"As a benchmark, this model's data pass {pass_count}. {' '.join(remarks)}")
    table = pd.concat(table[table.verdict == verdict] for verdict in VERDICT_LABELS)
    rows = [
        {"Check": row.title, "Verdict": VERDICT_LABELS[row.verdict]}
        | {"Finding": row.finding + " (Estimated from a sample.)" * row.estimated, "To change it": row.control}
        for row in table.itertuples()
    ]
    with findings_slot:
        text.render_table(rows, list(table.verdict))


def render_chart(figure: go.Figure) -> None:
    controls.render_chart(figure.update_layout(height=CHART_HEIGHT, margin={"t": 10}))


def render_charts(sample: stages.SampleChecks) -> None:
    tab_names = ["Marginals and scatter", "Sample against exact", "Weights", "Independencies"]
    scatter_tab, correlations_tab, weights_tab, tests_tab = widgets.render_tabs("check_tab", *tab_names)
    if scatter_tab.open:
        chart_column, control_column = scatter_tab.columns([3, 1])
        with control_column:
            selected = widgets.select_many(
                st.multiselect, "Variables", "scatter", model.observed, max_selections=6, placeholder="Choose others"
            )
        adjacent_names = (
            name for edge in cs.to_mag(model.dag, model.hidden, model.selected).edges for name in edge.pair
        )
        with chart_column:
            render_chart(
                plot_scatter_matrix(
                    sample.first_rows[selected or list(dict.fromkeys([*adjacent_names, *model.observed]))[:3]]
                )
            )
    if correlations_tab.open:
        with correlations_tab:
            reference = (
                "Exact correlation" if model.has_exact_covariance else "Correlation estimated from a separate sample"
            )
            values = sample.correlations.to_numpy()
            render_chart(plot_agreement(values[:, 0], values[:, 1], reference, "Sample correlation"))
    if weights_tab.open:
        with weights_tab:
            if weights := list(model.coefficients.values()):
                render_chart(charts.plot_histograms({"Weights": np.array(weights)}, "Edge weight", bins=30))
            else:
                text.render_paragraph("This model has no edge, so there is no weight to draw.")
    if tests_tab.open:
        with tests_tab:
            if sample.p_values.size:
                title = "p-values of the independencies that the MAG implies"
                uniform_line = charts.build_reference_line("y", 0.1, "If all hold")
                render_chart(
                    charts.plot_histograms(
                        {"Tests": sample.p_values}, title, [uniform_line], bins=np.linspace(0, 1, 11)
                    )
                )
            else:
                text.render_paragraph(f"There is no p-value to draw. {sample.table.finding['rejection_rate']}")


with progress_slot:
    model_checks, sigma = computation_cache.compute_cached(
        "Checking the model", stages.run_model_checks, checked_scenario
    )
    render_findings(model_checks)
    sample = computation_cache.compute_cached("Checking the sample", stages.run_sample_checks, checked_scenario, sigma)
    render_findings(model_checks, sample.table)
with charts_slot:
    render_charts(sample)
with progress_slot:
    computation_cache.wait_for_compiler("pc")
    render_findings(
        model_checks,
        sample.table,
        computation_cache.compute_cached(
            "The search for the weakest dependence", stages.run_slow_checks, checked_scenario, sigma
        ),
    )

if scenario.graph:
    st.caption(
        "This graph is your own, so its weights, noise variances and edges are set under Edit on the Model page."
    )
elif scenario.generator == "implicit":
    st.caption(
        "The implicit protocol fixes its own weights. Choose another generator on the Model page to change them."
    )

code_panel.render_script(
    scenario,
    f"""
    health = cs.Health(model, scenario.n, error_variance={error!r}, seed=scenario.seed)
    print(health.table().to_string())
    """,
)
