"""DAGitty's legacy format: one line per node, an empty line, and then an adjacency list."""

import re
from urllib.parse import unquote

from causalsim.errors import build_line_error
from causalsim.formats.graphs.builder import GraphBuilder
from causalsim.models.diagram import Diagram

_POSITION = r"@(-?\d++(?:\.\d++)?),(-?\d++(?:\.\d++)?)"
_NODE = rf"(\S++)[ \t]++(1|[EOAUS]++)(?:[ \t]++{_POSITION})?"
_NODES = re.compile(rf"\s*+((?:[ \t]*+{_NODE}[ \t]*+(?:\n|\Z))++)(?:[ \t]*+\n|\Z)")
_ROLES = {"E": "exposures", "O": "outcomes", "A": "adjusted", "U": "hidden", "S": "selected"}


def is_legacy_dagitty(text: str) -> bool:
    """Detect the format. Node lines without positions could be edges, so they must declare all nodes and a role."""
    if not (nodes := _NODES.match(text)):
        return False
    tokens, rest = nodes[1].split(), set(text[nodes.end() :].split())
    return "@" in nodes[1] or (bool(rest) and rest <= set(tokens[::2]) and bool({*tokens[1::2]} & {*"1EOU"}))


def parse_legacy_dagitty(text: str) -> Diagram:
    builder, positions, roles = GraphBuilder(), {}, {role: list[str]() for role in _ROLES.values()}
    in_nodes = True
    for line, row in enumerate(map(str.strip, text.split("\n")), 1):
        if not row:
            in_nodes = not builder.nodes
        elif in_nodes and (node := re.fullmatch(_NODE, row)):
            builder.add_node(line, name := unquote(node[1]))
            for letter in _ROLES.keys() & set(node[2]):
                roles[_ROLES[letter]].append(name)
            if node[3]:
                positions[name] = float(node[3]), float(node[4])
        else:
            names = list(map(unquote, re.sub(_POSITION, " ", row).split()))  # an edge's position only bends it
            if unknown := [name for name in names if name not in builder.nodes]:
                raise build_line_error(line, f"{unknown[0][:60]} is not among the nodes above the first empty line.")
            for effect in names[1:]:
                builder.add_edge(line, names[0], effect, "-->")
    return Diagram(builder.build_graph(), positions=positions, **roles)  # type: ignore[arg-type]
