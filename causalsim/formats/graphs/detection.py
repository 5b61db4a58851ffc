"""Detect the format of a graph's text, and dispatch to its parser."""

import re

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.formats.delimited import normalize_text, split_rows
from causalsim.formats.graphs import (
    attributed,
    dagitty,
    dagitty_legacy,
    dot_reader,
    edge_lists,
    formulas,
    matrix_files,
    tetrad,
)
from causalsim.graphs.graph import Graph
from causalsim.graphs.types import TYPE_PREFIX
from causalsim.models.diagram import Diagram

# A whole line of CSV, which is never code. Its quotes follow other rules, so it is recognised before they are masked.
_CELL = r'(?:"(?:[^"\n]|"")*+"|[\w.]*+)'
_CSV_START = re.compile(rf"{_CELL}(?:,{_CELL})++\n")
_QUOTE_OR_COMMENT = re.compile(r'(")(?:[^"\\\n]|\\.)*+"?|\#.*')

# The remaining patterns apply to the masked text, in which each quoted name is "" and comments are removed.
_DAGITTY_HEADER = re.compile(r"^[ \t]*+(?:dag admg|dag|mag|pdag|pag)\s*+\{", re.IGNORECASE | re.MULTILINE)
_DAGITTY_SYNTAX = re.compile(
    r"[{\[@]|(?<![-<o])->|(?<=\w)o->|^o->|<-(?![->]|o(?!\w))|(?<![-<])(?<![ \t,;]o)--(?![->]|o[ \t,;]+[\w\"])",
    re.MULTILINE,
)
_ARROW = re.compile(r"->|<-|--|[→←↔]|@-@|(?<!\w)o-o")
_KIND_CELL = re.compile(
    r"[,;][ \t]*+'?[-<>o@]{2,3}[ \t]*+(?=[,;]|$)|(?:\t|^ *+[\w.\"]++ ++[\w.\"]++ ++)[-<>o@]{2,3}[ \t]*+$"
    r"|^(?:[\w.\" ]++\t){2}'?[-<>o@]{2,3}(?=\t)",
    re.MULTILINE,
)
# An assignment in an R script that holds no formula, such as a path.
_OTHER_R_STRING = re.compile(
    r"""^[ \t]*+[\w.]++[ \t]*+(?:<-|=)[ \t]*+(?:"[^"~\n]*+"|'[^'~\n]*+')[ \t;]*+(?=#|$)""", re.M
)
_WORDS = re.compile(r"\w[:,]? \w")
_ATTRIBUTES = re.compile(r"\[[^\[\]]*+\]")
_ONE_TOKEN_PER_LINE = re.compile(r"(?:[^\s,;]++[ \t;]*+(?:\n\s*+|$))++")
_PRINTED_NODES = re.compile(r'[\w."]++(?:; [\w."]++)++')

_READERS = (
    (dot_reader.START.match, dot_reader.parse_dot),
    (attributed.GRAPHML.match, attributed.parse_graphml),
    (attributed.GML.search, attributed.parse_gml),
    (attributed.EDGE_LIST.match, attributed.parse_edge_list),
    (formulas.DAGIFY.search, formulas.parse_dagify),
    (formulas.LAVAAN.search, lambda text: formulas.parse_lavaan(_OTHER_R_STRING.sub("", text))),
    (formulas.BNLEARN.match, formulas.parse_bnlearn),
    (dagitty_legacy.is_legacy_dagitty, dagitty_legacy.parse_legacy_dagitty),
)
_BAYESIAN_NETWORK = "a Bayesian network in BIF or Hugin's format"
_EXPORT_HINTS = {
    _BAYESIAN_NETWORK: " In R, export it with bnlearn: modelstring(read.bif(file)), or read.net for Hugin."
}
# Prefixes of files that are not graphs, or are in an unsupported format.
_UNSUPPORTED_FORMATS = {
    "a Tetrad knowledge file, which read_knowledge reads": r"/knowledge\b|knowledge\s++addtemporal",
    "a covariance matrix, which read_covariance reads": r"/covariance|\d++\n[^\W\d].*+\n[\d.]++\s*?\n[-\d.]++\s",
    "JSON": r'\{\s*+"[^"\n]*+"\s*+:|\[\s*+[\[{]',
    "XML or HTML": r"<[?!]|<\w++[^<>]*+>\s*+<",
    "a Mermaid chart": r"(?:graph|flowchart) (?:TD|TB|BT|LR|RL)\b",
    "a Pajek network": r"\*(?i:vertices|network)\b",
    _BAYESIAN_NETWORK: r"(?:network\b[^\n{]*+|net\s*+)\{",
    "YAML": r"(?:---\n)?\w++:[ \t]*+\n[ \t]*+(?:- |\w++:)",
    "a PDF": "%PDF",
    "a column of data": r"(?:.*+\n)?(?:-?\d*+\.\d++[ \t]*+(?:\n|\Z)){3}",
}


