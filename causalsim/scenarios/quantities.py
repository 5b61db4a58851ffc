"""Every named number that is computed from a scenario. Lessons, sweeps and the benchmark check read this table."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import fmean
from typing import Any, Literal, NamedTuple

from causalsim.data.covariance import Covariance
from causalsim.discovery.methods import METHODS
from causalsim.effects.equivalent_models import lookalikes
from causalsim.effects.estimators import estimate_effect, estimate_with_strategy, slope
from causalsim.effects.sensitivity import sensitivity
from causalsim.effects.simulation import select_model_strategies, select_treatment_and_outcome
from causalsim.effects.strategies import IdentificationStrategy
from causalsim.effects.true_effects import compute_true_effect, total_effect
from causalsim.graphs.graph import Graph
from causalsim.metrics.comparison import Comparison
from causalsim.models.latent_confounders import get_bidirected_pairs
from causalsim.parallel import Progress
from causalsim.scenarios.diagnostics import CHECKS, Health
from causalsim.scenarios.trials import Trial
from causalsim.sem.identification import is_identified
from causalsim.stats.dependence import correlation_given
from causalsim.theory.spectra import Spectra
lazy from causalsim.discovery.fit import Fit

QuantityValue = float | str


@dataclass(frozen=True, eq=False)
class EvaluationContext:
    """The input of a quantity: a trial and, if the quantity needs them, the nodes `x` and `y` or a method's `result`.

    `given` defaults to the scenario's adjusted nodes. Quantities of one context share its score, spectra and health.
    """

    trial: Trial
    x: str = ""
    y: str = ""
    given: tuple[str, ...] | None = None
    result: Fit | Graph | None = None
    seconds: float = math.nan
    settings: Mapping[str, Any] = field(default_factory=frozendict)
    progress: Progress = None
    truth: str | None = None

    @cached_property
    def score(self) -> Comparison:
        assert self.result is not None
        return self.trial.score(self.result, self.truth)

    @cached_property
    def spectra(self) -> Spectra:
        return Spectra(*self.trial.model.implicit())

    @cached_property
    def health(self) -> Health:
        scenario, options = self.trial.scenario, {name: v for name, v in self.settings.items() if name == "alpha"}
        return Health(
            self.trial.model, scenario.n, scenario.error_variance, seed=scenario.seed, progress=self.progress, **options
        )

    @cached_property
    def pair(self) -> tuple[str, str]:
        """`x` and `y`, or else the treatment and outcome that the Effects page would show."""
        return (
            (self.x, self.y)
            if self.x or self.y
            else select_treatment_and_outcome(self.trial.model, self.trial.scenario.roles)
        )

    @property
    def conditioning_set(self) -> tuple[str, ...]:
        return self.trial.scenario.adjusted if self.given is None else self.given

    @property
    def regression_arguments(self) -> tuple[Any, ...]:
        return self.trial.model.covariance(), self.x, self.y, self.conditioning_set

    @cached_property
    def measured_covariance(self) -> Covariance:
        """The population covariance (infinite n), with the scenario's measurement error."""
        return Covariance(self.trial.model.covariance(error_variance=self.trial.scenario.error_variance), math.inf)

    @cached_property
    def strategies(self) -> list[IdentificationStrategy]:
        strategies, uninformative = select_model_strategies(self.trial.model, *self.pair)
        return [
            strategy for strategy in strategies if (strategy.valid or strategy.spoilt) and strategy not in uninformative
        ]


class Quantity(NamedTuple):
    """`of` says what the context must hold. The value lies in [`low`, `high`]; `better` is the preferred direction.

    `ignores` lists those of the scenario's fields `n` and `error_variance` on which a figure cannot depend.
    """

    label: str
    measure: Callable[[EvaluationContext], QuantityValue]
    of: Literal["model", "pair", "result"] = "model"
    low: float = 0.0
    high: float = math.inf
    better: Literal["lower", "higher", ""] = ""
    ignores: tuple[str, ...] = ()


def _describe_edge(graph: Graph, context: EvaluationContext) -> str:
    graph.get_mask([context.x, context.y])
    return next((str(edge) for edge in graph.edges if set(edge.pair) == {context.x, context.y}), "no edge")


def _make_count_score(label: str, name: str) -> Quantity:
    return Quantity(label, lambda context: getattr(context.score, name), "result", better="lower")


def _make_proportion_score(label: str, name: str) -> Quantity:
    return Quantity(label, lambda context: getattr(context.score, name), "result", high=1, better="higher")


