"""The arguments and refusals of the exports. tests/browser/test_exported_pages.py runs the pages."""

import json
import re
from itertools import combinations

import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main
from causalsim.plots.charts import build_figure, build_line_trace, escape_label
from causalsim.plots.effect_charts import plot_slopes
from causalsim.plots.rate_table import plot_rate_table
from causalsim.plots.static_chart import describe_chart, render_chart_svg
from causalsim.teaching.catalog import find_lesson_files
from causalsim.teaching.course import write_course
from causalsim.teaching.model_states import choose_hideable_nodes

MODEL = cs.Scenario(seed=17, hidden=2).model()
FIRST_FILE = find_lesson_files()["hidden-confounder"]
LESSON = cs.Lesson.load(FIRST_FILE)
DENSE = cs.Model.from_dag(cs.Graph(combinations([f"V{index:02}" for index in range(40)], 2)))


def read_page_data(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def test_the_default_hideable_nodes_include_the_hidden_ones_and_are_fewer_in_a_large_model():
    model = MODEL.hide(MODEL.sinks[0]).select(MODEL.sinks[1])
    names = choose_hideable_nodes(model)
    assert len(names) == 8 and {*model.hidden, *model.confounders} <= set(names) and model.selected[0] not in names
    assert len(choose_hideable_nodes(DENSE)) == 5


def test_a_bidirected_edge_becomes_a_hidden_cause_and_a_page_may_have_no_hideable_node():
    data = read_page_data(cs.to_html(cs.Graph.parse("X <-> Y")))
    assert data["hideable"] == ["X", "Y", "U1"] and data["mask"] == 0b100
    page = cs.to_html(MODEL, hideable=[], view="PAG")
    assert len(read_page_data(page)["states"]) == 1 and "All nodes are fixed" in page
    assert re.findall('value="(.AG)"[^>]* checked', page) == ["PAG"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (MODEL, {"hideable": MODEL.dag.nodes[:11]}, "nodes in hideable: 11, where the limit is 10"),
        (DENSE, {"hideable": DENSE.dag.nodes[:9]}, "each node in hideable doubles them"),
        (MODEL, {"hideable": ["Q"]}, "no node 'Q'"),
        (MODEL.select(MODEL.sinks[0]), {"hideable": MODEL.sinks[0]}, "selected on"),
        (MODEL, {"view": "Naive"}, "view must be"),
        (MODEL, {"title": 1}, "title must be"),
        (cs.Graph.parse("A o-o B"), {}, "needs a DAG or an ADMG"),
        (cs.Graph([], [f"V{index}" for index in range(501)]), {}, "nodes for a page"),
        (LESSON, {"hideable": ["U"]}, "not to a Lesson"),
        ("A --> B", {}, "not a str"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_arguments_are_refused(source, options, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.to_html(source, **options)


def test_a_lesson_alone_has_no_links_and_takes_a_title():
    page = cs.to_html(LESSON, title="Week 1")
    assert "<h1>Week 1</h1>" in page and "<a " not in page


def test_a_course_is_not_overwritten_without_force_and_a_failure_writes_nothing(tmp_path):
    site, false_claim = tmp_path / "site", {"value": "after.effect", "equals": 1}
    with pytest.raises(cs.CausalSimError, match="Lesson 'b': The lesson claims"):
        write_course({"a": LESSON, "b": cs.Lesson(**dict(LESSON) | {"claims": [false_claim]})}, site, "First")
    with pytest.raises(cs.CausalSimError, match="named 'index'"):
        write_course({"Index": LESSON}, site, "First")
    assert not site.exists()
    index = write_course({"a": LESSON}, site, "First")
    assert "--force" in CliRunner().invoke(main, ["export-course", "-o", str(site)]).output
    assert "First" in index.read_text("utf-8")
    assert "Second" in write_course({"a": LESSON}, site, "Second", force=True).read_text("utf-8")


@pytest.mark.parametrize("command", ["export-course --lessons .", "--lessons . export-course"])
def test_the_command_names_a_faulty_lesson_file(tmp_path, empty_directory, command):
    (tmp_path / "mine.toml").write_text("title =")
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 1 and "mine.toml: The lesson is not valid TOML" in result.output


def test_a_static_chart_keeps_names_as_text_and_refuses_an_unknown_trace():
    name = "$a^$ <b>&日本"
    chart = build_figure([build_line_trace([0, 1], [0, 1], name, 0)], escape_label(name), "y")
    assert render_chart_svg(chart).count(f">{escape_label(name)}</text>") == 2
    assert describe_chart(chart) == f"Chart of y against {name}; {name}"
    with pytest.raises(cs.CausalSimError, match="'bar'"):
        render_chart_svg(build_figure([{"type": "bar", "y": [1]}], "x", "y"))


def test_static_charts_of_binary_variables_show_their_rates():
    data = pd.DataFrame({"X": [0, 0, 1, 1, 1, 1], "Y": [0, 1, 0, 1, 1, 1]})
    table = plot_rate_table(data, "X", "Y")
    assert ">75% (3 of 4)<" in render_chart_svg(table) and "All, X = 1: 75% (3 of 4)" in describe_chart(table)
    assert ">4 rows, mean 0.75<" in render_chart_svg(plot_slopes(data.X, data.Y, ("Truth", 0), ("Slope", 0.25)))
