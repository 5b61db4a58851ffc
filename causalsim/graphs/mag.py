"""Marginalization and conditioning of a DAG: maximal ancestral graphs and latent projections."""

from collections.abc import Sequence

from causalsim import limits
from causalsim.graphs.arguments import (
    GraphLike,
    resolve_hidden,
    resolve_roles,
)
from causalsim.graphs.bitsets import compute_closure, compute_union, iter_indices, to_mask
from causalsim.graphs.canonical import with_selection_nodes
from causalsim.graphs.class_members import check_mixed_graph
from causalsim.graphs.graph import CycleError, Graph, Names
from causalsim.graphs.types import GraphType


def to_mag(dag: GraphLike, hidden: Names | None = None, selected: Names | None = None) -> Graph:
    """Return the maximal ancestral graph (MAG) of `dag` over its observed nodes (Richardson and Spirtes 2002).

    Two nodes are adjacent when no observed set d-separates them. The edge is `A --> B` if A is an ancestor of B, and
    `A <-> B` if neither is an ancestor of the other. An ancestor of a selected node also gets a tail, so `A --- B` can
    appear. Follows Hu and Evans (2020): one search for each node, and one for each pair that a bidirected path might
    join.

    Parameters
    ----------
    dag
        A DAG, ADMG or MAG, or a `Model` or `Diagram`, which also supplies its roles. A `<->` is a latent common cause.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    Graph
        The MAG over the nodes that are neither hidden nor selected.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.to_mag(cs.Graph.parse("X --> S <-- Y --> Z"), selected=["S"]))
    mag: X --- Y; Y --> Z
    >>> print(cs.to_mag(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y"), hidden=["U"]))
    mag: X --> Y; Z --> X; Z --> Y
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    dag, implied = with_selection_nodes(dag)
    check_mixed_graph(dag, "dag", "admg", "mag", purpose="Hiding nodes")
    given = dag.get_mask([*selected, *implied])
    non_hidden, parents, spouses = _project_latents(dag, dag.get_mask(hidden) & ~given)
    observed, selection_ancestors = non_hidden & ~given, compute_union(dag.ancestor_masks, given)
    ancestor_masks = [mask | selection_ancestors for mask in dag.ancestor_masks] if given else dag.ancestor_masks
    districts = [compute_closure(spouses, 1 << v, within) for v, within in enumerate(ancestor_masks)]
    parents = [
        (district | compute_union(parents, district)) & observed & ~(1 << v) for v, district in enumerate(districts)
    ]
    # Among the ancestors of selection, each district and its parents are all joined, as in a moral graph.
    undirected = [0] * len(dag.nodes)
    for clique in {parents[v] | 1 << v & observed for v in iter_indices(selection_ancestors & non_hidden)}:
        for v in iter_indices(clique):
            undirected[v], parents[v] = undirected[v] | clique, 0
    spouses = _find_bidirected_edges(dag, ancestor_masks, observed & ~selection_ancestors, spouses, districts)
    return _build_mixed_graph("mag", dag, observed, parents, spouses, undirected)


def is_ancestral(graph: Graph) -> bool:
    """Whether no arrowhead points at an ancestor of the edge's other end."""
    try:
        return not any(
            ancestors & spouses
            for ancestors, spouses in zip(graph.ancestor_masks, graph.adjacency.spouses, strict=True)
        )
    except CycleError:
        return False


def latent_projection(dag: GraphLike, hidden: Names | None = None) -> Graph:
    """Return the latent projection (Verma and Pearl 1990) of `dag` onto its observed nodes.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram` without selection.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.

    Returns
    -------
    Graph
        An ADMG. `A --> B` is a directed path through hidden nodes only, and `A <-> B` a hidden common cause. A pair can
        have both.

    Raises
    ------
    SelectionError
        If the model or diagram has selected nodes. `to_mag` supports them.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.latent_projection(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y"), hidden=["U"]))
    X --> Y; X <-> Y; Z --> X
    """
    dag, hidden = resolve_hidden(dag, hidden, purpose="A latent projection", argument="dag")
    check_mixed_graph(dag, "dag", "admg", purpose="A latent projection")
    return _build_mixed_graph("admg", dag, *_project_latents(dag, dag.get_mask(hidden)))


