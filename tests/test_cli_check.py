import json

import numpy as np
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main
from causalsim.stats.number_format import format_number

DAG = cs.Graph.parse("Z --> X --> M --> Y; Z --> Y")
DATA = cs.Model.from_dag(DAG).sample(800)


@pytest.fixture
def check(tmp_path):
    def run_check(graph, *flags, data=DATA):
        (tmp_path / "graph.txt").write_text(graph)
        data.to_csv(tmp_path / "data.csv", index=False)
        return CliRunner().invoke(main, ["check", str(tmp_path / "graph.txt"), str(tmp_path / "data.csv"), *flags])

    return run_check


def test_output_matches_the_library_and_ignores_missing_values_in_unrelated_columns(check):
    data = DATA.rename(columns={"Z": "z", "M": "middle"}).assign(sparse=DATA.X.head(20) ** 2)
    graph, flags = "dag { X [exposure]; Y [outcome]; Z -> X -> M -> Y; Z -> Y }", ["--match", "M", "middle"]
    report, expected = json.loads(check(graph, *flags, "--json", data=data).stdout), cs.check_graph(DAG, DATA)
    assert (report["n"], report["chi_square"]) == (800, pytest.approx(expected.chi_square))
    assert report["effects"][0]["slope"] == pytest.approx(cs.estimate_effect(DATA, "X", "Y", ["Z"]).slope)
    assert report["robustness_value"] == pytest.approx(cs.sensitivity(DATA, "X", "Y", ["Z"]).robustness_value)
    assert check(graph, *flags, data=data).stdout.startswith(expected.summary)


def test_node_is_hidden_only_by_flag(check):
    data = DATA.drop(columns="Z")
    refused = check(str(DAG), data=data)
    assert refused.exit_code == 1 and "matches Z" in refused.stderr
    report = json.loads(check(str(DAG), "--hidden", "Z", "--effect", "X", "Y", "--json", data=data).stdout)
    assert (report["verdict"], report["p_value"], report["effects"][0]["way"]) == ("untestable", None, "Front door")


def test_covariance_input_matches_row_input(check):
    report = json.loads(check(str(DAG), "--n", "800", "--json", data=DATA.cov()).stdout)
    assert report["chi_square"] == pytest.approx(cs.check_graph(DAG, DATA).chi_square)


def test_equivalence_class_gives_an_effect_range(check):
    slope = cs.estimate_effect(DATA, "X", "M").slope
    low, high = sorted([0, slope])
    assert f"from {format_number(low)} to {format_number(high)}." in check("X --- M", "--effect", "X", "M").stdout
    assert "gives no bound" in check("X o-o M", "--effect", "X", "M").stdout


def test_diagnostics_are_reported_until_the_column_is_transformed(check):
    data = DATA.assign(Y=np.exp(DATA.Y))
    assert "The logarithm would help Y" in check(str(DAG), data=data).stderr
    for flag in ("--log", "--normal-scores"):
        assert json.loads(check(str(DAG), flag, "Y", "--json", data=data).stdout)["concerns"] == []


def test_a_lavaan_script_keeps_its_constraints(check):
    script = "X ~ 0.1*Z; M ~ k*X; Y ~ k*M + Z"
    report, expected = json.loads(check(script, "--json").stdout), cs.check_graph(cs.parse_diagram(script), DATA)
    assert (report["df"], report["weights"][0].keys()) == (4, set(expected.weights))
    for name in ("chi_square", "cfi", "srmr"):
        assert report[name] == pytest.approx(getattr(expected, name))
    refused = check(f"{script}; k > 0")
    assert refused.exit_code == 1 and "inequality 'k > 0'" in refused.stderr


def test_correlated_root_covariates_come_first_with_the_edge_to_add(check):
    lines = check("Z --> Y <-- M").stdout.splitlines()
    assert "only because its root covariates M and Z correlate" in lines[0]
    assert lines[1] == "To allow the correlation, add M <-> Z." and lines[2].startswith("CFI = ")


def test_a_reliability_corrects_the_effect_and_its_robustness_value(check):
    graph, weights = "Z --> X --> Y; Z --> Y", {("Z", "X"): 1.0, ("Z", "Y"): 1.0}
    data = cs.Model(cs.Graph(weights), weights).sample(5000, error_variance={"Z": 1.0}).rename(columns={"Z": "score"})
    flags = ["--match", "Z", "score", "--reliability", "score", "0.5", "--effect", "X", "Y", "--json"]
    report = json.loads(check(graph, *flags, data=data).stdout)
    effect, weight = report["effects"][0], next(row for row in report["weights"] if row["cause"] == "X")
    assert effect["low"] < 0 < effect["high"] and effect["slope"] == pytest.approx(weight["weight"], abs=1e-4)
    assert report["robustness_value"] < 0.06 and "reliability of Z (0.5)" in report["effect_notes"][0]
