"""The true total effect in a model: exact if it is linear, and from a simulated experiment otherwise."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from causalsim.data.inputs import as_effect_query, as_variable
from causalsim.effects.estimators import (
    estimate_effect,
)
from causalsim.errors import check_count
from causalsim.graphs.graph import Names
from causalsim.graphs.separation import get_disjoint_masks
from causalsim.models import streams
from causalsim.models.model import Model
from causalsim.models.parameters import PerNode
from causalsim.stats.delta_method import Estimate
from causalsim.stats.dependence import compute_critical_z

EXPERIMENT_ROWS = 20_000


def total_effect(model: Model, treatment: str, outcome: str) -> float:
    """Compute the total causal effect in a linear model: the sum over directed paths of the products of their weights.

    Parameters
    ----------
    model
        A linear model.
    treatment, outcome
        The names of the two nodes.

    Returns
    -------
    float
        The change in the outcome when an intervention raises the treatment by one unit.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("X", "M"): 2.0, ("M", "Y"): 3.0, ("X", "Y"): -1.0}
    >>> cs.total_effect(cs.Model(cs.Graph(weights), weights), "X", "Y")
    5.0
    """
    treatment, outcome, _ = as_effect_query(treatment, outcome)
    model.require_linear("total effect")
    get_disjoint_masks(model.dag, treatment, outcome, ())
    effects = np.zeros(len(model.dag.nodes))
    for node, parents, weights in model.equations:
        effects[node] = 1 if node == model.dag.index[treatment] else weights @ effects[parents]
    return float(effects[model.dag.index[outcome]])


def experimental_effect(
    model: Model,
    treatment: str,
    outcome: str,
    *,
    n: int = EXPERIMENT_ROWS,
    seed: int = 0,
    progress: Callable[[float], object] = lambda share: None,
) -> Estimate:
    """Estimate an effect from a simulated randomized `experiment`.

    Parameters
    ----------
    model
        A linear or nonlinear model.
    treatment, outcome
        The names of the two nodes.
    n
        The sample size.
    seed
        The random seed.
    progress
        A callback that receives the completed fraction. An exception that it raises stops the work.

    Returns
    -------
    Estimate
        The slope with its 95% confidence interval. It estimates the total effect in a linear model, and an average
        slope in a nonlinear one. For a binary treatment it is the average treatment effect: the mean difference
        between the outcomes of the same `n` rows under do(treatment = 1) and under do(treatment = 0).

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("X", "Y"): 2.0, ("U", "X"): 1.0, ("U", "Y"): 1.0}
    >>> round(cs.experimental_effect(cs.Model(cs.Graph(weights), weights), "X", "Y").slope, 1)
    2.0
    """
    treatment, outcome, _ = as_effect_query(treatment, outcome)
    if treatment not in model.binary:
        data = experiment(model, treatment, n, columns=[treatment, outcome], seed=seed, progress=progress)
        return estimate_effect(data, treatment, outcome)
    n, outcome_model = check_count("n", n, 2), _hide_all_except(model.population(), [outcome])
    untreated, treated = (
        outcome_model.sample(n, do={treatment: value}, seed=seed, progress=progress)[outcome] for value in (0, 1)
    )
    differences = (treated - untreated).to_numpy()
    mean, margin = float(differences.mean()), compute_critical_z(0.05) * float(differences.std(ddof=1)) / n**0.5
    return Estimate(mean, mean - margin, mean + margin)


def compute_true_effect(
    model: Model, treatment: str, outcome: str, progress: Callable[[float], object] = lambda share: None
) -> float:
    """Return the `total_effect` in a linear model, and the `experimental_effect` in any other."""
    if model.is_linear:
        return total_effect(model, treatment, outcome)
    return experimental_effect(model, treatment, outcome, progress=progress).slope


def experiment(
    model: Model,
    treatment: str,
    n: int,
    *,
    columns: Names | None = None,
    error_variance: PerNode = 0.0,
    seed: int = 0,
    progress: Callable[[float], object] = lambda share: None,
) -> pd.DataFrame:
    """Sample under the intervention do(treatment = x), where x is a random permutation of its natural values.

    Parameters
    ----------
    model
        The model to intervene on. Its selection is ignored, so every row is kept.
    treatment
        The name of the randomized node.
    n
        The sample size.
    columns
        The nodes to return, by default all that are observed.
    error_variance
        The variance of the measurement error, for all nodes or by node.
    seed
        The random seed.
    progress
        A callback that receives the completed fraction. An exception that it raises stops the work.

    Returns
    -------
    DataFrame
        The interventional sample.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("U --> X --> Y; U --> Y"))
    >>> data = cs.experiment(model, "X", 5000)
    >>> bool(abs(data.X.corr(data.U)) < 0.05)
    True
    """
    model, treatment = model.population(), as_variable("treatment", treatment)
    natural_values = sample_columns(model, [treatment], n, seed=seed, progress=lambda share: progress(0.0))[treatment]
    assigned = streams.create_rng(seed, "assignment").permutation(natural_values.to_numpy())
    restricted_model = model if columns is None else _hide_all_except(model, columns)
    errors = model.get_error_variances(error_variance)
    return restricted_model.sample(n, error_variance=errors, do={treatment: assigned}, seed=seed, progress=progress)


def sample_columns(
    model: Model,
    names: Names,
    n: int,
    *,
    error_variance: PerNode = 0.0,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
) -> pd.DataFrame:
    """Return the columns `names` of `model.sample`, without the time and memory that the other columns take."""
    errors = model.get_error_variances(error_variance)
    return _hide_all_except(model, names).sample(n, error_variance=errors, seed=seed, progress=progress)


def sample_dropped_columns(
    model: Model, names: Names, n: int, *, error_variance: PerNode = 0.0, seed: int = 0
) -> pd.DataFrame:
    """Return the columns `names` of `model.dropped`."""
    return _hide_all_except(model, names).dropped(
        n, error_variance=model.get_error_variances(error_variance), seed=seed
    )


def _hide_all_except(model: Model, names: Names) -> Model:
    observed = set(model.dag.get_names(model.dag.get_mask(names)))
    return model.reveal().hide([name for name in model.dag.nodes if name not in observed])
