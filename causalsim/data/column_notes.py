"""A reader's notes on particular columns, which `prepare` narrows to the columns in use."""

from collections.abc import Collection, Iterable, Sequence
from typing import Self

from causalsim.errors import format_list

UNORDERED_TEMPLATE = "The file declares no order for {}. If the codes have one, set the type to ordinal."


class ColumnNote(str):
    """A sentence made from a `template`, whose first {} stands for the list of column `names`."""

    template: str
    names: Sequence[str]

    @classmethod
    def from_template(cls, template: str, names: Sequence[str]) -> Self:
        note = cls(template.replace("{}", format_list(names), 1))
        note.template, note.names = template, names
        return note


def select_notes(notes: Iterable[str], selected: Collection[str] | None, declared: Collection[str]) -> list[str]:
    """Narrow `notes` to the `selected` columns, if any. A column with a `declared` type gets no advice on it."""
    result = []
    for note in notes:
        if not isinstance(note, ColumnNote):
            result.append(note)
            continue
        excluded = declared if note.template == UNORDERED_TEMPLATE else ()
        if names := [name for name in note.names if (selected is None or name in selected) and name not in excluded]:
            result.append(str(ColumnNote.from_template(note.template, names)))
    return result
