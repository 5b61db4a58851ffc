import shutil
import subprocess
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import causalsim as cs
from causalsim.formats.spreadsheets import to_csv
from causalsim.plots.layout import Layout, compute_layered_layout
from causalsim.plots.network import build_network_data
from causalsim.plots.panels import build_weighted_scene
from causalsim.plots.scene import Panel, Scene, draw_scene

NAMES = ["blood pressure", "Größe é", 'say "hi" it\'s', "<script>&", "a_b%#$", r"\input{x}^~", "η--1"]
DAG = cs.Graph([(NAMES[0], name) for name in NAMES[1:4]] + [(name, NAMES[1]) for name in NAMES[4:]])
SCENE = cs.model_scene(cs.Model.from_dag(DAG, blocks={"<b>_1": NAMES[:2]}).hide(NAMES[0]), "PAG")


def test_svg_holds_names_and_legend_as_text():
    texts = {element.text for element in ElementTree.fromstring(cs.to_svg(SCENE)).iterfind("{*}text")}
    assert {*NAMES, "<b>_1", "hidden", "confounder", "created by hiding"} <= texts


def test_png_shows_the_titles():
    pixels = np.asarray(Image.open(BytesIO(cs.to_png(SCENE))).convert("L"))
    assert pixels[:70].min() < 60 < pixels.mean()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed.")
def test_tikz_figure_and_sweep_table_compile(tmp_path):
    vary = {"error_variance": [0, 0.5], "max_depth": [1, None]}
    table = cs.sweep(cs.Scenario(blocks=2, n=50), vary, {r"[=$\input{x}$ &_%]": "empty", "pc": "pc"}, repeats=2, jobs=1)
    body = cs.to_tikz(SCENE) + cs.sweep_figure(table, "estimated_error_variance").to_latex()
    body += cs.sweep_figure(table).to_latex()
    assert r"\input" not in body
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{tikz,booktabs}"
    (tmp_path / "a.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}", "utf-8")
    result = subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "a.tex"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stdout[-800:]


def test_graphs_have_an_svg_repr():
    assert "Größe" in DAG._repr_svg_()
    assert ElementTree.fromstring(cs.Graph()._repr_svg_()).tag.endswith("svg")


def test_names_never_become_spreadsheet_formulas():
    weights = cs.Model(cs.Graph([("=1+1", "B")]), {("=1+1", "B"): -2}).weights
    assert to_csv(weights, index=True) == ",'=1+1,B\n'=1+1,0.0,0.0\nB,-2.0,0.0\n"


def get_text_positions(picture):
    texts = ElementTree.fromstring(cs.to_svg(picture)).iterfind("{*}text")
    return {text.text: (float(text.get("x")), float(text.get("y"))) for text in texts}


@pytest.mark.parametrize(
    ("picture", "texts"),
    [
        (cs.Graph.parse("A o-> B <-> C"), {"A", "B", "C"}),
        (cs.parse_diagram("A [latent,block=K]; A -> B"), {"A", "B", "K", "hidden", "edge of a hidden node"}),
        (cs.parse_diagram('{A B} [pos="1,1"]'), {"A", "B"}),
        (cs.Model.from_dag(cs.Graph.parse("A --> B")).hide("A"), {"A", "B", "hidden", "edge of a hidden node"}),
    ],
)
def test_graphs_diagrams_and_models_are_drawn(picture, texts):
    assert get_text_positions(picture).keys() == texts
    assert cs.to_tikz(picture).count(r"\node") == len(texts)
    assert np.asarray(Image.open(BytesIO(cs.to_png(picture))).convert("L")).min() < 60


def test_a_diagram_keeps_its_node_positions():
    positions = get_text_positions(cs.parse_diagram('dag { A [pos="1,1"] B [pos="0,1"] C [pos="0,0"] A -> B -> C }'))
    assert positions["A"][0] - positions["B"][0] == pytest.approx(positions["B"][1] - positions["C"][1], abs=0.2)
    assert positions["A"][0] - positions["B"][0] > 50


def test_non_drawable_input_is_rejected():
    with pytest.raises(cs.CausalSimError, match="not a str"):
        cs.to_svg("A --> B")


def test_edge_labels_are_escaped_and_do_not_overlap():
    graph = cs.Graph.parse("A --> D; B --> C")
    labels = dict(zip(graph.edges, ["−0.52", r"<b>\x"], strict=True))
    crossing = Layout({"A": 0j, "B": 150j, "C": 150 + 0j, "D": 150 + 150j})
    scene = Scene(crossing, (replace(Panel.from_graph(graph), labels=labels),))
    first, second = (get_text_positions(scene)[text] for text in labels.values())
    assert abs(first[0] - second[0]) > 34 or abs(first[1] - second[1]) > 14
    assert r"\x" not in cs.to_tikz(scene)
    assert [label["text"] for label in build_network_data(scene)["panels"][0]["labels"]] == list(labels.values())


@pytest.mark.parametrize("distance", [46, 58, 200])
def test_bidirected_arrowheads_do_not_touch(distance):
    scene = Scene(Layout({"A": 0j, "B": distance + 0j}), (Panel.from_graph(cs.Graph.parse("A <-> B")),))
    left, right = ([p.real for p in item.points] for item in draw_scene(scene)[0] if item[0] == "polygon")
    assert min(right) - max(left) >= max(left) - min(left)


def test_a_label_does_not_cover_the_arrowhead_of_a_short_edge():
    graph = cs.Graph.parse("A --> B")
    scene = Scene(
        Layout({"A": 0j, "B": 74 + 0j}), (replace(Panel.from_graph(graph), labels={graph.edges[0]: "−0.52"}),)
    )
    [(_, [label])] = scene.annotations
    assert label.half_size.imag < abs(label.position.imag) < 2 * label.half_size.imag


def test_hints_are_shown_on_the_page_and_omitted_from_exports():
    model = cs.block_model(6, 8, micro_density=0.9)
    layout = compute_layered_layout(model.dag, model.blocks)
    scene, plain = (build_weighted_scene(model, layout, "A1", "B1", "A note", hint) for hint in ("Click a node", ""))
    assert build_network_data(scene)["panels"][0]["note"] == "A note. Click a node. Point at an edge for its weight"
    for write in (cs.to_svg, cs.to_tikz):
        text = write(scene)
        assert "A note" in text and "Click" not in text and "Point at" not in text
    assert draw_scene(scene) == draw_scene(plain)


def test_sweep_figure_rejects_an_invalid_path_or_width():
    figure = cs.sweep_figure(cs.sweep(cs.Scenario(blocks=2), {"n": [50, 60]}, ["empty"], repeats=2, jobs=1))
    with pytest.raises(cs.CausalSimError, match="path must be a string or a Path, not a list"):
        figure.save(["figure.svg"])
    with pytest.raises(cs.CausalSimError, match="width"):
        figure.to_svg(10**400)
