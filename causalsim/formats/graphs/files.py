"""Read a graph with format detection, and write it in a named format."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from causalsim import limits
from causalsim.errors import CausalSimError, check_choice
from causalsim.formats.file_io import Source, decode_text, read_bytes, write_text
from causalsim.formats.graphs import dagitty, detection, dot_writer, edge_lists, matrix_files, tetrad
from causalsim.formats.graphs.matrices import CONVENTIONS
from causalsim.formats.unsupported import reject_unsupported_binary
from causalsim.graphs.arguments import GraphLike
from causalsim.graphs.graph import Graph
from causalsim.graphs.notation import quote_name
from causalsim.graphs.types import ALLOWED_KINDS, GraphType, GraphTypeError
from causalsim.models.diagram import Diagram


class Format(NamedTuple):
    """A format's display label and its conventional file suffix."""

    label: str
    suffix: str


FORMATS = {
    "text": Format("Plain text", ".txt"),
    "dagitty": Format("DAGitty code", ".txt"),
    "tetrad": Format("Tetrad text", ".txt"),
    "edges": Format("Edge list", ".csv"),
    "dot": Format("Graphviz DOT", ".dot"),
    "pcalg-cpdag": Format("pcalg matrix (amat.cpdag)", ".csv"),
    "pcalg-pag": Format("pcalg matrix (amat.pag)", ".csv"),
    "causal-learn": Format("causal-learn matrix", ".csv"),
    "benchpress": Format("Benchpress matrix", ".csv"),
    "gcastle": Format("gCastle matrix", ".csv"),
    "weights-from-rows": Format("Weights, row causes column (NOTEARS)", ".csv"),
    "weights-from-columns": Format("Weights, column causes row (LiNGAM)", ".csv"),
}


def parse_diagram(text: str, *, convention: str | None = None, type: GraphType | None = None) -> Diagram:
    """Parse a graph from text, with its roles, weights, blocks and positions.

    Parameters
    ----------
    text
        A graph in any format that `format_graph` writes, in GML or GraphML, or as a model for lavaan, ggdag or bnlearn.
        The format is detected from the content.
    convention
        The meaning of a matrix's cells, as for `to_matrix`. A matrix requires it, and other formats ignore it.
    type
        The graph type: "dag", "admg", "cpdag", "mag" or "pag". It overrides the declared or inferred type.

    Returns
    -------
    Diagram
        The graph and its annotations.

    Raises
    ------
    ConventionNeededError
        If `text` is a matrix and `convention` is None.
    CausalSimError
        If `text` is malformed, ambiguous or too large, or the graph has a directed cycle.

    Examples
    --------
    >>> import causalsim as cs
    >>> diagram = cs.parse_diagram('dag { U [latent] U -> {X Y} X -> Y [beta="0.5"] }')
    >>> diagram.hidden, dict(diagram.weights)
    (('U',), {('X', 'Y'): 0.5})
    """
    if convention is not None:
        check_choice("convention", convention, CONVENTIONS)
    if not isinstance(text, str):
        raise CausalSimError(f"A graph's text must be a string, not a {text.__class__.__name__}.")
    limits.check_size("characters", len(text), limits.GRAPH_FILE_BYTES)
    if "\0" in text:
        raise CausalSimError("This is not plain text. Save the graph as CSV or text, in UTF-8.")
    diagram = detection.detect_and_parse(text, convention)
    graph = diagram.graph
    graph.topological_order()
    return diagram if type in (None, graph.type) else replace(diagram, graph=Graph(graph.edges, graph.nodes, type=type))


def read_diagram(source: Source, *, convention: str | None = None, type: GraphType | None = None) -> Diagram:
    r"""Read a graph file, with its roles, weights, blocks and positions.

    Parameters
    ----------
    source
        A path or a binary file object, in any format that `parse_diagram` accepts.
    convention, type
        As for `parse_diagram`.

    Returns
    -------
    Diagram
        The graph and its annotations.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> dict(cs.read_diagram(BytesIO(b"from;to;weight\nA;B;0,5")).weights)
    {('A', 'B'): 0.5}
    """
    data = read_bytes(source, limits.GRAPH_FILE_BYTES)
    reject_unsupported_binary(data, 'writeLines(as.character(graph), "graph.txt")')
    return parse_diagram(decode_text(data), convention=convention, type=type)


