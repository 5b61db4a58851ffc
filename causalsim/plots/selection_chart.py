"""A scatter plot of the rows that selection keeps and drops."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causalsim.models.model import Model
from causalsim.plots.charts import build_figure, escape_label
from causalsim.plots.scene import BLUE, GREY

POPULATION_ROWS = 1000


def plot_selection(model: Model, x: str, y: str, *, seed: int = 0) -> go.Figure:
    """About a thousand rows of the population, with a least-squares line through all and one through those kept."""
    pair_model = model.hide([name for name in model.observed if name not in (x, y)])
    n = round(POPULATION_ROWS * model.kept_share)
    kept, dropped = pair_model.sample(n, seed=seed), pair_model.dropped(n, seed=seed)
    traces = [
        {"type": "scatter", "mode": "markers", "name": name, "x": rows[x].to_numpy(), "y": rows[y].to_numpy()}
        | {"marker": {"color": colour, "symbol": symbol, "size": 4, "opacity": 0.55}, "hoverinfo": "skip"}
        for name, rows, colour, symbol in (("Dropped", dropped, GREY, "circle-open"), ("Kept", kept, BLUE, "circle"))
    ]
    for rows, colour, dash in ((pd.concat([kept, dropped]), GREY, "dash"), (kept, BLUE, "solid")):
        x_range = np.quantile(rows[x], [0.002, 0.998])
        fitted = np.polyval(np.polyfit(rows[x], rows[y], 1), x_range)
        style = {"line": {"color": colour, "dash": dash, "width": 3}, "showlegend": False, "hoverinfo": "skip"}
        traces.append({"type": "scatter", "mode": "lines", "x": x_range, "y": fitted} | style)
    return build_figure(traces, escape_label(x), escape_label(y), height=360)
