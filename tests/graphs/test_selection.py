"""Selection, against the literal definitions."""

import math
from collections import Counter
from itertools import combinations, pairwise, permutations, product

import networkx as nx
import numpy as np
import pytest

import causalsim as cs
from causalsim.graphs.class_members import find_class_member
from tests import reference


def generate_case(seed, nodes=8, density=0.3):
    """Return a DAG with hidden and selected nodes. Selected nodes come late in the order, to have more ancestors."""
    dag, rng = reference.generate_dag(seed, nodes, density), np.random.default_rng(seed)
    selected = [str(name) for name in rng.choice(dag.topological_order()[nodes // 3 :], 1 + seed % 2, replace=False)]
    return dag, [name for name in dag.nodes if name not in selected][: seed % 3], selected


def generate_cycle_case(seed, nodes=6, density=0.3, undirected_density=0.45):
    """Childless selected nodes with two parents each, which make the chordless cycles that R5 needs."""
    rng, dag = np.random.default_rng(seed), reference.generate_dag(seed, nodes, density)
    order = dag.topological_order()
    root_count = min(nodes, 4 + seed % 3)
    pairs = [pair for pair in combinations(order[:root_count], 2) if rng.random() < undirected_density]
    pairs += [*pairwise(order[:4]), (order[0], order[3])] * (seed % 2)
    selected = [f"S{index}" for index in range(len(pairs))]
    hidden = [f"U{index}" for index in range(seed % 3)]
    edges = [edge for edge in dag.edges if edge.target not in order[:4]]
    edges += [(endpoint, name) for name, pair in zip(selected, pairs, strict=True) for endpoint in pair]
    edges += [(name, str(endpoint)) for name in hidden for endpoint in rng.choice(order[3:], 2, replace=False)]
    return cs.Graph(edges, dag.nodes), hidden, selected


def get_marks(graph):
    """At [a, b], the mark at b."""
    marks = {}
    for a, b, kind in graph.edges:
        marks[b, a], marks[a, b] = kind[0].replace("<", ">"), kind[-1]
    return marks


def is_open(marks, path, given, given_ancestors):
    inner = zip(path, path[1:], path[2:], strict=False)
    return all(b in given_ancestors if marks[a, b] == marks[c, b] == ">" else b not in given for a, b, c in inner)


def enumerate_separations(marks, nodes):
    """Every m-separation, by listing paths. None if the graph is not ancestral."""
    skeleton, arrows = nx.Graph(list(marks)), nx.DiGraph((a, b) for a, b in marks if marks[b, a] == "-")
    skeleton.add_nodes_from(nodes)
    arrows.add_nodes_from(nodes)
    undirected_nodes = {a for a, b in marks if marks[a, b] == marks[b, a] == "-"}
    if any(mark == ">" and (b in undirected_nodes or nx.has_path(arrows, b, a)) for (a, b), mark in marks.items()):
        return None
    result = set()
    for a, b in combinations(nodes, 2):
        paths = [] if (a, b) in marks else list(nx.all_simple_paths(skeleton, a, b))
        for given in reference.iter_subsets(v for v in nodes if v not in (a, b) and (a, b) not in marks):
            given_ancestors = {*given, *(u for v in given for u in nx.ancestors(arrows, v))}
            if (a, b) not in marks and not any(is_open(marks, path, given, given_ancestors) for path in paths):
                result.add((a, b, *given))
    return result


def apply_zhang_rules(mag, rule_counts):
    """Apply R0 to R10 of Zhang (2008) literally, over every path, and count each use in `rule_counts`."""
    true_marks, nodes = get_marks(mag), mag.nodes
    m, skeleton = dict.fromkeys(true_marks, "o"), nx.Graph(list(true_marks))
    paths = [p for a, b in permutations(skeleton, 2) for p in nx.all_simple_paths(skeleton, a, b)]
    uncovered = [p for p in paths if all(pair not in m for pair in zip(p, p[2:], strict=False))]
    triples = [p for p in paths if len(p) == 3]

    def get_edge(a, b):
        return m.get((b, a), " ") + m.get((a, b), " ")

    def is_possibly_directed(p):
        return all(m[b, a] != ">" and m[a, b] != "-" for a, b in pairwise(p))

    def iter_arrowhead_rules():
        for a, b, c in triples:
            if (a, c) not in m and true_marks[a, b] == true_marks[c, b] == ">":
                yield 0, {(a, b): ">"}
        for a, b, c in triples:
            if (a, c) not in m and m[a, b] == ">" and m[c, b] == "o":
                yield 1, {(c, b): "-", (b, c): ">"}
            if m.get((a, c)) == "o" and m[a, b] == m[b, c] == ">" and "-" in (m[b, a], m[c, b]):
                yield 2, {(a, c): ">"}
            for d in nodes:
                is_diamond = (a, c) not in m and m.get((a, d)) == m.get((c, d)) == m.get((d, b)) == "o"
                if is_diamond and m[a, b] == m[c, b] == ">":
                    yield 3, {(d, b): ">"}
        for p in paths:
            if len(p) > 3 and (p[0], c := p[-1]) not in m and m[c, b := p[-2]] == "o":
                inner = zip(p, p[1:-2], p[2:], strict=False)
                if all(m[u, v] == m[w, v] == ">" and get_edge(v, c) == "->" for u, v, w in inner):
                    yield (
                        4,
                        {(b, c): ">", (c, b): true_marks[c, b]}
                        | ({(p[-3], b): ">"} if true_marks[c, b] == ">" else {}),
                    )

    def iter_selection_rules():
        for p in uncovered:
            cycle = list(pairwise([*p, p[0]]))
            is_closed = len(p) > 3 and (p[0], p[-2]) not in m and (p[1], p[-1]) not in m
            if is_closed and all(get_edge(*pair) == "oo" for pair in cycle):
                yield 5, {endpoint: "-" for a, b in cycle for endpoint in ((a, b), (b, a))}
        for a, b, c in triples:
            if m[c, b] == "o" and get_edge(a, b) == "--":
                yield 6, {(c, b): "-"}
            if m[c, b] == "o" and get_edge(a, b) == "-o" and (a, c) not in m:
                yield 7, {(c, b): "-"}

    def iter_tail_rules():
        possibly_directed = [p for p in uncovered if is_possibly_directed(p)]
        for a, c in [pair for pair in m if get_edge(*pair) == "o>"]:
            parents = [b for b in nodes if get_edge(b, c) == "->"]
            if any(get_edge(a, b) in ("->", "-o") for b in parents):
                yield 8, {(c, a): "-"}
            if any((p[0], p[-1]) == (a, c) and p[1] != c and (p[1], c) not in m for p in possibly_directed):
                yield 9, {(c, a): "-"}
            path_pairs = combinations([p for p in possibly_directed if p[0] == a and p[-1] in parents], 2)
            if any(p[-1] != q[-1] and p[1] != q[1] and (p[1], q[1]) not in m for p, q in path_pairs):
                yield 10, {(c, a): "-"}

    for rules in (iter_arrowhead_rules, iter_selection_rules, iter_tail_rules):
        while step := next(((rule, new) for rule, new in rules() if not new.items() <= m.items()), None):
            rule_counts[step[0]] += 1
            m.update(step[1])
    return m


def test_mag_matches_its_definition():
    kinds = Counter()
    for dag, hidden, selected in [*map(generate_case, range(150)), *map(generate_cycle_case, range(20))]:
        mag = cs.to_mag(dag, hidden, selected)
        assert mag == reference.compute_mag(dag, hidden, selected)
        assert cs.to_mag(mag) == mag
        assert cs.to_mag(mag, mag.nodes[0]) == cs.to_mag(dag, [*hidden, mag.nodes[0]], selected)
        kinds.update(mag.kinds)
    assert min(kinds[kind] for kind in ("-->", "<->", "---")) > 5


def test_the_pag_follows_zhangs_rules():
    rule_counts = Counter()
    for dag, hidden, selected in [
        *map(generate_case, range(40)),
        *(generate_cycle_case(seed, 7, undirected_density=0.2) for seed in range(80)),
    ]:
        assert get_marks(cs.to_pag(dag, hidden, selected)) == apply_zhang_rules(
            cs.to_mag(dag, hidden, selected), rule_counts
        )
    assert min(rule_counts[rule] for rule in (5, 6, 7)) > 3


@pytest.mark.parametrize(
    "text", ["A --- B --- C --- D --- A; D --- E", "A --- B --- C --- D --- A; D --> E <-> F", "A --- B --> C <-> D"]
)
def test_the_pag_has_the_marks_that_all_equivalent_mags_share(text):
    mag = cs.Graph.parse(text, type="mag")
    expected, shared = enumerate_separations(get_marks(mag), mag.nodes), get_marks(mag)
    for kinds in product(["-->", "<--", "<->", "---"], repeat=len(mag.edges)):
        marks = get_marks(cs.Graph((a, b, kind) for (a, b, _), kind in zip(mag.edges, kinds, strict=True)))
        colliders = [
            {(a, b, c) for a, b in m for c, d in m if d == b and a < c and m[a, b] == m[c, b] == ">"}
            for m in (marks, get_marks(mag))
        ]
        is_candidate = all((a, c) in marks for a, _, c in colliders[0] ^ colliders[1])
        if is_candidate and enumerate_separations(marks, mag.nodes) == expected:
            shared = {endpoint: mark if marks[endpoint] == mark else "o" for endpoint, mark in shared.items()}
    assert get_marks(cs.to_pag(mag)) == shared


def test_dag_mag_and_pag_agree_on_every_separation():
    for dag, hidden, selected in [
        *(generate_case(seed, 7) for seed in range(15)),
        *map(generate_cycle_case, range(15)),
    ]:
        digraph, mag, pag = dag.to_networkx(), cs.to_mag(dag, hidden, selected), cs.to_pag(dag, hidden, selected)
        assert cs.to_pag(find_class_member(pag)) == pag
        for a, b in combinations(mag.nodes, 2):
            separators = []
            for given in reference.iter_subsets(set(mag.nodes) - {a, b}):
                is_separated = nx.is_d_separator(digraph, a, b, {*given, *selected})
                separators += [set(given)] * is_separated
                assert cs.is_separated(dag, a, b, given, selected=selected) == is_separated
                assert cs.is_separated(mag, a, b, given) == cs.is_separated(pag, a, b, given) == is_separated
            in_dag = cs.find_separator(dag, a, b, hidden=hidden, selected=selected)
            for separator in (in_dag, cs.find_separator(mag, a, b), cs.find_separator(pag, a, b)):
                assert (
                    separator is None
                    if not separators
                    else [s for s in separators if s <= set(separator)] == [set(separator)]
                )
        for statement in cs.implied_independencies(dag, hidden=hidden, selected=selected).statements:
            assert nx.is_d_separator(digraph, statement.x, statement.y, {*statement.given, *selected})


def test_explanations_name_the_edge_that_is_drawn():
    for dag, hidden, selected in [*map(generate_case, range(30)), *map(generate_cycle_case, range(10))]:
        mag, pag = cs.to_mag(dag, hidden, selected), cs.to_pag(dag, hidden, selected)
        for (a, b), graph in product(permutations(mag.nodes, 2), (mag, pag)):
            found = cs.explain(dag, a, b, hidden=hidden, selected=selected, pag=pag if graph is pag else None)
            edges = graph.pairs.get((min(a, b), max(a, b)))
            assert found.sentence.startswith(f"{edges[0]} is there") if edges else found.path is None
    assert str(cs.explain(cs.Graph.parse("X --> C <-- Y; C --> S"), "X", "Y", hidden="C", selected="S")) == (
        "X --- Y is there because no observed set separates them: on X --> C <-- Y, selecting on S opens the collider "
        "C; it has no arrowhead because both are ancestors of a selected node."
    )


def condition_on_selection(dag, hidden, selected, seed):
    """The model, and the covariance of its observed nodes when the selected ones are held fixed."""
    model = cs.Model.from_dag(dag, seed=seed)
    sigma, observed = model.covariance(), [name for name in dag.nodes if name not in (*hidden, *selected)]
    cross_covariance = sigma.loc[selected, observed].to_numpy()
    return model, sigma.loc[observed, observed] - cross_covariance.T @ np.linalg.solve(
        sigma.loc[selected, selected], cross_covariance
    )


def test_adjustment_sets_and_instruments_give_the_effect_among_the_selected():
    counts = Counter()
    for seed in range(70):
        dag, hidden, selected = generate_case(seed, 7, 0.4)
        model, sigma = condition_on_selection(dag, hidden, selected, seed)
        roles = {"hidden": hidden, "selected": selected}
        for x, y in [(a, b) for b in sigma for a in dag.ancestors(b) if a in sigma]:
            effect, sets = cs.total_effect(model, x, y), list(reference.iter_subsets(set(sigma) - {x, y}))
            valid = [set(given) for given in sets if math.isclose(cs.slope(sigma, x, y, given), effect, abs_tol=1e-10)]
            assert [set(given) for given in sets if cs.is_adjustment_set(dag, x, y, given, selected=selected)] == valid
            assert (cs.find_unblockable_path(dag, x, y, **roles) is None) == bool(valid)
            assert all(cs.find_biasing_path(dag, x, y, given, selected=selected) is None for given in valid)
            for kind in ("minimal", "optimal"):
                found = cs.find_adjustment_set(dag, x, y, kind=kind, **roles)
                assert set(found) in valid if valid else found is None
            for z, given in cs.find_instruments(dag, x, y, **roles):
                assert cs.slope(sigma, z, y, given) / cs.slope(sigma, z, x, given) == pytest.approx(effect)
                counts["instruments"] += 1
            counts[bool(valid)] += 1
    assert min(counts[key] for key in (True, False, "instruments")) > 10


def test_fci_with_an_oracle_gives_the_true_pag():
    kinds = Counter()
    cases = [
        *(generate_case(seed, 10) for seed in range(100)),
        *(generate_cycle_case(seed, 8, undirected_density=0.25) for seed in range(100)),
    ]
    for seed, (dag, hidden, selected) in enumerate(cases):
        data = cs.Covariance(condition_on_selection(dag, hidden, selected, seed)[1], math.inf)
        fit = cs.fci(data, selection="possible")
        assert (fit.graph, fit.conflicts) == (cs.to_pag(dag, hidden, selected), ())
        kinds.update(fit.graph.kinds)
    assert min(kinds[kind] for kind in ("---", "--o", "<->")) > 5


def test_fci_on_a_small_sample_returns_a_valid_pag():
    for seed in range(60):
        dag, hidden, selected = generate_cycle_case(seed, 9, undirected_density=0.25)
        data = cs.Model.from_dag(dag, seed=seed).hide(hidden).select(selected, share=0.1).sample(300, seed=seed)
        pag = cs.fci(data, alpha=0.2, selection="possible").graph
        assert cs.to_pag(find_class_member(pag)) == pag


@pytest.mark.parametrize("file_format", ["text", "dagitty", "tetrad", "edges", "pcalg-pag", "causal-learn"])
def test_pag_with_selection_round_trips_through_each_format(file_format):
    pag = cs.to_pag(cs.Graph.parse("mag: B --- C --- D --- E --- B; A --- B; E --- F"))
    assert {cs.Edge("B", "A", "--o"), cs.Edge("E", "F", "--o")} < set(pag.edges)
    parsed = cs.parse_diagram(
        cs.format_graph(pag, file_format), convention=file_format if "-" in file_format else None
    ).graph
    assert (parsed, parsed.type) == (pag, "pag")


@pytest.mark.parametrize("text", ["A o-- B", "B --o A", "pag { A @-- B }", "pag { B --@ A }"])
def test_every_notation_of_a_tail_circle_edge_parses(text):
    assert cs.parse_diagram(text).graph.edges == (cs.Edge("B", "A", "--o"),)


@pytest.mark.parametrize(
    ("file_format", "text"),
    [
        ("dagitty", "dag { U [latent] S [selected] X -> S <- U -> Y }"),
        ("tetrad", "Graph Nodes:\nX;Y;(U);[S]\n\nGraph Edges:\n1. X --> S\n2. U --> [S]\n3. U --> Y"),
    ],
)
def test_files_mark_selected_nodes(file_format, text):
    diagram = cs.parse_diagram(text)
    assert (diagram.graph, diagram.roles) == (cs.Graph.parse("X --> S <-- U --> Y"), cs.Roles("U", selected="S"))
    assert cs.parse_diagram(cs.format_graph(diagram, file_format)).roles == diagram.roles
