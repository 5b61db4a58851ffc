import ast
import pkgutil
import re
import runpy
import sys
from pathlib import Path

import pytest
from starlette.formparsers import MultiPartParser

from causalsim import limits
from pages._ui import streamlit_compat

ROOT = Path(__file__).parents[2]
PUBLIC_IMPORTS = re.compile(
    r"streamlit(\.typing\.\w+)?|starlette\.(datastructures|middleware|requests|responses|types)\.[A-Za-z]\w*"
)


def import_fresh_copy():
    runpy.run_path(streamlit_compat.__file__)


@pytest.mark.parametrize(
    ("owner_path", "name"),
    [
        ("streamlit.delta_generator", "DeltaGenerator"),
        ("streamlit.runtime.scriptrunner", "get_script_run_ctx"),
        ("streamlit.runtime.scriptrunner:ScriptRunContext", "is_history_navigation"),
        ("streamlit.runtime.scriptrunner:ScriptRunContext", "session_id"),
        ("streamlit.runtime.scriptrunner:ScriptRunContext", "session_state"),
        ("streamlit.runtime.scriptrunner:ScriptRunContext", "uploaded_file_mgr"),
        ("streamlit.runtime.memory_uploaded_file_manager:MemoryUploadedFileManager", "remove_file"),
        ("streamlit.runtime", "get_instance"),
        ("streamlit.runtime:Runtime", "is_active_session"),
        ("streamlit.runtime.state.session_state:WStates", "remove_stale_widgets"),
        ("streamlit.runtime.state.session_state:WStates", "states"),
        ("streamlit.runtime.state.session_state:WStates", "widget_metadata"),
        ("streamlit.runtime.state.common:WidgetMetadata", "fragment_id"),
        ("streamlit.net_util", "get_internal_ip"),
        ("streamlit.net_util", "get_external_ip"),
        ("starlette.formparsers:MultiPartParser", "spool_max_size"),
    ],
)
def test_the_import_fails_and_names_a_missing_internal(owner_path, name, monkeypatch):
    import_fresh_copy()
    owner = pkgutil.resolve_name(owner_path)
    monkeypatch.delattr(owner, name, raising=False)
    monkeypatch.delitem(getattr(owner, "__dataclass_fields__", {}), name, raising=False)
    with pytest.raises(ImportError, match=rf"needs the internal {owner_path}[.:]{name}, which is missing"):
        import_fresh_copy()


def test_the_import_fails_if_an_internal_module_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette.formparsers", None)
    with pytest.raises(ImportError, match=r"needs the internal starlette\.formparsers"):
        import_fresh_copy()


def test_the_import_fails_if_the_patched_method_has_other_parameters(monkeypatch):
    widget_states = pkgutil.resolve_name("streamlit.runtime.state.session_state:WStates")
    monkeypatch.setattr(widget_states, "remove_stale_widgets", lambda self, active_widget_ids: None)
    with pytest.raises(ImportError, match=r"remove_stale_widgets\(active_widget_ids, fragment_ids_this_run\)"):
        import_fresh_copy()


def test_the_app_keeps_the_largest_upload_in_memory(monkeypatch):
    monkeypatch.setattr(MultiPartParser, "spool_max_size", 1)
    runpy.run_path(str(ROOT / "app.py"))
    assert MultiPartParser.spool_max_size > limits.TABLE_BYTES


def find_internal_uses(source):
    """Return the non-public names of Streamlit and Starlette that `source` imports, or accesses through `st`."""
    imports, attributes = [], []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("st", "streamlit"):
            is_submodule = f"streamlit.{node.attr}" in sys.modules and not callable(
                pkgutil.resolve_name(f"streamlit:{node.attr}")
            )
            if node.attr.startswith("_") or (is_submodule and node.attr not in ("components", "typing")):
                attributes.append(f"st.{node.attr}")
    return attributes + [
        name for name in imports if re.match(r"(streamlit|starlette)\b", name) and not PUBLIC_IMPORTS.fullmatch(name)
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from streamlit import net_util", "streamlit.net_util"),
        ("import streamlit.runtime", "streamlit.runtime"),
        ("from starlette.formparsers import MultiPartParser", "starlette.formparsers.MultiPartParser"),
        ("st.runtime.get_instance()", "st.runtime"),
        ("st._main.write(st.navigation)", "st._main"),
    ],
)
def test_the_scan_detects_an_internal(source, expected):
    assert find_internal_uses(source) == [expected]


def test_no_other_module_uses_an_internal():
    paths = [ROOT / "app.py", *ROOT.glob("pages/**/*.py"), *ROOT.glob("causalsim/**/*.py")]
    uses = {path.relative_to(ROOT).as_posix(): find_internal_uses(path.read_text("utf-8")) for path in paths}
    assert uses.pop("pages/_ui/streamlit_compat.py")
    assert {path: names for path, names in uses.items() if names} == {}
