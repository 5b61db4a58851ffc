"""Discovery and `check_graph` on ordinal, binary, skewed and incomplete columns. Name sections to run only those.

The selection of a reading was tuned on seeds below 100.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

import causalsim as cs
from benchmarks.column_kinds import KINDS, MISSING_SHARE, draw_table
from benchmarks.timing import measure_cpu_seconds, print_table
from causalsim.data.readings import TableReadings
from causalsim.data.summary import summarize_data

SEEDS, PEER_SEEDS = range(5000, 5400), range(5000, 5020)
SIZE_SEEDS, POWER_SEEDS = range(6000, 6200), range(7000, 7040)

type Search = Callable[[pd.DataFrame], cs.Graph]


def run_method(method: str, table: pd.DataFrame) -> cs.Graph:
    return cs.discover(table, method).graph


def run_on_complete_rows(table: pd.DataFrame) -> cs.Graph:
    return cs.frugal_search(table.dropna(), reading="recorded").graph


def run_missing_value_pc(table: pd.DataFrame) -> cs.Graph:
    """PC with test-wise deletion, which is causal-learn's method for values that are missing completely at random."""
    from causallearn.search.ConstraintBased.PC import pc

    marks = pc(table.to_numpy(), 0.01, "mv_fisherz", show_progress=False).G.graph
    return _to_graph(marks == -1, table)


def run_mixpc(table: pd.DataFrame) -> cs.Graph:
    """PC on polychoric and polyserial correlations. It takes only complete rows."""
    from mixpc import PC, correlations, independence_tests

    # mixpc estimates a pair's correlation again in every test, which takes minutes.
    estimates: dict[frozenset[bytes], float] = {}

    def estimate_once(x: np.ndarray, y: np.ndarray, **options: float) -> float:
        if (key := frozenset([x.tobytes(), y.tobytes()])) not in estimates:
            estimates[key] = correlations.pairwise_latent_correlation(x, y, **options)
        return estimates[key]

    search, rows = PC(alpha=0.01), table.dropna()
    with patch.object(independence_tests, "pairwise_latent_correlation", estimate_once):
        search.learn_graph({name: rows[[name]].to_numpy() for name in rows}, v_structure_rule="majority")
    return _to_graph(search.adjacency_matrix.loc[table.columns, table.columns].to_numpy() != 0, table)


def _to_graph(has_tail: np.ndarray, table: pd.DataFrame) -> cs.Graph:
    names, pairs = list(table.columns), np.argwhere(has_tail)
    edges = [(names[a], names[b], "---" if has_tail[b, a] else "-->") for a, b in pairs if a < b or not has_tail[b, a]]
    return cs.Graph(edges, names)


def compute_mean_shd(search: Search, kind: str, seeds: range) -> float:
    distances = []
    for seed in seeds:
        dag, table = draw_table(kind, seed)
        graph = search(table)
        distances.append(cs.compare(cs.to_pag(dag) if graph.type == "pag" else cs.to_cpdag(dag), graph).shd)
    return float(np.mean(distances))


def print_distances(searches: dict[str, Search], seeds: range) -> None:
    rows = ([kind, *(compute_mean_shd(search, kind, seeds) for search in searches.values())] for kind in KINDS)
    print_table([f"SHD, {len(seeds)} seeds", *searches], rows)


def print_accuracy() -> None:
    searches = {cs.METHODS[name].label: partial(run_method, name) for name in ("frugal_search", "pc", "fci")}
    print_distances(searches, SEEDS)
    on_half = compute_mean_shd(lambda table: run_method("frugal_search", table[::2]), "clean", SEEDS)
    print(f"Frugal search on half of the clean rows: {on_half:.2f}")


def print_peers() -> None:
    warnings.simplefilter("ignore")
    searches = {cs.METHODS[name].label: partial(run_method, name) for name in ("hidden_search", "pc")}
    peers = {"causal-learn": run_missing_value_pc, "mixpc": run_mixpc}
    print_distances({**searches, **peers, "Frugal search, complete rows as recorded": run_on_complete_rows}, PEER_SEEDS)


def is_rejected(kind: str, seed: int, *, drops_edge: bool) -> bool:
    dag, table = draw_table(kind, seed)
    edges = sorted(dag.edges)
    if drops_edge:
        del edges[np.random.default_rng(seed).integers(len(edges))]
    return cs.check_graph(cs.Graph(edges, dag.nodes), table).verdict == "rejected"


def print_checks() -> None:
    def compute_percentage(kind: str, seeds: range, drops_edge: bool) -> float:
        return 100 * float(np.mean([is_rejected(kind, seed, drops_edge=drops_edge) for seed in seeds]))

    rows = (
        [kind, compute_percentage(kind, SIZE_SEEDS, False), compute_percentage(kind, POWER_SEEDS, True)]
        for kind in KINDS
    )
    print_table(["Rejected, %", "The true graph", "With one edge removed"], rows)


def print_times() -> None:
    def draw_items(p: int, n: int) -> pd.DataFrame:
        return draw_table("five-point", 5000, p, n)[1].mask(np.random.default_rng(0).random((n, p)) < MISSING_SHARE)

    tables = draw_table("clean", 5000, 25, 3000)[1], draw_items(25, 3000)
    rows = (
        [name, *(measure_cpu_seconds(partial(cs.discover, table, name), 2) for table in tables)]
        for name in ("pc", "frugal_pc", "frugal_search")
    )
    print_table(["Seconds, 25 × 3,000", "Clean", "Five-point and missing"], rows)
    sizes = [(100, 10_000), (100, 100_000)]
    rows = ([f"{p} × {n:,}", measure_cpu_seconds(partial(cs.pc, draw_items(p, n)), 1)] for p, n in sizes)
    print_table(["Five-point and missing", "Seconds for PC"], rows)
    clean = draw_table("clean", 5000, 20, 2000)[1]
    calls = partial(cs.pc, clean), lambda: TableReadings(clean).summarize(), partial(summarize_data, clean)
    total, screened, plain = (1e3 * measure_cpu_seconds(call, 200) for call in calls)
    print_table(["Clean, 20 × 2,000", "Milliseconds"], [["PC", total], ["Its screen of the columns", screened - plain]])


SECTIONS = {"accuracy": print_accuracy, "peers": print_peers, "checks": print_checks, "times": print_times}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
