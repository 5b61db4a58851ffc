"""Frugal search beside Frugal-PC and FLOP: mean SHD to the true CPDAG, the estimate of the error, and time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import flopsearch
import numpy as np
import pandas as pd

import causalsim as cs
from benchmarks.timing import measure_seconds, print_table

SEEDS = range(5000, 5050)
RESTARTS = 50
ERRORS = ("0.25", "U[0.05, 0.8]", "0")


def draw_sample(model: cs.Model, errors: str, seed: int, n: int = 2000) -> pd.DataFrame:
    unequal = np.random.default_rng(seed).uniform(0.05, 0.8, len(model.observed))
    return model.sample(n, error_variance=unequal if errors.startswith("U") else float(errors), seed=seed)


def run_flop(data: pd.DataFrame) -> cs.Graph:
    marks, names = flopsearch.flop(data.to_numpy(), 2.0, restarts=RESTARTS), list(data.columns)
    ends = [(a, b) for a, b in np.argwhere(marks) if marks[a, b] == 1 or a < b]
    return cs.Graph([(names[a], names[b], "-->" if marks[a, b] == 1 else "---") for a, b in ends], names)


def run_trial(model: cs.Model, errors: str, seed: int, n: int = 2000) -> tuple[list[int], str, float]:
    data = draw_sample(model, errors, seed, n)
    fit = cs.frugal_search(data)
    graphs = [cs.frugal_pc(data, colliders="first").graph, run_flop(data), fit.graph]
    distances = [cs.compare(cs.to_cpdag(model.dag), graph).shd for graph in graphs]
    return distances, fit.error_status if fit.error_status == "not determined" else fit.errors, fit.mean_error_variance


def summarize_trials(label: str, errors: str, trials: list[tuple[list[int], str, float]]) -> list[object]:
    distances, kinds, estimates = zip(*trials, strict=True)
    by_pc, by_flop, ours = np.mean(distances, axis=0)
    rmse = "" if errors.startswith("U") else np.nanmean((np.array(estimates) - float(errors)) ** 2) ** 0.5
    chosen = ", ".join(f"{kind} {count}" for kind, count in Counter(kinds).most_common())
    return [label, errors, by_pc, by_flop, ours, ours / by_pc, ours / by_flop if by_flop else "", rmse, chosen]


def measure_accuracy() -> Iterator[list[object]]:
    for errors in ERRORS:
        trials = {d: [run_trial(cs.indegree_model(20, d, seed=s), errors, s) for s in SEEDS] for d in (1, 2, 3)}
        yield from (summarize_trials(f"d = {d}", errors, results) for d, results in trials.items())
        yield summarize_trials("d = 2 and 3", errors, trials[2] + trials[3])
    yield summarize_trials(
        "Blocks, n = 5,000", "0.25", [run_trial(cs.block_model(seed=s), "0.25", s, 5000) for s in SEEDS]
    )


def measure_speed() -> Iterator[list[object]]:
    for p, seeds in ((20, SEEDS[:10]), (100, SEEDS[:1])):
        for errors in ERRORS:
            tables = [draw_sample(cs.indegree_model(p, d, seed=s), errors, s) for d in (2, 3) for s in seeds]
            times = [measure_seconds(partial(cs.frugal_search, data)) for data in tables]
            yield [p, errors, len(times), float(np.median(times)), max(times)]


if __name__ == "__main__":
    methods = ["Frugal-PC", f"FLOP ({RESTARTS} restarts)", "Frugal search", "÷ Frugal-PC", "÷ FLOP"]
    print_table(["Model", "η²", *methods, "RMSE of η²", "Errors chosen"], measure_accuracy())
    print_table(["Variables", "η²", "Data sets", "Median (s)", "Slowest (s)"], measure_speed())
