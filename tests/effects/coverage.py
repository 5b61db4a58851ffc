"""How often each way's 95% set holds the true effect. The tests and `benchmarks.effects` both count it."""

import causalsim as cs
from causalsim.effects.estimators import estimate_with_strategy
from causalsim.effects.strategies import find_strategies

BOW_WEIGHTS = {("X", "Y"): 0.5, ("U", "X"): 0.8, ("U", "Y"): 0.8}
# Each case's way and weights. U and V are hidden.
CASES = {
    "Adjustment": ("Minimal set", {("X", "Y"): 0.5, ("C", "X"): 0.8, ("C", "Y"): 0.8}),
    "Front door": ("Front door", {("X", "M"): 0.7, ("M", "Y"): 0.7, ("U", "X"): 0.8, ("U", "Y"): 0.8}),
    "Instrument": ("Instrument", BOW_WEIGHTS | {("Z", "X"): 0.8}),
    "Weak instrument": ("Instrument", BOW_WEIGHTS | {("Z", "X"): 0.02, ("U", "X"): 3.0, ("U", "Y"): 3.0}),
    "Three instruments": ("Instrument", BOW_WEIGHTS | {(f"Z{index}", "X"): 0.5 for index in range(3)}),
    "Ten weak instruments": ("Instrument", BOW_WEIGHTS | {(f"Z{index}", "X"): 0.03 for index in range(10)}),
    "Two proxies": ("Two proxies", BOW_WEIGHTS | {("U", "W"): 0.8, ("U", "Z"): 0.8}),
    "Weak proxies": ("Two proxies", BOW_WEIGHTS | {("U", "W"): 0.25, ("U", "Z"): 0.25}),
    "Whole graph": (
        "Whole graph",
        dict.fromkeys([tuple(edge) for edge in ("XM", "MN", "NY", "UX", "UN", "VM", "VY")], 0.7),
    ),
    "Whole graph, weak": (
        "Whole graph",
        dict.fromkeys([tuple(edge) for edge in ("MN", "NY", "UX", "UN", "VM", "VY")], 0.7) | {("X", "M"): 0.1},
    ),
}
COVARIATE_WEIGHTS = {("C", "X"): 0.8, ("C", "Y"): 0.8}
# Each case's way, weights and known reliabilities.
MISMEASURED_CASES = {
    "Mismeasured confounder": (*CASES["Adjustment"], {"C": 0.5}),
    "Mismeasured confounder, treatment and outcome": (*CASES["Adjustment"], {"C": 0.7, "X": 0.7, "Y": 0.7}),
    "Mismeasured mediator": (*CASES["Front door"], {"M": 0.7, "X": 0.8}),
    "Instruments given a mismeasured covariate": (
        "Instrument",
        BOW_WEIGHTS | COVARIATE_WEIGHTS | {("C", "Z"): 0.8, ("Z", "X"): 0.8, ("W", "X"): 0.8},
        {"C": 0.6, "Z": 0.8, "X": 0.8},
    ),
    "Proxies, mismeasured treatment": (*CASES["Two proxies"], {"X": 0.8, "W": 0.8}),
    "Whole graph, all mismeasured": (*CASES["Whole graph"], dict.fromkeys("XMNY", 0.85)),
}


def measure_coverage(case, n, repeats, noise="gaussian", as_covariance=False):
    name, weights, reliability = MISMEASURED_CASES.get(case) or (*CASES[case], {})
    dag = cs.Graph(weights)
    model = cs.Model(dag, weights, noise=noise).hide({"U", "V"} & {*dag.nodes})
    strategy = next(
        strategy for strategy in find_strategies(dag, "X", "Y", hidden=model.hidden) if strategy.name == name
    )
    effect = cs.total_effect(model, "X", "Y")
    errors = {name: model.covariance()[name][name] * (1 / value - 1) for name, value in reliability.items()}
    rows, covered_count = model.sample(n * repeats, error_variance=errors or 0.0), 0
    for start in range(0, n * repeats, n):
        data = rows[start : start + n]
        data = cs.Covariance(data.cov(), n) if as_covariance else data
        estimate = estimate_with_strategy(dag, data, "X", "Y", strategy, model.hidden, reliability=reliability)
        covered_count += estimate.covers(effect)
    return covered_count / repeats
