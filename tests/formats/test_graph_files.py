import io
import random
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.formats.graphs.builder import infer_mag_type
from causalsim.formats.graphs.files import (
    CONVENTIONS,
    FORMATS,
    format_graph,
    parse_diagram,
    read_diagram,
    read_graph,
    write_graph,
)
from causalsim.formats.graphs.matrices import ConventionNeededError, from_matrix, to_matrix
from causalsim.graphs.graph import Graph
from causalsim.graphs.notation import EDGE_KINDS
from causalsim.graphs.types import ALLOWED_KINDS, GraphTypeError
from causalsim.models.diagram import Diagram
from causalsim.models.model import Model
from tests.formats.examples import DAGITTY, EDGES, MATRIX, TETRAD, THIRD_PARTY_FORMATS, UNUSUAL_NAMES, generate_graph


def round_trip_graph(graph, format):
    return parse_diagram(format_graph(graph, format), convention=format if format in CONVENTIONS else None).graph


@pytest.mark.parametrize("format", FORMATS)
def test_round_trips(format):
    kinds = ("-->", "---") if format in ("pcalg-cpdag", "benchpress", "gcastle") else EDGE_KINDS
    kinds = ("-->",) if format.startswith("weights") else kinds
    names = [name for name in UNUSUAL_NAMES if format != "tetrad" or not set(name) & set(" ,;[")]
    for seed in range(300):
        graph = generate_graph(seed, kinds, names if seed % 6 else None)
        graph = infer_mag_type(graph) if format == "causal-learn" else graph  # which refuses an ancestral ADMG
        assert round_trip_graph(graph, format) == graph


def test_tetrad_keeps_latents_and_skips_other_sections():
    diagram = parse_diagram(TETRAD)
    assert diagram == Diagram(Graph.parse("L1 --> X1 o-> X2 --> X3; X4"), hidden=("L1",))
    assert parse_diagram(format_graph(diagram, "tetrad")) == diagram
    assert parse_diagram("Title\n" + TETRAD.replace(";", ", ").replace("Graph ", "GRAPH ")) == diagram


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TETRAD.replace("o-> X2", "o-> X9"), "Line 6: X9 is not listed"),
        (TETRAD.replace("o->", "=>"), "Line 6: expected an edge"),
        ("Graph Nodes:\nA;B", "'Graph Edges:' is missing"),
        ("Graph Nodes:\nA,B\nGraph Edges:\n1. A --> B\n2. B --> A", "A --> B --> A form a cycle"),
        *[
            (text, "A --> B --> C --> A form a cycle")
            for text in ["A -> B -> C -> A", "A --> B --> C --> A", "A,B\nB,C\nC,A", "A,B,C\n0,1,0\n0,0,1\n1,0,0"]
        ],
        *[(text, "empty") for text in ["", " \n", "\ufeff", "# nothing", ",,\n"]],
        ("PK\3\4\0", "not plain text"),
        (b"A --> B", "must be a string, not a bytes"),
    ],
)
def test_invalid_text_is_rejected(text, message):
    with pytest.raises(CausalSimError, match=message):
        parse_diagram(text, convention="benchpress")


