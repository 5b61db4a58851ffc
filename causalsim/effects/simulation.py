"""The estimates of each identification strategy on samples that are simulated from a model."""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.data.inputs import as_effect_query
from causalsim.effects.error_correction import Reliabilities
from causalsim.effects.estimators import (
    IRRELEVANT_INSTRUMENT,
    RESULT_COLUMNS,
    Estimator,
    build_result_row,
    estimate_with_strategy,
    get_required_columns,
    select_best_per_name,
)
from causalsim.effects.regressions import compute_interval_width
from causalsim.effects.sensitivity import Confounder, Sensitivity, locate_confounder, sensitivity
from causalsim.effects.strategies import IdentificationStrategy, find_strategies
from causalsim.effects.true_effects import compute_true_effect, sample_columns
from causalsim.errors import CausalSimError, as_tuple
from causalsim.graphs.adjustment import find_adjustment_set
from causalsim.graphs.graph import Graph, Names
from causalsim.graphs.roles import Roles
from causalsim.graphs.separation import is_separated
from causalsim.models.model import Model
from causalsim.models.parameters import PerNode
from causalsim.stats.delta_method import ConfidenceSet, Estimate

_LEADING_COLUMNS = ("way", "with_error", "instrument", "given", "valid", "exact", *Estimate._fields)
_TABLE_COLUMNS = list(dict.fromkeys([*_LEADING_COLUMNS, *RESULT_COLUMNS, "corrected"]))
_NO_ESTIMATE = IRRELEVANT_INSTRUMENT, np.nan


class EffectReport(NamedTuple):
    """The result of `build_effect_report`.

    `effect` is exact in a linear model, and an `experimental_effect` otherwise. `data` holds the treatment and outcome
    of the sample with measurement error. `table` has one row for each of `strategies` without error, then with it, then
    any corrected ones. `uninformative` holds those of the `strategies` whose instrument or proxy is
    irrelevant under the model's weights.
    """

    effect: float
    table: pd.DataFrame
    data: pd.DataFrame
    strategies: tuple[IdentificationStrategy, ...]
    uninformative: tuple[IdentificationStrategy, ...]


