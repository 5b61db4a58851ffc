from dataclasses import replace

import numpy as np
import pytest

from causalsim.errors import CausalSimError
from causalsim.formats.graphs.files import format_graph, parse_diagram
from causalsim.graphs.graph import Graph
from causalsim.models.diagram import Diagram
from tests.formats.examples import DAGITTY


def test_all_attributes_round_trip():
    expected = Diagram(
        Graph.parse('U --> X.1 --> "blood pressure"; Z <-> X.1; Z --> X.1'),
        hidden=("U",),
        exposures=("X.1",),
        outcomes=("blood pressure",),
        adjusted=("Z",),
        positions={"blood pressure": (2, 1), "U": (0, -1.5)},
        blocks={"B1": ("X.1", "Z")},
        weights={("U", "X.1"): 0.5, ("Z", "X.1"): -2},
        noise_variance={"X.1": 0.25},
    )
    assert parse_diagram(DAGITTY) == expected
    exact = replace(expected, weights={("Z", "X.1"): np.float64(1 / 3)}, positions={"U": (1e-20, 0.1 + 0.2)})
    assert parse_diagram(format_graph(exact, "dagitty")) == exact


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("dag { a -> b <- c d }", "a --> b; c --> b; d"),
        ("DAG{{a b}->{c->d}};", "a --> c; a --> d; b --> c; b --> d; c --> d"),
        ("pag { a @-> b <-@ c @-@ d -- e }", "a o-> b; c o-> b; c o-o d; d --- e"),
        ("dag { A --> B; C <-- B; C --- D; D o-> E; E o-o F; F <-o G }", "A-->B-->C---D o-> E o-o F <-o G"),
        ("Foo->Bar<-other", "Foo --> Bar; other --> Bar"),
        ("dag {\n o->b\n}", "o --> b"),
        ("a [color=red, l]", "a"),
        ("library(dagitty)\ng <- dagitty::dagitty('dag { \"it\\'s\" -> b }')\nplot(g)", '"it\'s" --> b'),
        ('dagitty("dag { \\"a b\\" -> c }", layout=TRUE)', '"a b" --> c'),
        ("# title\ndag { // note\n a -> b }", "a --> b"),
        ("dag {}", ""),
    ],
)
def test_syntax(code, printed):
    assert parse_diagram(code).graph == Graph.parse(printed)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("a-b", "unexpected '-'"),
        ("a ->", "needs a node"),
        ("a -> {}", "needs a node"),
        ("a => b", "unexpected '='"),
        ("a -> b, c", "unexpected ','"),
        ("a o->b", "circle mark"),
        ('"a -> b', "Close the quote"),
        ("a [latent", "Close the bracket"),
        ("a [latnet]", "Did you mean latent"),
        ("a [latent=false]", "takes no value"),
        ("a -> b [latent]", "belongs on a node"),
        ("a -> b [beta=0,5]", "unexpected '5'"),
        ('a -> b [beta="nan"]', "finite number"),
        ("a -- b [beta=1]", "only a directed edge"),
        ("a <-> b [beta=1] b <-> a [beta=2]", "given twice"),
        ('a <-> b [beta=1,loadings="1,2"]', "product of the loadings"),
        ('a -> b [loadings="1,2"]', "belong on a <-> edge"),
        ("a [eps=1,noise=2]", "given twice"),
        ("a -> b [beta=1] a -> b [beta=2]", "given twice"),
        ('a [pos="1"]', "two numbers"),
        ("a [noise=-1]", "variance"),
        ("x -- y", "contradict"),
        ("node -> a", "reserved"),
        ("dag { a }", "header"),
        ("} a", "after the graph's closing brace"),
    ],
)
def test_errors_give_the_line(statement, message):
    code = f"dag {{\nx -> y\n{statement}\n}}"
    for text, line in (code, 3), (f"\ng <- dagitty('{code}')", 4):
        with pytest.raises(CausalSimError, match=f"^Line {line}: .*{message}"):
            parse_diagram(text)


@pytest.mark.parametrize(
    ("printed", "header"),
    [
        ("A --> B", "dag"),
        ("A --> B; A <-> B", "dag"),
        ("A --> B <-> C", "dag"),
        ("mag: Z --> X --> Y; Z --> Y", "mag"),
        ("cpdag: A --> B <-- C", "pdag"),
        ("A --- B --> C", "pdag"),
        ("A o-> B", "pag"),
    ],
)
def test_header_matches_graph_type(printed, header):
    assert format_graph(Graph.parse(printed), "dagitty").startswith(header + " {\n")


def format_group(prefix, size):
    return "{" + " ".join(f"{prefix}{index}" for index in range(size)) + "}"


@pytest.mark.parametrize(
    "code",
    [
        f"{format_group('a', 900)} -> {format_group('b', 900)}",
        f"{format_group('a' * 500, 100)} -> {format_group('b' * 500, 100)}",
        "{" * 40 + format_group("a", 4000) + '[latent,pos="1,2"]}' * 40,
        f"{format_group('a', 4000)} [block={'b' * 1000}]",
    ],
    ids=["edges", "long names", "nested attributes", "long value"],
)
def test_groups_are_counted_before_they_are_expanded(code):
    with pytest.raises(CausalSimError, match="Too many characters in the groups up to line 1"):
        parse_diagram(code)


def test_the_m_bias_graph_stays_a_causal_diagram():
    diagram = parse_diagram("dag { E [exposure] D [outcome] D <-> Z E <-> Z E -> D }")
    assert diagram.graph.type == "admg"
    assert format_graph(diagram, "dagitty").startswith("dag {")


@pytest.mark.parametrize(("beta", "weights"), [(0.25, (0.5, 0.5)), (-0.09, (0.3, -0.3)), (0.3, (0.3**0.5,) * 2)])
def test_eps_and_a_shared_cause_are_read_as_dagitty_simulates_them(beta, weights):
    diagram = parse_diagram(f"dag {{ a [eps=2] b <-> a [beta={beta}] a -> b [beta=0.7] }}")
    assert (diagram.noise_variance, diagram.weights) == ({"a": 2}, {("a", "b"): 0.7})
    assert diagram.shared_weights == {("a", "b"): pytest.approx(weights)}
    written = format_graph(diagram, "dagitty")
    assert {'a [eps="2.0"]', f'a <-> b [beta="{beta}"]'} <= set(written.splitlines())
    assert parse_diagram(written) == diagram


def test_unequal_shared_weights_keep_their_endpoints():
    diagram = parse_diagram('b <-> a [loadings="2,-0.25"]')
    assert diagram.shared_weights == {("a", "b"): (-0.25, 2)}
    assert 'a <-> b [beta="-0.5",loadings="-0.25,2.0"]' in format_graph(diagram, "dagitty")


@pytest.mark.parametrize("code", ["blood pressure -> Y", "X -> blood pressure"])
def test_an_unquoted_name_with_a_space_is_not_split_silently(code):
    with pytest.raises(CausalSimError, match="double quotes"):
        parse_diagram(code)


@pytest.mark.parametrize("text", ["A → B; B ↔ C; D ← C", "A -> B; B ↔ C; D ← C", "dag { A→B B↔C D←C }"])
def test_typographic_arrows_are_edges(text):
    assert parse_diagram(text).graph == Graph.parse("A --> B <-> C --> D")
