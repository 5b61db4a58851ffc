"""One sentence that says which method's graph is closest to the truth, and why."""

from collections.abc import Mapping

from causalsim.discovery.methods import METHODS
from causalsim.errors import format_list
from causalsim.metrics.comparison import Comparison
from causalsim.scenarios.scenario import Scenario
lazy from causalsim.discovery.fit import Fit

_ERROR_KINDS = ("extra", "missing", "misoriented")
# An assumed error variance within this fraction of the true one is not given as a reason for a worse graph.
_VARIANCE_TOLERANCE = 0.25


def explain_scores(scenario: Scenario, fits: Mapping[str, Fit], scores: Mapping[str, Comparison]) -> str:
    """Name the method with the lowest SHD, and contrast it with the highest. `fits` and `scores` are keyed by method.

    The contrast is a property of `scenario` that only the better fit allows for, if there is one, and the kind of
    edge error in which the two differ most.

    >>> import causalsim as cs
    >>> trial = cs.Trial(cs.Scenario(seed=17))
    >>> fits = {method: trial.run(method) for method in ("pc", "frugal_pc")}
    >>> explain_scores(trial.scenario, fits, {method: trial.score(fit) for method, fit in fits.items()})[:38]
    'Frugal-PC is closer to the truth than '
    """
    ranked = sorted(scores, key=lambda method: scores[method].shd)
    best, worst = ranked[0], ranked[-1]
    best_shd, worst_label = scores[best].shd, METHODS[worst].label
    leaders = [METHODS[method].label for method in ranked if scores[method].shd == best_shd]
    if len(leaders) == len(ranked):
        return _describe_tie(scenario, fits, leaders, best_shd)
    if len(ranked) == 2:
        verdict = f"{leaders[0]} is closer to the truth than {worst_label} (SHD {best_shd} against {scores[worst].shd})"
    else:
        verdict = (
            f"{format_list(leaders)} {'is' if len(leaders) == 1 else 'are'} closest to the truth (SHD {best_shd}, "
            f"against {scores[worst].shd} for {worst_label}, the furthest)"
        )
    counts = {kind: [len(getattr(scores[method], kind)) for method in (best, worst)] for kind in _ERROR_KINDS}
    kind = max(counts, key=lambda kind: counts[kind][1] - counts[kind][0])
    difference = f"has fewer {kind} edges ({counts[kind][0]} against {counts[kind][1]})"
    subject = "it" if len(leaders) == 1 else leaders[0]
    if ignored := [
        name for name in _list_ignored(scenario, fits[worst]) if name not in _list_ignored(scenario, fits[best])
    ]:
        verb = "is spared" if METHODS[best].needs == "clean_data" else "allows for"
        return f"{verdict}: {subject} {verb} the {format_list(ignored)} that {worst_label} ignores, and {difference}."
    return f"{verdict}: {subject} {difference}{_describe_variance_mismatch(scenario, fits[worst])}."


def _describe_tie(scenario: Scenario, fits: Mapping[str, Fit], labels: list[str], shd: int) -> str:
    is_single = len(labels) == 1
    if not shd:
        return f"{format_list(labels)} {'finds' if is_single else 'each find'} the true graph (SHD 0)."
    if is_single:
        verdict = f"{labels[0]} gets {shd} edge{'s' * (shd > 1)} wrong (SHD {shd})"
    else:
        verdict = f"{format_list(labels)} are equally close to the truth (SHD {shd})"
    first, *others = (_list_ignored(scenario, fit) for fit in fits.values())
    if ignored := [name for name in first if all(name in other for other in others)]:
        return f"{verdict}: {'it' if is_single else 'each'} ignores the {format_list(ignored)}."
    if not _has_measurement_error(scenario) and any(METHODS[method].estimates_error for method in fits):
        return f"{verdict}: there is no measurement error to allow for."
    return f"{verdict}."


def _list_ignored(scenario: Scenario, fit: Fit) -> list[str]:
    """Return the properties of `scenario` that `fit` assumes to be absent."""
    method = METHODS[fit.method]
    assumes_no_error = not method.needs and (fit.errors == "none" or fit.fitted_at == 0)
    is_ignored = {
        "measurement error": _has_measurement_error(scenario) and assumes_no_error,
        "rounding": _is_rounded(scenario) and method.needs != "clean_data" and fit.reading == "recorded",
        "hidden nodes": scenario.roles.hidden and not method.returns_pag,
        "selection": scenario.selected and fit.settings.get("selection") != "possible",
    }
    return [name for name in is_ignored if is_ignored[name]]


def _has_measurement_error(scenario: Scenario) -> bool:
    return any(scenario.model().get_error_variances(scenario.error_variance).values())


def _is_rounded(scenario: Scenario) -> bool:
    return bool(scenario.model().get_level_counts(scenario.levels))


def _describe_variance_mismatch(scenario: Scenario, fit: Fit) -> str:
    """Return a clause if `fit` assumes a common error variance that is far from the true one, or else ""."""
    assumed, true = fit.fitted_at, scenario.error_variance
    if not METHODS[fit.method].estimates_error or fit.error_model != "equal" or _is_rounded(scenario):
        return ""
    if isinstance(assumed, Mapping) or isinstance(true, Mapping) or abs(assumed - true) <= _VARIANCE_TOLERANCE * true:
        return ""
    amount = "more" if assumed > true else "less"
    return f", and {METHODS[fit.method].label} removes {amount} measurement error than there is"
