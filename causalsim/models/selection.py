"""Selection bias: a row enters the sample only if each selected node exceeds its cutoff.

A selected node has no children, so it is a collider on every path through it. Truncation opens a collider just as
conditioning on its value does, so the kept rows have the conditional independencies of the DAG given those nodes.
"""

import math
from collections.abc import Callable, Collection, Mapping
from statistics import NormalDist

import numpy as np

from causalsim.errors import CausalSimError, check_number, format_list
from causalsim.graphs.graph import Graph, Names
from causalsim.models.sampling import StructuralModel, draw_sample

KEPT_SHARE, MIN_KEPT_SHARE, MAX_KEPT_SHARE = 0.5, 0.01, 0.99
_PILOT_ROWS = 40_000


def validate_selection(
    dag: Graph, selected: Names, share: float, binary: Collection[str]
) -> tuple[tuple[str, ...], float]:
    """Return the selected nodes in the graph's order, and the kept share, which is 1 if no node is selected."""
    names = dag.get_names(dag.get_mask(selected))
    for name in names:
        if name in binary:
            raise CausalSimError(
                f"{name} cannot be both binary and selected on, since no cutoff on 0 and 1 keeps a given share. "
                "Give it a continuous child and select that."
            )
        if children := dag.children(name):
            raise CausalSimError(
                f"A selected node can have no children in a model, but {name} causes {format_list(sorted(children))}. "
                f"To keep the rows where {name} is high, give it a new child and select that."
            )
    return names, check_number("The kept share", share, MIN_KEPT_SHARE, MAX_KEPT_SHARE) if names else 1.0


def compute_normal_tail(share: float) -> tuple[float, float]:
    """Return the cutoff and the variance of a standard normal truncated to its upper `share`."""
    cutoff = NormalDist().inv_cdf(1 - share)
    mean = NormalDist().pdf(cutoff) / share
    return cutoff, 1 - mean * (mean - cutoff)


def compute_selected_covariance(sigma: np.ndarray, selected: int, share: float) -> np.ndarray:
    """Return the Gaussian covariance given that `selected` is in its upper `share` (Pearson–Aitken formula)."""
    return sigma - np.outer(
        sigma[selected], sigma[selected] * (1 - compute_normal_tail(share)[1]) / sigma[selected, selected]
    )


def estimate_pilot_cutoffs(model: StructuralModel, selected: tuple[str, ...], share: float) -> np.ndarray:
    """Return the same quantile of each selected node, such that `share` of a pilot sample exceeds them all."""
    values = draw_sample(model, _PILOT_ROWS, dict.fromkeys(selected, 0.0), {}, 0, None)
    lowest_rank = values.argsort().argsort().min(axis=0)
    return np.sort(values)[:, int(np.quantile(lowest_rank, 1 - share))]


def draw_until_kept(
    model: StructuralModel,
    n: int,
    error_variances: Mapping[str, float],
    cutoffs: Mapping[str, float],
    share: float,
    seed: int,
    progress: Callable[[float], object] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the population sample up to its n-th kept row, as `draw_sample` lays it out, and the mask of kept rows."""
    row_count = math.ceil((1.05 * n + 4 * math.sqrt(n)) / share)
    while True:
        values = draw_sample(model, row_count, {**error_variances, **dict.fromkeys(cutoffs, 0.0)}, {}, seed, progress)
        is_kept = np.logical_and.reduce(list(cutoffs.values()) <= values[len(error_variances) :].T, axis=1)
        if len(kept_indices := np.flatnonzero(is_kept)) >= n:
            return values[: len(error_variances), : kept_indices[n - 1] + 1], is_kept[: kept_indices[n - 1] + 1]
        row_count += row_count // 2
