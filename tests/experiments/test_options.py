"""The options that a sweep passes to a method, the contents of its row, and the size limits of a study."""

import itertools
import json
from dataclasses import replace
from functools import partial
from io import BytesIO, StringIO

import pandas as pd
import pytest

import causalsim as cs
from causalsim.experiments import axes

SMALL = cs.Scenario(blocks=2, n=300)


def record_calls(wrap, **options):
    calls = []

    def user_method(data, alpha, max_depth=7, *, colour="red"):
        calls.append((alpha, max_depth, colour))
        return cs.Graph(nodes=data.columns)

    assert cs.sweep(SMALL, methods={"mine": wrap(user_method)}, repeats=1, jobs=0, **options).failure.isna().all()
    return calls


def test_a_function_receives_the_options_that_it_names():
    vary, identity = {"alpha": [0.1, 0.2]}, lambda user_method: user_method
    assert record_calls(identity) == [(0.01, 7, "red")]
    assert record_calls(identity, vary=vary, settings={"max_depth": 2, "grid": 5}) == [(0.1, 2, "red"), (0.2, 2, "red")]
    assert record_calls(identity, vary={"level": {"usual": {}, "lax": {"alpha": 0.3}}}) == [
        (0.01, 7, "red"),
        (0.3, 7, "red"),
    ]
    fixed = partial(partial, alpha=0.5, colour="blue")
    assert record_calls(fixed, vary=vary) == [(0.1, 7, "blue"), (0.2, 7, "blue")]
    assert record_calls(fixed, settings={"alpha": 0.1}) == [(0.5, 7, "blue")]


def test_a_wrapped_method_scores_as_the_built_in_one():
    methods = {
        "pc": "pc",
        "partial": partial(cs.pc, colliders="majority"),
        "mine": lambda data, alpha: cs.pc(data, alpha=alpha).graph,
    }
    table = cs.sweep(SMALL, {"alpha": [1e-6, 0.4], "hidden": [0, 1]}, methods, repeats=3, jobs=1)
    scores = {name: rows.shd.tolist() for name, rows in table.groupby("method")}
    assert scores["pc"] == scores["partial"] == scores["mine"]
    assert scores["pc"][:6] != scores["pc"][6:]


@pytest.mark.parametrize(
    "user_method", [lambda data: 0, lambda data, **options: 0, lambda data, alpha, /: 0, lambda alpha: 0]
)
@pytest.mark.parametrize("vary", [{"alpha": [0.1, 0.2]}, {"level": {"lax": {"alpha": 0.2, "n": 50}}}])
def test_an_option_that_a_function_does_not_accept_is_refused(user_method, vary):
    with pytest.raises(cs.CausalSimError, match=r"def method\(data, alpha\)"):
        cs.Study(SMALL, vary, ["pc", user_method])


@pytest.mark.parametrize("method", cs.METHODS)
def test_only_the_options_of_a_method_can_vary(method):
    for name, option in axes.OPTIONS.items():
        if option in cs.METHODS[method].options:
            assert cs.Study(SMALL, {name: option.offered}, [method]).get_cell(0).settings == {name: option.offered[0]}
        else:
            with pytest.raises(cs.CausalSimError, match="no chosen method takes"):
                cs.Study(SMALL, {name: option.offered}, [method], figures=["spectral_radius"])


def test_a_row_holds_the_score_of_its_run():
    study = cs.Study(SMALL, {"hidden": [0, 1]}, list(cs.METHODS), settings={"alpha": 0.05}, repeats=2)
    for row in cs.sweep(study, jobs=1).itertuples():
        trial = cs.Trial(SMALL.replace(hidden=row.hidden, seed=row.seed))
        assert row.shd == trial.mistakes(trial.run(row.method, alpha=0.05))
        assert row.truth == ("pag" if row.hidden or cs.METHODS[row.method].returns_pag else "cpdag")


def test_an_estimate_that_is_not_determined_is_empty():
    def fit_undetermined(data):
        return replace(cs.frugal_pc(data), fitted_at=0.4, error_status="not determined", error_bound=0.3)

    row = cs.sweep(SMALL, methods=[fit_undetermined], repeats=1, jobs=1).iloc[0]
    assert row[["estimated_error_variance", "error_variance_error", "shd"]].isna().tolist() == [True, True, False]


def test_errors_that_fit_only_some_cells_fail_only_there():
    table = cs.sweep(SMALL, {"hidden": [0, 1], "error_variance": [[0.1] * 8]}, ["pc"], repeats=1, jobs=1)
    assert table.failure.isna().tolist() == [True, False]


def test_a_cell_labelled_null_round_trips_through_csv():
    table = cs.sweep(SMALL, {"max_depth": [None, 0]}, ["pc"], repeats=2, jobs=1)
    reloaded = pd.read_csv(StringIO(table.to_csv(index=False)))
    assert cs.summarize(reloaded)["mean"].tolist() == [table.shd[:2].mean(), table.shd[2:].mean()]


@pytest.mark.parametrize(
    "fields",
    [
        {"vary": {name: list(range(1, 10_001)) for name in ("n", "blocks", "links")}},
        {"vary": {f"axis {index}": {"only": {}} for index in range(5000)}},
        {"vary": {"set": {str(index): {"n": 5} for index in range(10_001)}}},
        {"methods": {str(index): "pc" for index in range(5000)}},
        {"figures": ["spectral_radius"] * 5000},
    ],
)
def test_a_study_that_is_too_large_is_refused_before_its_values_are_checked(fields, monkeypatch):
    monkeypatch.setattr(axes, "_validate_changes", pytest.fail)
    with pytest.raises(cs.CausalSimError, match="Too many"):
        cs.Study.load(BytesIO(json.dumps({"version": 1} | fields).encode()))


def test_infinite_iterables_and_long_labels_are_refused():
    for vary in ({"n": itertools.count(1)}, {"set": {"x" * 200_000: {}}}):
        with pytest.raises(cs.CausalSimError, match="Too many"):
            cs.Study(SMALL, vary)


def test_a_study_cannot_be_changed():
    with pytest.raises(TypeError):
        cs.STUDIES["shin"].vary["n"][100]["n"] = 5
