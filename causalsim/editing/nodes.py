"""Edits of the nodes: their names, positions, blocks and equations."""

from dataclasses import replace
from typing import Any

from causalsim.editing.common import apply_diagram, to_pinned_diagram
from causalsim.errors import CausalSimError
from causalsim.graphs.arguments import check_node_name
from causalsim.graphs.canonical import iter_unused_names
from causalsim.graphs.graph import Graph
from causalsim.scenarios.diagram_conversion import from_diagram, get_zoom, to_diagram
from causalsim.scenarios.scenario import Scenario


def add_node(scenario: Scenario, name: str | None = None, at: complex | None = None) -> Scenario:
    """Add an isolated node.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node's name. By default, the first unused one of V1, V2, ...
    at
        Its position in the layout, as x + yj in pixels.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.add_node(scenario).model().dag.nodes
    ('X', 'Y', 'V1')
    """
    diagram = to_pinned_diagram(scenario)
    name = _check_unused_name(
        diagram.graph,
        next(iter_unused_names("V", diagram.graph.index)) if name is None else check_node_name("name", name),
    )
    added = apply_diagram(scenario, replace(diagram, graph=Graph(diagram.graph.edges, [*diagram.graph.nodes, name])))
    return added if at is None else move_node(added, name, at)


def move_node(scenario: Scenario, name: str, to: complex) -> Scenario:
    """Move a node in the layout.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node to move.
    to
        Its new position, as x + yj in pixels.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.layout(editing.move_node(scenario, "X", 10 + 20j)).positions["X"]
    (10+20j)
    """
    diagram, (x_scale, y_scale) = to_pinned_diagram(scenario, name=name), get_zoom(scenario)
    return apply_diagram(
        scenario, replace(diagram, positions={**diagram.positions, name: (to.real / x_scale, to.imag / y_scale)})
    )


def delete_node(scenario: Scenario, name: str) -> Scenario:
    """Delete a node, with its edges and roles.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node to delete.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.delete_node(scenario, "X").model().dag.nodes
    ('Y',)
    """
    diagram = to_pinned_diagram(scenario, name=name)
    return apply_diagram(
        scenario, diagram.rename_nodes({other: other for other in diagram.graph.nodes if other != name})
    )


def rename_node(scenario: Scenario, old: str, new: str) -> Scenario:
    """Rename a node, keeping its edges, weights, roles, block, threshold, measurement error and rating scale.

    Parameters
    ----------
    scenario
        The scenario to edit.
    old, new
        The current name, and a name that no other node has.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> print(editing.rename_node(scenario, "X", "dose").model().dag)
    dose --> Y
    """
    diagram = to_pinned_diagram(scenario, old=old)
    check_node_name("new", new)
    names = {name: name for name in diagram.graph.nodes}
    names[old] = new if new == old else _check_unused_name(diagram.graph, new)
    renamed = apply_diagram(scenario, diagram.rename_nodes(names))
    return renamed.replace(**scenario.rename_settings(names))


def set_block(scenario: Scenario, name: str, block: str | None) -> Scenario:
    """Move a node into a new or existing block.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node to move.
    block
        The block's name, or None to remove the node from its block.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.set_block(scenario, "X", "causes").model().blocks["causes"]
    ('X',)
    """
    diagram = to_pinned_diagram(scenario, name=name)
    blocks = {label: tuple(other for other in names if other != name) for label, names in diagram.blocks.items()}
    if block is not None and check_node_name("block", block):
        blocks[block] = (*blocks.get(block, ()), name)
    return apply_diagram(scenario, replace(diagram, blocks=blocks))


def set_noise(scenario: Scenario, name: str, variance: float) -> Scenario:
    """Set a node's noise variance.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node.
    variance
        The new noise variance, above 0.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.set_noise(scenario, "Y", 0.5).model().noise_variance["Y"]
    0.5
    """
    diagram = to_pinned_diagram(scenario, name=name)
    return apply_diagram(scenario, replace(diagram, noise_variance={**diagram.noise_variance, name: variance}))


def set_binary(scenario: Scenario, name: str, threshold: float | None = 0.0) -> Scenario:
    """Make a node binary, or continuous again. Its weights and noise variance stay, and so does any generator.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node. A measurement error or rating scale that is set for it by name is removed when it becomes binary.
    threshold
        The node is 1 where its weighted parents plus its noise exceed this. None makes it continuous.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> dict(editing.set_binary(scenario, "X").model().binary)
    {'X': 0.0}
    """
    if scenario.twin:
        scenario = apply_diagram(scenario, to_pinned_diagram(scenario))
    model = scenario.model()
    model.dag.get_mask([check_node_name("name", name)])
    changes: dict[str, Any] = {}
    if threshold is not None and name not in model.binary:
        changes = scenario.rename_settings({other: other for other in model.dag.nodes if other != name})
    changes["binary"] = {node: value for node, value in {**model.binary, name: threshold}.items() if value is not None}
    # A count of selected nodes would otherwise move on to another childless node.
    edited = scenario.replace(**changes, selected=model.selected)
    edited.model()
    return edited


def tidy(scenario: Scenario) -> Scenario:
    """Discard the stored positions, so that the layout is recomputed.

    Parameters
    ----------
    scenario
        The scenario to edit.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> len(editing.to_diagram(editing.tidy(editing.move_node(scenario, "X", 10j))).positions)
    0
    """
    return from_diagram(replace(to_diagram(scenario), positions={}), scenario, keep_errors=True)


def _check_unused_name(graph: Graph, name: str) -> str:
    if name in graph.index:
        raise CausalSimError(f"There is a node called {name} already.")
    return name
