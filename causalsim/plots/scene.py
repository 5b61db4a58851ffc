"""A figure of graphs side by side, described once for the dashboard and for every export."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from math import ceil
from typing import NamedTuple

import numpy as np

from causalsim import limits
from causalsim.discovery.edge_stability import EdgeStability
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Edge, Graph
from causalsim.plots.labels import LABEL_SIZE, TAG_SIZE, EdgeLine, Label, Obstacle, place_labels, place_tag
from causalsim.plots.layout import (
    HALO_PADDING,
    MARGIN,
    Box,
    Layout,
    compute_bounding_box,
    compute_font_size,
    compute_half_size,
    fit_layout,
)
from causalsim.plots.routing import compute_control_point, evaluate_curve
from causalsim.plots.shapes import WHITE, Primitive, Shape, Text, build_edge_shapes, split_curve, tint_colour
from causalsim.plots.shapes import Style as Style
from causalsim.plots.stability import build_stability_legend, format_stability_tooltip, weaken_style
from causalsim.plots.svg_markup import format_svg

# Okabe and Ito's colour-blind-safe hues, at a lightness that reads on white and on near black.
BLUE, ORANGE, GREEN, PURPLE, RED, SKY, YELLOW = (
    "#2b87c8",
    "#e08a00",
    "#009e73",
    "#c9569b",
    "#e2571b",
    "#56b4e9",
    "#f0c419",
)
GREY, TEXT_COLOUR = "#7b8594", "#17202b"
# Outline and fill of the nodes of each block in turn.
BLOCK_COLOURS = ((BLUE, "#cfe4f5"), (GREEN, "#c6ebdf"), ("#b39b00", "#f5eebb"), ("#8a74d1", "#e0d9f7"))

TITLE_HEIGHT, PANEL_GAP, LEGEND_ROW = 46, 24, 24
_RING_PADDING = 4 + 4j
_CURVE_PARAMETERS = np.linspace(0, 1, 400)

# A node's centre, its half size, and whether it is a square.
type Outline = tuple[complex, complex, bool]

PLAIN = Style("", GREY, 1.8)
FADED = Style("edge of a hidden node", GREY, 1.3, (3, 4))
INDUCED = Style("created by hiding", ORANGE, 3.2)
CONFOUNDED = Style("hidden common cause", PURPLE, 2.6, (7, 5))
BY_SELECTION = Style("created by selection", GREEN, 3.2, (14, 4))
# The dashboard draws `TEXT_COLOUR` in its theme's text colour.
MISSING = Style("missing", TEXT_COLOUR, 3.4, (3, 4))
EXTRA = Style("extra", RED, 2.6, (8, 6))
MISORIENTED = Style("misoriented", BLUE, 3.6)
HIGHLIGHTED = Style("", RED, 5.5)


@dataclass(frozen=True, eq=False)
class Panel:
    """One graph: its nodes, and each edge to draw with its style."""

    title: str
    nodes: Collection[str]
    edges: Mapping[Edge, Style]
    note: str = ""
    hidden: Collection[str] = ()
    confounders: Collection[str] = ()
    tooltips: Mapping[Edge, str] = field(default_factory=dict)
    # Nodes with a halo, and the text beside each.
    tags: Mapping[str, str] = field(default_factory=dict)
    # A short text, such as a weight, to write on an edge.
    labels: Mapping[Edge, str] = field(default_factory=dict)
    # The nodes that rows are selected on. They have a second ring.
    selected: Collection[str] = ()
    # An instruction, such as what a click does. The dashboard shows it after the note, and exports omit it.
    hint: str = ""
    # Edges and marks whose stability is below the threshold are drawn weaker.
    stability: Mapping[Edge, EdgeStability] = field(default_factory=dict)
    stability_threshold: float = 0.5

    @classmethod
    def from_graph(cls, graph: Graph, title: str = "", note: str = "", hidden: Collection[str] = ()) -> Panel:
        hidden_nodes = set(hidden)
        edges = {edge: PLAIN if hidden_nodes.isdisjoint(edge[:2]) else FADED for edge in graph.edges}
        return cls(title, graph.nodes, edges, note, hidden_nodes)

    def highlight_edges(self, edges: Iterable[Edge], legend: str, tags: Mapping[str, str] | None = None) -> Panel:
        """Return a copy with `edges` highlighted under `legend`, and with `tags` added to its nodes."""
        styles = dict.fromkeys(edges, HIGHLIGHTED._replace(legend=legend))
        visible = {name: tag for name, tag in (tags or {}).items() if name in self.nodes}
        return replace(self, edges={**self.edges, **styles}, tags={**self.tags, **visible})

    def with_stability(self, stability: Mapping[Edge, EdgeStability], threshold: float = 0.5) -> Panel:
        """Return a copy that weakens the edges and marks below `threshold`. Edges not in `stability` are unchanged."""
        if invalid := [value for value in (threshold, *chain(*stability.values())) if not 0 <= value <= 1]:
            raise CausalSimError(f"stability and threshold must be from 0 to 1, not {invalid[0]}.")
        drawn = {edge: values for edge, values in stability.items() if edge in self.edges}
        tooltips = {edge: format_stability_tooltip(edge, values) for edge, values in drawn.items()}
        return replace(self, stability=drawn, stability_threshold=threshold, tooltips={**self.tooltips, **tooltips})

    @property
    def exceeds_edge_limit(self) -> bool:
        return len(self.edges) > limits.DRAWN_EDGES

    @property
    def caption(self) -> str:
        return f"{len(self.edges):,} edges: too many to draw" if self.exceeds_edge_limit else self.note


class Stroke(NamedTuple):
    edge: Edge
    style: Style
    bend: complex
    crosses_node: bool


class Annotations(NamedTuple):
    """A panel's placed texts: the tags by node, and the edge labels."""

    tags: dict[str, Label]
    labels: list[Label]