@pytest.mark.parametrize(
    ("printed", "format", "message"),
    [
        ('"a b" --> c', "tetrad", "'a b'"),
        ('" a" --> c', "edges", "' a'"),
        ("A --> B; A <-> B", "pcalg-pag", "A --> B and A <-> B"),
        ("mag: A --> B", "gcastle", "pass a MAG off"),
        ("A", "png", "format must be one of"),
    ],
)
def test_write_error_names_the_unsupported_element(printed, format, message):
    with pytest.raises(CausalSimError, match=message):
        format_graph(Graph.parse(printed), format)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_names_as_text():
    graph = Graph(zip(UNUSUAL_NAMES, UNUSUAL_NAMES[1:], EDGE_KINDS * 8, strict=False))
    code = format_graph(Diagram(graph, hidden=("50%",), blocks={'<"B">\\': ("%1", "end\\")}), "dot")
    svg = subprocess.run(["dot", "-Tsvg"], input=code.encode(), capture_output=True, check=True).stdout
    labels = [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert sorted(labels) == sorted([*UNUSUAL_NAMES, '<"B">\\'])
    assert svg.count(b"stroke-dasharray") == svg.count(b'class="cluster"') == 1
    circles = sum(edge.kind.count("o") for edge in graph.edges)
    assert svg.count(b"<ellipse") == len(graph.nodes) + circles


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Größe", "ÄÖÜ", "€", "l’âge", "niño"])
def test_encodings(encoding, name):
    upload = io.BytesIO(f"{name},B\r\n".encode(encoding))
    assert read_graph(upload) == read_graph(upload) == Graph([(name, "B")])


def test_files(tmp_path, monkeypatch):
    diagram, path = parse_diagram(DAGITTY), tmp_path / "graph.txt"
    write_graph(diagram, path, "dagitty")
    assert read_diagram(path) == read_diagram(str(path)) == diagram
    closed = io.BytesIO()
    closed.close()
    for source in tmp_path / "missing", tmp_path, "a\0b", "x" * 5000, None, io.StringIO("A,B"), closed, io.BytesIO():
        with pytest.raises(CausalSimError):
            read_graph(source)
    with pytest.raises(CausalSimError, match="Cannot write"):
        write_graph(diagram, tmp_path, "text")
    monkeypatch.setattr(limits, "GRAPH_FILE_BYTES", 10)
    for source in path, io.BytesIO(path.read_bytes()):
        with pytest.raises(CausalSimError, match="Too many bytes"):
            read_graph(source)


def generate_typed_graphs(type):
    """Yield graphs of `type` with every subset of its edge kinds, so with only arrows or no edges too."""
    kinds = sorted(ALLOWED_KINDS[type])
    yield from (Graph([], nodes, type=type) for nodes in ([], ["A"], ["A", "B", "C"], ["0", "1"]))
    subsets = [subset for size in range(len(kinds)) for subset in combinations(kinds, size + 1)]
    for index, subset in enumerate(subsets):
        for seed in range(max(1, 60 // len(subsets))):
            generated = generate_graph(100 * index + seed, subset)
            yield Graph(generated.edges, generated.nodes, type=type)
    yield Graph.parse("Z --> X --> Y; Z --> Y", type=type)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("type", ALLOWED_KINDS)
def test_round_trip_preserves_graph_type_or_is_refused(format, type):
    for graph in generate_typed_graphs(type):
        if not graph.nodes and format not in ("dagitty", "tetrad", "dot") and type == "dag":
            continue  # an empty file, which no reader accepts
        try:
            text = format_graph(graph, format)
        except CausalSimError as error:
            assert format in CONVENTIONS or (format, graph.nodes) == ("edges", ())
            assert not graph.nodes or (type != "dag" and format != "pcalg-pag")
            assert (format, type) != ("pcalg-cpdag", "cpdag") or not graph.nodes
            if graph.nodes or format == "edges":
                suggested = [name for name in FORMATS if name in str(error).rpartition(" Use ")[2]]
                assert suggested and all(round_trip_graph(graph, name).type == type for name in suggested)
        else:
            restored = parse_diagram(text, convention=format if format in CONVENTIONS else None).graph
            assert restored == graph
            if restored.type != type:  # only a matrix, and only as the single member of the graph's class
                is_one_dag = not graph.edges or (type in ("admg", "cpdag") and graph.kinds == {"-->"})
                assert format in CONVENTIONS and (is_one_dag or type == "pag")
                assert restored.type == ("dag" if is_one_dag else "mag")


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("type", ALLOWED_KINDS)
def test_data_frame_preserves_graph_type_or_is_refused(convention, type):
    for graph in generate_typed_graphs(type):
        try:
            matrix = to_matrix(graph, convention)
        except CausalSimError:
            assert graph.edges and type != "dag" and convention not in ("pcalg-pag", "causal-learn")
            continue
        restored = from_matrix(matrix, convention)
        assert (restored, restored.type) == (graph, type)
        if len(graph.nodes) > 1:
            assert parse_diagram(matrix.to_csv(), convention=convention).graph.type == type


def test_directed_mag_is_not_written_as_a_causal_learn_dag():
    mag = Graph.parse("mag: X --> Y")
    with pytest.raises(GraphTypeError, match=r"is a MAG, and would be read back as a DAG\. Use pcalg-pag"):
        format_graph(mag, "causal-learn")
    assert format_graph(mag, "pcalg-pag") == '"",X,Y\nX,0,2\nY,3,0\n'
    assert format_graph(Graph.parse("X --> Y"), "pcalg-pag") == '"type=dag",X,Y\nX,0,2\nY,3,0\n'


@pytest.mark.parametrize(
    ("printed", "format", "expected_type"),
    [
        ("cpdag: A --> B <-- C", "benchpress", "dag"),
        ("cpdag: A --> B <-- C", "pcalg-cpdag", "cpdag"),
        ("admg: A --> B", "weights-from-rows", "dag"),
        ("pag: A; B", "causal-learn", "dag"),
        ("pag: A <-> B <-> C <-> D <-> A", "causal-learn", "mag"),
        ("pag: A --> B", "causal-learn", None),
        ("mag: A --> B", "causal-learn", None),
        ("admg: A <-> B", "causal-learn", None),
    ],
)
def test_only_an_equivalent_type_is_substituted(printed, format, expected_type):
    graph = Graph.parse(printed)
    if expected_type is None:
        with pytest.raises(GraphTypeError, match=f"is an? {graph.type.upper()},"):
            format_graph(graph, format)
    else:
        restored = parse_diagram(format_graph(graph, format), convention=format).graph
        assert (restored, restored.type) == (graph, expected_type)


def test_model_is_written_with_its_roles_and_weights(tmp_path):
    model = Model.from_dag(Graph.parse("X <-- U --> Y; X --> Y --> S")).hide("U").select("S")
    write_graph(model, tmp_path / "model.txt", "dagitty")
    diagram = read_diagram(tmp_path / "model.txt")
    assert (diagram.graph, diagram.hidden, diagram.selected) == (model.dag, ("U",), ("S",))
    assert diagram.weights == model.coefficients
    assert to_matrix(model, "weights-from-rows").loc["X", "Y"] == model.coefficients["X", "Y"]
    for function in (format_graph, to_matrix):
        with pytest.raises(CausalSimError, match="graph must be a Graph, a Model or a Diagram, not a str"):
            function("X --> Y", "gcastle")


@pytest.mark.parametrize(
    ("text", "convention", "type"),
    [
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> B", None, "dag"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> B pd pl", None, "pag"),
        ("Graph Nodes:\nA;B;C\nGraph Edges:\n1. A --> B\n2. B <-> C", None, "mag"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> B\n2. A <-> B", None, "admg"),
        ("A,B\n0,2\n3,0", "pcalg-pag", "mag"),
        ("A,B\n0,1\n1,0", "pcalg-pag", "pag"),
        ("A,B\n0,1\n1,0", "causal-learn", "mag"),
        ("A,B\n0,-1\n1,0", "causal-learn", "dag"),
        ("A,B\n0,1\n1,0", "pcalg-cpdag", "cpdag"),
        ("dag: the study we ran\nfrom,to\nA,B", None, "dag"),
    ],
)
def test_undeclared_type_is_inferred(text, convention, type):
    assert parse_diagram(text, convention=convention).graph.type == type


def test_type_argument_overrides_the_file():
    assert read_graph(io.BytesIO(b"A,B\n0,2\n3,0"), convention="pcalg-pag", type="dag").type == "dag"
    assert parse_diagram("dag { A -> B }", type="mag").graph.type == "mag"


def test_matrix_requires_a_convention():
    with pytest.raises(ConventionNeededError):
        parse_diagram(MATRIX)


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("\n" * 3_000_000, "lines"),
        ("a,b\n" + "," * 1_100_000, "characters in one row"),
        ("".join(f"a{index} --> b\n" for index in range(6000)) + "!", "nodes"),
        ("a [" + " ".join(f"k{index}" for index in range(200)) + "] -> b", "unknown flags"),
    ],
    ids=lambda value: value[:20].strip(),
)
def test_oversized_text_is_refused_before_its_end(text, quantity):
    with pytest.raises(CausalSimError, match=f"Too many {quantity}"):
        parse_diagram(text)


TOKENS = [
    *"{}[]()\"\\',;\t\n #=01ab",
    *EDGE_KINDS,
    "->",
    "dag",
    "from,to",
    "Graph Nodes:",
    "Graph Edges:",
    "beta",
    "pos",
]
TOKENS += [*"~+*|:<>@&`", "digraph {", "dagify(", "graph [", "/*", "node", "dir=", "<graphml>"]


def generate_fragment(rng):
    if rng.random() < 0.5:
        return "".join(rng.choices(TOKENS, k=rng.randint(0, rng.choice([3, 20]))))
    return "".join(chr(rng.randrange(rng.choice([0x80, 0x100, 0x3000, 0xD800]))) for _ in range(rng.randint(0, 10)))


def generate_mutated_file(rng):
    text = rng.choice([DAGITTY, TETRAD, EDGES, MATRIX, *THIRD_PARTY_FORMATS.values()])
    index = rng.randint(0, len(text))
    return text[:index] + generate_fragment(rng) + text[index + rng.randint(0, 20) :]


def test_any_text_gives_a_graph_or_a_message():
    rng, parsed_count = random.Random(0), 0
    for generate in [generate_fragment, generate_mutated_file] * 600:
        try:
            graph = parse_diagram(generate(rng), convention=rng.choice([None, "benchpress", "causal-learn"])).graph
        except CausalSimError:
            continue
        assert round_trip_graph(graph, "dagitty") == graph
        parsed_count += 1
    assert parsed_count > 100


def test_any_bytes_give_a_graph_or_a_message():
    accepted = {}

    @given(st.binary())
    @example(b"A --> B")
    def check_bytes(data):
        try:
            graph = read_graph(io.BytesIO(data))
        except CausalSimError:
            return
        assert round_trip_graph(graph, "dagitty") == graph
        accepted[data] = graph

    check_bytes()
    assert accepted[b"A --> B"] == Graph([("A", "B")])


def test_edge_kind_column_in_tab_separated_text():
    text = "from\tto\tkind\tgraph_type\nblood pressure\tY\t-->\tmag\n"
    assert str(parse_diagram(text).graph) == 'mag: "blood pressure" --> Y'
