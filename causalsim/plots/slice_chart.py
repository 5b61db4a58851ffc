"""A scatter plot that illustrates conditioning on a variable."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causalsim.plots.charts import build_line_trace
from causalsim.plots.scene import GREY

# Each slice's name, its middle quantile, and an index in `SERIES_STYLES` that the lines do not use.
_SLICES = (("Low", 0.12, 0), ("Middle", 0.5, 3), ("High", 0.88, 4))
_SLICE_SHARE, _MAX_SLICE_ROWS = 0.03, 120


def with_slices(scatter: go.Figure, x: pd.Series, y: pd.Series, conditioning: pd.Series) -> go.Figure:
    """Return `scatter` with its points faded, behind three thin slices in which `conditioning` is nearly constant."""
    if conditioning.nunique() <= 2 or x.nunique() <= 2:
        return scatter  # Slices of a binary variable would coincide.
    chart, order = go.Figure(scatter), np.argsort(conditioning.to_numpy())
    chart.update_traces(marker={"color": GREY, "opacity": 0.25}, selector={"mode": "markers"})
    half_count = min(int(_SLICE_SHARE * len(order)), _MAX_SLICE_ROWS) // 2
    for name, quantile, style_index in _SLICES:
        rows = order[(middle := int(quantile * len(order))) - half_count : middle + half_count + 1]
        trace = build_line_trace(
            x.to_numpy()[rows], y.to_numpy()[rows], f"{name} {conditioning.name}", style_index, mode="markers"
        )
        trace["marker"] |= {"size": 4, "opacity": 0.7}
        chart.add_trace(trace | {"hoverinfo": "skip"})
    return chart
