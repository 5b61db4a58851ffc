"""The scenario that a control reads and changes: the visitor's own, or a page's example."""

from collections.abc import Callable
from typing import Any, NamedTuple

import causalsim as cs
from pages._ui import state, widgets


class ScenarioSource(NamedTuple):
    """The accessors of one scenario. They are functions, since a callback needs the value at the time of its call."""

    get_scenario: Callable[[], cs.Scenario]
    get_model: Callable[[], cs.Model]
    update_scenario: Callable[..., None]

    def bind_field(self, name: str) -> dict[str, Any]:
        """Return the keyword arguments that bind a widget to scenario field `name`."""
        return widgets.bind_widget(
            f"field_{name}", getattr(self.get_scenario(), name), lambda value: self.update_scenario(**{name: value})
        )


CURRENT = ScenarioSource(state.get_scenario, state.get_model, state.update_scenario)
