"""A sweep's figure for print, in Matplotlib. Markers, dashes and cell labels duplicate what the colours encode."""

import math
import textwrap
from io import BytesIO
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from causalsim.plots.charts import SERIES_STYLES
from causalsim.plots.shapes import tint_colour
from causalsim.plots.sweep_charts import choose_axis_scale, format_tick
from causalsim.stats.number_format import format_number

# Dollar signs in labels must not be parsed as mathtext.
SMALL_FONT: dict[str, Any] = {"fontsize": 7, "parse_math": False}
LARGE_FONT = SMALL_FONT | {"fontsize": 8}
MARKERS = "oDs^XvP*<>h"
DASHES = ("-", "--", ":", "-.")
_RC_LOCK = Lock()


def render_sweep_figure(
    points: pd.DataFrame, x_title: str, title: str, rows_title: str | None, note: str, inches: float, file_format: str
) -> bytes:
    panels, names = dict(list(points.groupby("panel", sort=False))), list(points.series.unique())
    row_count = math.ceil(len(panels) / int(inches / 1.6))
    column_count = math.ceil(len(panels) / row_count)
    legend_columns = max(1, min(len(names), int(inches / (0.55 + 0.055 * max(len(str(name)) for name in names)))))
    legend_height = 0 if rows_title else 0.16 * math.ceil(len(names) / legend_columns)
    plot_height = 0.4 + legend_height + row_count * min(2.5, 0.3 + 0.7 * inches / column_count)
    page, figure = _create_page(inches, plot_height, note)
    grid, lines = figure.subplots(row_count, column_count, sharey=True, squeeze=False).ravel(), dict[Any, Any]()
    for axes, (name, rows) in zip(grid, panels.items(), strict=False):
        if rows_title:
            _plot_heat_map(axes, rows, points)
        else:
            lines |= _plot_lines(axes, rows, points)
        axes.set_title(textwrap.fill(str(name), int(16 * inches / column_count)), **SMALL_FONT)
        axes.tick_params(labelsize=7, length=2)
    for axes in grid[len(panels) :]:
        axes.remove()
    if len(panels) == 1:
        grid[0].set_xlabel(x_title, **LARGE_FONT)
        grid[0].set_ylabel(rows_title or title, **LARGE_FONT)
    else:
        figure.supxlabel(x_title, **LARGE_FONT)
        figure.supylabel(rows_title or title, **LARGE_FONT)
    if rows_title:
        figure.suptitle(title, **LARGE_FONT)
    else:
        grid[0].set_ylim(bottom=0 if points[["mean", "low"]].min().min() >= 0 else None)
        style: dict[str, Any] = {
            "loc": "outside upper center",
            "fontsize": 7,
            "frameon": False,
            "handlelength": 3,
            "columnspacing": 1,
        }
        legend_box = figure.legend(lines.values(), list(map(str, lines)), ncols=legend_columns, **style)
        for text in legend_box.get_texts():
            text.set_parse_math(False)
    # Without a date, equal figures give equal files.
    metadata: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format, {})
    # Publishers reject Matplotlib's default Type 3 fonts. `rcParams` is global, so one thread sets it at a time.
    with _RC_LOCK, rc_context({"pdf.fonttype": 42}):
        page.savefig(file := BytesIO(), format=file_format, dpi=400, metadata=metadata)
    return file.getvalue()


def _create_page(width: float, plot_height: float, note: str) -> tuple[Figure, SubFigure]:
    """Return a figure with `note` at its bottom, and the subfigure above that. The sizes are in inches."""
    lines = textwrap.wrap(note, int(17 * width))
    note_height = 0.05 + 0.12 * len(lines)
    page = Figure((width, plot_height + note_height), layout="constrained")
    grid = page.add_gridspec(2, 1, height_ratios=[plot_height, note_height], hspace=0)
    plots, footer = page.add_subfigure(grid[0]), page.add_subfigure(grid[1])
    footer.text(0.01, 0.5, "\n".join(lines), va="center", color="0.25", **SMALL_FONT)
    return page, plots


def _plot_lines(axes: Axes, rows: pd.DataFrame, points: pd.DataFrame) -> dict[Any, Any]:
    scale = choose_axis_scale(points.x)
    ticks = pd.Index(points.x.unique())
    names = list(points.series.unique())
    lines = {}
    is_categorical = scale == "category"
    for name, line in rows.groupby("series", sort=False):
        line, index = line if is_categorical else line.sort_values("x"), names.index(name)
        x = ticks.get_indexer(line.x) if is_categorical else line.x
        colour = SERIES_STYLES[index % len(SERIES_STYLES)][0]
        axes.fill_between(x, line.low, line.high, color=colour, alpha=min(0.13, 0.4 / len(names)), linewidth=0)
        if len(line) == 1:
            axes.vlines(x, line.low, line.high, color=colour, linewidth=1)
        style: dict[str, Any] = {"marker": MARKERS[index % len(MARKERS)], "linestyle": DASHES[index % len(DASHES)]}
        style |= {
            "markerfacecolor": "white" if index % 2 else colour,
            "markeredgecolor": "black",
            "markeredgewidth": 0.5,
        }
        (lines[name],) = axes.plot(x, line["mean"], color=colour, linewidth=1.1, markersize=4.5, **style)
    axes.set_xscale("log" if scale == "log" else "linear")
    axes.minorticks_off()
    _set_x_ticks(axes, np.arange(len(ticks)) if is_categorical else ticks, ticks)
    axes.spines[["top", "right"]].set_visible(False)
    return lines


def _plot_heat_map(axes: Axes, rows: pd.DataFrame, points: pd.DataFrame) -> None:
    xs, ys, low = pd.Index(points.x.unique()), pd.Index(points.series.unique()), points["mean"].min()
    span, rows = points["mean"].max() - low or 1, rows.dropna(subset="mean")
    x, y = xs.get_indexer(rows.x), ys.get_indexer(rows.series)
    shades = [tint_colour(SERIES_STYLES[0][0], 0.05 + 0.55 * (mean - low) / span) for mean in rows["mean"]]
    axes.bar(x, 1, 1, y - 0.5, color=shades, edgecolor="white")
    for column, row, mean in zip(x, y, rows["mean"], strict=True):
        axes.text(column, row, format_number(mean), ha="center", va="center", **SMALL_FONT)
    _set_x_ticks(axes, np.arange(len(xs)), xs)
    axes.set_yticks(range(len(ys)), list(map(_format_tick, ys)), **SMALL_FONT)
    axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5))


def _set_x_ticks(axes: Axes, positions: Any, labels: pd.Index) -> None:
    texts = list(map(_format_tick, labels))
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    rotation: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(len(w) + 2 for w in texts) > 15 * inches else {}
    axes.set_xticks(positions, texts, **SMALL_FONT, **rotation)


def _format_tick(label: Any) -> str:
    return format_tick(label)[:30]
