"""Charts of a treatment's effect and its estimates."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import logit

from causalsim.effects.sensitivity import Confounder, Sensitivity
from causalsim.errors import format_list
from causalsim.models import streams
from causalsim.plots.charts import (
    SERIES_STYLES,
    Json,
    build_figure,
    build_line_trace,
    build_reference_line,
    escape_label,
    to_rgba,
)
from causalsim.plots.scene import BLUE, GREEN, GREY, PURPLE, RED, SKY, WHITE
from causalsim.stats.number_format import format_number
from causalsim.stats.propensity import Overlap

# The indices in `SERIES_STYLES` that the charts share. The truth is green.
_MEASURED, _TRUTH, _CORRECTED = 1, 2, 3
MAX_PLOTTED_ROWS = 600
HEIGHT = 400
PROPENSITY_TICKS = (0.0001, 0.01, 0.5, 0.99, 0.9999)


def plot_slopes(
    x: pd.Series,
    y: pd.Series,
    truth: tuple[str, float],
    estimate: tuple[str, float],
    dropped: pd.DataFrame | None = None,
    corrected: tuple[str, float] | None = None,
) -> go.Figure:
    """Plot the first `MAX_PLOTTED_ROWS` points, and lines through the sample mean for `truth` and `estimate`.

    Each, like `corrected`, is a (label, slope). The rows that selection `dropped` are drawn behind, as grey crosses.
    A binary `x` is drawn as two groups with their means, and the points of a binary variable are jittered.
    """
    traces = [
        _build_scatter_trace(x[:MAX_PLOTTED_ROWS], y[:MAX_PLOTTED_ROWS], "Kept", BLUE, showlegend=dropped is not None)
    ]
    x_range = np.array([0.0, 1.0]) if _is_binary(x) else np.quantile(x, [0.002, 0.998])
    for style_index, (name, slope) in [
        (_TRUTH, truth),
        (_MEASURED, estimate),
        *([(_CORRECTED, corrected)] if corrected else []),
    ]:
        traces.append(
            _build_slope_trace(
                x_range, y.mean() + slope * (x_range - x.mean()), f"{name}: {format_number(slope)}", style_index
            )
        )
    if dropped is not None:
        dropped_rows = dropped.head(5 * MAX_PLOTTED_ROWS)
        traces.insert(0, _build_scatter_trace(dropped_rows[x.name], dropped_rows[y.name], "Dropped", GREY, "x"))
    x_axis: str | Json = escape_label(str(x.name))
    y_axis: Json = {"title": {"text": escape_label(str(y.name))}}
    if _is_binary(x):
        groups = y.groupby(x).agg(["mean", "size"])
        labels = [
            f"{x_axis} = {level:g}<br>{size:,} rows, mean {format_number(mean)}"
            for level, mean, size in groups.itertuples()
        ]
        marker = {"color": BLUE, "size": 13, "symbol": "diamond", "line": {"color": WHITE, "width": 1.5}}
        means = {"x": groups.index.to_numpy(), "y": groups["mean"].to_numpy(), "name": "Group mean"}
        traces.append({"type": "scatter", "mode": "markers", "marker": marker, **means})
        x_axis = {"tickvals": groups.index.tolist(), "ticktext": labels, "range": [-0.5, 1.5], "zeroline": False}
    if _is_binary(y):
        y_axis["tickvals"] = [0, 0.25, 0.5, 0.75, 1]
    return build_figure(traces, x_axis, y_axis, height=HEIGHT)


def plot_equivalent_effects(sigma: pd.DataFrame, effects: Sequence[float], selected_index: int) -> go.Figure:
    """Plot the covariance ellipses of treatment and outcome, and a line per effect, highlighting `selected_index`."""
    angles, cholesky = np.linspace(0, 2 * np.pi, 80), np.linalg.cholesky(sigma.to_numpy())
    ellipse, std = cholesky @ np.array([np.cos(angles), np.sin(angles)]), np.sqrt(sigma.to_numpy().diagonal())
    ellipse_style = {
        "type": "scatter",
        "mode": "none",
        "fill": "toself",
        "fillcolor": to_rgba(SKY, 0.2),
        "hoverinfo": "skip",
    }
    traces: list[Json] = [
        ellipse_style | {"x": size * ellipse[0], "y": size * ellipse[1], "name": "The data", "showlegend": size == 1}
        for size in (2.4, 1.7, 1)
    ]
    x_range = np.array([-2.8, 2.8]) * std[0]
    effect_lines = {"x": np.tile([*x_range, np.nan], len(effects)), "y": np.outer(effects, [*x_range, np.nan]).ravel()}
    line_style = {"type": "scatter", "mode": "lines", "line": {"color": GREY, "width": 1}, "opacity": 0.45}
    traces.append(line_style | effect_lines | {"name": "The other models", "hoverinfo": "skip"})
    traces.append(
        _build_slope_trace(
            x_range,
            effects[selected_index] * x_range,
            f"True effect: {format_number(effects[selected_index])}",
            _TRUTH,
        )
    )
    traces[-1]["line"] |= {"dash": "solid", "width": 5}
    x, y = (
        {"title": {"text": escape_label(name)}, "range": [-3 * size, 3 * size]}
        for name, size in zip(sigma.columns, std, strict=True)
    )
    return build_figure(traces, x, y, height=HEIGHT - 90)


def plot_resampled_effects(table: pd.DataFrame, low: float, high: float) -> go.Figure:
    """Plot each resampled graph's interval in `table`, over the band from `low` to `high`. Infinite ones are dashed."""
    limits = table.sort_values(["low", "high"])[["low", "high"]].to_numpy()
    values = np.append(limits[np.isfinite(limits)], 0)
    margin = 0.1 * (np.ptp(values) or 1)
    left, right = values.min() - margin, values.max() + margin
    band = {"x": np.clip([low, high, high, low], left, right), "y": np.repeat([-0.5, len(limits) - 0.5], 2)}
    style = {"type": "scatter", "mode": "none", "fill": "toself", "fillcolor": to_rgba(SKY, 0.25), "hoverinfo": "skip"}
    traces: list[Json] = [style | band | {"name": "Overall"}] if np.isfinite(high - low) else []
    is_bounded = np.isfinite(limits).all(axis=1)
    for name, style_index, mode, rows in (
        ("One resampled graph", 0, "lines+markers", np.flatnonzero(is_bounded)),
        ("No bound", _MEASURED, "lines", np.flatnonzero(~is_bounded)),
    ):
        if len(rows):
            ends = np.column_stack([limits[rows].clip(left, right), np.full(len(rows), np.nan)])
            traces.append(build_line_trace(ends.ravel(), rows.repeat(3), name, style_index, mode=mode))
    x = {"title": {"text": "Effects that each graph allows (95%)"}, "range": [left, right]}
    y = {"visible": False, "range": [len(limits) - 0.5, -0.5]}
    return build_figure(traces, x | {"showticklabels": bool(is_bounded.any())}, y, height=HEIGHT - 60, showlegend=True)


