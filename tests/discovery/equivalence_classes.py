"""Slow definitions for checking that a learned graph stands for some DAG or MAG."""

from itertools import combinations, permutations

import networkx as nx

import causalsim as cs


def find_unshielded_triples(graph):
    return {
        (a, b, c)
        for a, c in combinations(sorted(graph.nodes), 2)
        for b in graph.nodes
        if graph.is_adjacent(a, b) and graph.is_adjacent(b, c) and not graph.is_adjacent(a, c)
    }


def build_class_member(graph, type):
    """`o->` becomes `-->`, and undecided edges follow a perfect elimination order (Zhang 2008, Theorem 2)."""
    edges = [(a, b, "<->" if kind == "<->" else "-->") for a, b, kind in graph.edges if kind[-1] == ">"]
    undirected = nx.Graph([edge[:2] for edge in graph.edges if edge.kind[-1] != ">"])
    while undirected:
        sink = next(v for v in undirected if all(undirected.has_edge(*pair) for pair in permutations(undirected[v], 2)))
        edges += [(v, sink, "-->") for v in undirected[sink]]
        undirected.remove_node(sink)
    return cs.Graph.build_unchecked(edges, graph.nodes, type)


def with_hidden_causes(mag):
    """The DAG with a common cause for each `<->`, and those causes."""
    causes = {f"U {edge}": edge.pair for edge in mag.edges if edge.kind == "<->"}
    edges = [edge for edge in mag.edges if edge.kind == "-->"]
    return cs.Graph(edges + [(u, end) for u, pair in causes.items() for end in pair], mag.nodes), list(causes)
