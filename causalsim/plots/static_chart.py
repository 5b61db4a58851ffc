"""A Plotly figure as SVG, drawn by Matplotlib, for pages that cannot afford the 5 MB of plotly.js.

It covers the traces and settings that the charts of lessons use, and refuses any other type of trace.
"""

import html
import re
import textwrap
import warnings
from collections.abc import Callable, Mapping
from io import StringIO
from itertools import chain, product
from typing import Any

import matplotlib
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from causalsim.errors import check_choice
from causalsim.plots.scene import TEXT_COLOUR
from causalsim.stats.number_format import format_number

# In points. Text is still legible when a phone scales this width down.
_WIDTH, _FONT_SIZE = 430, 12
_SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "causalsim",  # Otherwise element IDs are random.
    "text.parse_math": False,
    "text.color": TEXT_COLOUR,
    "font.size": _FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DASHES = {"dash": "--", "longdash": "--", "dot": ":", "dashdot": "-.", "longdashdot": "-."}
_MARKERS = {"diamond": "D", "square": "s", "triangle-up": "^", "x": "x", "star": "*", "cross": "P"}


def render_chart_svg(chart: go.Figure, height: int | None = None) -> str:
    """Return `chart` as an SVG document, `height` points high or else as high as its layout says."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure((_WIDTH / 72, (height or chart.layout.height) / 72), layout="constrained")
        axes, legend = figure.subplots(), []
        for trace in _list_visible_traces(chart):
            check_choice("The type of a trace", trace.type, _TRACE_PLOTTERS)
            legend.append((trace, _TRACE_PLOTTERS[trace.type](axes, trace)))
        for shape in chart.layout.shapes:
            plot_line, value = (axes.axvline, shape.x0) if shape.yref == "paper" else (axes.axhline, shape.y0)
            legend.append((shape, plot_line(value, **_get_line_style(shape.line))))
        _configure_axis(axes, "x", chart.layout.xaxis)
        _configure_axis(axes, "y", chart.layout.yaxis)
        if entries := [(artist, _to_plain_text(item.name)) for item, artist in legend if _is_in_legend(item)]:
            # A handle and the gaps beside it are as wide as about five characters.
            column_count = int(_WIDTH / (0.58 * _FONT_SIZE * (5 + max(len(label) for _, label in entries))))
            options: Any = {"frameon": False, "columnspacing": 1, "handletextpad": 0.4, "borderpad": 0}
            options |= {"loc": "outside upper left", "ncols": max(1, column_count)}
            for handle in figure.legend(*zip(*entries, strict=True), **options).legend_handles:
                if isinstance(handle, Line2D):  # The small, pale points of a scatter would hardly show.
                    handle.set(alpha=1, markersize=max(7, handle.get_markersize()))
        figure.savefig(file := StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def describe_chart(chart: go.Figure) -> str:
    """Return the chart's alternative text: its axis titles, its legend and the cells of a table."""
    titles = " against ".join(filter(None, (chart.layout.yaxis.title.text, chart.layout.xaxis.title.text)))
    names = [item.name for item in (*_list_visible_traces(chart), *chart.layout.shapes) if _is_in_legend(item)]
    for table in chart.select_traces({"type": "heatmap"}):
        cells = zip(product(table.y, table.x), chain(*table.text), strict=True)
        names += [f"{row}, {column}: {text}" for (row, column), text in cells]
    return _to_plain_text(f"Chart of {'; '.join([titles, *names])}")


def _list_visible_traces(chart: go.Figure) -> list[Any]:
    return [trace for trace in chart.data if trace.visible is not False]


def _is_in_legend(item: Any) -> bool:
    return bool(item.name) and item.showlegend is not False


def _to_plain_text(label: str | None) -> str:
    """Undo `escape_label`, and drop Plotly's tags."""
    return html.unescape(re.sub("</?(b|i|sub|sup)>", "", label or "").replace("<br>", "\n"))


def _get_line_style(line: Any) -> dict[str, Any]:
    return {"color": line.color, "linewidth": line.width or 2, "linestyle": _DASHES.get(line.dash, "-")}


def _plot_scatter(axes: Axes, trace: Any) -> Any:
    if trace.fill == "toself":
        colour = trace.fillcolor
        if colour.startswith("rgba"):
            colour = np.array(re.findall(r"[\d.]+", colour), float) / (255, 255, 255, 1)
        return axes.fill(trace.x, trace.y, facecolor=colour, alpha=trace.opacity)[0]
    style = _get_line_style(trace.line) if "lines" in trace.mode else {"linestyle": "none"}
    if "markers" in trace.mode:
        marker = trace.marker
        style |= {"color": marker.color, "marker": _MARKERS.get(marker.symbol, "o"), "markersize": marker.size}
        style |= {"markeredgewidth": int(marker.symbol in ("x", "star")), "clip_on": trace.cliponaxis is not False}
    return axes.plot(trace.x, trace.y, alpha=trace.opacity or trace.marker.opacity, **style)[0]


def _plot_contour(axes: Axes, trace: Any) -> Any:
    style = _get_line_style(trace.line)
    contours = axes.contour(
        trace.x,
        trace.y,
        trace.z,
        levels=trace.ncontours if trace.contours.start is None else [trace.contours.start],
        **{f"{name}s": value for name, value in style.items()},
    )
    axes.clabel(contours, fmt=format_number, fontsize=_FONT_SIZE - 1)
    return axes.plot([], [], **style)[0]


def _plot_heatmap(axes: Axes, trace: Any) -> Any:
    """Draw a table whose rows and columns are categories, with `trace.text` in its cells."""
    colours = LinearSegmentedColormap.from_list("", [tuple(stop) for stop in trace.colorscale])
    columns, rows = range(len(trace.x)), range(len(trace.y))
    mesh = axes.pcolormesh(columns, rows, trace.z, cmap=colours, vmin=trace.zmin, vmax=trace.zmax, edgecolor="white")
    for row, column in product(rows, columns):
        axes.text(column, row, _to_plain_text(trace.text[row][column]), ha="center", va="center")
    axes.set_xticks(columns, map(_format_tick_label, trace.x))
    axes.set_yticks(rows, map(_format_tick_label, trace.y))
    axes.set_frame_on(False)
    axes.tick_params(length=0)
    return mesh


_TRACE_PLOTTERS: Mapping[str, Callable[[Axes, Any], Any]] = frozendict(
    scatter=_plot_scatter, contour=_plot_contour, heatmap=_plot_heatmap
)


def _format_tick_label(label: str) -> str:
    return "\n".join(textwrap.fill(line, 26) for line in _to_plain_text(label).splitlines())


def _configure_axis(axes: Axes, name: str, settings: Any) -> None:
    axis, is_log = getattr(axes, f"{name}axis"), settings.type == "log"
    axis.set_label_text(_to_plain_text(settings.title.text))
    if is_log:
        axes.set(**{f"{name}scale": "log"})
        axes.minorticks_off()
    if settings.ticktext is not None:
        axis.set_ticks(settings.tickvals, map(_format_tick_label, settings.ticktext))
    elif (settings.tickformat or "").endswith("%"):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    elif settings.type != "category":
        axis.set_major_formatter(lambda value, _: format_number(value))
    if settings.side:
        axis.set(ticks_position=settings.side, label_position=settings.side)
    axis.set_inverted(settings.autorange == "reversed")
    if settings.range is not None:
        axes.set(**{f"{name}lim": np.power(10.0, settings.range) if is_log else settings.range})
