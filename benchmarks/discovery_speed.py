"""How many times faster than andrey each method is, through the public calls, on one DataFrame at α = 0.01.

Each cell is andrey's total time over ours on fresh seeds, half of them with measurement error. `frugal_pc`, with its
100 grid values, is set against a single `andrey.pc` call. Pass method names to run only those.
"""

import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import andrey
import networkx as nx
import numpy as np

import causalsim as cs
from benchmarks.timing import format_cell, measure_seconds, print_table

TIMEOUT_SECONDS = 12


def build_hub_model(p: int, seed: int) -> cs.Model:
    """Preferential attachment, with each edge pointing away from the older node."""
    edges = nx.barabasi_albert_graph(p, 2, seed=seed).edges
    return cs.Model.from_dag(cs.Graph((f"X{min(edge)}", f"X{max(edge)}") for edge in edges), seed=seed)


FAMILIES: dict[str, Callable[[int, int], cs.Model]] = {
    "Trees": lambda p, seed: cs.indegree_model(p, 1, seed=seed),
    "In-degree 3": lambda p, seed: cs.indegree_model(p, 3, seed=seed),
    "Blocks": lambda p, seed: cs.block_model(p // 5, 5, macro_density=min(0.5, 15 / p), seed=seed),
    "Dense (degree 6)": lambda p, seed: cs.block_model(1, p, micro_density=6 / (p - 1), seed=seed),
    "Hubs": build_hub_model,
}
COMPARISONS = {
    "pc": (cs.pc, andrey.pc, (20, 100, 400, 1000)),
    "frugal_pc": (cs.frugal_pc, andrey.pc, (20, 50, 100)),
    "fci": (cs.fci, andrey.fci, (20, 50, 100)),
}


def measure_with_timeout(call: Callable[[], object]) -> float:
    """Return the duration of `call` in seconds, or `TIMEOUT_SECONDS` if it times out."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(TIMEOUT_SECONDS)
    try:
        return measure_seconds(call, 0.1)
    except KeyboardInterrupt:
        return TIMEOUT_SECONDS
    finally:
        signal.alarm(0)


def measure_speedup(methods: list[Callable[..., object]], family: Callable[[int, int], cs.Model], p: int) -> str:
    """Return andrey's time divided by ours. A `*` marks the omission of data sets on which both timed out."""
    seeds = range(500, 504 if p <= 50 else 502)
    samples = (family(p, seed).sample(2000, error_variance=seed % 2 / 4, seed=seed) for seed in seeds)
    times = np.array(
        [[measure_with_timeout(partial(method, data, alpha=0.01)) for method in methods] for data in samples]
    )
    if not len(finished := times[times.min(axis=1) < TIMEOUT_SECONDS]):
        return "neither"
    ours, theirs = finished.sum(axis=0)
    bound = "≤ " if finished[:, 0].max() >= TIMEOUT_SECONDS else "≥ " if finished[:, 1].max() >= TIMEOUT_SECONDS else ""
    return bound + format_cell(theirs / ours) + "*" * (len(finished) < len(times))


def measure_methods(names: list[str]) -> Iterator[list[object]]:
    for name in names:
        *methods, sizes = COMPARISONS[name]
        methods[0](cs.block_model().sample(100))  # compiles
        for p in sizes:
            yield [f"`{name}`", p, *(measure_speedup(methods, family, p) for family in FAMILIES.values())]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "PC conditioning size")
    print_table(["Method", "Variables", *FAMILIES], measure_methods(sys.argv[1:] or list(COMPARISONS)))