def effect_table(
    model: Model,
    treatment: str,
    outcome: str,
    given: Names = (),
    *,
    n: int = 5000,
    error_variance: PerNode = 0.25,
    correct: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Apply each identification strategy to a simulated sample, without measurement error and then with it.

    The strategies are no adjustment, the set `given` and, where they exist, the minimal and the optimal adjustment set,
    a front door, the instruments, the most precise pair of proxies, or else a fit of the whole graph.

    Parameters
    ----------
    model
        The true model, with its hidden and selected nodes.
    treatment, outcome
        The names of the two nodes.
    given
        An adjustment set of your own.
    n
        The sample size.
    error_variance
        The variance of the measurement error in the second sample, for all nodes or by node.
    correct
        Whether to add rows, marked `corrected`, that correct the second sample for its true reliabilities.
    seed
        The random seed.

    Returns
    -------
    DataFrame
        The columns of `recover_effect`, with `with_error`, `instrument`, and `exact`: the large-sample limit, or NaN if
        the model has no exact covariance. A strategy without an estimate holds NaN, as for an irrelevant instrument or
        a set that is too large for `n`.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("X", "Y"): 2.0, ("C", "X"): 1.0, ("C", "Y"): 1.0}
    >>> table = cs.effect_table(cs.Model(cs.Graph(weights), weights), "X", "Y").query("not with_error")
    >>> table.set_index("way").exact.round(2).to_dict()
    {'Naive': 2.5, 'Minimal set': 2.0, 'Optimal set': 2.0}
    """
    return build_effect_report(
        model, treatment, outcome, given, n=n, error_variance=error_variance, correct=correct, seed=seed
    ).table


def build_effect_report(
    model: Model,
    treatment: str,
    outcome: str,
    given: Names = (),
    *,
    n: int = 5000,
    error_variance: PerNode = 0.25,
    seed: int = 0,
    correct: bool = False,
    search: bool = True,
    limits: bool = True,
    progress: Callable[[float], object] = lambda share: None,
) -> EffectReport:
    """Return the `effect_table` with the true effect and the sample behind it.

    Without `search`, the table has only the naive regression and the set `given`, both as straight lines. Without
    `limits`, `exact` is NaN, which halves the work.
    """
    treatment, outcome, given = as_effect_query(treatment, outcome, given)
    dag, pair, unobserved = model.dag, (treatment, outcome), (*model.hidden, *model.selected)
    strategies, uninformative = select_model_strategies(model, *pair, given, search=search)
    progress(0.0)
    effect = compute_true_effect(model, *pair, progress=lambda share: progress(0.0))
    required_columns = {
        name for strategy in strategies for name in get_required_columns(dag, *pair, strategy, unobserved)
    } - set(unobserved)
    rows: list[tuple[object, ...]] = []
    # In a linear model the straight line is already right.
    estimator: Estimator = "flexible" if search and not model.is_linear else "linear"
    has_limit = limits and model.has_exact_covariance

    def report_progress(share: float = 0.0) -> None:
        progress(len(rows) / ((2 + correct) * len(strategies)))

    def estimate_strategy(
        data: pd.DataFrame, population: Covariance | None, reliability: Reliabilities, strategy: IdentificationStrategy
    ) -> tuple[ConfidenceSet, float]:
        report_progress()
        arguments = (*pair, strategy, unobserved, report_progress)
        estimate = estimate_with_strategy(dag, data, *arguments, reliability=reliability, estimator=estimator)
        if not population:
            return estimate, np.nan
        return estimate, estimate_with_strategy(dag, population, *arguments, reliability=reliability).slope

    variances = []
    for with_error, error in ((False, 0.0), (True, error_variance)):
        data = sample_columns(
            model, sorted(required_columns), n, error_variance=error, seed=seed, progress=report_progress
        )
        population = Covariance(model.covariance(error_variance=error), np.inf) if has_limit else None
        variances += [_compute_variances(model, data, error)] if correct else []
        for corrected in (False, True) if correct and with_error else (False,):
            names = variances[0] if corrected else ()
            reliability = {name: min(variances[0][name] / variances[1][name], 1.0) for name in names}
            # The minimal and the optimal set are often the same.
            get_estimate = cache(partial(estimate_strategy, data, population, reliability))
            for strategy in strategies:
                is_informative = strategy not in uninformative
                estimate, exact = get_estimate(strategy._replace(name="")) if is_informative else _NO_ESTIMATE
                instrument = ", ".join(strategy.through) if strategy.kind == "instrument" else ""
                row = dict(zip(RESULT_COLUMNS, build_result_row(strategy, estimate), strict=True))
                row.update(with_error=with_error, corrected=corrected, instrument=instrument, exact=exact)
                rows.append(tuple(row[column] for column in _TABLE_COLUMNS))
    table = pd.DataFrame(rows, columns=_TABLE_COLUMNS)
    return EffectReport(effect, table, data[list(pair)].copy(), strategies, uninformative)


def _compute_variances(model: Model, sample: pd.DataFrame, error_variance: PerNode) -> dict[str, float]:
    """Return the measured variance of each column of `sample`, which is exact if the model allows."""
    if not model.has_exact_covariance:
        return dict(zip(sample.columns.tolist(), sample.var().tolist(), strict=True))
    sigma = model.covariance(error_variance=error_variance)
    return dict(zip(model.observed, sigma.to_numpy().diagonal().tolist(), strict=True))


def select_model_strategies(
    model: Model, x: str, y: str, given: Names = (), *, search: bool = True
) -> tuple[tuple[IdentificationStrategy, ...], tuple[IdentificationStrategy, ...]]:
    """Return the most precise strategy of each kind under the model's weights, and those that are uninformative."""
    given = as_tuple(given)
    candidates = find_strategies(model.dag, x, y, given, hidden=model.hidden, selected=model.selected)
    strategies = list(islice(candidates, None if search else 1 + bool(given)))
    if not (ratio_strategies := [strategy for strategy in strategies if strategy.kind in ("instrument", "proxies")]):
        return tuple(strategies), ()
    # A linear model with the same weights is accurate enough to rank valid strategies.
    linear_model = model.population().linearized()
    widths = dict(zip(ratio_strategies, _compute_interval_widths(linear_model, x, y, ratio_strategies), strict=True))
    if not model.is_linear and np.inf in widths.values():
        # Paths that cancel in the linear model need not cancel in this one.
        nonzero_graph = Graph([edge for edge, weight in model.coefficients.items() if weight], model.dag.nodes)
        for strategy, generic_width in zip(
            ratio_strategies,
            _compute_interval_widths(Model.from_dag(nonzero_graph), x, y, ratio_strategies),
            strict=True,
        ):
            widths[strategy] = generic_width if widths[strategy] == np.inf else widths[strategy]
    selected = tuple(select_best_per_name(strategies, widths.__getitem__))
    return selected, tuple(strategy for strategy in selected if widths.get(strategy) == np.inf)


