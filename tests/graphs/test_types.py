import copy
import pickle

import pytest

import causalsim as cs
from causalsim.graphs.class_members import find_class_member
from causalsim.graphs.types import ALLOWED_KINDS, GraphTypeError
from tests import reference

DAG = cs.Graph.parse("Z --> X --> Y; X <-- U --> Y")
GRAPHS_BY_TYPE = {
    "dag": DAG,
    "admg": cs.latent_projection(DAG, "U"),
    "cpdag": cs.to_cpdag(cs.Graph.parse("Z --> X --> Y")),
    "mag": cs.to_mag(DAG, "U"),
    "pag": cs.to_pag(DAG, "U"),
}


@pytest.mark.parametrize(
    ("text", "type"),
    [
        ("", "dag"),
        ("A --> B", "dag"),
        ("A <-> B", "admg"),
        ("A --- B", "cpdag"),
        ("A o-> B", "pag"),
        ("mag --> B", "dag"),
    ],
)
def test_omitted_type_is_inferred(text, type):
    assert cs.Graph.parse(text).type == type


@pytest.mark.parametrize("type", ALLOWED_KINDS)
def test_type_is_preserved_by_copying_and_serialization(type):
    for graph in GRAPHS_BY_TYPE[type], cs.Graph.parse("Z --> X; Y", type=type), cs.Graph(type=type):
        copies = [
            cs.Graph.parse(str(graph)),
            eval(repr(graph), {"Graph": cs.Graph}),
            pickle.loads(pickle.dumps(graph)),
            copy.deepcopy(graph),
            cs.Graph.from_networkx(graph.to_networkx()),
            graph.without([]),
        ]
        assert [(duplicate, duplicate.type) for duplicate in copies] == [(graph, type)] * len(copies)


def test_equality_ignores_the_type():
    assert len({GRAPHS_BY_TYPE["mag"], cs.Graph.parse("Z --> X --> Y; Z --> Y")}) == 1


def test_type_argument_overrides_the_prefix():
    assert cs.Graph.parse("# note\nmag: A --> B").type == "mag"
    assert cs.Graph.parse("mag: A --> B", type="dag").type == "dag"


@pytest.mark.parametrize(
    ("text", "type"),
    [("A <-> B", "dag"), ("A --- B", "admg"), ("A <-> B", "cpdag"), ("A o-> B", "mag"), ("A --> B; A <-> B", "mag")],
)
def test_edge_kind_not_allowed_by_the_type_raises(text, type):
    with pytest.raises(GraphTypeError, match="cannot hold A") as caught:
        cs.Graph.parse(text, type=type)
    assert pickle.loads(pickle.dumps(caught.value)).type == type


@pytest.mark.parametrize(
    ("ask", "answering"),
    [
        (lambda graph: cs.is_separated(graph, "Z", "Y"), "dag admg cpdag mag pag"),
        (cs.implied_independencies, "dag admg cpdag mag pag"),
        (lambda graph: cs.find_adjustment_set(graph, "X", "Y"), "dag admg cpdag mag pag"),
        (lambda graph: cs.find_biasing_path(graph, "X", "Y"), "dag admg"),
        (lambda graph: cs.find_unblockable_path(graph, "X", "Y"), "dag admg"),
        (lambda graph: cs.find_instruments(graph, "X", "Y"), "dag admg"),
        (lambda graph: cs.explain(graph, "X", "Y"), "dag admg"),
        (lambda graph: cs.collapse(graph, {}), "dag admg"),
        (cs.latent_projection, "dag admg"),
        (cs.to_mag, "dag admg mag"),
        (cs.canonical_dag, "dag admg mag"),
        (cs.to_cpdag, "dag cpdag"),
        (cs.paper_ancestral_graph, "dag"),
        (cs.anchored_dag, "dag"),
    ],
)
def test_each_query_supports_the_type_or_raises_graph_type_error(ask, answering):
    rejected = []
    for graph in GRAPHS_BY_TYPE.values():
        try:
            ask(graph)
        except GraphTypeError as error:
            assert error.type.upper() in str(error)
            rejected.append(error.type)
    assert rejected == [type for type in GRAPHS_BY_TYPE if type not in answering.split()]


def test_singleton_class_is_accepted_as_a_dag():
    collider = cs.Graph.parse("A --> B <-- C")
    assert cs.to_mag(cs.to_cpdag(collider)) == cs.to_cpdag(cs.latent_projection(collider)) == collider


def test_class_member_belongs_to_the_equivalence_class():
    for seed in range(100):
        dag = reference.generate_dag(seed, 9)
        cpdag, pag = cs.to_cpdag(dag), cs.to_pag(dag, dag.nodes[:2])
        assert (cs.to_cpdag(find_class_member(cpdag)), cs.to_cpdag(cpdag)) == (cpdag, cpdag)
        assert cs.to_pag(find_class_member(pag)) == pag


def test_open_path_keeps_the_marks_of_the_equivalence_class():
    assert str(cs.find_open_path(GRAPHS_BY_TYPE["cpdag"], "Z", "Y")) == "Z --- X --- Y"
    assert str(cs.find_open_path(cs.Graph.parse("A o-> B <-o C"), "A", "C", "B")) == "A o-> B <-o C"


@pytest.mark.parametrize("kind", ["<->", "---", "o-o"])
def test_symmetric_edge_becomes_two_networkx_arcs(kind):
    assert set(cs.Graph([("A", "B", kind)]).to_networkx().edges(data="kind")) == {("A", "B", kind), ("B", "A", kind)}


def test_cached_properties_are_immutable():
    for cached in DAG.index, DAG.pairs, DAG.topological_indices, DAG.ancestor_masks, *DAG.adjacency:
        with pytest.raises(TypeError):
            cached[0] = 0
