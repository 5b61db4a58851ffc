"""Diagnostics of a simulated benchmark, each with a verdict and the dashboard control that affects it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from causalsim.discovery.options import ALPHA
from causalsim.errors import (
    CausalSimError,
    CollinearError,
    check_choice,
    check_count,
    check_type,
    format_list,
)
from causalsim.graphs.explanations import implied_independencies
from causalsim.graphs.mag import latent_projection, to_mag
from causalsim.graphs.pag import to_pag
from causalsim.metrics.sortability import r2_sortability, varsortability
from causalsim.models.latent_confounders import get_bidirected_pairs
from causalsim.models.matrices import scale_to_unit_diagonal
from causalsim.models.model import Model
from causalsim.models.parameters import PerNode
from causalsim.parallel import Progress, pin_progress
from causalsim.stats.dependence import compute_fisher_z, compute_p_value, correlation_given
from causalsim.stats.number_format import format_number
lazy from causalsim.discovery.constraint.power import plan_bounded_search, weakest_dependence  # Loads numba.

type Verdict = Literal["fine", "caution", "problem"]
type Finding = tuple[float, Verdict, str]

# The sample size used to estimate the covariance of a model that has no exact one.
REFERENCE_SAMPLE_SIZE = 50_000


class CheckResult(NamedTuple):
    """One diagnostic. `estimated` is true if a large sample replaced the exact covariance in computing `value`."""

    name: str
    title: str
    value: float
    verdict: Verdict
    finding: str
    control: str
    estimated: bool


@dataclass(frozen=True, eq=False)
class Health:
    """Diagnostics of one model and one sample of it, to check before trusting them as a benchmark.

    Parameters
    ----------
    model
        The model to check.
    n, error_variance, seed
        The sample's size, measurement error variance and seed.
    alpha
        The significance level assumed in the power calculation for the weakest dependence.
    progress
        A callback that receives the finished fraction of a check.
    reference
        The `sigma` of an earlier, equal `Health`, to avoid computing it again.

    Examples
    --------
    >>> import causalsim as cs
    >>> wishart = cs.block_model(weights=cs.Wishart(), standardize=False)
    >>> [cs.Health(model).check("condition_number").verdict for model in (cs.block_model(), wishart)]
    ['fine', 'problem']
    """

    model: Model
    n: int = 5000
    error_variance: PerNode = 0.0
    alpha: float = ALPHA.default
    seed: int = 0
    progress: Progress = None
    reference: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        check_type("The model", self.model, Model)
        check_count("n", self.n, 10)
        ALPHA.check(self.alpha)
        if len(self.model.observed) < 2:
            raise CausalSimError(
                f"The checks need at least two observed nodes, and model has {len(self.model.observed)}."
            )

    @cached_property
    def data(self) -> pd.DataFrame:
        """The sample of `n` rows."""
        return self._draw_sample(self.n, self.seed)

    @cached_property
    def sigma(self) -> pd.DataFrame:
        """The exact covariance or, if the model has none, that of a separate large sample."""
        if self.reference is not None:
            return self.reference
        if self.model.has_exact_covariance:
            return self.model.covariance(error_variance=self.error_variance)
        return _compute_covariance(self._draw_sample(REFERENCE_SAMPLE_SIZE, self.seed ^ 1))

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Each pair's correlation in `sigma` (the `reference`) and in the `sample`."""
        pairs = np.triu_indices(self.data.shape[1], 1)
        matrices = {"reference": self.sigma, "sample": self.sample_covariance}
        return pd.DataFrame({name: scale_to_unit_diagonal(sigma.to_numpy())[pairs] for name, sigma in matrices.items()})

    @cached_property
    def p_values(self) -> pd.Series:
        """The p-values of the first 200 conditional independencies that the MAG implies, indexed by statement."""
        statements = implied_independencies(
            self.model.dag, hidden=self.model.hidden, selected=self.model.selected
        ).statements
        p_values = {}
        for index, statement in enumerate(statements):
            pin_progress(self.progress, index / len(statements))
            if len(statement.given) < self.n - 3:
                correlation = correlation_given(self.sample_covariance, *statement)
                p_values[str(statement)] = compute_p_value(compute_fisher_z(correlation, self.n, len(statement.given)))
        return pd.Series(p_values, dtype=float)

    def check(self, name: str) -> CheckResult:
        """Run the check called `name`, and return its value, its verdict and a sentence on the finding."""
        check_choice("check", name, CHECKS)
        title, control, uses_sigma, measure, _ = CHECKS[name]
        pin_progress(self.progress, 0)
        try:
            finding = measure(self)
        except CollinearError:
            finding = np.nan, "problem", "Some variables are so nearly collinear that this cannot be computed."
        return CheckResult(name, title, *finding, control, uses_sigma and not self.model.has_exact_covariance)

    def table(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """Run all checks, or those in `names`, and return one row for each, indexed by name."""
        checks = [self.check(name) for name in (CHECKS if names is None else names)]
        return pd.DataFrame(checks, columns=CheckResult._fields).set_index("name")

    @cached_property
    def sample_covariance(self) -> pd.DataFrame:
        """The covariance matrix of `data`."""
        return _compute_covariance(self.data)

    def _draw_sample(self, n: int, seed: int) -> pd.DataFrame:
        return self.model.sample(n, error_variance=self.error_variance, seed=seed, progress=self.progress)


def _compute_covariance(data: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(np.cov(data.to_numpy().T), data.columns, data.columns)


def _grade_value(value: float, caution: float, problem: float = np.inf) -> Verdict:
    return "problem" if value > problem else "caution" if value > caution else "fine"


def _check_marginals(health: Health) -> Finding:
    columns, n = health.data.to_numpy().T, health.n
    skew, kurtosis = np.empty((2, len(columns)))
    for index, column in enumerate(columns):
        pin_progress(health.progress, index / len(columns))
        centred = column - column.mean()
        standardized = centred / centred.std()
        squares = standardized * standardized
        skew[index], kurtosis[index] = (squares * standardized).mean(), (squares * squares).mean() - 3
    # Each statistic is divided by a multiple of its standard error, with a floor for practical significance.
    deviation = np.maximum(
        np.abs(skew) / max(0.3, 4 * (6 / n) ** 0.5), np.abs(kurtosis) / max(0.5, 6 * (24 / n) ** 0.5)
    )
    index = int(deviation.argmax())
    if deviation[index] <= 1:
        return float(kurtosis[index]), "fine", "Every variable looks Gaussian, as Fisher's z test assumes."
    shape = (
        f"{health.data.columns[index]} has skew {format_number(skew[index])} and excess kurtosis "
        f"{format_number(kurtosis[index])}"
    )
    return float(kurtosis[index]), "caution", f"Not Gaussian: {shape}. Methods that use non-Gaussianity gain from this."


def _check_correlations(health: Health) -> Finding:
    max_error = float((health.correlations["sample"] - health.correlations.reference).abs().max())
    return (
        max_error,
        _grade_value(max_error, 0.1, 0.3),
        f"The sample's correlations are off by {format_number(max_error)} at most.",
    )


def _check_weights(health: Health) -> Finding:
    if not (magnitudes := np.abs(list(health.model.coefficients.values()))).size:
        return np.nan, "caution", "There is no edge."
    range_text = f"Weights run from {format_number(magnitudes.min())} to {format_number(magnitudes.max())} in size."
    if magnitudes.max() > 2:
        return (
            float(magnitudes.max()),
            _grade_value(magnitudes.max(), 2, 3),
            f"{range_text} Large ones make a child a near copy of its parent.",
        )
    has_weak_edge = magnitudes.min() < 0.1
    return (
        float(magnitudes.max()),
        "caution" if has_weak_edge else "fine",
        range_text + " The smallest are hard to detect." * bool(has_weak_edge),
    )


def _check_variance_ratio(health: Health) -> Finding:
    ratio = float(np.diag(health.sigma).max() / np.diag(health.sigma).min())
    if (ratio_text := format_number(ratio)) == "1":
        return ratio, "fine", "All variances are the same."
    return ratio, _grade_value(ratio, 10, 100), f"The largest variance is {ratio_text} times the smallest."


def _check_condition_number(health: Health) -> Finding:
    number = float(np.linalg.cond(scale_to_unit_diagonal(health.sigma.to_numpy())))
    verdict = _grade_value(number, 200, 1000)
    meaning = "no variable is close to" if verdict == "fine" else "some variables are close to"
    return (
        number,
        verdict,
        f"The correlation matrix has condition number {format_number(number)}: {meaning} a sum of others.",
    )


def _describe_sortability(value: float, score: str, *, is_negligible: bool = False) -> Finding:
    if np.isnan(value):
        return value, "fine", "No directed path joins two observed nodes."
    # Methods are known to exploit a high value. A low one is a pattern too, though small graphs often show it by luck.
    verdict = (
        "fine" if is_negligible else _grade_value(value, 0.7, 0.85) if value > 0.5 else _grade_value(1 - value, 0.8)
    )
    meaning = "says little about the" if verdict == "fine" else "gives away the" + " reversed" * (value < 0.5)
    return value, verdict, f"{format_number(value)}, where 0.5 is chance: sorting by {score} {meaning} causal order."


def _check_varsortability(health: Health) -> Finding:
    # Variances that differ by less than the sampling error carry no information on the causal order.
    is_homoscedastic = _check_variance_ratio(health)[0] < 1.1
    return _describe_sortability(
        varsortability(health.sigma, health.model.dag), "variance", is_negligible=is_homoscedastic
    )


def _check_r2_sortability(health: Health) -> Finding:
    return _describe_sortability(r2_sortability(health.sigma, health.model.dag), "R²")


def _check_weakest_dependence(health: Health) -> Finding:
    mag = to_mag(health.model.dag, health.model.hidden, health.model.selected)
    pairs, depth = plan_bounded_search(mag)
    weakest = weakest_dependence(
        health.sigma, mag, alpha=health.alpha, pairs=pairs, max_depth=depth, progress=health.progress
    )
    if weakest is None:
        return np.nan, "fine", "No two observed nodes are joined."
    a, b, given, correlation, required_rows = weakest
    rows_text = f"{required_rows:,.0f}" if required_rows < 1e7 else "over 10 million"
    if not health.model.has_exact_covariance and required_rows > REFERENCE_SAMPLE_SIZE:
        rows_text = f"over {REFERENCE_SAMPLE_SIZE:,}"
    finding = (
        f"{a} and {b} given {format_list(given) or 'nothing'} correlate by {format_number(correlation)}. "
        f"A test needs {rows_text} rows to detect that with 80% power."
    )
    verdict = _grade_value(required_rows / health.n, 1, 10)
    if depth or len(pairs) < len(mag.edges):
        edges = f"a random {len(pairs):,} of the" if len(pairs) < len(mag.edges) else "the"
        sets = f", given up to {depth} variables" if depth else ""
        finding += f" The search was cut down to {edges} {len(mag.edges):,} edges{sets}, so a weaker one may exist."
        verdict = "caution" if verdict == "fine" else verdict
    return abs(correlation), verdict, finding


def _check_independencies(health: Health) -> Finding:
    if not (p_values := health.p_values).size:
        return np.nan, "fine", "The MAG implies no independence that these rows can test."
    rate = float(np.mean(p_values < 0.05))
    # The tests are dependent, so their rejection rate has a high variance. Bonferroni's bound holds regardless.
    is_violated = p_values.min() * p_values.size < 0.001
    count_text = f"{(p_values < 0.05).sum()} of {p_values.size} are rejected at 5%"
    if is_violated:
        return (
            rate,
            "problem",
            f"{p_values.idxmin()} clearly fails (p < 0.001, allowing for all tests). In all, {count_text}.",
        )
    return (
        rate,
        "fine",
        f"{count_text}, and {format_number(0.05 * p_values.size)} are expected. None fails by more than chance allows.",
    )


def _check_detectable_confounding(health: Health) -> Finding:
    model = health.model
    if not (confounded := get_bidirected_pairs(latent_projection(model.dag, model.hidden)) if model.hidden else set()):
        return np.nan, "fine", "No two observed nodes share a hidden cause."
    detectable = confounded & get_bidirected_pairs(to_pag(model.dag, model.hidden, model.selected))
    finding = (
        f"Of the pairs with a hidden common cause, the true PAG shows {len(detectable)} of {len(confounded)} as <->."
    )
    if len(detectable) < len(confounded):
        finding += " No method can show the rest from independencies alone, however many rows it has."
    return len(detectable) / len(confounded), "fine" if detectable else "caution", finding


class CheckDefinition(NamedTuple):
    """`control` names the controls that affect the check. `uses_sigma` is true if it reads the exact covariance."""

    title: str
    control: str
    uses_sigma: bool
    measure: Callable[[Health], Finding]
    bounds: tuple[float, float] = (0, np.inf)


CHECKS = {
    "marginals": CheckDefinition("Marginals", "Noise, Mechanism", False, _check_marginals, (-2, np.inf)),
    "correlation_gap": CheckDefinition("Sample against exact", "Sample size", True, _check_correlations),
    "largest_weight": CheckDefinition("Weights", "Weights, Standardise", False, _check_weights),
    "variance_ratio": CheckDefinition("Variance ratio", "Standardise", True, _check_variance_ratio),
    "condition_number": CheckDefinition("Condition number", "Weights, Standardise", True, _check_condition_number),
    "varsortability": CheckDefinition("Varsortability", "Standardise", True, _check_varsortability, (0, 1)),
    "r2_sortability": CheckDefinition(
        "R²-sortability", "Standardise, Weight size, Seed", True, _check_r2_sortability, (0, 1)
    ),
    "detectable_confounding": CheckDefinition(
        "Detectable confounding", "Hide confounders", False, _check_detectable_confounding, (0, 1)
    ),
    "weakest_dependence": CheckDefinition(
        "Weakest dependence", "Sample size, or Micro density on the Model page", True, _check_weakest_dependence, (0, 1)
    ),
    "rejection_rate": CheckDefinition(
        "Implied independencies", "Error variance, Mechanism", False, _check_independencies, (0, 1)
    ),
}
