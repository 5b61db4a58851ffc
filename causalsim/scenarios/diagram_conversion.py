"""Conversion between a scenario and a `Diagram`, as graph files and the editor provide it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from causalsim import limits
from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.canonical import canonical_dag, with_selection_nodes
from causalsim.graphs.class_members import find_class_member
from causalsim.graphs.graph import Graph
from causalsim.graphs.roles import Roles
from causalsim.models.diagram import Diagram, Point
from causalsim.models.model import Model
from causalsim.models.selection import validate_selection
from causalsim.plots.layout import Layout, compute_half_size, compute_pinned_layout
from causalsim.scenarios.scenario import EXACT_RECORDING, Scenario


def to_diagram(scenario: Scenario) -> Diagram:
    """Convert a scenario to a diagram, with everything that a graph file can store.

    Parameters
    ----------
    scenario
        The scenario to convert.

    Returns
    -------
    Diagram
        The model's DAG with its weights, noise variances, blocks, roles, binary nodes and any fixed positions.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> editing.to_diagram(cs.Scenario(hidden=["A1"])).hidden
    ('A1',)
    """
    model = scenario.model()
    roles = replace(scenario.roles.restrict_to(model.dag.nodes), hidden=model.hidden, selected=model.selected)
    diagram = replace(Diagram.from_model(model), roles=roles)
    if not scenario.graph:
        return diagram
    return replace(
        diagram, positions={v: point for v, point in scenario.graph.positions.items() if v in model.dag.index}
    )


def from_diagram(
    diagram: Diagram | Graph | Model,
    base: Scenario | None = None,
    *,
    zoom: Point | None = None,
    keep_errors: bool = False,
) -> Scenario:
    """Build a scenario on a given graph, with the other settings of `base`.

    A CPDAG or PAG is replaced by one member of its class. Each `<->` becomes a hidden cause, and each `---` of a MAG a
    selected effect. Missing weights are drawn, and if all are missing the model is standardised as `base` says.
    A diagram states no measurement error, so the scenario has none, and no rating scales or missing values.

    Parameters
    ----------
    diagram
        The graph, with any roles, weights, noise variances, binary nodes, blocks and positions.
    base
        The scenario that supplies the other settings, such as `n` and `seed`. By default, `Scenario()`.
    zoom
        Pixels per unit of the diagram's x and y positions. By default, they are scaled to fit a panel.
    keep_errors
        Whether to keep the `error_variance`, `levels` and `missing_share` of `base`, as an edit of its graph does.

    Returns
    -------
    Scenario
        A scenario whose `graph` holds the fully parameterized DAG.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.Graph.parse("X --> Y; X <-> Y"))
    >>> scenario.hidden, scenario.error_variance
    (('U1',), 0.0)
    """
    base, diagram = base or Scenario(), _with_auxiliary_nodes(Diagram.from_graph(diagram))
    if not diagram.graph.nodes:
        raise CausalSimError("A model needs at least one node.")
    is_unparameterized = not diagram.weights and not diagram.noise_variance
    random_model = Model.from_dag(
        diagram.graph, standardize=is_unparameterized and base.standardize, seed=base.seed, **base.get_equations()
    )
    weights = {edge: diagram.weights.get(edge, weight) for edge, weight in random_model.coefficients.items()}
    model = Model(diagram.graph, weights, {**random_model.noise_variance, **diagram.noise_variance}, diagram.blocks)
    validate_selection(model.dag, diagram.selected, base.kept_share, diagram.binary)
    graph = replace(
        Diagram.from_model(model),
        roles=Roles(),
        positions=diagram.positions,
        zoom=zoom or _compute_zoom(diagram.positions),
    )
    identity = {name: name for name in diagram.graph.nodes}
    scenario = base.replace(hidden=(), selected=()).with_renamed_nodes(
        identity, graph=graph, twin=False, binary=diagram.binary, **dict(diagram.roles.items())
    )
    return scenario if keep_errors else scenario.replace(error_variance=0.0, **EXACT_RECORDING)


def decisions(graph: Graph) -> str:
    """Describe the choices that `from_diagram` makes for a graph that represents many DAGs.

    Parameters
    ----------
    graph
        The graph to describe, such as a CPDAG, MAG or PAG.

    Returns
    -------
    str
        The chosen orientations and added nodes, in sentences. It is empty for other types of graph.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> print(editing.decisions(cs.Graph.parse("A --- B")))
    This CPDAG stands for many models, and one was chosen. Undecided edges became A --> B.
    """
    if graph.type not in ("cpdag", "mag", "pag"):
        return ""
    member, original_edges = find_class_member(graph), set(graph.edges)
    unselected, effects = with_selection_nodes(member)
    dag, causes = canonical_dag(unselected)
    # Mixing --- with <-> gives the type "mag" even to a graph that is not ancestral.
    type_name = "graph" if graph.type == "mag" and graph.is_type_implied else graph.type.upper()
    sentences = [f"This {type_name} stands for many models, and one was chosen."]
    if directed := [edge for edge in member.edges if edge not in original_edges]:
        sentences.append(f"Undecided edges became {format_list(directed, 12)}.")
    elif graph.type == "cpdag":
        return "This CPDAG has no undecided edge, so it was taken as the one DAG that it stands for."
    if causes:
        forks = (f" <-- {cause} --> ".join(sorted(dag.children(cause))) for cause in causes)
        sentences.append(f"Each <-> became a hidden cause: {format_list(forks, 6)}.")
    if effects:
        colliders = (f" --> {effect} <-- ".join(sorted(dag.parents(effect))) for effect in effects)
        sentences.append(f"Each --- became a common effect that is selected on: {format_list(colliders, 6)}.")
    if graph.type != "cpdag" and "-->" in member.kinds:
        sentences.append("Each --> was taken as a direct cause, with no hidden confounder beside it.")
    return " ".join(sentences)


def get_zoom(scenario: Scenario) -> Point:
    return scenario.graph.zoom if scenario.graph else (1.0, 1.0)


def layout(scenario: Scenario) -> Layout:
    """Compute where a scenario's nodes are drawn, keeping any fixed positions.

    Parameters
    ----------
    scenario
        The scenario to lay out.

    Returns
    -------
    Layout
        Its `positions` maps each node to a point in pixels, as a complex number.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> sorted(editing.layout(editing.from_diagram(cs.Graph.parse("A --> B"))).positions)
    ['A', 'B']
    """
    model, (x_scale, y_scale) = scenario.model(), get_zoom(scenario)
    positions = scenario.graph.positions if scenario.graph else {}
    pinned = tuple((v, complex(x * x_scale, y * y_scale)) for v, (x, y) in positions.items() if v in model.dag.index)
    return _compute_layout(model.dag, model.dag.nodes, tuple(model.blocks.items()), pinned)


@lru_cache(maxsize=32)
def _compute_layout(dag: Graph, _order: object, blocks: tuple[Any, ...], pinned: tuple[Any, ...]) -> Layout:
    return compute_pinned_layout(dag, dict(blocks), dict(pinned))


def _with_auxiliary_nodes(diagram: Diagram) -> Diagram:
    """Return a DAG diagram with a hidden cause for each `<->` and a selected effect for each `---` of a MAG."""
    member, effects = with_selection_nodes(find_class_member(diagram.graph))
    dag, causes = canonical_dag(member)
    positions, weights, noise = dict(diagram.positions), dict(diagram.weights), dict(diagram.noise_variance)
    for cause in causes:
        a, b = sorted(dag.children(cause))
        if (a, b) in diagram.shared_weights:
            (weights[cause, a], weights[cause, b]), noise[cause] = diagram.shared_weights[a, b], 1.0
        if a in positions and b in positions:
            start, end = sorted((complex(*positions[a]), complex(*positions[b])), key=lambda point: point.real)
            apex = (start + end) / 2 - 0.35j * (end - start)
            positions[cause] = apex.real, apex.imag
    roles = replace(diagram.roles, hidden=(*diagram.hidden, *causes), selected=(*diagram.selected, *effects))
    return Diagram(
        dag,
        roles=roles,
        positions=positions,
        blocks=diagram.blocks,
        weights=weights,
        noise_variance=noise,
        binary=diagram.binary,
    )


def _compute_zoom(positions: Mapping[str, Point]) -> Point:
    """Return the x and y scales that fit unitless (DAGitty) `positions` to the panel. Pixel positions get 1."""
    spans = np.ptp(np.array(list(positions.values()) or [(0, 0)], dtype=float), axis=0).tolist()
    if not 1 < len(positions) <= limits.DASHBOARD_NODES or 60 <= max(spans) <= 5000:
        return 1.0, 1.0
    side = 90 * math.sqrt(len(positions))
    max_half_width = max((compute_half_size(name).real for name in positions), default=0)
    x_scale, y_scale = ((side + 1.5 * max_half_width) / span if span > 1e-6 else 1.0 for span in spans)
    # Enlarge by a further factor of up to 2, until no two shapes overlap.
    points = np.array(list(positions.values())).reshape(-1, 2) * (x_scale, y_scale)
    half_sizes = np.array([compute_half_size(name) for name in positions])
    min_offsets = (half_sizes[:, None] + half_sizes + 6 + 6j)[np.triu_indices(len(points), 1)]
    offsets = np.abs(points[:, None] - points)[np.triu_indices(len(points), 1)]
    clearance = np.hypot(offsets[:, 0] / min_offsets.real, offsets[:, 1] / min_offsets.imag).min(initial=1)
    return x_scale / max(0.5, clearance), y_scale / max(0.5, clearance)
