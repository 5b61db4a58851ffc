"""Readers for R model syntax: the formulas of lavaan and of ggdag's `dagify`, and bnlearn's model strings."""

import re
from collections.abc import Iterator
from itertools import product

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.graphs.builder import GraphBuilder
from causalsim.formats.graphs.lavaan import LavaanModel
from causalsim.formats.numbers import parse_number
from causalsim.models.diagram import Diagram

_NAME = r"(?:[^\W\d][\w.]*+|`[^`\n]++`)"
_ASSIGNMENT = r"[\w.]++[ \t]*+(?:<-|=)[ \t]*+"
LAVAAN = re.compile(rf"^[ \t]*+(?:{_ASSIGNMENT}['\"][ \t]*+)?{_NAME}(?:[ \t]*+\+[ \t]*+{_NAME})*+[ \t]*+[=<]?~", re.M)
DAGIFY = re.compile(rf"^[ \t]*+(?:{_ASSIGNMENT})?(?:ggdag::)?dagify[ \t]*+\(", re.MULTILINE)
BNLEARN = re.compile(
    rf"(?:\s|\#.*+)*+(?!\"[^\"\]]*+\]\"\s*+\Z)"  # not one quoted name
    rf"(?:\[1\] (?=\")|{_ASSIGNMENT})?(?:(?:bnlearn::)?model2network\(\s*+)?['\"]?"
    r"((?:\[(?=[^\[\]]*?(?:[^\W\d]|\|))[^\[\]\n,=\"]++\]\s*+|\[\d++\]\s*+)++)['\"]?\s*+\)?\s*+\Z"
)
_QUOTED_MODEL = re.compile(rf"^[ \t]*+{_ASSIGNMENT}(['\"])((?s:.*?))\1", re.MULTILINE)
# Single quotes may hold a whole model of lavaan, comments and all.
_LAVAAN_COMMENT = re.compile(r"""("[^"\n]*+"|`[^`\n]*+`)|[#!].*""")
_R_COMMENT = re.compile(r"""("[^"\n]*+"|'[^'\n]*+'|`[^`\n]*+`)|#.*""")
_OPERATOR = re.compile(r"(=~|<~|~\*~|~\s*+~|~|:=|==|<|>|\|)")
_TERM = re.compile(rf"((?:[^*?]++[*?])*+)\s*+({_NAME}|[01])")
_ROLES = {"exposure": "exposures", "outcome": "outcomes", "latent": "hidden"}


def parse_lavaan(text: str) -> Diagram:
    text, lavaan_model = _strip_comments(text, _LAVAAN_COMMENT), LavaanModel()
    if model := _QUOTED_MODEL.search(text):
        if LAVAAN.search(code := text[: model.start()] + text[model.end() :]):
            raise CausalSimError("The text holds several models; keep only one.")
        lavaan_model.add_r_code(code)
        text = "\n" * text.count("\n", 0, model.start(2)) + model[2]
    statements: list[tuple[int, list[str]]] = []
    for line, row in enumerate(text.split("\n"), 1):
        for part in filter(None, map(str.strip, row.split(";"))):
            if statements and (part[0] == "+" or statements[-1][1][-1][-1] in "+~*"):
                statements[-1][1].append(part)
            else:
                statements.append((line, [part]))
    term_count = 0
    for line, parts in statements:
        if block := re.match(r"(group|level|block|class)\s*+:(?!=)", parts[0]):
            raise build_line_error(line, f"lavaan's {block[1]}: blocks are not supported; keep the model of one.")
        left, operator, right = _split_formula(line, " ".join(parts))
        if not _has_terms(operator):
            lavaan_model.add_statement(line, left, operator, right)
            continue
        targets, terms = _parse_terms(line, left), _parse_terms(line, right)
        limits.check_size("edges", term_count := term_count + len(targets) * len(terms), limits.EDGES)
        for (a, left_modifiers), (b, modifiers) in product(targets, terms):
            _add_nodes(lavaan_model.builder, line, a, b)
            lavaan_model.add_unsupported_modifiers(line, left_modifiers)
            lavaan_model.add_term(line, a, operator, b, modifiers)
    return lavaan_model.build_diagram()