def _make_accuracy_score(label: str, mark: str) -> Quantity:
    return Quantity(label, lambda context: context.score.accuracy(mark), "result", high=1, better="higher")


def _get_estimated_error_variance(context: EvaluationContext) -> float:
    """Return the mean estimated η² in the data's units, converting shares by the measured variances.

    It is NaN for a sample with rating scales, whose units are not those of the true η².
    """
    fit = context.result
    if fit is None or isinstance(fit, Graph) or not METHODS[fit.method].estimates_error or context.trial.is_rounded:
        return math.nan
    if fit.error_model == "equal":
        return fit.mean_error_variance
    return float((fit.error_variance * context.trial.data.var()).mean())


def _compute_error_variance_error(context: EvaluationContext) -> float:
    """Return the estimated minus the mean true η²."""
    if math.isnan(estimate := _get_estimated_error_variance(context)):
        return math.nan
    return estimate - fmean(context.trial.model.get_error_variances(context.trial.scenario.error_variance).values())


def _compute_measured_slope(context: EvaluationContext) -> float:
    return slope(context.measured_covariance.matrix, *context.pair, context.conditioning_set)


def _compute_bias(context: EvaluationContext) -> float:
    return _compute_measured_slope(context) - total_effect(context.trial.model, *context.pair)


def _estimate_by_strategy(kind: str, context: EvaluationContext) -> float:
    """Return the population estimate of the strategy `kind` under measurement error, or NaN if none applies."""
    model = context.trial.model
    strategy = next((strategy for strategy in context.strategies if strategy.kind == kind), None)
    if strategy is None:
        return math.nan
    return estimate_with_strategy(
        model.dag, context.measured_covariance, *context.pair, strategy, model.population().hidden
    ).slope


def _evaluate_identification(context: EvaluationContext) -> float:
    """Return 1 if the effect is identified and 0 if not, or NaN if selection leaves that undecided."""
    model = context.trial.model
    if model.selected and any(strategy.valid for strategy in context.strategies):
        return 1
    if not is_identified(model.dag, *context.pair, hidden=model.population().hidden):
        return 0
    return math.nan if model.selected else 1


def _compute_extreme_effect(index: int, context: EvaluationContext) -> float:
    model = context.trial.model
    return (
        total_effect(model, *context.pair)
        if _evaluate_identification(context) == 1
        else lookalikes(model, *context.pair).effects[index]
    )


def _make_slope_quantity(label: str, measure: Callable[[EvaluationContext], float]) -> Quantity:
    return Quantity(label, measure, "pair", -math.inf)


def _make_model_figure(label: str, measure: Callable[[EvaluationContext], float], high: float = math.inf) -> Quantity:
    return Quantity(label, measure, high=high, ignores=("n", "error_variance"))


def _get_check_value(name: str, context: EvaluationContext) -> float:
    return context.health.check(name).value


