"""Adjacency matrices as delimited text, with an optional header and optional row names."""

from collections import Counter
from itertools import dropwhile

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.delimited import Row, escape_cell, unescape_cell
from causalsim.formats.graphs.matrices import (
    CONVENTIONS,
    TYPE_LABELS,
    ConventionNeededError,
    build_matrix_diagram,
    infer_matrix_type,
    to_matrix,
)
from causalsim.formats.numbers import parse_number
from causalsim.graphs.types import GraphTypeError, format_type
from causalsim.models.diagram import Diagram

_NAMED_VALUES = {"true": 1.0, "false": 0.0, "nan": np.nan}


def _parse_cell(cell: str) -> float | None:
    return _NAMED_VALUES.get(cell.lower(), parse_number(cell))


def is_matrix(rows: list[Row], *, has_convention: bool, has_edge_header: bool) -> bool:
    """Return whether `rows` are a matrix, as opposed to an edge list, whose nodes may also be numbers."""
    cells = [cell for row in (rows[1:] or rows)[-5:] for cell in row.cells[1:10] or row.cells]
    if 2 * sum(_parse_cell(cell) is not None for cell in cells) <= len(cells):
        return False
    if not has_edge_header and (
        has_convention or sum(_parse_cell(cell) is not None for cell in rows[-1].cells[:10]) > 3
    ):
        return True
    try:
        table = _parse_frame(rows)
    except CausalSimError:
        return False
    # A matrix too may have nodes named source and target, so under such a header the diagonal decides.
    if not table.to_numpy().diagonal().any():
        return len(table) > 1 or not rows[0].cells[0]
    return not has_edge_header and len(rows) > len(table) > 2


def parse_matrix(rows: list[Row], convention: str | None) -> Diagram:
    if convention is None:
        if len(rows) > max(len(row.cells) for row in rows) + 10:
            raise CausalSimError("This looks like a table of data, not a graph: it has far more rows than columns.")
        raise ConventionNeededError(
            "This looks like a matrix, and tools disagree on what its cells mean. "
            f"Name its convention: {', '.join(CONVENTIONS)}."
        )
    return build_matrix_diagram(_parse_frame(rows), convention)


def _parse_frame(rows: list[Row]) -> pd.DataFrame:
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    if width > 1:  # titles and comments
        rows = list(dropwhile(lambda row: len(row.cells) == 1 or row.text.startswith("# "), rows)) or rows
    first = rows[0].cells
    # R's write.table leaves out the corner cell, and write.csv leaves it empty.
    has_corner = len(first) == width and (first[0] in ("", *TYPE_LABELS) or _parse_cell(rows[-1].cells[0]) is None)
    has_labels = width > 1 and (has_corner or len(first) == width - 1)
    size = width - has_labels
    limits.check_size("nodes", size, limits.NODES)
    has_header = len(rows) > size or all(_parse_cell(cell) is None for cell in first)
    body = rows[has_header:]
    for row in body if has_header and len(first) in (size, width) else rows:
        if len(row.cells) != width:
            raise build_line_error(
                row.line, f"expected a matrix row of {width} cells, found {row.text.strip()[:40]!r}."
            )
    if len(body) != size:
        raise CausalSimError(f"A matrix must be square, but this one has {len(body)} rows and {size} columns.")
    corner = first[0] if has_header and has_corner else None
    return pd.DataFrame(
        np.array([_parse_row(row.line, row.cells[has_labels:]) for row in body]),
        index=pd.Index([unescape_cell(row.cells[0]) for row in body], name=corner) if has_labels else None,
        columns=list(map(unescape_cell, first[-size:])) if has_header else None,
    )


def _parse_row(line: int, cells: list[str]) -> np.ndarray:
    values = {cell: _parse_cell(cell) for cell in dict.fromkeys(cells)}
    for cell, value in values.items():
        if value is None:
            raise build_line_error(line, f"a matrix cell must be a number, not {cell[:30]!r}.")
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def format_matrix(diagram: Diagram, convention: str) -> str:
    names = list(map(escape_cell, diagram.graph.nodes))
    if not names:
        raise CausalSimError("A matrix needs at least one node.")
    matrix = to_matrix(diagram, convention)
    rows = [",".join(map(str, row.tolist())) for row in matrix.to_numpy()]
    if convention.startswith("pcalg"):  # R expects row names, and ignores the corner cell
        rows = [f"{name},{row}" for name, row in zip(names, rows, strict=True)]
        names = [f'"{matrix.index.name or ""}"', *names]
    elif matrix.index.name:  # these tools expect no row names, so there is no corner cell for the type
        graph = diagram.graph
        raise GraphTypeError(
            f"A {convention} file cannot store that this graph is {format_type(graph.type)}, and would be read back as "
            f"{format_type(infer_matrix_type(graph, convention))}. Use pcalg-pag or tetrad, which keep the type.",
            graph.type,
        )
    return "\n".join([",".join(names), *rows]) + "\n"
