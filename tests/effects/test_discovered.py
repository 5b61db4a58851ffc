import math
import pickle

import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main

MODEL = cs.Model.from_dag(cs.Graph.parse("A --> X <-- B; X --> Y"))
DATA, EFFECT = MODEL.sample(1000), cs.total_effect(MODEL, "X", "Y")
RIGHT, REVERSED = cs.to_pag(MODEL), cs.Graph.parse("pag: A o-> X; Y o-> X; B o-> X")
UNORIENTED = cs.Graph.parse("A o-o X o-o Y; B o-o X")


def estimate_from_graphs(*graphs):
    resamples = cs.bootstrap(DATA, "fci", repeats=1)
    resamples.graphs, resamples.reliabilities = graphs, ({},) * len(graphs)
    return resamples.estimate_effect("X", "Y")


def test_one_extreme_graph_in_eight_is_ignored_and_two_are_not():
    _, low, high = cs.estimate_effect(DATA, "X", "Y")
    assert estimate_from_graphs(*[RIGHT] * 7, UNORIENTED)[:2] == pytest.approx((low, high))
    assert estimate_from_graphs(*[RIGHT] * 6, REVERSED, REVERSED)[:2] == pytest.approx((min(low, 0), max(high, 0)))
    assert estimate_from_graphs(*[REVERSED] * 7, RIGHT).summary.startswith("The search finds no effect of X on Y")
    unbounded = estimate_from_graphs(*[RIGHT] * 6, UNORIENTED, UNORIENTED)
    assert unbounded[:2] == (-math.inf, math.inf)
    assert str(unbounded) == "The data do not tell the effect of X on Y: it has no bound in 2 of 8 resampled graphs."


def test_few_resamples_keep_every_graph_and_one_with_selection_edges_gives_no_bound():
    result = estimate_from_graphs(RIGHT, cs.Graph.parse("pag: A --- X --o Y; B o-o Y"))
    assert result.high == math.inf and "Fewer than 8 resamples" in result.notes[-1]


def test_the_estimated_measurement_error_is_corrected():
    data = MODEL.sample(5000, error_variance=0.4)
    result = cs.bootstrap(data, "frugal_search", repeats=8).estimate_effect("X", "Y")
    assert result.low < EFFECT < result.high
    assert not result.low < cs.estimate_effect(data, "X", "Y").slope < result.high


def test_a_covariance_and_a_pickled_result_work_and_names_are_validated():
    resamples = pickle.loads(pickle.dumps(cs.bootstrap(cs.Covariance(DATA.cov(), 1000), "pc", repeats=8)))
    low, high, *_ = resamples.estimate_effect("X", "Y")
    assert low < EFFECT < high < EFFECT + 0.2
    with pytest.raises(cs.CausalSimError, match="no column W"):
        resamples.estimate_effect("X", "W")


def test_the_command_prints_the_same_interval_and_validates_names_first(tmp_path):
    DATA.to_csv(path := tmp_path / "data.csv", index=False)
    arguments = ["discover", str(path), "--method", "pc", "--effect", "X"]
    expected = cs.bootstrap(DATA, "pc", repeats=8).estimate_effect("X", "Y")
    assert f"{expected}\nThis method assumes that no confounder" in CliRunner().invoke(main, [*arguments, "Y"]).stderr
    refused = CliRunner().invoke(main, [*arguments, "W"])
    assert (refused.exit_code, refused.stdout) == (1, "") and "no column W" in refused.stderr


def test_an_error_of_a_latent_variable_does_not_rescale_its_column():
    data = MODEL.sample(2000, error_variance=0.4)
    settings = {"reading": "latent", "knowledge": cs.Knowledge(reliability={"A": 0.8})}
    assert cs.bootstrap(data.assign(X=data.X > 0), "frugal_pc", repeats=1, **settings).reliabilities == ({"A": 0.8},)


def test_the_notes_on_dropped_rows_are_merged_across_graphs():
    data = DATA.assign(A=DATA.A.mask(DATA.index < 30), B=DATA.B.mask(DATA.index >= 950))
    resamples = cs.bootstrap(data, "pc", repeats=2)
    resamples.graphs = [cs.Graph.parse(f"cpdag: A; B; {name} --> X --> Y; {name} --> Y") for name in "AB"]
    (note,) = [note for note in resamples.estimate_effect("X", "Y").notes if "missing value" in note]
    assert note.startswith("Each estimate leaves out up to 50 of 1,000 rows") and "unrelated to Y" in note


def test_a_nominal_column_is_reported_as_not_adjusted_for():
    resamples = cs.bootstrap(DATA.assign(site=pd.Categorical(["a", "b", "c", "d"] * 250)), "pc", repeats=1)
    assert any(note.startswith("No estimate adjusts for site") for note in resamples.estimate_effect("X", "Y").notes)


def test_the_command_says_why_it_left_out_the_outcome(tmp_path):
    DATA.assign(gain=DATA.Y - DATA.A).to_csv(path := tmp_path / "t.csv", index=False)
    result = CliRunner().invoke(main, ["discover", str(path), "--effect", "X", "gain"])
    assert result.exit_code and "--effect needs gain" in result.stderr and "gain: a weighted sum" in result.stderr
