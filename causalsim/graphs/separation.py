"""d-separation in DAGs, and m-separation in mixed graphs."""

from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.arguments import GraphLike, parse_node_names, resolve_roles
from causalsim.graphs.bitsets import compute_closure, compute_union
from causalsim.graphs.class_members import find_class_member
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.traversal import Path, get_reached_nodes, trace_path, traverse_graph


def is_separated(graph: GraphLike, x: Names, y: Names, given: Names = (), *, selected: Names | None = None) -> bool:
    """Test whether `given` d-separates `x` from `y` (m-separates, in a mixed graph), in time linear in the edges.

    A path is open when each collider on it is in `given` or an ancestor of it, and no other inner node is in `given`.
    For a CPDAG or PAG the result holds in the whole Markov equivalence class. Hiding a node changes no separation, so
    any argument may name a hidden node.

    Parameters
    ----------
    graph
        A graph of any type, or a `Model` or `Diagram`, which also supplies its roles.
    x, y
        A name, or several, for each side.
    given
        Names of the nodes in the conditioning set.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    bool
        Whether every path between `x` and `y` is blocked, which implies conditional independence.

    Examples
    --------
    >>> import causalsim as cs
    >>> graph = cs.Graph.parse("A --> C <-- B")
    >>> cs.is_separated(graph, "A", "B"), cs.is_separated(graph, "A", "B", given=["C"])
    (True, False)
    """
    return find_open_path(graph, x, y, given, selected=selected) is None


def find_open_path(
    graph: GraphLike, x: Names, y: Names, given: Names = (), *, selected: Names | None = None
) -> Path | None:
    """Find a shortest path from `x` to `y` that is open (d-connecting) conditional on `given`, in linear time.

    Parameters
    ----------
    graph
        A graph of any type, or a `Model` or `Diagram`, which also supplies its roles.
    x, y
        A name, or several, for each side.
    given
        Names of the nodes in the conditioning set, which may be hidden ones.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    Path or None
        The path, or None if `x` and `y` are separated.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.find_open_path(cs.Graph.parse("A --> C <-- B; C --> D"), "A", "B", given=["D"]))
    A --> C <-- B
    """
    graph, _, selected = resolve_roles(graph, selected=selected)
    member = find_class_member(graph)
    sources, targets, blocked = get_disjoint_masks(member, x, y, [*parse_node_names("given", given), *selected])
    tree = traverse_graph(member, sources, colliders=compute_union(member.ancestor_masks, blocked), blocked=blocked)
    path = trace_path(member, tree, targets)
    return path if path is None or member is graph else path.with_marks_from(graph)


def find_separator(
    graph: GraphLike, x: Names, y: Names, *, hidden: Names | None = None, selected: Names | None = None
) -> tuple[str, ...] | None:
    """Find a minimal set of observed nodes that d-separates `x` from `y` (van der Zander and Liśkiewicz 2019).

    Parameters
    ----------
    graph
        A graph of any type, or a `Model` or `Diagram`, which also supplies its roles.
    x, y
        A name, or several, for each side.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    tuple of str or None
        The minimal separator nearest to `x`, without the selected nodes, or None if there is no separator.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.find_separator(cs.Graph.parse("A --> B --> C --> D"), "A", "D", hidden=["B"])
    ('C',)
    """
    graph, hidden, selected = resolve_roles(graph, hidden, selected)
    graph = find_class_member(graph)
    separator = find_separator_mask(graph, *get_disjoint_masks(graph, x, y, selected), graph.get_mask(hidden))
    return None if separator is None else graph.get_names(separator)


def find_separator_mask(graph: Graph, a: int, b: int, given: int = 0, hidden: int = 0) -> int | None:
    """Return `find_separator` for bit sets, in a graph with no circle marks."""
    within = compute_union(graph.ancestor_masks, a | b | given)
    if "---" in graph.kinds:
        within = compute_closure(graph.adjacency.undirected, within)
    separator = within & ~(a | b | given | hidden)
    for source, target in ((a, b), (b, a)):
        reached = get_reached_nodes(
            traverse_graph(graph, source, colliders=within, blocked=separator | given, within=within)
        )
        if reached & target:
            return None
        # The second traversal would reach each neighbor of b, and so could drop none of them.
        if not (separator := separator & reached) & ~compute_union(graph.adjacency.adjacent, b):
            break
    return separator


def get_disjoint_masks(graph: Graph, x: Names, y: Names, given: Names) -> tuple[int, int, int]:
    a, b, c = graph.get_mask(x, "x"), graph.get_mask(y, "y"), graph.get_mask(given)
    if overlap := a & b | (a | b) & c:
        raise CausalSimError(
            f"The two endpoints and the conditioning set must not overlap: {format_list(graph.get_names(overlap))}."
        )
    return a, b, c
