"""Studies and results that the first release wrote."""

import json
import shutil
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

import causalsim as cs
from causalsim.experiments.results_file import run_to_file
from causalsim.experiments.runs import get_result_columns

DIRECTORY = Path(__file__).parents[1] / "data/version1"


def iter_row_keys(study):
    for run in range(study.run_count):
        cell = study.get_cell(run)
        yield from ((*cell.labels, run // study.cell_count, cell.scenario.seed, name) for name in study.row_methods)


@pytest.mark.parametrize("name", ["study.json", "results.csv.study.json"])
def test_a_study_has_the_cells_seeds_and_columns_of_its_results(name):
    study, old = cs.Study.load(DIRECTORY / name), pd.read_csv(DIRECTORY / "results.csv")
    assert [name for name in get_result_columns(study) if name in old] == list(old.columns)
    assert list(iter_row_keys(study)) == list(old.iloc[:, :5].itertuples(index=False, name=None))
    cell = study.get_cell(7)
    expected = cs.Scenario(
        blocks=2, block_size=[3, 4], confounders=1, hidden=1, n=500, error_variance=0.1, seed=1000001
    )
    assert (cell.scenario, cell.settings) == (expected, {"grid": 20, "alpha": 0.05})


def test_a_study_draws_the_same_models_and_holds_them_to_the_same_truth():
    keys = ["hidden", "level", "repeat", "method"]
    old = pd.read_csv(DIRECTORY / "results.csv").sort_values(keys)
    new = cs.sweep(cs.Study.load(DIRECTORY / "study.json"), jobs=1).sort_values(keys)
    assert new.failure.isna().all()
    assert new.truth.dropna().tolist() == old.truth.dropna().tolist()
    assert new.spectral_radius.dropna().tolist() == pytest.approx(old.spectral_radius.dropna().tolist())
    assert new.edges[new.method == "pc"].tolist() == old.edges[old.method == "pc"].tolist()


def test_results_are_summarized():
    table = pd.read_csv(DIRECTORY / "results.csv")
    assert cs.summarize(table)["mean"].tolist() == [1.5, 2, 2, 3, 1, 1, 2, 2]
    assert cs.summarize(table, "exact")["mean"].tolist() == [0, 0, 0, 0, 0.5, 0.5, 0, 0]
    radii = cs.summarize(table, "spectral_radius")["mean"].tolist()
    assert radii == pytest.approx([2.323608, 2.323608, 1.794721, 1.794721])
    recall = cs.summarize(table, "adjacency_recall").iloc[0]
    assert recall[["mean", "low", "high"]].tolist() == [0.875, 0, 1]
    assert cs.summarize(table, "error_variance_error").low[1] == pytest.approx(-0.86115, abs=1e-4)


def test_results_of_other_software_are_not_resumed(tmp_path):
    for name in ("results.csv", "results.csv.study.json"):
        shutil.copy(DIRECTORY / name, tmp_path)
    with pytest.raises(cs.CausalSimError, match="other software"):
        next(run_to_file(cs.Study.load(DIRECTORY / "study.json"), tmp_path / "results.csv"))
    assert (tmp_path / "results.csv").read_bytes() == (DIRECTORY / "results.csv").read_bytes()


@pytest.mark.parametrize("name", ["shin", "sun"])
def test_the_preset_studies_are_unchanged(name):
    assert cs.Study.load(DIRECTORY / f"studies/{name}.json") == cs.STUDIES[name]


def test_lists_ranges_and_an_unused_axis_open_and_only_the_last_cannot_run():
    study = cs.Study.load(DIRECTORY / "studies/errors.json")
    assert next(iter_row_keys(study)) == ("[0.1, 0.2, 0.3]", "null", '{"low": 3, "high": 3}', 5, 0, 0, "pc")
    assert (
        study.scenario.error_variance == study.get_cell(0).scenario.error_variance == {"A1": 0.1, "A2": 0.2, "A3": 0.3}
    )
    with pytest.raises(cs.CausalSimError, match="Varying grid would change nothing"):
        cs.sweep(study, jobs=1)
    fields = json.loads(study.to_json())
    del fields["vary"]["grid"]
    assert cs.sweep(cs.Study.load(BytesIO(json.dumps(fields).encode())), jobs=1).shd.count() == 8
