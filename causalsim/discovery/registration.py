"""The decorator that gives every discovery method its validation, recorded settings and background knowledge."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Any, cast

from causalsim.data.inputs import Data
from causalsim.data.summary import DataSummary
from causalsim.discovery.error_models import resolve_error_model, summarize_table
from causalsim.discovery.fit import Fit
from causalsim.discovery.fitted_model import FittedModel, fit_model
from causalsim.discovery.knowledge_conflicts import find_knowledge_conflicts
from causalsim.discovery.methods import METHODS, check_settings
from causalsim.graphs.class_members import check_no_selection, find_class_member
from causalsim.graphs.knowledge import Knowledge
from causalsim.graphs.knowledge_orientation import with_knowledge
from causalsim.parallel import Progress, pin_progress


def register_method[Function: Callable[..., Fit]](function: Function) -> Function:
    """Validate the settings and data by the function's row in `METHODS`, and record the settings in its `Fit`.

    The function takes `data`, and by keyword `progress` and the settings that its row names. An option with no default
    gets the row's. It receives the data as a `DataSummary` and an `error_model` that is never `"auto"`. It may record
    a setting itself, in a normalized form.

    The summary includes any background knowledge. The function must return the equivalence class of a graph that
    satisfies it. The decorator adds the marks that the knowledge implies, and the knowledge conflicts.
    """
    method = METHODS[function.__name__]
    defaults = {option.name: option.default for option in method.options} | dict(function.__kwdefaults__ or {})
    defaults.pop("progress", None)

    @wraps(function)
    def run_method(data: Data, *, progress: Any = None, **keywords: Any) -> Fit:
        if unknown := keywords.keys() - defaults.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {min(unknown)!r}")
        settings = defaults | check_settings(keywords)
        summary = summarize_table(data, settings, progress=pin_progress(progress, 0))
        method.check_size(len(summary.names))
        if knowledge := summary.knowledge:
            settings["knowledge"] = knowledge
        if "error_model" in settings:
            settings["error_model"] = resolve_error_model(summary, settings)
        fit = function(summary, progress=progress, **settings)
        if not knowledge:
            settings.pop("knowledge", None)
        if recording := summary.recording:
            fit, settings["reading"] = replace(fit, reading_summary=recording.description), recording.reading
        elif settings.get("reading") == "auto":
            del settings["reading"]
        explain = fit.explain or partial(_fit_class_member, summary)
        fit = replace(fit, explain=explain, method=method.function, settings=frozendict(settings | dict(fit.settings)))
        if not knowledge:
            return fit
        if fit.grid:
            fit = replace(
                fit, grid=replace(fit.grid, refit=partial(_refit_with_knowledge, fit.grid.refit, fit.settings, summary))
            )
        unconstrained = settings | {"knowledge": Knowledge(reliability=knowledge.reliability)}
        fit_unconstrained = partial(run_method, data, progress=pin_progress(progress, 1), **unconstrained)
        return _apply_knowledge(fit, summary, progress, fit_unconstrained if method.estimates_error else None)

    return cast(Function, run_method)


def _fit_class_member(data: DataSummary, fit: Fit) -> FittedModel:
    """Fit one member of the equivalence class `fit.graph`, under the error variances of `fit`."""
    check_no_selection(fit.graph, "A fitted model")
    errors = data.known_error_shares + data.to_error_shares(fit.fitted_at, fit.error_model)
    return fit_model(find_class_member(fit.graph), data, errors)


def _apply_knowledge(
    fit: Fit, data: DataSummary, progress: Progress, fit_unconstrained: Callable[[], Fit] | None = None
) -> Fit:
    fit = replace(fit, graph=with_knowledge(fit.graph, data.knowledge))
    return replace(fit, doubts=find_knowledge_conflicts(fit, data, progress, fit_unconstrained))


def _refit_with_knowledge(
    refit: Callable[[float, Progress], Fit],
    settings: Mapping[str, Any],
    data: DataSummary,
    error_variance: float,
    progress: Progress,
) -> Fit:
    return _apply_knowledge(replace(refit(error_variance, progress), settings=settings), data, progress)
