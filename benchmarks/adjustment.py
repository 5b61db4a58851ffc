"""Adjustment's coverage, interval width, published answers and time beside DoubleML. Name parts to run only those."""

import sys
from importlib.metadata import distribution
from itertools import combinations

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
lazy import doubleml
lazy from sklearn.linear_model import LogisticRegression, Ridge
lazy from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

import causalsim as cs
from benchmarks.timing import measure_cpu_seconds, print_table
from causalsim.effects.estimators import Estimator, apply_strategy
from causalsim.effects.strategies import IdentificationStrategy
from tests.effects import public_data
from tests.effects.confounding_cases import CONFOUNDING, compute_coverage, estimate_cases, sample_case, sample_codes
from tests.effects.front_door_cases import compute_true_effect, sample_front_door

# The estimators were tuned on seeds from 10,000.
SEEDS = range(1000)
PEER_SEEDS = range(200)
DARFUR_COVARIATES = ["age", "farmer_dar", "herder_dar", "pastvoted", "hhsize_darfur", "female", "village"]


def report_coverage() -> None:
    cases = [(name, {"binary": binary}) for binary in (False, True) for name in CONFOUNDING]
    cases += [("linear", {"binary": True, "varying": True, "missing_outcome": missing}) for missing in (False, True)]
    rows = (
        [
            ", ".join([name, *filter(options.get, options)]),
            *(
                f"{compute_coverage(estimate_cases(name, n, SEEDS, estimator, **options)):.1%}"
                for n, estimator in ((1200, "linear"), (1200, "flexible"), (200, "flexible"))
            ),
        ]
        for name, options in cases
    )
    print_table(["Confounding", "Straight line, n = 1,200", "Default, n = 1,200", "Default, n = 200"], rows)


def report_width() -> None:
    def compute_ratio(n: int, **options: int) -> float:
        flexible, linear = (estimate_cases("linear", n, PEER_SEEDS, name, **options) for name in ("flexible", "linear"))
        return float((flexible.high - flexible.low).mean() / (linear.high - linear.low).mean())

    rows = (
        [
            "binary" if binary else "continuous",
            3 + extra,
            *(compute_ratio(n, binary=binary, extra_count=extra) for n in (200, 1200)),
        ]
        for binary in (False, True)
        for extra in (0, 7, 17)
    )
    print_table(["Treatment", "Covariates", "n = 200", "n = 1,200"], rows)


def report_front_door() -> None:
    def measure_row(outcome_mean: str, n: int, binary: bool, covariate: bool) -> list[object]:
        options = {"binary": binary, "covariate": covariate, "shift": 1.5}
        effect = compute_true_effect(outcome_mean, **options)
        tables = [sample_front_door(outcome_mean, n, seed, **options) for seed in PEER_SEEDS]
        strategy = IdentificationStrategy("", "front door", ("M",), ("C",) * covariate)

        def measure_intervals(estimator: Estimator) -> tuple[str, float]:
            estimates = [apply_strategy(table, "X", "Y", strategy, estimator=estimator) for table in tables]
            coverage = np.mean([estimate.covers(effect) for estimate in estimates])
            return f"{coverage:.1%}", float(np.mean([estimate.high - estimate.low for estimate in estimates]))

        (coverage, width), (linear_coverage, linear_width) = measure_intervals("flexible"), measure_intervals("linear")
        return [outcome_mean, n, binary, covariate, coverage, linear_coverage, width / linear_width]

    cases = [
        ("linear", 300, True, False),
        ("linear", 300, False, True),
        ("linear", 1200, True, True),
        ("linear", 1200, False, False),
        ("square", 1200, True, True),
        ("exponential", 1200, True, False),
        ("sine", 1200, False, False),
        ("confounder product", 1200, False, True),
        ("weak square", 1200, True, False),
        ("confounder times square", 1200, False, False),
    ]
    header = ["Outcome", "Rows", "Binary", "Covariate", "Coverage", "Straight line's", "Width ratio"]
    print_table(header, (measure_row(*case) for case in cases))


