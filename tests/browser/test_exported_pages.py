"""Exported pages, opened from disk in a browser that has no network."""

import re
import shutil
import subprocess
from base64 import b64decode
from html import unescape
from pathlib import Path

import nbformat
import pytest
from click.testing import CliRunner
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor
from playwright.sync_api import expect

import causalsim as cs
from causalsim.cli import main
from causalsim.plots.panels import build_view_panel
from causalsim.plots.scene import GREY, RED
from causalsim.teaching.captions import summarize_view
from causalsim.teaching.catalog import find_lesson_files
from causalsim.teaching.course import load_course
from causalsim.teaching.lesson_charts import CHARTS
from causalsim.teaching.lesson_scenes import build_lesson_scene
from pages._ui.state import DEFAULT_SCENARIO

NOTEBOOK = Path(__file__).parents[2] / "examples" / "frugal_pc.ipynb"
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
MARKUP = '</script><img src=x onerror="alert(1)">{{7*7}}&amp;é'
# Visits every state in Gray-code order, one click at a time, and reads both views of it.
READ_STATES = """(readsReasons) => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    const getSentence = () => document.querySelector("#sentence").textContent;
    const countCurves = (selector) => all(`${selector} > path[d*=Q]`).length;
    const states = [], count = 2 ** all("[role=switch]").length;
    for (let step = 1; step <= count; step++) {
        for (const input of all("[name=view]").sort((a, b) => b.checked - a.checked)) {
            input.click();
            states.push({
                view: input.value,
                hidden: all(`#dag text[fill="%s"]`).map((text) => text.textContent),
                checked: all("[aria-checked=true]").map((target) => target.dataset.node),
                summary: getSentence(),
                edges: all("[data-edge]").map((target) => target.dataset.edge),
                curves: countCurves("#derived .drawing"),
                arrowheads: all("#derived .drawing > path[d*=L]").length,
                reasons: all(readsReasons ? "[data-edge]" : "none").map((target) => {
                    click(target);
                    return [getSentence(), countCurves("#dag .highlight")];
                }),
            });
        }
        if (step < count) click(all("[role=switch]")[Math.log2(step & -step)]);
    }
    return states;
}""".replace("%s", GREY)


