"""Conversion of a sweep's results to the figure that the Sweep page shows, and to a table for a paper."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.errors import CausalSimError, as_tuple, check_choice
from causalsim.experiments.labels import (
    format_truth,
    get_axis_label,
    get_method_label,
    get_outcome_label,
    get_point_label,
)
from causalsim.experiments.method_comparison import compare_methods
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.experiments.tables import find_abstentions, get_axis_columns, select_outcome_rows, summarize
from causalsim.plots.sweep_charts import format_tick
from causalsim.plots.sweep_figure import SweepFigure
from causalsim.plots.sweep_table import SweepTable
from causalsim.scenarios.quantities import get_direction

PLOT_TYPES = ("lines", "heat maps")
ARROWS = frozendict({"higher": " ↑", "lower": " ↓", "": ""})


def sweep_figure(table: pd.DataFrame, outcome: str = "shd", picture: str = "lines") -> SweepFigure:
    """Plot the mean of an outcome, with 95% confidence intervals, against a sweep's first axis.

    Parameters
    ----------
    table
        The result of `sweep` or `read_results`.
    outcome
        The score or figure column to plot.
    picture
        `"lines"` draws a line per method and a panel per point of the further axes; a single method has a line per
        point of the second axis. `"heat maps"` shows two axes, with a map per method.

    Returns
    -------
    SweepFigure
        A figure with `plotly()`, and `save(path)` for SVG, PNG, PDF, LaTeX and CSV.

    Examples
    --------
    >>> import causalsim as cs
    >>> table = cs.sweep(cs.Scenario(blocks=2), {"n": [100, 400]}, ["empty", "pc"], repeats=2, jobs=1)
    >>> cs.sweep_figure(table).points.series.tolist()
    ['Empty graph', 'PC', 'Empty graph', 'PC']
    """
    check_choice("picture", picture, PLOT_TYPES)
    summary, axes = summarize(table, outcome), get_axis_columns(table)
    if picture == "heat maps" and len(axes) < 2:
        raise CausalSimError(f"picture='heat maps' needs a sweep with at least two axes, not {len(axes)}.")
    limits.check_size("points in a figure", len(summary), limits.FIGURE_POINTS)
    labels = {name: pd.Series([get_point_label(name, value) for value in summary[name]]) for name in axes}
    labels["method"] = summary.method.map(get_method_label)

    def get_titled_labels(name: str) -> pd.Series:
        if name == "method":
            return labels[name]
        return labels[name].map(lambda value: f"{get_axis_label(name)}: {format_tick(value)}")

    x, *other_axes = axes or ["method"]
    if picture == "heat maps":
        series, panel_axes = labels[other_axes[0]], ["method", *other_axes[1:]]
    elif other_axes and summary.method.nunique() == 1:
        series, panel_axes = get_titled_labels(other_axes[0]), other_axes[1:]
    else:
        series, panel_axes = labels["method"], other_axes
    panel = [", ".join(parts) for parts in zip(*map(get_titled_labels, panel_axes), strict=True)] if panel_axes else ""
    points = summary[["mean", "low", "high"]].assign(x=labels[x], series=series, panel=panel)
    limits.check_size("panels or lines in a figure", points[["panel", "series"]].nunique().max(), limits.FIGURE_PARTS)
    rows_title = get_axis_label(other_axes[0]) if picture == "heat maps" else None
    return SweepFigure(
        summary,
        points,
        get_axis_label(x),
        get_outcome_label(outcome),
        rows_title,
        _format_note(table, [outcome]),
        partial(sweep_table, table, outcome),
    )


def sweep_table(table: pd.DataFrame, outcomes: str | Iterable[str] = "shd") -> SweepTable:
    """Tabulate methods by settings, with means, standard errors, and the best and its ties in bold.

    The columns are the points of the first axis, or the outcomes if there is no axis. Each outcome, and each point of
    the further axes, has a block of rows. Within a block's column, ties are those of `compare_methods`.

    Parameters
    ----------
    table
        The result of `sweep` or `read_results`.
    outcomes
        The score, metric or figure columns to tabulate.

    Returns
    -------
    SweepTable
        A table that prints as text, and has `save(path)` for LaTeX and CSV.

    Examples
    --------
    >>> import causalsim as cs
    >>> table = cs.sweep(cs.Scenario(error_variance=0), methods=["empty", "pc"], repeats=6, jobs=1)
    >>> cs.sweep_table(table, ["shd", "adjacency_f1"]).summary.tied.tolist()
    [False, True, False, True]
    """
    axes = get_axis_columns(table)
    if conflicts := sorted({"outcome", "standard_error", "undefined"}.intersection(axes)):
        raise CausalSimError(f"The axis {conflicts[0]} has the name of a column of the summary. Rename it in table.")
    summaries = [_summarize_outcome(table, outcome) for outcome in dict.fromkeys(as_tuple(outcomes))]
    if not summaries or any(summary.empty for summary in summaries):
        raise CausalSimError("outcomes must name at least one column, and table must have rows that measure each.")
    summary = pd.concat(summaries, ignore_index=True)
    titles = summary.outcome.map(lambda name: get_outcome_label(name) + ARROWS[get_direction(name)])
    blocks, columns = (titles, _format_points(summary, axes[0])) if axes else ("", titles)
    for name in axes[1:]:
        blocks = blocks + f", {get_axis_label(name)}: " + _format_points(summary, name)
    layout = pd.DataFrame(
        {"block": blocks, "row": _to_distinct_labels(summary.method, get_method_label), "column": columns}
    )
    limits.check_size("columns in a table", layout.column.nunique(), limits.FIGURE_PARTS)
    return SweepTable(
        summary, layout, get_axis_label(axes[0]) if axes else "", _format_note(table, summary.outcome.unique())
    )


def _summarize_outcome(table: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Return the rows of `SweepTable.summary` for `outcome`."""
    summary, axes = summarize(table, outcome), get_axis_columns(table)
    limits.check_size("cells of one outcome in a table", len(summary), limits.FIGURE_POINTS)
    rows = select_outcome_rows(table, outcome)
    groups = rows.assign(undefined=rows[outcome].isna()).groupby([*axes, "method"], sort=False, dropna=False)
    group_numbers, is_tied = groups.ngroup().to_numpy(), np.zeros(len(summary), dtype=bool)
    cells = rows.groupby(axes, sort=False, dropna=False).indices.values() if axes else [np.arange(len(rows))]
    for positions in cells:
        with suppress(CausalSimError):  # With one method, or no better direction, nothing is bold.
            ranking = compare_methods(rows.iloc[positions], outcome).table
            is_tied[group_numbers[positions]] = rows.method.iloc[positions].isin(ranking.method[ranking.tied])
    summary = summary.drop(columns=["low", "high"]).assign(undefined=groups.undefined.sum().to_numpy(), tied=is_tied)
    summary.insert(len(axes) + 2, "standard_error", groups[outcome].sem().to_numpy())
    summary.insert(0, "outcome", outcome)
    return summary


def _format_points(summary: pd.DataFrame, axis: str) -> pd.Series:
    return _to_distinct_labels(summary[axis], lambda value: format_tick(get_point_label(axis, value)))


def _to_distinct_labels(values: pd.Series, get_label: Callable[[Any], str]) -> pd.Series:
    """Return the label of each of `values`, or the values as text if two would share a label."""
    labels = values.map(get_label)
    return labels if labels.nunique() == values.nunique(dropna=False) else values.map(str)


def _format_note(table: pd.DataFrame, outcomes: Iterable[str]) -> str:
    has_abstentions = any(find_abstentions(table, outcome).any() for outcome in outcomes)
    sentences = ["A run that finds none has a precision of 0."] * has_abstentions
    return " ".join(filter(None, [*sentences, format_truth(table), format_fixed_settings(table)]))
