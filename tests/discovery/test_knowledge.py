import json
import math
import pickle
import random
from dataclasses import replace
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest

import causalsim as cs
from causalsim.discovery.methods import DATA_METHODS, METHODS, select_default_method
from causalsim.graphs.class_members import find_class_member
from causalsim.graphs.knowledge_orientation import with_knowledge
from tests import reference

KNOWLEDGE_METHODS = [name for name in DATA_METHODS if METHODS[name].takes("knowledge")]
every_method = pytest.mark.parametrize("method", KNOWLEDGE_METHODS)
K = cs.Knowledge


def build_model(text):
    return cs.Model.from_dag(cs.Graph.parse(text), weights=cs.Uniform(0.7, 0.9))


def sample_data(text, n=3000, **options):
    return build_model(text).sample(n, seed=1, **options)


def get_marks(graph):
    """The mark at b of each edge between a and b."""
    result = {}
    for a, b, kind in graph.edges:
        result[a, b], result[b, a] = kind[-1], kind[0].replace("<", ">")
        if kind == "---":
            result[a, b] = result[b, a] = "o"
    return result


def draw_true_knowledge(dag, mag, rng):
    order = [name for name in dag.topological_order() if name in mag.nodes]
    cuts = [0, *sorted(rng.sample(range(1, len(order)), 2)), len(order)]
    arrows = {edge[:2] for edge in mag.edges if edge.kind == "-->"}
    pairs = list(permutations(mag.nodes, 2))
    return K(
        [[name for name in order[a:b] if rng.random() < 0.4] for a, b in pairwise(cuts)],
        [pair for pair in pairs if pair not in arrows and rng.random() < 0.1],
        [pair for pair in pairs if pair in arrows and rng.random() < 0.1],
        [pair for pair in pairs if not mag.is_adjacent(*pair) and rng.random() < 0.1],
    )


def assert_satisfies_knowledge(graph, knowledge):
    graph.topological_order()
    edge_marks = get_marks(graph)
    assert all((edge_marks[a, b], edge_marks[b, a]) == (">", "-") for a, b in knowledge.required)
    assert all(edge_marks.get((b, a), ">") == ">" for a, b in knowledge.forbidden)
    assert not any(pair in edge_marks for pair in knowledge.apart)
    for early, late in combinations(knowledge.tiers, 2):
        assert all(edge_marks.get(pair, ">") == ">" for pair in product(early, late))
        assert not set(graph.ancestors(early)) & set(late)


@pytest.mark.parametrize(
    ("parts", "names"),
    [
        ({"tiers": [["a"], ["a", "b"]]}, "a"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "ab"),
        ({"required": [("b", "a")], "apart": [("a", "b")]}, "ab"),
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "abc"),
        ({"required": [("b", "x"), ("x", "a")], "tiers": [["a"], ["b"]]}, "ab"),
        ({"apart": [("a", "a")]}, "a"),
        ({"reliability": {"a": 0}}, "a"),
    ],
)
def test_a_contradiction_is_named(parts, names):
    with pytest.raises(cs.KnowledgeError) as caught:
        K(**parts)
    assert set(caught.value.names) == set(names)


@pytest.mark.parametrize(
    "parts", [{"tiers": ["ab"]}, {"required": ("ab", "cd")}, {"reliability": {"a": 2}}, {"apart": 3}, {"tier": []}, []]
)
def test_a_wrong_shape_is_refused(parts):
    with pytest.raises(cs.CausalSimError):
        K.from_dict(parts)


def test_knowledge_has_value_semantics():
    knowledge = K([["b", "a"], ["c"]], [("a", "b")], [("a", "c")], [("c", "b")], {"a": 0.9})
    assert {K.from_dict(json.loads(json.dumps(knowledge.to_dict()))), pickle.loads(pickle.dumps(knowledge))} == {
        knowledge
    }
    assert knowledge.with_edge("a", "b", "required") == replace(
        knowledge, forbidden=(), required=[("a", "b"), ("a", "c")]
    )
    assert knowledge.with_edge("b", "c", None) == replace(knowledge, apart=())
    assert knowledge.restrict_to("ab") == K([["a", "b"]], [("a", "b")], reliability={"a": 0.9})


@every_method
def test_an_unknown_name_is_named(method):
    for run in (cs.discover, cs.bootstrap):
        with pytest.raises(cs.KnowledgeError, match="Z"):
            run(sample_data("A --> B"), method, knowledge=K(tiers=[["A"], ["Z"]]))


