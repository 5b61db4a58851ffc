"""The panels of a scene as markup for an HTML page: one `<svg>` each, so that a narrow screen can stack them."""

from collections.abc import Mapping
from html import escape

from causalsim.plots.layout import HALO_PADDING, compute_half_size
from causalsim.plots.scene import Panel, Scene, Stroke, draw_edge, draw_legend_symbols
from causalsim.plots.shapes import Shape
from causalsim.plots.svg_markup import format_element

# A node's click target includes its halo, and an edge's is this wide, for a finger.
_EDGE_TARGET_WIDTH = 18


def format_view_box(scene: Scene) -> str:
    low, high = scene.extent
    return f"{low.real:.0f} {low.imag:.0f} {(high - low).real:.0f} {(high - low).imag:.0f}"


def format_legend(scene: Scene) -> dict[str, str]:
    """Return the SVG elements of each legend entry's symbol, by the entry's text."""
    return {label: "".join(map(format_element, shapes)) for label, shapes in draw_legend_symbols(scene)}


def format_node_target(scene: Scene, name: str, attributes: Mapping[str, object]) -> str:
    """Return an invisible element over the node `name` that receives its clicks."""
    centre, half = scene.layout.positions[name], compute_half_size(name) + HALO_PADDING
    return _format_target(Shape("ellipse", (centre - half, centre + half)), {"data-node": name, **attributes})


def format_edge_target(scene: Scene, panel: Panel, stroke: Stroke, attributes: Mapping[str, object]) -> str:
    """Return an invisible element along `stroke` that receives its clicks."""
    positions = scene.layout.positions
    start, end = positions[stroke.edge.source], positions[stroke.edge.target]
    # Nothing is drawn between two nodes that overlap, but a keyboard still reaches the target.
    curve, *_ = draw_edge(panel, positions, stroke) or [Shape("curve", (start, start, end))]
    shape = Shape("curve", curve.points, "transparent", width=_EDGE_TARGET_WIDTH)
    return _format_target(shape, {"data-edge": stroke.edge, **attributes})


def _format_target(shape: Shape, attributes: Mapping[str, object]) -> str:
    markup = " ".join(f'{name}="{escape(str(value))}"' for name, value in attributes.items())
    return f"<g {markup}>{format_element(shape)}</g>"