def parse_dagify(text: str) -> Diagram:
    call, *extra_calls = DAGIFY.finditer(text := _strip_comments(text, _R_COMMENT))
    if extra_calls:
        raise CausalSimError("The text holds several graphs; keep only one.")
    builder, roles = GraphBuilder(), dict[str, list[str]]()
    for line, argument in _split_arguments(text, call.end()):
        if not (named := re.match(r"([\w.]++)\s*+=(?!~)", argument)):
            if re.search(rf"(?<![\w.]){_NAME}\s*+\*", argument):  # lavaan would take that name for a label
                raise build_line_error(line, f"dagify joins causes with +, not with * as in {argument[:40]!r}.")
            _add_formula(builder, line, argument)
        elif named[1] in _ROLES:
            roles[_ROLES[named[1]]] = re.findall(r"""["']([^"']++)["']""", argument)
            if not roles[_ROLES[named[1]]] and not argument.endswith("NULL"):
                raise build_line_error(line, f"{named[1]} needs names in quotes.")
    if unknown := [name for names in roles.values() for name in names if name not in builder.nodes]:
        raise CausalSimError(f"{unknown[0][:60]} is given a role, but is in no formula.")
    return Diagram(builder.build_graph(), weights=builder.weights, **roles)  # type: ignore[arg-type]


def parse_bnlearn(text: str) -> Diagram:
    limits.check_size("nodes", text.count("]"), limits.NODES + 1)  # R prints [1] before a string
    model, builder = BNLEARN.match(text), GraphBuilder()
    assert model
    line = text.count("\n", 0, model.start(1)) + 1
    families = [family.partition("|") for family in re.findall(r"\[(.*?)\]", model[1])]
    for child, _, _ in families:
        builder.add_node(line, child.strip())
    for child, separator, parents in families:
        for parent in map(str.strip, parents.split(":") if separator else ()):
            if parent not in builder.nodes:
                raise build_line_error(
                    line, f"the parent {parent[:60]!r} has no brackets of its own in this model string."
                )
            builder.add_edge(line, parent, child.strip(), "-->")
    return Diagram(builder.build_graph())


def _strip_comments(text: str, comment: re.Pattern[str]) -> str:
    limits.check_size("characters of formulas", len(text), limits.MARKUP_CHARACTERS)
    return comment.sub(r"\1", text)


def _split_arguments(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each argument of the call whose parenthesis opens just before `start`."""
    depth, line = 1, text.count("\n", 0, start) + 1
    for token in re.compile(r""""[^"]*+"|'[^']*+'|`[^`]*+`|[(),]""").finditer(text, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth or (depth, token[0]) == (1, ","):
            if (argument := text[start : token.start()]).strip():
                yield line + argument.removesuffix(argument.lstrip()).count("\n"), argument.strip()
            start, line = token.end(), line + argument.count("\n")
        if not depth:
            return
    raise build_line_error(line, "the bracket after dagify is never closed.")


def _split_formula(line: int, formula: str) -> tuple[str, str, str]:
    """Return the left side, the operator and the right side of `formula`."""
    left, *rest = _OPERATOR.split(formula, maxsplit=1)
    if not rest:
        raise build_line_error(line, f"expected a formula such as y ~ a + b, found {formula[:40]!r}.")
    if not _has_terms(rest[0]) and ("~" in rest[1] or re.search("->|<-", formula)):
        raise build_line_error(line, f"{formula[:40]!r} is not a formula of lavaan.")
    return left, rest[0], rest[1]


def _has_terms(operator: str) -> bool:
    """Return whether `operator` joins variables, unlike a definition, a constraint, a threshold or a scale."""
    return "~" in operator and operator != "~*~"


def _add_nodes(builder: GraphBuilder, line: int, left: str, right: str) -> None:
    for name in (left,) if right in ("0", "1") else (left, right):  # 1 is an intercept
        builder.add_node(line, name)


def _add_formula(builder: GraphBuilder, line: int, formula: str) -> None:
    """Add the nodes and edges of a `formula` of dagify to `builder`."""
    left, operator, right = _split_formula(line, formula)
    if not _has_terms(operator):
        return
    kind = {"~": "<--", "<~": "<--", "=~": "-->"}.get(operator, "<->")
    targets, terms = _parse_terms(line, left), _parse_terms(line, right)
    limits.check_size("edges", len(builder.edges) + len(targets) * len(terms), limits.EDGES)
    for (a, _), (b, modifiers) in product(targets, terms):
        _add_nodes(builder, line, a, b)
        weight = parse_number(modifiers.partition("*")[0].strip(" ()"))
        if b not in ("0", "1") and weight != 0 and (a != b or kind != "<->"):
            builder.add_edge(line, a, b, kind, None if kind == "<->" else weight)


def _parse_terms(line: int, side: str) -> list[tuple[str, str]]:
    """Return the variable name and the modifiers, such as `0.5*`, of each term on one `side` of a formula."""
    terms = []
    for term in map(str.strip, re.split(r"(?<!\de)\+", side)):
        if not (match := _TERM.fullmatch(term)):
            raise build_line_error(line, f"expected one variable, as in x or 0.5*x, found {term[:40]!r}.")
        terms.append((match[2].strip("`"), match[1]))
    return terms
