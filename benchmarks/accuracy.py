"""The accuracy of the test-based methods, over 100 seeds a row."""

from collections.abc import Iterator

import andrey
import numpy as np

import causalsim as cs
from benchmarks.peers import from_andrey
from benchmarks.timing import print_table

SEEDS = range(1000, 1100)


def compare_with_andrey() -> Iterator[list[object]]:
    """Mean SHD on 20 error-free variables. For FCI there are two more, which are hidden confounders."""
    for degree in (1, 2, 3):
        for n in (300, 2000):
            distances = []
            for seed in SEEDS:
                model, larger = (cs.indegree_model(p, degree, seed=seed) for p in (20, 22))
                larger = larger.hide(larger.confounders[:2])
                data, observed_data = model.sample(n, seed=seed), larger.sample(n, seed=seed)
                cpdags = [cs.pc(data).graph, cs.pc(data, colliders="first").graph, from_andrey(andrey.pc, data)]
                pags = [cs.fci(observed_data).graph, from_andrey(andrey.fci, observed_data)]
                distances.append(
                    [cs.compare(cs.to_cpdag(model.dag), graph).shd for graph in cpdags]
                    + [cs.compare(cs.to_pag(larger.dag, larger.hidden), graph).shd for graph in pags]
                )
            yield [degree, n, *np.mean(distances, axis=0)]


def measure_rejection_rates() -> Iterator[list[object]]:
    """How often A ⊥ C | B is rejected at 5% in 5,000 samples of the chain A --> B --> C, with the true η² removed."""
    for error in (0.25, 1.0):
        rejected = []
        for seed in range(5000):
            model = cs.Model.from_dag(cs.Graph.parse("A --> B --> C"), standardize=False, seed=seed)
            data = model.sample(2000, error_variance=error, seed=seed)
            corrected = cs.Covariance(data.cov() - error * np.eye(3), 2000)
            fits = cs.pc(data, alpha=0.05, error_variance=error), cs.pc(corrected, alpha=0.05)
            rejected.append([fit.graph.is_adjacent("A", "C") for fit in fits])
        yield [error, *(f"{share:.1%}" for share in np.mean(rejected, axis=0))]


def compare_fci_under_error() -> Iterator[list[object]]:
    """Mean adjacency errors on the default block model, with two hidden confounders, η² = 0.25 and n = 20,000."""
    trials = (cs.Trial(cs.Scenario(hidden=2, n=20_000, seed=seed)) for seed in SEEDS)
    errors = [[t.score(t.run(method).graph).adjacency_errors for method in ("fci", "frugal_fci")] for t in trials]
    plain, frugal = np.mean(errors, axis=0)
    yield [plain, frugal, frugal / plain]


if __name__ == "__main__":
    print_table(["In-degree", "n", "pc", 'pc, "first"', "andrey.pc", "fci", "andrey.fci"], compare_with_andrey())
    print_table(["η²", "Calibrated test", "Fisher's z"], measure_rejection_rates())
    print_table(["fci", "frugal_fci", "Ratio"], compare_fci_under_error())
