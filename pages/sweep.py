"""The Sweep page: runs a study over seeds and a grid of settings, and plots the results."""

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.experiments.tables import to_table
from causalsim.experiments.tuned_comparison import TunedComparison
from causalsim.formats.spreadsheets import to_csv
from causalsim.plots.sweep_figure import SweepFigure
from causalsim.scenarios.quantities import SCORES
from pages._ui import code_panel, computation_cache, files, query_state, text, widgets
from pages._ui.sweep import base_scenario, results_file, results_view, runner, tuning
from pages._ui.sweep.study_controls import OUTCOMES, render_study_controls

STUDIES = {
    "own": "Your scenario",
    "methods": "Every method, with hidden causes",
    "shin": "Shin et al.: recovery under error",
    "sun": "Sun et al.: FCI by protocol",
    "file": "A results file",
}


def render_sweep(source: str) -> None:
    base, is_custom = base_scenario.get_base_scenario(), source not in cs.STUDIES
    with st.sidebar:
        outcome = results_view.render_outcome_control([name for name in OUTCOMES if is_custom or name in SCORES])
        try:
            selected_study = render_study_controls(base, outcome) if is_custom else cs.STUDIES[source]
        except cs.CausalSimError:
            runner.release_sweep()
            raise
        chart_type = results_view.render_chart_type_control(len(selected_study.vary))
    tuning_study = tuning.build_tuning_study(selected_study, outcome) if is_custom else None
    is_tuning = tuning_study is not None and tuning.is_tuning(selected_study, tuning_study)
    sweep = runner.get_sweep(tuning_study if tuning_study and is_tuning else selected_study)
    study = sweep.study
    added_axes = [name for name in study.vary if name not in selected_study.vary]
    for method in [method for method in study.methods if method in cs.METHODS] or ["pc"]:
        computation_cache.wait_for_compiler(method)
    was_running = sweep.schedule_runs()

    def build_partial_table() -> pd.DataFrame:
        return to_table(study, sweep.cache.get_rows())

    def build_chart_data() -> tuple[pd.DataFrame, SweepFigure, TunedComparison | None]:
        """Return the rows that the chart shows, its figure, and the result of a finished tuning."""
        table = build_partial_table()
        is_tuned = is_tuning and len(table) == study.run_count * study.rows_per_run
        tuned = cs.compare_tuned_methods(study, table, outcome) if is_tuned else None
        table = tuned.rows if tuned and added_axes else tuning.select_default_rows(table, added_axes)
        return table, cs.sweep_figure(table.drop(columns=added_axes), outcome, chart_type), tuned

    @st.fragment(run_every=0.4 if was_running else None)
    def render_progress_and_chart() -> None:
        results_view.open_clicked_run(study, outcome)
        if sweep.schedule_runs() != was_running:
            st.rerun()
        completed, evidence = sweep.completed_count, ""
        table, figure, tuned = build_chart_data()
        if tuned:
            tuning.render_verdict(tuned)
            evidence = tuning.format_evidence(tuned, added_axes)
        elif is_tuning:
            text.render_lead(tuning.format_progress(study))
        else:
            evidence = results_view.render_summary(table, figure, outcome, completed == study.run_count)
        with st.container(horizontal=True, vertical_alignment="center"):
            remaining = (
                f", about {text.format_duration(sweep.remaining_seconds)} to go"
                if 0 < completed < study.run_count
                else ""
            )
            st.progress(completed / study.run_count, f"{completed:,} of {study.run_count:,} runs{remaining}")
            if was_running:
                st.button("Stop", on_click=sweep.send_command, args=("stop",))
            elif completed < study.run_count:
                st.button("Run", type="primary", on_click=sweep.send_command, args=("run",))
            elif any("failure" in row for row in sweep.cache.get_rows()):
                st.button("Retry failed runs", on_click=sweep.retry_failures)
        results_view.render_chart(study, table, figure, outcome, evidence)
        if tuned:
            tuning.render_settings_table(tuned, study)

    with st.container():
        if sweep.error_message:
            text.render_alert(sweep.error_message)
        if sweep.has_expired:
            text.render_alert(f"This sweep's earlier work is gone, so it starts again. {query_state.EXPIRED_MESSAGE}")
        if is_custom:
            base_scenario.render_divergence_notice(base)
    render_progress_and_chart()
    seeds = "a new sample" if study.scenario.graph else "a new model and sample"
    text.render_paragraph(f"{format_fixed_settings(study)} Each seed draws {seeds}.")
    with st.container(horizontal=True):
        if tuning_study:
            tuning.render_tune_button(selected_study, tuning_study)
        label = "Results (CSV)" if sweep.completed_count == study.run_count else "Results so far (CSV)"
        files.render_download_button(label, lambda: to_csv(build_partial_table()), "results.csv")
        with st.popover("Export"):
            results_view.render_exports(lambda: build_chart_data()[1])
            files.render_download_button("Study file, for causalsim sweep", study.to_json, "study.json")

    vary = tuning.get_axis_values(study)
    call = f"scenario, {vary!r}, {list(study.methods)!r}, figures={list(study.figures)!r}, repeats={study.repeats}"
    call += f", truth={study.truth!r}" * bool(study.truth)
    if is_tuning:
        chart_rows = f"tuned.rows.drop(columns={added_axes!r})" if added_axes else "table"
        lines = [
            f"study = cs.Study({call})",
            "table = cs.sweep(study)",
            f"tuned = cs.compare_tuned_methods(study, table, {outcome!r})",
            "print(tuned)",
            f"figure = cs.sweep_figure({chart_rows}, {outcome!r}, {chart_type!r})",
        ]
    else:
        lines = [
            f"table = cs.sweep({call if is_custom else f'cs.STUDIES[{source!r}]'})",
            results_view.format_code(outcome, chart_type, len(study.methods)),
        ]
    code_panel.render_script(study.scenario if is_custom else None, "\n".join(lines))


with st.sidebar:
    source = widgets.select_one(st.selectbox, "Study", "study", STUDIES, format_option=STUDIES.__getitem__)
if source == "file":
    runner.release_sweep()
    results_file.render_results_file()
else:
    render_sweep(source)