def detect_and_parse(text: str, convention: str | None) -> Diagram:
    text = normalize_text(text)
    limits.check_size("lines", text.count("\n"), limits.GRAPH_FILE_LINES)
    if tetrad.START.search(text):
        return tetrad.parse_tetrad(text)
    if (code := dagitty.extract_r_code(text)) is not None:
        return dagitty.parse_dagitty(code)
    if _CSV_START.match(text):
        return _parse_table(text, convention)
    for matches, read in _READERS:
        if matches(text):
            return read(text)
    for description, pattern in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, text[:2_000].lstrip()):
            hint = _EXPORT_HINTS.get(description, "")
            raise CausalSimError(f"This looks like {description}. It cannot be read as a graph.{hint}")
    text = _strip_prose(text)
    masked_text = _QUOTE_OR_COMMENT.sub(r"\1\1", text).strip()
    if TYPE_PREFIX.match(text) and not re.search("[,\t]", masked_text):  # else a title above a table
        return Diagram(Graph.parse(text))
    if _DAGITTY_HEADER.search(masked_text) or _has_code_syntax(masked_text):
        return dagitty.parse_dagitty(text) if _DAGITTY_SYNTAX.search(masked_text) else Diagram(Graph.parse(text))
    if _PRINTED_NODES.fullmatch(masked_text):
        if masked_text.count(";") == 1 or re.fullmatch(r"[^;]++;[^;]++; \d++(?:\.\d++)?", masked_text):
            raise CausalSimError("This line may be an edge or lone nodes. Write A --> B, or one node on each line.")
        return Diagram(Graph.parse(text))
    # A last 0 under a convention is a 1 × 1 matrix.
    if _ONE_TOKEN_PER_LINE.fullmatch(masked_text) and not (convention and masked_text.split()[-1] in ("0", "0.0")):
        return Diagram(Graph.parse(text))
    return _parse_table(text, convention)


def _strip_prose(text: str) -> str:
    """Remove the sentences around a DAGitty graph, and keep its line numbers. Text that may be code stays."""
    if not (header := _DAGITTY_HEADER.search(text)):
        return text

    def is_prose(part: str) -> bool:
        return bool(_WORDS.search(part)) and not _ARROW.search(part) and not re.search(r"[{}\[\]]", part)

    start, end = header.start(), text.rfind("\n}") + 2
    if end > start + 1 and is_prose(text[end:]):
        text = text[:end]
    return "\n" * text.count("\n", 0, start) + text[start:] if is_prose(text[:start]) else text


def _has_code_syntax(masked_text: str) -> bool:
    """Return whether there is an arrow that is not a whole cell, or a bracket that is not part of a cell."""
    if _ARROW.search(_KIND_CELL.sub("", masked_text)):
        return True
    rest = _ATTRIBUTES.sub("[", masked_text)
    return ("[" in rest or "{" in rest) and not re.search(r"[,\t]|;[^\s\[;]++(?:;|$)", rest, re.MULTILINE)


def _parse_table(text: str, convention: str | None) -> Diagram:
    limits.check_size("characters in one row", max(map(len, text.split("\n"))), limits.GRAPH_ROW_CHARACTERS)
    if not (rows := split_rows(text)):
        raise CausalSimError("There is no graph here: the text is empty.")
    has_edge_header = edge_lists.find_header(rows) is not None
    if matrix_files.is_matrix(rows, has_convention=convention is not None, has_edge_header=has_edge_header):
        return matrix_files.parse_matrix(rows, convention)
    return edge_lists.parse_edge_rows(rows)
