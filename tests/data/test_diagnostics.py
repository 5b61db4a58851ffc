import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalsim as cs

MODEL = cs.Model.from_dag(cs.Graph.parse("A --> B --> C; D"))
DATA = MODEL.sample(1000)


@pytest.mark.parametrize("n", [50, 200, 3000])
def test_gaussian_data_seldom_raise_a_concern(n):
    assert sum(bool(cs.suitability(MODEL.sample(n, seed=seed))) for seed in range(15)) <= 1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"B": DATA.B.mask(DATA.index == 7, 500)}, ("outliers", ("B",), (), ("B",))),
        ({"D": DATA.D + 0.4 * stats.zscore(DATA.A) ** 2}, ("curved relations", ("A", "D"), (), ())),
        ({"D": DATA.D.clip(lower=1)}, ("few distinct values", ("D",), (), ())),
        ({"D": DATA.D + DATA.D.shift(fill_value=0)}, ("rows in order", ("D",), (), ())),
    ],
)
@pytest.mark.parametrize(("unit", "missing_share"), [(1, 0), (1e-9, 0), (1, 0.15)])
def test_each_violation_is_reported_with_its_remedy(change, expected, unit, missing_share):
    is_missing = np.random.default_rng(0).random(DATA.shape) < missing_share
    (concern,) = cs.suitability(DATA.assign(**change).mask(is_missing) * unit)
    assert (concern.kind, tuple(sorted(concern.columns)), concern.logs, concern.scores) == expected


def test_skew_categories_and_missing_values_raise_no_concern():
    table = DATA.assign(
        B=DATA.B.mask(DATA.A > 0.3),
        C=pd.qcut(DATA.C, 5, list("edcba")),
        D=np.exp(DATA.D),
        flag=DATA.A > 1,
        site=np.repeat(["Bern", "Oslo", "Ulm", "Graz"], 250),
    )
    assert cs.suitability(table) == cs.suitability(table[["flag", "site"]]) == ()


def test_suggested_transformations_remove_the_concerns():
    data = DATA.assign(A=np.exp(DATA.A), C=DATA.C**3)
    concerns = cs.suitability(data)
    logs = {name for concern in concerns for name in concern.logs}
    scores = {name for concern in concerns for name in concern.scores}
    assert logs == {"A"} and "C" in scores
    assert cs.suitability(cs.normal_scores(cs.prepare(data, logs=logs).data, scores - logs)) == ()


def test_too_few_rows_are_reported_for_a_covariance():
    for data in (DATA.head(20), cs.Covariance(DATA.cov(), 20)):
        assert [concern.kind for concern in cs.suitability(data)] == ["too few rows"]


def test_normal_scores_keep_ties_and_missing_values():
    data = pd.DataFrame({"x": [5, 1, 5, None], "y": [1, 2, 3, 4]})
    scored = cs.normal_scores(data, "x")
    assert scored.x.tolist() == pytest.approx(stats.norm.ppf([2.5 / 4, 1 / 4, 2.5 / 4, np.nan]), nan_ok=True)
    assert scored.y.equals(data.y) and data.x[0] == 5


def test_curved_pair_is_found_in_a_wide_table():
    values = np.random.default_rng(0).normal(size=(2500, 300))
    values[:, 7] += values[:, 200] ** 2 / 2
    details = [concern.detail for concern in cs.suitability(values) if concern.kind == "curved relations"]
    assert details == ["X8 with X201"]
