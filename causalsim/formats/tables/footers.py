"""Detection of table footers: footnotes, and summary rows such as totals and means."""

import re

import numpy as np

from causalsim.errors import format_list
from causalsim.formats.numbers import is_quantity, is_text
from causalsim.formats.tables.records import Record, iter_records

_MAX_FOOTER_LINES, _MAX_UNLABELLED_ROWS = 60, 4
_MIN_SUMMARIZED_ROWS = 10  # in fewer rows, a sum may be chance
_SUMMARY = re.compile(
    r"(?:grand |overall |column )?(?:totals?|sum(?:me|s)?|gesamt|means?|mittelwert|moyenne|average|avg|median|variance"
    r"|s\.?[de]|sem|st(?:d|andard|)\.? ?(?:dev\w*|err\w*)|std|min(?:imum)?|max(?:imum)?|count|n|[257][05]%)"
    r"[.:]?(?: ?\(.*\))?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"(?:notes?|sources?)\b|[*#†]", re.IGNORECASE)


def strip_footer(text: str, separator: str, body: list[Record], numeric: list[int], notes: list[str]) -> str:
    """Return `text` without trailing footnotes and labelled summary rows. `body` holds the first rows of data."""
    footer: list[tuple[int, str, bool]] = []
    end = len(text)
    for _ in range(_MAX_FOOTER_LINES if numeric else 0):
        start = text.rfind("\n", 0, max(0, end - 1)) + 1
        if not start or (line := text[start:end]).count('"') % 2:
            break
        end = start
        if not (row := next(iter_records(line, separator), None)):
            continue
        index, label = next((index, cell) for index, cell in enumerate(row.cells) if cell)
        # A word that other rows hold too is a category, such as an "average" grade.
        is_category = sum(other.cells[index : index + 1] == [label] for other in body) > 1
        is_percentage = "%" in label and any(
            "%" in cell for other in body[:3] for cell in other.cells[index : index + 1]
        )
        is_summary = bool(_SUMMARY.fullmatch(label)) and not is_category and not is_percentage
        if row.cells == body[0].cells or not (is_summary or (not is_category and _is_footnote(row, body[0], numeric))):
            break
        footer.insert(0, (start, label if is_summary else " ".join(filter(None, row.cells)), is_summary))
    labels = [label.lower() for _, label, _ in footer]
    if labels[:1] in (["max"], ["min"]) and not {"max", "min"} <= set(labels):  # also people's names
        del footer[0]
    for expected, description in (True, "summary row"), (False, "footnote"):
        if skipped := [repr(label[:60]) for _, label, is_summary in footer if is_summary == expected]:
            notes.append(
                f"Skipped the {description}{'s' * (len(skipped) > 1)} {format_list(skipped)}, below the table."
            )
    return text[: footer[0][0]] if footer else text


def _is_footnote(row: Record, first: Record, numeric: list[int]) -> bool:
    cells = [row.cells[index] for index in numeric if index < len(row.cells)]
    number_count, text_count = sum(map(is_quantity, cells)), sum(map(is_text, cells))
    label = next(filter(None, row.cells))
    is_ragged = len(row.cells) != len(first.cells)
    if _FOOTNOTE.match(label) and (is_ragged or not number_count) and any(map(is_text, row.cells)):
        return True
    is_prose = is_ragged or text_count > 1 or (" " in label and sum(map(bool, row.cells)) == 1 < len(first.cells))
    return is_text(label) and is_prose and (not number_count or text_count > number_count + 1)


def count_summary_rows(columns: list[np.ndarray]) -> int:
    """Count the unlabelled last rows that hold the sums, means or standard deviations of the rows above them."""
    for count in range(_MAX_UNLABELLED_ROWS, 0, -1):
        if columns and len(columns[0]) - count + 1 >= _MIN_SUMMARIZED_ROWS:
            parts = [(values[:-count], values[-count:]) for values in columns]
            with np.errstate(all="ignore"):
                # A mean alone may be a real row, such as the centre of a designed experiment.
                if all(statistics := [_classify_summary_row(parts, index) for index in range(count)]) and set(
                    statistics
                ) != {"mean"}:
                    return count
    return 0


def _classify_summary_row(parts: list[tuple[np.ndarray, np.ndarray]], row: int) -> str | None:
    candidates, out_of_range_count, value_count = {"sum", "mean", "deviation"}, 0, 0
    for above, last in parts:
        if not np.isfinite(value := last[row]) or len(above := above[np.isfinite(above)]) < 2:
            continue
        std = above.std(ddof=1)
        tolerance = min(0.051, std / 100)
        matches = {
            "sum": abs(value - above.sum()) <= 1e-4 * abs(value),
            "mean": abs(value - above.mean()) <= tolerance,
            "deviation": abs(value - std) <= tolerance,
        }
        if not (candidates := set(filter(matches.get, candidates))):
            return None
        out_of_range_count += not above.min() <= value <= above.max()
        value_count += 1
    if value_count < 2:
        return None
    if out_of_range_count >= 2:
        return max(candidates)
    return "mean" if "mean" in candidates else None
