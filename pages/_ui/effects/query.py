"""The Effects page's model, treatment, outcome and adjustment set, and their graph."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import causalsim as cs
from causalsim import editing
from causalsim.effects.simulation import EffectReport
from causalsim.plots.panels import build_weighted_scene
from pages._ui import canvas, text


class EffectQuery(NamedTuple):
    scenario: cs.Scenario
    model: cs.Model
    x: str
    y: str
    given: list[str]
    on_click: Callable[[canvas.Action], None]

    @property
    def sampling(self) -> dict[str, Any]:
        return {"n": self.scenario.n, "error_variance": self.scenario.error_variance, "seed": self.scenario.seed}

    @property
    def error_variances(self) -> dict[str, float]:
        return self.model.get_error_variances(self.scenario.error_variance)

    @property
    def has_error(self) -> bool:
        return any(self.error_variances.values())

    @property
    def effect_code(self) -> str:
        """The line of code that computes the reference effect."""
        if self.model.is_linear:
            return "effect = cs.total_effect(model, treatment, outcome)"
        return "effect = cs.experimental_effect(model, treatment, outcome).slope"

    def get_reference_effect(self, report: EffectReport) -> tuple[str, float]:
        is_true_effect = self.model.is_linear or self.x in self.model.binary
        return "True effect" if is_true_effect else "Error-free experiment", report.effect

    def describe_binary_effect(self, report: EffectReport) -> str:
        return (
            f"In a simulated intervention, setting {self.x} to 1 instead of 0 changes the "
            f"{'rate' if self.y in self.model.binary else 'mean'} of {self.y} by {text.format_number(report.effect)}."
        )

    def render_graph(self, tags: dict[str, str], path: cs.Path | None, note: str = "", hint: str = "") -> None:
        scene = build_weighted_scene(self.model, editing.layout(self.scenario), self.x, self.y, note, hint)
        tags = dict.fromkeys(self.given, "adjusted") | tags | {self.x: "treatment", self.y: "outcome"}
        panel = scene.panels[0].highlight_edges(path.edges if path else (), "biasing path", tags)
        scene = replace(scene, panels=(panel,))
        canvas.render_scene(
            scene, key="effect_graph", reserved_height=330, width_share=0.54, mode="select", on_action=self.on_click
        )
