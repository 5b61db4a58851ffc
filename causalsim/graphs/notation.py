"""The text notation of a graph: `A --> B; B <-> C; "an isolated node"`."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from causalsim import limits
from causalsim.errors import build_line_error

EDGE_KINDS = ("-->", "<->", "---", "o->", "o-o", "--o")
ASYMMETRIC_KINDS = ("-->", "o->", "--o")
REVERSED_KINDS = {"<--": "-->", "<-o": "o->", "o--": "--o"}

_UNQUOTED_NAME = r"[\w.]+"
KIND_BY_SPELLING = {kind: kind for kind in (*EDGE_KINDS, *REVERSED_KINDS)}
KIND_BY_SPELLING |= {"->": "-->", "→": "-->", "<-": "<--", "←": "<--", "↔": "<->"}

_QUOTED_NAME = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"\#[^\n]*"


def _compile_tokenizer(edge: str, name: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<skip>[^\S\n]+|{_COMMENT})|(?P<end>[;\n])|(?P<edge>{edge}|->|<-|[→←↔])|(?P<quoted>{_QUOTED_NAME})"
        rf"|(?P<bare>{name})|(?P<other>[^\s\w]+)"
    )


# An `o` between a name and an arrow is part of the name (`ratio->Y`), except in a PAG, where it is a circle (`Ao->B`).
_TOKEN = _compile_tokenizer(r"(?![<-]-o[\w.])[<o-]-[>o-]", _UNQUOTED_NAME)
_PAG_TOKEN = _compile_tokenizer(r"(?!--o\w)[<o-]-[>o-]", r"(?:(?!o-[>o])[\w.])+")
_UNAMBIGUOUS_CIRCLE = re.compile(r"o-o|(?<![\w.])o->|[<-]-o(?![\w.])")
_QUOTED_OR_COMMENT = re.compile(f"{_QUOTED_NAME}?|{_COMMENT}")  # An optional closing quote keeps the search linear.


@lru_cache(maxsize=4096)  # A sweep writes every run's graph, over the same names.
def quote_name(name: str) -> str:
    return name if re.fullmatch(_UNQUOTED_NAME, name) else json.dumps(name, ensure_ascii=False)


def iter_statements(text: str, *, is_pag: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yield each statement's line number and its tokens, which alternate: name, edge kind, name, ..."""
    line, tokens = 1, list[str]()
    is_pag = is_pag or bool(_UNAMBIGUOUS_CIRCLE.search(_QUOTED_OR_COMMENT.sub(" ", text)))
    for match in (_PAG_TOKEN if is_pag else _TOKEN).finditer(text + "\n"):
        kind, token = match.lastgroup, match.group()
        expects_name = len(tokens) % 2 == 0
        if kind == "end":
            if tokens and expects_name:
                raise build_line_error(line, f"{tokens[-1]} needs a node after it.")
            if tokens:
                yield line, tokens
            line, tokens = line + (token == "\n"), []
        elif expects_name and kind in ("bare", "quoted"):
            tokens.append(token if kind == "bare" else _unquote_name(token, line))
        elif not expects_name and token in KIND_BY_SPELLING:
            tokens.append(KIND_BY_SPELLING[token])
            limits.check_size("edges in one chain", len(tokens) // 2, limits.EDGES)
        elif kind != "skip":
            expected = "a node name" if expects_name else f"one of {' '.join(EDGE_KINDS)}"
            raise build_line_error(
                line, f"expected {expected}, found {token[:30]!r}. Names with spaces or signs go in double quotes."
            )


def _unquote_name(token: str, line: int) -> str:
    try:
        return str(json.loads(token, strict=False))
    except ValueError:
        raise build_line_error(line, f"write a backslash in {token[:30]} as two backslashes.") from None
