"""Canonical DAGs: explicit nodes for a mixed graph's latent causes and selection."""

from collections.abc import Container, Iterator
from itertools import count

from causalsim.graphs.arguments import (
    GraphLike,
    resolve_hidden,
)
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import Edge, Graph


def canonical_dag(graph: GraphLike) -> tuple[Graph, tuple[str, ...]]:
    """Replace each `<->` with a new latent common cause U1, U2, ...

    For a MAG, the result is one of the many DAGs that have that MAG.

    Parameters
    ----------
    graph
        A DAG, ADMG or MAG, or a `Model` or `Diagram`, without selection.

    Returns
    -------
    tuple of (Graph, tuple of str)
        The DAG and its latent nodes: those of the model or diagram, then the new causes.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.canonical_dag(cs.Graph.parse("A --> B <-> C"))
    (Graph.parse('A --> B; U1 --> B; U1 --> C'), ('U1',))
    """
    graph, hidden = resolve_hidden(graph, purpose="A canonical DAG")
    check_mixed_graph(graph, "dag", "admg", "mag", purpose="A canonical DAG")
    causes = dict(
        zip((edge for edge in graph.edges if edge.kind == "<->"), iter_unused_names("U", graph.index), strict=False)
    )
    edges = [edge[:2] for edge in graph.edges if edge not in causes]
    edges += [(cause, endpoint) for edge, cause in causes.items() for endpoint in edge.pair]
    return Graph(edges, [*graph.nodes, *causes.values()]), (*hidden, *causes.values())


def with_selection_nodes(graph: Graph) -> tuple[Graph, tuple[str, ...]]:
    """Replace each `---` of a MAG with a new common effect S1, S2, ... Return the graph and those selection nodes.

    >>> with_selection_nodes(Graph.parse("mag: A --- B"))
    (Graph.parse('mag: A --> S1; B --> S1'), ('S1',))
    """
    if graph.type != "mag" or "---" not in graph.kinds:
        return graph, ()
    undirected = (edge for edge in graph.edges if edge.kind == "---")
    effects = dict(zip(undirected, iter_unused_names("S", graph.index), strict=False))
    edges = [edge for edge in graph.edges if edge not in effects]
    edges += [Edge(endpoint, effect) for edge, effect in effects.items() for endpoint in edge.pair]
    return Graph(edges, [*graph.nodes, *effects.values()], type="mag"), tuple(effects.values())


def iter_unused_names(prefix: str, used: Container[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{prefix}{number}") not in used)
