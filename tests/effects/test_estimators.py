import numpy as np
import pytest
from scipy.stats import pearsonr, t

import causalsim as cs
from causalsim import editing
from causalsim.data.summary import summarize_data
from causalsim.effects.simulation import build_effect_report
from causalsim.effects.whole_graph import estimate_by_whole_graph
from causalsim.scenarios.quantities import QUANTITIES, EvaluationContext
from causalsim.stats.delta_method import ConfidenceSet
from tests import reference
from tests.effects.coverage import CASES, measure_coverage

X, Y = "V5", "V6"


def test_valid_sets_and_instruments_recover_the_true_effect():
    checked = {"set": 0, "instrument": 0, "conditional": 0}
    for seed in range(1000):
        model = reference.generate_model(seed, nodes=8, hidden=seed % 4)
        dag, hidden, sigma = model.dag, model.hidden, model.covariance()
        effect = cs.total_effect(model, X, Y)
        assert effect == pytest.approx(np.linalg.inv(np.eye(8) - model.weights.to_numpy())[6, 5])
        for kind in ("minimal", "optimal"):
            given = cs.find_adjustment_set(dag, X, Y, hidden=hidden, kind=kind)
            assert (given is None) == bool(cs.find_unblockable_path(dag, X, Y, hidden=hidden))
            if given is not None:
                assert cs.slope(sigma, X, Y, given) == pytest.approx(effect, abs=1e-9)
                checked["set"] += 1
        for name, given in cs.find_instruments(dag, X, Y, hidden=hidden):
            assert cs.slope(sigma, X, Y, given, instrument=name) == pytest.approx(effect, abs=1e-6)
            checked["conditional" if given else "instrument"] += 1
    assert min(checked.values()) > 150


def compute_asymptotic_variance(sigma, given):
    def compute_residual_variance(name, others):
        return 1 / np.linalg.inv(sigma.loc[[name, *others], [name, *others]].to_numpy())[0, 0]

    return compute_residual_variance(Y, [X, *given]) / compute_residual_variance(X, given)


def test_adjustment_criterion_and_sets_match_brute_force():
    for seed in range(120):
        model = reference.generate_model(seed, nodes=7, density=0.45, hidden=seed % 3)
        dag, hidden, sigma = model.dag, model.hidden, model.covariance()
        effect, sets = cs.total_effect(model, X, Y), list(reference.iter_subsets(set(model.observed) - {X, Y}))
        valid = [set(given) for given in sets if abs(cs.slope(sigma, X, Y, given) - effect) < 1e-10]
        assert valid == [set(given) for given in sets if cs.is_adjustment_set(dag, X, Y, given)]
        minimal = cs.find_adjustment_set(dag, X, Y, hidden=hidden)
        assert (minimal is None) == (not valid)
        if valid and effect:
            assert not any(given < set(minimal) for given in valid)
            optimal = cs.find_adjustment_set(dag, X, Y, hidden=hidden, kind="optimal")
            sigmas = [cs.Model.from_dag(dag, weights=cs.Uniform(0.1, 3), seed=s).covariance() for s in range(4)]
            for given in valid:
                gains = (
                    np.array(
                        [
                            compute_asymptotic_variance(other, optimal) - compute_asymptotic_variance(other, given)
                            for other in sigmas
                        ]
                    )
                    > 1e-9
                )
                assert not (gains.all() if hidden else gains.any())


INSTRUMENT_MODEL = cs.Model.from_dag(cs.Graph.parse("Z --> X --> Y; X <-- U --> Y; X <-- W --> Y")).hide("U")


def test_error_attenuates_a_slope_but_not_an_instrument():
    table = cs.effect_table(INSTRUMENT_MODEL, "X", "Y", error_variance=1).set_index(["way", "with_error"])
    assert table.exact["Naive", True] == pytest.approx(table.exact["Naive", False] / 2)
    assert table.exact["Instrument"].tolist() == pytest.approx([cs.total_effect(INSTRUMENT_MODEL, "X", "Y")] * 2)
    assert table.valid.tolist() == [False, True, False, True]


