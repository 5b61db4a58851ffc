"""Graph types, and the edge kinds that each allows."""

import re
from collections.abc import Set
from typing import Literal

from causalsim.errors import CausalSimError
from causalsim.graphs.notation import EDGE_KINDS

GraphType = Literal["dag", "admg", "cpdag", "mag", "pag"]

# The inferred type is the first that allows all the edges. In a MAG or PAG, `---` and `--o` indicate selection.
ALLOWED_KINDS: dict[GraphType, frozenset[str]] = {
    "dag": frozenset({"-->"}),
    "admg": frozenset({"-->", "<->"}),
    "cpdag": frozenset({"-->", "---"}),
    "mag": frozenset({"-->", "<->", "---"}),
    "pag": frozenset(EDGE_KINDS),
}
# The type prefix of the text notation, such as `mag:`, after any comments.
TYPE_PREFIX = re.compile(rf"((?:\s|#[^\n]*+)*+)({'|'.join(ALLOWED_KINDS)}):")


class GraphTypeError(CausalSimError):
    """An operation or an edge kind that the graph's type does not support.

    Attributes
    ----------
    type
        The graph's type.
    """

    def __init__(self, message: str, type: GraphType) -> None:
        super().__init__(message)
        self.type = type

    def __reduce__(self) -> tuple[object, ...]:
        return self.__class__, (str(self), self.type)


def infer_type(kinds: Set[str]) -> GraphType:
    return next(name for name, allowed in ALLOWED_KINDS.items() if kinds <= allowed)


def format_type(type: GraphType) -> str:
    """Return the type's abbreviation with its article, such as "an ADMG"."""
    return f"{'an' if type == 'admg' else 'a'} {type.upper()}"
