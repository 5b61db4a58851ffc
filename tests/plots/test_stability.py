import json

import numpy as np
import pytest

import causalsim as cs
from causalsim.discovery.edge_stability import EdgeStability
from causalsim.plots.layout import Layout
from causalsim.plots.network import build_network_data
from causalsim.plots.panels import build_skeleton_panel
from causalsim.plots.scene import EXTRA, PLAIN, Panel, Scene, draw_scene
from causalsim.plots.shapes import WHITE, Shape

LAYOUT = Layout({"A": 0j, "B": 200 + 0j})
EDGE_LEGEND, MARK_LEGEND = "unstable edge (below 60%)", "unstable end mark (below 60%)"


def build_scene(text, *values):
    graph = cs.Graph.parse(text)
    return Scene(LAYOUT, (Panel.from_graph(graph).with_stability({graph.edges[0]: EdgeStability(*values)}, 0.6),))


def get_shapes(scene):
    """Return the shapes in the panel, without their colours and without the legend's."""
    bottom = (scene.extent[1] - scene.extent[0]).imag
    shapes = (item for item in draw_scene(scene)[0] if isinstance(item, Shape) and item.points[0].imag < bottom)
    return [shape._replace(stroke=None, fill=shape.fill == WHITE) for shape in shapes]


@pytest.mark.parametrize("text", ["A --> B", "B --> A", "A --- B", "A <-> B", "A o-> B", "A o-o B"])
def test_each_unstable_part_differs_by_more_than_colour(text):
    cases = [(1, 1, 1), (0.5, 1, 1), (1, 0.5, 1), (1, 1, 0.5), (1, 0.5, 0.5), (0.5, 0.5, 0.5)]
    assert len({tuple(get_shapes(build_scene(text, *values))) for values in cases}) == len(cases)


def test_a_value_at_the_threshold_is_stable():
    plain = Scene(LAYOUT, (Panel.from_graph(cs.Graph.parse("A --> B")),))
    assert cs.to_svg(build_scene("A --> B", 0.6, 0.6, 0.6)) == cs.to_svg(plain)


def test_a_weak_mark_is_at_its_own_end():
    [dotted] = (shape for shape in get_shapes(build_scene("B --> A", 1, 0.2, 1)) if shape.dashes)
    assert min(point.real for point in dotted.points) > 150


@pytest.mark.parametrize(
    ("values", "expected"),
    [((0.2,), [EDGE_LEGEND]), ((1, 1, 0.2), [MARK_LEGEND]), ((0.2, 0.2, 1), [EDGE_LEGEND, MARK_LEGEND])],
)
def test_the_legend_names_what_is_unstable(values, expected):
    scene = build_scene("A --> B", *values)
    assert [entry["legend"] for entry in build_network_data(scene)["edgeLegend"]] == expected
    assert all(text in cs.to_svg(scene) and text.replace("%", r"{\%}") in cs.to_tikz(scene) for text in expected)


def test_an_unstable_extra_edge_keeps_its_style_and_legend():
    graph = cs.Graph.parse("A --> B")
    panel = build_skeleton_panel(cs.Graph.parse("A; B"), graph, "")
    data = build_network_data(
        Scene(LAYOUT, (panel.with_stability({graph.edges[0]: EdgeStability(0.3, 1, 0.25)}, 0.6),))
    )
    [edge] = data["panels"][0]["edges"]
    assert (edge["color"], edge["dashes"], edge["weak_marks"]) == (EXTRA.colour, list(EXTRA.dashes), (False, True))
    assert edge["width"] < PLAIN.width and edge["opacity"] < 1
    assert edge["title"] == "A --> B: stability 30%; mark at A 100%, at B 25%"
    assert [entry["legend"] for entry in data["edgeLegend"]] == ["extra", EDGE_LEGEND, MARK_LEGEND]


def test_numpy_stabilities_are_json_serializable():
    data = json.loads(json.dumps(build_network_data(build_scene("A --> B", *np.array([0.2, 0.2, 1])))))
    assert data["panels"][0]["edges"][0]["weak_marks"] == [True, False]


@pytest.mark.parametrize("value", [-0.1, 60, float("nan")])
def test_a_stability_outside_the_unit_interval_is_rejected(value):
    with pytest.raises(cs.CausalSimError, match="from 0 to 1"):
        build_scene("A --> B", 1, value)
