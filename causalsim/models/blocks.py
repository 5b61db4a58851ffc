"""Block-hierarchical DAGs (Sun et al. 2025, section 4): a macro DAG whose nodes hold micro DAGs.

Every possible edge has its own uniform draw and is present when that falls below the density. So a higher density
only adds edges, and a further block or node leaves the edges among the others alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby, islice
from operator import itemgetter
from string import ascii_uppercase
from typing import Unpack

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.errors import CausalSimError, check_count
from causalsim.graphs.graph import Graph
from causalsim.models import streams
from causalsim.models.model import EquationOptions, Model
from causalsim.models.parameters import broadcast_per_node

type BlockSize = int | range | tuple[int, int] | Sequence[int]
type Arc = tuple[int, int]


class TooManyConfoundersError(CausalSimError):
    """More confounders were requested than the blocks allow. `reachable` is the largest possible number."""

    def __init__(self, message: str, reachable: int = 0) -> None:
        super().__init__(message)
        self.reachable = reachable


class PerBlock(tuple[int, ...]):
    """One size for each block. Unlike a plain tuple of two, it never stands for a range."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(list(self))


def block_model(
    blocks: int = 4,
    block_size: BlockSize = 4,
    *,
    macro_density: float = 0.5,
    micro_density: float | Sequence[float] = 0.5,
    links: int = 1,
    confounders: int = 0,
    standardize: bool = True,
    seed: int = 0,
    **equations: Unpack[EquationOptions],
) -> Model:
    """Draw a block-hierarchical model (Sun et al. 2025, section 4).

    The blocks are A, B, ... and the nodes A1, A2, ... Names are independent of the causal order.

    Parameters
    ----------
    blocks
        The number of blocks.
    block_size
        The nodes per block: one number, a list with one for each block, or a range to draw from. The tuple `(3, 6)`
        includes both ends, like `range(3, 7)`.
    macro_density
        The probability of each possible edge between blocks.
    micro_density
        The probability of each possible edge inside a block: one number, or a list with one for each block.
    links
        The number of node pairs that each macro edge joins, or all pairs if there are fewer.
    confounders
        Edges are added until at least this many nodes have two or more children.
    standardize
        Whether to scale each node to variance 1, as `Model.standardized` does.
    seed
        The seed of the graph and the weights.
    **equations
        `weights`, `noise`, `noise_variance` and `mechanism`, as in `Model.from_dag`.

    Returns
    -------
    Model
        A model with no hidden nodes.

    Raises
    ------
    CausalSimError
        If a setting is out of range, or the blocks do not allow that many `confounders`.

    Examples
    --------
    >>> import causalsim as cs
    >>> dict(cs.block_model(blocks=2, block_size=[3, 2], confounders=1).blocks)
    {'A': ('A1', 'A2', 'A3'), 'B': ('B1', 'B2')}
    """
    dag, groups = generate_block_dag(blocks, block_size, macro_density, micro_density, links, confounders, seed)
    return Model.from_dag(dag, standardize=standardize, blocks=groups, seed=seed, **equations)


def generate_block_dag(
    blocks: int,
    block_size: BlockSize,
    macro_density: float,
    micro_density: float | Sequence[float],
    links: int,
    confounders: int,
    seed: int,
) -> tuple[Graph, dict[str, list[str]]]:
    """Return the DAG of `block_model` and the node names of each block."""
    labels, sizes = _build_block_labels(blocks), draw_block_sizes(block_size, blocks, seed)
    groups = {
        label: [f"{label}{index + 1}" for index in range(size)] for label, size in zip(labels, sizes, strict=True)
    }
    names = [name for group in groups.values() for name in group]
    keys = streams.hash_names(names)
    offsets = [0, *accumulate(sizes[:-1])]
    members = [range(offset, offset + size) for offset, size in zip(offsets, sizes, strict=True)]

    (macro_draws,) = _draw_edge_thresholds(streams.hash_names(labels), [len(labels)], seed, "macro")
    macro_edges = _list_arcs(macro_draws < _validate_densities("macro density", macro_density, ("",))[0])
    # How far the density would have to rise for each inner edge to appear: negative for those present.
    densities = _validate_densities("micro density", micro_density, labels)
    shortfalls = [
        draws - density
        for draws, density in zip(_draw_edge_thresholds(keys, sizes, seed, "micro"), densities, strict=True)
    ]
    edges = {
        (offset + a, offset + b)
        for offset, shortfall in zip(offsets, shortfalls, strict=True)
        for a, b in _list_arcs(shortfall < 0)
    }
    links = check_count("links", links, 1)
    limits.check_size("edges", len(edges) + sum(min(links, sizes[a] * sizes[b]) for a, b in macro_edges), limits.EDGES)
    edges.update(_draw_interblock_edges(macro_edges, members, keys, links, seed))
    edges |= _find_confounding_edges(
        edges, check_count("confounders", confounders), members, shortfalls, macro_edges, keys, seed
    )

    return Graph.build_unchecked([(names[a], names[b], "-->") for a, b in edges], names, "dag"), groups


def _build_block_labels(blocks: int) -> tuple[str, ...]:
    return tuple(map(_format_block_label, range(check_count("blocks", blocks, 1, limits.NODES))))


