"""Resolution of graph arguments: a public function that takes a `Graph` also takes a `Model` or a `Diagram`.

Those two bring their hidden and selected nodes, which no function may ignore where they would change its answer. Each
function declares `hidden` and `selected` as `Names | None = None`, and starts with the resolver that fits it:

| The answer depends on | Resolver |
|---|---|
| hidden and selected nodes | `resolve_roles` |
| hidden nodes, and does not hold under selection | `resolve_hidden` |
| every node being observed | `resolve_fully_observed` |
| the edges alone | `resolve_graph` |
"""

from typing import Protocol

from causalsim.errors import CausalSimError, SelectionError, format_list, format_value
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.graph import parse_node_names as parse_node_names
from causalsim.graphs.roles import Roles


class GraphWithRoles(Protocol):
    """A `Model` or a `Diagram`, which this layer cannot import."""

    @property
    def graph(self) -> Graph: ...

    @property
    def roles(self) -> Roles: ...


type GraphLike = Graph | GraphWithRoles

_NO_ROLES = Roles()


def resolve_graph(source: GraphLike, *, argument: str = "graph") -> Graph:
    """Return the graph of `source`, with all its nodes. `argument` is the parameter's name, for error messages."""
    return _unpack_source(source, argument)[0]


def resolve_roles(
    source: GraphLike, hidden: Names | None = None, selected: Names | None = None, *, argument: str = "graph"
) -> tuple[Graph, tuple[str, ...], tuple[str, ...]]:
    """Return the graph of `source`, its hidden nodes and its selected nodes.

    `hidden` or `selected` overrides the role of that name unless it is None, so an empty one clears the role.
    """
    graph, roles = _unpack_source(source, argument)
    return (
        graph,
        roles.hidden if hidden is None else parse_node_names("hidden", hidden),
        roles.selected if selected is None else parse_node_names("selected", selected),
    )


def resolve_hidden(
    source: GraphLike, hidden: Names | None = None, *, purpose: str, argument: str = "graph"
) -> tuple[Graph, tuple[str, ...]]:
    """Return the graph of `source` and its hidden nodes. Raise `SelectionError` if it has selected nodes.

    `purpose` is the subject of the error message, such as "A latent projection".
    """
    graph, hidden, selected = resolve_roles(source, hidden, argument=argument)
    if selected:
        raise SelectionError(
            f"{purpose} does not support selection, but {argument} selects on {format_list(selected)}. "
            "Pass its .graph to ignore the roles."
        )
    return graph, hidden


def resolve_fully_observed(source: GraphLike, *, purpose: str, argument: str = "graph") -> Graph:
    """Return the graph of `source`. Raise `CausalSimError` if it has hidden or selected nodes."""
    graph, hidden = resolve_hidden(source, purpose=purpose, argument=argument)
    if hidden:
        raise CausalSimError(
            f"{purpose} assumes that every node is observed, but {argument} hides {format_list(hidden)}. "
            "Pass its .graph to ignore the roles."
        )
    return graph


def check_node_name(argument: str, value: object) -> str:
    """Return `value` if it is a single name, and not a list, Series, array or number.

    >>> check_node_name("treatment", ["X"])
    Traceback (most recent call last):
    causalsim.errors.CausalSimError: treatment must be one name (a string), not ['X'].
    """
    if not isinstance(value, str):
        raise CausalSimError(f"{argument} must be one name (a string), not {format_value(value)}.")
    return value


def _unpack_source(source: object, argument: str) -> tuple[Graph, Roles]:
    if isinstance(source, Graph):
        return source, _NO_ROLES
    graph = getattr(source, "graph", None)
    if isinstance(graph, Graph) and isinstance(roles := getattr(source, "roles", None), Roles):
        return graph, roles
    hint = " Its .graph is one." if isinstance(graph, Graph) else ""
    raise CausalSimError(f"{argument} must be a Graph, a Model or a Diagram, not a {type(source).__name__}.{hint}")
