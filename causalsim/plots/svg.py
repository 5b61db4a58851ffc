"""Export of scenes, graphs, diagrams and models as SVG and PNG."""

from dataclasses import replace

lazy from font_roboto import Roboto, RobotoBold
lazy from resvg_py import svg_to_bytes

from causalsim import limits
from causalsim.graphs.graph import Graph
from causalsim.models.diagram import Diagram
from causalsim.models.model import Model
from causalsim.plots.drawables import Drawable, as_scene
from causalsim.plots.panels import MAX_WEIGHT_LABELS, with_weight_labels
from causalsim.plots.scene import draw_scene
from causalsim.plots.svg_markup import format_svg

MAX_PNG_SIDE = 6000
_ROLE_TAGS = {"adjusted": "adjusted", "exposures": "treatment", "outcomes": "outcome"}


def to_svg(scene: Drawable) -> str:
    """Draw a figure as SVG, with its legend, on a white background.

    Parameters
    ----------
    scene
        A `Graph`, `Diagram` or `Model`, or the result of `model_scene` or `macro_scene`.

    Returns
    -------
    str
        The SVG document. Node names are text elements.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.to_svg(cs.Graph.parse("A --> B")).count("<text")
    2
    """
    return format_svg(*draw_scene(as_scene(scene)))


def to_png(scene: Drawable) -> bytes:
    """Draw a figure as PNG, at three times the size of its SVG and at most 6,000 pixels on a side.

    Parameters
    ----------
    scene
        A `Graph`, `Diagram` or `Model`, or the result of `model_scene` or `macro_scene`.

    Returns
    -------
    bytes
        The contents of the PNG file.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.to_png(cs.Graph.parse("A --> B"))[1:4]
    b'PNG'
    """
    items, size = draw_scene(as_scene(scene))
    zoom = min(3, MAX_PNG_SIDE / max(size.real, size.imag))
    svg = format_svg(items, size)
    # Use a bundled font, since servers often have none.
    return bytes(svg_to_bytes(svg, width=max(1, round(zoom * size.real)), font_files=[Roboto, RobotoBold]))


def is_drawable(graph: Graph) -> bool:
    """Return whether a notebook draws `graph` unasked."""
    return len(graph.nodes) <= limits.DASHBOARD_NODES and len(graph.edges) <= limits.DRAWN_EDGES


def to_notebook_svg(source: Graph | Diagram | Model) -> str | None:
    """Return the SVG of `source` with its roles and, if they are few, its weights. None if it is too large to draw."""
    diagram = Diagram.from_graph(source)
    if not is_drawable(diagram.graph):
        return None
    scene = as_scene(source)
    tags = {name: tag for role, tag in _ROLE_TAGS.items() for name in getattr(diagram, role)}
    scene = replace(scene, panels=(scene.panels[0].highlight_edges((), "", tags),))
    return to_svg(with_weight_labels(scene, diagram.weights) if len(diagram.weights) <= MAX_WEIGHT_LABELS else scene)