def _format_block_label(index: int) -> str:
    return (_format_block_label(index // 26 - 1) if index >= 26 else "") + ascii_uppercase[index % 26]


def validate_block_size(size: object) -> int | range | PerBlock:
    """Normalise `size` to one number, a range to draw from, or one size for each block. Idempotent."""
    if type(size) is tuple and len(size) == 2:
        low = check_count("The smallest block_size", size[0], 1)
        return range(low, check_count("The largest block_size", size[1], low, limits.NODES) + 1)
    if isinstance(size, range) and size:
        check_count("The smallest block_size", min(size[0], size[-1]), 1)
        check_count("The largest block_size", max(size[0], size[-1]), 1, limits.NODES)
        return size
    if isinstance(size, Mapping | pd.Series):
        raise CausalSimError("block_size takes a list in the order of the blocks, not a labelled series or a mapping.")
    if isinstance(size, str) or not isinstance(size, Iterable):
        return check_count("block_size", size, 1)
    return PerBlock(check_count("block_size", value, 1) for value in islice(size, limits.NODES + 1))


def draw_block_sizes(size: BlockSize, blocks: int, seed: int) -> list[int]:
    """Return the node count of each block, without drawing any edge."""
    labels, size = _build_block_labels(blocks), validate_block_size(size)
    if isinstance(size, range):
        sizes = [size[int(draw * len(size))] for draw in streams.draw_uniform(seed, "size", streams.hash_names(labels))]
    else:
        sizes = [size] * len(labels) if isinstance(size, int) else list(size)
    if len(sizes) != len(labels):
        raise CausalSimError(f"block_size lists {len(sizes)} sizes for {len(labels)} blocks.")
    limits.check_size("nodes", sum(sizes), limits.NODES)
    return sizes


def _validate_densities(label: str, density: float | Sequence[float], labels: tuple[str, ...]) -> list[float]:
    densities = list(broadcast_per_node(label, density, labels).values())
    if max(densities) > 1:
        raise CausalSimError(f"The {label} is a probability and must be at most 1, not {max(densities)}.")
    return densities


def _draw_edge_thresholds(keys: np.ndarray, sizes: list[int], seed: int, level: str) -> Iterator[np.ndarray]:
    """Yield, for each group in `sizes`, the density above which each [cause, effect] edge is present.

    An edge that contradicts the group's random causal order has the threshold infinity.
    """
    for size, same_size_groups in groupby(sizes):
        group, keys = keys[: (end := size * len(list(same_size_groups)))].reshape(-1, size, 1), keys[end:]
        rank = streams.draw_uniform(seed, f"{level} order", group)
        yield from np.where(rank < rank.mT, streams.draw_uniform(seed, f"{level} edge", group, group.mT), np.inf)


def _list_arcs(present: np.ndarray) -> list[Arc]:
    causes, effects = present.nonzero()
    limits.check_size("edges", len(causes), limits.EDGES)
    return list(zip(causes.tolist(), effects.tolist(), strict=True))


def _draw_interblock_edges(
    macro_edges: list[Arc], members: list[range], keys: np.ndarray, links: int, seed: int
) -> Iterator[Arc]:
    """Yield, for each macro edge, the `links` node pairs with the lowest draws. Makes one pass per source block."""
    for a, arcs in groupby(macro_edges, key=itemgetter(0)):
        causes, blocks = members[a], [members[b] for _, b in arcs]
        cause_keys, effect_keys = keys[causes.start : causes.stop, None], keys.take([*chain(*blocks)])
        draws, end = streams.draw_uniform(seed, "link", cause_keys, effect_keys), 0
        for targets in blocks:
            start, end = end, end + len(targets)
            for index in draws[:, start:end].argsort(None, "stable")[:links].tolist():
                yield causes[index // len(targets)], targets[index % len(targets)]


def _find_confounding_edges(
    edges: set[Arc],
    target_count: int,
    members: list[range],
    shortfalls: list[np.ndarray],
    macro_edges: list[Arc],
    keys: np.ndarray,
    seed: int,
) -> set[Arc]:
    """Return the edges that raise the number of confounders to `target_count`.

    They are the edges that a higher micro density would add next, so raising that density never removes one. Edges
    between blocks are used only after all edges within blocks.
    """
    child_counts = Counter(cause for cause, _ in edges)
    confounder_count = sum(count > 1 for count in child_counts.values())
    if confounder_count >= target_count:
        return set()
    downstream: list[list[int]] = [[] for _ in members]
    for a, b in macro_edges:
        downstream[a] += members[b]
    candidates = []
    for block_nodes, block_shortfalls, downstream_nodes in zip(members, shortfalls, downstream, strict=True):
        targets = [*block_nodes, *downstream_nodes]
        link_costs = 1 + streams.draw_uniform(seed, "link", keys[block_nodes, None], keys[downstream_nodes])
        for node, cost in zip(block_nodes, np.hstack([block_shortfalls, link_costs]), strict=True):
            if (missing_count := 2 - child_counts[node]) > 0:
                available = [
                    index
                    for index in cost.argsort()[:2].tolist()
                    if cost[index] < np.inf and (node, targets[index]) not in edges
                ]
                if len(available) >= missing_count:
                    candidates.append(
                        (
                            cost[available[missing_count - 1]],
                            [(node, targets[index]) for index in available[:missing_count]],
                        )
                    )
    if (reachable := confounder_count + len(candidates)) < target_count:
        message = f"These blocks and macro edges allow at most {reachable} confounders, not {target_count}."
        raise TooManyConfoundersError(message, reachable)
    return {edge for _, added in sorted(candidates)[: target_count - confounder_count] for edge in added}
