"""Which work a tab shows: Back and links show what the URL says, and the menu leads to the tab's latest work.

Each run compares the parameters with those of the run before, and saves the difference in the workspace.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import streamlit as st

from pages._ui import query_state, store, workspace
from pages._ui.query_state import Parameters
from pages._ui.workspace import KEY_GROUPS, Kind

# A graph file is not among these, since each table has its own.
_RESUMED_KINDS: tuple[Kind, ...] = ("model", "table", "lesson", "results")
_WORK_KEYS = frozenset(key for group in KEY_GROUPS.values() for key in group.keys)
# Discovery opens without hidden nodes, unless a link has one of these and must keep its result.
_DISCOVERY_RESULT_KEYS = ("s", "with_hidden", "methods", "hidden_methods", "error_tab")


@dataclass
class Tab:
    """One browser tab, with the `page` and the `displayed` parameters of its last run.

    `latest` differs from `displayed` only after Back or Forward. For the `unset_kinds`, the tab has no work of its own
    yet, so the menu leads to the workspace's most recent item. `store_key` holds both for a reload.
    """

    page: str
    displayed: Parameters
    latest: Parameters
    unset_kinds: frozenset[Kind]
    store_key: Hashable = None


def start_run(page: str, defaults: Parameters) -> bool:
    """Set the parameters for this run of `page`, with `defaults`. Return whether they were loaded from the URL."""
    if tab := st.session_state.get("tab"):
        save_changes()
    is_loaded = query_state.start_run()
    is_bare_url = not query_state.get_parameters()
    if query_state.get_parameters().keys().isdisjoint(_DISCOVERY_RESULT_KEYS):
        query_state.update_parameters(with_hidden=False)
    if not query_state.get_raw_value("s"):  # Effects opens on its small example, unless a link has a model.
        query_state.update_parameters(example_for="opening")
    query_state.replace_parameters([key for key in defaults if not query_state.get_raw_value(key)], defaults)
    if tab is None:
        tab = st.session_state["tab"] = _open_tab(page, defaults, is_bare_url)
    if is_bare_url if is_loaded else page != tab.page:
        _open_latest_work(tab, page)
    if is_loaded or page != tab.page:
        query_state.clear_read_keys()
    tab.page, tab.displayed = page, query_state.get_parameters()
    _save_for_reload(tab)
    workspace.renew_items()
    query_state.renew_handles(tab.latest, tab.displayed)
    return is_loaded


def save_changes() -> None:
    """Record the parameters that changed since the last call, in the tab's latest work and in the workspace."""
    tab: Tab = st.session_state["tab"]
    previous, current = tab.displayed, query_state.get_parameters()
    if not (changed_keys := {key for key in previous.keys() | current.keys() if previous.get(key) != current.get(key)}):
        return
    mark_as_latest(changed_keys)
    if not changed_keys.isdisjoint(KEY_GROUPS["table"].keys):
        workspace.save_table(previous)
    for kind in ("lesson", "results"):
        if (key := KEY_GROUPS[kind].content[0]) in changed_keys:
            if query_state.get_stored_value(key):
                workspace.save_item(kind, "", previous)
            else:
                workspace.remove_items(item for item in workspace.list_items(kind) if item.matches(previous))
    tab.displayed = current
    _save_for_reload(tab)


def mark_as_latest(keys: Iterable[str]) -> None:
    """Make the menu lead to the current values of `keys`, of the rest of their groups, and of this page's controls."""
    tab: Tab = st.session_state["tab"]
    keys = set(keys)
    kinds = [kind for kind in _RESUMED_KINDS if not keys.isdisjoint(KEY_GROUPS[kind].keys)]
    keys = keys.union(query_state.get_read_keys() - _WORK_KEYS, *(KEY_GROUPS[kind].keys for kind in kinds))
    tab.latest = query_state.merge_parameters(tab.latest, keys, query_state.get_parameters())
    tab.unset_kinds = tab.unset_kinds.difference(kinds)


def remove_item(item: workspace.Item) -> None:
    """Remove `item`, which is not on screen, from the workspace and from the tab's latest work."""
    if item.matches(st.session_state["tab"].latest):
        mark_as_latest(KEY_GROUPS[item.kind].keys)
    workspace.remove_items([item])


def _open_tab(page: str, defaults: Parameters, is_bare_url: bool) -> Tab:
    current, store_key = query_state.get_parameters(), _make_store_key(page)
    if saved := store.USER_DATA.get(store.get_token(), store_key):
        latest, unset_kinds = saved
        return Tab(page, current, latest, unset_kinds, store_key)
    unset_kinds = frozenset(
        kind
        for kind in _RESUMED_KINDS
        if workspace.select_parameters(kind, current) == workspace.select_parameters(kind, defaults)
        and (is_bare_url or not _is_shown(kind, page))
    )
    return Tab(page, current, current, unset_kinds)


def _is_shown(kind: Kind, page: str) -> bool:
    return page not in ("Start", "Your data") if kind == "model" else (kind, page) == ("table", "Your data")


def _open_latest_work(tab: Tab, page: str) -> None:
    query_state.replace_parameters([*query_state.get_parameters(), *tab.latest], tab.latest)
    for kind in tab.unset_kinds:
        if items := workspace.list_items(kind):
            workspace.open_item(items[-1])
        if items or _is_shown(kind, page):
            tab.unset_kinds -= {kind}
    tab.latest = query_state.get_parameters()


def _save_for_reload(tab: Tab) -> None:
    """After Back, store the latest work under the current URL, since a reload starts a new session."""
    store_key = None if tab.latest == tab.displayed else _make_store_key(tab.page)
    if tab.store_key not in (None, store_key):
        store.USER_DATA.drop(store.get_token(), tab.store_key)
    if store_key:
        store.USER_DATA.put(store.get_token(), store_key, (tab.latest, tab.unset_kinds))
    tab.store_key = store_key


def _make_store_key(page: str) -> Hashable:
    return "latest", page, hash(frozenset(query_state.get_parameters().items()))