def report_codes() -> None:
    def measure_coverage(level_count: int, n: int, strength: float, binary: bool) -> str:
        tables = (sample_codes(level_count, n, seed, binary=binary, strength=strength) for seed in PEER_SEEDS)
        return f"{compute_coverage(pd.DataFrame([cs.estimate_effect(table, 'X', 'Y', 'C') for table in tables])):.1%}"

    cases = [(20, 600, 0.6), (50, 2000, 0.6), (50, 1000, 0.2), (50, 1000, 0.0)]
    rows = ([*case, *(measure_coverage(*case, binary) for binary in (False, True))] for case in cases)
    print_table(["Codes", "Rows", "Strength", "Continuous treatment", "Binary treatment"], rows)


def report_published() -> None:
    print(cs.estimate_effect(public_data.read_data_set("nhefs"), "qsmk", "wt82_71", public_data.NHEFS_COVARIATES))
    print(
        cs.estimate_effect(
            public_data.read_lalonde_with_cps_controls(), "treat", "re78", public_data.LALONDE_COVARIATES
        )
    )
    # Hazlett (2020), as PySensemakr ships it.
    darfur = cs.read_table(str(distribution("PySensemakr").locate_file("sensemakr/data/darfur.csv")))
    result = cs.sensitivity(darfur, "directlyharmed", "peacefactor", DARFUR_COVARIATES)
    print(f"Darfur: {result.slope:.4f}, with a robustness value of {result.robustness_value:.1%}")


def estimate_with_doubleml(table: pd.DataFrame, is_binary: bool) -> tuple[float, float]:
    """Return DoubleML's interval, at its default five folds, with ridge learners on splines and products."""
    covariates = table.iloc[:, 2:].to_numpy(float)
    covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    splines = SplineTransformer(include_bias=False).fit_transform(covariates)
    products = PolynomialFeatures(include_bias=False).fit_transform(covariates)
    data = doubleml.DoubleMLData.from_arrays(np.hstack([splines, products]), table.Y.to_numpy(), table.X.to_numpy())
    if is_binary:
        model = doubleml.DoubleMLIRM(data, Ridge(), LogisticRegression())
    else:
        model = doubleml.DoubleMLPLR(data, Ridge(), Ridge())
    low, high = model.fit().confint().iloc[0]
    return low, high


def report_time() -> None:
    def measure_row(is_binary: bool) -> list[object]:
        np.random.seed(0)  # DoubleML draws its folds from the global generator.
        intervals = [
            estimate_with_doubleml(sample_case("curve", 1200, seed, binary=is_binary), is_binary) for seed in PEER_SEEDS
        ]
        peer_coverage = compute_coverage(pd.DataFrame(intervals, columns=["low", "high"]))
        coverage = compute_coverage(estimate_cases("curve", 1200, PEER_SEEDS, binary=is_binary))
        table = sample_case("curve", 100_000, 0, binary=is_binary, extra_count=17)
        seconds = measure_cpu_seconds(lambda: cs.estimate_effect(table, "X", "Y", table.columns[2:]))
        peer_seconds = measure_cpu_seconds(lambda: estimate_with_doubleml(table, is_binary), 1)
        name = "binary" if is_binary else "continuous"
        return [name, seconds, peer_seconds, peer_seconds / seconds, f"{coverage:.1%}", f"{peer_coverage:.1%}"]

    header = ["Treatment", "causalsim, s", "DoubleML, s", "Ratio", "Coverage", "DoubleML's coverage"]
    print_table(header, map(measure_row, (False, True)))


def report_range() -> None:
    """Time `effect_range` in a complete CPDAG of 11 nodes, beside one `estimate_effect` for each of its sets."""
    dag = cs.Graph(combinations([f"V{index}" for index in range(11)], 2))
    table, cpdag = cs.Model.from_dag(dag, weights=cs.Uniform(0.1, 0.3)).sample(100_000), cs.to_cpdag(dag)
    sets = cs.effect_range(cpdag, table, "V0", "V10").table.given.dropna()
    shared = measure_cpu_seconds(lambda: cs.effect_range(cpdag, table, "V0", "V10"))
    linear = measure_cpu_seconds(
        lambda: [cs.estimate_effect(table, "V0", "V10", given, estimator="linear") for given in sets], 1
    )
    print(f"{len(sets)} sets: {shared:.2f} s shared, and {linear:.2f} s as separate straight lines")


PARTS = {
    "coverage": report_coverage,
    "width": report_width,
    "front-door": report_front_door,
    "codes": report_codes,
    "published": report_published,
    "time": report_time,
    "range": report_range,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
