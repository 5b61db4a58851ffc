"""Delimited text: separator detection for tables and graphs, and row splitting for edge lists and matrices."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from causalsim.errors import CausalSimError, build_line_error
from causalsim.formats.numbers import is_number, is_quantity
from causalsim.formats.spreadsheets import escape_formula

_SEPARATORS = "\t;|,"  # on a tie the first wins, since a comma may be part of a name or a number
_EXCEL_HINT = re.compile(r'(\n{0,9}+)"?sep=([\t -!#-~])"?[,; \t]*+(?=\n)', re.IGNORECASE)
_CODE_FENCE = re.compile(r"^```[\w \t]*+$", re.MULTILINE)
_LINE = re.compile(r"[^\n]++")
_SNIFF_CHARACTERS = 20_000_000


def normalize_text(text: str) -> str:
    """Normalize line endings, and remove a byte-order mark and Markdown code fences. Line numbers are preserved."""
    text = text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CODE_FENCE.sub("", text) if "`" in text else text


def detect_separator(text: str, *, has_names: bool = False) -> tuple[str, str]:
    r"""Return the separator of normalized `text`, and `text` without Excel's `sep=` hint. " " means any whitespace.

    In a table, each of the first lines votes for the separator that yields the most numeric cells. With `has_names`,
    as in an edge list, numbers are no evidence, comments and single names do not vote, "|" is part of a name, and
    whitespace is the separator only if there is no other candidate.

    >>> detect_separator("a;b\n0,5;1,5")[0]
    ';'
    >>> detect_separator("New York\nLos Angeles\nRome,Bonn", has_names=True)[0]
    ','
    """
    if hint := _EXCEL_HINT.match(text):
        return hint[2], hint[1] + text[hint.end() :]
    votes, widths = Counter[str](), set[tuple[int, int]]()
    for match in islice(_LINE.finditer(text, 0, _SNIFF_CHARACTERS), 1_000 if has_names else 200):
        line = re.sub(r'"([^"]*+)"', lambda quoted: "0" if is_number(quoted[1]) else "x", match[0][:2_000]).strip()
        if line:
            widths.add((len(line.split()), line.count("\t")))
        if has_names:
            line = re.sub(r"^#.*|(?<=[,;])\t++", "", line.replace("|", "x")).strip(_SEPARATORS + " ")
            votes.update(set(_find_separator_candidates(line, min_words=3)) - {" "})
        elif number_counts := {
            candidate: _count_numbers(line, candidate) for candidate in _find_separator_candidates(line, min_words=2)
        }:
            best = max(number_counts, key=number_counts.__getitem__)
            votes[best] += 10 if number_counts[best] else 1 if best == " " else 3
        elif line:
            votes[","] += 1
    if not votes:
        return " " if has_names else ",", text
    best = max([*_SEPARATORS, " "], key=votes.__getitem__)
    # Equal token counts with unequal tab counts mean that tabs and spaces are mixed.
    is_mixed = best == "\t" and not has_names and len(widths) > len({words for words, _ in widths}) == 1
    return " " if is_mixed else best, text


def _find_separator_candidates(line: str, min_words: int) -> list[str]:
    """Return the possible separators of `line`. Commas that are all decimal marks between spaces are excluded."""
    candidates, words = [candidate for candidate in _SEPARATORS if candidate in line], line.split()
    if "\t" in candidates and min_words == 2 and any(map(_has_multiple_numbers, line.split("\t"))):
        candidates.remove("\t")
    commas_are_decimal = all(is_number(word) and word.strip(",") == word for word in words if "," in word)
    return [" "] if len(words) >= min_words and set(candidates) <= {","} and commas_are_decimal else candidates


def _has_multiple_numbers(cell: str) -> bool:
    return len(words := cell.split()) > 1 and all(map(is_number, words)) and not is_number(cell.strip())


def _count_numbers(line: str, separator: str) -> int:
    return sum(is_quantity(cell.strip()) for cell in line.split(separator))


class Row(NamedTuple):
    """A row of delimited text. `cells` are stripped, without trailing empty cells; `text` is the original line."""

    line: int
    cells: list[str]
    text: str


def split_rows(text: str) -> list[Row]:
    """Return the non-empty rows of `text`, without comments and without leading empty columns."""
    separator, text = detect_separator(normalize_text(text), has_names=True)
    rows = []
    for index, line in enumerate(text.split("\n"), 1):
        is_comment = line.lstrip().startswith("#") and (separator == " " or separator not in line)
        if line.strip() and not is_comment and (cells := _split_line(index, line, separator)):
            rows.append(Row(index, cells, line))
    first_column = min((next(index for index, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    for row in rows:
        del row.cells[:first_column]
    return rows


def _split_line(line_number: int, line: str, separator: str) -> list[str]:
    if separator == " ":
        line = re.sub(r"\s", " ", line.strip())
        if line.endswith((",", ";")) and " " in (line := line.rstrip(",; ")):
            raise build_line_error(
                line_number, "this may be one name or two. Quote the name, or delete the sign at the end."
            )
    if '"' not in line:
        cells = line.split(separator.strip(" ") or None)
    else:
        try:
            cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise build_line_error(line_number, f"{error}.") from None
        if cells and cells[-1].endswith("\n"):
            raise build_line_error(line_number, "a quote is never closed; a cell cannot span lines.")
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _needs_formula_escape(text: str) -> bool:
    # Ignoring leading apostrophes keeps the escapes of =x and '=x distinct.
    unescaped = text.lstrip("'")
    return escape_formula(unescaped) != unescaped


def quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def escape_cell(text: str) -> str:
    """Escape `text` as a CSV cell, so that it is no formula and none of its characters is detected as a separator."""
    if text != text.strip():
        raise CausalSimError(f"CSV cannot hold the name {text!r}, which starts or ends with a space.")
    text = f"'{text}" if _needs_formula_escape(text) else text
    return text if re.fullmatch(r"[\w.]*", text) else quote_cell(text)


def unescape_cell(cell: str) -> str:
    """Remove the apostrophe that `escape_cell` puts before a formula prefix."""
    return cell.removeprefix("'") if cell.startswith("'") and _needs_formula_escape(cell) else cell
