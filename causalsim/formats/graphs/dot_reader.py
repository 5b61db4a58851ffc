"""Reader for Graphviz's DOT language, in which the arrowheads determine each edge's kind.

pydot is not used: it parses only 500 edges a second, and refuses valid DOT such as `{a, b}` and `[name=a]`.
"""

import html
import re
from itertools import pairwise, product

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.graphs.attributed import ATTRIBUTE_NAMES, AttributedEdge, Attributes, build_diagram
from causalsim.formats.graphs.dagitty import parse_dagitty, unquote_name
from causalsim.models.diagram import Diagram

START = re.compile(
    r'(?:\s|(?:\#|//)[^\n]*+|/\*(?s:.*?)\*/)*+(?:strict\s++)?(di)?graph(?:\s++[\w.]++|\s*+"[^"\n]*+")?\s*+\{', re.I
)
_TOKEN = re.compile(
    r"""(?:\s++ | (?:\#|//)[^\n]*+ | /\*.*?(?:\*/|\Z))*+
    (?: (?P<edge>->|--) | (?P<dagitty>(?<!=)<-|@)
    | (?P<keyword>(?i:node|edge|graph|subgraph|digraph|strict)(?![\w.]))
    | (?P<name>-?[\d.]++e[-+]\d++ | (?:-(?=[\d.]))?(?:[\w.]|[^\x00-\x7f\s])++
        | "(?:[^"\\]|\\.)*+" | <(?:[^<>]|<[^<>]*+>)*+>)
    | (?P<sign>.) | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_MAX_STYLE_CHARACTERS = 200  # a default style is searched once for each edge


class _DagittySyntaxError(Exception):
    """The text has an edge operator that only DAGitty knows."""


def parse_dot(text: str) -> Diagram:
    header = START.match(text)
    assert header
    try:
        parser = _Parser(text, header.end(), is_directed=bool(header[1]))
        parser.parse_group({"node": {}, "edge": {"dir": "forward" if header[1] else "none"}}, "", 1)
    except _DagittySyntaxError:  # DAGitty accepts DOT's header too
        return parse_dagitty("\n" * header[0].count("\n") + "dag {" + text[header.end() :])
    parser.accept_token(";")
    if parser.kind == "keyword":
        raise CausalSimError("The file holds several graphs; keep only one.")
    if parser.kind != "end":
        raise parser.build_syntax_error()
    blocks: dict[str, list[str]] = {}
    for name, block in parser.block_of.items():
        blocks.setdefault(block, []).append(name)
    return build_diagram(parser.nodes, parser.edges, blocks=blocks, type=parser.comment)


class _Parser:
    """A recursive-descent parser. `kind` and `token` describe its one token of lookahead."""

    def __init__(self, text: str, start: int, *, is_directed: bool) -> None:
        self.text, self.matches = text, _TOKEN.finditer(text, start)
        self.operator = "->" if is_directed else "--"
        self.nodes: dict[str, Attributes] = {}
        self.edges: list[AttributedEdge] = []
        self.block_of: dict[str, str] = {}
        self.comment: str | None = None
        self.kind, self.token, self.offset = "", "", start
        self.consume_token()

    def consume_token(self) -> str:
        token, match = self.token, next(self.matches)
        self.kind = match.lastgroup or ""
        self.token, self.offset = match[self.kind], match.start(self.kind)
        if self.kind == "keyword":
            self.token = self.token.lower()
        elif self.kind == "dagitty":
            raise _DagittySyntaxError
        return token

    def accept_token(self, token: str) -> bool:
        if is_next := self.token == token:
            self.consume_token()
        return is_next

    def build_syntax_error(self) -> CausalSimError:
        if self.kind == "end":
            return CausalSimError("A { in this DOT is never closed.")
        rest = self.text[self.offset : self.offset + 40].partition("\n")[0]
        return build_line_error(self.text.count("\n", 0, self.offset) + 1, f"this is not valid DOT, from {rest!r}.")

    def parse_name(self) -> str:
        parts: list[str] = []
        while not parts or self.accept_token("+"):
            if self.kind != "name":
                raise self.build_syntax_error()
            token = self.consume_token().replace("\\\n", "")
            parts.append(re.sub(r"<[^<>]*+>", "", token[1:-1]) if token[0] == "<" else unquote_name(token))
        return "".join(parts)

    def parse_attributes(self) -> Attributes:
        attributes = {}
        while self.accept_token("["):
            while not self.accept_token("]"):
                key, value = self.parse_name(), self.parse_name() if self.accept_token("=") else "true"
                if key in ATTRIBUTE_NAMES:
                    attributes[key] = html.unescape(value[:_MAX_STYLE_CHARACTERS] if key == "style" else value)
                if self.token in (",", ";"):
                    self.consume_token()
        return attributes

    def parse_group(self, inherited: dict[str, Attributes], group_name: str, depth: int) -> list[str]:
        """Parse the statements through the closing brace, and return their nodes. A default applies to later ones."""
        limits.check_size("levels of braces", depth, limits.DAGITTY_DEPTH)
        defaults = {"node": dict(inherited["node"]), "edge": dict(inherited["edge"]), "graph": {}}
        names: dict[str, None] = {}
        while not self.accept_token("}"):
            if self.token in defaults:
                defaults[self.consume_token()].update(self.parse_attributes())
            elif not self.accept_token(";"):
                names.update((name, None) for operand in self.parse_statement(defaults, depth) for name in operand)
        if group_name.startswith("cluster") and (label := defaults["graph"].get("label")):
            self.block_of.update((name, label) for name in names if name not in self.block_of)
        self.comment = defaults["graph"].get("comment")  # the outermost graph ends last
        return list(names)

    def parse_statement(self, defaults: dict[str, Attributes], depth: int) -> list[list[str]]:
        operands = [self.parse_operand(defaults, depth)]
        while self.kind == "edge":
            if self.consume_token() != self.operator:
                raise CausalSimError(
                    "In DOT, a digraph has only -> and a graph only --. To mix them, use -> with [dir=none]."
                )
            operands.append(self.parse_operand(defaults, depth))
        attributes = self.parse_attributes()
        if len(operands) == 1:
            for name in operands[0]:
                self.nodes[name].update(attributes)
        elif kind := _get_edge_kind(defaults["edge"] | attributes):
            for left, right in pairwise(operands):
                limits.check_size("edges", len(self.edges) + len(left) * len(right), limits.EDGES)
                self.edges += [(a, b, {"kind": kind}) for a, b in product(left, right)]
        return operands

    def parse_operand(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Parse a subgraph or a list of nodes, and return its nodes. An attribute such as `rankdir=LR` has none."""
        group_name = self.parse_name() if self.accept_token("subgraph") and self.kind == "name" else ""
        if self.accept_token("{"):
            return self.parse_group(defaults, group_name, depth + 1)
        names: list[str] = []
        while not names or self.accept_token(","):
            name = self.parse_name()
            if not names and self.accept_token("="):
                defaults["graph"][name] = html.unescape(self.parse_name())
                return []
            while self.accept_token(":"):  # a port
                self.parse_name()
            if name not in self.nodes:
                self.nodes[name] = dict(defaults["node"])
                limits.check_size("nodes", len(self.nodes), limits.NODES)
            names.append(name)
        return names


def _get_edge_kind(edge: Attributes) -> str | None:
    """Return the kind of `edge`, or None for an invisible edge, which only affects the layout."""
    if "invis" in edge.get("style", ""):
        return None
    if edge["dir"] not in ("forward", "back", "both", "none"):
        raise CausalSimError(f"In DOT, dir is forward, back, both or none, not {edge['dir'][:30]!r}.")
    tail = edge.get("arrowtail", "") if edge["dir"] in ("back", "both") else "none"
    head = edge.get("arrowhead", "") if edge["dir"] in ("forward", "both") else "none"
    marks = {"none": "-", "odot": "o"}
    return f"{marks.get(tail, '<')}-{marks.get(head, '>')}"
