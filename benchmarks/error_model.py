"""The default error model beside `"equal"` and `"share"` when columns are rescaled: mean SHD to the true graph.

The thresholds of the default were chosen on seeds below 150, of block models and of other in-degree models.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import causalsim as cs
from benchmarks.timing import print_table

SEEDS = range(7000, 7040)
METHODS = [name for name, method in cs.METHODS.items() if method.takes("error_model")]
INDEGREE = partial(cs.Scenario, generator="indegree", standardize=False, n=2000)
FAMILIES = {
    "Default blocks": cs.Scenario(),
    "Paper, p = 10, d = 2": INDEGREE(variables=10, max_parents=2),
    "Paper, p = 15, d = 1, η² = 0.5": INDEGREE(variables=15, max_parents=1, error_variance=0.5),
    "Standardised, p = 12, d = 2": INDEGREE(variables=12, max_parents=2, standardize=True),
}
# The factors by which randomly chosen columns are multiplied.
RESCALINGS = {
    "÷ 2": [1 / 2],
    "÷ 3": [1 / 3],
    "÷ 10": [1 / 10],
    "÷ 100": [1 / 100],
    "× 100": [100],
    "Four columns": [1 / 100, 1 / 3, 10, 1000],
}


def measure_trial(trial: cs.Trial, method: str) -> dict[str, int]:
    """Return the SHD under each named model, and under the default for each rescaling."""
    data = trial.data
    columns = np.random.default_rng(trial.scenario.seed).permutation(data.columns)
    tables = {"Default": data} | {
        label: data.assign(**{name: data[name] * factor for name, factor in zip(columns, factors, strict=False)})
        for label, factors in RESCALINGS.items()
    }
    fits = {
        "equal": cs.discover(data, method, error_model="equal"),
        "share": cs.discover(data, method, error_model="share"),
        "equal, ÷ 100": cs.discover(tables["÷ 100"], method, error_model="equal"),
    } | {label: cs.discover(rescaled, method) for label, rescaled in tables.items()}
    return {label: trial.score(fit).shd for label, fit in fits.items()}


def measure_accuracy() -> Iterator[list[object]]:
    for family, scenario in FAMILIES.items():
        trials = [cs.Trial(scenario.replace(seed=seed)) for seed in SEEDS]
        for method in METHODS:
            distances = [measure_trial(trial, method) for trial in trials]
            means = {label: float(np.mean([row[label] for row in distances])) for label in distances[0]}
            yield [family, method, *means.values(), means["÷ 100"] / means["Default"] if means["Default"] else ""]


if __name__ == "__main__":
    header = ["Model", "Method", "equal", "share", "equal, ÷ 100", "Default", *RESCALINGS, "÷ 100 over default"]
    print_table(header, measure_accuracy())