@every_method
def test_forbidding_a_direction_or_a_tier_leaves_the_edge(method):
    expected = "B o-> A" if METHODS[method].returns_pag else "B --> A"
    for knowledge in (K(forbidden=[("A", "B")]), K(tiers=[["B"], ["A"]])):
        fit = cs.discover(sample_data("A --> B"), method, knowledge=knowledge)
        assert {str(edge): reason for edge, reason in fit.asserted.items()} == {expected: "direction"}
        assert not fit.doubts
        assert cs.discover(sample_data("A --> B"), method, **fit.settings).graph == fit.graph


@every_method
@pytest.mark.parametrize("error", [0, 0.4])
def test_apart_makes_no_collider(method, error):
    fit = cs.discover(sample_data("A --> B --> C", error_variance=error), method, knowledge=K(apart=[("A", "C")]))
    assert get_marks(fit.graph) == dict.fromkeys([("A", "B"), ("B", "A"), ("B", "C"), ("C", "B")], "o")


@every_method
@pytest.mark.parametrize(
    ("text", "knowledge", "doubt"),
    [
        ("A --> B <-- C", K(apart=[("A", "B")]), ("apart", "A", "B")),
        ("A --> B; C", K(required=[("A", "C")]), ("required", "A", "C")),
        ("A --> B <-- C", K(required=[("B", "A")]), ("direction", "B", "A")),
        ("A --> B <-- C; B --> D", K(required=[("D", "B")]), ("direction", "D", "B")),
        ("A --> B --> C", K(tiers=[["A", "C"], ["B"]]), ("direction", "A", "B")),
    ],
)
def test_false_knowledge_is_enforced_and_reported_as_a_conflict(method, text, knowledge, doubt):
    fit = cs.discover(sample_data(text), method, knowledge=knowledge)
    assert_satisfies_knowledge(fit.graph, knowledge)
    assert doubt in fit.doubts
    assert str(fit.doubts[0]) in fit.remarks[0]


@pytest.mark.parametrize("method", ["frugal_search", "hidden_search"])
@pytest.mark.parametrize("error", [0, 0.3])
def test_estimated_errors_do_not_hide_a_forbidden_true_edge(method, error):
    data = sample_data("A --> B --> C --> D --> E", error_variance=error)
    assert ("apart", "B", "C") in cs.discover(data, method, knowledge=K(apart=[("B", "C")])).doubts
    assert not cs.discover(data, method, knowledge=K(apart=[("B", "D")])).doubts


@every_method
def test_knowledge_is_enforced_in_any_column_order(method):
    for seed in range(3 if METHODS[method].estimates_error else 40):
        rng, data = random.Random(seed), reference.generate_model(seed, 8, 0.5).sample(400, error_variance=0.1)
        other = reference.generate_dag(seed + 100, 8, 0.6)
        names = dict(zip(other.nodes, rng.sample(list(data), data.shape[1]), strict=False))
        other = cs.Graph([(names[a], names[b]) for a, b, _ in other.edges if {a, b} <= names.keys()], list(data))
        knowledge = draw_true_knowledge(other, other, rng)
        knowledge = replace(
            knowledge, forbidden=[p for p in permutations(data, 2) if p not in knowledge.required][seed % 3 :: 3]
        )
        graph = cs.discover(data, method, knowledge=knowledge).graph
        assert_satisfies_knowledge(graph, knowledge)
        assert cs.discover(data.iloc[:, ::-1], method, knowledge=knowledge).graph == graph


@every_method
def test_true_knowledge_adds_only_true_marks_and_loses_none(method):
    for seed in range(4 if METHODS[method].estimates_error else 150):
        model = reference.generate_model(seed, 7, 0.4, hidden=2 * METHODS[method].returns_pag)
        data, mag = cs.Covariance(model.covariance(), math.inf), cs.to_mag(model.dag, model.hidden)
        knowledge = draw_true_knowledge(model.dag, mag, random.Random(seed))
        baseline, fit = (cs.discover(data, method, knowledge=each, grid=1, errors="none") for each in (None, knowledge))
        before, after, truth = get_marks(baseline.graph), get_marks(fit.graph), get_marks(mag)
        assert after.keys() == truth.keys()
        assert all(mark in ("o", truth[end]) and before[end] in ("o", mark) for end, mark in after.items())
        assert_satisfies_knowledge(fit.graph, knowledge)
        assert not fit.doubts


