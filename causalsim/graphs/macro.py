"""Macro graphs, which have one node for each block of nodes."""

from collections.abc import Iterable, Mapping

from causalsim.graphs.arguments import (
    GraphLike,
    resolve_graph,
)
from causalsim.graphs.graph import Graph


def collapse(graph: GraphLike, blocks: Mapping[str, Iterable[str]]) -> Graph:
    """Merge each block into one node, with an edge wherever members of two blocks have one.

    Collapsing the latent projection shows which blocks the hidden nodes confound.

    Parameters
    ----------
    graph
        A DAG or ADMG, or a `Model` or `Diagram`, whose hidden and selected nodes stay in the graph.
    blocks
        The node names of each block, by block name. A node in no block is kept as it is.

    Returns
    -------
    Graph
        The macro graph.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.collapse(cs.Graph.parse("a --> b --> c; a <-> d"), {"A": ["a", "b"], "C": ["c"]}))
    A --> C; A <-> d
    """
    graph = resolve_graph(graph)
    graph.require_type("dag", "admg", purpose="Collapsing blocks")
    block_by_node = {name: block for block, names in group_nodes_by_block(graph, blocks).items() for name in names}
    edges = {
        (block_by_node[a], block_by_node[b], kind) for a, b, kind in graph.edges if block_by_node[a] != block_by_node[b]
    }
    return Graph(edges, block_by_node.values(), type=graph.type)


def group_nodes_by_block(graph: Graph, blocks: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Map each node of the collapsed graph to the nodes of `graph` that it represents."""
    groups = {block: [name for name in names if name in graph.index] for block, names in blocks.items()}
    assigned = {name for names in groups.values() for name in names}
    groups |= {f"{name} (node)" if name in blocks else name: [name] for name in graph.nodes if name not in assigned}
    return {block: names for block, names in groups.items() if names}
