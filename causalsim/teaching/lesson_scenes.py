"""The graphs that a lesson shows, before or after its change."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from causalsim.discovery.fit import Fit
from causalsim.graphs.adjustment import find_biasing_path
from causalsim.plots.fit_panels import format_fit_title
from causalsim.plots.panels import build_dag_panel, build_scored_panel, build_view_panel, build_weighted_scene
from causalsim.plots.scene import Scene
from causalsim.scenarios.diagram_conversion import layout
from causalsim.scenarios.trials import Trial
from causalsim.teaching.lessons import EFFECT_PICTURES, Lesson


def _run_methods(lesson: Lesson, trial: Trial) -> Iterable[Fit]:
    return (trial.run(method, **lesson.settings) for method in lesson.methods)


def build_lesson_scene(
    lesson: Lesson, changed: bool, run_methods: Callable[[Lesson, Trial], Iterable[Fit]] = _run_methods
) -> Scene | None:
    """Build the lesson's graphs, or return None if its picture is a chart alone.

    `run_methods` gives the fits of a "discovery" picture. Its lesson's `settings` are those of this stage.
    """
    if lesson.picture == "spectrum":
        return None
    scenario = lesson.build_scenario(changed)
    model, node_layout = scenario.model(), layout(scenario)
    if lesson.picture == "discovery":
        stage = lesson.model_copy(update={"settings": frozendict(lesson.get_settings(changed))})
        fits = run_methods(stage, trial := Trial(scenario))
        return Scene(node_layout, tuple(build_scored_panel(trial.score(fit), format_fit_title(fit)) for fit in fits))
    if lesson.picture not in EFFECT_PICTURES:
        return Scene(node_layout, (build_dag_panel(model), build_view_panel(model, lesson.picture)))
    x, y = scenario.exposures[0], scenario.outcomes[0]
    path = find_biasing_path(model.dag, x, y, scenario.adjusted, selected=model.selected)
    tags = {x: "treatment", y: "outcome"} | dict.fromkeys(scenario.adjusted, "adjusted")
    scene = (
        build_weighted_scene(model, node_layout, x, y)
        if lesson.picture == "lookalikes"
        else Scene(node_layout, (build_dag_panel(model),))
    )
    return replace(scene, panels=(scene.panels[0].highlight_edges(path.edges if path else (), "biasing path", tags),))