def test_a_cpdag_gets_exactly_the_arrows_that_its_allowed_members_share():
    for seed in range(150):
        dag = reference.generate_dag(seed, 5, 0.65)
        cpdag, knowledge = cs.to_cpdag(dag), replace(draw_true_knowledge(dag, dag, random.Random(seed)), tiers=())
        allowed = []
        for order in permutations(dag.nodes):
            arrows = {tuple(sorted(pair, key=order.index)) for pair in dag.pairs}
            is_allowed = arrows >= set(knowledge.required) and arrows.isdisjoint(knowledge.forbidden)
            if is_allowed and arrows not in allowed and cs.to_cpdag(cs.Graph(arrows, dag.nodes)) == cpdag:
                allowed.append(arrows)
        graph = with_knowledge(cpdag, knowledge)
        assert {edge[:2] for edge in graph.edges if edge.kind == "-->"} == set.intersection(*allowed)
        assert {edge[:2] for edge in find_class_member(graph).edges} in allowed


@every_method
@pytest.mark.parametrize("told", ["B", "ABCD"])
def test_a_reliability_removes_the_edges_that_error_adds(method, told):
    model, errors = build_model("A --> B <-- C; B --> D"), {"A": 0, "B": 0.6, "C": 0, "D": 0}
    measured = np.diag(model.covariance(error_variance=errors))
    reliability = {name: 1 - errors[name] / size for name, size in zip(model.observed, measured, strict=True)}
    knowledge = K(reliability={name: reliability[name] for name in told})
    fit = cs.discover(model.sample(5000, error_variance=errors), method, knowledge=knowledge)
    assert fit.graph == (cs.to_pag if METHODS[method].returns_pag else cs.to_cpdag)(model.dag)
    assert fit.mean_error_variance == 0
    assert "reliabilities" in fit.error_summary


@pytest.mark.parametrize("method", [name for name in KNOWLEDGE_METHODS if METHODS[name].estimates_error])
def test_only_the_other_errors_are_estimated(method):
    model = build_model("A --> B <-- C; B --> D --> E --> F")
    errors = dict.fromkeys(model.observed, 0.2) | {"B": 0.7}
    sigma = model.covariance(error_variance=errors)
    knowledge = K(reliability={"B": 1 - 0.7 / sigma.loc["B", "B"]})
    fit = cs.discover(cs.Covariance(sigma, 50_000), method, knowledge=knowledge)
    assert fit.graph.pairs.keys() == model.dag.pairs.keys()
    assert fit.error_variance == pytest.approx(0.2, abs=0.03)


def test_a_reliability_that_the_data_rule_out_is_an_error():
    with pytest.raises(cs.KnowledgeError, match="reliability of B "):
        cs.pc(sample_data("A --> B --> C"), knowledge=K(reliability={"B": 0.05}))


def test_refits_and_resamples_keep_the_knowledge():
    data, knowledge = sample_data("A --> B; C"), K(tiers=[["A"], ["B"]], required=[("C", "B")])
    refit = cs.frugal_pc(data, knowledge=knowledge).at(0.05)
    assert (refit.graph, refit.doubts) == (cs.Graph.parse("A --> B <-- C"), (("required", "C", "B"),))
    edges = cs.bootstrap(data, "pc", repeats=5, knowledge=knowledge).edges.set_index("edge").edge_frequency
    assert edges["A --> B"] == edges["C --> B"] == 1


def test_known_tiers_reduce_the_shd_in_a_sweep():
    scenario, given = cs.Scenario(blocks=3, n=300, error_variance=0), []

    def mine(data, knowledge):
        given.append(len(knowledge.names))
        return cs.pc(data, knowledge=knowledge)

    rows = cs.sweep(scenario, {"known_tiers": [0, 0.5, 1]}, ["pc", mine], repeats=8, jobs=0)
    shd = rows.groupby(["method", "known_tiers"]).shd.mean()
    assert shd["pc"].tolist() == shd["mine"].tolist()
    assert shd["pc", 1] < shd["pc", 0]
    assert set(given) == {0, 6, 12}
    trial = cs.Trial(scenario.replace(known_tiers=1))
    assert_satisfies_knowledge(trial.model.dag, trial.knowledge)
    assert trial.mistakes(trial.model.dag) == 0


def test_the_default_method():
    chosen = [
        select_default_method(300),
        select_default_method(301),
        select_default_method(5, ["alpha"]),
        select_default_method(5, ["max_depth"]),
    ]
    assert chosen == ["frugal_search", "frugal_pc", "frugal_pc", "frugal_search"]
