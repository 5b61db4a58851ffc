"""Hidden search: distance to the true PAG beside Tetrad's and our other methods', the error's estimate, and time."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import causalsim as cs
from benchmarks.families import NETWORKS, build_narrow_model, build_wide_model, draw_wide_sample
from benchmarks.timing import measure_seconds, print_table

type Case = tuple[cs.Model, pd.DataFrame]

DATA_DIRECTORY = Path(__file__).parents[1] / "tests/data"
SEEDS, NARROW_SEEDS = range(7000, 7020), range(7000, 7060)
OTHER_METHODS = ("fci", "frugal_fci", "frugal_search")
# The correlations of Holzinger and Swineford's (1939) nine tests on 301 pupils, as lavaan distributes them.
HOLZINGER_SWINEFORD = """
.297 .441 .340 .373 .153 .159 .293 .139 .077 .733 .357 .193 .198 .704 .720 .067 -.076 .072 .174 .102 .121
.224 .092 .186 .107 .139 .150 .487 .390 .206 .329 .208 .227 .214 .341 .449"""


def compute_pag_shd(model: cs.Model, graph: cs.Graph) -> int:
    """Return the SHD to the true PAG. `compare` converts a CPDAG to a PAG."""
    return cs.compare(cs.to_pag(model.dag, model.hidden), graph).shd


def compare_with_tetrad(
    file_name: str, draw_case: Callable[[str, float, int], Case | None], seeds: range = SEEDS
) -> Iterator[list[object]]:
    """Yield a row for each family and error. Fresh draws are set against Tetrad's mean on the stored cases."""
    cases, ratios = pd.DataFrame(json.loads((DATA_DIRECTORY / file_name).read_text())), []
    for (family, error), cell in cases.groupby(["family", "error_variance"], sort=False):
        tetrad, stored, fresh = pd.DataFrame(cell.tetrad_shd.tolist()).mean().min(), [], []
        for case in cell.itertuples():
            fit = cs.hidden_search(cs.Covariance(pd.DataFrame(case.covariance, case.names, case.names), case.n))
            truth = cs.Graph(cs.Graph.parse("; ".join(case.pag)).edges, case.names, type="pag")
            stored.append(cs.compare(truth, fit.graph).shd)
        for model, data in filter(None, (draw_case(family, error, seed) for seed in seeds)):
            fresh.append(compute_pag_shd(model, cs.hidden_search(data).graph))
        means = np.array([np.mean(stored), np.mean(fresh or np.nan)])
        ratios.append(means / tetrad)
        yield [family, error, tetrad, *means, *ratios[-1]]
    yield ["Mean", "", "", "", "", *np.mean(ratios, axis=0)]


def draw_narrow_case(family: str, error: float, seed: int) -> Case:
    model = build_narrow_model(family, seed)
    return model, model.sample(2000, error_variance=error, seed=seed)


def draw_wide_case(family: str, error: float, seed: int) -> Case | None:
    """The published networks are not distributed with causalsim, so they need a path in `CAUSALSIM_NETWORKS`."""
    path = os.environ.get("CAUSALSIM_NETWORKS")
    if family in NETWORKS and not path:
        return None
    model = build_wide_model(family, seed, Path(path or ""))
    return model, draw_wide_sample(model, error, seed)


def measure_holzinger_swineford() -> Iterator[list[object]]:
    correlation, names = np.eye(9) / 2, [f"x{number}" for number in range(1, 10)]
    correlation[np.tril_indices(9, -1)] = HOLZINGER_SWINEFORD.split()
    fit = cs.hidden_search(cs.Covariance(pd.DataFrame(correlation + correlation.T, names, names), 301))
    dag = fit.model.dag
    yield from ([name, " ".join(dag.parents(name)), " ".join(dag.children(name))] for name in dag.nodes)
    yield [fit.error_summary, "", ""]


