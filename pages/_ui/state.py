"""The current scenario: loading it from the URL, changing it, and its undo history."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

import causalsim as cs
from causalsim import editing, limits
from causalsim.errors import format_list
from causalsim.scenarios.serialization import LINK_PARAMETER
from pages._ui import navigation, query_state, store, text, widgets, workspace

UNDO_STEPS = 100
# The "undo" and "redo" stacks. Each entry is a scenario's link or handle.
type History = dict[str, tuple[str, ...]]

# Chosen to show a hidden confounder that has a parent, a bidirected edge, an induced directed edge that the paper's
# Algorithm 1 misses, and an Ω that is not dominant. Discovery does about as well on it as on other seeds.
DEFAULT_SCENARIO = cs.Scenario(seed=4065, hidden=2)


def start_run(page: str) -> None:
    """Synchronise the query parameters, and render any notice or error left since the last run."""
    if navigation.start_run(page, {LINK_PARAMETER: (_get_default_link(),)}):
        st.session_state.pop("notice", None)
    query_state.sync_to_browser()
    widgets.start_run(page)
    # Always rendered, so that the elements below keep their positions and are not rebuilt.
    with st.container(key="notices"):
        if notice := st.session_state.pop("notice", None):
            text.render_alert(notice)
        if error_message := _load_scenario(LINK_PARAMETER)[1]:
            text.render_alert(f"{error_message} This is the opening example instead.")
        elif query_state.get_stored_value(LINK_PARAMETER) and page == "Model":
            reason = "names columns of your upload" if _is_private(get_scenario()) else "is too large for a link"
            text.render_alert(f"This model {reason}, so only this browser can open its address. Save it under Files.")


@cache
def _get_default_link() -> str:
    return _normalize_scenario(DEFAULT_SCENARIO).to_link()


def finish_run() -> None:
    navigation.save_changes()
    query_state.sync_to_browser()
    widgets.finish_run()


def get_scenario() -> cs.Scenario:
    return get_saved_scenario(LINK_PARAMETER) or _normalize_scenario(DEFAULT_SCENARIO)


def get_model() -> cs.Model:
    # Cached per session too, since concurrent users would evict each other's models from the library's cache.
    current = get_scenario()
    if st.session_state.get("model", (None,))[0] is not current:
        st.session_state["model"] = current, current.model()
    return st.session_state["model"][1]


def save_scenario(key: str, new: cs.Scenario, max_link_length: int = limits.LINK_CHARACTERS) -> None:
    """Save a scenario in parameter `key`; or in the store, if it is private or its link exceeds `max_link_length`."""
    new = _normalize_scenario(new)
    try:
        limits.check_size("characters", len(link := new.to_link()), 0 if _is_private(new) else max_link_length)
        query_state.update_parameters(**{key: link})
    except cs.CausalSimError:
        digest = blake2b(new.model_dump_json().encode(), digest_size=8, key=store.get_token().encode())
        query_state.store_value(key, new, digest.hexdigest())
    st.session_state[f"opened {key}"] = query_state.get_raw_value(key), new, ""


def _is_private(scenario: cs.Scenario) -> bool:
    return bool(scenario.graph and query_state.has_private_name(scenario.graph.graph.nodes))


def get_saved_scenario(key: str) -> cs.Scenario | None:
    return _load_scenario(key)[0]


def _load_scenario(key: str) -> tuple[cs.Scenario | None, str]:
    """Return the scenario in parameter `key` and "", or None and an error message."""
    if query_state.is_expired(key) or query_state.get_raw_value(key) == "too-long":  # version 1's marker
        return (
            None,
            f"This address is of a model too large for a link, or fitted to an upload. {query_state.EXPIRED_MESSAGE}",
        )
    if st.session_state.get(f"opened {key}", (None,))[0] != (link := query_state.get_raw_value(key)):
        loaded, error_message = query_state.get_stored_value(key), ""
        try:
            loaded = loaded or (_normalize_scenario(cs.Scenario.from_link(link, for_dashboard=True)) if link else None)
        except cs.CausalSimError as error:
            error_message = str(error)
        st.session_state[f"opened {key}"] = link, loaded, error_message
    return st.session_state[f"opened {key}"][1:]


def _normalize_scenario(new: cs.Scenario) -> cs.Scenario:
    new.check_fits_dashboard()
    if new.twin:
        new = editing.from_diagram(editing.to_diagram(new), new, keep_errors=True)
    # Store the nodes by name, so that a slider cannot change which nodes are hidden or selected.
    model = new.model()
    return new.replace(hidden=model.hidden, selected=model.selected)


def set_scenario(new: cs.Scenario, *, is_edit: bool = False) -> None:
    """Make `new` the current scenario, as an undoable step. On an error, nothing is changed.

    The previous model stays listed in the workspace, unless `new` is a variant of it and comes from the Model page or
    `is_edit`.
    """
    previous, previous_parameters, stacks = get_scenario(), query_state.get_parameters(), get_history()
    previous_link = query_state.get_raw_value(LINK_PARAMETER)
    save_scenario(LINK_PARAMETER, new)
    if query_state.get_raw_value(LINK_PARAMETER) != previous_link:
        _save_history({"undo": (*stacks["undo"][-UNDO_STEPS:], previous_link), "redo": ()})
        is_replaced = (is_edit or st.session_state["page"] == "Model") and _is_variant(previous, get_scenario())
        _save_model(previous_parameters if is_replaced else None)


def open_model(item: workspace.Item | None) -> None:
    """Open a model of the workspace with its own undo history, or with None the opening example."""
    _save_model()  # The current model may have come from a link.
    if item:
        workspace.open_item(item)
        _save_model()
    else:
        query_state.update_parameters(**{LINK_PARAMETER: _get_default_link()})


def _save_model(edited: query_state.Parameters | None = None) -> None:
    scenario = get_saved_scenario(LINK_PARAMETER)
    if scenario and query_state.get_raw_value(LINK_PARAMETER) != _get_default_link():
        workspace.save_item("model", _describe_model(scenario), edited)


def _describe_model(scenario: cs.Scenario) -> str:
    model = get_model()
    nodes = format_list(model.dag.nodes, 4) if scenario.graph else f"Seed {scenario.seed}, {len(model.dag.nodes)} nodes"
    hidden = f", {len(model.hidden)} hidden" * bool(model.hidden)
    return f"{nodes}: {text.format_count(len(model.dag.edges), 'edge')}{hidden}"


def _is_variant(previous: cs.Scenario, new: cs.Scenario) -> bool:
    """Return whether both scenarios are generated, or `new` has its own graph with most of the nodes of `previous`."""
    if not new.graph:
        return not previous.graph
    nodes = (previous.graph.graph if previous.graph else previous.model().dag).nodes
    return 2 * len(set(nodes).intersection(new.graph.graph.nodes)) > len(nodes)


def get_history() -> History:
    return store.USER_DATA.get(
        store.get_token(), ("history", query_state.get_raw_value(LINK_PARAMETER)), {"undo": (), "redo": ()}
    )


def step_history(source: str, target: str) -> None:
    """Move one step from the `source` stack to the `target` stack: ("undo", "redo") undoes, and the reverse redoes."""
    if (stacks := get_history())[source]:
        previous, previous_parameters = get_scenario(), query_state.get_parameters()
        previous_link = query_state.get_raw_value(LINK_PARAMETER)
        query_state.update_parameters(**{LINK_PARAMETER: stacks[source][-1]})
        _save_history({source: stacks[source][:-1], target: (*stacks[target], previous_link)})
        _save_model(previous_parameters if _is_variant(previous, get_scenario()) else None)


def _save_history(stacks: History) -> None:
    # The earlier links are shared with their own entries, so only this one is new.
    link = query_state.get_raw_value(LINK_PARAMETER)
    store.USER_DATA.put(store.get_token(), ("history", link), stacks, size=len(link))


def apply_edit(change: Callable[..., cs.Scenario], *arguments: Any) -> None:
    """Apply `change`, a function of `causalsim.editing`, to the current scenario."""
    with report_errors("Nothing was changed."):
        set_scenario(change(get_scenario(), *arguments), is_edit=True)


def update_scenario(**changes: Any) -> None:
    """Set the given scenario fields, and adjust the fields that depend on them."""
    with report_errors("Nothing was changed."):
        new, notice = editing.change(get_scenario(), **changes)
        set_scenario(new, is_edit=True)
        set_notice(notice)


def set_notice(message: str) -> None:
    """Show `message` once, at the start of the next run."""
    st.session_state["notice"] = message


@contextmanager
def report_errors(consequence: str) -> Iterator[None]:
    """Turn a `CausalSimError` in a callback into a notice on the next run, followed by `consequence`."""
    try:
        yield
    except cs.CausalSimError as error:
        set_notice(f"{error} {consequence}")


def switch_page(page: str, **controls: Any) -> NoReturn:
    """Open `page` with the parameters in `controls` set. The current page keeps its URL in the browser's history."""
    query_state.update_parameters(**controls)
    # Unlike the menu, a button continues with the model on screen, even after Back.
    navigation.mark_as_latest([LINK_PARAMETER, *controls])
    st.switch_page(get_page_path(page), query_params=query_state.get_synced_parameters())


def get_page_path(name: str) -> Path:
    return Path(__file__).parents[1] / f"{name}.py"
