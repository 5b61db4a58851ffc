"""Explanations of adjacency in a MAG or latent projection, and the implied conditional independencies."""

from itertools import combinations, islice
from typing import NamedTuple

from causalsim.errors import CausalSimError, check_count, check_type, format_list
from causalsim.graphs.arguments import (
    GraphLike,
    check_node_name,
    resolve_hidden,
    resolve_roles,
)
from causalsim.graphs.bitsets import compute_union
from causalsim.graphs.class_members import check_mixed_graph, find_class_member
from causalsim.graphs.graph import Edge, Graph, Names
from causalsim.graphs.mag import to_mag
from causalsim.graphs.separation import find_separator, find_separator_mask, get_disjoint_masks
from causalsim.graphs.traversal import Path, trace_path, traverse_graph


class Explanation(NamedTuple):
    """A `sentence`, and the `path` in the DAG or the `separator` that it refers to."""

    sentence: str
    path: Path | None = None
    separator: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return self.sentence


class Independence(NamedTuple):
    x: str
    y: str
    given: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.x} ⊥ {self.y}" + (f" | {', '.join(self.given)}" if self.given else "")


class Independencies(NamedTuple):
    """Conditional independence `statements`, which are truncated if there are fewer than `total`."""

    statements: tuple[Independence, ...]
    total: int


def find_inducing_path(
    dag: GraphLike, a: str, b: str, *, hidden: Names | None = None, selected: Names | None = None
) -> Path | None:
    """Find a shortest inducing path between `a` and `b`. One exists exactly when they are adjacent in the MAG.

    On it, each observed inner node is a collider, and each collider is an ancestor of `a`, `b` or a selected node, or
    is itself selected.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram`, which also supplies its roles.
    a, b
        The names of two observed nodes.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.

    Returns
    -------
    Path or None
        The path, or None if some observed set d-separates `a` and `b`.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.find_inducing_path(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y"), "Z", "Y", hidden=["U"]))
    Z --> X <-- U --> Y
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    source, target, hidden_mask = _check_observed_pair(dag, a, b, hidden, selected)
    within = compute_union(dag.ancestor_masks, source | target | dag.get_mask(selected))
    return trace_path(dag, traverse_graph(dag, source, colliders=within, blocked=~hidden_mask, within=within), target)


def explain(
    dag: GraphLike,
    a: str,
    b: str,
    *,
    hidden: Names | None = None,
    selected: Names | None = None,
    pag: Graph | None = None,
) -> Explanation:
    """Explain the MAG's edge between `a` and `b` and its marks, or give a minimal set that d-separates them.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram`, which also supplies its roles.
    a, b
        The names of two observed nodes.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.
    pag
        The PAG of `dag`. If given, the sentence explains its marks instead of the MAG's.

    Returns
    -------
    Explanation
        A `sentence`, with the inducing `path` or the `separator`.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.explain(cs.Graph.parse("A --> B --> C"), "A", "C"))
    A and C are not joined: B separates them.
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    _check_observed_pair(dag, a, b, hidden, selected)
    selection_ancestors = dag.ancestors(selected)
    if b in dag.ancestors(a) or (b in selection_ancestors and a not in selection_ancestors):
        a, b = b, a
    path = find_inducing_path(dag, a, b, hidden=hidden, selected=selected)
    if path is None:
        separator = find_separator(dag, a, b, hidden=hidden, selected=selected) or ()
        reason = "they are independent with nothing given"
        if separator:
            reason = f"{format_list(separator)} separates them"
        if len(separator) > 1:
            reason = f"{format_list(separator)} together separate them, and none of these can be left out"
        return Explanation(
            f"{a} and {b} are not joined: {'among the rows kept, ' * bool(selected)}{reason}.", separator=separator
        )
    if b in selection_ancestors:
        kind, marks = "---", "it has no arrowhead because both are ancestors of a selected node"
    elif a in dag.ancestors(b):
        kind, marks = "-->", f"it points at {b} because {a} is an ancestor of {b}"
    elif a in selection_ancestors:
        kind, marks = "-->", f"it points at {b} because only {a} is an ancestor of a selected node, though not of {b}"
    else:
        kind, marks = "<->", "it has two arrowheads because neither is an ancestor of the other"
    edge = Graph([(a, b, kind)]).edges[0]
    if pag is not None:
        check_type("pag", pag, Graph)
        if edge.pair not in pag.pairs:
            raise CausalSimError(f"pag must be the PAG of dag, but it has no edge between {a} and {b}.")
        edge = pag.pairs[edge.pair][0]
        marks = _describe_pag_marks(edge, " or of a selected node" * bool(selected))
    return Explanation(f"{edge} is there because {_describe_inducing_path(dag, path, selected)}; {marks}.", path)


