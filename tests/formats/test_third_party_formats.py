from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from causalsim.errors import CausalSimError
from causalsim.formats.graphs.files import format_graph, parse_diagram
from causalsim.formats.graphs.matrices import from_matrix
from causalsim.graphs.graph import Graph
from causalsim.models.constraints import NO_CONSTRAINTS
from causalsim.models.diagram import Diagram
from tests.formats.examples import THIRD_PARTY_FORMATS, generate_graph


def drop_constraints(diagram):
    return replace(diagram, constraints=NO_CONSTRAINTS)


@pytest.mark.parametrize("name", THIRD_PARTY_FORMATS)
@pytest.mark.parametrize("frame", ["{}", "\ufeff\n{}\n\n", "```r\n{}\n```"])
def test_one_graph_in_every_format(name, frame):
    text = frame.format(THIRD_PARTY_FORMATS[name]).replace("\n", "\r\n")
    assert drop_constraints(parse_diagram(text)) == Diagram(Graph.parse("sun --> heat <-- fire; heat --> melt"))


@pytest.mark.parametrize("write", [nx.generate_gml, nx.generate_graphml, nx.generate_edgelist])
def test_networkx_output_is_parsed(write):
    for seed in range(30):
        arrows = [("Größe", "a&b"), *(edge[:2] for edge in generate_graph(seed, ["-->"]).edges)]
        weights = {pair: index - 1.5 for index, pair in enumerate(arrows)}
        graph = nx.DiGraph([(*pair, {"weight": weight}) for pair, weight in weights.items()])
        assert parse_diagram("\n".join(write(graph))) == Diagram(Graph(arrows), weights=weights)


@pytest.mark.parametrize(
    ("text", "printed", "facts"),
    [
        ("graph { a -- b }", "a --- b", {}),
        ("digraph { a -> {b, c}; b, c -> d }", "a --> b --> d; a --> c --> d", {}),
        ('digraph { 0 [name=p]; 1 [name="q" + "r"]; 0 -> 1 [weight=-1e-3] }', "p --> qr", {}),
        ('DiGraph { Node [style=dashed] u; node [style=""] u -> "edge":p:n }', "u --> edge", {"hidden": ["u"]}),
        ("digraph { x [exposure] x -> y  y <-> z }", "x --> y <-> z", {"exposures": ["x"]}),
        ("Title: my model\n\ndag {\na -> b\n}\nThat is all.", "a --> b", {}),
        ('from,to\n"Sun","sun"', "Sun --> sun", {}),
        ("digraph { graph [comment=mag]; { graph [comment=pag]; a } a -> b }", "mag: a --> b", {}),
        ("dagify(y ~ x, labels = c(y = '# of falls!')) # it's all", "x --> y", {}),
        ('digraph { u [observed="no"]; u -> a }', "u --> a", {"hidden": ["u"]}),
        (
            "digraph { a -> b; edge [dir=both]; b -> c; { edge [dir=back]; d -> e } e -> f }",
            "a --> b <-> c; d <-- e <-> f",
            {},
        ),
        ("graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]", "1 --- 2", {}),
        ("f =~ a + -0.5*b\na ~~ b", "f --> a <-> b <-- f", {"hidden": ["f"], "weights": {("f", "b"): -0.5}}),
        ("file <- 'a.csv'\nmodel <- '\n y ~ x\n'\nsem(model, read.csv(file))", "x --> y", {}),
        ("a + b ~ start(2)*x", "a <-- x --> b; a <-> b", {}),
        (
            'dagify(y ~ x, x ~ ~z, exposure = "x", latent = c("z"))',
            "z <-> x --> y",
            {"exposures": ["x"], "hidden": ["z"]},
        ),
        ('[1] "[M. Work][b|M. Work]"', '"M. Work" --> b', {}),
        (
            "a%20b U @0,1.5\nc O\n\na%20b c @1,1",
            '"a b" --> c',
            {"hidden": ["a b"], "outcomes": ["c"], "positions": {"a b": (0, 1.5)}},
        ),
        ("from,to,weight\na,b,0", "a; b", {}),
        ("a,b,0.5\nc,d,", "a --> b; c --> d", {"weights": {("a", "b"): 0.5}}),
    ],
)
def test_roles_weights_and_positions_are_parsed(text, printed, facts):
    diagram, graph = drop_constraints(parse_diagram(text)), Graph.parse(printed)
    assert (diagram, diagram.graph.type) == (Diagram(graph, **facts), graph.type)


def test_dot_keeps_hidden_nodes_and_blocks():
    diagram = Diagram(
        Graph.parse("U --> A o-> B --o C"), hidden=["U"], selected=["C"], blocks={"R&D": ["A", "B"], "x": ["U"]}
    )
    assert parse_diagram(format_graph(diagram, "dot")) == diagram


def test_large_dot_file_is_read_back():
    graph = Graph([(f"cause {a}", f"effect {b}") for a in range(80) for b in range(80)])
    assert parse_diagram(format_graph(graph, "dot")).graph == graph


@pytest.mark.parametrize("graph", [Graph(), Graph(type="pag"), Graph.parse("x --> X; Age; age")])
def test_edge_list_without_nodes_or_with_case_variants_is_read_back(graph):
    parsed = parse_diagram(format_graph(graph, "edges")).graph
    assert (parsed, parsed.type) == (graph, graph.type)


def build_graphml(keys, body):
    namespaces = 'xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml"'
    return f'<graphml {namespaces}>{keys}<graph edgedefault="directed">{body}</graph></graphml>'


