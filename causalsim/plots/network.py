"""A scene as node and edge data for vis-network, built with pyvis."""

from typing import Any

from pyvis.network import Network

from causalsim.plots.layout import RADIUS, Box, compute_font_size, compute_half_size
from causalsim.plots.scene import TEXT_COLOUR, Annotations, Panel, Scene, Stroke

Json = dict[str, Any]


def build_network_data(scene: Scene) -> Json:
    """Return the JSON data that the dashboard's graph component draws."""
    return {
        "panels": [
            _build_panel_data(scene, *parts)
            for parts in zip(scene.panels, scene.strokes, scene.annotations, strict=True)
        ],
        "boxes": [
            {"name": name, "corners": _flatten_corners(box), "colour": colour} for name, box, colour in scene.boxes
        ],
        "frame": _flatten_corners(scene.layout.frame),
        "extent": _flatten_corners(scene.extent),
        "nodeLegend": scene.node_legend,
        "edgeLegend": [{**style._asdict(), "kind": kind} for style, kind in scene.edge_legend.items()],
    }


def _build_panel_data(scene: Scene, panel: Panel, strokes: list[Stroke], annotations: Annotations) -> Json:
    network = Network(directed=True)
    for name in panel.nodes:
        point, size = scene.layout.positions[name], 2 * compute_half_size(name)
        shape = "box" if name in panel.confounders else "circle" if size.real == 2 * RADIUS else "ellipse"
        # vis-network adds the label's height to both axes of an ellipse, and the margins to those of other shapes.
        padding = RADIUS if shape == "ellipse" else 6
        network.add_node(
            name,
            shape=shape,
            margin=3,
            widthConstraint={"minimum": round(size.real - padding, 1)},
            heightConstraint={"minimum": size.imag - padding},
            x=round(point.real, 1),
            y=round(point.imag, 1),
            color=dict(zip(("border", "background"), scene.colours[name], strict=True)),
            font={"color": TEXT_COLOUR, "size": compute_font_size(name)},
            shapeProperties={"borderDashes": False},
        )
    for edge, style, bend, crosses_node in strokes:
        network.add_edge(
            edge.source,
            edge.target,
            id=str(edge),
            title=panel.tooltips.get(edge, str(edge)),
            color=style.colour,
            width=style.width,
            dashes=list(style.dashes) or False,
            opacity=style.opacity,
            weak_marks=style.weak_marks,
            kind=edge.kind,
            bend=_flatten_point(bend, 2),
            crosses_node=crosses_node,
        )
    offsets = {name: tag.position - scene.layout.positions[name] for name, tag in annotations.tags.items()}
    return {
        "title": panel.title,
        "note": ". ".join(filter(None, (panel.caption, panel.hint))),
        "nodes": network.nodes,
        "edges": network.edges,
        "hidden": sorted(panel.hidden),
        "selected": sorted(panel.selected),
        "tags": [(name, text, _flatten_point(offsets.get(name, 0j))) for name, text in panel.tags.items()],
        "labels": [
            {"text": text, "corners": _flatten_corners((position - half, position + half)), "colour": colour}
            for text, position, half, colour in annotations.labels
        ],
    }


def _flatten_point(point: complex, digits: int = 1) -> list[float]:
    return [round(point.real, digits), round(point.imag, digits)]


def _flatten_corners(box: Box) -> list[float]:
    return [*_flatten_point(box[0]), *_flatten_point(box[1])]
