"""Plotly figures. They set no background or text colour, so they follow the page's theme."""

import html
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from causalsim.plots.scene import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY
from causalsim.stats.number_format import format_number
lazy from causalsim.discovery.fit import Fit

Json = dict[str, Any]
# Colour, dash and marker of each series in turn.
SERIES_STYLES = (
    (BLUE, "solid", "circle"),
    (ORANGE, "dash", "diamond"),
    (GREEN, "dot", "square"),
    (PURPLE, "dashdot", "triangle-up"),
    (RED, "longdash", "x"),
    (SKY, "longdashdot", "star"),
    (GREY, "solid", "cross"),
)
# Plotly would write 0.0001 as 100µ.
NUMBER_FORMAT: Json = {"exponentformat": "power", "minexponent": 5, "separatethousands": True}


def build_figure(traces: list[Json], x: str | Json, y: str | Json, *, height: int = 340, **layout: Any) -> go.Figure:
    """Build a figure with the shared layout. Each of the axes `x` and `y` is a title or a dict of settings."""
    axes = {
        name: NUMBER_FORMAT | ({"title": {"text": axis}} if isinstance(axis, str) else axis)
        for name, axis in [("xaxis", x), ("yaxis", y)]
    }
    defaults = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0},
    }
    return go.Figure({"data": traces, "layout": defaults | axes | layout})


def build_line_trace(x: Iterable[Any], y: Iterable[Any], name: str, index: int, **overrides: Any) -> Json:
    colour, dash, symbol = SERIES_STYLES[index % len(SERIES_STYLES)]
    style = {"line": {"color": colour, "dash": dash}, "marker": {"color": colour, "symbol": symbol, "size": 7}}
    return {
        "type": "scatter",
        "x": x,
        "y": y,
        "name": escape_label(name),
        "mode": "lines+markers",
        **style,
        **overrides,
    }


def build_band_trace(x: np.ndarray, low: np.ndarray, high: np.ndarray, index: int) -> Json:
    outline = {"x": np.concatenate([x, x[::-1]]), "y": np.concatenate([low, high[::-1]]), "mode": "none"}
    style = {"fill": "toself", "fillcolor": SERIES_STYLES[index % len(SERIES_STYLES)][0], "opacity": 0.2}
    return {"type": "scatter", "showlegend": False, "hoverinfo": "skip", **outline, **style}


def build_reference_line(
    axis: Literal["x", "y"], value: float, text: str, colour: str = GREY, dash: str = "dot"
) -> Json:
    """Build a line across the plot at `axis` = `value`, with `text` as its legend entry."""
    other = "y" if axis == "x" else "x"
    extent = {f"{axis}0": value, f"{axis}1": value, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    return {
        "type": "line",
        "line": {"color": colour, "dash": dash, "width": 2},
        "name": text,
        "showlegend": True,
        **extent,
    }


def to_rgba(colour: str, opacity: float) -> str:
    """Convert a hexadecimal colour to `rgba()`, since Plotly 6.3 accepts no opacity in the hexadecimal form."""
    return "rgba({}, {}, {}, {})".format(*hex_to_rgb(colour), opacity)


def escape_label(text: str) -> str:
    """Escape `text`, since Plotly interprets a subset of HTML in every label."""
    return html.escape(text, quote=False)


def plot_histograms(
    samples: Mapping[str, np.ndarray], title: str, reference_lines: Iterable[Json] = (), bins: int | np.ndarray = 50
) -> go.Figure:
    """Overlaid distributions, binned here so that the browser gets no raw draws."""
    # Values that differ only by rounding leave no room for bins.
    samples = {name: np.round(values, 12) for name, values in samples.items()}
    edges = np.histogram_bin_edges(np.concatenate([values.ravel() for values in samples.values()]), bins)
    traces = []
    for index, (name, values) in enumerate(samples.items()):
        shares = np.histogram(values, edges)[0] / max(values.size, 1)
        traces.append(build_line_trace(edges, np.append(shares, shares[-1]), name, index, mode="lines", fill="tozeroy"))
        traces[-1]["line"]["shape"] = "hv"
    return build_figure(traces, title, {"title": {"text": "Share"}, "tickformat": ".1~%"}, shapes=list(reference_lines))


def plot_error_variance_path(
    fit: Fit, *, truth: float | None = None, true_edges: int | None = None, shown: float | None = None
) -> go.Figure:
    """A frugal method's edge count against the assumed error variance."""
    path, (low, high), estimate = fit.path, fit.tied_range, fit.mean_error_variance
    values, edges = path.error_variance.to_numpy(), path.edges.to_numpy()
    hover = "η² = %{x:,.3~r}: %{y} edges<extra></extra>"
    traces = [
        build_line_trace(values, edges, "Edges found", 0, hovertemplate=hover, unselected={"marker": {"opacity": 1}})
    ]
    traces[0]["marker"]["size"] = 5

    def build_marker_trace(value: float, name: str, symbol: str, colour: str) -> Json:
        marker = {"symbol": symbol, "color": colour, "size": 15, "line": {"width": 2, "color": colour}}
        return build_line_trace(
            [value], [np.interp(value, values, edges)], name, 0, mode="markers", marker=marker, hoverinfo="skip"
        )

    if not np.isnan(estimate):
        traces.append(build_marker_trace(estimate, f"Estimate {format_number(estimate)}", "diamond", ORANGE))
    if shown is not None and shown != estimate:
        traces.append(build_marker_trace(shown, f"Shown above {format_number(shown)}", "circle-open", PURPLE))
    extent = {"type": "rect", "x0": low, "x1": high, "y0": 0, "y1": 1, "yref": "paper", "line": {"width": 0}}
    shapes = [extent | {"fillcolor": ORANGE, "opacity": 0.2, "name": "Tied for fewest", "showlegend": True}]
    if truth is not None:
        shapes.append(build_reference_line("x", truth, f"True η² {format_number(truth)}", GREEN, "dash"))
    if true_edges is not None:
        shapes.append(build_reference_line("y", true_edges, "True edge count"))
    return build_figure(
        traces,
        f"Assumed error {'variance η²' if fit.error_model == 'equal' else 'share of each variance'}",
        "Edges",
        height=260,
        shapes=shapes,
        hovermode="x",
        dragmode=False,
    )


def plot_bars(labels: Iterable[str], series: Mapping[str, Iterable[float]], title: str, **axis: Any) -> go.Figure:
    """Horizontal bars, one group for each label."""
    names = [escape_label(label) for label in labels]
    traces = [
        {"type": "bar", "orientation": "h", "y": names, "x": list(values), "name": name}
        | {"marker": {"color": SERIES_STYLES[index][0], "pattern": {"shape": ["", "/", "."][index % 3]}}}
        for index, (name, values) in enumerate(series.items())
    ]
    y = {"type": "category", "autorange": "reversed", "dtick": 1}
    height = 110 + len(names) * (8 + 10 * len(series))
    return build_figure(traces, {"title": {"text": title}, **axis}, y, height=height, showlegend=len(series) > 1)
