"""The graph component: linked panels that render a `Scene` and report the user's actions."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from importlib.resources import files
from math import ceil
from pathlib import Path
from typing import Any, Literal

import streamlit as st

import causalsim as cs
from causalsim.plots.network import build_network_data
from causalsim.plots.scene import Scene

ASSETS_DIRECTORY = Path(__file__).parents[2] / "assets"
# The main column's width and the window's height at 1280 × 720, for which layouts are fitted. Other windows scale them.
REFERENCE_WIDTH, REFERENCE_HEIGHT = 940, 720
type Action = dict[str, Any]

# Each export format's file suffix and writer.
_EXPORT_FORMATS: dict[str, tuple[str, Callable[[Scene], bytes]]] = {
    "SVG": ("svg", lambda scene: cs.to_svg(scene).encode()),
    "PNG": ("png", lambda scene: cs.to_png(scene)),
    "TikZ": ("tex", lambda scene: cs.to_tikz(scene).encode()),
}


def _read_assets(*names: str) -> str:
    return "\n".join((ASSETS_DIRECTORY / name).read_text("utf-8") for name in names)


# vis-network has its own constant component, so that the browser gets it once and not with every graph.
_library_component = st.components.v2.component(
    "causalsim_vis",
    js=(files("pyvis") / "lib/vis-9.1.2/vis-network.min.js").read_text("utf-8")
    + _read_assets("page.js", "downloads.js"),
    css=_read_assets("page.css", "downloads.css"),
    isolate_styles=False,
)
_graph_component = st.components.v2.component(
    "causalsim_graphs", js=_read_assets("graph_edges.js", "graphs.js"), css=_read_assets("graphs.css")
)


def load_assets() -> None:
    with st.container(key="vis_library"):
        # The echo tells downloads.js that this run has the values of the fields edited before a download.
        if isinstance(sequence := _library_component(key="vis", on_sync_change=lambda: None).get("sync"), int):
            st.html(f'<i id="sync-{sequence}"></i>')


def render_scene(
    scene: Scene,
    *,
    key: str,
    reserved_height: int,
    width_share: float = 1,
    mode: Literal["look", "select", "hide", "edit"] = "look",
    on_action: Callable[[Action], object] | None = None,
) -> None:
    """Render `scene`, `reserved_height` pixels shorter than the window. `on_action` gets each action once, in order.

    A click is a "click" action, except on a node of the first panel in `mode` "hide". Only "edit" lets nodes move.
    Export files are generated on request, and sent to the browser with the scene. `width_share` is the fraction of
    the main column that the enclosing container takes.
    """
    if mode != "edit":  # Edits are in the layout's own coordinates.
        scene = scene.fit_to_panel(estimate_panel_size(len(scene.panels), reserved_height, width_share))
    acknowledged_key, exports_key = f"{key}_acknowledged", f"{key}_exports"

    def handle_actions() -> None:
        for action in st.session_state[key].get("actions") or ():
            if action["sequence"] > st.session_state.get(acknowledged_key, 0):
                if action["kind"] == "save":
                    st.session_state.setdefault(exports_key, []).append(action)
                elif on_action:
                    on_action(action)
                st.session_state[acknowledged_key] = action["sequence"]

    settings = {
        "height": f"max(240px, 100vh - {reserved_height}px)",
        "mode": mode,
        "acknowledged": st.session_state.get(acknowledged_key, 0),
        "formats": list(_EXPORT_FORMATS),
        "files": [_export_scene(scene, action) for action in st.session_state.get(exports_key, ())],
    }
    _graph_component(key=key, data=build_network_data(scene) | settings, on_actions_change=handle_actions)
    st.session_state.pop(exports_key, None)


def estimate_panel_size(panel_count: int, reserved_height: int, width_share: float = 1) -> complex:
    """Return the size in pixels that graphs.css gives each panel's canvas in the reference window."""
    columns = ceil(panel_count / ceil(panel_count / 4))
    if (width := REFERENCE_WIDTH * width_share) < 720:
        columns = min(columns, 2 if width >= 400 else 1)
    rows, heading_height = ceil(panel_count / columns), 50 if columns > 2 else 30
    row_height = (max(240, REFERENCE_HEIGHT - reserved_height) + 28) / rows
    row_height = max(240, min(row_height, 1.1 * width / columns + 70))
    return complex((width + 10) / columns - 12, row_height - heading_height)


def _export_scene(scene: Scene, action: Action) -> dict[str, Any]:
    suffix, write = _EXPORT_FORMATS[action["format"]]
    url = f"data:application/octet-stream;base64,{b64encode(write(scene)).decode()}"
    return {"sequence": action["sequence"], "name": f"figure.{suffix}", "url": url}


def get_clicked_edge(action: Action) -> cs.Edge | None:
    return cs.Graph.parse(action["edge"]).edges[0] if action.get("edge") else None


def compute_selection(action: Action, previous: Sequence[str]) -> tuple[str, ...]:
    """Return the selection after `action`: an edge (endpoints and kind), one or two nodes, or () for the background."""
    if node := action.get("node"):
        return (previous[0], node) if len(previous) == 1 and previous[0] != node else (node,)
    return tuple(get_clicked_edge(action) or ())