@dataclass(frozen=True, eq=False)
class Scene:
    """Panels that share one layout."""

    layout: Layout
    panels: tuple[Panel, ...]

    @cached_property
    def strokes(self) -> list[list[Stroke]]:
        """Each panel's edges, routed, with the plain ones first so that the others are drawn on top."""
        return [[] if panel.exceeds_edge_limit else self._route_edges(panel) for panel in self.panels]

    @cached_property
    def annotations(self) -> list[Annotations]:
        return [self._annotate_panel(*parts) for parts in zip(self.panels, self.strokes, strict=True)]

    @cached_property
    def colours(self) -> dict[str, tuple[str, str]]:
        """Each node's and each block's outline and fill; blocks are keyed by their first node."""
        colours = dict.fromkeys(
            self.layout.positions, BLOCK_COLOURS[0] if not self.layout.blocks else (GREY, "#e3e7ec")
        )
        for index, names in enumerate(self.layout.blocks.values()):
            colours |= dict.fromkeys(names, BLOCK_COLOURS[index % len(BLOCK_COLOURS)])
        return colours

    @property
    def boxes(self) -> list[tuple[str, Box, str]]:
        """Each block's name, corners and colour."""
        return [(block, box, self.colours[self.layout.blocks[block][0]][0]) for block, box in self.layout.boxes.items()]

    @property
    def edge_legend(self) -> dict[Style, str]:
        """Each named style in use, and the kind of edge to show it on."""
        legend: dict[Style, str] = {}
        stability_legend: dict[Style, str] = {}
        for panel, strokes in zip(self.panels, self.strokes, strict=True):
            legend |= {panel.edges[edge]: edge.kind for edge, *_ in strokes[::-1] if panel.edges[edge].legend}
            stability_legend |= build_stability_legend(PLAIN, panel.stability.values(), panel.stability_threshold)
        return {style: kind if kind == "<->" else "---" for style, kind in legend.items()} | stability_legend

    @property
    def node_legend(self) -> list[str]:
        used = {"confounder": [p.confounders for p in self.panels], "hidden": [p.hidden for p in self.panels]}
        used["selected on"] = [p.selected for p in self.panels]
        return [name for name, sets in used.items() if any(sets)]

    @property
    def extent(self) -> Box:
        """The layout's frame, widened to hold every curve, tag and label, with a margin."""
        positions, corners = self.layout.positions, [*self.layout.frame]
        curves = [(positions[a], positions[b], bend) for (a, b, _), _, bend, _ in chain(*self.strokes) if bend]
        if curves:
            starts, ends, bends = np.array(curves).T
            points = evaluate_curve(starts, ends, bends, np.linspace(0, 1, 17)[:, None])
            corners += [complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())]
        for tags, labels in self.annotations:
            corners += [text.position + side * text.half_size for text in (*tags.values(), *labels) for side in (-1, 1)]
        low, high = compute_bounding_box(corners)
        return low - MARGIN, high + MARGIN

    def fit_to_panel(self, panel_size: complex) -> Scene:
        """Return a copy whose layout fills a panel of `panel_size` pixels."""
        return replace(self, layout=fit_layout(self.layout, panel_size))

    def _repr_svg_(self) -> str:
        return format_svg(*draw_scene(self))

    def _route_edges(self, panel: Panel) -> list[Stroke]:
        routes, routed_pairs = self.layout.router.compute_routes(edge.pair for edge in panel.edges), set()
        strokes = []
        for edge, style in sorted(panel.edges.items(), key=lambda item: item[1] not in (PLAIN, FADED)):
            bend, crosses_node = routes[edge.pair]
            if edge.pair in routed_pairs:  # A parallel edge is not routed, so it may cross a node.
                bend, crosses_node = bend + (0.3j if bend.imag > 0 else -0.3j), True
            routed_pairs.add(edge.pair)
            if edge in panel.stability:
                style = weaken_style(style, panel.stability[edge], panel.stability_threshold)
            strokes.append(Stroke(edge, style, bend if edge.source < edge.target else -bend, crosses_node))
        return strokes

    def _annotate_panel(self, panel: Panel, strokes: list[Stroke]) -> Annotations:
        if not panel.labels and not any(panel.tags.values()):
            return Annotations({}, [])
        node_sets = map(tuple, (panel.nodes, panel.confounders, panel.selected))
        texts = tuple(panel.tags.items()), tuple(panel.labels.items())
        return _place_annotations(self.layout, tuple(strokes), *node_sets, *texts)


