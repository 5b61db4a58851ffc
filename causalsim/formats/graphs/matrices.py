"""Adjacency matrices, under the conventions of other tools."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causalsim import limits
from causalsim.errors import CausalSimError, as_tuple, check_choice, find_duplicates, format_list
from causalsim.formats.graphs.builder import infer_mag_type
from causalsim.graphs.arguments import GraphLike
from causalsim.graphs.graph import Graph, list_default_names
from causalsim.graphs.types import ALLOWED_KINDS, GraphType, GraphTypeError, format_type, infer_type
from causalsim.models.diagram import Diagram

# For an edge from a to b: (M[a, b], M[b, a]).
_ADJACENCY = {"-->": (1, 0), "---": (1, 1)}
_CELLS = {
    "pcalg-cpdag": {"-->": (0, 1), "---": (1, 1)},
    "pcalg-pag": {"-->": (2, 3), "---": (3, 3), "<->": (2, 2), "o->": (2, 1), "o-o": (1, 1), "--o": (1, 3)},
    "causal-learn": {"-->": (-1, 1), "---": (-1, -1), "<->": (1, 1), "o->": (2, 1), "o-o": (2, 2), "--o": (-1, 2)},
    "benchpress": _ADJACENCY,
    "gcastle": _ADJACENCY,
    "weights-from-rows": {"-->": (1, 0)},
    "weights-from-columns": {"-->": (0, 1)},
}
CONVENTIONS = tuple(_CELLS)
_WEIGHTED = ("weights-from-rows", "weights-from-columns")
# The name of a matrix's index, or the corner cell of its file, if the cells alone would be read as another graph type.
TYPE_LABELS: dict[str, GraphType] = {f"type={type}": type for type in ALLOWED_KINDS}


class ConventionNeededError(CausalSimError):
    """The text is an adjacency matrix, and no `convention` was given."""


def to_matrix(graph: GraphLike, convention: str) -> pd.DataFrame:
    """Convert a graph to an adjacency matrix.

    Parameters
    ----------
    graph
        A `Graph`, or a `Diagram` or `Model`, whose weights the two weighted conventions use.
    convention
        The meaning of the cells: "pcalg-cpdag", "pcalg-pag", "causal-learn", "benchpress", "gcastle",
        "weights-from-rows" or "weights-from-columns".

    Returns
    -------
    pandas.DataFrame
        A square matrix with the node names as its index and columns. If the cells alone would be read as another graph
        type, the index is named after the type, as in "type=mag", and `from_matrix` restores it.

    Raises
    ------
    CausalSimError
        If `convention` cannot represent an edge.
    GraphTypeError
        If `graph` is a MAG or PAG, and `convention` is for DAGs and CPDAGs.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.to_matrix(cs.Graph.parse("A --> B"), "causal-learn")
       A  B
    A  0 -1
    B  1  0
    """
    check_choice("convention", convention, CONVENTIONS)
    diagram = Diagram.from_graph(graph)
    graph, cells = diagram.graph, _CELLS[convention]
    if unsupported := [edge for edge in graph.edges if edge.kind not in cells]:
        raise CausalSimError(
            f"A {convention} matrix holds only {format_list(cells)} edges, not {format_list(unsupported)}. "
            "Use pcalg-pag or dagitty."
        )
    if graph.edges and graph.type in ("mag", "pag") and "<->" not in cells:
        message = f"A {convention} matrix would pass {format_type(graph.type)} off as a DAG or CPDAG. Use pcalg-pag."
        raise GraphTypeError(message, graph.type)
    matrix = np.zeros((len(graph.nodes),) * 2, dtype=float if convention in _WEIGHTED else int)
    for edge, *others in graph.pairs.values():
        if others:
            raise CausalSimError(f"A matrix holds one edge on a pair, not both {edge} and {others[0]}. Use dagitty.")
        a, b = graph.index[edge.source], graph.index[edge.target]
        weight = diagram.get_weight(edge) if convention in _WEIGHTED else None
        matrix[a, b], matrix[b, a] = (cell and (cell if weight is None else weight) for cell in cells[edge.kind])
    label = None if graph.type == infer_matrix_type(graph, convention) else f"type={graph.type}"
    return pd.DataFrame(matrix, index=pd.Index(graph.nodes, name=label), columns=list(graph.nodes))


def infer_matrix_type(graph: Graph, convention: str) -> GraphType:
    """Return the type that a matrix of the edges of `graph` is read as, if it declares none."""
    type = infer_type(graph.kinds)
    if convention == "pcalg-pag" and type != "pag":
        return "mag"
    return infer_mag_type(Graph.build_unchecked(graph.edges, graph.nodes, type)).type


def from_matrix(
    matrix: ArrayLike | pd.DataFrame,
    convention: str,
    names: Iterable[str] | None = None,
    *,
    type: GraphType | None = None,
) -> Graph:
    """Convert an adjacency matrix to a graph.

    Parameters
    ----------
    matrix
        A square array or DataFrame. A DataFrame's rows are matched to its columns by label.
    convention
        The meaning of the cells, as for `to_matrix`. Under the two weighted conventions, NaN in both cells of a pair is
        `<->`, as in the results of lingam's RCD and ParceLiNGAM.
    names
        The node names. The default is a DataFrame's columns, or else X1, X2, ...
    type
        The graph type. The default is the one that `to_matrix` stored in the index's name. Otherwise it is inferred
        from the edges, and a "pcalg-pag" matrix is a PAG, or a MAG if it has no circle mark.

    Returns
    -------
    Graph
        The graph, which may have directed cycles.

    Raises
    ------
    CausalSimError
        If `matrix` is not square, its diagonal is not 0, or a pair of cells is no edge under `convention`.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.from_matrix([[0, 2], [1, 0]], "causal-learn"))
    X1 o-> X2
    """
    return build_matrix_diagram(matrix, convention, names, type).graph


def build_matrix_diagram(
    matrix: ArrayLike | pd.DataFrame, convention: str, names: Iterable[str] | None = None, type: GraphType | None = None
) -> Diagram:
    """Return the graph of `from_matrix` as a diagram, with weights if `convention` stores them."""
    check_choice("convention", convention, CONVENTIONS)
    try:
        values = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise CausalSimError(f"A matrix must be rows of numbers: {error}") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise CausalSimError(f"A matrix must be square, but this one has shape {values.shape}.")
    limits.check_size("nodes", len(values), limits.NODES)
    labels = list_default_names(len(values))
    if isinstance(matrix, pd.DataFrame) and not isinstance(matrix.columns, pd.RangeIndex):
        labels = _validate_names(matrix.columns, len(values))
        if not isinstance(matrix.index, pd.RangeIndex):
            order = _find_row_order(labels, list(map(str, matrix.index)))
            values = values[order]
    elif isinstance(matrix, pd.DataFrame) and matrix.index.inferred_type == "string":
        labels = list(matrix.index)
    nodes = _validate_names(labels if names is None else names, len(values))
    if type is None and isinstance(matrix, pd.DataFrame):
        type = TYPE_LABELS.get(str(matrix.index.name))
    if convention in _WEIGHTED:
        return _build_weighted_diagram(values if convention == "weights-from-rows" else values.T, nodes, type)
    graph = Graph(_decode_edges(values, convention, nodes), nodes, type=type)
    return Diagram(
        graph if type else Graph.build_unchecked(graph.edges, graph.nodes, infer_matrix_type(graph, convention))
    )


def _build_weighted_diagram(values: np.ndarray, names: list[str], type: GraphType | None) -> Diagram:
    """Build a diagram in which `values[a, b]` is the weight of `a --> b`, and NaN each way is `a <-> b`."""
    is_nan = np.isnan(values)
    if np.isinf(values).any() or is_nan.diagonal().any() or (is_nan != is_nan.T).any():
        raise CausalSimError(
            "Weights must be finite numbers, with 0 for no edge, or NaN in both cells of a confounded pair."
        )
    graph = Graph(_decode_edges((values != 0) & ~is_nan, "gcastle", names), names)
    if mutual := [f"{a} and {b}" for a, b, kind in graph.edges if kind != "-->"]:
        raise CausalSimError(f"There is a weight each way between {mutual[0]}, which would be a cycle.")
    weights = {(a, b): float(values[graph.index[a], graph.index[b]]) for a, b, _ in graph.edges}
    confounded = [(a, b, "<->") for a, b, _ in _decode_edges(is_nan, "gcastle", names)]
    return Diagram(Graph([*graph.edges, *confounded], names, type=type), weights=weights)


def _validate_names(labels: Iterable[object], size: int) -> list[str]:
    names = list(map(str, as_tuple(labels)))
    if len(names) != size:
        raise CausalSimError(f"The matrix needs {size} names, not {len(names)}.")
    if duplicates := [repr(name) for name in find_duplicates(names)]:
        raise CausalSimError(f"The matrix has more than one column named {format_list(duplicates)}.")
    return names


def _find_row_order(columns: list[str], rows: list[str]) -> Sequence[int]:
    """Return the row index of each column: by name, or by position if the row labels are consecutive integers."""
    positions = {name: index for index, name in enumerate(rows)}
    if not (missing := [name for name in columns if name not in positions]):
        return [positions[name] for name in columns]
    if any(rows == [str(index + first) for index in range(len(rows))] for first in (0, 1)):
        return list(range(len(rows)))
    raise CausalSimError(f"The matrix has a column but no row named {format_list(map(repr, missing))}.")


def _decode_edges(values: np.ndarray, convention: str, names: list[str]) -> list[tuple[str, str, str]]:
    kinds = {cells: kind for kind, cells in _CELLS[convention].items()}
    if loops := [names[index] for index in np.flatnonzero(values.diagonal())]:
        raise CausalSimError(f"The diagonal must be 0, but it is not for {format_list(loops)}.")
    adjacent = np.triu((values != 0) | (values.T != 0))
    limits.check_size("edges", int(adjacent.sum()), limits.EDGES)
    edges = []
    for (a, b), cells in zip(
        np.argwhere(adjacent).tolist(),
        zip(values[adjacent].tolist(), values.T[adjacent].tolist(), strict=True),
        strict=True,
    ):
        if cells in kinds:
            edges.append((names[a], names[b], kinds[cells]))
        elif cells[::-1] in kinds:
            edges.append((names[b], names[a], kinds[cells[::-1]]))
        else:
            raise CausalSimError(
                f"The cells for {names[a]} and {names[b]} are {cells[0]:g} and {cells[1]:g}, which is no edge under "
                f"{convention}: it has {format_list(f'{kind} as {pair}' for pair, kind in kinds.items())}."
            )
    return edges
