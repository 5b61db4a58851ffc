"""How often `Bootstrap.estimate_effect` holds the true effect, and how often it is bounded.

With row numbers as arguments, it measures only those rows.
"""

import math
import sys
from itertools import permutations

import numpy as np
import pandas as pd

import causalsim as cs
from benchmarks.families import build_narrow_model
from causalsim.discovery.edge_stability import STABILITY_REPEATS
from causalsim.effects.ida import list_adjustment_sets
from causalsim.parallel import THREADS

ROWS = [
    ("none", "frugal_search"),
    ("roots", "hidden_search"),
    ("inner", "hidden_search"),
    ("none", "frugal_pc"),
]
# The rule was selected on the seeds 0 to 7.
SEEDS, VARIABLE_COUNT, ROW_COUNT, PAIRS_PER_STRATUM = range(100, 120), 10, 1000, 12


def measure_data_set(family: str, method: str, seed: int) -> list[dict[str, float]]:
    """Sample ordered pairs with and without a true effect. A pair's `weight` is the number that it stands for."""
    is_sufficient = family == "none"
    model = (
        cs.indegree_model(VARIABLE_COUNT, 2, seed=seed)
        if is_sufficient
        else build_narrow_model(family, seed, VARIABLE_COUNT)
    )
    data, rng = model.sample(ROW_COUNT, error_variance=0.25 * (seed % 2), seed=seed), np.random.default_rng(seed)
    resamples = cs.bootstrap(data, method, repeats=STABILITY_REPEATS, seed=seed)
    true_graph, records = cs.to_pag(model) if cs.METHODS[method].returns_pag else cs.to_cpdag(model), []
    for is_cause in (True, False):
        pairs = [(x, y) for x, y in permutations(model.observed, 2) if (y in model.dag.descendants(x)) == is_cause]
        for x, y in (sampled := rng.permutation(pairs)[:PAIRS_PER_STRATUM].tolist()):
            (low, high, *_), effect = resamples.estimate_effect(x, y), cs.total_effect(model, x, y)
            records.append(
                {
                    "is_cause": is_cause,
                    "weight": len(pairs) / len(sampled),
                    "covered": low <= effect <= high,
                    "bounded": math.isfinite(high - low),
                    "bounded_by_truth": bool(list_adjustment_sets(true_graph, x, y)[0]),
                }
            )
    return records


def format_share(records: pd.DataFrame, column: str) -> str:
    return f"{np.average(records[column], weights=records.weight):.0%}"


if __name__ == "__main__":
    THREADS.set(1)
    for family, method in [ROWS[int(index)] for index in sys.argv[1:]] or ROWS:
        records = pd.DataFrame([record for seed in SEEDS for record in measure_data_set(family, method, seed)])
        causal = records[records.is_cause]
        cells = [format_share(records, "covered"), format_share(records, "bounded")]
        cells += [format_share(causal, column) for column in ("covered", "bounded", "bounded_by_truth")]
        cells.append(format_share(records[records.bounded], "covered"))
        print(f"| {family} | `{method}` | {' | '.join(cells)} |", flush=True)