def plot_effect_estimates(series: Mapping[str, pd.DataFrame], truth: tuple[str, float] | None = None) -> go.Figure:
    """Plot the 95% confidence sets in up to three named `recover_effect` tables. Unbounded sets are clipped."""
    limits = (table[column] for table in series.values() for column in ("slope", "low", "high"))
    gaps = (gap for table in series.values() for gap in table.gap if gap)
    values = np.concatenate([*map(pd.Series.to_numpy, limits), *gaps, truth[1:] if truth else ()]).astype(float)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = 0.1 * (np.ptp(values) or 1)
    left, right, traces = values.min() - margin, values.max() + margin, []
    for index, (name, table) in enumerate(series.items()):
        style_index = (0, _MEASURED, _CORRECTED)[index]
        positions = np.arange(len(table)) + 0.24 * index - 0.12 * (len(series) - 1)
        traces.append(
            build_line_trace(table.slope.to_numpy(), positions, name, style_index, mode="markers", legendgroup=name)
        )
        traces[-1]["marker"]["size"] = 9
        confidence_sets = zip(table.low, table.gap, table.high, strict=True)
        endpoints = [
            [low, *((excluded[0], np.nan, excluded[1]) if excluded else [low] * 3), high, np.nan]
            for low, excluded, high in confidence_sets
        ]
        bar_style = {
            "line": {"color": SERIES_STYLES[style_index][0], "width": 3},
            "showlegend": False,
            "hoverinfo": "skip",
        }
        bars = build_line_trace(
            np.clip(endpoints, left, right).ravel(),
            positions.repeat(6),
            name,
            style_index,
            mode="lines",
            legendgroup=name,
        )
        traces.append(bars | bar_style)
    labels = [strategy + " (not valid)" * (not valid) for strategy, valid in zip(table.way, table.valid, strict=True)]
    y = {"tickvals": list(range(len(table))), "ticktext": labels, "range": [len(table) - 0.5, -0.5], "zeroline": False}
    x = {"title": {"text": "Estimate, with its 95% interval"}, "range": [left, right], "zeroline": False}
    shapes = [build_reference_line("x", truth[1], f"{truth[0]}: {format_number(truth[1])}", GREEN)] if truth else []
    return build_figure(traces, x, y, height=min(150 + 65 * len(table), HEIGHT), shapes=shapes, showlegend=True)


