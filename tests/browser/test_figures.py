import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import causalsim as cs
from causalsim import editing
from causalsim.plots.layout import compute_half_size
from pages._ui.canvas import estimate_panel_size
from tests.dashboard.driver import EXAMPLE

IS_FITTED = """figure.panels.every(({ network, canvas }) => {
    const [x0, y0, x1, y1] = figure.data.extent;
    const [low, high] = [network.canvasToDOM({ x: x0, y: y0 }), network.canvasToDOM({ x: x1, y: y1 })];
    const spare = [low.x, low.y, canvas.clientWidth - high.x, canvas.clientHeight - high.y];
    return Math.abs(Math.min(...spare)) < 2;
})"""


def test_a_graph_downloads_as_shown_and_refits_and_a_double_click_counts_once(visit):
    visitor = visit("model")
    hidden = set(visitor.evaluate_figure("figure.getHiddenNodes()"))
    first, second, third = [name for name in visitor.get_scenario().model().dag.nodes if name not in hidden][:3]
    points = [visitor.get_position(name) for name in (first, second, third)]
    for point in points[:2]:
        visitor.page.mouse.click(*point)
    visitor.page.mouse.dblclick(*points[2])
    assert set(visitor.wait_until_idle().get_scenario().model().hidden) == hidden | {first, second, third}

    svg = ElementTree.parse(visitor.download("SVG of the graphs"))
    dashed = [shape for shape in svg.iterfind("{*}rect") if shape.get("stroke-dasharray")]
    assert not any("Click" in text for text in svg.getroot().itertext())
    assert len(dashed) == len(hidden) + 3 + 1  # one is the legend's

    for width, height in [(1440, 640), (1100, 900)]:
        visitor.page.set_viewport_size({"width": width, "height": height})
        assert visitor.wait_until_idle().evaluate_figure(IS_FITTED)


def test_discovery_fills_its_panels_with_legible_names(visit):
    visitor = visit(f"discovery?s={EXAMPLE.replace(hidden=()).to_link()}")
    width, height, scale, (x0, y0, x1, y1), font_size = visitor.evaluate_figure(
        """[figure.panels[0].canvas.clientWidth, figure.panels[0].canvas.clientHeight, figure.view.scale,
        figure.data.extent, figure.data.panels[0].nodes[0].font.size]"""
    )
    assert min(scale * (x1 - x0) / width, scale * (y1 - y0) / height) > 0.9
    assert scale * font_size >= 12


def test_nodes_and_panels_have_the_sizes_that_the_layout_assumes(visit):
    graph = cs.Graph.parse("A1 <-- U --> PKA --> fractal_dimension <-- concave_points --> A10; U --> A10")
    visitor = visit(f"model?s={editing.from_diagram(graph).to_link()}")
    sizes = visitor.evaluate_figure(
        "Object.values(figure.panels[0].network.body.nodes).map(({ id, shape }) => [id, shape.width, shape.height])"
    )
    assert len(sizes) == len(graph.nodes)
    for name, width, height in sizes:
        assert abs(complex(width, height) - 2 * compute_half_size(name)) < 2, name
    size = visitor.evaluate_figure("[figure.panels[0].canvas.clientWidth, figure.panels[0].canvas.clientHeight]")
    assert abs(complex(*size) - estimate_panel_size(2, 335)) < 40


def test_a_curved_edge_is_drawn_and_clicked_on_its_route(visit):
    diagram = cs.parse_diagram('dag { A [pos="0,0"] B [pos="100,0"] C [pos="200,0"] A -> B -> C; A -> C }')
    visitor = visit(f"model?task=Edit&s={editing.from_diagram(diagram).to_link()}")
    point = visitor.get_position("A --> C")
    assert abs(point[1] - visitor.get_position("B")[1]) > 25
    assert visitor.evaluate_figure(
        """{
        const canvas = figure.panels[0].canvas.querySelector("canvas");
        const { x, y } = canvas.getBoundingClientRect();
        return canvas.getContext("2d").getImageData(argument[0] - x - 1, argument[1] - y - 1, 3, 3).data.some(Boolean);
        }""",
        point,
    )
    expect(visitor.click_at(*point).lead).to_contain_text("A --> C")


def test_a_dark_chart_downloads_dark_on_white(visit):
    visitor = visit("spectra")
    visitor.page.emulate_media(color_scheme="dark")
    title = visitor.page.locator(".xtitle").first
    expect(title).to_have_css("fill", re.compile(r"rgba?\(2\d\d"))
    texts = ElementTree.parse(visitor.download("SVG of the chart")).findall(".//{*}text")
    assert title.text_content() in {"".join(text.itertext()) for text in texts}
    assert all("fill: rgb(23, 32, 43)" in text.get("style") for text in texts)
    pixels = np.asarray(Image.open(visitor.download("PNG of the chart")).convert("L"))
    assert (np.median(pixels), pixels.min() < 60) == (255, True)
