"""Layered layout, within blocks and then of the blocks. Points are complex numbers, with y increasing downward."""

import cmath
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import product

import networkx as nx

from causalsim.graphs.graph import Graph
from causalsim.plots.routing import Router

RADIUS = 17
NODE_GAPS = 40 + 24j
BLOCK_GAPS = 22 + 22j
# The gaps in a panel that is too small for the layout at full size.
COMPACT_NODE_GAPS = 28 + 24j
COMPACT_BLOCK_GAPS = 6 + 10j
BOX_PADDING = 8 + 8j
# The extra left margin of a block's box, for its name.
LABEL_MARGIN = 12
HALO_PADDING = 9 + 9j
# The margin of a figure, the largest scale at which a panel shows it, and the most that its distances are stretched.
MARGIN, MAX_SCALE, MAX_STRETCH = 4 + 4j, 1.5, 2.5

type Arcs = list[tuple[int, int]]
type Box = tuple[complex, complex]


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions that all panels of a figure share."""

    positions: Mapping[str, complex]
    blocks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Recomputes an automatic layout for a panel of the given size in pixels.
    rearrange: Callable[[complex], Layout] | None = field(default=None, repr=False)

    @cached_property
    def boxes(self) -> dict[str, Box]:
        """The top left and bottom right corner of each block."""
        bounds = {block: self.compute_node_bounds(names) for block, names in self.blocks.items()}
        return {block: (low - BOX_PADDING - LABEL_MARGIN, high + BOX_PADDING) for block, (low, high) in bounds.items()}

    @cached_property
    def frame(self) -> Box:
        """The corners of the nodes with their halos, and of the blocks with their names."""
        low, high = self.compute_node_bounds(self.positions)
        corners = [low - HALO_PADDING, high + HALO_PADDING]
        for block, (box_low, box_high) in self.boxes.items():
            corners += [box_low - 17j * (len(block) > 2), box_high]
        return compute_bounding_box(corners)

    @cached_property
    def router(self) -> Router:
        return Router(self.positions, {name: compute_half_size(name) for name in self.positions})

    def compute_node_bounds(self, names: Iterable[str]) -> Box:
        return compute_bounding_box(
            self.positions[name] + side * compute_half_size(name) for name in names for side in (-1, 1)
        )


@lru_cache(maxsize=16)  # A `Layout` caches its edge routes.
def fit_layout(layout: Layout, panel_size: complex) -> Layout:
    """Return `layout` rearranged and stretched to fill `panel_size`. Stretching moves no two nodes closer."""
    layout = layout.rearrange(panel_size) if layout.rearrange else layout
    (low, high), (first, last) = layout.frame, compute_bounding_box(layout.positions.values())
    size, span = high - low + 2 * MARGIN, last - first
    spare = panel_size / min(panel_size.real / size.real, panel_size.imag / size.imag, MAX_SCALE) - size
    x_scale = min(1 + spare.real / max(span.real, 1), MAX_STRETCH)
    y_scale = min(1 + spare.imag / max(span.imag, 1), MAX_STRETCH)
    positions = {name: complex(point.real * x_scale, point.imag * y_scale) for name, point in layout.positions.items()}
    return Layout(positions, layout.blocks)


def compute_layered_layout(graph: Graph, blocks: Mapping[str, Sequence[str]] | None = None) -> Layout:
    """Place causes before effects: left to right inside a block, and top to bottom among blocks.

    Either direction is transposed if that fits a square much better.
    """
    blocks = blocks or {}
    grouped = {name for names in blocks.values() for name in names}
    ungrouped = [name for name in graph.nodes if name not in grouped]
    groups = [*blocks.values(), *([name] for name in ungrouped)] if blocks else [ungrouped]
    locations = {name: (group, index) for group, names in enumerate(groups) for index, name in enumerate(names)}
    inner_arcs: list[Arcs] = [[] for _ in groups]
    outer_arcs: Arcs = []
    for edge in graph.edges:
        (group, a), (other, b) = locations[edge.source], locations[edge.target]
        (inner_arcs[group] if group == other else outer_arcs).append((a, b) if group == other else (group, other))
    layers = [_assign_layers(len(names), arcs) for names, arcs in zip(groups, inner_arcs, strict=True)]
    group_layers = _assign_layers(len(groups), outer_arcs)

    def arrange_nodes(
        nodes_down: bool, blocks_down: bool, is_compact: bool = False
    ) -> tuple[dict[str, complex], complex]:
        node_gaps, block_gaps = (COMPACT_NODE_GAPS, COMPACT_BLOCK_GAPS) if is_compact else (NODE_GAPS, BLOCK_GAPS)
        if any(len(block) > 2 for block in blocks):  # A long block name is written in the gap above its box.
            block_gaps = BLOCK_GAPS
        parts = [
            _position_layers([2 * compute_half_size(name) for name in names], rows, node_gaps, nodes_down)
            for names, rows in zip(groups, layers, strict=True)
        ]
        sizes = [size + 2 * BOX_PADDING + LABEL_MARGIN for _, size in parts]
        centres, size = _position_layers(sizes, group_layers, block_gaps, blocks_down)
        return {name: centres[group] + parts[group][0][index] for name, (group, index) in locations.items()}, size

    options = {directions: arrange_nodes(*directions) for directions in product((False, True), (True, False))}

    def compute_overflow(directions: tuple[bool, bool], panel_size: complex) -> float:
        size = options[directions][1]
        return max(size.real / panel_size.real, size.imag / panel_size.imag)

    default = min(options, key=lambda key: compute_overflow(key, 1 + 1j) * (1 + 0.2 * key[0] + 0.25 * (not key[1])))

    def rearrange(panel_size: complex) -> Layout:
        # Other directions must be much better, since a model should look the same on every page.
        best = min(options, key=lambda key: max(1, compute_overflow(key, panel_size)) * (1 + 0.3 * (key != default)))
        return Layout(arrange_nodes(*best, is_compact=compute_overflow(best, panel_size) > 1.2)[0], blocks)

    return Layout(options[default][0], blocks, rearrange)


@lru_cache(4096)
def compute_half_size(name: str) -> complex:
    """Return half the width and height of the node labelled `name`."""
    width = estimate_text_width(name, 15)
    return complex(RADIUS if len(name) <= 3 and width <= 28 else max(RADIUS + 1, 11 + width / 2), RADIUS)


def compute_font_size(name: str) -> int:
    """Return the largest font size, from 15 to 19, at which `name` fits its node."""
    is_round = compute_half_size(name).real == RADIUS
    return max(15, min(19, int(25 / max(estimate_text_width(name, 1), 1)))) if is_round else 15


@lru_cache(4096)
def estimate_text_width(text: str, size: int) -> float:
    """Estimate the width of `text` in Arial or Roboto at font `size`."""
    return size * sum(
        0.3
        if character in " .,:;!|'()[]/-Ifijlrt"
        else 1
        if character in "MWmw%@" or character > "\u2e7f"
        else 0.56 + 0.15 * character.isupper()
        for character in text
    )


def compute_bounding_box(points: Iterable[complex]) -> Box:
    xs, ys = zip(*([(point.real, point.imag) for point in points] or [(0, 0)]), strict=True)
    return complex(min(xs), min(ys)), complex(max(xs), max(ys))


def _assign_layers(node_count: int, arcs: Arcs) -> list[list[int]]:
    """Assign longest-path layers, order each by the barycentre heuristic (Sugiyama et al. 1981), and wrap wide ones."""
    graph = nx.DiGraph()
    graph.add_nodes_from(range(node_count))
    graph.add_edges_from(arcs)
    # Reverse postorder is topological if it can be. Users' blocks may form cycles, whose back arcs it ignores.
    order = list(nx.dfs_postorder_nodes(graph))[::-1]
    depth: dict[int, int] = {}
    for v in order:
        depth[v] = max((depth.get(u, -1) + 1 for u in graph.pred[v]), default=0)
    for v in order:
        if not graph.pred[v] and graph.succ[v]:
            depth[v] = min(depth[u] for u in graph.succ[v]) - 1
    layers: list[list[int]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for v in range(node_count):
        layers[depth[v]].append(v)
    positions: dict[int, float] = {}
    for layer in [*layers, *layers[::-1], *layers]:
        neighbour_positions = {
            v: [positions[u] for u in nx.all_neighbors(graph, v) if u in positions] or [0.0] for v in layer
        }
        layer.sort(key=lambda v: sum(neighbour_positions[v]) / len(neighbour_positions[v]))
        positions |= {v: index - (len(layer) - 1) / 2 for index, v in enumerate(layer)}
    max_width = max(2, round(1.25 * math.sqrt(node_count)))
    return [layer[row::rows] for layer in layers for rows in [math.ceil(len(layer) / max_width)] for row in range(rows)]


def _position_layers(
    sizes: list[complex], layers: list[list[int]], gaps: complex, is_vertical: bool
) -> tuple[list[complex], complex]:
    """Return the centres about the origin, and the total size. Layers advance along x, or along y if `is_vertical`."""

    def transpose_point(point: complex) -> complex:
        return complex(point.imag, point.real) if is_vertical else point

    sizes, centres = [transpose_point(size) for size in sizes], [0j] * len(sizes)
    main_offset = breadth = 0.0
    for layer in layers:
        thickness = max(sizes[v].real for v in layer)
        cross_offset = -(sum(sizes[v].imag + gaps.imag for v in layer) - gaps.imag) / 2
        breadth = max(breadth, -2 * cross_offset)
        for v in layer:
            centres[v] = complex(main_offset + thickness / 2, cross_offset + sizes[v].imag / 2)
            cross_offset += sizes[v].imag + gaps.imag
        main_offset += thickness + gaps.real
    length = main_offset - gaps.real
    return [transpose_point(centre - length / 2) for centre in centres], transpose_point(complex(length, breadth))


def compute_pinned_layout(
    graph: Graph, blocks: Mapping[str, Sequence[str]], positions: Mapping[str, complex]
) -> Layout:
    """Keep `positions` and put the other nodes in rows below them. With no positions, use the layered layout."""
    if not positions:
        return compute_layered_layout(graph, blocks)
    low, high = compute_bounding_box(positions.values())
    unpinned = [name for name in graph.nodes if name not in positions]
    step = max((2 * compute_half_size(name).real for name in unpinned), default=0) + NODE_GAPS.real
    columns = max(4, int((high - low).real // step))
    new_positions = {
        name: complex(low.real + index % columns * step, high.imag + 65 * (1 + index // columns))
        for index, name in enumerate(unpinned)
    }
    return Layout({**positions, **new_positions}, blocks)


def compute_circular_layout(names: Sequence[str]) -> Layout:
    """Clockwise from the top, for short names. No straight edge passes through a node."""
    radius = 12 * len(names)
    return Layout(
        {name: -1j * radius * cmath.exp(2j * math.pi * index / len(names)) for index, name in enumerate(names)}
    )
