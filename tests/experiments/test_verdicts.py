"""Verdicts with failures and abstentions, and what they say is held fixed."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.formats.spreadsheets import to_csv

NAN = np.nan


def build_table(outcome, values_by_method, **columns):
    """Return a sweep's table in which None is a failed run."""
    return pd.DataFrame(
        {"repeat": repeat, "method": method, "pairs": 28, "truth": "cpdag", outcome: NAN if value is None else value}
        | columns
        | {"failure": "MemoryError" if value is None else None}
        for method, values in values_by_method.items()
        for repeat, value in enumerate(values)
    )


@pytest.mark.parametrize(
    ("values", "winner", "is_tied"),
    [
        ([None] * 20, None, False),
        ([None] * 12 + [1, 2] * 4, None, True),
        ([None] * 12 + [4, 5] * 4, None, True),
        ([None] * 19 + [20], None, True),
        ([None] * 12 + [9, 12] * 4, "pc", False),
    ],
)
def test_a_winner_must_also_win_on_the_runs_that_its_rival_finished(values, winner, is_tied):
    comparison = cs.compare_methods(build_table("shd", {"mine": values, "pc": [5, 3] * 10}))
    assert (comparison.winner, comparison.table.tied.tolist()) == (winner, [True, is_tied])
    assert f"mine failed in {values.count(None)} of 20 runs" in comparison.verdict
    assert comparison.verdict.startswith("PC wins." if winner else "No winner: only failed runs put PC")


def test_a_method_can_win_despite_its_own_failures():
    comparison = cs.compare_methods(build_table("shd", {"mine": [None] + [0] * 19, "pc": [15, 13] * 10}))
    assert comparison.winner == "mine" and "mine failed in 1 of 20 runs" in str(comparison)


@pytest.mark.parametrize("kind", ["adjacency", "arrowhead", "bidirected"])
def test_abstaining_does_not_win_on_precision(kind):
    outcome, values = f"{kind}_precision", {"mine": [1] * 6 + [NAN] * 24, "pc": [0.8, 0.9] * 15}
    table = build_table(outcome, values, **{f"{kind}_recall": 0.0})
    comparison = cs.compare_methods(table, outcome)
    assert comparison.winner == "pc" and "mine found none in 24 of 30 runs" in comparison.verdict
    assert cs.summarize(table, outcome)["mean"].tolist() == pytest.approx([0.2, 0.85])
    # Finding nothing is no abstention where the true graph has nothing to find.
    assert cs.summarize(table.assign(**{f"{kind}_recall": NAN}), outcome)["mean"][0] == 1


def test_abstaining_does_not_win_on_a_users_metric():
    table = build_table("own_score", {"mine": [1] * 6 + [NAN] * 24, "pc": [0.9] * 29 + [0.2]})
    assert cs.compare_methods(table, "own_score").winner == "pc"


def test_verdicts_state_what_is_held_fixed_after_filtering_and_reloading():
    study = cs.Study(cs.Scenario(blocks=2, noise="uniform"), {"n": [50, 90], "alpha": [0.01, 0.1]}, repeats=4)
    table = cs.sweep(study, jobs=1)
    expected = (
        "η² = 0.25; nothing hidden; the Blocks generator; 2 blocks; 4 nodes per block; noise uniform; mechanism linear."
    )
    for result in (
        cs.compare_methods(cs.read_results(BytesIO(to_csv(table).encode()))),
        tuned := cs.compare_tuned_methods(study, table),
        tuned.results["pc"],
    ):
        assert str(result).count(f"Held fixed: {expected}") == 1
    assert str(cs.compare_methods(table.query("n == 90"))).endswith(f"Held fixed: sample size n = 90; {expected}")
    assert str(cs.compare_methods(table.drop(columns="held_fixed"))).endswith("do not record what was held fixed.")


def test_a_field_that_only_some_points_set_is_stated():
    study = cs.Study(cs.Scenario(), {"design": {"clean": {"error_variance": 0}, "default": {}}}, settings={"grid": 7})
    assert "η² = 0.25 unless varied;" in format_fixed_settings(study)
    assert format_fixed_settings(study).endswith("α = 0.01; grid = 7.")
