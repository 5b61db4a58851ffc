"""Changing a scenario's settings, with those that depend on them."""

import statistics
from collections.abc import Mapping
from typing import Any

from causalsim.editing.common import filter_keys
from causalsim.errors import format_list
from causalsim.graphs.roles import Roles
from causalsim.models.blocks import TooManyConfoundersError
from causalsim.scenarios.scenario import Scenario
from causalsim.stats.number_format import format_number


def change(scenario: Scenario, **settings: Any) -> tuple[Scenario, str]:
    """Change some settings and adapt the dependent ones, as a dashboard control does.

    Parameters
    ----------
    scenario
        The scenario to edit.
    **settings
        New values for fields of `Scenario`.

    Returns
    -------
    tuple of (Scenario, str)
        The edited copy, and a notice about any setting that had to be adapted, or an empty string.

    Examples
    --------
    >>> import causalsim as cs
    >>> from causalsim import editing
    >>> scenario, notice = editing.change(cs.Scenario(), n=100)
    >>> scenario.n, notice
    (100, '')
    """
    new, notice = scenario.replace(**({"draw": 0} if "seed" in settings else {}) | settings), ""
    without_roles = new.replace(hidden=(), selected=()).with_renamed_nodes({}, twin=False)
    try:
        full_model = without_roles.model()
    except TooManyConfoundersError as error:
        new, notice = new.replace(confounders=error.reachable), str(error)
        full_model = without_roles.replace(confounders=error.reachable).model()
    identity = {name: name for name in full_model.dag.nodes}
    new, selected = new.replace(**new.rename_settings(identity)), new.selected
    full_model = full_model.with_binary(new.binary)
    is_regenerated = new.graph is None and bool(settings.keys() & {"seed", "graph", "generator"})
    if is_regenerated:
        # Names do not carry over to a regenerated graph, so the same number of its confounders is hidden instead.
        hidden_count = 2 if scenario.generator == "implicit" else len(scenario.model().hidden)
        new = new.replace(
            **dict(Roles(hidden=() if full_model.hidden else full_model.confounders[:hidden_count]).items())
        )
    if (
        isinstance(selected, tuple)
        and "selected" not in settings
        and (is_regenerated or set(selected) - set(full_model.sinks))
    ):
        selected = full_model.sinks[: len(selected)]
        notice = (
            f"The graph has changed, so the rows are now selected on {format_list(selected)}." if selected else notice
        )
    new = new.replace(selected=selected).with_renamed_nodes(identity)
    errors, old_nodes = scenario.error_variance, scenario.model().dag.index
    new_nodes = [name for name in full_model.observed if name not in old_nodes]
    if new_nodes and isinstance(errors, Mapping) and "error_variance" not in settings:
        mean = statistics.fmean(scenario.model().get_error_variances(errors).values() or [0.0])
        new = new.replace(error_variance=filter_keys(errors, full_model.dag.index) | dict.fromkeys(new_nodes, mean))
        notice = f"The errors are set by name. New variables get their mean, {format_number(mean)}."
    if "hidden" in settings and set(full_model.hidden) - set(new.roles.hidden):
        notice = "The implicit protocol's causes stay hidden. Edit the graph to make it your own."
    return new, notice
