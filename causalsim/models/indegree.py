"""Random DAGs of bounded in-degree, the kind on which Shin et al. (2025) test their methods."""

from typing import Unpack

import numpy as np

from causalsim import limits
from causalsim.errors import check_count
from causalsim.graphs.graph import Graph, list_default_names
from causalsim.models import streams
from causalsim.models.model import EquationOptions, Model


def indegree_model(
    variables: int = 20,
    max_parents: int = 2,
    *,
    standardize: bool = False,
    seed: int = 0,
    **equations: Unpack[EquationOptions],
) -> Model:
    """Draw a model on a random DAG of bounded in-degree, as in Shin et al. (2025).

    In a random causal order, each node after the first has 1 to `max_parents` earlier nodes as parents.

    Parameters
    ----------
    variables
        The number of nodes, named X1, X2, ...
    max_parents
        The maximum in-degree.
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

    Examples
    --------
    >>> import causalsim as cs
    >>> len(cs.indegree_model(10, 1).dag.edges)
    9
    """
    names = list_default_names(check_count("variables", variables, 1, limits.NODES))
    keys = streams.hash_names(names)
    order = np.argsort(streams.draw_uniform(seed, "order", keys))
    parent_counts = 1 + (
        streams.draw_uniform(seed, "parents", keys) * check_count("max_parents", max_parents, 1, 100)
    ).astype(int)
    edges = [
        (names[order[parent_rank]], names[node])
        for index, node in enumerate(order)
        for parent_rank in np.argsort(streams.draw_uniform(seed, "edge", keys[[node]], keys[order[:index]]))[
            : parent_counts[node]
        ]
    ]
    return Model.from_dag(Graph(edges, names), standardize=standardize, seed=seed, **equations)
