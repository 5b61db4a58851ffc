import pickle

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalsim as cs

names = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn", "Zl", "Zp"]), min_size=1, max_size=6).filter(
    str.strip
)


@given(st.lists(names, min_size=3, max_size=3, unique=True), st.sampled_from(["-->", "<->", "---", "o->", "o-o"]))
def test_str_and_parse_round_trip(nodes, kind):
    graph = cs.Graph([(*nodes[:2], kind)], nodes)
    assert cs.Graph.parse(str(graph)) == graph


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("A-->B<--C", ["A --> B", "C --> B"]),
        ("B <-> A # note\r\n\nC <-o A;;", ["A <-> B", "A o-> C"]),
        ("Ao->B; foo --> o; o o-o zoo", ["A o-> B", "foo --> o", "o o-o zoo"]),
        ("A -> B <- C", ["A --> B", "C --> B"]),
        ('A→B←C; C↔"d → e"', ["A --> B", "C --> B", 'C <-> "d → e"']),
        ('A->"b c"<-D', ['A --> "b c"', 'D --> "b c"']),
        ("ratio->Y<-outcome # not o-o", ["outcome --> Y", "ratio --> Y"]),
        ("pag: Ao->B<-oC", ["A o-> B", "C o-> B"]),
        ("A -> B <-o C", ["A --> B", "C o-> B"]),
        ("A --> B; A <-> B; A --> B", ["A --> B", "A <-> B"]),
    ],
)
def test_parse(text, edges):
    assert [str(edge) for edge in cs.Graph.parse(text).edges] == edges


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A --> B\nB => C", "Line 2.*'=>'"),
        ("A →", "Line 1.*needs a node"),
        ("A ->> B", "Line 1.*'>'"),
        ("A -->", "Line 1.*needs a node"),
        ("blood pressure --> B", "double quotes"),
        ("A --> A", "A --> A form a cycle"),
        ("A --> B\nB --> A", "Line 2.*A --> B --> A"),
        ("A --> B; A --- B", "contradict"),
        ('""', "name"),
    ],
)
def test_parse_errors_name_the_cause(text, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.Graph.parse(text)


def test_graphs_are_immutable_hashable_and_picklable():
    graph, other = cs.Graph.parse("A --> B; C <-> B"), cs.Graph.parse("B <-> C; A --> B")
    assert graph == other == pickle.loads(pickle.dumps(graph))
    assert len({graph, other, cs.Graph.parse("A --> B; C <-> B; D")}) == 2
    with pytest.raises(AttributeError):
        graph.nodes = ()


def test_networkx_round_trip():
    graph = cs.Graph.parse("A --> B; A <-> B; B --> C; D")
    assert cs.Graph.from_networkx(graph.to_networkx()) == graph
    assert str(cs.Graph.from_networkx(nx.path_graph(2))) == "0 --- 1"


def test_ancestors_descendants_and_children():
    graph = cs.Graph.parse("A --> B --> C; D --> C; A <-> E")
    assert (graph.ancestors("C"), graph.descendants("A"), graph.children("D")) == (("A", "B", "D"), ("B", "C"), ("C",))
    with pytest.raises(cs.CausalSimError, match="no node 'Q'"):
        graph.parents("Q")


@pytest.mark.parametrize("convert", [cs.to_mag, cs.to_pag, cs.to_cpdag])
def test_cycle_error_lists_the_cycle(convert):
    with pytest.raises(cs.CausalSimError, match="A --> B --> C --> A form a cycle"):
        convert(cs.Graph.parse("Z --> A --> B --> C --> A; C --> D"))