def _compute_interval_widths(model: Model, x: str, y: str, strategies: list[IdentificationStrategy]) -> list[float]:
    sigma = model.covariance()
    return [compute_interval_width(sigma, x, y, strategy) for strategy in strategies]


def simulate_sensitivity(
    model: Model,
    x: str,
    y: str,
    given: Names = (),
    *,
    n: int = 5000,
    error_variance: PerNode = 0.0,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
) -> tuple[Sensitivity, Confounder | None]:
    """Return the `sensitivity` of a simulated sample, and the true strength of any hidden confounders."""
    dag, given = model.dag, as_tuple(given)
    without_treatment, descendants = dag.without([x]), {*dag.descendants(x)}
    ancestors = {*without_treatment.ancestors([y, *given, *model.selected])} - descendants
    conditioned = [*given, *model.selected]
    confounders = [name for name in model.hidden if name in ancestors and not is_separated(dag, name, x, conditioned)]
    errors = model.get_error_variances(error_variance)
    data = sample_columns(model, [x, y, *given, *confounders], n, error_variance=errors, seed=seed, progress=progress)
    result = sensitivity(data, x, y, given)
    can_locate = confounders and n >= len(data.columns) + 2
    return result, locate_confounder(data, x, y, given, confounders) if can_locate else None


def select_treatment_and_outcome(model: Model, roles: Roles) -> tuple[str, str]:
    """Return the observed exposure and outcome in `roles`, with a suggested node for each that is absent."""
    x, y = (next((name for name in names if name in model.observed), "") for names in (roles.exposures, roles.outcomes))
    if x and y and x != y:
        return x, y
    a, b = _suggest_treatment_and_outcome(model)
    return (x, a if x == b else b) if x else (b if y == a else a, y) if y else (a, b)


def _suggest_treatment_and_outcome(model: Model) -> tuple[str, str]:
    """Return a cause and an effect whose naive slope is strongly biased, preferring a pair with an adjustment set."""
    names, dag, model = model.observed, model.dag, model.population().linearized()
    if len(names) < 2:
        raise CausalSimError("An effect needs at least two observed nodes.")
    sigma, indices = model.covariance().to_numpy(), [dag.index[name] for name in names]
    effects = np.linalg.inv(np.eye(len(dag.nodes)) - model.weights.to_numpy())[np.ix_(indices, indices)]
    causes = np.array([[dag.ancestor_masks[y] >> x & 1 for x in indices] for y in indices]) - np.eye(len(indices))
    std = np.sqrt(sigma.diagonal())
    priority = causes * (1 + np.abs(sigma / std**2 - effects) * std / std[:, None])
    ranked = np.argsort(-priority.round(9), axis=None, kind="stable")[:20]
    pairs = [
        (names[flat_index % len(indices)], names[flat_index // len(indices)])
        for flat_index in ranked
        if priority.flat[flat_index]
    ]
    adjustable = (pair for pair in pairs if find_adjustment_set(dag, *pair, hidden=model.hidden))
    return next(adjustable, pairs[0] if pairs else (names[0], names[1]))
