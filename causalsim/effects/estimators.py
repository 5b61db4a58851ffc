"""The estimator of each identification strategy, on rows of data or a covariance. Nothing here uses a true model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Literal

import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.data.inputs import (
    CovarianceMatrix,
    Data,
    Table,
    as_effect_query,
    as_exact_covariance,
    as_table,
    as_variables,
    validate_disjoint,
)
from causalsim.data.matching import rename_to_nodes
from causalsim.data.validation import TooFewRowsError, check_sample_size
from causalsim.effects.adjustment import estimate_by_adjustment, find_overlap_violation
from causalsim.effects.error_correction import (
    NO_OVERLAP_FOR_CORRECTION,
    InfeasibleReliabilityError,
    Reliabilities,
    add_curves,
    apply_reliabilities,
    describe_correction,
    match_reliabilities,
    select_reliabilities,
)
from causalsim.effects.front_door import estimate_by_front_door
from causalsim.effects.instruments import IrrelevantInstrumentError
from causalsim.effects.regressions import estimate_by_regression
from causalsim.effects.samples import LinearSample, UnorderedColumnError, build_linear_sample
from causalsim.effects.strategies import IdentificationStrategy, find_strategies
from causalsim.effects.whole_graph import estimate_by_whole_graph
from causalsim.errors import CausalSimError, check_choice, format_list
from causalsim.graphs.arguments import GraphLike, resolve_roles
from causalsim.graphs.graph import Graph, Names
from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod, EffectEstimate

type Estimator = Literal["flexible", "linear"]

ESTIMATORS = ("flexible", "linear")
LINEAR_ESTIMATOR_NAMES = {
    "adjustment": "least squares",
    "front door": "product of least-squares slopes",
    "instrument": "two-stage least squares",
    "proxies": "proximal two-stage least squares",
    "whole graph": "maximum likelihood",
}
ESTIMATE_COLUMNS = [name for name in ConfidenceSet._fields if name != "overlap"]
RESULT_COLUMNS = ["way", "through", "given", "valid", "spoilt", "needs_linearity", *ESTIMATE_COLUMNS]
IRRELEVANT_INSTRUMENT = ConfidenceSet.from_failure("the instrument or proxy carries no information")
UNCORRECTABLE_CURVE = ConfidenceSet.from_failure(
    "the mediators act nonlinearly, and reliabilities can correct only a straight line"
)


def slope(sigma: CovarianceMatrix, treatment: str, outcome: str, given: Names = (), *, instrument: Names = ()) -> float:
    """Compute the population regression coefficient from a covariance matrix.

    Parameters
    ----------
    sigma
        A covariance matrix, such as `model.covariance()`, or a `Covariance`.
    treatment, outcome
        The names of the regressor and the response.
    given
        The covariates to adjust for.
    instrument
        One or several instrumental variables. Without any, the slope is that of least squares.

    Returns
    -------
    float
        The large-sample limit of `estimate_effect`.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("X", "Y"): 2.0, ("C", "X"): 1.0, ("C", "Y"): 1.0}
    >>> sigma = cs.Model(cs.Graph(weights), weights).covariance()
    >>> round(cs.slope(sigma, "X", "Y"), 6), round(cs.slope(sigma, "X", "Y", ["C"]), 6)
    (2.5, 2.0)
    """
    return estimate_effect(as_exact_covariance(sigma), treatment, outcome, given, instrument=instrument).slope


def estimate_effect(
    data: Data,
    treatment: str,
    outcome: str,
    given: Names = (),
    *,
    instrument: Names = (),
    reliability: Reliabilities = frozendict(),
    estimator: Estimator = "flexible",
) -> EffectEstimate:
    """Estimate the effect of one unit of a treatment, by adjusting for covariates or with an instrument.

    Adjustment allows for categories, curves and pairwise products. A binary treatment gets its average effect, by
    augmented inverse probability weighting; where its arms do not overlap, that of the comparable rows. Any other
    treatment gets its slope in a partially linear regression. With an instrument, the covariates get the same
    curves and products. A `Covariance` allows only least squares.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, the result of `prepare`, or a `Covariance`. Only the named columns are read.
    treatment, outcome
        The names of the regressor and the response.
    given
        The covariates to adjust for.
    instrument
        One or several instrumental variables, for two-stage least squares. Several get a test that they agree. If
        no one effect fits them all, the slope and its limits are NaN.
    reliability
        True variance over measured variance by name. The estimate is then that of the true values, assuming
        independent errors and straight lines in the treatment and in each mismeasured covariate.
    estimator
        "flexible", or "linear" for a straight line in each covariate.

    Returns
    -------
    EffectEstimate
        The slope with its 95% confidence interval, which is heteroskedasticity-consistent for rows and assumes
        Gaussian data for a covariance. With an instrument it spans the Anderson–Rubin set, which is valid for a weak
        instrument too, and may then be infinite. Its attributes name the estimator, the estimand and the rows used.

    Raises
    ------
    CausalSimError
        If the variables are not disjoint, or their columns are absent, constant or collinear; if the treatment or
        the outcome is nominal; if no rows with different treatments can be compared; or if the data
        contradict a reliability.

    Examples
    --------
    >>> import causalsim as cs
    >>> weights = {("X", "Y"): 2.0, ("C", "X"): 1.0, ("C", "Y"): 1.0}
    >>> data = cs.Covariance(cs.Model(cs.Graph(weights), weights).covariance(), 400)
    >>> [round(value, 2) for value in cs.estimate_effect(data, "X", "Y", ["C"])]
    [2.0, 1.9, 2.1]
    """
    treatment, outcome, given = as_effect_query(treatment, outcome, given)
    strategy = IdentificationStrategy("", given=given)
    instruments = as_variables("instrument", () if instrument is None else instrument)
    if instruments not in ((), ("",)):
        validate_disjoint(treatment=treatment, outcome=outcome, given=given, instrument=instruments)
        strategy = strategy._replace(kind="instrument", through=instruments)
    check_choice("estimator", estimator, ESTIMATORS)
    reliability = match_reliabilities(reliability, table := as_table(data))
    estimate = apply_strategy(table, treatment, outcome, strategy, reliability=reliability, estimator=estimator)
    if estimate.failure and estimate.agreement_p_value is None:
        raise CausalSimError(f"The data give no estimate of the effect: {estimate.failure}.")
    return estimate.to_estimate()


def recover_effect(
    dag: GraphLike,
    data: Data,
    treatment: str,
    outcome: str,
    given: Names = (),
    *,
    hidden: Names | None = None,
    selected: Names | None = None,
    reliability: Reliabilities = frozendict(),
    estimator: Estimator = "flexible",
) -> pd.DataFrame:
    """Estimate a total effect by each identification strategy that a graph offers.

    Instruments that are valid together are used together. Of several pairs of proxies it takes the first, since
    selecting one on the same data would invalidate the confidence set.

    Parameters
    ----------
    dag
        A DAG or ADMG, or a `Model` or `Diagram`, which brings its hidden and selected nodes.
    data
        A DataFrame, a 2-D array, the result of `prepare`, or a `Covariance`.
    treatment, outcome
        The names of the two nodes.
    given
        An adjustment set of your own, which gets a row whether or not it is valid.
    hidden
        The names of the latent nodes, in place of those of `dag`.
    selected
        The names of the nodes that the sample is selected on, in place of those of `dag`.
    reliability
        True variance over measured variance by name, as in `estimate_effect`.
    estimator
        How to adjust, as in `estimate_effect`.

    Returns
    -------
    DataFrame
        One row for each strategy (`way`), with whether it is `valid`, its `slope`, and its 95% confidence set, which
        runs from `low` to `high` and excludes any `gap`. A strategy without an estimate holds NaN, and `failure` says
        why: too few rows, no overlap, an uninformative instrument or proxy, instruments that disagree, too low a
        reliability, nonlinear mediators that are mismeasured or determine the treatment, or a fit that is too large or
        did not converge. The later columns are as in `EffectEstimate`.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("X --> M --> Y; X <-- U --> Y")).hide("U")
    >>> cs.recover_effect(model, model.sample(500), "X", "Y").query("valid").way.tolist()
    ['Front door']
    """
    check_choice("estimator", estimator, ESTIMATORS)
    dag, hidden, selected = resolve_roles(dag, hidden, selected, argument="dag")
    query = as_effect_query(treatment, outcome, given)
    return build_result_table(
        estimate_strategies(dag, data, *query, hidden, selected, reliability=reliability, estimator=estimator)
    )


def estimate_strategies(
    dag: Graph,
    data: Data,
    x: str,
    y: str,
    given: Names = (),
    hidden: Names = (),
    selected: Names = (),
    *,
    reliability: Reliabilities = frozendict(),
    estimator: Estimator = "flexible",
) -> dict[IdentificationStrategy, ConfidenceSet]:
    """Return the strategies of `recover_effect`, each with its estimate."""
    table = rename_to_nodes(dag, data)
    reliability = match_reliabilities(reliability, table)
    strategies = select_best_per_name(find_strategies(dag, x, y, given, hidden=hidden, selected=selected))
    unobserved = dag.get_names(dag.get_mask(hidden) | dag.get_mask(selected))
    # The minimal and the optimal set are often the same.
    estimate = cache(
        partial(
            estimate_with_strategy, dag, table, x, y, hidden=unobserved, reliability=reliability, estimator=estimator
        )
    )
    return {strategy: estimate(strategy._replace(name="")) for strategy in strategies}


def build_result_table(estimates: Mapping[IdentificationStrategy, ConfidenceSet]) -> pd.DataFrame:
    return pd.DataFrame([build_result_row(*item) for item in estimates.items()], columns=RESULT_COLUMNS)


def build_result_row(strategy: IdentificationStrategy, estimate: ConfidenceSet) -> tuple[object, ...]:
    return (
        strategy.name,
        strategy.through,
        strategy.given,
        strategy.valid,
        strategy.spoilt,
        strategy.needs_linearity,
        *(getattr(estimate, name) for name in ESTIMATE_COLUMNS),
    )


def select_best_per_name(
    strategies: Iterable[IdentificationStrategy], cost: Callable[[IdentificationStrategy], float] = lambda strategy: 0
) -> list[IdentificationStrategy]:
    """Return one strategy for each name: a valid one if possible, and among those the one of least `cost`."""
    by_name: dict[str, list[IdentificationStrategy]] = {}
    for strategy in strategies:
        by_name.setdefault(strategy.name, []).append(strategy)
    return [
        min(group, key=lambda strategy: (not strategy.valid, cost(strategy))) if group[1:] else group[0]
        for group in by_name.values()
    ]


def get_required_columns(
    dag: Graph, treatment: str, outcome: str, strategy: IdentificationStrategy, hidden: Names
) -> list[str]:
    if strategy.kind == "whole graph":
        return list(dag.get_names(dag.get_mask(dag.nodes) & ~dag.get_mask(hidden)))
    return [outcome, treatment, *strategy.through, *strategy.given]


def estimate_with_strategy(
    dag: Graph,
    data: Table,
    treatment: str,
    outcome: str,
    strategy: IdentificationStrategy,
    hidden: Names,
    progress: Callable[[float], object] = lambda share: None,
    *,
    reliability: Reliabilities = frozendict(),
    estimator: Estimator = "flexible",
) -> ConfidenceSet:
    """Apply `strategy`. Where these data give no estimate, the result holds the reason as its `failure`."""
    row_count = check_sample_size(data.n) if isinstance(data, Covariance) else len(data)
    if row_count < len(columns := get_required_columns(dag, treatment, outcome, strategy, hidden)) + 2:
        return ConfidenceSet.from_failure("too few rows")
    try:
        if strategy.kind == "whole graph":
            sample = build_linear_sample(data, columns)
            reliability = select_reliabilities(reliability, columns)
            summary = apply_reliabilities(DeltaMethod.from_data(sample.data, columns), reliability).summary
            estimate = estimate_by_whole_graph(dag, summary, treatment, outcome, hidden, progress)
            return _annotate_estimate(estimate, sample, strategy, reliability)
        return apply_strategy(data, treatment, outcome, strategy, reliability=reliability, estimator=estimator)
    except InfeasibleReliabilityError as error:
        return error.to_failure()
    except IrrelevantInstrumentError:
        return IRRELEVANT_INSTRUMENT
    except TooFewRowsError:
        return ConfidenceSet.from_failure("too few rows")
    except UnorderedColumnError as error:
        if {treatment, outcome}.intersection(error.columns):
            raise
        return ConfidenceSet.from_failure(f"unordered categories in {format_list(error.columns)}")


def apply_strategy(
    data: Table,
    x: str,
    y: str,
    strategy: IdentificationStrategy,
    *,
    reliability: Reliabilities = frozendict(),
    estimator: Estimator = "flexible",
) -> ConfidenceSet:
    """Select and run the estimator of a `strategy` of any kind but "whole graph"."""
    reliability = select_reliabilities(reliability, strategy.get_corrected_names(x))
    is_flexible = estimator == "flexible" and bool(strategy.given)
    if is_flexible and strategy.kind == "adjustment" and isinstance(data, pd.DataFrame):
        if not reliability:
            return estimate_by_adjustment(data, x, y, [strategy.given])[0]
        if overlap := find_overlap_violation(data, x, y, strategy.given):
            return NO_OVERLAP_FOR_CORRECTION._replace(overlap=overlap)
    if estimator == "flexible" and strategy.kind == "front door" and isinstance(data, pd.DataFrame):
        estimate = estimate_by_front_door(data, x, y, strategy.through, strategy.given)
        if not reliability or estimate.failure:
            return estimate
        line = _estimate_by_lines(data, x, y, strategy, {}, is_flexible)
        if estimate.high < line.low or line.high < estimate.low:
            return UNCORRECTABLE_CURVE
    return _estimate_by_lines(data, x, y, strategy, reliability, is_flexible)


def _estimate_by_lines(
    data: Table, x: str, y: str, strategy: IdentificationStrategy, reliability: Reliabilities, is_flexible: bool
) -> ConfidenceSet:
    """Run the estimator that is linear in all but the covariates, and in those too unless `is_flexible`."""
    possible_codes = [name for name in strategy.given if is_flexible and name not in reliability]
    sample = build_linear_sample(data, [y, x, *strategy.through], strategy.given, possible_codes)
    data, given = sample.data, sample.get_regressors(strategy.given)
    if is_flexible and isinstance(data, pd.DataFrame):
        # A term that predicts neither `x` nor `y` is not in the structural error, so cannot invalidate an instrument.
        responses = (x, y) if strategy.kind == "instrument" else (*strategy.through, x, y)
        data, given = add_curves(data, responses, given, reliability)
    try:
        estimate = estimate_by_regression(data, x, y, strategy._replace(given=given), reliability)
    except InfeasibleReliabilityError as error:
        return error.to_failure()
    return _annotate_estimate(estimate, sample, strategy, reliability)


def _annotate_estimate(
    estimate: ConfidenceSet, sample: LinearSample, strategy: IdentificationStrategy, reliability: Reliabilities
) -> ConfidenceSet:
    estimate = estimate._replace(notes=(*describe_correction(reliability), *estimate.notes))
    return sample.annotate(estimate, "error-corrected " * bool(reliability) + LINEAR_ESTIMATOR_NAMES[strategy.kind])


def estimate_adjustment_sets(
    data: Table,
    x: str,
    y: str,
    sets: Sequence[tuple[str, ...]],
    progress: Callable[[float], object],
    reliability: Reliabilities = frozendict(),
) -> dict[tuple[str, ...], ConfidenceSet]:
    """Return what `apply_strategy` gives for each of the distinct adjustment `sets`, sharing the work on the rows."""
    estimates: dict[tuple[str, ...], ConfidenceSet] = {}
    shared = [given for given in sets if given and not select_reliabilities(reliability, [x, *given])]
    if isinstance(data, pd.DataFrame) and shared:
        estimates.update(zip(shared, estimate_by_adjustment(data, x, y, shared, progress), strict=True))
    for given in (given for given in sets if given not in estimates):
        progress(len(estimates) / len(sets))
        estimates[given] = apply_strategy(data, x, y, IdentificationStrategy("", given=given), reliability=reliability)
    return estimates
