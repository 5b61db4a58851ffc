"""A contingency table of a binary outcome's rate, by a binary treatment, overall and within strata."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from causalsim.plots.charts import build_figure, escape_label
from causalsim.plots.scene import SKY, TEXT_COLOUR, WHITE


def plot_rate_table(data: pd.DataFrame, treatment: str, outcome: str, given: Sequence[str] = ()) -> go.Figure:
    """Tabulate the rate of `outcome` in each treatment group: in all rows, then in each stratum of `given`.

    Every named column must hold only 0 and 1. A cell's shade repeats its rate.
    """
    strata = {"All": data}
    for values, stratum in data.groupby(list(given)) if given else ():
        strata[", ".join(f"{name} = {value:g}" for name, value in zip(given, values, strict=True))] = stratum
    cells = [[stratum[outcome][stratum[treatment] == level] for level in (0, 1)] for stratum in strata.values()]
    trace = {
        "type": "heatmap",
        "x": [escape_label(f"{treatment} = {level}") for level in (0, 1)],
        "y": list(map(escape_label, strata)),
        "z": [[cell.mean() if len(cell) else 0.0 for cell in row] for row in cells],
        "text": [list(map(_format_rate, row)) for row in cells],
        "texttemplate": "%{text}",
        "textfont": {"color": TEXT_COLOUR, "size": 16},
        "colorscale": [[0, WHITE], [1, SKY]],
        "zmin": 0,
        "zmax": 1,
        "xgap": 3,
        "ygap": 3,
        "showscale": False,
        "hoverinfo": "skip",
    }
    axis = {"type": "category", "showgrid": False, "fixedrange": True, "tickfont": {"size": 14}}
    columns = axis | {"side": "top", "title": {"text": escape_label(f"Rate of {outcome} = 1")}}
    return build_figure([trace], columns, axis | {"autorange": "reversed"}, height=90 + 55 * len(strata))


def _format_rate(outcomes: pd.Series) -> str:
    if outcomes.empty:
        return "no rows"
    return f"<b>{outcomes.mean():.0%}</b> ({outcomes.sum():,.0f} of {len(outcomes):,})"
