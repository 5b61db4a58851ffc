"""The charts of spectra, matrices and coverage."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from causalsim.plots.charts import (
    NUMBER_FORMAT,
    SERIES_STYLES,
    Json,
    build_band_trace,
    build_figure,
    build_line_trace,
    build_reference_line,
    escape_label,
    to_rgba,
)
from causalsim.plots.scene import BLUE, RED
from causalsim.stats.number_format import format_number
from causalsim.theory.spectra import Spectra


def plot_spectra(spectra: Mapping[str, Spectra], matrix: Literal["partial", "noise"] = "partial") -> go.Figure:
    """The eigenvalues of R̃ or of R_ε by rank. A stack of models shows its median and its middle 90%."""
    traces = []
    for index, (name, stack) in enumerate(spectra.items()):
        values = getattr(stack, matrix)
        ranks = np.arange(1, values.shape[-1] + 1)
        if values.ndim > 1:
            low, values, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
            traces.append(build_band_trace(ranks, low, high, index))
        traces.append(build_line_trace(ranks, values, name, index, hovertemplate="Rank %{x}: %{y:,.3~r}"))
    max_rank = max(stack.omega.shape[-1] for stack in spectra.values())
    step = next(step for step in _list_tick_values(0, 6) if max_rank <= 12 * step)
    x = {"title": {"text": "Rank, largest first"}, "tick0": 0, "dtick": step, "range": [0.5, max_rank + 0.5]}
    if matrix == "noise":
        y = {"title": {"text": "Eigenvalue of R<sub>ε</sub>"}, "rangemode": "tozero"}
        return build_figure(traces, x, y, shapes=[build_reference_line("y", 2, "Bound under dominance")])
    y = {
        "title": {"text": "|Eigenvalue| of R̃ (log scale)"},
        **_build_log_axis(np.concatenate([trace["y"] for trace in traces])),
    }
    return build_figure(traces, x, y)


def _build_log_axis(values: np.ndarray) -> Json:
    """Build a log axis for `values` with between three and about ten labelled ticks."""
    logs = np.log10(values[values > 0])
    low, high = min(logs.min(), -0.3) - 0.08, max(logs.max(), 0.3) + 0.08
    ticks = _list_tick_values(math.floor(low), math.ceil(high))
    ticks = ticks if high - low < 3.5 else ticks[-3 :: -3 * math.ceil((high - low) / 8)]
    labels = [format_number(tick, zero_tolerance=0) for tick in ticks]
    return {"type": "log", "range": [low, high], "tickvals": ticks, "ticktext": labels}


def _list_tick_values(low: int, high: int) -> list[float]:
    return [mantissa * 10**power for power in range(low, high + 1) for mantissa in (1, 2, 5)]


def plot_heat_map(matrix: np.ndarray, names: Iterable[str], limit: float, title: str) -> go.Figure:
    """A matrix on a diverging scale from −`limit` to `limit`."""
    labels = [escape_label(name) for name in names]
    scale = [[0, RED], [0.5, "rgba(160,160,160,0.08)"], [1, BLUE]]
    cells: Json = {"type": "heatmap", "z": matrix.astype("float32"), "x": labels, "y": labels, "colorscale": scale}
    cells |= {"zmin": -limit, "zmax": limit, "colorbar": {"thickness": 10, **NUMBER_FORMAT}}
    cells["hovertemplate"] = "%{y}, %{x}: %{z:,.3~r}<extra></extra>"
    axis = {"type": "category", "showgrid": False, "constrain": "domain"}
    return build_figure(
        [cells], axis, axis | {"autorange": "reversed", "scaleanchor": "x"}, title={"text": title, "font": {"size": 14}}
    )


def plot_growth(
    sizes: Iterable[int], values: Mapping[str, np.ndarray], title: str, reference_lines: Iterable[Json] = ()
) -> go.Figure:
    """The median and middle 90% of each series' draws, which are in rows by size."""
    x, traces = np.array(list(sizes)), []
    for index, (name, draws) in enumerate(values.items()):
        low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=1)
        traces += [build_band_trace(x, low, high, index), build_line_trace(x, median, name, index)]
    return build_figure(
        traces, "Variables p", {"title": {"text": title}, "rangemode": "tozero"}, shapes=list(reference_lines)
    )


def plot_coverage(outlines: Mapping[str, np.ndarray], title: str) -> go.Figure:
    """Regions of the plane of r₁₂ and r₁₃."""
    traces = [
        build_line_trace(
            x,
            y,
            name,
            index,
            mode="lines",
            fill="toself",
            fillcolor=to_rgba(SERIES_STYLES[index][0], 0.25),
            hoverinfo="skip",
        )
        for index, (name, (x, y)) in enumerate(outlines.items())
    ]
    axis = {"range": [-1.05, 1.05], "dtick": 0.5, "constrain": "domain", "zeroline": False}
    x, y = ({"title": {"text": text}, **axis} for text in (f"r₁₂, {title}", "r₁₃"))
    return build_figure(traces, x, y | {"scaleanchor": "x"}, height=400)