@pytest.mark.parametrize(
    ("source", "target", "kind"),
    [("none", "delta", "-->"), ("standard", "none", "<--"), ("standard", "standard", "<->"), ("none", "none", "---")],
)
def test_yed_arrowheads_give_the_edge_kind(source, target, kind):
    text = build_graphml(
        '<key id="n" for="node" yfiles.type="nodegraphics"/><key id="e" for="edge" yfiles.type="edgegraphics"/>',
        '<node id="n0"><data key="n"><y:ShapeNode><y:NodeLabel>body\nmass</y:NodeLabel></y:ShapeNode></data></node>'
        '<node id="n1"/><edge source="n0" target="n1"><data key="e">'
        f'<y:ArcEdge><y:Arrows source="{source}" target="{target}"/></y:ArcEdge></data></edge>',
    )
    assert parse_diagram(text).graph == Graph([("body mass", "n1", kind)])


def test_graphml_key_defaults_apply_where_no_value_is_given():
    text = build_graphml(
        '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>'
        '<key id="h" for="node" attr.name="latent" attr.type="boolean"><default>true</default></key>',
        '<node id="a"/><node id="b"><data key="h">false</data></node><edge source="a" target="b"/>',
    )
    assert parse_diagram(text) == Diagram(Graph.parse("a --> b"), hidden=["a"], weights={("a", "b"): 2})


def test_weighted_matrix_direction_follows_convention():
    text = "a,b\n0,-0.5\n0,0\n"
    for convention, pair in ("weights-from-rows", ("a", "b")), ("weights-from-columns", ("b", "a")):
        diagram = parse_diagram(text, convention=convention)
        assert diagram == Diagram(Graph([pair]), weights={pair: -0.5})
        assert parse_diagram(format_graph(diagram, convention), convention=convention) == diagram
    with pytest.raises(CausalSimError, match="each way between a and b"):
        parse_diagram("a,b\n0,1\n2,0", convention="weights-from-rows")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("begin,finish\na,b\nb,c", "Line 1: .*header or an edge"),
        ("M,0.45,1\nM,0.35,2", "suggests data"),
        ("a,b,c,d\n" + "1,2,3,4\n" * 30, "table of data"),
        ("mass\n1.5\n2.5\n3.5", "column of data"),
        ("x=1 y\ny z", "code or prose"),
        ('{"nodes": []}', "JSON"),
        ("<html><body>", "XML"),
        ("graph TD\nA --> B", "Mermaid"),
        ("/knowledge\naddtemporal\n1 a", "knowledge"),
        ("30\na b\n1\n0.5 1", "covariance"),
        ("digraph { a -- b }", "only ->"),
        ("digraph { a -> b } digraph { c }", "several"),
        ("digraph { a -> b }\nc -> d", "Line 2"),
        ("digraph { 1 [label=a]; 2 [label=a] }", "More than one node"),
        ("digraph { a -> a }", "^(?!Line)"),
        ("a b {}\nc d e {}", "Line 2"),
        ("y ~ a\ny ~ a:b", "Line 2: .*'a:b'"),
        ("y ~ a\na -> b", "Line 2"),
        ("dagify(y ~ x,\n z ~ log(x))", "Line 2"),
        ("dagify(y ~ x,\n z ~ x * y)", r"Line 2: .*with \+"),
        ("[a|b]", "parent 'b'"),
        ("a E @0,0\n\na b", "Line 3: b is not among"),
        ('<!DOCTYPE g [<!ENTITY a "aa">]><graphml>&a;</graphml>', "DOCTYPE"),
        ("digraph " + "{" * 60 + "a" + "}" * 60, "Too many levels"),
        ("digraph { a -> b", "never closed"),
        ('digraph {\n a -> "b }', "Line 2: this is not valid DOT"),
        ("network n {\n}\nvariable a {\n}", r"BIF.*modelstring\(read.bif"),
        ("from,to\nSun,heat\nsun,light", "Line 2: 'Sun' and 'sun' differ only in letter case"),
        ("from,to,weight\n", "Line 1: there are no edges"),
        ("Note that a -> c too\ndag {\na -> b\n}", "Line 1"),
        ("dag {\na -> b\n}\nNote that a -> c too", "Line 4"),
        ("graph [" + " node [ id 1 ]" * 5_001, "Too many nodes"),
        ("graph [" + " a [" * 5_000, "as GML"),
        ("a+" * 2_000 + "a ~ b" + "+b" * 2_000, "Too many edges"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_errors_state_the_cause(text, message):
    with pytest.raises(CausalSimError, match=message):
        parse_diagram(text)


def test_nan_in_a_lingam_matrix_is_a_confounded_pair():
    matrix = np.array([[0, 0, 0], [0.5, 0, np.nan], [0, np.nan, 0]])
    graph = from_matrix(matrix, "weights-from-columns", ["a", "b", "c"])
    assert (graph, graph.type) == (Graph.parse("a --> b <-> c"), "admg")
    diagram = parse_diagram("a,b,c\n0,0,0\n0.5,0,nan\n0,NaN,0", convention="weights-from-columns")
    assert (diagram.graph, diagram.weights) == (graph, {("a", "b"): 0.5})
    for invalid in [[0, np.nan], [0.5, 0]], [[np.nan, np.nan], [np.nan, np.nan]]:
        with pytest.raises(CausalSimError, match="both cells of a confounded pair"):
            from_matrix(invalid, "weights-from-columns")
    with pytest.raises(CausalSimError, match="no edge under gcastle"):
        from_matrix([[0, np.nan], [np.nan, 0]], "gcastle")
