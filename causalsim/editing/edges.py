"""Edits of the edges and their weights."""

from dataclasses import replace

from causalsim.editing.common import apply_diagram, to_pinned_diagram
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Graph
from causalsim.scenarios.scenario import Scenario


def add_edge(scenario: Scenario, cause: str, effect: str, weight: float | None = None) -> Scenario:
    """Add a directed edge, or set the weight of an existing one.

    Parameters
    ----------
    scenario
        The scenario to edit.
    cause, effect
        The names of two existing nodes.
    weight
        The edge's weight. By default, a new edge gets a random one.

    Returns
    -------
    Scenario
        The edited copy.

    Raises
    ------
    CausalSimError
        If the edge would create a cycle.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.add_edge(editing.add_node(scenario, "Z"), "Y", "Z", 0.5).model().coefficients["Y", "Z"]
    0.5
    """
    diagram = to_pinned_diagram(scenario, cause=cause, effect=effect)
    weights = {**diagram.weights, **({} if weight is None else {(cause, effect): weight})}
    graph = Graph([*diagram.graph.edges, (cause, effect)], diagram.graph.nodes)
    return apply_diagram(scenario, replace(diagram, graph=graph, weights=weights))


def delete_edge(scenario: Scenario, cause: str, effect: str) -> Scenario:
    """Delete a directed edge.

    Parameters
    ----------
    scenario
        The scenario to edit.
    cause, effect
        The endpoints of an existing edge.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> print(editing.delete_edge(scenario, "X", "Y").model().dag)
    X; Y
    """
    diagram = to_pinned_diagram(scenario, cause=cause, effect=effect)
    if (cause, effect) not in diagram.weights:
        raise CausalSimError(f"There is no edge {cause} --> {effect}.")
    graph = Graph([edge for edge in diagram.weights if edge != (cause, effect)], diagram.graph.nodes)
    return apply_diagram(scenario, replace(diagram, graph=graph))