@pytest.mark.parametrize("mechanism", ["linear", "tanh"])
def test_zero_weight_instrument_is_uninformative(mechanism):
    weights = {("Z", "X"): 0.0, ("X", "Y"): 2.0, ("U", "X"): 1.0, ("U", "Y"): 1.0}
    report = build_effect_report(cs.Model(cs.Graph(weights), weights, mechanism=mechanism).hide(["U"]), "X", "Y")
    assert report.uninformative
    assert report.table.slope.isna().tolist() == [False, True, False, True]


def test_the_report_comes_from_the_models_own_sample():
    report = build_effect_report(INSTRUMENT_MODEL, "X", "Y", n=200, error_variance=0.5, seed=3)
    assert report.data.equals(INSTRUMENT_MODEL.sample(200, error_variance=0.5, seed=3)[["X", "Y"]])
    naive = report.table.set_index(["way", "with_error"]).slope["Naive", True]
    assert naive == pytest.approx(np.polyfit(report.data.X, report.data.Y, 1)[0])


def test_set_too_large_for_the_sample_gives_nan_only_in_its_row():
    model = cs.Model.from_dag(cs.Graph([("X", "Y"), *((f"P{index}", "Y") for index in range(9))]))
    table = cs.effect_table(model, "X", "Y", n=10)
    assert set(table.way[table.slope.isna()]) == {"Optimal set"}


def test_the_independence_test_agrees_with_scipy():
    data = INSTRUMENT_MODEL.sample(2000)
    assert cs.independence_test(data, "Z", "W") == pytest.approx(tuple(pearsonr(data.Z, data.W)), abs=1e-3)


