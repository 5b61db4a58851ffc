"""The coverage of each identification strategy's 95% confidence set, and the run time of `is_identified`.

With the names of cases as arguments, it measures only their coverage.
"""

import sys
import time
from itertools import islice

import numpy as np

import causalsim as cs
from causalsim.sem.districts import find_districts
from tests.effects.coverage import CASES, MISMEASURED_CASES, measure_coverage


def measure_identification(node_count: int, hidden_share: float) -> str:
    """Time `is_identified` on effects with no adjustment set, since the others need no Jacobian."""
    times, sizes = [], []
    for seed in range(10):
        dag = cs.indegree_model(node_count, 3, seed=seed).dag
        rng = np.random.default_rng(seed)
        hidden = rng.choice(dag.nodes, round(hidden_share * node_count), replace=False).tolist()
        pairs = [edge[:2] for edge in dag.edges if {*edge.pair}.isdisjoint(hidden)]
        for pair in islice((pair for pair in pairs if cs.find_adjustment_set(dag, *pair, hidden=hidden) is None), 2):
            started = time.process_time()
            cs.is_identified(cs.Graph(dag.edges, dag.nodes), *pair, hidden=hidden)
            times.append(1000 * (time.process_time() - started))
        sizes.append(max(district.parameter_count for district in find_districts(dag, hidden)))
    return f"{np.median(times):,.0f} ms, at most {max(times):,.0f} (up to {max(sizes)} parameters)"


if __name__ == "__main__":
    for nodes in () if sys.argv[1:] else (20, 100, 500):
        print(f"| {nodes} | {measure_identification(nodes, 0.15)} | {measure_identification(nodes, 0.4)} |", flush=True)
    for case in sys.argv[1:] or CASES | MISMEASURED_CASES:
        settings = [(200, "gaussian", False), (2000, "gaussian", False), (200, "t", False), (200, "gaussian", True)]
        repeats = 500 if case.startswith("Whole") else 2000 if case in CASES else 1000
        shares = (f"{measure_coverage(case, n, repeats, *rest):.1%}" for n, *rest in settings)
        print(f"| {case} | {' | '.join(shares)} |", flush=True)
