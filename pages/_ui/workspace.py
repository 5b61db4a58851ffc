"""What a visitor made: a list of items in the private store, shared by the tabs of one browser.

An item is a snapshot of the parameters that hold one model, one table with its settings, or one uploaded file. An edit
of an item replaces it. An edit of any other state, reached by Back, a link or another tab, adds an item instead, so
that no edit overwrites work that was not on screen.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from threading import Lock
from typing import Literal, NamedTuple

import causalsim as cs
from causalsim.scenarios.serialization import LINK_PARAMETER
from pages._ui import query_state, store
from pages._ui.query_state import Parameters

type Kind = Literal["model", "table", "graph", "lesson", "results"]

UPLOADED = "uploaded"
TABLE_SOURCES = frozendict(cs.DATASETS | {UPLOADED: "Your upload"})
COLUMN_SETTING_KEYS = ("columns", "gap_codes", "types", "logs", "scores", "matches", "edits")
KNOWLEDGE_KEY_TEMPLATE = "knowledge_{}"
# Bounds the cost of a run. Beyond it, the least recently used item of a kind is dropped.
MAX_ITEMS_PER_KIND = 100
_STORE_KEY = "workspace"
_lock = Lock()


class KeyGroup(NamedTuple):
    """The parameters of one kind of item. `content` identifies an item, and `view` is only restored with it."""

    content: tuple[str, ...]
    view: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        return self.content + self.view


KEY_GROUPS = frozendict(
    model=KeyGroup((LINK_PARAMETER,), (query_state.PRIVATE_NAMES_KEY,)),
    table=KeyGroup(
        (
            *("source", "table", "decimal", "header", "sheet", "matrix_rows"),
            *COLUMN_SETTING_KEYS,
            *map(KNOWLEDGE_KEY_TEMPLATE.format, TABLE_SOURCES),
        ),
        (
            *("table_info", "graph", "graph_file", "graph_convention", "column", "reliable"),
            *("data_pair", "data_assumed", "check_pair", "cause", "effect", "held"),
            "benchmark",
        ),
    ),
    graph=KeyGroup(("graph_file",)),
    lesson=KeyGroup(("lesson_file",)),
    results=KeyGroup(("results",)),
)


@dataclass(frozen=True)
class Item:
    """One piece of work. `version` tells apart the items of one `kind` that have the same `title`."""

    id: str
    kind: Kind
    title: str
    version: int
    parameters: Parameters

    @property
    def label(self) -> str:
        return self.title + f" (version {self.version})" * (self.version > 1)

    def matches(self, parameters: Parameters) -> bool:
        return get_content(self.kind, self.parameters) == get_content(self.kind, parameters)


def list_items(kind: Kind | None = None) -> list[Item]:
    """Return the items of `kind`, or all items, from the least to the most recently used."""
    return [item for item in store.USER_DATA.get(store.get_token(), _STORE_KEY, ()) if kind in (None, item.kind)]


def find_item(kind: Kind, parameters: Parameters | None = None) -> Item | None:
    """Return the item whose content is that of `parameters`, which default to those on screen."""
    parameters = query_state.get_parameters() if parameters is None else parameters
    return next((item for item in list_items(kind) if item.matches(parameters)), None)


def save_item(kind: Kind, title: str, edited: Parameters | None = None) -> None:
    """Save the work on screen as the most recent item. It replaces the item of the `edited` parameters, if any."""
    parameters = select_parameters(kind, query_state.get_parameters())
    with _lock:
        items = list_items()
        replaced = find_item(kind) or (None if edited is None else find_item(kind, edited))
        if replaced and replaced.title == title:
            saved = replace(replaced, parameters=parameters)
        else:
            versions = [item.version for item in items if (item.kind, item.title) == (kind, title)]
            saved = Item(secrets.token_hex(4), kind, title, max(versions, default=0) + 1, parameters)
        others = [item for item in items if item is not replaced]
        excess = [item for item in others if item.kind == kind][: 1 - MAX_ITEMS_PER_KIND]
        _write_items([*(item for item in others if item not in excess), saved])


def open_item(item: Item) -> None:
    query_state.replace_parameters(KEY_GROUPS[item.kind].keys, item.parameters)


def remove_items(removed: Iterable[Item]) -> None:
    """Remove items, and erase their stored values unless another item or the screen uses them."""
    handles_by_id = {item.id: query_state.find_handles(item.parameters) for item in removed}
    with _lock:
        _write_items(remaining := [item for item in list_items() if item.id not in handles_by_id])
    in_use = query_state.find_handles(query_state.get_parameters(), *(item.parameters for item in remaining))
    for handle in set[str]().union(*handles_by_id.values()) - in_use:
        store.USER_DATA.drop(store.get_token(), handle)


def renew_items() -> None:
    """Postpone the expiry of all items, so that the workspace lasts as long as its visitor is active."""
    query_state.renew_handles(*(item.parameters for item in list_items()))


def select_parameters(kind: Kind, parameters: Parameters) -> Parameters:
    return {key: parameters[key] for key in KEY_GROUPS[kind].keys if key in parameters}


def get_content(kind: Kind, parameters: Parameters) -> tuple[object, ...]:
    keys = KEY_GROUPS[kind].content
    return tuple(get_table_source(parameters) if key == "source" else parameters.get(key) for key in keys)


def get_table_source(parameters: Parameters) -> str:
    """Return the key in `TABLE_SOURCES` that `parameters` name by key or by label (version 1 links)."""
    value = parameters.get("source", ("",))[-1]
    return next((name for name, label in TABLE_SOURCES.items() if value in (name, label)), next(iter(TABLE_SOURCES)))


def get_table_title(parameters: Parameters) -> str | None:
    """Return the name of the table in `parameters`, or None if it is an upload that the store does not hold."""
    if (source := get_table_source(parameters)) != UPLOADED:
        return TABLE_SOURCES[source]
    return getattr(query_state.get_stored_value("table", parameters), "name", None)


def is_same_table(first: Parameters, second: Parameters) -> bool:
    """Return whether both name one bundled data set or one upload, whatever their settings."""
    source = get_table_source(first)
    return source == get_table_source(second) and (source != UPLOADED or first.get("table") == second.get("table"))


def save_table(previous: Parameters) -> None:
    """Save the table on screen after a change from `previous`. Only viewing an earlier state adds no version."""
    current = query_state.get_parameters()
    is_edit = is_same_table(previous, current) and get_content("table", previous) != get_content("table", current)
    is_new = not any(is_same_table(item.parameters, current) for item in list_items("table"))
    if (title := get_table_title(current)) and (is_edit or is_new or find_item("table")):
        save_item("table", title, previous if is_edit else None)


def _write_items(items: list[Item]) -> None:
    size = sum(len(value) + 100 for item in items for values in item.parameters.values() for value in values)
    store.USER_DATA.put(store.get_token(), _STORE_KEY, tuple(items), size)