@lru_cache(maxsize=16)  # Most of a page's controls leave its graph as it is.
def _place_annotations(
    layout: Layout,
    strokes: tuple[Stroke, ...],
    names: tuple[str, ...],
    confounders: tuple[str, ...],
    selected: tuple[str, ...],
    tag_texts: tuple[tuple[str, str], ...],
    label_texts: tuple[tuple[Edge, str], ...],
) -> Annotations:
    panel = Panel("", names, {}, confounders=confounders, selected=selected, labels=dict(label_texts))
    positions, lines, tags = layout.positions, [], {}
    obstacles: list[Obstacle] = [(low + 10 + 12j, 8 + 8j) for low, _ in layout.boxes.values()]
    for stroke in strokes:
        if shapes := draw_edge(panel, positions, stroke):
            start, control, end = shapes[0].points
            t = np.linspace(0, 1, 100)
            points = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
            lines.append(EdgeLine(points, panel.labels.get(stroke.edge, ""), stroke.style.colour))
            marks = (compute_bounding_box(shape.points) for shape in shapes if shape.kind != "curve")
            obstacles += [((low + high) / 2, (high - low) / 2) for low, high in marks]
    for name, text in tag_texts:
        if text:
            # The wider boxes of the other nodes keep the tag nearest to its own.
            nodes = [(positions[v], compute_half_size(v) + (4 + 4j) * (v != name)) for v in names]
            tags[name] = place_tag(name, text, {v: positions[v] for v in names}, lines, [*obstacles, *nodes])
            obstacles.append((tags[name].position, tags[name].half_size))
    # The corners of the box around a round node are free.
    obstacles += [(positions[v], compute_half_size(v) * (1 if v in confounders else 0.85)) for v in names]
    return Annotations(tags, place_labels(lines, obstacles) if panel.labels else [])


def draw_scene(scene: Scene) -> tuple[list[Primitive], complex]:
    """Return the primitives of `scene` from back to front, and the figure's size."""
    low, high = scene.extent
    headings = [(panel.title, panel.caption) for panel in scene.panels]
    width = max((high - low).real, *(8.5 * len(title) for title, _ in headings), *(6.5 * len(n) for _, n in headings))
    legend_width = max((56 + 6.5 * len(label) for label, _ in draw_legend_symbols(scene)), default=0)
    width = max(width, ceil(legend_width / len(scene.panels)))
    top = TITLE_HEIGHT if any(title for title, _ in headings) else 0
    items: list[Primitive] = []
    for index, panel in enumerate(scene.panels):
        left = index * (width + PANEL_GAP)
        items += [
            Text(panel.title, complex(left + 8, 14), 15, TEXT_COLOUR, bold=True),
            Text(panel.caption, complex(left + 8, 33), 12, GREY),
        ]
        items += draw_panel(scene, index, complex(left + (width - (high - low).real) / 2, top) - low)
    size = complex(len(scene.panels) * (width + PANEL_GAP) - PANEL_GAP, top + (high - low).imag)
    legend, bottom = _draw_legend(scene, size)
    return [item for item in [*items, *legend] if not isinstance(item, Text) or item.text], complex(size.real, bottom)


