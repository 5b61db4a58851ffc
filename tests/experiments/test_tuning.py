"""Users' parameters, failures, paired comparisons and tuning."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalsim as cs
from causalsim.experiments.method_comparison import compare_with_best

SMALL = cs.Scenario(blocks=2, n=300, error_variance=0)


def join_correlated(data, cutoff=0.5, alpha=None):
    names, strength = data.columns, np.abs(np.corrcoef(data.to_numpy().T))
    return cs.Graph([(names[a], names[b], "-->") for a, b in np.argwhere(np.triu(strength, 1) > cutoff)], names)


def test_a_parameter_reaches_its_function_and_each_sample_is_drawn_once(monkeypatch):
    calls, sample = [], cs.Model.sample
    cs.sweep(SMALL, methods=["pc"], repeats=1, jobs=1)
    monkeypatch.setattr(cs.Model, "sample", lambda *args, **kwargs: calls.append(1) or sample(*args, **kwargs))
    table = cs.sweep(SMALL, {"cutoff": [0, 1], "n": [50, 90]}, ["pc", "empty", join_correlated], repeats=2, jobs=0)
    assert len(calls) == 4
    assert table.query("method == 'join_correlated'").edges.tolist() == [28] * 4 + [0] * 4
    assert (
        table.query("method == 'empty'").shd.tolist() == table.query("method == 'join_correlated'").shd.tolist()[4:] * 2
    )
    assert table.failure.isna().all()


def test_only_a_built_in_method_holds_a_parameter_to_its_range():
    assert cs.Study(SMALL, {"alpha": [5]}, [join_correlated]).get_cell(0).settings == {"alpha": 5}
    for vary in ({"alpha": [5]}, {"cutof": [1]}):
        with pytest.raises(cs.CausalSimError):
            cs.Study(SMALL, vary, ["pc", join_correlated])


def test_failures_and_timeouts_get_the_worst_score():
    def block_forever(data):
        while True:
            try:
                time.sleep(60)
            except Exception:
                continue

    table = cs.sweep(
        SMALL, methods={"stuck": block_forever, "quits": lambda data: exit(1)}, repeats=1, time_limit=0.05, jobs=1
    )
    assert table.failure[0] == "It took over 0.05 s."
    assert cs.summarize(table)[["mean", "failures"]].to_numpy().tolist() == [[28, 1]] * 2
    assert cs.summarize(table, "adjacency_f1")["mean"].tolist() == [0, 0]


def test_a_comparison_is_the_paired_t_test_of_each_seeds_mean():
    table = cs.sweep(SMALL, {"n": [300, 900]}, ["empty", "pc"], repeats=6, jobs=1)
    means = table.groupby(["method", "repeat"]).shd.mean()
    comparison = cs.compare_methods(table)
    expected = stats.ttest_rel(means["empty"], means["pc"]).confidence_interval()
    assert comparison.table.loc[1, ["low", "high"]].tolist() == pytest.approx(list(expected))
    assert comparison.winner == cs.compare_methods(table, "adjacency_f1").winner == "pc"
    duplicates = pd.concat([table.query("method == 'pc'").assign(method=name) for name in "ab"])
    assert str(cs.compare_methods(duplicates)).startswith("a and b tie. Structural Hamming distance averages")
    first_seed = duplicates.assign(shd=duplicates.shd + (duplicates.method == "b") * (duplicates.repeat == 0))
    assert cs.compare_methods(first_seed).verdict.startswith("Too close to call between a and b. Structural")
    assert "leads" not in str(cs.compare_methods(first_seed))
    assert cs.compare_methods(table.query("repeat == 0")).winner is None


def test_the_false_winner_rate_is_controlled():
    draws = np.random.default_rng(0).normal(size=(100, 10, 3))
    assert sum(compare_with_best(pd.DataFrame(scores), "shd").tied.sum() == 1 for scores in draws) <= 5


def test_tuning_chooses_on_some_seeds_and_scores_on_others():
    grid = {"cutoff": [0.0, 0.45, 0.4501, 1.0]}
    best = cs.tune(SMALL, join_correlated, grid, outcome="adjacency_f1", repeats=6, jobs=1)
    table = cs.sweep(SMALL, grid, [join_correlated], repeats=12, jobs=1)
    first, second = (rows.groupby("cutoff").adjacency_f1.mean() for _, rows in table.groupby(table.repeat >= 6))
    assert best.table["mean"].tolist() == pytest.approx(first.tolist())
    assert (first[best.settings["cutoff"]], best.score) == pytest.approx((first.max(), second[best.settings["cutoff"]]))
    assert (best.table.tied.tolist(), best.at_edge) == ([False, True, True, False], ())
    edge = cs.tune(SMALL, join_correlated, {"cutoff": [0.45, 1]}, outcome="adjacency_f1", repeats=2, jobs=1)
    assert edge.at_edge == ("cutoff",)
    with pytest.raises(cs.CausalSimError, match="nothing to tune"):
        cs.tune(SMALL, "pc", {"n": [100, 200]})


def test_tuned_methods_are_compared_at_their_own_settings_on_held_out_seeds():
    def raise_error(data, cutoff):
        raise ValueError("No graph.")

    vary = {"n": [200, 400], "max_depth": [0, None], "cutoff": [0.45, 1.0]}

    def join_strongest(data, cutoff, max_depth):
        return join_correlated(data, cutoff)

    methods = {"pc": "pc", "mine": join_strongest, "empty": "empty"}
    study = cs.Study(SMALL, vary, methods, repeats=6)
    table = cs.sweep(study, jobs=1)
    tuned, holdout = cs.compare_tuned_methods(study, table, "adjacency_f1"), table.query("repeat >= 3")
    assert (tuned.results["pc"].settings, tuned.results["mine"].settings["cutoff"]) == ({"max_depth": None}, 0.45)
    queries = {"pc": "max_depth == 'null'", "mine": "cutoff == 0.45", "empty": "n > 0"}
    expected = {
        name: holdout[holdout.method == name].query(query).adjacency_f1.mean() for name, query in queries.items()
    }
    assert tuned.scores["mean"].to_dict() == pytest.approx(expected)
    assert tuned.comparison.table.set_index("method")["mean"].to_dict() == pytest.approx(expected)
    assert "Empty graph is not tuned. It takes no max_depth and cutoff. On fresh seeds: Adjacency F1 0." in str(tuned)
    with pytest.raises(cs.CausalSimError, match="must hold all 144 rows"):
        cs.compare_tuned_methods(study, table[1:])

    study = cs.Study(SMALL, {"cutoff": [0.45, 1.0]}, [join_correlated, raise_error], repeats=4)
    tuned = cs.compare_tuned_methods(study, cs.sweep(study, jobs=1))
    assert "No graph." in tuned.untuned["raise_error"] and tuned.scores["mean"]["raise_error"] == 28