@pytest.fixture
def open_file(browser, tmp_path):
    """Opens a path or an HTML text. Fails the test on a script error, or on an outside request unless `is_foreign`."""
    contexts, errors = [], []

    def open_page(source, device=DESKTOP, is_foreign=False):
        if isinstance(source, str):
            (path := tmp_path / f"{len(contexts)}.html").write_text(source, "utf-8")
            source = path
        contexts.append(context := browser.new_context(offline=True, **device))
        context.route(re.compile("^(?!file:)"), lambda route: route.abort())
        page = context.new_page()
        if not is_foreign:
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda message: errors.append(message.text))
            page.on("request", lambda request: request.is_navigation_request() or errors.append(request.url))
        page.goto(source.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def has_horizontal_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


@pytest.mark.parametrize(
    ("scenario", "hideable", "state_count", "reads_reasons"),
    [
        (DEFAULT_SCENARIO, None, 256, False),
        (DEFAULT_SCENARIO, ["A2", "B2", "B3", "D2"], 16, True),
        (cs.Scenario(blocks=2, confounders=2, hidden=1, selected=1, seed=3), ["A1", "A2", "B1"], 8, True),
    ],
    ids=["default", "chosen nodes", "selection"],
)
def test_each_state_shows_the_librarys_graph(open_file, scenario, hideable, state_count, reads_reasons):
    model, html = scenario.model(), cs.to_html(scenario, hideable=hideable)
    assert len(html.encode()) < 3e6
    states = open_file(html).evaluate(READ_STATES, reads_reasons)
    assert states[0]["hidden"] == list(model.hidden)
    assert len({(state["view"], *state["hidden"]) for state in states}) == 2 * state_count
    fixed = set(model.hidden) - set(hideable or model.hidden)
    for state in states:
        view, expected = state["view"], model.reveal().hide([*fixed, *state["checked"]])
        graph = cs.to_pag(expected) if view == "PAG" else cs.to_mag(expected)
        assert state["hidden"] == list(expected.hidden)
        assert sorted(state["edges"]) == sorted(map(str, graph.edges))
        assert state["curves"] == len(graph.edges)
        assert state["arrowheads"] == sum(edge.kind.count("<") + edge.kind.count(">") for edge in graph.edges)
        assert state["summary"] == summarize_view(expected, view, build_view_panel(expected, view))
        if reads_reasons:
            pag = graph if view == "PAG" else None
            reasons = (cs.explain(expected, *cs.Graph.parse(edge).edges[0][:2], pag=pag) for edge in state["edges"])
            assert state["reasons"] == [[reason.sentence, len(reason.path.edges)] for reason in reasons]


def test_a_model_works_by_keyboard_and_by_touch(open_file):
    html = cs.to_html(cs.Graph.parse("X <-- U --> Y"), hideable="U")
    page = open_file(html)
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_role("switch", name="Hide U", checked=True)).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("X <-> Y is there because")
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_contain_text("Hiding U creates 1 bidirected edge")

    page = open_file(html, PHONE)
    page.locator("[data-node=X]").tap()
    expect(page.get_by_role("status")).to_contain_text("X is fixed. Click a node with a halo to hide or reveal it: U.")
    page.get_by_role("switch").tap()
    page.get_by_label("PAG").tap()
    # Playwright takes a straight edge, whose box has no area, for invisible. Tap a finger's error away from it.
    box = page.get_by_role("button", name="Explain X o-o Y").evaluate("edge => edge.getBoundingClientRect().toJSON()")
    page.touchscreen.tap(box["x"] + box["width"] / 2 + 4, box["y"] + box["height"] / 2 + 4)
    expect(page.get_by_role("status")).to_contain_text("X o-o Y is there because")
    expect(page.locator(f'#dag .highlight [stroke="{RED}"]')).to_have_count(2)
    page.locator("#dag").evaluate("figure => figure.scrollIntoView()")
    for selector in ("#dag", "#derived", "#sentence"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert not has_horizontal_overflow(page)


def test_names_and_titles_stay_text_in_a_page_and_in_its_notebook_frame(open_file):
    html = cs.to_html(cs.Graph([(MARKUP, "X"), (MARKUP, "<!--")]), title=MARKUP)
    framed = open_file(f'<meta charset="utf-8">{html._repr_html_()}').frame_locator("iframe")
    for page in (open_file(html), framed):
        page.get_by_role("switch", name="script").click()
        expect(page.get_by_role("status")).to_contain_text(f"Hiding {MARKUP} creates")
        assert page.locator("h1").text_content() == MARKUP
        assert MARKUP in page.locator("#dag text").all_text_contents()
        assert page.locator("img").count() == 0


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The exported course and its lessons, which include a lecturer's own."""
    own, site = tmp_path_factory.mktemp("lessons"), tmp_path_factory.mktemp("course") / "site"
    text = find_lesson_files()["m-bias"].read_text("utf-8")
    text = re.sub("(?m)^(title|chapter|question|switch|Collider) = .*", rf"\1 = '{MARKUP}'", text)
    (own / "3-week #1.toml").write_text(text.replace("The plain slope", MARKUP), "utf-8")
    fits, run_method = {}, cs.Trial.run

    def run_cached(trial, method, progress=None, **settings):
        """The export and the expected values would otherwise repeat each seeded search four times."""
        if (key := (trial.scenario.model_dump_json(), method, repr(settings))) not in fits:
            fits[key] = run_method(trial, method, **settings)
        return fits[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cs.Trial, "run", run_cached)
        result = CliRunner().invoke(main, ["export-course", "--output", str(site), "--lessons", str(own)])
        assert result.exit_code == 0, result.output
        yield site, load_course(own)


def test_each_lesson_of_the_course_shows_the_librarys_picture_and_numbers(open_file, course):
    site, lessons = course
    assert {path.stem for path in site.iterdir()} == {"index", "week #1", *find_lesson_files()}
    assert sum(path.stat().st_size for path in site.iterdir()) < 10e6
    page, remaining = open_file(site / "index.html", PHONE), {lesson.title: lesson for lesson in lessons.values()}
    assert sorted(page.get_by_role("link").all_text_contents()) == sorted(remaining)
    url = page.evaluate("document.links[0].href")
    while url:
        page.goto(url)
        title, question, stages, url = page.evaluate("""() => {
            const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
            const readStage = () => ({
                outcome: visible(".outcome").map((element) => element.textContent.trim()),
                curves: visible("figure").map((figure) => figure.querySelectorAll("path[d*=Q]").length),
                charts: visible("img").map((image) => image.naturalWidth > 0),
            });
            const before = readStage();
            document.querySelector("[role=switch]").click();
            const question = visible(".question")[0].textContent;
            return [document.title, question, [before, readStage()], document.links[1]?.href];
        }""")
        lesson = remaining.pop(title)
        assert question == lesson.question and not has_horizontal_overflow(page)
        assert [stage["outcome"] for stage in stages] == [[], [lesson.explain(lesson.results())]]
        for changed, stage in zip((False, True), stages, strict=True):
            scene = build_lesson_scene(lesson, changed)
            assert stage["curves"] == [len(panel.edges) for panel in (scene.panels if scene else ())]
            assert stage["charts"] == [True] * (lesson.picture in CHARTS)
    assert not remaining


@pytest.mark.parametrize(
    ("choice", "verdict"), [("Yes, in every", "You were right."), ("In some groups", "Not quite.")]
)
def test_a_lesson_judges_and_locks_the_prediction(open_file, course, choice, verdict):
    page = open_file(course[0] / "simpson.html")

    def read_chart_text():
        return b64decode(page.locator("img:visible").get_attribute("src").partition(",")[2]).decode()

    assert "True effect" not in read_chart_text()
    page.get_by_label(choice).check()
    page.locator("[data-node=Z]:visible").click()
    expect(page.get_by_role("status")).to_contain_text(verdict)
    assert "True effect: 1<" in read_chart_text()
    page.get_by_role("switch").press("Space")
    expect(page.locator(".outcome")).to_be_hidden()
    expect(page.get_by_label(choice)).to_be_disabled()


@pytest.fixture(scope="module")
def executed_notebook():
    return ExecutePreprocessor(timeout=600).preprocess(nbformat.read(NOTEBOOK, 4))[0]


def assert_figure_is_live(page):
    frame = page.frame_locator("iframe")
    frame.get_by_role("switch", name="Hide Sleep").click()
    frame.get_by_role("button", name="Explain Focus <-> Mood").press("Enter")
    expect(frame.get_by_role("status")).to_contain_text("Sleep is hidden")
    page.wait_for_function("""() => {
        const frame = document.querySelector("iframe");
        return Math.abs(frame.clientHeight - frame.contentDocument.body.offsetHeight) < 3;
    }""")
    expect(page.get_by_role("img", name="Frugal-PC finds a CPDAG with 5 edges")).to_be_visible()


def test_the_example_notebook_recovers_its_graph_and_stays_live_through_nbconvert(open_file, executed_notebook):
    assert executed_notebook.cells[-1].outputs[0].data["text/plain"] == "{'pc': 10, 'frugal_pc': 0}"
    html = HTMLExporter(require_js_url="", mathjax_url="").from_notebook_node(executed_notebook)[0]
    assert "The data reject this graph" in unescape(html)
    assert_figure_is_live(open_file(html, is_foreign=True))


@pytest.mark.skipif(not shutil.which("quarto"), reason="Quarto is not installed.")
def test_the_live_figure_survives_quarto(open_file, executed_notebook, tmp_path):
    nbformat.write(executed_notebook, path := tmp_path / NOTEBOOK.name)
    subprocess.run(["quarto", "render", path.name, "--to", "html", "--quiet"], cwd=tmp_path, check=True)
    assert_figure_is_live(open_file(path.with_suffix(".html"), is_foreign=True))
