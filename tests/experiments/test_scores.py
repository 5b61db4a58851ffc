"""A sweep's choice of truth, users' metrics and users' models."""

import json
import math
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main
from tests.helpers import drop_timing_column

CHAIN = cs.Model.from_dag(cs.Graph.parse("A --> B --> C"))
# Its MAG is X --> Y; Z --> X; Z --> Y, and its PAG has only circles.
INSTRUMENT = cs.Model.from_dag(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y")).hide("U")
CONFOUNDED = cs.Model.from_dag(cs.Graph.parse("X <-- U --> Y")).hide("U")


def score_graph(model, text, truth):
    methods = {"fixed": lambda data: cs.Graph.parse(text)}
    table = cs.sweep(model, methods=methods, settings={"n": 10}, truth=truth, repeats=1, jobs=0)
    assert table.failure.isna().all()
    return table.iloc[0]


@pytest.mark.parametrize(
    ("model", "estimate", "expected_shd"),
    [
        (CHAIN, "A --> B --> C", [0, 0, 0, 0, 0]),
        (CHAIN, "A <-- B <-- C", [0, 2, 2, 2, 0]),
        (CHAIN, "A --- B --- C", [0, 2, 2, 2, 0]),
        (CHAIN, "A o-o B o-o C", [0, 2, 2, 2, 0]),
        (CONFOUNDED, "X <-> Y", [0, 0, 0, 0, 0]),
        (CONFOUNDED, "X --> Y", [0, 1, 1, 1, 0]),
        (INSTRUMENT, "Z --> X --> Y; X <-> Y", [0, 0, 0, 0, 0]),
        (INSTRUMENT, "Z --> X --> Y; Z --> Y", [0, 2, 2, 0, 0]),
        (INSTRUMENT, "Z --> X <-> Y", [3, 1, 1, 2, 3]),
    ],
)
def test_each_truth_gives_the_hand_counted_distance(model, estimate, expected_shd):
    rows = [score_graph(model, estimate, truth) for truth in (None, "dag", "admg", "mag", "pag")]
    assert [row.shd for row in rows] == expected_shd
    assert [row.truth for row in rows[1:]] == ["admg" if model.hidden else "dag", "admg", "mag", "pag"]
    assert {cs.Graph.parse(row.graph) for row in rows} == {cs.Graph.parse(estimate)}


def test_a_cyclic_estimate_is_scored_as_it_is():
    assert [score_graph(CHAIN, "A --> B --> C --> A", truth).shd for truth in ("admg", "mag")] == [1, 1]


def test_an_undetermined_edge_is_not_a_selection_edge():
    model = cs.Model.from_dag(cs.Graph.parse("X --> S <-- Y")).select("S")
    assert [score_graph(model, text, "mag").shd for text in ("mag: X --- Y", "X --- Y")] == [0, 1]
    for source, vary in (model, {}), (cs.Scenario(), {"selected": [0, 1]}):
        with pytest.raises(cs.CausalSimError, match="cannot represent selected nodes"):
            cs.Study(source, vary, truth="admg")


def test_known_tiers_orient_a_class_against_the_dag():
    methods = {"class": lambda data: cs.Graph.parse("A --- B --- C")}
    table = cs.sweep(CHAIN, {"known_tiers": [0, 1]}, methods, truth="dag", repeats=1, jobs=1)
    assert table.shd.tolist() == [2, 0]


def test_precision_and_recall_of_confounded_pairs():
    row = score_graph(INSTRUMENT, "Z <-> X <-> Y", "admg")
    assert (row.bidirected_precision, row.bidirected_recall) == (0.5, 1)
    row = score_graph(INSTRUMENT, "Z --> X --> Y", "admg")
    assert math.isnan(row.bidirected_precision) and row.bidirected_recall == 0
    assert math.isnan(score_graph(INSTRUMENT, "Z --> X <-> Y", "mag").bidirected_recall)


def count_missed_edges(truth, estimate):
    return len(set(truth.edges) - set(estimate.edges))


def test_a_metric_is_ranked_by_its_suffix():
    metrics = dict.fromkeys(["missed", "missed_loss", "missed_score"], count_missed_edges)
    methods = {"true": lambda data: CHAIN.dag, "empty": "empty"}
    table = cs.sweep(CHAIN, methods=methods, settings={"n": 10}, truth="dag", metrics=metrics, repeats=6, jobs=1)
    assert cs.summarize(table, "missed")["mean"].tolist() == [0, 2]
    assert [cs.compare_methods(table, name).winner for name in ("missed_loss", "missed_score")] == ["true", "empty"]
    with pytest.raises(cs.CausalSimError, match="must end with _score"):
        cs.compare_methods(table, "missed")
    table.loc[0, ["missed_loss", "failure"]] = np.nan, "MemoryError"
    assert cs.summarize(table, "missed_loss")["mean"][0] == pytest.approx(2 / 6)


def test_tuning_takes_a_model_a_truth_and_a_metric():
    def orient(data, forward):
        return cs.Graph.parse("A --> B --> C" if forward else "A <-- B <-- C")

    options = {"truth": "dag", "metrics": {"missed_loss": count_missed_edges}, "outcome": "missed_loss"}
    best = cs.tune(CHAIN, orient, {"forward": [False, True]}, repeats=2, jobs=1, **options)
    assert (dict(best.settings), best.score) == ({"forward": True}, 0)


@pytest.mark.parametrize(
    ("metric", "jobs"), [(lambda truth, _: 1 / len(truth.edges), 1), (lambda truth, _: len(truth.edges) or None, 0)]
)
def test_a_failing_metric_stops_the_sweep_and_keeps_its_rows(metric, jobs):
    def build_model(seed):
        return cs.Model.from_dag(cs.Graph(nodes=["A", "B"])) if seed else CHAIN

    with pytest.raises(cs.SweepStopped, match="metric broken failed on the graph of empty for seed 1") as raised:
        cs.sweep(build_model, methods=["empty"], metrics={"broken": metric}, repeats=2, jobs=jobs)
    assert raised.value.table.shd.tolist() == [2]


def test_a_users_model_is_sampled_as_it_is():
    noise = {"A": "uniform", "B": "laplace", "C": "gaussian"}
    model = cs.Model(CHAIN.dag, CHAIN.coefficients, noise=noise, mechanism=np.sin)

    def match_first_sample(data):
        return cs.Graph(nodes=data.columns) if data.equals(model.sample(30, seed=0)) else CHAIN.dag

    table = cs.sweep(model, methods=[match_first_sample], settings={"n": 30}, repeats=2, jobs=1)
    assert table.edges.tolist() == [0, 2]


def test_noise_and_error_vary_over_the_models_of_a_function():
    def build_model(seed):
        return cs.Model(cs.Graph([("X", f"Y{seed}")]), {("X", f"Y{seed}"): 1.0})

    def detect_bounded_noise(data):
        return cs.Graph([data.columns] if data.X.abs().max() < 1.74 else [], data.columns)

    vary = {"noise": ["gaussian", "uniform"], "error_variance": [0, 1]}
    table = cs.sweep(build_model, vary, [detect_bounded_noise], repeats=2, jobs=1)
    assert table.graph.tolist() == [*["X; Y0", "X; Y1"] * 2, "X --> Y0", "X --> Y1", "X; Y0", "X; Y1"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (CHAIN, {"truth": "cpdag"}, "truth"),
        (CHAIN, {"vary": {"blocks": [2, 3]}}, "change nothing for your own model"),
        (CHAIN, {"settings": {"error_variance": [0, 1, 1]}}, "a mapping by name"),
        (CHAIN, {"metrics": [len]}, "mapping from name"),
        (CHAIN, {"metrics": {"shd": len}}, "Rename"),
        (CHAIN, {"metrics": {"n": len}, "vary": {"n": [50]}}, "Rename"),
        (CHAIN, {"metrics": {"=1": len}}, "starts with a letter"),
        (CHAIN, {"metrics": {"mine": 3}}, "must be a function"),
        (CHAIN.dag, {}, "from_dag"),
    ],
)
def test_invalid_arguments_are_refused_before_any_run(source, options, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.Study(source, **options)


def test_a_study_file_names_a_model_and_metrics_but_imports_them_only_if_trusted(tmp_path):
    (tmp_path / "published_network.py").write_text(
        "import causalsim as cs\n"
        "build_model = lambda seed: cs.Model.from_dag(cs.Graph.parse('A --> B --> C'), seed=seed)\n"
        "count_true_edges = lambda truth, estimate: len(truth.edges)\n"
    )
    fields = {"version": 1, "scenario": "published_network:build_model", "methods": ["empty"], "repeats": 1}
    fields |= {"settings": {"n": 20}, "truth": "mag", "metrics": {"size": "published_network:count_true_edges"}}
    (path := tmp_path / "study.json").write_text(json.dumps(fields))
    untrusted = cs.Study.load(path)
    assert cs.Study.load(BytesIO(untrusted.to_json().encode())) == untrusted
    with pytest.raises(cs.CausalSimError, match="If you trust it"):
        cs.sweep(untrusted, jobs=1)
    table = cs.sweep(cs.Study.load(path, run_code=True), jobs=1)
    assert table[["truth", "shd", "size"]].to_numpy().tolist() == [["mag", 2, 2]]
    with pytest.raises(cs.CausalSimError, match="module:function"):
        cs.Study(CHAIN).to_json()


@pytest.mark.parametrize("truth", ["dag", "mag", "pag"])
def test_rescoring_a_results_file_equals_running_again(truth):
    scenario, metrics = cs.Scenario(blocks=2, known_tiers=0.5), {"missed_loss": count_missed_edges}
    arguments = scenario, {"n": [100, 400], "hidden": [0, 1], "max_depth": [None]}, ["pc", "fci", "frugal_pc"]
    options = {"figures": ["spectral_radius"], "repeats": 2}
    study = cs.Study(*arguments, **options)
    table = cs.sweep(study, jobs=0)
    stored = cs.read_results(BytesIO(table.to_csv(index=False).encode()), study)
    rescored = cs.rescore(study, stored, truth=truth, metrics=metrics)
    expected = cs.sweep(*arguments, **options, truth=truth, metrics=metrics, jobs=0)
    assert drop_timing_column(rescored).to_csv() == drop_timing_column(expected).to_csv()
    assert cs.rescore(study, rescored).to_csv() == table.to_csv()


def test_rescoring_runs_no_method_and_keeps_failures():
    def fail_on_small_samples(data):
        return cs.Graph.parse("A <-- B <-- C") if len(data) > 10 else None

    study = cs.Study(CHAIN, {"n": [10, 20]}, {"mine": fail_on_small_samples}, repeats=2)
    table = cs.sweep(study, jobs=1)
    rescored = cs.rescore(cs.Study(CHAIN, {"n": [10, 20]}, {"mine": len}), table[::-1], truth="dag")
    assert rescored.shd.tolist() == pytest.approx([2, 2, np.nan, np.nan], nan_ok=True)
    assert rescored.failure.equals(table.failure[::-1])
    with pytest.raises(cs.CausalSimError, match="not from study"):
        cs.rescore(cs.Study(INSTRUMENT, {"n": [10, 20]}, {"mine": len}), table)
    with pytest.raises(cs.CausalSimError, match="needs the columns graph"):
        cs.rescore(study, table.drop(columns="graph"))


def test_the_command_scores_finished_results_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edge_metrics.py").write_text("def size_loss(truth, estimate):\n    return len(estimate.edges)\n")
    study = cs.Study(cs.Scenario(blocks=2, hidden=1, n=200), methods=["empty", "pc"], repeats=6)
    Path("study.json").write_text(study.to_json())
    assert CliRunner().invoke(main, "sweep study.json -j 1").exit_code == 0
    stored = Path("study.csv").read_bytes()
    options = "--truth admg --metric edge_metrics:size_loss --outcome size_loss --outcome shd --export table.csv"
    result = CliRunner().invoke(main, f"sweep study.json -j 1 {options}")
    assert "Empty graph wins" in result.output and "Scored against the ADMG" in result.output
    assert Path("study.csv").read_bytes() == stored
    expected = cs.sweep(study.with_scoring("admg", {}), jobs=1).groupby("method")[["edges", "shd"]].mean()
    assert pd.read_csv("table.csv")["mean"].tolist() == pytest.approx([*expected.edges, *expected.shd])
