"""Figures of a sweep's summary. Each point's `customdata` is its row in the summary."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causalsim.plots.charts import SERIES_STYLES, Json, build_band_trace, build_figure, build_line_trace, escape_label
from causalsim.stats.number_format import format_number


def choose_axis_scale(values: pd.Series) -> str:
    if values.dtype.kind not in "if":
        return "category"
    return "log" if values.min() > 0 and values.max() >= 20 * values.min() else "linear"


def format_tick(label: Any) -> str:
    return f"{label:,.10g}" if isinstance(label, float | int) and not isinstance(label, bool) else str(label)


def plot_sweep_lines(summary: pd.DataFrame, x_title: str, y_title: str) -> go.Figure:
    """The mean against `x`, with its 95% band, for each `series`. Each `panel` has a plot."""
    parts, scale = dict(list(summary.groupby("panel", sort=False))), choose_axis_scale(summary.x)
    order, in_legend, plots = list(summary.series.unique()), set(), []
    for part in parts.values():
        plots.append(traces := list[Json]())
        for name, rows in part.groupby("series", sort=False):
            rows = rows if scale == "category" else rows.sort_values("x")
            with_interval, index = rows.dropna(subset="low"), order.index(name)
            band = build_band_trace(
                _escape_axis_values(with_interval.x), with_interval.low.to_numpy(), with_interval.high.to_numpy(), index
            )
            band["opacity"] = min(band["opacity"], 0.6 / len(order))
            means = build_line_trace(
                _escape_axis_values(rows.x).tolist(),
                rows["mean"].tolist(),
                str(name),
                index,
                customdata=rows.index.tolist(),
            )
            means |= {
                "text": list(map(format_number, rows["mean"])),
                "hovertemplate": "%{x}: %{text}<extra>%{fullData.name}</extra>",
                "showlegend": name not in in_legend,
            }
            means["marker"]["size"] = 10
            means["marker"]["symbol"] += "-open" * (index >= len(SERIES_STYLES))
            traces += [trace | {"legendgroup": str(index)} for trace in (band, means)]
            in_legend.add(name)
    axis: Json = {"title": {"text": escape_label(x_title)}, "type": scale}
    if scale == "category":
        axis["categoryarray"] = _escape_axis_values(summary.x.drop_duplicates()).tolist()
    else:
        axis |= {"tickvals": sorted(set(summary.x)), "tickformat": ",~g"}
    # Unlike rangemode="tozero", this pads the range, so that a marker at 0 is whole and can be clicked.
    y = {"title": {"text": escape_label(y_title)}, "autorangeoptions": {"include": 0}}
    return _build_subplot_grid(plots, list(parts), axis, y, showlegend=True, hovermode="closest")


def plot_sweep_heat_maps(summary: pd.DataFrame, x_title: str, y_title: str, title: str) -> go.Figure:
    """Each `panel`'s mean over `x` and `series`, all on one colour scale."""
    (xs, x_labels), (ys, y_labels) = (pd.factorize(summary[name]) for name in ("x", "series"))
    methods, plots = list(summary.panel.unique()), []
    for method in methods:
        rows = summary[mask := (summary.panel == method).to_numpy() & summary["mean"].notna().to_numpy()]
        means = np.full((len(y_labels), len(x_labels)), np.nan)
        means[ys[mask], xs[mask]] = rows["mean"]
        cells = {"type": "heatmap", "z": means, "coloraxis": "coloraxis", "hoverinfo": "skip", "xgap": 2, "ygap": 2}
        # A heat map's cells cannot be selected, so each has an invisible point that carries its number.
        points: Json = {"type": "scatter", "x": xs[mask].tolist(), "y": ys[mask].tolist(), "mode": "markers+text"}
        points |= {"text": list(map(format_number, rows["mean"])), "customdata": rows.index.tolist()}
        points |= {"marker": {"size": 40, "opacity": 0}, "textfont": {"size": 13}, "hoverinfo": "text"}
        plots.append([cells, points])
    x_axis, y_axis = (
        {
            "title": {"text": escape_label(name)},
            "tickvals": list(range(len(labels))),
            "ticktext": [escape_label(format_tick(label)) for label in labels],
        }
        | {"range": [-0.5, len(labels) - 0.5], "showgrid": False, "zeroline": False}
        for name, labels in ((x_title, x_labels), (y_title, y_labels))
    )
    colours = {
        "colorscale": [[0, "rgba(160,160,160,0.08)"], [1, "rgba(43,135,200,0.6)"]],
        "colorbar": {"thickness": 10, "title": {"text": escape_label(title), "side": "right"}},
    }
    return _build_subplot_grid(plots, methods, x_axis, y_axis, showlegend=False, coloraxis=colours)


def add_note(figure: go.Figure, note: str) -> go.Figure:
    """Add `note` to `figure` below its x axis, and enlarge the figure to fit it."""
    lines = textwrap.wrap(note, 110)
    position = {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "yshift": -60}
    figure.add_annotation(
        text="<br>".join(map(escape_label, lines)), align="left", showarrow=False, font_size=11, **position
    )
    return figure.update_layout(height=figure.layout.height + 16 * len(lines), margin_b=66 + 16 * len(lines))


def _escape_axis_values(labels: pd.Series) -> np.ndarray:
    return np.asarray(labels.map(lambda label: escape_label(label) if isinstance(label, str) else label))


def _build_subplot_grid(
    plots: list[list[Json]], titles: Sequence[object], x: Json, y: Json, **layout: Any
) -> go.Figure:
    """Plots in rows of up to five, on the same axes."""
    # A zoomable axis has an invisible drag handle, which covers the last points of the plot beside it.
    x, y = x | {"fixedrange": True}, y | {"fixedrange": True}
    row_count = math.ceil(len(plots) / 5)
    column_count = math.ceil(len(plots) / row_count)
    traces, axes, annotations = list[Json](), dict[str, Json](), list[Json]()
    for index, (plot, title) in enumerate(zip(plots, titles, strict=True)):
        (row, column), suffix = divmod(index, column_count), str(index + 1) if index else ""
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in plot]
        top = 1 - (row + 0.08 * bool(title)) / row_count
        bottom = 1 - (row + 1 - 0.22 * (row < row_count - 1)) / row_count
        left, right = column / column_count, (column + 1 - 0.07 * (column_count > 1)) / column_count
        axes[f"xaxis{suffix}"] = (
            x | {"domain": [left, right], "anchor": f"y{suffix}"} | ({"matches": "x"} if index else {})
        )
        axes[f"yaxis{suffix}"] = (
            y | {"domain": [bottom, top], "anchor": f"x{suffix}"} | ({"matches": "y"} if index else {})
        )
        if column:
            axes[f"yaxis{suffix}"] |= {"title": None, "showticklabels": False}
        position = {"xref": "paper", "yref": "paper", "x": (left + right) / 2, "y": top, "showarrow": False}
        annotations += [position | {"text": escape_label(str(title)), "xanchor": "center", "yanchor": "bottom"}] * bool(
            title
        )
    x, y = axes.pop("xaxis"), axes.pop("yaxis")
    return build_figure(
        traces, x, y, height=80 + 300 * row_count, dragmode=False, annotations=annotations, **axes, **layout
    )