def measure_other_settings() -> Iterator[list[object]]:
    def build_mixed_model(seed: int, **changes: Any) -> cs.Model:
        return build_narrow_model(("roots", "inner")[seed % 2], seed, **changes)

    def build_block_model(seed: int) -> cs.Model:
        return cs.Scenario(seed=seed, hidden=2).model()

    unequal = np.random.default_rng(0).uniform(0.05, 0.8, 20)
    settings: list[tuple[str, Callable[[int], cs.Model], int, float | np.ndarray]] = [
        ("Blocks, two hidden, no error", build_block_model, 2000, 0.0),
        ("Blocks, two hidden", build_block_model, 2000, 0.25),
        ("Nothing hidden, no error", lambda seed: cs.indegree_model(20, 2, seed=seed), 2000, 0.0),
        ("Nothing hidden", lambda seed: cs.indegree_model(20, 2, seed=seed), 2000, 0.25),
        ("Nothing hidden, blocks", lambda seed: cs.block_model(seed=seed), 2000, 0.25),
        ("Weights of 0.1 to 0.5", partial(build_mixed_model, weights=cs.Uniform(0.1, 0.5)), 2000, 0.25),
        ("300 rows", build_mixed_model, 300, 0.25),
        ("Skewed noise", lambda seed: replace(build_mixed_model(seed), noise="exponential"), 2000, 0.25),
        ("Errors of 0.05 to 0.8", build_mixed_model, 2000, unequal),
        ("Up to four parents", partial(build_mixed_model, parents=4), 2000, 0.25),
    ]
    for label, build_model, n, error in settings:
        rows = []
        for seed in SEEDS:
            model = build_model(seed)
            data = model.sample(n, error_variance=error, seed=seed)
            fit = cs.hidden_search(data)
            graphs = [
                cs.Graph([], model.observed),
                *(cs.discover(data, name).graph for name in OTHER_METHODS),
                fit.graph,
            ]
            rows.append([*(compute_pag_shd(model, graph) for graph in graphs), bool(fit.model.hidden)])
        *means, hidden_rate = np.mean(rows, axis=0)
        yield [label, *means, f"{hidden_rate:.0%}"]


def measure_sachs() -> Iterator[list[object]]:
    for name in ("sachs", "sachs_all"):
        dataset = cs.load_dataset(name)
        assert dataset.network is not None
        graphs = [
            cs.discover(np.log(dataset.data), each, error_model="share").graph
            for each in (*OTHER_METHODS, "hidden_search")
        ]
        truth, *pairs = ({frozenset(edge.pair) for edge in graph.edges} for graph in (dataset.network, *graphs))
        yield [len(dataset.data), *(2 * len(truth & each) / (len(truth) + len(each)) for each in pairs)]


def measure_speed() -> Iterator[list[object]]:
    for p, seeds in ((20, SEEDS[:5]), (50, SEEDS[:2]), (100, SEEDS[:1])):
        tables = [
            build_narrow_model(f, s, p).sample(2000, error_variance=0.25) for f in ("roots", "inner") for s in seeds
        ]
        ours, frugal = (
            [measure_seconds(partial(run, data)) for data in tables] for run in (cs.hidden_search, cs.frugal_search)
        )
        yield [p, len(tables), float(np.median(ours)), max(ours), float(np.median(ours) / np.median(frugal))]


TETRAD_COLUMNS = ["Family", "Error", "Tetrad", "Stored", "Fresh", "Stored ÷ Tetrad", "Fresh ÷ Tetrad"]
TABLES = {
    "narrow": (TETRAD_COLUMNS, partial(compare_with_tetrad, "hidden.json", draw_narrow_case, NARROW_SEEDS)),
    "wide": (TETRAD_COLUMNS, partial(compare_with_tetrad, "wide.json", draw_wide_case)),
    "factors": (["Node", "Parents", "Children"], measure_holzinger_swineford),
    "elsewhere": (
        ["Setting", "No edges", "FCI", "Frugal-FCI", "Frugal search", "Hidden search", "Has hidden causes"],
        measure_other_settings,
    ),
    "sachs": (["Rows", "FCI", "Frugal-FCI", "Frugal search", "Hidden search"], measure_sachs),
    "speed": (["Variables", "Data sets", "Median (s)", "Slowest (s)", "÷ frugal search"], measure_speed),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        print_table(TABLES[name][0], TABLES[name][1]())
