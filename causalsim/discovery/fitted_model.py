"""The linear model behind a `Fit`, in the data's units."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from causalsim import limits
from causalsim.data.summary import DataSummary
from causalsim.graphs.canonical import canonical_dag, iter_unused_names
from causalsim.graphs.graph import Graph
from causalsim.models.model import Model
from causalsim.sem.fit import GraphFit


class FittedModel(NamedTuple):
    """A model, and the variance of each observed variable's measurement error."""

    model: Model
    errors: frozendict[str, float]


def fit_model(graph: Graph, data: DataSummary, errors: np.ndarray) -> FittedModel:
    """Fit a DAG or MAG under the error shares `errors`, with one hidden cause for each `<->`."""
    limits.check_size("edges to fit a model to", len(graph.edges), limits.LIKELIHOOD_EDGES)
    limits.check_size("variables to fit a model to", len(errors), limits.LIKELIHOOD_VARIABLES)
    dag, hidden = canonical_dag(graph)
    # The model is one of many that fit, so any local maximum will do.
    weights, omega, _ = GraphFit(dag, data, hidden=hidden, errors=errors, max_starts=1).equations
    block = np.ix_(*[[dag.index[name] for name in (*data.names, *hidden)]] * 2)
    return as_model(weights[block], omega[block], errors, data)


def as_model(weights: np.ndarray, omega: np.ndarray, errors: np.ndarray, data: DataSummary) -> FittedModel:
    """Convert a standardized model to the data's units. Hidden nodes, one more for each `<->`, are H1, H2, …"""
    p, effects = len(data.names), np.linalg.inv(np.eye(len(weights)) - weights)
    kept = np.flatnonzero((np.arange(len(effects)) < p) | weights.any(axis=0))
    std = np.sqrt(((effects @ omega) * effects).sum(axis=1))
    scale = np.concatenate([np.sqrt(data.variances), 1 / std[kept[p:]]])
    weights = weights[np.ix_(kept, kept)] * scale[:, None] / scale
    loadings, noise = _factor_pairwise_confounders(omega[np.ix_(kept, kept)])
    hidden = list(islice(iter_unused_names("H", data.names), len(kept) - p + len(loadings.T)))
    names: Sequence[str] = [*data.names, *hidden]
    weights = np.hstack([weights, loadings * scale[:, None]])
    coefficients = {(names[tail], names[head]): float(weights[head, tail]) for head, tail in np.argwhere(weights)}
    variances = dict.fromkeys(names, 1.0) | dict(zip(names, (noise * scale**2).tolist(), strict=False))
    errors = np.maximum(errors - data.recording_error_shares, 0)
    error_variances = dict(zip(data.names, (errors * data.variances).tolist(), strict=True))
    model = Model(Graph(list(coefficients), [*data.columns, *hidden]), coefficients, variances, hidden=hidden)
    return FittedModel(model, frozendict({name: error_variances[name] for name in data.columns}))


def _factor_pairwise_confounders(omega: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return L, with a column for each bidirected edge, and noise variances d > 0 such that Ω = L Lᵀ + diag(d)."""
    pairs = np.argwhere(np.triu(omega, 1))
    # Scaled by these, Ω is diagonally dominant, so that each pair can take its share.
    scaling = np.linalg.solve(2 * np.diag(omega.diagonal()) - np.abs(omega), np.sqrt(omega.diagonal()))
    loadings = np.zeros((len(omega), len(pairs)))
    for position, (a, b) in enumerate(pairs):
        loadings[a, position] = math.sqrt(abs(omega[a, b]) * scaling[b] / scaling[a])
        loadings[b, position] = omega[a, b] / loadings[a, position]
    return loadings, np.sqrt(omega.diagonal()) / scaling
