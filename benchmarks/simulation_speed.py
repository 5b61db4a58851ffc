"""Sampling against NumPy drawing the noise alone, and batched spectra against a plain NumPy loop."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

import causalsim as cs
from benchmarks.timing import measure_seconds, print_table


def measure_sampling() -> Iterator[list[object]]:
    for n, p in ((10**6, 20), (10**4, 1000)):
        model = cs.block_model(p // 5, 5, macro_density=min(0.5, 15 / p), links=2, seed=100)
        ours, noise = (
            measure_seconds(partial(model.sample, n)),
            measure_seconds(partial(np.random.default_rng(0).standard_normal, (n, p))),
        )
        tracemalloc.start()
        model.sample(n)
        yield [
            f"{n:,} × {p:,}",
            len(model.dag.edges),
            ours,
            ours / noise,
            tracemalloc.get_traced_memory()[1] / (8 * n * p),
        ]
        tracemalloc.stop()


def measure_spectra() -> Iterator[list[object]]:
    ensemble = cs.explicit_ensemble(20, draws=2000)

    def run_loop() -> None:
        for weights, omega in zip(ensemble.weights, ensemble.omega, strict=True):
            mixing = np.linalg.inv(np.eye(20) - weights)
            precision = np.linalg.inv(mixing @ omega @ mixing.T)
            np.linalg.eigvalsh(precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())))

    ours = measure_seconds(lambda: cs.explicit_ensemble(20, draws=2000).partial)
    yield [ours, ours / measure_seconds(run_loop)]


if __name__ == "__main__":
    print_table(["Sample", "Edges", "Time (s)", "÷ NumPy's noise", "Peak memory ÷ output"], measure_sampling())
    print_table(["2,000 models and spectra at p = 20 (s)", "÷ a loop over ready models"], measure_spectra())
