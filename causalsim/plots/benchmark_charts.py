"""The charts of the benchmark check."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causalsim.plots.charts import NUMBER_FORMAT, Json, build_figure, build_line_trace, escape_label, to_rgba
from causalsim.plots.scene import BLUE

MAX_SCATTER_ROWS = 300


def plot_scatter_matrix(data: pd.DataFrame) -> go.Figure:
    """Marginals on the diagonal, and the first points below it. Each row and column of cells has one scale."""
    variable_count, values, traces, axes = data.shape[1], data.to_numpy().T, [], Json()
    outline = {"mode": "lines", "line": {"shape": "hv", "width": 1, "color": BLUE}, "fill": "tozeroy"}

    def add_axis(name: str, position: int, **settings: Any) -> None:
        domain = [(position + 0.04) / variable_count, (position + 0.96) / variable_count]
        axes[name] = NUMBER_FORMAT | {"domain": domain, "showgrid": False, "zeroline": False, **settings}

    # Axis 1 to `variable_count` belongs to a variable, and the further y axes to the marginals.
    for i, name in enumerate(data.columns):
        title, marginal = {"text": escape_label(str(name))}, variable_count + i + 1
        add_axis(f"xaxis{i + 1}", i, title=title, anchor=f"y{variable_count if i + 1 < variable_count else marginal}")
        add_axis(f"yaxis{i + 1}", variable_count - 1 - i, title=title, anchor="x")
        add_axis(f"yaxis{marginal}", variable_count - 1 - i, visible=False, anchor=f"x{i + 1}")
        counts, edges = np.histogram(values[i], 30)
        steps = {"x": edges, "y": np.append(counts, 0), "fillcolor": BLUE}
        traces.append(steps | outline | {"xaxis": f"x{i + 1}", "yaxis": f"y{marginal}"})
        marker_style = {"mode": "markers", "marker": {"color": to_rgba(BLUE, 0.45), "size": 3}, "yaxis": f"y{i + 1}"}
        traces += [
            {"x": values[j, :MAX_SCATTER_ROWS], "y": values[i, :MAX_SCATTER_ROWS], "xaxis": f"x{j + 1}", **marker_style}
            for j in range(i)
        ]
    # With room for the labels, Plotly draws the points once and not again for each axis that it must make room for.
    layout: Json = {"margin": {"l": 75, "r": 10, "t": 10, "b": 65}, "showlegend": False, "hovermode": False}
    return build_figure(traces, axes.pop("xaxis1"), axes.pop("yaxis1"), height=380, **layout, **axes)


def plot_agreement(x: np.ndarray, y: np.ndarray, x_title: str, y_title: str) -> go.Figure:
    """Plot `y` against `x` with the identity line. Only the 2,000 points furthest from it are drawn."""
    shown = np.argsort(-np.abs(x - y))[:2000]
    traces = [
        build_line_trace([-1, 1], [-1, 1], "", 6, mode="lines"),
        build_line_trace(x[shown], y[shown], "", 0, mode="markers"),
    ]
    return build_figure(traces, x_title, y_title, showlegend=False)
