"""Binary nodes: their distribution, their effects, and every operation that must keep them."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from statistics import NormalDist
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim import editing
from causalsim.cli import main
from causalsim.plots.effect_charts import plot_slopes
from causalsim.teaching.lesson_charts import build_lesson_chart

TEXT = 'dag { Z -> X [beta=1] Z -> Y [beta=1] X -> Y [beta=2] X [binary,threshold="0.5"] }'
SCENARIO = editing.from_diagram(cs.parse_diagram(TEXT))
MODEL = SCENARIO.model()
LESSON_PATH = Path(__file__).parents[2] / "assets" / "lessons" / "19-recovery-rates.toml"
normal_cdf = NormalDist().cdf


def test_a_binary_node_thresholds_the_continuous_draw_and_its_child_reads_the_result():
    data, continuous = MODEL.sample(500), MODEL.linearized().sample(500)
    assert data.Z.equals(continuous.Z)
    assert data.X.tolist() == (continuous.X > 0.5).tolist()
    assert (data.Y - 2 * data.X).tolist() == pytest.approx((continuous.Y - 2 * continuous.X).tolist())


def test_the_mechanism_is_not_applied_to_a_binary_parent():
    assert cs.experimental_effect(replace(MODEL, mechanism="sine"), "X", "Y") == pytest.approx((2, 2, 2))


def test_the_effect_on_a_binary_outcome_is_the_probit_risk_difference():
    model = MODEL.with_binary({"X": 0.5, "Y": 1.5})
    expected = normal_cdf(0.5 / 2**0.5) - normal_cdf(-1.5 / 2**0.5)
    estimate = cs.experimental_effect(model, "X", "Y")
    assert estimate.low < expected < estimate.high < estimate.low + 0.015
    assert cs.experimental_effect(model, "X", "Z").slope == 0
    table = cs.effect_table(model, "X", "Y").query("way == 'Minimal set'")
    assert table.slope.tolist()[0] == pytest.approx(expected, abs=0.04)


def test_standardizing_keeps_a_binary_equation():
    model = cs.Model.from_dag(cs.parse_diagram(TEXT))
    data = model.sample(20_000, seed=1)
    assert model.binary == {"X": 0.5} and set(data.X) == {0, 1}
    assert data[["Z", "Y"]].var().tolist() == pytest.approx([1, 1], abs=0.06)


def test_only_a_named_error_variance_reaches_a_binary_node():
    assert MODEL.get_error_variances(0.25) == {"Z": 0.25, "X": 0, "Y": 0.25}
    assert MODEL.sample(50, error_variance=0.25, levels=5).X.equals(MODEL.sample(50).X)
    assert MODEL.sample(50, error_variance={"X": 0.1}).X.nunique() == 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (MODEL.covariance, r"binary node \(X\).*no exact covariance"),
        (MODEL.implicit, "no exact implicit form"),
        (lambda: cs.total_effect(MODEL, "X", "Y"), "no exact total effect"),
        (lambda: SCENARIO.replace(twin=True).model(), "binary node"),
        (lambda: MODEL.sample(5, do={"X": 0.5}), "must set it to 0 or 1"),
        (lambda: MODEL.with_binary("Q"), "no node 'Q'"),
        (lambda: MODEL.with_binary({"X": np.nan}), "threshold of X"),
        (lambda: cs.Scenario(binary=3), "binary"),
        (lambda: MODEL.with_binary("Y").select("Y"), "both binary and selected"),
        (lambda: editing.set_binary(editing.select_on(SCENARIO, "Y"), "Y"), "both binary and selected"),
        (lambda: cs.parse_diagram("dag { X [binery] }"), "Did you mean binary"),
    ],
)
def test_an_invalid_request_is_refused(call, message):
    with pytest.raises(cs.CausalSimError, match=message):
        call()


@pytest.mark.parametrize(
    "operation",
    [
        lambda scenario: cs.Scenario.from_link(scenario.to_link()),
        lambda scenario: cs.Scenario.from_json(scenario.to_json()),
        lambda scenario: cs.Scenario.from_json(ZipFile(BytesIO(cs.zip_bundle(scenario))).read("scenario.json")),
        lambda scenario: editing.from_text(scenario, editing.to_text(scenario).replace("}", "New }")),
        lambda scenario: editing.from_diagram(cs.parse_diagram(cs.format_graph(scenario.model(), "dagitty"))),
        lambda scenario: editing.from_diagram(scenario.model()),
        lambda scenario: editing.delete_node(scenario, "B1"),
        lambda scenario: editing.add_node(scenario),
        lambda scenario: editing.toggle_selection(editing.toggle_selection(scenario, "A2"), "A2"),
        lambda scenario: editing.change(scenario, seed=5)[0],
        lambda scenario: cs.Lesson.load(BytesIO(cs.draft_lesson(scenario, "scatter").encode())).build_scenario(True),
        editing.tidy,
    ],
)
def test_an_operation_keeps_binary_nodes(operation):
    thresholds = {"A1": 0.0, "A2": -0.123456}
    assert operation(cs.Scenario(blocks=2, confounders=1, binary=thresholds, n=20)).model().binary == thresholds


def test_renaming_and_removing_a_binary_node():
    assert editing.rename_node(SCENARIO, "X", "drug").model().binary == {"drug": 0.5}
    assert editing.delete_node(SCENARIO, "X").model().is_linear
    assert editing.from_text(SCENARIO, editing.to_text(SCENARIO).replace("binary,", "")).model().is_linear
    smaller, _ = editing.change(cs.Scenario(binary=["A1", "D4"], levels={"D3": 3}, hidden=1), blocks=3)
    assert (smaller.model().binary, smaller.levels) == ({"A1": 0}, {})


def test_set_binary_keeps_the_generator_and_reverts_to_the_same_link():
    scenario = cs.Scenario()
    edited = editing.set_binary(scenario, "A1")
    assert edited.graph is None and edited.model().coefficients == scenario.model().coefficients
    assert editing.set_binary(edited, "A1", None).to_link() == scenario.to_link()
    named = scenario.replace(error_variance={"A1": 1, "A2": 1})
    assert editing.set_binary(named, "A1").error_variance == {"A2": 1}


def test_selection_on_a_binary_node_adds_a_child():
    model = editing.select_on(editing.set_binary(SCENARIO, "Y"), "Y").model()
    assert model.selected == ("S1",) and model.sample(500).Y.mean() > model.population().sample(500).Y.mean() + 0.2


def test_the_simulate_command(tmp_path):
    result = CliRunner().invoke(main, ["simulate", "-o", str(tmp_path), "--n", "50", "--binary", "A1,B2"])
    assert result.exit_code == 0, result.output
    assert pd.read_csv(tmp_path / "data/contaminated.csv")[["A1", "B2"]].isin([0, 1]).all(axis=None)
    assert "cannot mark a node as binary" in (tmp_path / "README.txt").read_text()


def test_a_binary_treatment_is_plotted_as_two_groups():
    data = MODEL.sample(200)
    chart = plot_slopes(data.X, data.Y, ("True effect", 2), ("Naive", 3))
    assert list(chart.data[-1].y) == pytest.approx([data.Y[level == data.X].mean() for level in (0, 1)])
    assert chart.layout.xaxis.ticktext[1].startswith(f"X = 1<br>{data.X.sum():.0f} rows")
    assert np.round(chart.data[0].x).tolist() == data.X.tolist()


def test_the_lessons_table_reverses_in_both_strata():
    lesson = cs.Lesson.load(LESSON_PATH)
    before, after = (build_lesson_chart(lesson, changed).data[0] for changed in (False, True))
    assert before.y == ("All",) and after.y == ("All", "Severe = 0", "Severe = 1")
    assert np.sign(np.diff(after.z)).ravel().tolist() == [-1, 1, 1]
    assert np.diff(before.z).item() == pytest.approx(lesson.results()["before.difference"])


def test_the_rates_picture_needs_binary_nodes():
    with pytest.raises(cs.CausalSimError, match="binary nodes without error; check Severe"):
        cs.Lesson.load(BytesIO(LESSON_PATH.read_bytes().replace(b"[binary,", b"[")))
