from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import causalsim as cs


def get_block_sizes(model):
    return [len(names) for names in model.blocks.values()]


def test_block_sizes():
    assert get_block_sizes(cs.block_model(3, [2, 5, 1])) == [2, 5, 1]
    assert set(get_block_sizes(cs.block_model(60, (2, 4)))) == {2, 3, 4}
    assert cs.block_model(9, (2, 4)) == cs.block_model(9, range(2, 5))


def test_densities_and_links():
    model = cs.block_model(3, 4, macro_density=1, micro_density=[0, 1, 0], links=2)
    counts = Counter(frozenset((a[0], b[0])) for a, b, _ in model.dag.edges)
    assert counts == {frozenset("B"): 6, frozenset("AB"): 2, frozenset("AC"): 2, frozenset("BC"): 2}
    assert len(cs.block_model(1, 200, micro_density=0.1).dag.edges) == pytest.approx(1990, rel=0.07)


def test_confounders_are_added_without_changing_the_macro_dag():
    for seed in range(40):
        base = cs.block_model(micro_density=0.2, macro_density=0.8, seed=seed)
        for requested in (1, 5, 10):
            model = cs.block_model(micro_density=0.2, macro_density=0.8, confounders=requested, seed=seed)
            assert len(model.confounders) == max(requested, len(base.confounders))
            assert set(base.dag.edges) <= set(model.dag.edges)
            assert model.macro_dag == base.macro_dag


def test_too_many_confounders_gives_the_reachable_number():
    assert len(cs.block_model(2, 4, macro_density=1, confounders=6).confounders) == 6
    with pytest.raises(cs.CausalSimError, match="at most 6 confounders"):
        cs.block_model(2, 4, macro_density=1, confounders=7)


@pytest.mark.parametrize(
    ("name", "values", "confounders"),
    [
        ("micro_density", np.linspace(0, 1, 8), 5),
        ("macro_density", np.linspace(0, 1, 8), 0),
        ("links", [1, 2, 5], 0),
        ("blocks", [1, 2, 5], 0),
    ],
)
def test_raising_a_setting_only_adds_edges_and_keeps_weights(name, values, confounders):
    for seed in range(15):
        models = [cs.block_model(**{name: v}, confounders=confounders, standardize=False, seed=seed) for v in values]
        for before, after in pairwise(models):
            assert before.coefficients.items() <= after.coefficients.items()


def test_weights_do_not_change_the_graph():
    assert cs.block_model(weights=cs.Wishart(), standardize=False).dag == cs.block_model().dag


def test_column_order_is_independent_of_the_causal_order():
    dags = [cs.block_model(seed=seed).dag for seed in range(150)]
    for inside in (True, False):
        forward = [d.index[a] < d.index[b] for d in dags for a, b, _ in d.edges if (a[0] == b[0]) == inside]
        assert np.mean(forward) == pytest.approx(0.5, abs=0.07)


def draw_raw_weights(weights):
    model = cs.block_model(40, 10, macro_density=0, micro_density=1, weights=weights, standardize=False)
    return np.array(list(model.coefficients.values()))


def test_uniform_weights():
    weights = draw_raw_weights(cs.Uniform(0.2, 0.6, negative_share=0.25))
    assert np.quantile(np.abs(weights), [0, 0.5, 1]) == pytest.approx([0.2, 0.4, 0.6], abs=0.015)
    assert np.mean(weights < 0) == pytest.approx(0.25, abs=0.03)


def test_wishart_weights_have_the_second_moment_of_wishart_entries():
    assert np.mean(draw_raw_weights(cs.Wishart(0.1, df=50)) ** 2) == pytest.approx(50 * 0.1**2, rel=0.12)
    assert np.mean(draw_raw_weights(cs.Wishart(0.01)) ** 2) == pytest.approx(401 * 0.01**2, rel=0.12)
    assert draw_raw_weights(cs.Wishart(0.1 * np.eye(400), df=50)) == pytest.approx(
        draw_raw_weights(cs.Wishart(0.1, df=50))
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"blocks": 0}, "blocks must be at least 1"),
        ({"block_size": [1, 2]}, "2 sizes for 4 blocks"),
        ({"micro_density": 1.5}, "at most 1"),
        ({"macro_density": float("nan")}, "finite"),
        ({"blocks": 100, "block_size": 100}, "limit is 5,000"),
        ({"seed": -1}, "seed"),
        ({"weights": "heavy"}, "cs.Uniform"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.block_model(**settings)