# In the order of a sweep's columns.
SCORES: Mapping[str, Quantity] = frozendict(
    shd=_make_count_score("Structural Hamming distance", "shd"),
    exact=Quantity(
        "Exact recovery rate", lambda context: int(not context.score.shd), "result", high=1, better="higher"
    ),
    adjacency_errors=_make_count_score("Missing and extra edges", "adjacency_errors"),
    adjacency_precision=_make_proportion_score("Adjacency precision", "adjacency_precision"),
    adjacency_recall=_make_proportion_score("Adjacency recall", "adjacency_recall"),
    arrowhead_precision=_make_proportion_score("Arrowhead precision", "arrowhead_precision"),
    arrowhead_recall=_make_proportion_score("Arrowhead recall", "arrowhead_recall"),
    adjacency_f1=_make_proportion_score("Adjacency F1", "adjacency_f1"),
    arrowhead_f1=_make_proportion_score("Arrowhead F1", "arrowhead_f1"),
    mark_accuracy=_make_proportion_score("Accuracy on all marks", "mark_accuracy"),
    tail_accuracy=_make_accuracy_score("Accuracy on tails", "-"),
    circle_accuracy=_make_accuracy_score("Accuracy on circles", "o"),
    bidirected_precision=_make_proportion_score("Precision on confounded pairs", "bidirected_precision"),
    bidirected_recall=_make_proportion_score("Recall of confounded pairs", "bidirected_recall"),
    edges=Quantity("Edges found", lambda context: len(context.score.estimate.pairs), "result"),
    estimated_error_variance=Quantity("Estimated η²", _get_estimated_error_variance, "result"),
    error_variance_error=Quantity("Estimated less true η²", _compute_error_variance_error, "result", low=-math.inf),
    seconds=Quantity("Seconds", lambda context: context.seconds, "result", better="lower"),
)
FIGURES: Mapping[str, Quantity] = frozendict(
    spectral_radius=_make_model_figure("Spectral radius ρ(R̃)", lambda context: float(context.spectra.partial[0])),
    smallest_eigenvalue=_make_model_figure(
        "Smallest |eigenvalue| of R̃", lambda context: float(context.spectra.partial[-1]), high=1
    ),
    noise_radius=_make_model_figure(
        "Spectral radius of the noise correlation", lambda context: float(context.spectra.noise[0])
    ),
    twin_spectral_radius=_make_model_figure(
        "ρ(R̃) of the dominant twin", lambda context: float(context.spectra.twin().partial[0])
    ),
    bidirected_edges=_make_model_figure(
        "Bidirected edges in the MAG", lambda context: len(get_bidirected_pairs(context.trial.mag))
    ),
    pag_bidirected_edges=_make_model_figure(
        "Bidirected edges in the PAG", lambda context: len(get_bidirected_pairs(context.trial.pag))
    ),
    identified=_make_model_figure("The effect is identified", _evaluate_identification, high=1),
    bias=Quantity("Bias of the adjusted slope", _compute_bias, low=-math.inf, ignores=("n",)),
    robustness_value=Quantity(
        "Robustness value",
        lambda context: (
            sensitivity(context.measured_covariance, *context.pair, context.conditioning_set).robustness_value
        ),
        high=1,
        ignores=("n",),
    ),
    **{
        name: Quantity(row.title, partial(_get_check_value, name), "model", *row.bounds) for name, row in CHECKS.items()
    },
)
QUANTITIES: Mapping[str, Quantity] = frozendict(
    edge=Quantity("The edge in the MAG", lambda context: _describe_edge(context.trial.mag, context), "pair"),
    pag_edge=Quantity("The edge in the PAG", lambda context: _describe_edge(context.trial.pag, context), "pair"),
    correlation=Quantity(
        "Partial correlation", lambda context: correlation_given(*context.regression_arguments), "pair", -1, 1
    ),
    slope=Quantity("Slope", lambda context: slope(*context.regression_arguments), "pair", -math.inf),
    effect=_make_slope_quantity(
        "Total effect", lambda context: compute_true_effect(context.trial.model, context.x, context.y)
    ),
    estimate=_make_slope_quantity(
        "Adjusted estimate from the sample",
        lambda context: estimate_effect(context.trial.data, *context.pair, context.conditioning_set).slope,
    ),
    measured_slope=_make_slope_quantity("Slope with measurement error", _compute_measured_slope),
    way=Quantity(
        "The simplest way",
        lambda context: next((str(strategy) for strategy in context.strategies if strategy.valid), "none"),
        "pair",
    ),
    adjustment_slope=_make_slope_quantity(
        "Slope by a minimal adjustment", partial(_estimate_by_strategy, "adjustment")
    ),
    front_door_slope=_make_slope_quantity("Slope by the front door", partial(_estimate_by_strategy, "front door")),
    instrument_slope=_make_slope_quantity("Slope by an instrument", partial(_estimate_by_strategy, "instrument")),
    proxies_slope=_make_slope_quantity("Slope by two proxies", partial(_estimate_by_strategy, "proxies")),
    whole_graph_slope=_make_slope_quantity(
        "Slope by fitting the whole graph", partial(_estimate_by_strategy, "whole graph")
    ),
    lowest_effect=_make_slope_quantity(
        "Lowest effect found with the same covariance", partial(_compute_extreme_effect, 0)
    ),
    highest_effect=_make_slope_quantity(
        "Highest effect found with the same covariance", partial(_compute_extreme_effect, -1)
    ),
    **FIGURES,
    **SCORES,
    # Aliases that lessons use.
    mistakes=SCORES["shd"],
    error_estimate=SCORES["estimated_error_variance"],
)


def get_direction(outcome: str) -> Literal["lower", "higher", ""]:
    """Return the better direction of `outcome`. That of a user's metric follows its suffix, as in scikit-learn."""
    if outcome in QUANTITIES:
        return QUANTITIES[outcome].better
    return "higher" if outcome.endswith("_score") else "lower" if outcome.endswith(("_loss", "_error")) else ""
