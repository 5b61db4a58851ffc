"""Conversion of a graph, a diagram or a model to a scene with one panel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Graph
from causalsim.models.diagram import Diagram
from causalsim.models.model import Model
from causalsim.plots.layout import RADIUS, Layout, compute_half_size, compute_layered_layout
from causalsim.plots.panels import build_dag_panel
from causalsim.plots.scene import Panel, Scene

type Drawable = Scene | Graph | Diagram | Model

_MAX_EXTENT = 5000


def as_scene(drawable: Drawable) -> Scene:
    if isinstance(drawable, Scene):
        return drawable
    if not isinstance(drawable, Graph | Diagram | Model):
        kind = type(drawable).__name__
        raise CausalSimError(f"scene must be a Scene, a Graph, a Diagram or a Model, not a {kind}.")
    diagram = (
        Diagram(drawable.dag, blocks=drawable.blocks) if isinstance(drawable, Model) else Diagram.from_graph(drawable)
    )
    graph, hidden = diagram.graph, set(diagram.hidden) - set(diagram.selected)
    limits.check_size("edges to draw", len(graph.edges), limits.DRAWN_EDGES)
    blocks = {
        block: members for block, names in diagram.blocks.items() if (members := [v for v in names if v in graph.index])
    }
    layout = _build_stored_layout(diagram, blocks) or compute_layered_layout(graph, blocks)
    if isinstance(drawable, Model):
        return Scene(layout, (build_dag_panel(drawable, title=""),))
    return Scene(layout, (replace(Panel.from_graph(graph, hidden=hidden), selected=diagram.selected),))


def _build_stored_layout(diagram: Diagram, blocks: Mapping[str, Sequence[str]]) -> Layout | None:
    """Return the layout of `diagram.positions`, or None if a node has no position or two nodes nearly coincide."""
    nodes = diagram.graph.nodes
    if len(nodes) < 2 or not all(name in diagram.positions for name in nodes):
        return None
    points = np.array([diagram.positions[name] for name in nodes], dtype=float) * diagram.zoom
    points -= points.min(axis=0)
    nearest = KDTree(points).query(points, k=2)[0][:, 1].min()
    if not nearest > points.max() / _MAX_EXTENT:
        return None
    if nearest < RADIUS:  # DAGitty's coordinates have no unit
        points *= (2 * max(compute_half_size(name).real for name in nodes) + 50) / nearest
    return (
        Layout(dict(zip(nodes, (points @ [1, 1j]).tolist(), strict=True)), blocks)
        if points.max() < _MAX_EXTENT
        else None
    )
