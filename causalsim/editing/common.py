"""The steps that all edits share: from a scenario to a diagram with fixed positions, and back."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from causalsim.graphs.arguments import check_node_name
from causalsim.models.diagram import Diagram
from causalsim.scenarios.diagram_conversion import from_diagram, get_zoom, layout, to_diagram
from causalsim.scenarios.scenario import Scenario


def to_pinned_diagram(scenario: Scenario, **nodes: str) -> Diagram:
    """Return the diagram with every position fixed, so that an edit moves no other node.

    `nodes` are the edit's arguments that must each name an existing node.
    """
    diagram, (x_scale, y_scale) = to_diagram(scenario), get_zoom(scenario)
    diagram.graph.get_mask([check_node_name(argument, name) for argument, name in nodes.items()])
    layout_positions = {
        name: (point.real / x_scale, point.imag / y_scale) for name, point in layout(scenario).positions.items()
    }
    return replace(diagram, positions={**layout_positions, **diagram.positions})


def apply_diagram(scenario: Scenario, diagram: Diagram) -> Scenario:
    return from_diagram(diagram, scenario, zoom=get_zoom(scenario), keep_errors=True)


def filter_keys(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}
