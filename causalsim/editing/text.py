"""Editing a scenario's graph as text."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from causalsim.editing.common import apply_diagram, filter_keys, to_pinned_diagram
from causalsim.formats.graphs.files import format_graph, parse_diagram
from causalsim.scenarios.diagram_conversion import from_diagram, to_diagram
from causalsim.scenarios.scenario import Scenario


def to_text(scenario: Scenario) -> str:
    """Format the scenario's model as DAGitty code for editing: no positions, and three significant digits.

    Parameters
    ----------
    scenario
        The scenario to format.

    Returns
    -------
    str
        Text that `from_text` reads.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> 'X -> Y [beta="2' in editing.to_text(scenario)
    True
    """
    diagram = to_diagram(scenario)
    weights, noise = _round_values(diagram.weights), _round_values(diagram.noise_variance)
    return format_graph(replace(diagram, positions={}, noise_variance=noise, weights=weights), "dagitty")


def from_text(scenario: Scenario, text: str) -> Scenario:
    """Replace the scenario's graph with one parsed from `text`.

    An edit of `to_text(scenario)` keeps the values that it omits or rounds, and the measurement error. It is
    recognized by repeating most of that text's numbers, including a noise variance. Any other text inherits none of
    these, and gives the same model as `from_diagram`.

    Parameters
    ----------
    scenario
        The scenario to edit.
    text
        A graph in any format that `read_graph` supports.

    Returns
    -------
    Scenario
        The edited copy.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario = editing.from_diagram(cs.parse_diagram("X -> Y [beta=2]"))
    >>> print(editing.from_text(scenario, "A -> B -> C").model().dag)
    A --> B; B --> C
    """
    old, new = to_pinned_diagram(scenario), parse_diagram(text)
    unchanged_weights = _find_unchanged_values(old.weights, new.weights)
    unchanged_noise = _find_unchanged_values(old.noise_variance, new.noise_variance)
    value_count = min(len(diagram.weights) + len(diagram.noise_variance) for diagram in (old, new))
    if not unchanged_noise or 2 * (len(unchanged_weights) + len(unchanged_noise)) <= value_count:
        return from_diagram(new, scenario)
    noise = {**filter_keys(old.noise_variance, new.graph.index), **new.noise_variance, **unchanged_noise}
    new = replace(new, weights={**old.weights, **new.weights, **unchanged_weights}, noise_variance=noise)
    if new.positions:
        return from_diagram(new, scenario, keep_errors=True)
    return apply_diagram(scenario, replace(new, positions=filter_keys(old.positions, new.graph.index)))


def _round_values(values: Mapping[Any, float]) -> dict[Any, float]:
    return {key: float(f"{value:.3g}") for key, value in values.items()}


def _find_unchanged_values(exact: Mapping[Any, float], parsed: Mapping[Any, float]) -> dict[Any, float]:
    """Return the `exact` values whose `parsed` counterparts equal what `to_text` prints."""
    return {key: exact[key] for key, rounded in _round_values(exact).items() if parsed.get(key) == rounded}
