from base64 import b64decode
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

import causalsim as cs
from causalsim.teaching.catalog import find_lesson_files

NAME = "<i>$Y$&"
MODEL = cs.Model(cs.Graph([("U", "X"), ("X", NAME)]), {("U", "X"): -0.8, ("X", NAME): 0.004})
DATA = cs.Model.from_dag(MODEL.dag).sample(500)


def read_svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def read_display(value):
    """Return the texts of the picture, or None without one, and the paragraphs."""
    first, *rest = BeautifulSoup(value._repr_html_(), "html.parser").div.find_all(recursive=False)
    if first.name != "img":
        return None, [element.text for element in (first, *rest)]
    return read_svg_texts(b64decode(first["src"].partition(",")[2])), [element.text for element in rest]


@pytest.mark.parametrize(
    ("build_value", "expected_repr", "picture_text", "sentence"),
    [
        (lambda: cs.pc(DATA), "<Fit: pc, CPDAG, 3 nodes, 2 edges, no error>", NAME, "PC finds a CPDAG with 2 edges"),
        (lambda: cs.Fit(MODEL.dag), "<Fit: no method, DAG", NAME, "The method finds a DAG"),
        (
            lambda: cs.check_graph(cs.Graph([("U", "X"), (NAME, "X")]), DATA),
            "<GraphCheck: rejected, χ² = ",
            "dependent, though the graph says not",
            "The data reject this graph",
        ),
        (
            lambda: cs.sensitivity(DATA, "X", NAME),
            f"<Sensitivity: {NAME} on X, slope ",
            f"Share of {NAME} that it explains",
            f"of both X and {NAME}.",
        ),
        (
            lambda: cs.Diagram(MODEL.dag, hidden="U", outcomes=[NAME]),
            "<Diagram: 3 nodes, 2 edges, hidden: U",
            "outcome",
            f"Hidden: U. Outcome: {NAME}.",
        ),
        (lambda: cs.Scenario(hidden=2, seed=4065), "Scenario(hidden=2, seed=4065)", "A1", "Hiding A2 and B4 creates"),
        (lambda: cs.Scenario(n=9), "Scenario(n=9)", "A1", "9 rows of 16 variables, with measurement error"),
        (lambda: cs.Lesson.load(find_lesson_files()["pag"]), "<Lesson: ", "D", "the data prove that C causes D"),
        (lambda: cs.worksheet(problems=2), "<Worksheet: 'Causal graphs', seed 0, 2 problems>", "X", "Problem 1 of 2"),
    ],
    ids=["fit", "custom fit", "check", "sensitivity", "diagram", "hiding", "scenario", "lesson", "worksheet"],
)
def test_a_result_prints_briefly_and_displays_a_picture_then_a_sentence(
    build_value, expected_repr, picture_text, sentence
):
    value = build_value()
    assert repr(value).startswith(expected_repr) and len(repr(value)) < 100
    texts, paragraphs = read_display(value)
    assert picture_text in texts and sentence in paragraphs[0]


def test_a_display_without_a_picture_keeps_its_sentence():
    large = cs.Graph([], [f"V{index}" for index in range(501)])
    assert read_display(cs.Diagram(large)) == (None, ["This is a DAG with 501 nodes and no edges."])
    assert read_display(cs.Fit(large))[0] is None and cs.Model.from_dag(large)._repr_svg_() is None
    assert read_display(cs.Scenario(hidden="Q")) == (None, ["Scenario(hidden=('Q',))", "The graph has no node 'Q'."])


def test_a_models_picture_shows_its_weights_and_hidden_nodes():
    assert {"−0.80", "0.004", "hidden"} <= set(read_svg_texts(MODEL.hide("U")._repr_svg_()))
    assert {"−0.80", "0.004"} <= set(read_svg_texts(cs.to_svg(cs.model_scene(MODEL, weights=True))))
    assert "−0.80" not in read_svg_texts(cs.to_svg(cs.model_scene(MODEL)))
    diagram = cs.parse_diagram("dag { A -> B [beta=2] B -> C }")
    assert cs.model_scene(diagram, weights=True).panels[0].labels == {cs.Edge("A", "B"): "2.00"}
    with pytest.raises(cs.CausalSimError, match="states none"):
        cs.model_scene(MODEL.dag, weights=True)


def test_a_narrow_figure_is_as_wide_as_its_legend():
    root = ElementTree.fromstring(cs.to_svg(cs.Diagram(cs.Graph.parse("U --> X"), hidden="U")))
    entry = root.findall("{*}text")[-1]
    assert float(entry.get("x")) + 6.5 * len(entry.text) <= int(root.get("width"))