def read_graph(source: Source, *, convention: str | None = None, type: GraphType | None = None) -> Graph:
    r"""Read a graph file, without its annotations.

    Parameters
    ----------
    source
        A path or a binary file object, in any format that `parse_diagram` accepts.
    convention, type
        As for `parse_diagram`.

    Returns
    -------
    Graph
        The graph of `read_diagram`, including any latent nodes.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> print(cs.read_graph(BytesIO(b"A,B\n0,1\n0,0"), convention="pcalg-cpdag"))
    B --> A
    """
    return read_diagram(source, convention=convention, type=type).graph


def format_graph(graph: GraphLike, format: str) -> str:
    """Serialize a graph as text in a named format.

    A matrix that cannot store the graph's type is written only if it reads back with the same meaning, as a CPDAG of
    arrows alone does: it represents exactly one DAG.

    Parameters
    ----------
    graph
        A `Graph`, or a `Diagram` or `Model`, whose roles, weights and blocks are written if the format stores them.
    format
        "text", "dagitty", "tetrad", "edges", "dot", or a matrix convention of `to_matrix`.

    Returns
    -------
    str
        The content of the file.

    Raises
    ------
    CausalSimError
        If the format cannot represent a node name or an edge.
    GraphTypeError
        If the format cannot preserve the graph's type.

    Examples
    --------
    >>> import causalsim as cs
    >>> print(cs.format_graph(cs.Graph.parse("A o-> B"), "dagitty"), end="")
    pag {
    A
    B
    A @-> B
    }
    """
    check_choice("format", format, FORMATS)
    diagram = Diagram.from_graph(graph)
    if format not in CONVENTIONS:
        return _WRITERS[format](diagram)
    try:
        return matrix_files.format_matrix(diagram, format)
    except GraphTypeError:
        if (member := _find_only_member(diagram.graph)) is not None:
            with suppress(GraphTypeError):
                return matrix_files.format_matrix(replace(diagram, graph=member), format)
        raise


def _find_only_member(graph: Graph) -> Graph | None:
    """Return the one DAG or MAG that `graph` represents, or None if it represents several."""
    if not graph.edges or (graph.type in ("admg", "cpdag") and graph.kinds <= ALLOWED_KINDS["dag"]):
        return Graph.build_unchecked(graph.edges, graph.nodes, "dag")
    if graph.type == "pag" and graph.kinds <= ALLOWED_KINDS["mag"]:
        return Graph.build_unchecked(graph.edges, graph.nodes, "mag")
    return None


def write_graph(graph: GraphLike, path: str | os.PathLike[str], format: str) -> None:
    """Write a graph to a file atomically, as UTF-8.

    Parameters
    ----------
    graph, format
        As for `format_graph`.
    path
        The output file. An existing file is replaced.

    Examples
    --------
    >>> import causalsim as cs
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     cs.write_graph(cs.Graph.parse("A --> B"), f"{directory}/graph.txt", "tetrad")
    ...     print(cs.read_graph(f"{directory}/graph.txt"))
    A --> B
    """
    write_text(path, format_graph(graph, format))


def _format_text(diagram: Diagram) -> str:
    # One statement a line, since `A; B` would also be a row of an edge list.
    graph = diagram.graph
    prefix = [] if graph.is_type_implied else [f"{graph.type}:"]
    return "".join(f"{statement}\n" for statement in [*prefix, *map(quote_name, diagram.isolated_nodes), *graph.edges])


_WRITERS: dict[str, Callable[[Diagram], str]] = {
    "text": _format_text,
    "dagitty": dagitty.format_dagitty,
    "tetrad": tetrad.format_tetrad,
    "edges": edge_lists.format_edge_list,
    "dot": dot_writer.format_dot,
}
