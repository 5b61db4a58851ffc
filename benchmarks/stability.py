"""How often the edges that are drawn as stable are right, with both their marks."""

from collections.abc import Iterable
from itertools import product

import pandas as pd

import causalsim as cs
from benchmarks.families import build_narrow_model, build_wide_model, draw_wide_sample
from benchmarks.timing import print_table
from causalsim.discovery.edge_stability import STABILITY_REPEATS, STABILITY_THRESHOLD

METHODS = ("hidden_search", "frugal_search")
SELECTION_FAMILIES, REPORT_FAMILIES = ("inner", "random"), ("roots", "hubs", "factors")
SELECTION_SEEDS, REPORT_SEEDS = range(7000, 7008), range(8000, 8012)


def measure_edges(method: str, family: str, seed: int) -> pd.DataFrame:
    """Return one row for each edge found in one data set. `seed` also selects the error and the form of data."""
    model = (build_narrow_model if family in ("roots", "inner") else build_wide_model)(family, seed)
    if cs.METHODS[method].returns_pag:
        truth = cs.to_pag(model.dag, hidden=model.hidden)
    else:  # The method assumes that nothing is hidden.
        model = model.reveal()
        truth = cs.to_cpdag(model.dag)
    rows, is_covariance = draw_wide_sample(model, 0.15 * (seed % 2), seed), seed % 4 >= 2
    data = cs.Covariance(rows.cov(), len(rows)) if is_covariance else rows
    fit = cs.discover(data, method)
    stability = cs.bootstrap(data, method, repeats=STABILITY_REPEATS, **fit.settings).assess_stability(fit.graph)
    edges = pd.DataFrame(
        [
            (shares.edge, min(shares), truth.is_adjacent(*edge.pair), edge in truth.edges)
            for edge, shares in stability.frequencies.items()
        ],
        columns=["frequency", "stability", "is_adjacent", "is_right"],
    )
    return edges.assign(method=method, family=family, seed=seed, is_covariance=is_covariance)


def measure_families(families: Iterable[str], seeds: Iterable[int]) -> pd.DataFrame:
    return pd.concat([measure_edges(*case) for case in product(METHODS, families, seeds)], ignore_index=True)


def format_shares(edges: pd.DataFrame, threshold: float) -> list[str]:
    """Return the share of `edges` that are stable, and the shares of the stable and of the others that are right."""
    is_stable = edges.stability >= threshold
    return [f"{flags.mean():.1%}" for flags in (is_stable, edges.is_right[is_stable], edges.is_right[~is_stable])]


def print_thresholds(edges: pd.DataFrame) -> None:
    print_table(
        ["Method", "Resamples that agree", "Stable", "Right if stable", "Right if not"],
        (
            [cs.METHODS[method].label, f"≥ {count}", *format_shares(group, count / STABILITY_REPEATS)]
            for method, group in edges.groupby("method", sort=False)
            for count in range(STABILITY_REPEATS - 3, STABILITY_REPEATS + 1)
        ),
    )


def print_report(edges: pd.DataFrame) -> None:
    rows = []
    for method, group in edges.groupby("method", sort=False):
        subsets = dict(list(group.groupby("family", sort=False)))
        subsets |= {"From rows": group[~group.is_covariance], "From a covariance": group[group.is_covariance]}
        for name, subset in (subsets | {"All": group}).items():
            shares = format_shares(subset, STABILITY_THRESHOLD)
            adjacent_share = subset.is_adjacent[subset.frequency >= STABILITY_THRESHOLD].mean()
            label, right_share = cs.METHODS[method].label, subset.is_right.mean()
            rows.append([label, name, len(subset), f"{right_share:.1%}", *shares, f"{adjacent_share:.1%}"])
    header = ["Method", "Data", "Edges", "Right", "Stable", "Right if stable", "Right if not", "Adjacent if solid"]
    print_table(header, rows)


if __name__ == "__main__":
    print_thresholds(measure_families(SELECTION_FAMILIES, SELECTION_SEEDS))
    report_edges = measure_families(REPORT_FAMILIES, REPORT_SEEDS)
    print_thresholds(report_edges)
    print_report(report_edges)
