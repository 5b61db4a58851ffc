"""The matching of a table's columns to a graph's nodes by name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.data.inputs import Data, Table, as_table
from causalsim.data.validation import find_column_positions
from causalsim.errors import CausalSimError, SelectionError, check_type, format_list
from causalsim.graphs.arguments import GraphLike, resolve_roles
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.roles import Roles


class UnmatchedNodesError(CausalSimError):
    """Some `nodes` have no column, and are not declared hidden."""

    def __init__(self, message: str, nodes: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.nodes = tuple(nodes)


def validate_no_selection(roles: Roles) -> None:
    if roles.selected:
        raise SelectionError(
            f"A check cannot allow for selection, and this graph selects on {format_list(roles.selected)}."
        )


def find_matches(
    nodes: Iterable[str], columns: Iterable[str], overrides: Mapping[str, str] = frozendict()
) -> dict[str, str]:
    """Return each node's unambiguous column: from `overrides`, or else by exact name, or else by normalized name.

    >>> find_matches(["Body mass", "age", "pulse"], ["body_mass", "Age", "AGE", "hr"], {"pulse": "hr"})
    {'pulse': 'hr', 'Body mass': 'body_mass'}
    """
    nodes, columns = list(nodes), list(columns)
    matches = {node: overrides[node] for node in nodes if node in overrides}
    for normalize in (str, _normalize_name):
        groups: dict[str, tuple[list[str], list[str]]] = {}
        for side, (names, matched) in enumerate(((nodes, {*matches}), (columns, {*matches.values()}))):
            for name in dict.fromkeys(names):
                if name not in matched:
                    groups.setdefault(normalize(name), ([], []))[side].append(name)
        matches |= {
            node_group[0]: column_group[0]
            for node_group, column_group in groups.values()
            if len(node_group) == len(column_group) == 1
        }
    return matches


def rename_to_nodes(graph: Graph, data: Data) -> Table:
    """Return `data` with each column that matches a node under that node's name. Other columns stay as they are."""
    table = as_table(data)
    names = {column: node for node, column in find_matches(graph.nodes, table.columns).items()}
    if isinstance(table, Covariance):
        return Covariance(pd.DataFrame(table.matrix).rename(index=names, columns=names), table.n)
    return table.rename(columns=names)


def key_by_node[T](values: Mapping[str, T], columns: Mapping[str, str]) -> dict[str, T]:
    """Return `values`, keyed by nodes or their `columns`, under the nodes' names. A node's name takes precedence."""
    nodes = {column: node for node, column in columns.items() if column not in columns}
    return {nodes.get(name, name): value for name, value in values.items()}


def _normalize_name(name: str) -> str:
    """Remove letter case and separators, except between digits: x1.1 is not x11. R writes a space as a dot."""
    words = re.sub(r"[\s_.-]+", " ", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", words)


def match_node_columns(
    graph: Graph, names: Iterable[str], hidden: Names = (), overrides: Mapping[str, str] = frozendict()
) -> dict[str, str]:
    """Return a distinct column among `names` for every node that is not `hidden`, or raise `UnmatchedNodesError`."""
    check_type("columns", overrides, Mapping)
    names, observed = list(names), graph.get_names(graph.get_mask(graph.nodes) & ~graph.get_mask(hidden))
    if hidden_with_column := graph.get_names(graph.get_mask(overrides) & graph.get_mask(hidden)):
        raise CausalSimError(f"A hidden node has no column, but {format_list(hidden_with_column)} is given one.")
    matches = find_matches(observed, names, {node: str(column) for node, column in overrides.items()})
    find_column_positions(names, used := list(matches.values()))
    if sharing_nodes := [node for node, column in matches.items() if used.count(column) > 1]:
        raise CausalSimError(f"Each node needs a column of its own, unlike {format_list(sharing_nodes)}.")
    if unmatched := [node for node in observed if node not in matches]:
        unused_columns = format_list(name for name in names if name not in used) or "none"
        message = f"No one column matches {format_list(unmatched)}. Name the column, or say that the node is hidden."
        raise UnmatchedNodesError(f"{message} Columns left: {unused_columns}.", unmatched)
    return {node: matches[node] for node in observed}


def match_columns(
    graph: GraphLike, data: Data, *, hidden: Names | None = None, columns: Mapping[str, str] = frozendict()
) -> Table:
    """Select the data of a graph's observed nodes, and rename the columns to the nodes' names.

    Names match regardless of letter case, spaces, underscores, dots and hyphens.

    Parameters
    ----------
    graph
        A graph, or a `Model` or `Diagram`, whose hidden and selected nodes need no column.
    data
        A DataFrame, a 2-D array, the result of `prepare`, or a `Covariance`.
    hidden
        The names of the nodes that have no column, in place of the hidden nodes of `graph`.
    columns
        Explicit matches, as {node: column}.

    Returns
    -------
    DataFrame or Covariance
        One column for each observed node, in the graph's order.

    Raises
    ------
    CausalSimError
        If a node that is not hidden matches no column, or several.

    Examples
    --------
    >>> import causalsim as cs
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Body Mass": [61, 70], "hr": [72, 64], "town": ["Ulm", "Oslo"]})
    >>> list(cs.match_columns(cs.Graph.parse("body_mass --> pulse"), table, columns={"pulse": "hr"}))
    ['body_mass', 'pulse']
    """
    table, (graph, hidden, selected) = as_table(data), resolve_roles(graph, hidden)
    return select_matched_columns(table, match_node_columns(graph, table.columns, (*hidden, *selected), columns))


def select_matched_columns(table: Table, matches: Mapping[str, str]) -> Table:
    """Return the columns of `table` that are the values of `matches`, renamed to its keys."""
    nodes = list(matches)
    if not isinstance(table, Covariance):
        positions = find_column_positions(table.columns.tolist(), list(matches.values()))
        return table.take(positions, axis=1).set_axis(nodes, axis=1)
    block = pd.DataFrame(table.select(matches.values()).matrix)
    return Covariance(block.set_axis(nodes).set_axis(nodes, axis=1), table.n)
