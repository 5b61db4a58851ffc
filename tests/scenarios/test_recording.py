"""Rating scales and missing values in simulated samples."""

import json
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim import editing
from causalsim.cli import main
from causalsim.data.encoding import encode_columns
from causalsim.scenarios.serialization import decode_link

SCENARIO = editing.from_diagram(cs.Graph.parse("X --> M --> Y")).replace(n=2000)
MODEL = SCENARIO.model()


def test_five_levels_round_the_measurement_to_the_nearest_standard_deviation():
    data = MODEL.sample(20_000, error_variance=3.0, levels=5)
    expected = np.diff([0, *map(NormalDist().cdf, (-1.5, -0.5, 0.5, 1.5)), 1])
    assert data.M.value_counts(normalize=True).sort_index().to_dict() == pytest.approx(
        dict(enumerate(expected, 1)), abs=0.01
    )
    assert data.M[MODEL.sample(20_000, error_variance=3.0).M.argsort()].is_monotonic_increasing


def test_a_scale_is_centred_on_a_nonlinear_nodes_mean():
    model = cs.Model(cs.Graph.parse("X --> Y"), {("X", "Y"): 50.0}, mechanism="abs")
    assert model.sample(5000, levels=5).Y.mean() == pytest.approx(3, abs=0.1)


def test_recording_changes_no_other_draw():
    exact = MODEL.sample(2000, error_variance=0.2)
    rounded = MODEL.sample(2000, error_variance=0.2, levels={"M": 3})
    assert rounded[["X", "Y"]].equals(exact[["X", "Y"]]) and set(rounded.M) == {1, 2, 3}
    few, many = (MODEL.sample(2000, error_variance=0.2, missing_share=share) for share in (0.1, 0.3))
    assert few.fillna(exact).equals(exact) and many.equals(few.mask(many.isna()))
    assert many.isna().mean().tolist() == pytest.approx([0.3] * 3, abs=0.03)
    assert many.notna().all(axis=1).mean() == pytest.approx(0.7**3, abs=0.03)


@pytest.mark.parametrize("model", [MODEL, MODEL.select("Y")], ids=["population", "selected"])
def test_a_larger_n_extends_and_hiding_only_drops_columns(model):
    settings = {"levels": 4, "missing_share": 0.2, "seed": 3}
    assert model.hide("X").sample(10, **settings).equals(model.sample(100, **settings).head(10).drop(columns="X"))


@pytest.mark.parametrize(
    "settings",
    [{"levels": 1}, {"levels": 11}, {"levels": 2.5}, {"levels": [3]}, {"levels": {"Q": 3}}, {"missing_share": 1}],
    ids=str,
)
def test_an_invalid_setting_is_refused(settings):
    with pytest.raises(cs.CausalSimError, match=r"levels|missing_share|'Q'"):
        MODEL.sample(5, **settings)
    with pytest.raises(cs.CausalSimError, match=r"levels|missing_share|'Q'"):
        SCENARIO.replace(**settings).model()


def test_a_scenario_stores_only_the_settings_that_it_uses():
    names = {"levels", "missing_share", "binary"}
    assert not names & json.loads(decode_link(SCENARIO.to_link())).keys()
    scenario = SCENARIO.replace(levels={"M": 3}, missing_share=0.1)
    assert cs.Scenario.from_link(scenario.to_link()) == cs.Scenario.from_json(scenario.to_json()) == scenario
    assert editing.rename_node(scenario, "M", "pain").levels == {"pain": 3}
    assert editing.delete_node(scenario, "M").levels == {}


def test_a_trial_has_the_recorded_sample_and_the_clean_one():
    scenario = SCENARIO.replace(levels={"M": 3}, missing_share=0.1)
    trial = cs.Trial(scenario)
    assert trial.data.equals(scenario.sample()) and trial.clean.equals(SCENARIO.sample())
    assert encode_columns(trial.data).types == ("continuous", "ordinal", "continuous")


def test_the_simulate_command(tmp_path):
    arguments = ["simulate", "-o", str(tmp_path), "--n", "200", "--levels", "5", "--missing-share", "0.1"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    expected = cs.Scenario(n=200, levels=5, missing_share=0.1).sample()
    assert pd.read_csv(tmp_path / "data/contaminated.csv").equals(expected)
    assert cs.Scenario.load(tmp_path / "scenario.json").sample().equals(expected)
    assert "rounding to 5 levels and 10% missing values" in (tmp_path / "README.txt").read_text()


def test_a_sweep_of_figures_refuses_a_recording_axis():
    with pytest.raises(cs.CausalSimError, match="levels would change nothing"):
        cs.sweep(SCENARIO, {"levels": [3, 5]}, methods=[], figures=["condition_number"])


def test_the_ordinal_reading_removes_the_edge_that_rounding_creates():
    table = cs.sweep(
        SCENARIO.replace(missing_share=0.1),
        {"levels": [0, {"M": 3}], "reading": ["recorded", "latent"]},
        methods=["pc"],
        repeats=5,
        jobs=1,
    )
    assert table.groupby(["levels", "reading"], sort=False).shd.sum().tolist() == [0, 0, 5, 0]


@pytest.mark.parametrize("levels", [3, 10])
def test_the_known_error_baseline_is_told_the_error_in_the_scales_units(levels):
    trial = cs.Trial(SCENARIO.replace(n=20_000, error_variance=0.5, levels=levels))
    assert [trial.mistakes(trial.run(method)) for method in ("pc", "aci", "oracle_pc")] == [1, 0, 0]


def test_a_sweep_reports_no_error_variance_in_a_scales_units():
    vary = {"levels": [0, 5], "missing_share": [0.1]}
    table = cs.sweep(SCENARIO.replace(error_variance=0.5), vary, methods=["frugal_pc"], repeats=1, jobs=1)
    assert table.shd.notna().all() and table.estimated_error_variance.isna().tolist() == [False, True]


def test_errors_by_cause_counts_rounding_in_the_sample_alone():
    trial = cs.Trial(SCENARIO.replace(levels={"M": 3}))
    counts = [trial.errors_by_cause(["pc"], reading=reading).loc["pc"].tolist() for reading in ("recorded", "latent")]
    assert counts == [[0, 0, 1], [0, 0, 0]]