def draw_panel(scene: Scene, index: int, shift: complex = 0j) -> Iterator[Primitive]:
    """Yield the primitives of panel `index` from back to front, without its heading."""
    panel, strokes = scene.panels[index], scene.strokes[index]
    positions = {name: scene.layout.positions[name] + shift for name in panel.nodes}
    for block, (low, high), colour in scene.boxes:
        yield Shape("box", (low + shift, high + shift), tint_colour(colour, 0.5), tint_colour(colour, 0.08), 1)
        yield Text(block, low + shift + (5 - 9j if len(block) > 2 else 5 + 12j), 14, colour, bold=True)
    for name in panel.tags:
        halo_size = compute_half_size(name) + HALO_PADDING
        yield Shape(
            "ellipse", (positions[name] - halo_size, positions[name] + halo_size), fill=tint_colour(YELLOW, 0.55)
        )
    edge_shapes = [(stroke.crosses_node, shape) for stroke in strokes for shape in draw_edge(panel, positions, stroke)]
    yield from (shape for crosses_node, shape in edge_shapes if shape.kind == "curve" and not crosses_node)
    for name, point in positions.items():
        hidden = name in panel.hidden
        yield _draw_node(point, compute_half_size(name), name in panel.confounders, hidden, scene.colours[name])
        if name in panel.selected:
            yield _draw_ring(point, compute_half_size(name) + _RING_PADDING, scene.colours[name][0])
    # A line that went under a node would seem to end there.
    yield from (shape for crosses_node, shape in edge_shapes if shape.kind == "curve" and crosses_node)
    yield from (shape for _, shape in edge_shapes if shape.kind != "curve")
    for name, point in positions.items():
        yield Text(name, point, compute_font_size(name), GREY if name in panel.hidden else TEXT_COLOUR, centred=True)
    for text, point, half, colour in scene.annotations[index].labels:
        yield Shape("box", (point + shift - half, point + shift + half), colour, WHITE, 0.8)
        yield Text(text, point + shift, LABEL_SIZE, TEXT_COLOUR, centred=True)
    for tag in scene.annotations[index].tags.values():
        yield Text(tag.text, tag.position + shift, TAG_SIZE, TEXT_COLOUR, bold=True, centred=True)


def _draw_node(point: complex, half: complex, is_square: bool, is_hidden: bool, colours: tuple[str, str]) -> Shape:
    outline, fill = (GREY, WHITE) if is_hidden else colours
    return Shape(
        "box" if is_square else "ellipse", (point - half, point + half), outline, fill, 2, (4, 3) if is_hidden else ()
    )


def _draw_ring(point: complex, half: complex, colour: str) -> Shape:
    return Shape("ellipse", (point - half, point + half), colour)


def draw_edge(panel: Panel, positions: Mapping[str, complex], stroke: Stroke) -> tuple[Shape, ...]:
    """Return the shapes of the part of `stroke` that lies outside both of its nodes, the main curve first."""
    source, target = (
        (positions[name], compute_half_size(name) + _RING_PADDING * (name in panel.selected), name in panel.confounders)
        for name in stroke.edge[:2]
    )
    return _draw_clipped_edge(source, target, stroke.bend, stroke.edge.kind, stroke.style)


@lru_cache(maxsize=4096)  # The states of an exported page share most of their edges.
def _draw_clipped_edge(source: Outline, target: Outline, bend: complex, kind: str, style: Style) -> tuple[Shape, ...]:
    start, end = source[0], target[0]
    points = evaluate_curve(start, end, bend, _CURVE_PARAMETERS)
    visible = _CURVE_PARAMETERS[~(_is_inside_node(points, *source) | _is_inside_node(points, *target))]
    if len(visible) < 2:
        return ()
    segment = split_curve(start, compute_control_point(start, end, bend), end, float(visible[0]), float(visible[-1]))
    return tuple(build_edge_shapes(*segment, kind, style))


def _is_inside_node(points: np.ndarray, centre: complex, half: complex, is_square: bool) -> np.ndarray:
    x, y = np.abs(points.real - centre.real) / (half.real + 1), np.abs(points.imag - centre.imag) / (half.imag + 1)
    return (np.maximum(x, y) if is_square else np.hypot(x, y)) < 1


def draw_legend_symbols(scene: Scene) -> Iterator[tuple[str, list[Shape]]]:
    """Yield each legend entry's text and its symbol, which spans x from 0 to 42 at y = 0."""
    for name in scene.node_legend:
        if name == "selected on":
            yield name, [_draw_ring(33, half, GREY) for half in (5 + 5j, 9 + 9j)]
        else:
            yield name, [_draw_node(33, 8 + 8j, name == "confounder", name == "hidden", (GREY, tint_colour(GREY, 0.2)))]
    for style, kind in scene.edge_legend.items():
        yield style.legend, build_edge_shapes(0, 21, 42, kind, style)


def _draw_legend(scene: Scene, size: complex) -> tuple[list[Primitive], float]:
    items: list[Primitive] = []
    cursor = complex(8, size.imag + LEGEND_ROW / 2)
    for label, shapes in draw_legend_symbols(scene):
        if cursor.real > 8 and cursor.real + 48 + 6.5 * len(label) > size.real:
            cursor = complex(8, cursor.imag + LEGEND_ROW)
        items += [shape._replace(points=tuple(point + cursor for point in shape.points)) for shape in shapes]
        items.append(Text(label, cursor + 48, 13, TEXT_COLOUR))
        cursor += 64 + 6.5 * len(label)
    return items, cursor.imag + LEGEND_ROW / 2 if items else size.imag
