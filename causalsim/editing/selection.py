"""Selecting rows on a node, through an added child where the node itself cannot be selected on."""

import re
from contextlib import suppress

from causalsim.editing.common import to_pinned_diagram
from causalsim.editing.edges import add_edge
from causalsim.editing.nodes import add_node, delete_node, set_noise
from causalsim.errors import CausalSimError
from causalsim.graphs.arguments import check_node_name
from causalsim.graphs.canonical import iter_unused_names
from causalsim.scenarios.diagram_conversion import layout
from causalsim.scenarios.scenario import Scenario

# The edge weight and noise variance of the child that `select_on` adds.
_SELECTION_WEIGHT, _SELECTION_NOISE = 1.0, 0.1


def select_on(scenario: Scenario, name: str) -> Scenario:
    """Select the rows in which a node is high.

    If it has children or is binary, a new, strongly dependent child is selected instead.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node to select on.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> editing.select_on(scenario, "Y").selected, editing.select_on(scenario, "X").selected
    (('Y',), ('S1',))
    """
    dag = scenario.model().dag
    if not dag.children(check_node_name("name", name)) and name not in scenario.binary:
        return scenario.replace(selected=(*scenario.roles.selected, name))
    child, positions = next(iter_unused_names("S", dag.index)), layout(scenario).positions
    candidates = (positions[name] + 75 * 1j ** (step / 4) for step in range(16))
    added = add_node(
        scenario, child, max(candidates, key=lambda point: min(abs(point - other) for other in positions.values()))
    )
    return select_on(set_noise(add_edge(added, name, child, _SELECTION_WEIGHT), child, _SELECTION_NOISE), child)


def toggle_selection(scenario: Scenario, name: str) -> Scenario:
    """Apply `select_on` to a node, or revert it if it is applied already, deleting any child that it added.

    If deleting the child leaves the generator's model, the scenario returns to the generator.

    Parameters
    ----------
    scenario
        The scenario to edit.
    name
        The node to select on, or to stop selecting on.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> print(editing.toggle_selection(editing.toggle_selection(scenario, "X"), "X").model().dag)
    X --> Y
    """
    model = scenario.model()
    if check_node_name("name", name) in model.selected:
        return scenario.replace(selected=tuple(other for other in model.selected if other != name))
    for child in model.selected:
        if (
            re.fullmatch(r"S\d+", child)
            and model.dag.parents(child) == (name,)
            and (model.coefficients[name, child], model.noise_variance[child]) == (_SELECTION_WEIGHT, _SELECTION_NOISE)
        ):
            return _restore_generator(delete_node(scenario, child))
    return select_on(scenario, name)


def _restore_generator(scenario: Scenario) -> Scenario:
    """Return `scenario` without its explicit graph if the generator gives the same model and layout."""
    with suppress(CausalSimError):
        if to_pinned_diagram(generated := scenario.replace(graph=None)) == to_pinned_diagram(scenario):
            return generated
    return scenario
