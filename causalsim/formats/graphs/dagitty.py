"""Parser and writer for DAGitty's model code (Textor et al. 2016)."""

import math
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise, product
from typing import NamedTuple

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.graphs.builder import ARROWS, DAGITTY_ARROWS, GraphBuilder, set_once
from causalsim.formats.numbers import parse_number
from causalsim.graphs.graph import Edge, Pair
from causalsim.graphs.roles import Roles
from causalsim.graphs.types import ALLOWED_KINDS, GraphType
from causalsim.models.diagram import Diagram

_HEADERS: dict[GraphType, str] = {"dag": "dag", "admg": "dag", "cpdag": "pdag", "mag": "mag", "pag": "pag"}
_RESERVED = ("graph", "node")
_ROLES = {
    "latent": "hidden",
    "exposure": "exposures",
    "outcome": "outcomes",
    "adjusted": "adjusted",
    "selected": "selected",
}
_FLAGS = {
    word: words[0]
    for words in (
        ("latent", "l", "unobserved", "u", "hidden"),
        ("exposure", "source", "e"),
        ("outcome", "target", "o"),
        ("adjusted", "a"),
        ("selected", "s"),
        ("binary",),
    )
    for word in words
}
_NODE_KEYS = {*_FLAGS.values(), "block", "eps"}
_EDGE_KEYS = {"beta", "loadings"}

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# An `o` is a circle mark only where spaces set the edge apart. If it could also be a node named o, it is `unclear`.
_TOKEN = re.compile(
    rf"""(?P<circle>(?<=\S)[ \t]++o-[>o](?=\s) | <-o(?=[ \t]++[\w"{{]))
    | (?P<unclear>(?<=\S)[ \t]++o-[->o] | --o(?=[ \t]++[\w"{{]))
    | (?P<skip>\s++ | (?:\#|//)[^\n]*+)
    | (?P<header>(?i:dag|mag|pdag|pag)(?:[ \t]++\w++)?\s*+\{{)
    | (?P<setting>bb[ \t]*+=[ \t]*+{_STRING})
    | (?P<edge><-> | <-- | --> | --- | @-> | <-@ | @-@ | --@ | @-- | -> | <- | -- | [→←↔])
    | (?P<name>[\w.]++ | {_STRING})
    | (?P<attributes>\[(?:[^\[\]"]|{_STRING})*+\])
    | (?P<sign>.)""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf'([^\W\d][\w.]*+)(?:\s*+=\s*+({_STRING}|[^\s,;"=]++))?|([^\s,;]++)')
_R_CALL = re.compile(
    r"^[ \t]*+(?:[\w.]++[ \t]*+(?:<-|=)[ \t]*+)?(?:dagitty::)?(?:as\.)?dagitty[ \t]*+\(\s*+(?:x\s*+=\s*+)?(['\"])",
    re.MULTILINE,
)
_HINTS = {
    '"': "Close the quote on the same line.",
    "[": "Close the bracket, and every quote inside it.",
    "]": "Attributes stand between [ and ].",
    "}": "It closes no brace.",
    "edge": "An edge needs a node before it.",
    "attributes": "Attributes follow a node or an edge.",
    "header": "The header comes first and only once; start a title with #.",
    "unclear": "Write a circle mark as @, or put a node named o in double quotes.",
}


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def extract_r_code(text: str) -> str | None:
    """Return the code inside R's `dagitty('...')`, with its line numbers, or None if there is no such call."""
    if not (call := _R_CALL.search(text)):
        return None
    quote, line_offset = call[1], text.count("\n", 0, call.end())
    code = re.compile(rf"((?:[^{quote}\\]|\\.)*+){quote}\s*+[,)]", re.DOTALL).match(text, call.end())
    if not code:
        raise build_line_error(
            line_offset + 1, f"dagitty({quote} must end with {quote}), and any {quote} inside needs a backslash."
        )
    if second := _R_CALL.search(text, code.end()):
        raise build_line_error(text.count("\n", 0, second.start()) + 1, "a second graph starts here; keep only one.")
    return "\n" * line_offset + re.sub(rf"\\([\\{quote}])", r"\1", code[1])


def parse_dagitty(text: str) -> Diagram:
    return _Parser(text).parse_diagram()


def _tokenize(text: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        kind, lexeme = match.lastgroup or "", match.group()
        if kind not in ("skip", "setting"):
            yield _Token("edge" if kind == "circle" else kind, lexeme.strip(), line)
        line += lexeme.count("\n")
    yield _Token("end", "", line)


def _build_syntax_error(token: _Token) -> CausalSimError:
    default_hint = f"Edges are {' '.join(DAGITTY_ARROWS.values())}, and names with spaces or signs go in double quotes."
    return build_line_error(
        token.line, f"unexpected {token.text[:30]!r}. {_HINTS.get(token.kind) or _HINTS.get(token.text, default_hint)}"
    )


class _Parser:
    """A recursive-descent parser with one token of lookahead."""

    def __init__(self, text: str) -> None:
        self.tokens = _tokenize(text)
        self.lookahead = next(self.tokens)
        self.builder = GraphBuilder()
        self.roles: dict[str, set[str]] = {flag: set() for flag in _ROLES}
        self.positions: dict[str, tuple[float, float]] = {}
        self.block_of: dict[str, str] = {}
        self.noise: dict[str, float] = {}
        self.binary: set[str] = set()
        self.thresholds: dict[str, float] = {}
        self.shared_weights: dict[Pair, tuple[float, float]] = {}
        self.unknown_flags: set[str] = set()
        self.expanded_size = 0

    def parse_diagram(self) -> Diagram:
        header = ""
        if self.lookahead.kind == "header":
            header = self.lookahead.text.lower()
            self.parse_group(self.consume_token(), 1)
            while self.lookahead.text == ";":
                self.consume_token()
            if self.lookahead.kind != "end":
                raise build_line_error(
                    self.lookahead.line, f"{self.lookahead.text[:30]!r} stands after the graph's closing brace."
                )
        else:
            self.parse_statements(0)
            if self.lookahead.kind != "end":
                raise _build_syntax_error(self.lookahead)
        graph = self.builder.build_graph(_infer_header_type(header, {edge[3] for edge in self.builder.edges}))
        blocks: dict[str, list[str]] = {}
        for name, block in self.block_of.items():
            blocks.setdefault(block, []).append(name)
        roles = {role: tuple(v for v in graph.nodes if v in self.roles[flag]) for flag, role in _ROLES.items()}
        return Diagram(
            graph,
            positions=self.positions,
            blocks=blocks,
            weights=self.builder.weights,
            noise_variance=self.noise,
            binary={name: self.thresholds.get(name, 0.0) for name in graph.nodes if name in self.binary},
            shared_weights=self.shared_weights,
            roles=Roles(**roles),
        )

    def consume_token(self) -> _Token:
        token, self.lookahead = self.lookahead, next(self.tokens, self.lookahead)
        return token

    def parse_statements(self, depth: int) -> dict[str, None]:
        """Parse up to a closing brace or the end of the input, and return the names of all nodes mentioned."""
        names: dict[str, None] = {}
        previous = None
        while self.lookahead.kind != "end" and self.lookahead.text != "}":
            if self.lookahead.text == ";":
                self.consume_token()
                previous = None
                continue
            line, operands = self.lookahead.line, self.parse_statement(depth)
            names.update((name, None) for operand in operands for name in operand)
            # Without DAGitty's header, `blood pressure -> Y` more likely means one name than a lone node.
            if not depth and previous == (line, len(operands) > 1):
                raise build_line_error(line, 'Put a name with spaces in double quotes, or ";" between two statements.')
            previous = line, len(operands) == 1
        return names

    def parse_group(self, brace: _Token, depth: int) -> list[str]:
        if depth > limits.DAGITTY_DEPTH:
            raise build_line_error(brace.line, f"braces are nested more than {limits.DAGITTY_DEPTH} deep.")
        names = self.parse_statements(depth)
        if self.consume_token().text != "}":
            raise build_line_error(brace.line, "this { is never closed.")
        return list(names)

    def parse_operand(self, depth: int) -> list[str]:
        token = self.consume_token()
        if token.text == "{":
            return self.parse_group(token, depth + 1)
        if token.kind != "name":
            raise _build_syntax_error(token)
        if token.text in _RESERVED:
            if token.text == "graph" and self.lookahead.kind == "attributes" and "bb" in self.parse_attributes():
                return []
            raise build_line_error(token.line, f"{token.text} is a reserved word; as a name it goes in double quotes.")
        self.builder.add_node(token.line, name := unquote_name(token.text))
        return [name]

    def parse_statement(self, depth: int) -> list[list[str]]:
        operands, arrows = [self.parse_operand(depth)], []
        while self.lookahead.kind == "edge":
            arrows.append(arrow := self.consume_token())
            if self.lookahead.kind in ("end", "edge", "attributes") or self.lookahead.text in ("}", ";"):
                raise build_line_error(arrow.line, f"{arrow.text} needs a node after it.")
            operands.append(self.parse_operand(depth))
        line = self.lookahead.line
        attributes = self.parse_attributes() if self.lookahead.kind == "attributes" else {}
        if misplaced := sorted(attributes.keys() & (_NODE_KEYS if arrows else _EDGE_KEYS)):
            raise build_line_error(line, f"{misplaced[0]} belongs on {'a node' if arrows else 'an edge'}.")
        weight = _parse_finite_number(line, "beta", attributes["beta"]) if "beta" in attributes else None
        for arrow, (left, right) in zip(arrows, pairwise(operands), strict=True):
            if not (left and right):
                raise build_line_error(arrow.line, f"{arrow.text} needs a node on each side.")
            self.check_expansion(arrow.line, left, right)
            kind = ARROWS[arrow.text]
            if "loadings" in attributes and kind != "<->":
                raise build_line_error(line, "loadings belong on a <-> edge.")
            shared = _parse_shared_weights(line, weight, attributes.get("loadings")) if kind == "<->" else None
            for a, b in product(left, right):
                self.builder.add_edge(arrow.line, a, b, kind, None if shared else weight)
                if shared:
                    # Only loadings distinguish the two endpoints.
                    ends = shared[::-1] if a > b and "loadings" in attributes else shared
                    set_once(self.shared_weights, (min(a, b), max(a, b)), ends, line, f"the weight of {a} <-> {b}")
        if not arrows:
            for key in filter({*_NODE_KEYS, "pos", "threshold"}.__contains__, attributes):
                self.check_expansion(line, operands[0], [attributes[key]])
                self.set_node_attribute(line, operands[0], key, attributes[key])
        return operands

    def check_expansion(self, line: int, left: list[str], right: list[str]) -> None:
        """Add the size of the product of `left` and `right` to the total, and check its limit before any expansion."""
        if (count := len(left) * len(right)) > 1:
            self.expanded_size += 10 * count + len(right) * sum(map(len, left)) + len(left) * sum(map(len, right))
            description = f"characters in the groups up to line {line}, written out"
            limits.check_size(description, self.expanded_size, limits.DAGITTY_GROUP_CHARACTERS)

    def set_node_attribute(self, line: int, names: list[str], key: str, value: str) -> None:
        if key in _ROLES:
            self.roles[key].update(names)
        elif key == "binary":
            self.binary.update(names)
        elif key == "threshold":
            threshold = _parse_finite_number(line, key, value)
            for name in names:
                set_once(self.thresholds, name, threshold, line, f"the threshold of {name}")
        elif key == "pos":
            self.positions.update(dict.fromkeys(names, _parse_number_pair(line, key, value)))
        elif key == "block":
            if not value.strip():
                raise build_line_error(line, 'block needs a name, as in block="B1".')
            for name in names:
                set_once(self.block_of, name, value, line, f"the block of {name}")
        elif key == "eps":
            if (variance := _parse_finite_number(line, key, value)) < 0:
                raise build_line_error(line, f"eps, the noise, is a variance, so it cannot be {variance!r}.")
            for name in names:
                set_once(self.noise, name, variance, line, f"the noise of {name}")

    def parse_attributes(self) -> dict[str, str]:
        _, text, line = self.consume_token()
        attributes: dict[str, str] = {}
        for match in _ATTRIBUTE.finditer(text[1:-1]):
            if match[3]:
                raise build_line_error(
                    line, f'unexpected {match[3][:30]!r}. Write attributes as in [latent,pos="1,2"].'
                )
            key, value = match[1].lower(), unquote_name(match[2] or "")
            if key in _FLAGS:
                if value.lower() not in ("", "1", "true"):
                    raise build_line_error(line, f"{key} takes no value; write it alone or leave it out.")
                key, value = _FLAGS[key], ""
            elif match[2] is None and len(key) < 12 and key not in self.unknown_flags:
                # Other tools' attributes pass, but a mistyped `latent` would change the model.
                if suggestions := get_close_matches(key, _FLAGS, 1, 0.8):
                    raise build_line_error(line, f"{key} is not a flag. Did you mean {suggestions[0]}?")
                self.unknown_flags.add(key)
                limits.check_size(
                    f"unknown flags by line {line}", len(self.unknown_flags), limits.DAGITTY_UNKNOWN_FLAGS
                )
            set_once(attributes, "eps" if key == "noise" else key, value, line, key)
        return attributes


def _infer_header_type(header: str, kinds: set[str]) -> GraphType | None:
    """Return the declared type, or None to infer it: DAGitty allows any edge in `dag`, and `<->` in `pdag`."""
    if header.rstrip("{").split() == ["dag", "admg"]:
        return "admg" if kinds <= ALLOWED_KINDS["admg"] else None
    if header.startswith("pdag"):
        return "cpdag" if kinds <= ALLOWED_KINDS["cpdag"] else None
    return "mag" if header.startswith("mag") else "pag" if header.startswith("pag") else None


def _compute_equal_loadings(beta: float) -> tuple[float, float]:
    """Return the two loadings of the unit-variance latent cause that DAGitty's `simulateSEM` gives a `<->` edge."""
    root = math.sqrt(abs(beta))
    return root, math.copysign(root, beta)


def _parse_shared_weights(line: int, beta: float | None, loadings: str | None) -> tuple[float, float] | None:
    if loadings is None:
        return None if beta is None else _compute_equal_loadings(beta)
    first, second = _parse_number_pair(line, "loadings", loadings)
    if beta is not None and not math.isclose(beta, first * second):
        raise build_line_error(
            line, f"beta must be the product of the loadings, {first * second!r}. Delete one of the two."
        )
    return first, second


def _parse_number_pair(line: int, key: str, value: str) -> tuple[float, float]:
    if value.count(",") != 1:
        raise build_line_error(line, f'{key} must be two numbers, as in {key}="1.5,2", not {value[:30]!r}.')
    first, second = (_parse_finite_number(line, key, text) for text in value.split(","))
    return first, second


def _parse_finite_number(line: int, key: str, text: str) -> float:
    if (value := parse_number(text)) is None:
        raise build_line_error(line, f"{key} needs a finite number, not {text[:30]!r}.")
    return value


def unquote_name(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text.startswith('"') else text


def quote_name(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def format_dagitty(diagram: Diagram) -> str:
    graph = diagram.graph
    identifiers = {
        v: v if re.fullmatch("[0-9a-zA-Z_.]+", v) and v.lower() not in _RESERVED else quote_name(v) for v in graph.nodes
    }
    roles = {flag: set(getattr(diagram.roles, role)) for flag, role in _ROLES.items()}
    block_of = {name: block for block, names in diagram.blocks.items() for name in names}
    lines = []
    for name, identifier in identifiers.items():
        attributes = [flag for flag, names in roles.items() if name in names]
        if name in diagram.binary:
            attributes += ["binary", *[f'threshold="{diagram.binary[name]!r}"'] * bool(diagram.binary[name])]
        if name in block_of:
            attributes.append(f"block={quote_name(block_of[name])}")
        if name in diagram.noise_variance:
            attributes.append(f'eps="{float(diagram.noise_variance[name])!r}"')
        if name in diagram.positions:
            attributes.append('pos="{!r},{!r}"'.format(*map(float, diagram.positions[name])))
        lines.append(f"{identifier} [{','.join(attributes)}]" if attributes else identifier)
    for edge in graph.edges:
        arrow = f"{identifiers[edge.source]} {DAGITTY_ARROWS[edge.kind]} {identifiers[edge.target]}"
        lines.append(arrow + _format_edge_attributes(diagram, edge))
    # An ADMG without `<->` would be read as a DAG, so its type goes in DAGitty's optional graph name.
    header = "dag admg" if graph.type == "admg" and not graph.is_type_implied else _HEADERS[graph.type]
    return "\n".join([f"{header} {{", *lines, "}\n"])


def _format_edge_attributes(diagram: Diagram, edge: Edge) -> str:
    if edge.kind == "<->" and edge.pair in diagram.shared_weights:
        first, second = map(float, diagram.shared_weights[edge.pair])
        beta = float(f"{first * second:.15g}")  # without the error of squaring a root
        loadings = "" if _compute_equal_loadings(beta) == (first, second) else f',loadings="{first!r},{second!r}"'
        return f' [beta="{beta!r}"{loadings}]'
    weight = diagram.get_weight(edge)
    return "" if weight is None else f' [beta="{weight!r}"]'
