"""Widgets bound to query parameters. Each returns its parameter's value, and has no state of its own."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from pages._ui import query_state, store, streamlit_compat, text

COOKIES_BLOCKED_MESSAGE = (
    "This browser blocks cookies, so uploads will fail with error 403. Allow cookies for this site, and reload."
)


def start_run(page: str) -> None:
    st.session_state.update(current_widget_keys=set(), page=page)


def finish_run() -> None:
    st.session_state["rendered_widget_keys"] = st.session_state["current_widget_keys"]


def bind_widget[T](
    key: str, value: T, on_change: Callable[[T], object], labels: Mapping[Any, str] | None = None
) -> dict[str, Any]:
    """Return the keyword arguments that make a widget show `value` and pass a new value to `on_change`.

    Also pass `value` as the widget's default: a browser that is still loading the widget's code misses the update.
    Give each option's label in `labels` if it can change between runs.
    """
    # Write the value for a widget that the browser has not rendered yet, or it shows its default. Otherwise write it
    # only if it changed: writing on every run would reset a slider that the user is still moving.
    key = _get_versioned_key(f"{st.session_state['page']} {key}", labels or {})
    st.session_state["current_widget_keys"].add(key)
    if key not in st.session_state.get("rendered_widget_keys", ()) or st.session_state.get(key, ...) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def _get_versioned_key(key: str, labels: Mapping[Any, str]) -> str:
    """Return `key`, with a suffix that changes whenever the label of an existing option does.

    The browser reports a selection by its label, so a relabelled option would arrive as a change to another value.
    """
    if not labels:
        return key
    version, previous = st.session_state.get(f"labels of {key}", (0, {}))
    version += any(previous.get(option, label) != label for option, label in labels.items())
    st.session_state[f"labels of {key}"] = version, labels
    return f"{key} v{version}" if version else key


def select_one[T](
    widget: Callable[..., Any],
    label: str,
    key: str,
    options: Iterable[T],
    default: Any = ...,
    *,
    format_option: Callable[[T], str] = str,
    private: bool = False,
    reset_keys: Sequence[str] = (),
    on_select: Callable[[T], object] | None = None,
    **widget_options: Any,
) -> T:
    """Render a select box, radio, segmented control or select slider, and return the selected one of `options`.

    `default` is the first option unless given; one that is not an option, such as None, shows as no selection. A
    `private` selection stays out of the URL. A change removes the parameters in `reset_keys`. `on_select`, if given,
    receives the new option instead, and sets the parameters itself.
    """
    options_by_code = {query_state.encode_value(option): option for option in options}
    default = next(iter(options_by_code.values()), None) if default is ... else default
    value: T = query_state.get_choice(key, options_by_code.values(), default, format_option)
    selected_code = query_state.encode_value(value) if query_state.encode_value(value) in options_by_code else None
    if widget.__name__ == "segmented_control":
        widget_options |= {"required": True, "default": selected_code}
    elif widget.__name__ == "select_slider":
        widget_options["value"] = selected_code
    else:
        widget_options["index"] = (
            None
            if selected_code is None or (default is None and "none" not in options_by_code)
            else list(options_by_code).index(selected_code)
        )

    def handle_change(code: str | None) -> None:
        if code is not None and code not in options_by_code:  # The label of an option that has since been removed.
            return
        if on_select is None:
            _make_setter(key, private, reset_keys)(code)
        elif code is not None:
            on_select(options_by_code[code])

    labels = {code: format_option(option) for code, option in options_by_code.items()}
    arguments = bind_widget(key, selected_code, handle_change, labels)
    widget(label, list(labels), format_func=labels.__getitem__, **arguments, **widget_options)
    return value


def select_many[T](
    widget: Callable[..., Any],
    label: str,
    key: str,
    options: Iterable[T],
    default: Iterable[T] = (),
    *,
    format_option: Callable[[T], str] = str,
    private: bool = False,
    reset_keys: Sequence[str] = (),
    **widget_options: Any,
) -> list[T]:
    """Render a multiselect or pills, and return the selected `options`. The keywords are those of `select_one`."""
    options_by_code = {query_state.encode_value(option): option for option in options}
    values = query_state.get_choices(key, options_by_code.values(), format_option)
    values = (
        [value for value in default if query_state.encode_value(value) in options_by_code] if values is None else values
    )
    values = values[: widget_options.get("max_selections")]
    selected_codes = list(map(query_state.encode_value, values))
    labels = {code: format_option(option) for code, option in options_by_code.items()}
    arguments = bind_widget(key, selected_codes, _make_setter(key, private, reset_keys), labels)
    widget(label, list(labels), default=selected_codes, format_func=labels.__getitem__, **arguments, **widget_options)
    return values


def render_slider[Number: (int, float)](
    label: str, key: str, low: Number, high: Number, default: Number, step: Number, help: str
) -> Number:
    value = get_number(key, low, high, default)
    st.slider(label, low, high, value, step, help=help, **bind_widget(key, value, _make_setter(key)))
    return value


def get_number[Number: (int, float)](key: str, low: Number, high: Number, default: Number) -> Number:
    """Return parameter `key` as the type of `default`, or `default` if it is not a number from `low` to `high`."""
    value = math.nan
    with suppress(ValueError):
        value = float(query_state.get_value(key) or "")
    return type(default)(value) if low <= value <= high else default


def render_toggle(label: str, key: str, **widget_options: Any) -> bool:
    value = query_state.get_choice(key, (False, True), False)
    st.toggle(label, value, **bind_widget(key, value, _make_setter(key)), **widget_options)
    return value


def render_tabs(key: str, *names: str) -> Sequence[Any]:
    """Render tabs bound to parameter `key`. Compute only the content of the tab that is `open`."""
    return st.tabs(names, **bind_widget(key, query_state.get_choice(key, names, names[0]), _make_setter(key)))


def render_expander(label: str, key: str) -> Any:
    """Render an expander bound to parameter `key`. Compute its content only while it is `open`."""
    # Streamlit treats a new label as a new widget, so the key includes the label and the state is written again.
    return st.expander(
        label, **bind_widget(f"{key} {label}", query_state.get_choice(key, (False, True), False), _make_setter(key))
    )


def render_uploader(
    label: str, on_upload: Callable[..., object], max_bytes: int, help: str | None = None, **widget_options: Any
) -> None:
    """Render an uploader that passes new files to `on_upload` and then frees them, so only the store has a copy."""

    def handle_upload() -> None:
        uploaded = st.session_state[label]
        files = [
            file for file in (uploaded if isinstance(uploaded, list) else [uploaded]) if isinstance(file, UploadedFile)
        ]
        try:
            if files:
                on_upload(*files)
        finally:
            for file in files:
                streamlit_compat.release_upload(file)

    # The key is constant, since a new widget would lose a file that is being chosen. page.css hides processed files.
    megabytes = math.ceil(max_bytes / 10**6)
    st.file_uploader(label, key=label, help=help, max_upload_size=megabytes, on_change=handle_upload, **widget_options)
    if store.are_cookies_blocked():
        text.render_alert(COOKIES_BLOCKED_MESSAGE)


def _make_setter(key: str, private: bool = False, reset_keys: Sequence[str] = ()) -> Callable[[Any], None]:
    def set_value(value: Any) -> None:
        query_state.set_parameter(key, value, private)
        query_state.update_parameters(**dict.fromkeys(reset_keys))

    return set_value