def plot_overlap(overlap: Overlap, treatment: str) -> go.Figure:
    """Plot each arm's distribution of propensity scores on a log-odds axis, and shade the comparable range."""
    traces = []
    for index, (name, counts) in enumerate(
        {"Control": overlap.control_counts, "Treated": overlap.treated_counts}.items()
    ):
        shares = np.array([*counts, counts[-1]]) / sum(counts)
        style = {"mode": "lines", "fill": "tozeroy", "hoverinfo": "skip"}
        traces.append(build_line_trace(overlap.edges, shares, f"{name} ({sum(counts):,})", index, **style))
        traces[-1]["line"]["shape"] = "hv"
    low, high = overlap.comparable_range
    band = {"type": "rect", "x0": low, "x1": high, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    band_style = {"fillcolor": to_rgba(GREEN, 0.15), "line": {"width": 0}, "name": "Comparable", "showlegend": True}
    x = {
        "title": {"text": f"Propensity score of {escape_label(treatment)}"},
        "tickvals": logit(PROPENSITY_TICKS),
        "ticktext": [f"{100 * score:g}%" for score in PROPENSITY_TICKS],
        "zeroline": False,
    }
    y = {"title": {"text": "Share of the arm"}, "tickformat": ".0%"}
    return build_figure(traces, x, y, height=HEIGHT - 110, shapes=[band | band_style])


def plot_sensitivity_contours(
    sensitivity: Sensitivity, bounds: Sequence[Confounder] = (), truth: Confounder | None = None
) -> go.Figure:
    """Plot the adjusted slope against a confounder's partial R² values (Cinelli and Hazlett 2020).

    The bias has the same sign as that of `truth`. The contour through `truth` is drawn at the slope that adjusting for
    it gives, as a visual check of the formula.
    """
    reduce, confounders = truth is None or sensitivity.is_reduced_by(truth), [*bounds, *([truth] if truth else [])]
    largest = max(
        sensitivity.robustness_value,
        0.04,
        *(max(confounder.with_treatment, confounder.with_outcome) for confounder in confounders),
    )
    grid = np.linspace(0, 1, 70) ** 2 * min(1.25 * largest, max(0.98, (1 + largest) / 2), 0.9999)
    slopes = sensitivity.adjusted_slope(grid, grid[:, None], reduce=reduce)
    decimals = int(np.clip(3.5 - np.log10(np.ptp(slopes)), 0, 20))

    def build_contour_trace(name: str, colour: str, width: float, dash: str, level: float | None = None) -> Json:
        levels = {
            "coloring": "none",
            "showlabels": True,
            "labelformat": f".{decimals}~f",
            "labelfont": {"color": colour},
        }
        levels |= {} if level is None else {"start": level, "end": level, "size": 1}
        style = {"line": {"color": colour, "width": width, "dash": dash}, "contours": levels, "ncontours": 12}
        hover = {"hovertemplate": "Slope %{z:,.3~r}<extra></extra>"} if level is None else {"hoverinfo": "skip"}
        return {"type": "contour", "x": grid, "y": grid, "z": slopes, "name": name, **style, **hover}

    def build_point_trace(confounder: Confounder, symbol: str, colour: str) -> Json:
        style = {"marker": {"symbol": symbol, "color": colour, "size": 13}, "cliponaxis": False}
        name = f"{confounder.name}: {format_number(confounder.slope)}"
        return build_line_trace([confounder.with_treatment], [confounder.with_outcome], name, 0, mode="markers") | style

    traces = [build_contour_trace("Slope with the confounder held fixed", GREY, 1, "solid")]
    traces += [build_contour_trace("No effect", RED, 2.5, "dash", 0)] * reduce
    baseline = f"Adjusted for {format_list(sensitivity.given, 2)}" if sensitivity.given else "Unadjusted"
    traces.append(build_point_trace(Confounder(baseline, 0, 0, sensitivity.slope), "triangle-up", BLUE))
    traces += [build_point_trace(confounder, "diamond", PURPLE) for confounder in bounds]
    if truth:
        traces.append(build_contour_trace("", GREEN, 2.5, "dot", truth.slope) | {"showlegend": False})
        traces.append(build_point_trace(truth._replace(name=f"Hidden {truth.name}"), "star", GREEN))
    x, y = (
        {
            "title": {"text": f"Share of {escape_label(name)} that it explains"},
            "tickformat": ".0%",
            "range": [0, grid[-1]],
        }
        | {"showgrid": False}
        for name in (sensitivity.treatment, sensitivity.outcome)
    )
    return build_figure(traces, x, y, height=HEIGHT + 20, showlegend=True)


def _is_binary(values: pd.Series) -> bool:
    return bool(values.isin((0, 1)).all())


def _jitter_binary(values: pd.Series, amplitude: float, axis: str) -> np.ndarray:
    """Return `values`, each moved by up to `amplitude` if all are 0 or 1, so that the points do not coincide."""
    if not _is_binary(values):
        return values.to_numpy()
    return values.to_numpy() + amplitude * (2 * streams.draw_uniform(0, f"jitter {axis}", np.arange(len(values))) - 1)


def _build_scatter_trace(
    x: pd.Series, y: pd.Series, name: str, colour: str, symbol: str = "circle", **overrides: object
) -> Json:
    style = {"mode": "markers", "marker": {"color": colour, "size": 4, "opacity": 0.45, "symbol": symbol}}
    return {
        "type": "scatter",
        "x": _jitter_binary(x, 0.2, "x"),
        "y": _jitter_binary(y, 0.05, "y"),
        "name": name,
        "hoverinfo": "skip",
        **style,
        **overrides,
    }


def _build_slope_trace(x: np.ndarray, y: np.ndarray, name: str, style_index: int) -> Json:
    trace = build_line_trace(x, y, name, style_index, mode="lines")
    trace["line"]["width"] = 3
    return trace
