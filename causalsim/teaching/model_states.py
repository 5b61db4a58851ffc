"""Every state of a model's exported page, drawn in advance, so that its script only looks one up."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from causalsim import limits
from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.arguments import parse_node_names
from causalsim.graphs.explanations import Explanation, explain
from causalsim.graphs.graph import Edge, Graph, Names
from causalsim.graphs.mag import to_mag
from causalsim.graphs.traversal import Path
from causalsim.models.model import Model
from causalsim.plots.inline_svg import format_edge_target, format_node_target
from causalsim.plots.layout import Layout
from causalsim.plots.panels import build_dag_panel, build_view_panel
from causalsim.plots.scene import HIGHLIGHTED, Panel, Scene, Stroke, draw_edge, draw_panel
from causalsim.plots.svg_markup import format_element
from causalsim.teaching.captions import summarize_view

EXPORTED_VIEWS = ("MAG", "PAG")
# The default choice of hideable nodes stays within both, which takes two or three seconds at most.
DEFAULT_HIDEABLE_NODES, DEFAULT_PAGE_ELEMENTS = 8, 80_000


def choose_hideable_nodes(model: Model) -> list[str]:
    """Return the default hideable nodes: the hidden ones, then confounders, then the other nodes with children."""
    parents = [name for name in model.dag.topological_order() if model.dag.children(name)]
    ranked = dict.fromkeys([*model.hidden, *model.confounders, *parents, *model.dag.nodes])
    names = [name for name in ranked if name not in model.selected][:DEFAULT_HIDEABLE_NODES]
    while names and _estimate_element_count(model, names) > DEFAULT_PAGE_ELEMENTS:
        names.pop()
    return list(model.dag.get_names(model.dag.get_mask(names)))


def check_page_size(graph: Graph) -> None:
    limits.check_size("nodes for a page", len(graph.nodes), limits.DASHBOARD_NODES)
    limits.check_size("edges to draw", len(graph.edges), limits.DRAWN_EDGES)


def resolve_hideable_nodes(model: Model, hideable: Names | None) -> tuple[str, ...]:
    """Return the nodes of `hideable`, or else the default ones, after checking the page's size limits."""
    check_page_size(model.dag)
    requested = choose_hideable_nodes(model) if hideable is None else parse_node_names("hideable", hideable)
    names = model.dag.get_names(model.dag.get_mask(requested))
    if selected := [name for name in names if name in model.selected]:
        raise CausalSimError(f"hideable must not contain a node that is selected on: {format_list(selected)}.")
    limits.check_size("nodes in hideable", len(names), limits.HIDEABLE_NODES)
    description = "nodes and edges in the page's states (each node in hideable doubles them)"
    limits.check_size(description, _estimate_element_count(model, names), limits.PAGE_ELEMENTS)
    return names


def _estimate_element_count(model: Model, hideable: Sequence[str]) -> int:
    """Estimate the nodes and edges of all states from the two extreme ones, with none and all of `hideable` hidden."""
    extremes = (_build_state_model(model, hideable, mask) for mask in (0, -1))
    mag_size = max(len(mag.nodes) + len(mag.edges) for mag in map(to_mag, extremes))
    return (len(model.dag.nodes) + len(model.dag.edges) + mag_size) << len(hideable)


def _build_state_model(model: Model, hideable: Sequence[str], mask: int) -> Model:
    """Return `model` with `hideable[i]` hidden if and only if bit i of `mask` is set."""
    fixed = [name for name in model.hidden if name not in hideable]
    return model.reveal().hide([*fixed, *(name for bit, name in enumerate(hideable) if mask >> bit & 1)])


class _InternTable[T: Hashable](dict[T, int]):
    """Numbers each distinct key in the order of its first lookup."""

    def __missing__(self, key: T) -> int:
        return self.setdefault(key, len(self))


def build_model_states(model: Model, layout: Layout, hideable: Sequence[str]) -> tuple[Scene, dict[str, Any]]:
    """Return a scene with the panels of all states, and the data that `model.js` documents."""
    models = [_build_state_model(model, hideable, mask) for mask in range(1 << len(hideable))]
    # A halo marks the hideable nodes, unless they all are.
    halos = dict.fromkeys(hideable, "") if len(hideable) < len(model.dag.nodes) else {}
    dag_panel = replace(build_dag_panel(model), tags=halos)
    panels: list[Panel] = []
    for state in models:
        unstyled = Panel.from_graph(state.dag, hidden=state.hidden)
        panels.append(replace(dag_panel, edges=unstyled.edges, hidden=unstyled.hidden))
        panels += [build_view_panel(state, view) for view in EXPORTED_VIEWS]
    scene = Scene(layout, tuple(panels))
    encoder, step = _StateEncoder(scene, hideable), 1 + len(EXPORTED_VIEWS)
    states = [encoder.encode_state(state, mask * step) for mask, state in enumerate(models)]
    return scene, {
        "hideable": list(hideable),
        "mask": sum(1 << bit for bit, name in enumerate(hideable) if name in model.hidden),
        "states": states,
        "elements": [item if isinstance(item, str) else format_element(item) for item in encoder.elements],
        "reasons": list(encoder.reasons),
    }


