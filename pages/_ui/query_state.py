"""The state of the screen: the URL's query parameters, some of which are handles into the private store.

The parameters of all pages are kept together. Pages read them and callbacks change them. The browser's URL is read only
when a tab opens and on Back or Forward, because a quick second click is still sent with the stale URL.
"""

import secrets
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from causalsim import CausalSimError, limits
from pages._ui import store, streamlit_compat

type Parameters = dict[str, tuple[str, ...]]

# Marks a parameter's value as a handle: the key of an entry in one browser's store, and invalid in any other.
HANDLE_PREFIX = "~kept-"
PRIVATE_NAMES_KEY = "private_names"
EXPIRED_MESSAGE = (
    f"It was kept only for the browser that brought it, in the server's memory and for {limits.STORE_HOURS} hours "
    "after its last use. It has expired, or this is another browser."
)


def start_run() -> bool:
    """Load the parameters from the URL after a link, a reload, Back or Forward. Return whether they were loaded."""
    if is_navigation := "address" not in st.session_state or streamlit_compat.is_history_navigation():
        st.session_state.update(address=_read_browser_parameters(), published=_read_browser_parameters())
    return is_navigation


def sync_to_browser() -> None:
    """Write the parameters to the browser's URL if they differ from it."""
    parameters = get_parameters()
    if not parameters == st.session_state["published"] == _read_browser_parameters():
        st.query_params.from_dict(parameters)
        st.session_state["published"] = parameters


def get_synced_parameters() -> Parameters:
    """Return the parameters that were last written to, or read from, the browser's URL."""
    return st.session_state["published"]


def encode_value(value: object) -> str:
    """Return the text that represents `value` in the URL."""
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def update_parameters(**changes: Any) -> None:
    """Set each parameter to a value or a list of values. None removes the parameter, so that its default applies."""
    parameters = dict(get_parameters())
    for key, value in changes.items():
        if value is None:
            parameters.pop(key, None)
        else:
            values = tuple(map(encode_value, value if isinstance(value, list | tuple) else [value])) or ("",)
            parameters[key] = (_write_to_store(values),) if has_private_name(values) else values
    st.session_state["address"] = parameters


def get_values(key: str) -> tuple[str, ...] | None:
    """Return the values of parameter `key`, resolving a handle; None if it is absent or its handle has expired."""
    values = _read_parameter(key)
    return get_stored_value(key) if _get_handle(key) else values and tuple(filter(None, values))


def get_value(key: str) -> str | None:
    values = get_values(key)
    return values[-1] if values else None


def get_choices[T](key: str, options: Iterable[T], label: Callable[[T], str] = str) -> list[T] | None:
    """Return the `options` that parameter `key` names by code or by `label` (version 1 links); None if absent."""
    if (values := get_values(key)) is None:
        return None
    options = list(options)
    options_by_text = {label(option): option for option in options} | {
        encode_value(option): option for option in options
    }
    return [options_by_text[text] for text in dict.fromkeys(values) if text in options_by_text]


def get_choice[T](key: str, options: Iterable[T], default: T, label: Callable[[T], str] = str) -> T:
    return (get_choices(key, options, label) or [default])[-1]


def store_value(key: str, value: Any, handle: str | None = None) -> None:
    """Put `value` in this browser's store and set parameter `key` to its handle. Do not mutate `value` afterwards."""
    update_parameters(**{key: _write_to_store(value, handle)})


def _write_to_store(value: Any, handle: str | None = None) -> str:
    handle = HANDLE_PREFIX + (handle or secrets.token_hex(6))
    if not store.USER_DATA.put(store.get_token(), handle, value):
        raise CausalSimError("This is too large for the memory that the dashboard sets aside for one visitor.")
    return handle


def mark_names_private(names: Iterable[str]) -> None:
    """Divert to the store any parameter that is later set to one of `names`, on any page."""
    store_value(PRIVATE_NAMES_KEY, frozenset(names).union(get_stored_value(PRIVATE_NAMES_KEY) or ()))


def has_private_name(names: Iterable[str]) -> bool:
    private_names = get_stored_value(PRIVATE_NAMES_KEY)
    return isinstance(private_names, frozenset) and not private_names.isdisjoint(names)


def set_parameter(key: str, value: Any, private: bool = False) -> None:
    """Set parameter `key`. If `private`, the values go to the store, where `get_values` and `get_choices` find them."""
    update_parameters(**{key: value})
    if private and (values := get_values(key)):
        store_value(key, values)


def get_stored_value(key: str, parameters: Parameters | None = None) -> Any:
    """Return the value that `store_value` saved under `key`, or None. `parameters` default to those on screen."""
    handle = get_raw_value(key) if parameters is None else parameters.get(key, ("",))[-1]
    return store.USER_DATA.get(store.get_token(), handle) if handle.startswith(HANDLE_PREFIX) else None


def find_handles(*parameter_sets: Parameters) -> set[str]:
    last_values = (values[-1] for parameters in parameter_sets for values in parameters.values())
    return {value for value in last_values if value.startswith(HANDLE_PREFIX)}


def renew_handles(*parameter_sets: Parameters) -> None:
    """Mark the entries that `parameter_sets` refer to as used, in order, which postpones their expiry and eviction."""
    token = store.get_token()
    for parameters in parameter_sets:
        for handle in find_handles(parameters):
            store.USER_DATA.get(token, handle)


def is_expired(key: str) -> bool:
    """Return whether `key` holds a handle that has expired or is another browser's. If so, show `EXPIRED_MESSAGE`."""
    return bool(_get_handle(key)) and get_stored_value(key) is None


def delete_stored_value(key: str) -> None:
    """Remove parameter `key` and its store entry, so that Back cannot restore the value."""
    if handle := _get_handle(key):
        store.USER_DATA.drop(store.get_token(), handle)
    update_parameters(**{key: None})


def get_raw_value(key: str) -> str:
    """Return the last value of parameter `key` as it appears in the URL, without resolving a handle."""
    return (_read_parameter(key) or ("",))[-1]


def get_parameters() -> Parameters:
    """Return all parameters as they appear in the URL. A change replaces the dict, so a caller may keep it."""
    return st.session_state["address"]


def merge_parameters(target: Parameters, keys: Iterable[str], source: Parameters) -> Parameters:
    """Return `target` with each of `keys` as it is in `source`, where it may be absent."""
    merged = dict(target)
    for key in keys:
        if key in source:
            merged[key] = source[key]
        else:
            merged.pop(key, None)
    return merged


def replace_parameters(keys: Iterable[str], source: Parameters) -> None:
    st.session_state["address"] = merge_parameters(get_parameters(), keys, source)


def get_read_keys() -> set[str]:
    """Return the keys of the parameters that were read since `clear_read_keys`: those that the page depends on."""
    return st.session_state.setdefault("read_keys", set())


def clear_read_keys() -> None:
    get_read_keys().clear()


def _read_parameter(key: str) -> tuple[str, ...] | None:
    get_read_keys().add(key)
    return get_parameters().get(key)


def _get_handle(key: str) -> str | None:
    return text if (text := get_raw_value(key)).startswith(HANDLE_PREFIX) else None


def _read_browser_parameters() -> Parameters:
    return {key: tuple(st.query_params.get_all(key)) for key in st.query_params}
