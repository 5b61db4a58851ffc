"""What each `NotebookDisplay` shows: a picture, one sentence, and any caveats. It is static, and needs no script."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

from causalsim.discovery.fit import Fit
from causalsim.discovery.methods import METHODS
from causalsim.effects.sensitivity import Sensitivity
from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.types import format_type
from causalsim.models.diagram import Diagram
from causalsim.plots.drawables import as_scene
from causalsim.plots.fit_panels import format_error_estimate, with_assertions
from causalsim.plots.panels import build_dag_panel, build_view_panel
from causalsim.plots.scene import Scene
from causalsim.plots.svg import is_drawable, to_notebook_svg, to_svg
from causalsim.plots.violations import build_violations_panel
from causalsim.scenarios.diagram_conversion import layout, to_diagram
from causalsim.scenarios.scenario import Scenario
from causalsim.sem.check import GraphCheck
from causalsim.stats.number_format import format_count, format_number
from causalsim.teaching.captions import summarize_view
from causalsim.teaching.html_export import TEMPLATES, to_data_url
from causalsim.teaching.lessons import Lesson
from causalsim.teaching.worksheets import Worksheet, format_figure
lazy from causalsim.plots.effect_charts import plot_sensitivity_contours
lazy from causalsim.plots.static_chart import render_chart_svg

_ROLE_LABELS = {"hidden": "Hidden", "selected": "Selected on", "exposures": "Treatment", "outcomes": "Outcome"}


class Display(NamedTuple):
    """`svg` is None if the picture is too large to draw."""

    svg: str | None
    sentence: str
    notes: Sequence[str] = ()


def format_display(value: object) -> str:
    try:
        display = build_display(value)
    except CausalSimError as error:  # A scenario, for one, is checked against its model only when that is built.
        display = Display(None, repr(value), [str(error)])
    image_url = display.svg and to_data_url(display.svg)
    return TEMPLATES.get_template("display.html").render(display=display, image_url=image_url)


@singledispatch
def build_display(value: object) -> Display:
    raise NotImplementedError(f"{type(value).__name__} has no display.")


@build_display.register
def _build_fit_display(fit: Fit) -> Display:
    svg = None
    if is_drawable(fit.graph):
        scene = as_scene(fit.graph)
        svg = to_svg(replace(scene, panels=(with_assertions(scene.panels[0], fit.asserted, ()),)))
    method, error = "The method", ""
    if fit.method in METHODS:
        method, error = METHODS[fit.method].label, format_error_estimate(fit, ", with ")
    counts = f"{format_count(len(fit.graph.edges), 'edge')} among {format_count(len(fit.graph.nodes), 'variable')}"
    return Display(svg, f"{method} finds {format_type(fit.graph.type)} with {counts}{error}.", fit.remarks)


@build_display.register
def _build_check_display(check: GraphCheck) -> Display:
    svg = None
    if diagram := check.diagram:
        panel = build_violations_panel(diagram.graph, diagram.hidden, check.independencies)
        svg = to_svg(replace(as_scene(diagram), panels=(panel,)))
    return Display(svg, check.summary, list(filter(None, [check.reading_summary, *check.remarks])))


@build_display.register
def _build_sensitivity_display(result: Sensitivity) -> Display:
    return Display(render_chart_svg(plot_sensitivity_contours(result), height=320), result.summary, result.notes)


@build_display.register
def _build_diagram_display(diagram: Diagram) -> Display:
    graph, kind = diagram.graph, format_type(diagram.graph.type)
    counts = f"{format_count(len(graph.nodes), 'node')} and {format_count(len(graph.edges), 'edge')}"
    roles = (
        f" {_ROLE_LABELS.get(role, role.capitalize())}: {format_list(names)}."
        for role, names in diagram.roles.items()
        if names
    )
    return Display(to_notebook_svg(diagram), f"This is {kind} with {counts}.{''.join(roles)}")


@build_display.register
def _build_scenario_display(scenario: Scenario) -> Display:
    model, errors = scenario.model(), scenario.error_variance
    if isinstance(errors, Mapping):
        error = "a measurement error variance for each" if any(errors.values()) else "no measurement error"
    else:
        error = f"measurement error of variance {format_number(errors)}" if errors else "no measurement error"
    size = f"{format_count(scenario.n, 'row')} of {format_count(len(model.observed), 'variable')}"
    sample = f"A sample has {size}, with {error}."
    if recording := scenario.describe_recording():
        sample += f" It has {recording}."
    if not is_drawable(model.dag) or not (model.hidden or model.selected):
        return Display(to_notebook_svg(to_diagram(scenario)), sample)
    mag_panel = build_view_panel(model)
    scene = Scene(layout(scenario), (build_dag_panel(model), mag_panel))
    return Display(to_svg(scene), summarize_view(model, "MAG", mag_panel), [sample])


@build_display.register
def _build_lesson_display(lesson: Lesson) -> Display:
    """Show the model before the change, which runs no method and does not reveal the answer."""
    svg = to_notebook_svg(replace(to_diagram(lesson.build_scenario(changed=False)), weights={}))
    return Display(svg, lesson.question, [f"{lesson.title}. To take the lesson here, display cs.to_html(lesson)."])


@build_display.register
def _build_worksheet_display(worksheet: Worksheet) -> Display:
    first = worksheet.problems[0]
    note = f"{worksheet.title}, sheet {worksheet.seed}. Its save method writes the sheet and the answer key."
    return Display(format_figure(first), f"Problem 1 of {len(worksheet.problems)}: {first.question}", [note])
