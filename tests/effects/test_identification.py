import numpy as np
import pytest

import causalsim as cs
from causalsim.effects.estimators import estimate_with_strategy
from causalsim.effects.strategies import find_strategies
from causalsim.sem.districts import find_districts
from causalsim.sem.identification import find_identified_parameters
from tests import reference

BOW = "X --> Y; X <-- U --> Y"


def build_confounded_model(seed, nodes=7):
    """A random model in which a hidden node confounds an effect."""
    rng = np.random.default_rng(seed)
    names = [f"V{index}" for index in range(nodes)]
    edges = {(a, b) for index, a in enumerate(names) for b in names[index + 1 :] if rng.random() < 0.3}
    x, y = (names[index] for index in sorted(rng.choice(range(1, nodes), 2, replace=False)))
    edges |= {("V0", x), ("V0", y)} | ({(x, y)} if seed % 3 else set())
    hidden = ["V0", *(name for name in names[1:] if name not in (x, y) and rng.random() < 0.2)]
    return cs.Model.from_dag(cs.Graph(sorted(edges), names), seed=seed).hide(hidden), x, y


@pytest.mark.parametrize(
    ("text", "answer", "way"),
    [
        (BOW, False, None),
        (f"{BOW}; Z --> X", True, "the instrument Z"),
        (f"{BOW}; Z --> X; Z --> Y", False, None),
        (f"{BOW}; U --> W", False, None),
        (f"{BOW}; U --> W; U --> Z --> X", True, "the two proxies Z and W"),
        ("X --> M --> Y; X <-- U --> Y", True, "the front door through M"),
        ("X --> M --> Y; X <-- U --> Y; X <-- C --> M", True, "the front door through M, given C"),
        ("X --> M --> Y; X <-- U --> M; Z --> M; X --> Y", False, None),
        ("X --> M --> N --> Y; X <-- U --> N; M <-> Y", True, "fitting the whole graph"),
    ],
)
def test_textbook_graphs_have_expected_strategies(text, answer, way):
    graph = cs.Graph.parse(text)
    assert cs.is_identified(graph, "X", "Y", hidden="U") == answer
    assert (
        next((str(strategy) for strategy in find_strategies(graph, "X", "Y", hidden="U") if strategy.valid), None)
        == way
    )


def test_identification_and_rank_match_the_full_jacobian():
    answers = []
    for seed in range(300):
        model, x, y = build_confounded_model(seed)
        rank, with_effect = reference.compute_jacobian_ranks(model, x, y)
        answers.append(cs.is_identified(model.dag, x, y, hidden=model.hidden))
        assert answers[-1] == (rank == with_effect)
        assert (
            sum(find_identified_parameters(district)[0] for district in find_districts(model.dag, model.hidden)) == rank
        )
    assert 80 < sum(answers) < 220


def test_distant_instrument_is_identified_without_rounding_error():
    chain = " --> ".join(f"H{index}" for index in range(80))
    graph = cs.Graph.parse(f"{BOW}; Z --> {chain} --> X")
    assert cs.is_identified(graph, "X", "Y", hidden=set(graph.nodes) - {"X", "Y", "Z"})


def test_every_valid_strategy_gives_the_true_effect():
    kinds = set()
    for seed in range(400):
        model, x, y = build_confounded_model(seed)
        effect, data = cs.total_effect(model, x, y), cs.Covariance(model.covariance(), np.inf)
        for strategy in find_strategies(model.dag, x, y, hidden=model.hidden):
            if strategy.valid:
                estimate = estimate_with_strategy(model.dag, data, x, y, strategy, model.hidden)
                assert estimate.low - 1e-3 < effect < estimate.high + 1e-3, (seed, strategy)
                kinds.add(strategy.kind)
    assert kinds == {"front door", "instrument", "proxies", "whole graph"}


def test_under_selection_valid_strategies_are_unbiased_and_most_invalid_ones_are_biased():
    is_biased = {True: [], False: []}
    for seed in range(400):
        model, x, y = build_confounded_model(seed, nodes=8)
        if "V7" in (x, y):
            continue
        model = (model.reveal() if seed % 2 else model).select("V7", share=0.2)
        effect, data, unobserved = (
            cs.total_effect(model, x, y),
            cs.Covariance(model.covariance(), np.inf),
            model.population().hidden,
        )
        for strategy in find_strategies(model.dag, x, y, hidden=model.hidden, selected="V7"):
            if (strategy.valid or strategy.spoilt) and strategy.kind != "whole graph":
                is_biased[strategy.valid].append(
                    abs(estimate_with_strategy(model.dag, data, x, y, strategy, unobserved).slope - effect) > 1e-8
                )
    assert len(is_biased[True]) > 50 and not any(is_biased[True])
    assert np.mean(is_biased[False]) > 0.5


def test_lookalikes_share_the_covariance_and_differ_in_the_effect():
    sizes = []
    for seed in range(40):
        model, x, y = build_confounded_model(seed)
        if not cs.is_identified(model.dag, x, y, hidden=model.hidden):
            family = cs.lookalikes(model, x, y)
            sizes.append(len(family))
            assert family[family.start].coefficients == pytest.approx(dict(model.coefficients))
            for other, effect in zip(family, family.effects, strict=True):
                assert np.abs(other.covariance() - model.covariance()).max(axis=None) < 1e-9
                assert cs.total_effect(other, x, y) == pytest.approx(effect, abs=1e-9)
    assert len(sizes) > 10 and min(sizes) > 5


def test_unsupported_queries_are_rejected(monkeypatch):
    with pytest.raises(cs.CausalSimError, match="is identified"):
        cs.lookalikes(cs.Model.from_dag(cs.Graph.parse(BOW)), "X", "Y")
    with pytest.raises(cs.GraphTypeError):
        cs.is_identified(cs.Graph.parse("X --> Y", type="mag"), "X", "Y")
    monkeypatch.setattr("causalsim.limits.DISTRICT_PARAMETERS", 4)
    with pytest.raises(cs.CausalSimError, match="Too many parameters"):
        cs.is_identified(cs.Graph.parse(BOW), "X", "Y", hidden="U")
