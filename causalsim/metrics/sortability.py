"""Varsortability and R²-sortability (Reisach et al. 2021, 2023): how well a simple score reveals the causal order."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from causalsim.data.inputs import CovarianceMatrix, as_exact_covariance
from causalsim.data.summary import DataSummary, summarize_data
from causalsim.graphs.arguments import GraphLike, resolve_graph
from causalsim.models.weights import get_edge_indices


def varsortability(sigma: CovarianceMatrix, dag: GraphLike) -> float:
    """Compute the fraction of directed paths along which the variance increases (Reisach et al. 2021).

    Parameters
    ----------
    sigma
        A covariance matrix, such as `data.cov()`, or a `Covariance`.
    dag
        The true DAG, or a `Model` or `Diagram`. Nodes that `sigma` lacks are not scored.

    Returns
    -------
    float
        From 0 to 1, where 0.5 means that variances reveal nothing. NaN if there is no directed path.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> B"), standardize=False)
    >>> cs.varsortability(model.covariance(), model)
    1.0
    """
    summary = _summarize_sigma(sigma)
    return _compute_order_alignment(pd.Series(summary.variances, list(summary.names)), dag)


def r2_sortability(sigma: CovarianceMatrix, dag: GraphLike) -> float:
    """Compute the fraction of directed paths along which R² increases (Reisach et al. 2023).

    A variable's R² is the fraction of its variance that all the others explain, so rescaling does not change it.

    Parameters
    ----------
    sigma
        A covariance matrix, such as `data.cov()`, or a `Covariance`.
    dag
        The true DAG, or a `Model` or `Diagram`. Nodes that `sigma` lacks are not scored.

    Returns
    -------
    float
        From 0 to 1, where 0.5 means that R² reveals nothing. NaN if there is no directed path.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> C <-- B"))
    >>> cs.r2_sortability(model.covariance(), model)
    1.0
    """
    summary = _summarize_sigma(sigma)
    inflation = np.linalg.inv(summary.correlation).diagonal()
    return _compute_order_alignment(pd.Series(inflation, list(summary.names)), dag)


def _summarize_sigma(sigma: CovarianceMatrix) -> DataSummary:
    """Accept nearly collinear variables, since unstandardized models have them and only an order is read."""
    covariance = as_exact_covariance(sigma)
    return summarize_data(covariance, covariance.columns, tolerance=0)


def _compute_order_alignment(scores: pd.Series, source: GraphLike) -> float:
    """Return the fraction of paths along which `scores` rise. A pair counts once per path length, and a tie half."""
    dag = resolve_graph(source, argument="dag")
    dag.require_type("dag", purpose="Sortability")
    dag.get_mask(scores.index)
    log_scores = np.log(scores.reindex(list(dag.nodes)).to_numpy(dtype=float))
    adjacency = csr_array((np.ones(len(dag.edges), bool), tuple(get_edge_indices(dag))), shape=(len(log_scores),) * 2)
    reachable, increasing_count, path_count = adjacency, 0.0, 0
    while reachable.nnz:
        causes, effects = reachable.nonzero()
        increase = log_scores[effects] - log_scores[causes]
        increase = increase[~np.isnan(increase)]
        increasing_count += ((increase > 1e-9).sum() + (increase >= -1e-9).sum()) / 2
        path_count += len(increase)
        reachable = reachable @ adjacency
    return float(increasing_count / path_count) if path_count else np.nan