def explain_projection(dag: GraphLike, edge: Edge, *, hidden: Names | None = None) -> Explanation:
    """Explain an edge of the latent projection by the path that produces it.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram` without selection.
    edge
        An edge of `latent_projection(dag, hidden)`.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.

    Returns
    -------
    Explanation
        A `sentence` and the `path`.

    Raises
    ------
    CausalSimError
        If the latent projection has no such edge.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.explain_projection(cs.Graph.parse("X <-- U --> Y"), cs.Edge("X", "Y", "<->"), hidden=["U"]))
    X <-> Y is there because they share a hidden cause: X <-- U --> Y.
    """
    dag, hidden = resolve_hidden(dag, hidden, purpose="A latent projection", argument="dag")
    check_type("edge", edge, Edge)
    source, target, hidden_mask = _check_observed_pair(dag, edge.source, edge.target, hidden)
    tree = traverse_graph(
        dag, source, colliders=0, blocked=~hidden_mask, first_kind="-->" if edge.kind == "-->" else "<--"
    )
    path = trace_path(dag, tree, target, ends_in_arrowhead=True)
    if path is None:
        raise CausalSimError(f"The latent projection has no edge {edge}.")
    if edge.kind == "<->":
        return Explanation(f"{edge} is there because they share a hidden cause: {path}.", path)
    route = "directly" if len(path.kinds) == 1 else f"through hidden nodes only: {path}"
    return Explanation(f"{edge} is there because {edge.source} causes {edge.target} {route}.", path)


def implied_independencies(
    dag: GraphLike, *, hidden: Names | None = None, selected: Names | None = None, limit: int = 200
) -> Independencies:
    """List one conditional independence, with a minimal separator, for each pair that is nonadjacent in the MAG.

    Parameters
    ----------
    dag
        A graph of any type, or a `Model` or `Diagram`, which also supplies its roles.
    hidden
        Names of the latent nodes. By default, those of the model or diagram.
    selected
        Names of the selection nodes, which are always conditioned on. By default, those of the model or diagram.
    limit
        The maximum number of statements to return.

    Returns
    -------
    Independencies
        The `statements`, each with `x`, `y` and `given`, and their `total` number before truncation.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(*cs.implied_independencies(cs.Graph.parse("A --> B --> C <-- D")).statements, sep="; ")
    A ⊥ C | B; A ⊥ D; B ⊥ D
    """
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    mag = to_mag(find_class_member(dag), hidden, selected)
    names, adjacent = mag.nodes, mag.adjacency.adjacent
    nonadjacent = ((a, b) for a, b in combinations(range(len(names)), 2) if not adjacent[a] >> b & 1)
    statements = [
        Independence(names[a], names[b], mag.get_names(find_separator_mask(mag, 1 << a, 1 << b) or 0))
        for a, b in islice(nonadjacent, check_count("limit", limit))
    ]
    return Independencies(tuple(statements), len(mag.nodes) * (len(mag.nodes) - 1) // 2 - len(mag.edges))


def _check_observed_pair(dag: Graph, a: str, b: str, hidden: Names, selected: Names = ()) -> tuple[int, int, int]:
    check_mixed_graph(dag, "dag", "admg", purpose="Tracing an edge to its causes")
    source, target, given = get_disjoint_masks(dag, check_node_name("a", a), check_node_name("b", b), selected)
    hidden_mask = dag.get_mask(hidden) & ~given
    if hidden_endpoints := hidden_mask & (source | target):
        raise CausalSimError(
            f"Only observed nodes can be joined or separated; {format_list(dag.get_names(hidden_endpoints))} is hidden."
        )
    return source, target, hidden_mask


def _describe_inducing_path(dag: Graph, path: Path, selected: tuple[str, ...]) -> str:
    a, *inner, b = path.nodes
    if not inner:
        return f"{a} causes {b} directly" if path.kinds == ("-->",) else "they share a hidden cause"
    reasons = []
    if hidden := [name for name in inner if name not in path.colliders]:
        reasons.append(f"{format_list(hidden)} {'is' if len(hidden) == 1 else 'are'} hidden")
    selection_ancestors = {*selected, *dag.ancestors(selected)}
    if open_colliders := [name for name in path.colliders if name in selection_ancestors]:
        selectors = [name for name in selected if {name, *dag.ancestors(name)}.intersection(open_colliders)]
        noun = "colliders" if len(open_colliders) > 1 else "collider"
        reasons.append(f"selecting on {format_list(selectors)} opens the {noun} {format_list(open_colliders)}")
    if colliders := [name for name in path.colliders if name not in selection_ancestors]:
        endpoints = " or ".join(endpoint for endpoint in (a, b) if set(colliders) & set(dag.ancestors(endpoint)))
        subject = (
            f"the collider {colliders[0]} is a cause"
            if len(colliders) == 1
            else f"its {'other ' * bool(open_colliders)}colliders are causes"
        )
        reasons.append(
            f"{subject} of {endpoints}, so conditioning there opens this path and not doing so opens another"
        )
    return f"no observed set separates them: on {path}, {', and '.join(reasons)}"


def _describe_pag_marks(edge: Edge, selection_clause: str) -> str:
    a, b, kind = edge
    return {
        "-->": f"every model with these independencies makes {a} an ancestor of {b}{selection_clause}",
        "<->": f"in every model with these independencies, neither is an ancestor of the other{selection_clause}",
        "o->": f"the independencies rule out {b} as an ancestor of {a}{selection_clause}, and leave the reverse open "
        "(the circle)",
        "o-o": f"the independencies leave open which of them, if either, is an ancestor of the other{selection_clause} "
        "(the circles)",
        "---": "every model with these independencies makes both of them ancestors of a selected node",
        "--o": f"every model with these independencies makes {a} an ancestor of {b}{selection_clause}, and they leave "
        f"the end at {b} open (the circle)",
    }[kind]
