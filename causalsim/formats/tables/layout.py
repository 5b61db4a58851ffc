"""Locate the title, the header and the data in a table's first records."""

from collections import Counter
from typing import NamedTuple

from causalsim import limits
from causalsim.formats.numbers import is_quantity, is_text
from causalsim.formats.tables.records import Record


class Layout(NamedTuple):
    """The data start at record `start`. `names` has one entry per column, and every row has at least `min_cells`."""

    start: int
    names: list[str]
    min_cells: int
    has_header: bool
    numeric: list[int]


def detect_layout(head: list[Record], separator: str, header: bool | None, notes: list[str]) -> Layout:
    widths = Counter(len(record.cells) for record in head)
    width = max(widths, key=lambda size: widths[size] - (size == 1) / 2)
    body = [record for record in head if len(record.cells) == width]
    used_width = max(record.used_width for record in body)
    limits.check_size("columns", used_width - (used_width == limits.NODES + 1), limits.NODES)  # one may be the index
    last_rows = body[len(body) // 2 :][-20:]
    numeric = [
        index for index in range(used_width) if _is_mostly_numeric([record.cells[index] for record in last_rows])
    ]
    first = next((index for index, record in enumerate(head) if _is_data(record.cells, numeric)), len(head))
    header_index = _find_header(head, first, width, separator)
    has_header = header_index is not None or (
        first < len(head) and _is_numbered_header(head[first], last_rows, numeric)
    )
    has_header = has_header if header is None else header
    if header_index is None:
        header_index = first % len(head)
    if header_index:
        lines = (
            f"line {head[0].line}" if header_index == 1 else f"lines {head[0].line} to {head[header_index - 1].line}"
        )
        notes.append(f"Skipped {lines}, above the table: {' '.join(filter(None, head[0].cells))[:60]!r}.")
    if not has_header:
        if header is None:
            notes.append(
                f"Line {head[header_index].line} looks like data, so the names are X1, X2, ... (the header option "
                "overrides this)."
            )
        return Layout(header_index, [""] * width, used_width, False, numeric)
    names = head[header_index].cells[: head[header_index].used_width]
    if header is None and any(map(is_quantity, names)):
        notes.append(
            f"Took line {head[header_index].line} for the header, though it holds numbers "
            "(the header option overrides this)."
        )
    if separator == " " and names[0] == "#" and len(names) > width:  # as numpy writes it
        names = names[1:]
    start = header_index + 1
    while start < min(header_index + 3, len(head) - 1) and (
        _is_dash_row(head[start].cells) or (start < first and _is_units_row(head[start].cells, numeric))
    ):
        units = " ".join(filter(None, head[start].cells))
        notes.append(f"Skipped line {head[start].line}, which holds units or descriptions: {units[:60]!r}.")
        start += 1
    if len(head[header_index].cells) == used_width - 1 and _has_row_names(head[start:]):  # as R's write.table writes it
        names = ["", *names]
    elif len(head[header_index].cells) < used_width:
        return Layout(start, names, len(names), True, numeric)
    return Layout(start, names + [""] * (width - len(names)), max(used_width, len(names)), True, numeric)


def _is_dash_row(cells: list[str]) -> bool:
    """Return whether `cells` hold only dashes, which mark columns without a unit or underline the header."""
    return sum(map(bool, cells)) > 1 and not "".join(cells).strip("-–—−")


def _is_units_row(cells: list[str], numeric: list[int]) -> bool:
    """Return whether the `numeric` columns hold text and no number but the unit 1. One column needs a bracket too."""
    numeric_cells = [cells[index] for index in numeric if index < len(cells)]
    texts = list(filter(is_text, numeric_cells))
    is_clear = len(numeric) > 1 or any(text[0] in "([" for text in texts)
    return bool(texts) and is_clear and not any(is_quantity(cell) and cell != "1" for cell in numeric_cells)


def _is_mostly_numeric(cells: list[str]) -> bool:
    return sum(map(is_quantity, cells)) >= max(1, sum(map(is_text, cells)))


def _is_data(cells: list[str], numeric: list[int]) -> bool:
    numeric_cells = [cells[index] for index in numeric if index < len(cells)]
    numbers = sum(map(is_quantity, numeric_cells))
    is_mostly_numbers = numbers > sum(map(is_text, numeric_cells)) and 2 * numbers >= len(numeric)
    return is_mostly_numbers or not any(map(is_text, cells))


def _find_header(head: list[Record], first: int, width: int, separator: str) -> int | None:
    """Return the index of the record before `first` that names the most columns. A title has the wrong cell count."""

    def score_header(index: int) -> tuple[bool, int, bool, bool]:
        line, cells = head[index]
        fits = len(cells) >= width - 1 and head[index].used_width <= width + (cells[0] == "#")
        touches_next = index + 1 == len(head) or head[index + 1].line == line + 1
        return fits, len(set(filter(is_text, cells))) + (not cells[0]), not cells[0].startswith("#"), touches_next

    def is_candidate(index: int) -> bool:
        cells = head[index].cells
        if separator == " " and not score_header(index)[0]:
            return (
                index == first - 1 and len(cells) > 1 and head[index].line + 1 == head[min(first, len(head) - 1)].line
            )
        return sum(map(bool, cells)) > 1 or width == 1 or (width == 2 and not cells[0])

    if first == len(head):  # without numbers, any record could be the header
        return next((index for index in range(first) if is_candidate(index) and len(head[index].cells) >= width), 0)
    return max(filter(is_candidate, range(first)), key=score_header, default=None)


def _is_numbered_header(record: Record, last_rows: list[Record], numeric: list[int]) -> bool:
    """Return whether `record` is a header of consecutive integers, such as pandas' 0, 1, 2, or years."""
    indices = [index for index in numeric if index < len(record.cells) and record.cells[index]]
    labels = [record.cells[index] for index in indices]
    if len(labels) < 2 or not (labels[0].isdecimal() and len(labels[0]) <= 4):
        return False
    if labels != [str(int(labels[0]) + index) for index in range(len(labels))]:
        return False
    has_fractions = all(any(not row.cells[index].lstrip("-").isdecimal() for row in last_rows) for index in indices)
    return has_fractions or (not record.cells[0] and labels[0] == "0")


def _has_row_names(rows: list[Record]) -> bool:
    labels = [record.cells[0] for record in rows]
    return len(set(labels)) == len(labels) and all(label.isdecimal() or is_text(label) for label in labels)
