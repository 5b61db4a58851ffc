"""Stress layout for learned graphs, which have no blocks and no reliable causal order, only adjacencies."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse.csgraph import laplacian, shortest_path

from causalsim.graphs.graph import Graph
from causalsim.plots.layout import Layout, compute_half_size

ROW_HEIGHT, NODE_GAP = 52, 28
# The default panel size in pixels, and the panel height for each row of a small graph.
PANEL_SIZE, PIXELS_PER_ROW = 550 + 500j, 62
# The maximum mean fraction of a row that nodes and their gaps occupy.
MAX_ROW_FILL = 0.8
# The weight of each node's anchor, relative to an edge's 1. It falls in larger graphs, to reduce edge crossings.
ANCHOR_WEIGHT, FULL_ANCHOR_NODES = 0.8, 14
# The strength of the Laplacian smoothing of the anchors.
SMOOTHING = 1.7
ITERATIONS = 40


def compute_stress_layout(graphs: Sequence[Graph]) -> Layout:
    """Return one layout for `graphs` over the same nodes, with adjacent nodes close together and no overlap."""
    names = list(dict.fromkeys(name for graph in graphs for name in graph.nodes))
    if len(names) < 2:
        return Layout(dict.fromkeys(names, 0j))
    index = {name: position for position, name in enumerate(names)}
    adjacency = np.zeros((len(names), len(names)))
    for graph in graphs:
        for a, b, _ in graph.edges:
            adjacency[index[a], index[b]] = adjacency[index[b], index[a]] = 1
    widths = np.array([2 * compute_half_size(name).real + NODE_GAP for name in names])
    points = _minimize_stress(adjacency)

    def arrange_nodes(panel_size: complex) -> Layout:
        positions = _arrange_in_rows(points, widths, panel_size).tolist()
        return Layout(dict(zip(names, positions, strict=True)), rearrange=arrange_nodes)

    return arrange_nodes(PANEL_SIZE)


def _minimize_stress(adjacency: np.ndarray) -> np.ndarray:
    """Embed the graph distances in the plane by stress majorisation (Gansner, Koren and North 2004).

    Each node starts at an anchor and is penalised for leaving it. The anchors are a circle in node order, smoothed
    along the edges. Unlike eigenvectors they have no arbitrary sign, so similar graphs get similar layouts.
    """
    node_count = len(adjacency)
    size, identity = math.sqrt(node_count), np.eye(node_count)
    ring = -np.exp(2j * np.pi * (np.arange(node_count) + 0.3) / node_count)
    anchors = np.linalg.solve(identity + SMOOTHING * laplacian(adjacency), ring)
    anchors *= 0.4 * size / anchors.std()
    distances = np.minimum(shortest_path(adjacency, unweighted=True), 1.2 * size) + identity
    weights = distances**-2 - identity
    anchor_weight = ANCHOR_WEIGHT * min(1, FULL_ANCHOR_NODES / node_count)
    inverse = np.linalg.inv(laplacian(weights) + anchor_weight * identity).astype(complex)
    points, lengths = anchors, weights * distances
    for _ in range(ITERATIONS):
        coefficients = lengths / (abs(points[:, None] - points) + 1e-6)
        points = inverse @ (coefficients.sum(axis=1) * points - coefficients @ points + anchor_weight * anchors)
    return points


def _arrange_in_rows(points: np.ndarray, widths: np.ndarray, panel_size: complex) -> np.ndarray:
    """Partition `points` into equally full rows, then remove overlaps of `widths` by isotonic regression."""
    total_width, aspect = widths.sum(), panel_size.real / panel_size.imag
    min_rows = min(len(points), round(panel_size.imag / PIXELS_PER_ROW))
    row_count = max(round(math.sqrt(total_width / MAX_ROW_FILL / aspect / ROW_HEIGHT)), min_rows)
    order = np.argsort(points.imag, kind="stable")
    row_indices = np.empty(len(points), int)
    row_indices[order] = ((np.cumsum(widths[order]) - widths[order] / 2) / total_width * row_count).astype(int)
    # Average with the rank, so that an outlier does not compress the other nodes to one side.
    relative_x = (points.real - points.real.min()) / (np.ptp(points.real) or 1)
    relative_x = (relative_x + relative_x.argsort(kind="stable").argsort() / (len(points) - 1)) / 2
    target_x = relative_x * (aspect * row_count * ROW_HEIGHT - widths.mean() / 2)
    x = np.zeros(len(points))
    for row in np.unique(row_indices):
        members = order[row_indices[order] == row]
        members = members[np.argsort(target_x[members], kind="stable")]
        packed = np.cumsum(widths[members]) - widths[members] / 2
        x[members] = isotonic_regression(target_x[members] - packed).x + packed
    # Long names widen the layout. The aspect ratio then allows more row spacing, which arrowheads need.
    width = (x + widths / 2).max() - (x - widths / 2).min()
    return x + 1j * row_indices * np.clip(width / aspect / row_count, ROW_HEIGHT, 1.5 * ROW_HEIGHT)
