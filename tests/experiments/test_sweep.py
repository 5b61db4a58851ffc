from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from tests.helpers import drop_timing_column

STUDY = cs.Study(
    cs.Scenario(),
    {"n": [200, 2000], "hidden": [0, 2], "alpha": [0.05]},
    ["pc", "frugal_pc", "fci", "aci"],
    figures=["spectral_radius", "condition_number"],
    repeats=6,
    seed=3,
)


def test_each_row_can_be_reproduced_from_its_settings_and_seed():
    table = cs.sweep(STUDY, jobs=1)
    assert len(table) == 4 * 6 * 5
    assert table.failure.isna().all()
    for row in table[table.repeat == 4].itertuples():
        scenario = cs.Scenario(n=row.n, hidden=row.hidden, seed=row.seed)
        model = scenario.model()
        if row.method == "model":
            assert row.spectral_radius == pytest.approx(cs.Spectra(*model.implicit()).partial[0])
        elif row.method == "fci":
            assert (
                row.shd
                == cs.compare(cs.to_pag(model.dag, model.hidden), cs.fci(scenario.sample(), alpha=0.05).graph).shd
            )
        elif row.method == "frugal_pc" and not row.hidden:
            fit = cs.frugal_pc(scenario.sample(), alpha=0.05)
            assert (row.truth, row.shd) == ("cpdag", cs.compare(cs.to_cpdag(model.dag), fit.graph).shd)
            assert row.error_variance_error == pytest.approx(fit.error_variance - 0.25)


def test_workers_and_back_ends_do_not_change_the_table():
    expected = drop_timing_column(cs.sweep(STUDY, jobs=1))
    assert drop_timing_column(cs.sweep(STUDY, jobs=2)).equals(expected)
    with ThreadPoolExecutor(3) as threads:
        for table in threads.map(lambda jobs: cs.sweep(STUDY, jobs=jobs), [1, 1, 2]):
            assert drop_timing_column(table).equals(expected)


def test_users_algorithms_see_the_same_draws_and_may_fail():
    def mutate_data(data):
        data.iloc[:] = 0
        return cs.Graph(nodes=data.columns)

    def require_rows(data):
        if len(data) < 100:
            raise RuntimeError("too few\nrows")
        return cs.pc(data).graph

    table = cs.sweep(
        cs.Scenario(error_variance=0), {"n": [50, 5000]}, [mutate_data, require_rows, "frugal_pc"], repeats=4, jobs=2
    )
    summary = cs.summarize(table).set_index(["n", "method"])
    assert summary.failures.tolist() == [0, 4, 0, 0, 0, 0]
    assert set(table.failure.dropna()) == {"RuntimeError: too few rows"}
    assert summary["mean"][5000, "require_rows"] < summary["mean"][5000, "mutate_data"] / 4


def test_summaries_match_hand_computed_values():
    table = pd.DataFrame({"n": 5, "repeat": range(4), "method": "pc", "truth": "cpdag", "shd": [0, 2, 4, np.nan]})
    table = table.assign(exact=[1, 0, 0, np.nan], failure=[None, None, None, "no"])
    assert cs.summarize(table).iloc[0, 2:].tolist() == pytest.approx([2.5, 0, 5.547, 4, 1], abs=1e-3)
    assert cs.summarize(table, "exact").iloc[0, 2:5].tolist() == pytest.approx([0.25, 0.0456, 0.6994], abs=1e-3)


@pytest.mark.parametrize(
    "study",
    [
        STUDY,
        *cs.STUDIES.values(),
        cs.Study(cs.Scenario(blocks=2), {"block_size": [(2, 5), [2, 5], 3], "max_depth": [None, 1]}),
    ],
)
def test_study_files_round_trip(study):
    assert cs.Study.load(BytesIO(study.to_json().encode())) == study


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"colour": [1]}}, "colour"),
        ({"vary": {"n": 5}}, "list of values"),
        ({"vary": {"n": [5, -1]}}, "n = -1"),
        ({"vary": {"n": [5, 5]}}, "twice"),
        ({"vary": {"alpha": [2]}}, "alpha"),
        ({"vary": {"n": range(1, 10**9)}}, "limit"),
        ({"vary": {"variables": [5, 9]}}, "change nothing"),
        ({"vary": {"alpha": [0.1]}, "methods": [len]}, "change nothing"),
        ({"vary": {"n": [50], "size": {"big": {"n": 500}}}}, "clashes"),
        ({"methods": ["magic"]}, "magic"),
        ({"methods": [lambda data: 1, lambda data: 2]}, "distinct names"),
        ({"figures": ["beauty"]}, "beauty"),
        ({"jobs": -2}, "jobs"),
    ],
)
def test_bad_studies_are_refused_before_any_work(options, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.sweep(cs.Scenario(), **options)


@pytest.mark.parametrize(("field", "values"), [("n", [200, 400]), ("error_variance", [0.0, 1.0])])
def test_no_figure_depends_on_a_field_that_it_ignores(field, values):
    figures = [name for name, figure in cs.FIGURES.items() if field in figure.ignores]
    table = cs.sweep(cs.Scenario(blocks=2, hidden=1), {field: values}, [], figures=figures, repeats=2, jobs=1)
    assert (table.groupby("repeat")[figures].nunique() == 1).all(axis=None)
