"""Renders a sweep's results table, whether computed here or uploaded."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim.experiments.algorithms import MODEL
from causalsim.experiments.labels import format_truth, get_method_label, get_outcome_label
from causalsim.experiments.tables import compute_overall_means, find_abstentions, find_median_run
from causalsim.plots.sweep_figure import COLUMN_MM, SweepFigure
from causalsim.scenarios.quantities import get_direction
from pages._ui import controls, files, state, text, widgets
from pages._ui.sweep import base_scenario, explanations

WIDTHS = {COLUMN_MM: "One column", 175: "Two columns"}


def render_chart_type_control(axis_count: int) -> str:
    return (
        widgets.select_one(st.segmented_control, "Picture", "picture", ("Lines", "Heat maps")).lower()
        if axis_count > 1
        else "lines"
    )


def render_summary(table: pd.DataFrame, figure: SweepFigure, outcome: str, is_done: bool) -> str:
    """Render the lead sentence, and return the evidence for its verdict, if it has one."""
    comparison = None
    if table.empty:
        text.render_lead("No result yet. A sweep repeats a simulation over a range of settings, and plots the outcome.")
    elif table.failure.notna().all():
        text.render_alert(f"Every run {'so far ' * (not is_done)}failed. {table.failure.mode()[0]}")
    elif figure.summary["mean"].isna().all():
        text.render_alert(
            f"{figure.title} has no value in any of these runs. Choose another outcome, or other methods."
        )
    else:
        with suppress(cs.CausalSimError):  # With one method, or an outcome with no better direction, report only means.
            comparison = cs.compare_methods(table, outcome)
        text.render_lead("So far: " * (not is_done) + (comparison.verdict if comparison else _format_means(figure)))
    return f"The verdict averages over the picture. {comparison.evidence}" if comparison else format_truth(table)


def _format_means(figure: SweepFigure) -> str:
    min_runs, max_runs = int(figure.summary.runs.min()), int(figure.summary.runs.max())
    seeds = f"{min_runs:,} to " * (min_runs < max_runs) + text.format_count(max_runs, "seed")
    means = compute_overall_means(
        figure.points[["x", "series", "panel", "mean"]], "panel" if figure.rows_title else "series"
    )
    mean_texts = [
        f"{name} " * (name != get_method_label(MODEL)) + text.format_number(mean) for name, mean in means.items()
    ]
    averages = "; ".join(mean_texts) or "no cell has a value for them all"
    return f"{figure.title}, averaged over the picture and {seeds}: {averages}."


def open_clicked_run(study: cs.Study | None, outcome: str) -> None:
    if (run := st.session_state.pop("clicked_run", None)) is not None and study:
        with state.report_errors("The run cannot be opened here."):
            base_scenario.open_run(study, run, outcome)
        st.rerun()


def render_chart(study: cs.Study | None, table: pd.DataFrame, figure: SweepFigure, outcome: str, evidence: str) -> None:
    """Render the chart, its terms, `evidence` and the counts of failed runs. With a `study`, a click opens a run."""
    summary, better = figure.summary, get_direction(outcome)

    def handle_click() -> None:
        for point in st.session_state["sweep_chart"].selection.points[:1]:
            if study and point.get("customdata") in summary.index:
                st.session_state["clicked_run"] = find_median_run(
                    study, table, summary.loc[point["customdata"]], outcome
                )

    successes = table[table.failure.isna()]
    if summary["mean"].notna().any() and not successes.empty:
        controls.render_chart(
            figure.plotly(show_note=False), key="sweep_chart", on_select=handle_click, selection_mode="points"
        )
        explanations.render_terms(outcome, table.columns, set(table.truth))
        sentences = [
            f"{better.capitalize()} is better." * bool(better),
            "Bands are 95% confidence intervals of the mean." * (not figure.rows_title),
            "Click a point to open its median run." * bool(study),
            evidence,
        ]
        st.caption(" ".join(filter(None, sentences)))
    explanations.render_flat_axis_notice(outcome, summary.columns)
    for method, rows in successes[successes.method.isin(summary.method)].groupby("method", sort=False):
        if abstention_count := int(find_abstentions(rows, outcome).sum()):
            text.render_paragraph(
                f"{get_method_label(method)} found none in {abstention_count:,} of {len(rows):,} runs, "
                "which count as a precision of 0."
            )
        if summary["mean"].notna().any() and (missing_count := int(rows[outcome].isna().sum()) - abstention_count):
            text.render_paragraph(
                f"{get_method_label(method)}: no value in {missing_count:,} of {len(rows):,} runs, "
                "which the means leave out."
            )
    if not successes.empty:
        has_data = table.pairs.notna() if "pairs" in table else pd.Series(True, table.index)
        for (reason, is_scored), failure_count in (
            pd.DataFrame({0: table.failure, 1: has_data}).value_counts().head(3).items()
        ):
            treatment = "counted as the worst result" if is_scored and better else "left out of the means"
            text.render_paragraph(f"{text.format_count(failure_count, 'failure')}, {treatment}: {reason}")


def render_exports(build_figure: Callable[[], SweepFigure]) -> None:
    width = widgets.select_one(
        st.segmented_control, "Width in a paper", "paper_width", WIDTHS, format_option=WIDTHS.__getitem__
    )
    with st.container(horizontal=True):
        files.render_download_button("Figure (SVG)", lambda: build_figure().to_svg(width), "sweep.svg")
        files.render_download_button("Figure (PNG)", lambda: build_figure().to_png(width), "sweep.png")
        files.render_download_button("Figure (PDF)", lambda: build_figure().to_pdf(width), "sweep.pdf")
    with st.container(horizontal=True):
        files.render_download_button("Summary (CSV)", lambda: build_figure().to_csv(), "summary.csv")
        files.render_download_button("Summary (LaTeX)", lambda: build_figure().to_latex(), "summary.tex")


def render_outcome_control(outcomes: list[str]) -> str:
    return widgets.select_one(st.selectbox, "Outcome", "outcome", outcomes, format_option=get_outcome_label)


def format_code(outcome: str, chart_type: str, method_count: int) -> str:
    """Return the lines that follow `table = ...` in "Show the code"."""
    lines = [
        f"print(cs.summarize(table, {outcome!r}))",
        f"figure = cs.sweep_figure(table, {outcome!r}, {chart_type!r})",
    ]
    is_comparison = method_count > 1 and bool(get_direction(outcome))
    return "\n".join(lines + [f"print(cs.compare_methods(table, {outcome!r}))"] * is_comparison)