@pytest.mark.parametrize(
    ("names", "message"), [(("X", "U"), "no column U"), (("X", "Y", "X"), "'X' is in treatment and given")]
)
def test_unknown_or_overlapping_variables_are_rejected(names, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.slope(INSTRUMENT_MODEL.covariance(), *names)


def test_the_anderson_rubin_set_is_every_slope_that_the_instrument_does_not_reject():
    weights = {("Z", "X"): 0.2, ("X", "Y"): 0.5, ("U", "X"): 2.0, ("U", "Y"): 2.0}
    model, shapes = cs.Model(cs.Graph(weights), weights).hide("U"), set()
    for seed in range(12):
        data = model.sample(200, seed=seed)
        row = cs.recover_effect(model.dag, data, "X", "Y", hidden="U").iloc[-1]
        result = ConfidenceSet(*row[["slope", "low", "high", "gap"]])
        shapes.add((np.isinf(result.high), bool(result.gap)))
        for b in np.linspace(-2, 4, 13):
            _, low, high = cs.estimate_effect(data.assign(Y=data.Y - b * data.X), "Z", "Y")
            assert result.covers(b) == (low <= 0 <= high)
    assert len(shapes) == 3


def test_the_robust_interval_is_hc1():
    data = INSTRUMENT_MODEL.sample(50)
    design = np.column_stack([data.X, data.W, np.ones(50)])
    pseudoinverse = np.linalg.pinv(design)
    error = np.linalg.norm(pseudoinverse[0] * (data.Y - design @ pseudoinverse @ data.Y)) * (50 / 47) ** 0.5
    assert cs.estimate_effect(data, "X", "Y", "W", estimator="linear").high == pytest.approx(
        pseudoinverse[0] @ data.Y + t.ppf(0.975, 47) * error
    )


@pytest.mark.parametrize("case", [case for case in CASES if not case.startswith(("Whole", "Ten"))])
def test_every_strategy_has_95_percent_coverage(case):
    assert measure_coverage(case, n=200, repeats=400) == pytest.approx(0.95, abs=0.035)


def test_whole_graph_strategy_has_95_percent_coverage():
    assert measure_coverage("Whole graph", n=200, repeats=100) == pytest.approx(0.95, abs=0.045)


def test_whole_graph_fit_matches_the_equivalent_instrument_estimate():
    data = INSTRUMENT_MODEL.sample(3000)
    data["Y"] *= 1000
    slope, low, high = cs.estimate_effect(data, "X", "Y", instrument="Z")
    result = estimate_by_whole_graph(cs.Graph.parse("Z --> X --> Y; X <-> Y"), summarize_data(data, [*"ZXY"]), "X", "Y")
    assert result.slope == pytest.approx(slope, rel=1e-3)
    assert result.high - result.low == pytest.approx(high - low, rel=0.01)
    result = estimate_by_whole_graph(cs.Graph.parse("X --> Y; X <-> Y"), summarize_data(data), "X", "Y")
    assert np.isnan(result.slope) and result.failure == "the effect is not identified"


def test_effect_quantities_have_expected_values():
    def measure_quantities(text, *names, **settings):
        diagram = cs.parse_diagram(
            f"dag {{ X [exposure] Y [outcome] U [latent] U -> X [beta=1] U -> Y [beta=1] {text} }}"
        )
        case = EvaluationContext(cs.Trial(editing.from_diagram(diagram).replace(**{"error_variance": 0.0} | settings)))
        return [QUANTITIES[name].measure(case) for name in names]

    front_door = "X -> M [beta=2] M -> Y [beta=1]"
    assert measure_quantities(front_door, "identified", "front_door_slope", "bias", "lowest_effect") == pytest.approx(
        [1, 2, 0.5, 2]
    )
    assert measure_quantities(front_door, "way") == ["the front door through M"]
    assert measure_quantities(front_door, "measured_slope", error_variance={"X": 2}) == pytest.approx([1.25])
    identified, low, high = measure_quantities("X -> Y [beta=2]", "identified", "lowest_effect", "highest_effect")
    assert identified == 0 and low < 2 < high


def test_progress_is_reported_at_every_node_of_each_sample():
    chain, progress_calls = cs.Model.from_dag(cs.Graph([(f"V{index}", f"V{index + 1}") for index in range(50)])), []
    build_effect_report(chain, "V49", "V50", n=20, progress=progress_calls.append)
    assert len(progress_calls) >= 2 * 50
    progress_calls.clear()
    cs.experiment(chain, "V49", 20, progress=progress_calls.append)
    assert len(progress_calls) >= 50


@pytest.mark.parametrize("scales", [{"X": 1e-160}, {"X": 1e-80, "Y": 1e80}, {"Y": 1e200}])
def test_extreme_scales_are_refused(scales):
    data = INSTRUMENT_MODEL.sample(50)
    with pytest.raises(cs.CausalSimError, match="overflow; rescale"):
        cs.estimate_effect(data.assign(**{name: data[name] * scale for name, scale in scales.items()}), "X", "Y")


def test_columns_match_nodes_regardless_of_case():
    data, cpdag = INSTRUMENT_MODEL.sample(200), cs.Graph.parse("X --- Y")
    expected = cs.recover_effect(INSTRUMENT_MODEL, data, "X", "Y").slope.tolist()
    for lowered in (table := data.rename(columns=str.lower), cs.Covariance(table.cov(), 200)):
        assert cs.recover_effect(INSTRUMENT_MODEL, lowered, "X", "Y").slope.tolist() == pytest.approx(expected)
        assert cs.effect_range(cpdag, lowered, "X", "Y")[:2] == pytest.approx(
            cs.effect_range(cpdag, data, "X", "Y")[:2]
        )


def test_a_prepared_covariance_is_accepted_as_sigma():
    sigma = INSTRUMENT_MODEL.covariance()
    prepared = cs.prepare(cs.Covariance(sigma, 100))
    assert cs.slope(prepared, "X", "Y") == cs.slope(sigma, "X", "Y")
    assert cs.partial_correlation(prepared).equals(cs.partial_correlation(sigma))
