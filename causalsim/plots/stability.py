"""The styles of the unstable edges and unstable end marks of a learned graph."""

from collections.abc import Collection

from causalsim.discovery.edge_stability import EdgeStability
from causalsim.graphs.graph import Edge
from causalsim.plots.shapes import Style


def format_stability_tooltip(edge: Edge, stability: EdgeStability) -> str:
    marks = f"mark at {edge.source} {stability.source_mark:.0%}, at {edge.target} {stability.target_mark:.0%}"
    return f"{edge}: stability {stability.edge:.0%}; {marks}"


def weaken_style(style: Style, stability: EdgeStability, threshold: float) -> Style:
    """Return `style` thin, dashed and translucent if the edge is below `threshold`, with each mark below it weak."""
    if stability.edge < threshold:
        style = style._replace(width=0.6 * style.width, dashes=style.dashes or (6, 4), opacity=0.85)
    # NumPy's Booleans are not JSON serializable.
    weak_marks = bool(stability.source_mark < threshold), bool(stability.target_mark < threshold)
    return style._replace(weak_marks=weak_marks)


def build_stability_legend(style: Style, values: Collection[EdgeStability], threshold: float) -> dict[Style, str]:
    """Return a variant of `style`, with its kind of edge, for unstable edges and for unstable marks, if any occur."""
    entries = [
        ("edge", EdgeStability(0), "---", any(value.edge < threshold for value in values)),
        ("end mark", EdgeStability(1, 1, 0), "-->", any(min(value[1:]) < threshold for value in values)),
    ]
    return {
        weaken_style(style, example, threshold)._replace(legend=f"unstable {name} (below {100 * threshold:g}%)"): kind
        for name, example, kind, occurs in entries
        if occurs
    }
