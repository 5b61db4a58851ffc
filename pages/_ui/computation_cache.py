"""Slow computations: cached per browser by function and arguments, with a progress bar and a Stop button."""

import inspect
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from hashlib import blake2b
from pathlib import Path
from threading import Event, Thread
from types import MethodType
from typing import Any

import streamlit as st

import causalsim as cs
from causalsim.discovery.methods import DATA_METHODS, METHODS
from causalsim.parallel import NICENESS
from pages._ui import store

type ProgressCallback = Callable[[float], None]

PROGRESS_DELAY_SECONDS = 0.5
_MISSING = object()
_identities: dict[int, object] = {}


def compute_cached[T](label: str, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T:
    """Return `function(*arguments, **keywords)`, passing `progress=` if it is accepted. Stop ends the page here.

    The cache key is the whole call, so a late result cannot appear under new settings. Tables, fits and functions are
    keyed by identity: pass objects that came from this cache or the store. A lambda's result is never reused.
    """
    token, key, placeholder = store.get_token(), make_cache_key((function, arguments, keywords)), st.empty()
    last_key, result = st.session_state.get(f"result {label}", (None, _MISSING))
    if last_key != key or result is _MISSING:
        result = store.RESULTS.get(token, key, _MISSING)
    if result is not _MISSING:
        return result
    if store.RESULTS.get(token, ("stopped", key)):
        with placeholder.container(horizontal=True, vertical_alignment="center"):
            st.write(f"{label} was stopped. Change a setting, or:")
            st.button("Run again", on_click=store.RESULTS.drop, args=(token, ("stopped", key)))
        st.stop()
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.name == "progress" or parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        keywords["progress"] = _make_progress_callback(
            label, placeholder, lambda: store.RESULTS.put(token, ("stopped", key), True)
        )
    NICENESS.set(10)
    result = function(*arguments, **keywords)
    # The session holds a result that the store refuses, or has just evicted, until the next one with this `label`.
    # Otherwise two large results that evict each other would be computed again, with all that follows, in every run.
    is_held = not store.RESULTS.put(token, key, result) or last_key == key
    st.session_state[f"result {label}"] = key, result if is_held else _MISSING
    placeholder.empty()
    return result


def clear_results() -> None:
    """Delete this browser's cached results, for example when their table is removed."""
    store.RESULTS.clear(store.get_token())
    for name in [name for name in st.session_state if str(name).startswith("result ")]:
        del st.session_state[name]


def _make_progress_callback(label: str, placeholder: Any, on_stop: Callable[[], Any]) -> ProgressCallback:
    start_time, last_update, progress_bar = time.monotonic(), 0.0, None

    def report_progress(fraction: float) -> None:
        # Each Streamlit call is also where a newer run, the Stop button or a closed tab interrupts this one.
        nonlocal progress_bar, last_update
        if (now := time.monotonic()) - max(last_update, start_time) < 0.05:
            return
        last_update = now
        if progress_bar is None and now - start_time > PROGRESS_DELAY_SECONDS:
            with placeholder.container(horizontal=True, vertical_alignment="center"):
                progress_bar = st.progress(0.0)
                st.button("Stop", key=f"stop {label}", on_click=on_stop)
        if progress_bar is None:
            placeholder.empty()
        else:
            progress_bar.progress(min(fraction, 1.0), f"{label}…")

    return report_progress


def make_cache_key(value: Any) -> Hashable:
    """Return a hashable key for `value` that holds no reference to a large object."""
    if isinstance(value, Mapping):
        return "mapping", make_cache_key(tuple(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(make_cache_key, value))
    if isinstance(value, MethodType):
        return make_cache_key((value.__func__, value.__self__))
    if isinstance(value, cs.Trial):
        return "trial", make_cache_key(value.scenario)
    if isinstance(value, cs.Scenario):
        return blake2b(value.model_dump_json().encode()).digest()
    if isinstance(value, cs.Graph):  # Equality ignores a graph's order and type.
        return blake2b(repr((value.nodes, value.edges, value.type)).encode()).digest()
    if isinstance(value, cs.Lesson):
        return blake2b(repr(value.model_dump()).encode()).digest()
    if isinstance(value, cs.Knowledge):
        return blake2b(repr(value).encode()).digest()
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) not in _identities:
        _identities[id(value)] = object()
        weakref.finalize(value, _identities.pop, id(value), None)
    return _identities[id(value)]


@cache
def start_compiling() -> dict[str, Event]:
    """Fill numba's cache in a subprocess, so that no page blocks on it. Return each method's completion event."""
    ready = {name: Event() for name in DATA_METHODS}

    def run_compiler(methods: list[str]) -> None:
        command = [sys.executable, "-m", "causalsim.discovery.warm_up", *methods]
        # Set `cwd` so that this package is compiled, not a checkout in the server's working directory.
        directory = Path(cs.__file__).parents[1]
        try:
            with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE) as compiler:
                for line in compiler.stdout or ():
                    # A library or a start-up hook may print too, in any encoding.
                    if (name := line.decode(errors="replace").strip()) in methods:
                        ready[name].set()
        finally:  # After a failure, each method compiles on its first use.
            for name in methods:
                ready[name].set()

    # The constraint-based and the likelihood methods share no kernel, so neither waits for the other's.
    families: dict[str, list[str]] = {}
    for name in DATA_METHODS:
        families.setdefault(METHODS[name].module.partition(".")[0], []).append(name)
    for methods in families.values():
        Thread(target=run_compiler, args=(methods,), daemon=True).start()
    return ready


def wait_for_compiler(method: str) -> None:
    compute_cached(
        f"Preparing {METHODS[method].label} for this computer", _wait_until_compiled, METHODS[method].function
    )


def _wait_until_compiled(function: str, progress: ProgressCallback) -> None:
    start_time = time.monotonic()
    while not start_compiling()[function].wait(0.1):
        progress(1 - 0.85 ** (time.monotonic() - start_time))