class _StateEncoder:
    """Encodes states as indices into shared tables, since they have most elements and reasons in common."""

    def __init__(self, scene: Scene, hideable: Sequence[str]) -> None:
        self.scene, self.hideable = scene, hideable
        # Each element is a primitive, or else finished markup.
        self.elements = _InternTable[Any]()
        self.reasons = _InternTable[tuple[str, tuple[int, ...], tuple[int, ...]]]()
        self._dag_strokes = {stroke.edge: stroke for stroke in scene.strokes[0]}
        self._edge_elements: dict[Stroke, tuple[int, tuple[int, ...]]] = {}
        self._path_elements: dict[Path, tuple[int, ...]] = {}
        self._reason_indices: dict[tuple[str, Edge, tuple[str, ...]], int] = {}
        self._node_targets = {
            (name, is_hidden): self._encode_node_target(name, is_hidden)
            for name in scene.panels[0].nodes
            for is_hidden in (False, True)
        }

    def encode_state(self, model: Model, index: int) -> dict[str, Any]:
        """Encode the state whose DAG is panel `index`, and whose views are the panels after it."""
        targets = [self._node_targets[name, name in model.hidden] for name in model.dag.nodes]
        views = {view: self._encode_view(model, view, index + offset) for offset, view in enumerate(EXPORTED_VIEWS, 1)}
        return {"DAG": self._encode_shapes(draw_panel(self.scene, index)) + tuple(targets), **views}

    def _encode_view(self, model: Model, view: str, index: int) -> dict[str, Any]:
        panel, targets, reasons = self.scene.panels[index], [], []
        pag = Graph(panel.edges) if view == "PAG" else None
        for stroke in sorted(self.scene.strokes[index]):
            targets.append(self._encode_edge(panel, stroke)[0])
            # Hiding cannot change the reason for an edge that the DAG has too, and most edges are such.
            key = view, stroke.edge, () if stroke.edge.pair in model.dag.pairs else model.hidden
            if key not in self._reason_indices:
                self._reason_indices[key] = self._encode_reason(
                    explain(model, *stroke.edge[:2], pag=pag), panel, stroke
                )
            reasons.append(self._reason_indices[key])
        return {
            "elements": self._encode_shapes(draw_panel(self.scene, index)) + tuple(targets),
            "note": panel.caption,
            "summary": summarize_view(model, view, panel),
            "reasons": reasons,
        }

    def _encode_node_target(self, name: str, is_hidden: bool) -> int:
        switch = {"role": "switch", "tabindex": 0, "aria-label": f"Hide {name}", "aria-checked": str(is_hidden).lower()}
        return self.elements[format_node_target(self.scene, name, switch if name in self.hideable else {})]

    def _encode_edge(self, panel: Panel, stroke: Stroke) -> tuple[int, tuple[int, ...]]:
        """Return the edge's click target and its highlight."""
        if stroke not in self._edge_elements:
            button = {"role": "button", "tabindex": 0, "aria-label": f"Explain {stroke.edge}"}
            target = self.elements[format_edge_target(self.scene, panel, stroke, button)]
            self._edge_elements[stroke] = target, self._encode_highlight(panel, stroke)
        return self._edge_elements[stroke]

    def _encode_reason(self, explanation: Explanation, panel: Panel, stroke: Stroke) -> int:
        assert explanation.path is not None
        if (path := explanation.path) not in self._path_elements:
            highlights = (self._encode_highlight(self.scene.panels[0], self._dag_strokes[edge]) for edge in path.edges)
            self._path_elements[path] = sum(highlights, ())
        return self.reasons[explanation.sentence, self._path_elements[path], self._encode_edge(panel, stroke)[1]]

    def _encode_highlight(self, panel: Panel, stroke: Stroke) -> tuple[int, ...]:
        return self._encode_shapes(draw_edge(panel, self.scene.layout.positions, stroke._replace(style=HIGHLIGHTED)))

    def _encode_shapes(self, primitives: Iterable[Hashable]) -> tuple[int, ...]:
        return tuple(map(self.elements.__getitem__, primitives))
