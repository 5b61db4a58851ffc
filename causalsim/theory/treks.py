"""The trek rule (Wright 1921): a covariance is the sum over treks of the top's noise variance times the weights."""

import heapq
import math
from itertools import pairwise
from typing import NamedTuple

from causalsim.errors import check_count
from causalsim.graphs.arguments import check_node_name
from causalsim.graphs.traversal import Path
from causalsim.models.diagram import Diagram, resolve_model
from causalsim.models.model import Model

# The product of a directed path's weights, and its nodes.
type WeightedPath = tuple[float, tuple[str, ...]]


class Trek(NamedTuple):
    """Two directed paths from one `top`, which may overlap. `factors` are its noise variance and their weights."""

    top: str
    path: Path
    factors: tuple[float, ...]

    @property
    def value(self) -> float:
        return math.prod(self.factors)


class Treks(NamedTuple):
    """The `largest` of `total` treks. Their values and the `remainder` add up to the `covariance`."""

    largest: tuple[Trek, ...]
    total: int
    remainder: float
    covariance: float


def treks(model: Model | Diagram, a: str, b: str, *, limit: int = 10) -> Treks:
    """Decompose the covariance of two nodes into treks, and return those of largest magnitude.

    The time is O(edges × `limit`), whatever the number of treks.

    Parameters
    ----------
    model
        A linear `Model` without selection, or a `Diagram` of a DAG that states every weight. A noise variance that the
        diagram omits is 1.
    a, b
        The names of two nodes, which may be hidden. The same name twice decomposes a variance.
    limit
        The maximum number of treks to return.

    Returns
    -------
    Treks
        The `largest` treks, the `total` number, the `remainder` that the others contribute, and the `covariance`.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("U", "X"): 2.0, ("U", "Y"): 3.0, ("X", "Y"): 0.5}
    >>> [(str(trek.path), trek.value) for trek in cs.treks(cs.Model(cs.Graph(weights), weights), "X", "Y").largest]
    [('X <-- U --> Y', 6.0), ('X <-- U --> X --> Y', 2.0), ('X --> Y', 0.5)]
    """
    model = resolve_model(model)
    model.require_linear("trek rule")
    model.require_unselected("trek rule")
    model.dag.get_mask([check_node_name("a", a), check_node_name("b", b)])
    limit = check_count("limit", limit, 1, 1000)
    left, right = _find_directed_paths(model, a, limit), _find_directed_paths(model, b, limit)
    tops = [top for top in left if top in right]
    candidates = (
        (abs(model.noise_variance[top] * left_product * right_product), top, left_nodes, right_nodes)
        for top in tops
        for rank, (left_product, left_nodes) in enumerate(left[top][0])
        for right_product, right_nodes in right[top][0][: limit // (rank + 1)]
    )
    largest = []
    for _, top, left_nodes, right_nodes in heapq.nlargest(limit, candidates):
        path = Path(
            (*left_nodes[::-1], *right_nodes[1:]), ("<--",) * (len(left_nodes) - 1) + ("-->",) * (len(right_nodes) - 1)
        )
        weights = [model.coefficients[edge] for side in (left_nodes, right_nodes) for edge in pairwise(side)]
        largest.append(Trek(top, path, (model.noise_variance[top], *weights)))
    total = sum(left[top][1] * right[top][1] for top in tops)
    covariance = math.fsum(model.noise_variance[top] * left[top][2] * right[top][2] for top in tops)
    remainder = covariance - math.fsum(trek.value for trek in largest) if total > limit else 0.0
    return Treks(tuple(largest), total, remainder, covariance)


def _find_directed_paths(model: Model, end: str, limit: int) -> dict[str, tuple[list[WeightedPath], int, float]]:
    """Map `end` and each ancestor to its `limit` largest directed paths to `end`, its path count and total effect."""
    summaries: dict[str, tuple[list[WeightedPath], int, float]] = {end: ([(1.0, (end,))], 1, 1.0)}
    for name in reversed(model.dag.topological_order()):
        child_summaries = [
            (model.coefficients[name, child], summaries[child])
            for child in model.dag.children(name)
            if child in summaries
        ]
        if child_summaries:
            paths = ((weight * value, nodes) for weight, (largest, _, _) in child_summaries for value, nodes in largest)
            largest = [
                (value, (name, *nodes)) for value, nodes in heapq.nlargest(limit, paths, key=lambda path: abs(path[0]))
            ]
            summaries[name] = (
                largest,
                sum(summary[1] for _, summary in child_summaries),
                sum(weight * summary[2] for weight, summary in child_summaries),
            )
    return summaries
