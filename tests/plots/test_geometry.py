"""Geometric properties of seeded graphs, as fitted to the dashboard's panels."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest

import causalsim as cs
from causalsim.plots import scene as styles
from causalsim.plots.labels import EdgeLine, place_tag
from causalsim.plots.layout import Layout, compute_bounding_box, compute_font_size, compute_half_size
from causalsim.plots.routing import evaluate_curve
from causalsim.plots.scene import Panel, Scene, draw_scene
from causalsim.plots.shapes import Text
from causalsim.plots.stress_layout import compute_stress_layout

# One of three panels, one of two, and a single one, at 1280 × 720.
THIRD, HALF, FULL = 305 + 348j, 463 + 383j, 938 + 318j
CASES = [("blocks", THIRD), ("blocks", HALF), ("breast_cancer", FULL), ("breast_cancer", HALF), ("sachs", HALF)]
parametrize_cases = pytest.mark.parametrize(("source", "panel_size"), CASES)


@cache
def generate_scenes(source, panel_size):
    """Return 30 scenes of block models, or of random graphs with 16 edges over the columns of the dataset `source`."""
    if source == "blocks":
        scenes = [cs.model_scene(cs.Scenario(seed=seed, hidden=2).model(), "PAG") for seed in range(30)]
    else:
        names, scenes = list(cs.load_dataset(source).data.columns), []
        for seed in range(30):
            pairs = np.random.default_rng(seed).permutation(list(combinations(names, 2)))[:16].tolist()
            graph = cs.Graph(map(tuple, pairs), nodes=names)
            scenes.append(Scene(compute_stress_layout([graph]), (Panel.from_graph(graph),)))
    return [scene.fit_to_panel(panel_size) for scene in scenes]


def compute_gap(first, second):
    """Return the gap between two boxes given by their corners, which is negative if they overlap."""
    return max(part for gap in (first[0] - second[1], second[0] - first[1]) for part in (gap.real, gap.imag))


def compute_clearance(layout, stroke, padding):
    """Return the least elliptical radius of `stroke` about another node with `padding`. Below 1 is inside."""
    a, b, _ = stroke.edge
    points = evaluate_curve(layout.positions[a], layout.positions[b], stroke.bend, np.linspace(0, 1, 300))
    others = [name for name in layout.positions if name not in (a, b)]
    offsets = points[:, None] - [layout.positions[name] for name in others]
    halves = np.array([compute_half_size(name) for name in others]) + padding * (1 + 1j)
    return np.hypot(offsets.real / halves.real, offsets.imag / halves.imag).min()


@parametrize_cases
def test_graphs_fill_their_panels_with_legible_names(source, panel_size):
    for scene in generate_scenes(source, panel_size):
        low, high = scene.extent
        ratios = (high - low).real / panel_size.real, (high - low).imag / panel_size.imag
        assert min(ratios) / max(ratios) > 0.75
        assert min(map(compute_font_size, scene.layout.positions)) / max(ratios) >= 11


@parametrize_cases
def test_nodes_and_blocks_do_not_overlap(source, panel_size):
    for scene in generate_scenes(source, panel_size):
        nodes = [scene.layout.compute_node_bounds([name]) for name in scene.layout.positions]
        assert all(compute_gap(*pair) >= 16 for pair in combinations(nodes, 2))
        assert all(compute_gap(*pair) > 4 for pair in combinations(scene.layout.boxes.values(), 2))


@parametrize_cases
def test_edges_keep_clear_of_the_nodes_that_they_pass(source, panel_size):
    scenes = generate_scenes(source, panel_size)
    edges = [(scene.layout, stroke) for scene in scenes for strokes in scene.strokes for stroke in strokes]
    close_edges = [edge for edge in edges if compute_clearance(*edge, padding=6) < 1]
    assert len(close_edges) < 0.02 * len(edges)
    assert all(compute_clearance(*edge, padding=1.5) > 1 for edge in close_edges)


def test_an_edge_that_cannot_avoid_a_node_is_drawn_over_it():
    barrier = {f"N{index}": 100 + 25j * index for index in range(-12, 13)}
    graph = cs.Graph([("A", "B")], nodes=["A", "B", *barrier])
    scene = Scene(Layout({"A": 0j, "B": 200 + 0j, **barrier}), (Panel.from_graph(graph),))
    assert scene.strokes[0][0].crosses_node
    kinds = [item.kind for item in draw_scene(scene)[0] if not isinstance(item, Text)]
    assert kinds[-2:] == ["curve", "polygon"]


@parametrize_cases
def test_tags_cover_no_mark_node_or_tag(source, panel_size):
    for seed, untagged in enumerate(generate_scenes(source, panel_size)):
        panel = untagged.panels[-1]
        names = np.random.default_rng(seed).permutation(list(panel.nodes))[:3].tolist()
        tags = dict(zip(names, ["treatment", "outcome", "adjusted"], strict=True))
        scene = Scene(untagged.layout, (panel.highlight_edges(list(panel.edges)[:3], "path", tags),))
        items, placed = draw_scene(scene)[0], scene.annotations[0].tags
        shift = next(item.position for item in items if item[0] == "treatment") - placed[names[0]].position
        # Arrowheads are polygons, and circle marks are the only ellipses of under 12 pixels.
        shapes = [(item[0], *compute_bounding_box(item.points)) for item in items if item[0] in ("polygon", "ellipse")]
        marks = [(a - shift, b - shift) for kind, a, b in shapes if kind == "polygon" or (b - a).real < 12]
        nodes = [scene.layout.compute_node_bounds([name]) for name in panel.nodes]
        boxes = [(tag.position - tag.half_size, tag.position + tag.half_size) for tag in placed.values()]
        assert len(marks) >= len(panel.edges)
        for index, box in enumerate(boxes):
            assert min(compute_gap(box, other) for other in [*marks, *nodes, *boxes[:index]]) >= 0


@pytest.mark.parametrize("text", ["", "A", "A --> B", "A --> B --> C"])
def test_degenerate_layouts_are_fitted(text):
    graph = cs.Graph.parse(text) if text else cs.Graph()
    for layout in (cs.model_scene(graph).layout, compute_stress_layout([graph])):
        low, high = Scene(layout, (Panel.from_graph(graph),)).fit_to_panel(FULL).extent
        assert 0 < abs(high - low) < abs(FULL)


# Machado, Oliveira and Fernandes (2009): normal vision, protanopia, deuteranopia and tritanopia, on linear RGB.
VISION_MATRICES = [
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]


def test_error_styles_differ_in_dashes_and_in_colour_for_colour_blind_readers():
    for first, second in combinations([styles.MISSING, styles.EXTRA, styles.MISORIENTED], 2):
        assert first.dashes != second.dashes
        linear = (np.array([list(bytes.fromhex(style.colour[1:])) for style in (first, second)]) / 255) ** 2.2
        for matrix in VISION_MATRICES:
            a, b = (linear @ np.transpose(matrix)).clip(0, 1) ** (1 / 2.2)
            assert np.linalg.norm(a - b) > 0.4


def test_detours_do_not_shrink_a_large_dense_graph():
    names = [f"Q{index}" for index in range(28)]
    for seed in range(3):
        pairs = np.random.default_rng(seed).permutation(list(combinations(names, 2)))[:90].tolist()
        graph = cs.Graph(map(tuple, pairs), nodes=names)
        scene = Scene(compute_stress_layout([graph]), (Panel.from_graph(graph),)).fit_to_panel(FULL)
        low, high = scene.extent
        assert (high - low).real / FULL.real > 0.8 * (high - low).imag / FULL.imag


def test_a_tag_is_nearest_to_its_own_node():
    positions = {"treat": 0j, "re78": 130 + 0j}
    # The arrowheads around the node leave only the far positions free.
    obstacles = [(0j, 45 + 38j), (130 + 0j, compute_half_size("re78")), (-60 + 0j, 20 + 80j)]
    lines = [EdgeLine(np.linspace(-40, 40, 400) + 1j * y, "", "") for y in (-50, 50)]
    position = place_tag("treat", "treatment", positions, lines, obstacles).position
    assert abs(position - positions["treat"]) < abs(position - positions["re78"])
