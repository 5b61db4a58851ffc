"""Tetrad's text format, which causal-learn prints too."""

import re
from typing import cast

from causalsim.errors import CausalSimError, build_line_error, format_list
from causalsim.formats.graphs.builder import GraphBuilder, infer_mag_type
from causalsim.graphs.notation import EDGE_KINDS, REVERSED_KINDS
from causalsim.graphs.types import ALLOWED_KINDS, GraphType
from causalsim.models.diagram import Diagram

START = re.compile(r"^[^\S\n]*+graph[^\S\n]++nodes[^\S\n]*+:", re.IGNORECASE | re.MULTILINE)
_EDGES = re.compile(r"graph\s++edges\s*+:", re.IGNORECASE)
# After an edge may come its properties, and a bootstrap's frequencies.
_EDGE = re.compile(
    rf"(?:\d++[.)]\s*+)?(\S++)\s++({'|'.join([*EDGE_KINDS, *REVERSED_KINDS])})\s++(\S++)"
    r"((?:\s++(?:dd|pd|nl|pl))*+)(?:\s++\[.*)?",
    re.IGNORECASE,
)
_TYPE = re.compile(rf"Type: ({'|'.join(ALLOWED_KINDS)})")
_INVALID_NAME = re.compile(r"[\s,;]|^[(\[]")


def parse_tetrad(text: str) -> Diagram:
    preamble, body, *extra_graphs = START.split(text, maxsplit=2)
    if extra_graphs:
        raise build_line_error((preamble + body).count("\n") + 1, "a second graph starts here; keep only one.")
    builder, hidden, selected = GraphBuilder(), dict[str, None](), dict[str, None]()
    lines = enumerate(map(str.strip, body.split("\n")), preamble.count("\n") + 1)
    for line, content in lines:
        if _EDGES.fullmatch(content):
            break
        for token in filter(None, map(str.strip, re.split("[;,\t]", content))):
            if token[0] + token[-1] == "[]":
                selected[token := token[1:-1]] = None
            elif token[0] + token[-1] == "()":
                hidden[token := token[1:-1]] = None
            if _INVALID_NAME.search(token):
                raise build_line_error(line, f"expected names without spaces, or 'Graph Edges:', found {token[:30]!r}.")
            builder.add_node(line, token)
    else:
        raise CausalSimError("The line 'Graph Edges:' is missing after the nodes.")
    in_edges = True
    type: GraphType | None = None
    for line, content in lines:
        edge = _EDGE.fullmatch(content)
        if edge and (in_edges or content[0].isdigit()):
            a, b = (token[1:-1] if token[0] + token[-1] in ("()", "[]") else token for token in (edge[1], edge[3]))
            if unknown := [name for name in (a, b) if name not in builder.nodes]:
                raise build_line_error(line, f"{unknown[0][:60]} is not listed under 'Graph Nodes:'.")
            builder.add_edge(line, a, b, edge[2].lower())
            type = "pag" if edge[4] else type  # Tetrad gives properties only to a PAG's edges.
        elif declared := _TYPE.fullmatch(content):
            type = cast(GraphType, declared[1])
        elif content.endswith(":") and not content[0].isdigit():
            in_edges = False  # attributes or triples follow
        elif content and in_edges and not content.startswith("#"):
            raise build_line_error(line, f"expected an edge such as '1. A --> B', found {content[:60]!r}.")
    graph = builder.build_graph(type)
    return Diagram(graph if type or hidden or selected else infer_mag_type(graph), hidden=hidden, selected=selected)


def format_tetrad(diagram: Diagram) -> str:
    graph = diagram.graph
    marked = {name: f"({name})" for name in diagram.hidden} | {name: f"[{name}]" for name in diagram.selected}
    if invalid := [repr(name) for name in graph.nodes if _INVALID_NAME.search(name)]:
        raise CausalSimError(
            f"Tetrad text cannot hold {format_list(invalid)}: "
            "names have no spaces, commas, semicolons or leading bracket."
        )
    nodes = ";".join(marked.get(name, name) for name in graph.nodes)
    edges = "".join(f"{index}. {a} {kind} {b}\n" for index, (a, b, kind) in enumerate(graph.edges, 1))
    is_plain = graph.is_type_implied and graph.type != "admg"
    attributes = "" if is_plain else f"\nGraph Attributes:\nType: {graph.type}\n"
    return f"Graph Nodes:\n{nodes}\n\nGraph Edges:\n{edges}{attributes}"
