"""Edge lists: a cause and an effect in each row, optionally with an edge kind and a weight."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple, cast

from causalsim.errors import build_line_error
from causalsim.formats.delimited import Row, escape_cell, quote_cell, unescape_cell
from causalsim.formats.graphs.builder import ARROWS, GraphBuilder
from causalsim.formats.numbers import parse_number
from causalsim.graphs.types import ALLOWED_KINDS, GraphType
from causalsim.models.diagram import Diagram

_CAUSE_HEADERS = {"from", "source", "cause", "parent", "src", "origin", "tail", "node1"}
_EFFECT_HEADERS = {"to", "target", "effect", "child", "dst", "dest", "destination", "head", "node2"}
_ATTRIBUTE_HEADERS = {"kind", "type", "edge", "edgetype", "interaction", "weight", "beta", "coefficient"}
_KINDS = ARROWS | {"directed": "-->", "undirected": "---", "bidirected": "<->"}
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_BRACKETED = re.compile(r"(?<=.)(?:\([^()]*+\)|\[[^\[\]]*+\])")
_CODE = re.compile(r"[=~{}()\[\]|→←]|[:!?]$|^[-+*/<>.]++$")
_ADD_HEADER = "put the header from,to directly above the edges"


class _Columns(NamedTuple):
    cause: int
    effect: int
    attributes: list[int]
    width: int
    graph_type: int | None = None


def _parse_header(cells: list[str]) -> _Columns | None:
    """Return the column indices that the header `cells` names, or None if the row is not a header."""
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    causes, effects = (
        [index for index, word in enumerate(words) if word in names or word.removesuffix("node") in names]
        for names in (_CAUSE_HEADERS, _EFFECT_HEADERS)
    )
    if not (causes and effects) or any(cell in ARROWS for cell in cells):
        return None
    cause, effect = causes[0], effects[0]
    graph_type = words.index("graphtype") if "graphtype" in words else None
    others = [index for index in range(min(cause, effect), len(words)) if index not in (cause, effect, graph_type)]
    named = [index for index, word in enumerate(words) if word in _ATTRIBUTE_HEADERS]
    return _Columns(cause, effect, named or others, len(words), graph_type)


def find_header(rows: list[Row]) -> int | None:
    """Return the index of the header in `rows`, which title rows may precede, or None."""
    return next((index for index, row in enumerate(rows[:20]) if _parse_header(row.cells)), None)


def parse_edge_rows(rows: list[Row]) -> Diagram:
    start = find_header(rows)
    if start is None:
        _validate_headerless_rows(rows)
        header, columns = None, None
    else:
        header, columns = rows[start], _parse_header(rows[start].cells)
        for row in rows[:start]:
            if len(row.cells) in (2, 3) and not row.text.lstrip().startswith("#"):
                raise build_line_error(row.line, f"this may be a title or an edge. Delete it, or {_ADD_HEADER}.")
        rows = rows[start + 1 :]
    has_decimal_comma = any(
        "," in cell and parse_number(cell) is not None and not _THOUSANDS.fullmatch(cell)
        for row in rows
        for cell in row.cells[2:]
    )
    builder = GraphBuilder()
    rows = [row for row in rows if not header or row.cells != header.cells]  # concatenated files repeat it
    if header and not rows:
        raise build_line_error(header.line, "there are no edges below this header.")
    for row in rows:
        _add_row(builder, row, columns or _infer_columns(row), has_decimal_comma)
    _validate_letter_case(rows, builder.nodes)
    return Diagram(builder.build_graph(_parse_graph_type(rows, columns)), weights=builder.weights)


def _find_case_variants(names: Collection[str]) -> set[str]:
    """Return the `names` that differ from another one in letter case only."""
    counts = Counter(name.casefold() for name in names)
    return {name for name in names if counts[name.casefold()] > 1}


def _validate_letter_case(rows: list[Row], names: Collection[str]) -> None:
    """Reject `Rain` beside `rain`, which is usually a typing error, unless they are quoted."""
    variants = _find_case_variants(names)
    for line, cells, text in rows if variants else ():
        for name in filter(variants.__contains__, cells):
            if quote_cell(name) not in text:
                other = min(other for other in variants - {name} if other.casefold() == name.casefold())
                raise build_line_error(
                    line,
                    f"{name[:60]!r} and {other[:60]!r} differ only in letter case. "
                    "Spell them alike or, if they are two nodes, put both in double quotes.",
                )


def _parse_graph_type(rows: list[Row], columns: _Columns | None) -> GraphType | None:
    if columns is None or (index := columns.graph_type) is None:
        return None
    declared = ""
    for line, cells, _ in rows:
        word = cells[index].lower() if index < len(cells) else ""
        declared = declared or word
        if word and (word not in ALLOWED_KINDS or word != declared):
            raise build_line_error(
                line, f"graph_type must be the same in each row, and one of {', '.join(ALLOWED_KINDS)}."
            )
    return cast(GraphType, declared) or None


def _validate_headerless_rows(rows: list[Row]) -> None:
    """Reject a title, an unknown header, numeric data or code, which would otherwise be read as node names."""
    first, rest = rows[0], rows[1:]
    if rest and len(first.cells) == 1:
        raise build_line_error(
            first.line, f"{first.cells[0][:60]!r} may be a title or a node. Delete it, or {_ADD_HEADER}."
        )
    words = set(map(str.lower, first.cells))
    if words & _ATTRIBUTE_HEADERS and words & (_CAUSE_HEADERS | _EFFECT_HEADERS):
        raise build_line_error(
            first.line, f"this looks like a header that lacks a column. To list edges, {_ADD_HEADER}."
        )
    is_named = all(parse_number(cell) is None for cell in first.cells)
    if rest and is_named and all(parse_number(cell) is not None for row in rest for cell in row.cells[:2]):
        raise build_line_error(
            first.line, f"names above numbers suggest data, not a graph. For an edge list, {_ADD_HEADER}."
        )
    for line, cells, text in rows:
        for name in cells[:2]:
            if not name.isdecimal() and parse_number(name) is not None:
                raise build_line_error(
                    line, f"{name[:30]} suggests data, not a graph. For an edge list, {_ADD_HEADER}."
                )
            if name not in ARROWS and _CODE.search(_BRACKETED.sub("x", name)) and f'"{name}"' not in text:
                raise build_line_error(
                    line, f"{name[:30]!r} looks like code or prose. For an edge list, {_ADD_HEADER}."
                )
    may_be_header = is_named and not words & _KINDS.keys()
    if rest and may_be_header and not {*first.cells} & {cell for row in rest for cell in row.cells}:
        raise build_line_error(
            first.line,
            f"{first.text.strip()[:60]!r} may be a header or an edge, since its names appear nowhere else. "
            f"If it is a header, change it to from,to. If not, {_ADD_HEADER}.",
        )


def _infer_columns(row: Row) -> _Columns:
    is_infix = len(row.cells) == 3 and row.cells[1].lower() in ARROWS
    columns = _Columns(0, 2, [1], 3) if is_infix else _Columns(0, 1, [2], 3)
    if any(cell in ARROWS for cell in row.cells[: columns.effect + 1 : columns.effect]):
        raise build_line_error(row.line, "an edge needs a node on each side.")
    return columns


def _add_row(builder: GraphBuilder, row: Row, columns: _Columns, has_decimal_comma: bool) -> None:
    line, cells, text = row
    if text.lstrip().startswith("# "):
        raise build_line_error(line, "this may be a comment or an edge. Delete it, or put the name in double quotes.")
    if len(cells) > columns.width:
        raise build_line_error(
            line,
            f"expected at most {columns.width} cells of an edge list, found {len(cells)}. "
            "A name or number that holds the separator goes in double quotes.",
        )
    if cells == [text.strip()] and re.search(r"[\s,;|]", cells[0]):
        raise build_line_error(
            line, f"{cells[0][:60]!r} lacks the other rows' separator. Put a lone node in double quotes."
        )
    # A header may be far wider than its rows.
    present = columns.attributes[: bisect_left(columns.attributes, len(cells))]
    cause, effect, *attributes = (
        unescape_cell(cells[index]) if index < len(cells) else "" for index in (columns.cause, columns.effect, *present)
    )
    attributes = [cell for cell in attributes if cell.upper() not in ("", "NA")]
    if cause and effect:
        kind, weight = _parse_kind_and_weight(line, attributes, has_decimal_comma)
        if weight == 0:
            builder.add_node(line, cause)
            builder.add_node(line, effect)
        else:
            builder.add_edge(line, cause, effect, kind, weight)
    elif attributes or not (cause or effect or columns.graph_type == len(cells) - 1):
        raise build_line_error(line, "an edge needs both a cause and an effect.")
    elif cause or effect:
        builder.add_node(line, cause or effect)


def _parse_kind_and_weight(line: int, cells: list[str], has_decimal_comma: bool) -> tuple[str, float | None]:
    kind = weight = None
    for cell in cells:
        if kind is None and cell.lower() in _KINDS:
            kind = _KINDS[cell.lower()]
        elif weight is not None or (weight := parse_number(cell)) is None:
            raise build_line_error(
                line,
                f"expected one weight or one edge kind such as -->, found {cell[:30]!r}. "
                "Name the columns from, to, kind and weight, and put names with spaces in double quotes.",
            )
        elif _THOUSANDS.fullmatch(cell) and not has_decimal_comma:
            raise build_line_error(
                line, f"{cell} may be {cell.replace(',', '.')} or {cell.replace(',', '')}; write which."
            )
    return kind or "-->", weight


def format_edge_list(diagram: Diagram) -> str:
    graph = diagram.graph
    if not graph.nodes:  # a header alone is refused
        return f"from,to,graph_type\n,,{graph.type}\n"
    cells = {name: escape_cell(name) for name in graph.nodes}
    cells |= {name: quote_cell(name) for name in _find_case_variants(graph.nodes) if cells[name] == name}
    isolated = [cells[name] for name in diagram.isolated_nodes]
    columns = {"from": [cells[edge.source] for edge in graph.edges], "to": [cells[edge.target] for edge in graph.edges]}
    if graph.type != "dag" or ("from", "to") in graph.pairs:  # that edge alone would look like the header
        columns["kind"] = [escape_cell(edge.kind) for edge in graph.edges]
    if diagram.weights:
        columns["weight"] = ["" if weight is None else repr(weight) for weight in map(diagram.get_weight, graph.edges)]
    rows = [
        list(columns),
        *zip(*columns.values(), strict=True),
        *([cell] + [""] * (len(columns) - 1) for cell in isolated),
    ]
    if not graph.is_type_implied:
        rows = [[*row, graph.type if index else "graph_type"] for index, row in enumerate(rows)]
    return "".join(",".join(row) + "\n" for row in rows)
