"""The standard panels: a model's DAG, its ancestral graph, and an estimate marked against the truth."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from causalsim import limits
from causalsim.errors import CausalSimError, check_choice, check_type, format_list
from causalsim.graphs.arguments import GraphLike, resolve_graph
from causalsim.graphs.graph import Edge, Graph, Pair
from causalsim.graphs.macro import collapse, group_nodes_by_block
from causalsim.graphs.mag import latent_projection, paper_ancestral_graph, to_mag
from causalsim.graphs.pag import to_pag
from causalsim.metrics.comparison import Comparison
from causalsim.models.diagram import Diagram
from causalsim.models.model import Model
from causalsim.plots.layout import Layout, compute_circular_layout, compute_layered_layout
from causalsim.plots.scene import (
    BY_SELECTION,
    CONFOUNDED,
    EXTRA,
    INDUCED,
    MISORIENTED,
    MISSING,
    PLAIN,
    Panel,
    Scene,
)
from causalsim.stats.number_format import format_number

MAX_WEIGHT_LABELS = 30
MIN_LABELLED_EDGE_LENGTH = 105


def build_dag_panel(model: Model, title: str = "Causal DAG", note: str = "", hint: str = "") -> Panel:
    weights = {edge: f"{edge}: weight {format_number(model.coefficients[edge[:2]])}" for edge in model.dag.edges}
    note = ". ".join(filter(None, (note, f"Binary: {format_list(model.binary, 4)}" * bool(model.binary))))
    panel = Panel.from_graph(model.dag, title, note, model.hidden)
    return replace(panel, confounders=set(model.confounders), tooltips=weights, selected=model.selected, hint=hint)


def build_weighted_scene(
    model: Model, layout: Layout, treatment: str, outcome: str, note: str = "", hint: str = ""
) -> Scene:
    """Build the scene of the DAG with weight labels.

    Past `MAX_WEIGHT_LABELS`, only the edges at `treatment` and `outcome` are labelled, or none.
    """
    panel = build_dag_panel(model, note=note)
    incident = [edge for edge in panel.edges if {treatment, outcome} & set(edge.pair)]
    labelled_edges = next((edges for edges in (list(panel.edges), incident) if len(edges) <= MAX_WEIGHT_LABELS), [])
    weight_hint = "Point at an edge for its weight" * (len(labelled_edges) < len(panel.edges))
    panel = replace(panel, hint=". ".join(filter(None, (hint, weight_hint))))
    weights = {edge[:2]: model.coefficients[edge[:2]] for edge in labelled_edges}
    return with_weight_labels(Scene(layout, (panel,)), weights)


def with_weight_labels(scene: Scene, weights: Mapping[Pair, float]) -> Scene:
    """Return `scene` with `weights`, by `(cause, effect)`, written on the arrows of its first panel."""
    limits.check_size("edges to label with weights", len(weights), limits.LABELLED_EDGES)
    panel, *others = scene.panels
    labels = {edge: _format_weight(weight) for pair, weight in weights.items() if (edge := Edge(*pair)) in panel.edges}
    # Scale the layout up, since on a short edge the label would cover the arrowhead.
    positions = scene.layout.positions
    shortest = min((abs(positions[a] - positions[b]) for a, b, _ in labels), default=MIN_LABELLED_EDGE_LENGTH)
    scale = max(1, MIN_LABELLED_EDGE_LENGTH / max(shortest, MIN_LABELLED_EDGE_LENGTH / 1.7))
    return Scene(_scale_layout(scene.layout, scale), (replace(panel, labels=labels), *others))


def _format_weight(weight: float) -> str:
    """Use two decimals, so that labels have one width, unless that would show a weight as 0 or take many digits."""
    return f"{weight:.2f}".replace("-", "−") if 0.01 <= abs(weight) < 1000 else format_number(weight, 2)


@lru_cache(maxsize=8)  # A `Layout` caches its edge routes.
def _scale_layout(layout: Layout, scale: float) -> Layout:
    return Layout({name: position * scale for name, position in layout.positions.items()}, layout.blocks)


def build_derived_panel(model: Model, graph: Graph, title: str, note: str = "") -> Panel:
    """Build the panel of `graph`, over the observed nodes, highlighting the edges that `model.dag` lacks."""
    edges = {
        edge: CONFOUNDED if edge.kind == "<->" else PLAIN if edge.pair in model.dag.pairs else INDUCED
        for edge in graph.edges
    }
    if model.selected:
        unselected_mag = to_mag(model.dag, model.population().hidden)
        shared_edges = (
            edge for edge in edges if edge.source in unselected_mag.index and edge.target in unselected_mag.index
        )
        edges |= {edge: BY_SELECTION for edge in shared_edges if edge.pair not in unselected_mag.pairs}
    selected = [name for name in model.selected if name in graph.index]
    return Panel(title, graph.nodes, edges, note, confounders=set(model.confounders), selected=selected)


def build_scored_panel(score: Comparison, title: str) -> Panel:
    """The estimate as it was scored, with each of its mistakes marked."""
    panel = build_skeleton_panel(score.truth, score.estimate, title)
    note = f"SHD {score.shd}: {panel.note}, {len(score.misoriented)} misoriented"
    return replace(panel, edges={**panel.edges, **dict.fromkeys(score.misoriented, MISORIENTED)}, note=note)


def build_skeleton_panel(truth: Graph, estimate: Graph, title: str) -> Panel:
    """`estimate` with only its missing and extra edges marked."""
    missing = [Edge(*pair, "---") for pair in truth.pairs if pair not in estimate.pairs]
    edges = {edge: PLAIN if edge.pair in truth.pairs else EXTRA for edge in estimate.edges}
    note = f"{len(missing)} missing, {len(estimate.pairs.keys() - truth.pairs.keys())} extra"
    return Panel(title, estimate.nodes, edges | dict.fromkeys(missing, MISSING), note)


class View(NamedTuple):
    """A graph derived from a model. `derive` takes the DAG, the hidden nodes and, if `takes_selected`, the selected.

    If `is_approximation`, the selected nodes are passed as hidden, and the result is drawn against the MAG.
    """

    title: str
    note: str
    derive: Callable[..., Graph]
    takes_selected: bool = False
    is_approximation: bool = False

    def derive_graph(self, model: Model) -> Graph:
        hidden = (model.population() if self.is_approximation else model).hidden
        return self.derive(model.dag, hidden, *[model.selected] * self.takes_selected)

    def format_code(self, model: Model) -> str:
        """Return the source code of the call that `derive_graph` makes."""
        selected = " + model.selected" if self.is_approximation else ", model.selected" * self.takes_selected
        return f"cs.{self.derive.__qualname__}(model.dag, model.hidden{selected * bool(model.selected)})"


# The graphs over the observed nodes. The last two are incorrect in general, and are drawn against the MAG.
VIEWS = {
    "MAG": View("Ancestral graph (MAG)", "An edge: dependent, whatever is held fixed", to_mag, takes_selected=True),
    "PAG": View("Partial ancestral graph (PAG)", "A circle: data cannot tell", to_pag, takes_selected=True),
    "Projection": View("Latent projection", "Paths through hidden nodes", latent_projection),
    "Algorithm 1": View("Sun et al.'s Algorithm 1", "Against the MAG", paper_ancestral_graph, is_approximation=True),
    "Naive": View("Hidden nodes deleted", "Against the MAG", Graph.without, is_approximation=True),
}


def build_view_panel(model: Model, view: str = "MAG") -> Panel:
    """Build the panel of one of the `VIEWS` of `model`."""
    check_choice("view", view, VIEWS)
    graph = VIEWS[view].derive_graph(model)
    panel = build_derived_panel(model, graph, VIEWS[view].title, VIEWS[view].note)
    if VIEWS[view].is_approximation:
        missed = (edge for edge in VIEWS["MAG"].derive_graph(model).edges if edge.pair not in graph.pairs)
        return replace(panel, edges={**panel.edges, **dict.fromkeys(missed, MISSING)})
    return panel


def model_scene(model: GraphLike, view: str = "MAG", *, weights: bool = False) -> Scene:
    """Build a figure of a DAG beside the graph that it implies over the observed nodes.

    Parameters
    ----------
    model
        A `Model`, or a DAG as a `Diagram` with its roles or as a `Graph`.
    view
        `"MAG"`, `"PAG"`, `"Projection"` (the latent projection), `"Algorithm 1"` (of Sun et al. 2025) or `"Naive"`
        (the hidden nodes deleted).
    weights
        Whether to write on the DAG's arrows the weights that `model` states.

    Returns
    -------
    Scene
        A figure that displays itself in a notebook, and that `to_svg`, `to_png` and `to_tikz` export.

    Examples
    --------
    >>> import causalsim as cs
    >>> [panel.title for panel in cs.model_scene(cs.block_model().hide("A1")).panels]
    ['Causal DAG', 'Ancestral graph (MAG)']
    """
    structure = _resolve_structure(model)
    dag_panel = build_dag_panel(structure)
    if structure is not model:
        dag_panel = replace(dag_panel, tooltips={})  # The weights are placeholders.
    layout = compute_layered_layout(structure.dag, structure.blocks)
    scene = Scene(layout, (dag_panel, build_view_panel(structure, view)))
    check_type("weights", weights, bool)
    if not weights:
        return scene
    if not (stated := Diagram.from_graph(model).weights) and structure.dag.edges:
        raise CausalSimError("weights=True needs a Model, or a Diagram with weights, but model states none.")
    return with_weight_labels(scene, stated)


def macro_scene(model: GraphLike) -> Scene:
    """Build a figure of the macro DAG beside the latent projection, collapsed to blocks.

    Parameters
    ----------
    model
        A `Model`, or a DAG as a `Diagram` with its roles and blocks or as a `Graph`.

    Returns
    -------
    Scene
        A figure that displays itself in a notebook, and that `to_svg`, `to_png` and `to_tikz` export.

    Raises
    ------
    SelectionError
        If `model` has selected nodes.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.macro_scene(cs.block_model(3).hide(blocks="A")).panels[1].nodes
    ('B', 'C')
    """
    model = _resolve_structure(model)
    model.require_unselected("picture of its blocks alone")
    dag, projected = model.macro_dag, collapse(latent_projection(model.dag, model.hidden), model.blocks)
    styles = {
        edge: CONFOUNDED if edge.kind == "<->" else PLAIN if edge in dag.edges else INDUCED for edge in projected.edges
    }
    hidden = set(dag.nodes) - set(projected.nodes)
    left = Panel("Macro DAG", dag.nodes, dict.fromkeys(dag.edges, PLAIN), "One node for each block", hidden)
    block_by_node = {
        name: block for block, names in group_nodes_by_block(model.dag, model.blocks).items() for name in names
    }
    # In a dense macro DAG, a layered layout would force strongly curved edges.
    is_dense = len(dag.edges) > 30 and max(map(len, dag.nodes)) <= 3
    layout = (
        compute_circular_layout(list(dict.fromkeys(block_by_node[name] for name in model.dag.topological_order())))
        if is_dense
        else compute_layered_layout(dag)
    )
    return Scene(layout, (left, Panel("Blocks after hiding", projected.nodes, styles)))


def _resolve_structure(source: GraphLike) -> Model:
    """Return a model unchanged, or else one with the DAG, roles and blocks of `source` and placeholder weights."""
    if isinstance(source, Model):
        return source
    return Model(source, {edge[:2]: 1.0 for edge in resolve_graph(source, argument="model").edges})