def paper_ancestral_graph(dag: GraphLike, hidden: Names | None = None) -> Graph:
    """Run Algorithm 1 of Sun et al. (2025), with the direction in its lines 3-4 corrected. For comparison only.

    It considers one hidden node at a time, so it misses the MAG's edges along longer inducing paths.

    Parameters
    ----------
    dag
        A DAG, or a `Model` or `Diagram` without selection.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.

    Returns
    -------
    Graph
        A subgraph of the MAG.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.paper_ancestral_graph(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y"), hidden=["U"]))
    mag: X --> Y; Z --> X
    """
    dag, hidden = resolve_hidden(dag, hidden, purpose="Algorithm 1", argument="dag")
    check_mixed_graph(dag, "dag", purpose="Algorithm 1")
    adjacency, hidden_mask = dag.adjacency, dag.get_mask(hidden)
    observed = (1 << len(dag.nodes)) - 1 & ~hidden_mask
    parents, spouses = [], []
    for v, causes in enumerate(adjacency.parents):
        siblings = compute_union(adjacency.children, causes & hidden_mask) & observed & ~(1 << v)
        parents.append(
            (causes | compute_union(adjacency.parents, causes & hidden_mask) | siblings & dag.ancestor_masks[v])
            & observed
        )
        spouses.append(
            to_mask(u for u in iter_indices(siblings & ~dag.ancestor_masks[v]) if not dag.ancestor_masks[u] >> v & 1)
        )
    return _build_mixed_graph("mag", dag, observed, parents, spouses)


def _project_latents(dag: Graph, hidden_mask: int) -> tuple[int, list[int], list[int]]:
    """The observed nodes, and each one's parents and spouses along paths whose inner nodes are all hidden."""
    adjacency, node_count = dag.adjacency, len(dag.nodes)
    observed = (1 << node_count) - 1 & ~hidden_mask
    observed_below, parents, spouses = [0] * node_count, [0] * node_count, [0] * node_count
    for v in reversed(dag.topological_indices):
        observed_below[v] = compute_union(observed_below, adjacency.children[v]) if hidden_mask >> v & 1 else 1 << v
    for v in dag.topological_indices:
        hidden_parents = adjacency.parents[v] & hidden_mask
        parents[v] = adjacency.parents[v] & observed | compute_union(parents, hidden_parents)
        spouses[v] = compute_union(observed_below, hidden_parents | adjacency.spouses[v])
        spouses[v] |= compute_union(spouses, hidden_parents)
    return observed, parents, [mask & ~(1 << v) for v, mask in enumerate(spouses)]


def _find_bidirected_edges(
    dag: Graph, ancestor_masks: Sequence[int], observed: int, spouses: list[int], districts: list[int]
) -> list[int]:
    """For each node, find the higher-index non-ancestral nodes with a bidirected path within their joint ancestors."""
    node_count = len(dag.nodes)
    descendants, bidirected = [0] * node_count, [0] * node_count
    for v in reversed(dag.topological_indices):
        descendants[v] = 1 << v | compute_union(descendants, dag.adjacency.children[v])
    # Such a path leaves a's own ancestors through a spouse of its district, which must be an ancestor of b.
    boundaries = {
        a: compute_union(spouses, districts[a]) & ~ancestor_masks[a] for a in iter_indices(observed) if spouses[a]
    }
    confounded = to_mask(boundaries)
    for a, boundary in boundaries.items():
        for b in iter_indices(compute_union(descendants, boundary) & confounded & ~descendants[a] & -(1 << a)):
            if boundary & districts[b] or (
                boundaries[b] & ancestor_masks[a]
                and compute_closure(spouses, boundary & ancestor_masks[b], ancestor_masks[a] | ancestor_masks[b]) >> b
                & 1
            ):
                bidirected[a] |= 1 << b
    return bidirected


def _build_mixed_graph(
    type: GraphType, dag: Graph, observed: int, parents: list[int], spouses: list[int], undirected: Sequence[int] = ()
) -> Graph:
    """`spouses` lists each bidirected edge at its lower index, and may list it at the higher too."""
    names, bidirected = dag.nodes, {a: spouses[a] & observed & -(1 << a) for a in iter_indices(observed)}
    undirected_above = {a: neighbors & -(2 << a) for a, neighbors in enumerate(undirected) if neighbors}
    edge_count = sum(parents[v].bit_count() + bidirected[v].bit_count() for v in bidirected) + sum(
        map(int.bit_count, undirected_above.values())
    )
    limits.check_size("edges", edge_count, limits.EDGES)
    edges = [(names[a], names[b], "-->") for b in bidirected for a in iter_indices(parents[b])]
    for kind, masks in (("<->", bidirected), ("---", undirected_above)):
        for a, neighbors in masks.items():
            edges += [
                (x, y, kind) if (x := names[a]) < (y := names[b]) else (y, x, kind) for b in iter_indices(neighbors)
            ]
    return Graph.build_unchecked(edges, dag.get_names(observed), type)
