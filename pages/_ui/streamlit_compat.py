"""Every use of an internal of Streamlit or Starlette. Importing this module raises ImportError if one is missing.

Check each section against the new source before allowing another Streamlit version in pyproject.toml.
"""

import dataclasses
import inspect
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.typing import UploadedFile

from causalsim import limits


def _require_internal(path: str, *members: str) -> Any:
    """Return the object at `path`, as in "module:name". Raise ImportError unless it has all of `members`.

    Without this check, a patch of a renamed attribute would succeed and have no effect.
    """
    try:
        target = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise _make_import_error(path) from error
    available = set(dir(target))
    if dataclasses.is_dataclass(target):
        available |= {field.name for field in dataclasses.fields(target)}
    if missing := [member for member in members if member not in available]:
        raise _make_import_error(f"{path}.{missing[0]}")
    return target


def _make_import_error(internal: str) -> ImportError:
    return ImportError(
        f"The dashboard needs the internal {internal}, which is missing (Streamlit {st.__version__} is installed). "
        "Reinstall causalsim to get the versions of Streamlit and Starlette that it requires."
    )


# The type of a container. `streamlit.typing` does not export it.
if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator as DeltaGenerator
else:
    DeltaGenerator = _require_internal("streamlit.delta_generator:DeltaGenerator")

# 1. The script run context.
_get_context = _require_internal("streamlit.runtime.scriptrunner:get_script_run_ctx")
_require_internal(
    "streamlit.runtime.scriptrunner:ScriptRunContext",
    "is_history_navigation",
    "session_id",
    "session_state",
    "uploaded_file_mgr",
)
_require_internal("streamlit.runtime.memory_uploaded_file_manager:MemoryUploadedFileManager", "remove_file")


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button caused this run."""
    context = _get_context()
    return bool(context and context.is_history_navigation)


def release_upload(file: UploadedFile) -> None:
    """Free the content of `file`, which Streamlit would hold until the tab is closed."""
    context = _get_context()
    context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
    file.truncate(0)


# 2. The runtime's list of sessions.
_get_runtime = _require_internal("streamlit.runtime:get_instance")
_require_internal("streamlit.runtime:Runtime", "is_active_session")


def make_session_monitor(key: str) -> Callable[[], bool]:
    """Return a function that tells any thread whether this tab is open and `st.session_state[key]` is unchanged."""
    context, runtime, value = _get_context(), _get_runtime(), st.session_state[key]
    session_id, session_state = context.session_id, context.session_state
    return lambda: bool(runtime.is_active_session(session_id)) and key in session_state and session_state[key] == value


# 3. The removal of stale widgets.
_WIDGET_STATES_PATH = "streamlit.runtime.state.session_state:WStates"
_WidgetStates = _require_internal(_WIDGET_STATES_PATH, "remove_stale_widgets", "states", "widget_metadata")
_require_internal("streamlit.runtime.state.common:WidgetMetadata", "fragment_id")


def _remove_stale_widgets(
    self: Any, active_widget_ids: frozenset[str], fragment_ids_this_run: list[str] | None
) -> None:
    """Drop the metadata of stale widgets too. Streamlit keeps it, and with it each callback and the tables it holds."""
    self.widget_metadata = {
        widget_id: metadata
        for widget_id, metadata in self.widget_metadata.items()
        if widget_id in active_widget_ids
        or (fragment_ids_this_run and metadata.fragment_id not in fragment_ids_this_run)
    }
    self.states = {widget_id: value for widget_id, value in self.states.items() if widget_id in self.widget_metadata}


if list(inspect.signature(_WidgetStates.remove_stale_widgets).parameters) != list(
    inspect.signature(_remove_stale_widgets).parameters
):
    raise _make_import_error(f"{_WIDGET_STATES_PATH}.remove_stale_widgets(active_widget_ids, fragment_ids_this_run)")

# 4. The lookups of the server's IP addresses.
_net_util = _require_internal("streamlit.net_util", "get_internal_ip", "get_external_ip")

# 5. The size above which Starlette spools an upload to disk.
_MultiPartParser = _require_internal("starlette.formparsers:MultiPartParser", "spool_max_size")


def apply_patches() -> None:
    """Patch Streamlit and Starlette. Call this before the server handles a request."""
    _WidgetStates.remove_stale_widgets = _remove_stale_widgets
    # When a request's Origin differs from its Host, Streamlit would ask the internet for this computer's addresses.
    _net_util.get_internal_ip = _net_util.get_external_ip = lambda: None
    # By default, an upload over 1 MB passes through a temporary file.
    _MultiPartParser.spool_max_size = 2 * limits.TABLE_BYTES
