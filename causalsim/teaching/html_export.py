"""A model or a lesson as one self-contained HTML page. Python draws every state, and a short script swaps them."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalsim.errors import CausalSimError, check_choice, check_type, format_list
from causalsim.graphs.graph import Graph, Names
from causalsim.models.diagram import Diagram
from causalsim.models.model import Model
from causalsim.plots.inline_svg import format_legend, format_node_target, format_view_box
from causalsim.plots.layout import Layout, compute_layered_layout, fit_layout
from causalsim.plots.panels import VIEWS, build_dag_panel, build_view_panel
from causalsim.plots.scene import Scene, draw_panel
from causalsim.plots.svg import to_svg
from causalsim.plots.svg_markup import format_element
from causalsim.scenarios.diagram_conversion import from_diagram, layout
from causalsim.scenarios.scenario import Scenario
from causalsim.teaching.captions import GRAPH_TERMS
from causalsim.teaching.lesson_scenes import build_lesson_scene
from causalsim.teaching.lessons import Lesson
from causalsim.teaching.model_states import EXPORTED_VIEWS, build_model_states, check_page_size, resolve_hideable_nodes
lazy from causalsim.plots.static_chart import describe_chart, render_chart_svg
lazy from causalsim.teaching.lesson_charts import CHARTS, build_lesson_chart

TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
# The panel sizes in pixels that layouts are fitted to. The browser scales the result.
_MODEL_PANEL_SIZE, _LESSON_PANEL_SIZE, _STACKED_PANEL_SIZE = 480 + 420j, 330 + 320j, 480 + 200j
_STACKED_CHART_HEIGHT = 290


class HtmlPage(str):
    """An HTML document. A notebook shows it live, in a frame that keeps its script and styles from the notebook's."""

    # The picture for outputs that run no script, such as PDF.
    fallback: Scene | None = None

    def __repr__(self) -> str:
        return f"<HtmlPage: {len(self):,} characters>"

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("frame.html").render(page=str(self))

    def _repr_svg_(self) -> str | None:
        return to_svg(self.fallback) if self.fallback else None


def to_html(
    source: Model | Scenario | Diagram | Graph | Lesson,
    *,
    hideable: Names | None = None,
    view: str = "MAG",
    title: str | None = None,
) -> HtmlPage:
    """Export a model or a lesson as one interactive HTML page that works offline and makes no request.

    On a model's page, a click hides or reveals a node, the MAG or PAG beside it follows, and an edge gives its reason.

    Parameters
    ----------
    source
        A `Model`, a `Scenario`, a DAG or ADMG as a `Diagram` or `Graph`, or a `Lesson`. A `<->` becomes a hidden cause.
    hideable
        The nodes that a click can hide, at most 10. By default 8, or fewer in a large model: the hidden nodes first,
        then the confounders. Not for a lesson.
    view
        The graph that the page opens on, `"MAG"` or `"PAG"`. Not for a lesson.
    title
        The page's heading. By default, a lesson's own.

    Returns
    -------
    HtmlPage
        The document, as a `str`. A notebook displays it as a live figure.

    Examples
    --------
    >>> import causalsim as cs
    >>> page = cs.to_html(cs.Graph.parse("X <-- U --> Y"), hideable=["U"], title="A confounder")
    >>> "<h1>A confounder</h1>" in page
    True
    """
    check_choice("view", view, EXPORTED_VIEWS)
    if title is not None:
        check_type("title", title, str)
    if isinstance(source, Lesson):
        if hideable is not None or view != "MAG":
            raise CausalSimError("hideable and view apply to a model, not to a Lesson, which has its own picture.")
        return format_lesson_page(source if title is None else source.model_copy(update={"title": title}))
    if isinstance(source, Diagram | Graph):
        (graph := Diagram.from_graph(source).graph).require_type("dag", "admg", purpose="A page")
        check_page_size(graph)
        source = from_diagram(source)
    if not isinstance(source, Model | Scenario):
        kind = type(source).__name__
        raise CausalSimError(f"source must be a Model, a Scenario, a Diagram, a Graph or a Lesson, not a {kind}.")
    model = source if isinstance(source, Model) else source.model()
    names = resolve_hideable_nodes(model, hideable)
    node_layout = layout(source) if isinstance(source, Scenario) else compute_layered_layout(model.dag, model.blocks)
    return _format_model_page(model, fit_layout(node_layout, _MODEL_PANEL_SIZE), names, view, title)


def _format_model_page(
    model: Model, node_layout: Layout, hideable: tuple[str, ...], view: str, title: str | None
) -> HtmlPage:
    scene, data = build_model_states(model, node_layout, hideable)
    if len(hideable) == len(model.dag.nodes):
        instruction = "Click a node of the DAG to hide or reveal it."
    elif hideable:
        instruction = (
            f"Click a node with a halo to hide or reveal it: {format_list(hideable, len(hideable))}. "
            "The other nodes are fixed on this page."
        )
    else:
        instruction = "All nodes are fixed on this page."
    terms = {term: meaning for term, meaning in GRAPH_TERMS.items() if term != "Selection" or model.selected}
    page = HtmlPage(
        TEMPLATES.get_template("model.html").render(
            title=title or "What hiding a node leaves",
            instruction=instruction,
            views={name: VIEWS[name].title for name in EXPORTED_VIEWS},
            view=view,
            dag_note=scene.panels[0].caption,
            view_box=format_view_box(scene),
            legend=format_legend(scene),
            terms=terms,
            data=data,
        )
    )
    page.fallback = Scene(node_layout, (build_dag_panel(model), build_view_panel(model, view)))
    return page


def format_lesson_page(lesson: Lesson, links: Mapping[str, str] = frozendict()) -> HtmlPage:
    """Return the page of `lesson`. `links` has the text of each navigation link, by its URL."""
    explanation = lesson.explain(lesson.results())
    scenes = [build_lesson_scene(lesson, changed) for changed in (False, True)]
    stages = [_build_stage(lesson, changed, scene) for changed, scene in zip((False, True), scenes, strict=True)]
    page = HtmlPage(
        TEMPLATES.get_template("lesson.html").render(
            title=lesson.title, lesson=lesson, explanation=explanation, stages=stages, terms=lesson.terms, links=links
        )
    )
    page.fallback = scenes[0]
    return page


def _build_stage(lesson: Lesson, changed: bool, scene: Scene | None) -> dict[str, Any]:
    """Return the template's variables for the picture before or after the change."""
    stage: dict[str, Any] = {"panels": [], "legend": {}, "chart": None}
    if has_chart := lesson.picture in CHARTS:
        chart = build_lesson_chart(lesson, changed)
        svg = render_chart_svg(chart, min(chart.layout.height, _STACKED_CHART_HEIGHT) if scene else None)
        stage["chart"] = {"url": to_data_url(svg), "description": describe_chart(chart)}
    if scene:
        scene = scene.fit_to_panel(_STACKED_PANEL_SIZE if has_chart else _LESSON_PANEL_SIZE)
        stage |= {"view_box": format_view_box(scene), "legend": format_legend(scene)}
        switched_nodes = lesson.switched_nodes
        for index, panel in enumerate(scene.panels):
            elements = [*map(format_element, draw_panel(scene, index))]
            elements += [format_node_target(scene, name, {}) for name in panel.nodes if name in switched_nodes]
            description = "; ".join(
                f"{edge} ({style.legend})".removesuffix(" ()") for edge, style in panel.edges.items()
            )
            stage["panels"].append((panel, "".join(elements), description or "No edges"))
    return stage


def to_data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
