"""Hyperparameter tuning by grid search, with the chosen setting scored on held-out seeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.discovery.methods import OPTIONS
from causalsim.errors import CausalSimError, check_choice, check_count, format_list
from causalsim.experiments.algorithms import Algorithm, get_accepted_options
from causalsim.experiments.axes import FIELDS, get_changed_names
from causalsim.experiments.labels import format_truth, get_method_label, get_outcome_label, get_point_label
from causalsim.experiments.method_comparison import pivot_by_seed, rank_candidates
from causalsim.experiments.model_source import ModelSource
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.experiments.runs import iter_missing_tasks
from causalsim.experiments.scoring import Metrics
from causalsim.experiments.study import Study
from causalsim.experiments.tables import compute_mean_intervals, run_tasks
from causalsim.scenarios.quantities import SCORES, get_direction
from causalsim.scenarios.scenario import Scenario
from causalsim.stats.number_format import format_number


@dataclass(frozen=True, eq=False)
class TuningResult:
    """The result of `tune`. Its `str` states the conclusion.

    Attributes
    ----------
    method, outcome
        The names of the tuned method and of the score.
    settings
        The best value of each tuned parameter.
    score, low, high
        The mean outcome of `settings` on the held-out seeds, and its 95% confidence interval.
    failures
        The number of failed runs in `score`.
    at_edge
        The parameters whose best value is the minimum or maximum tried.
    table
        Every setting against the best on the selection seeds, in the columns of `compare_methods`.
    selection_failures
        The number of failed runs on the selection seeds.
    held_fixed
        Sentences on the true graph, and on the settings that no axis varies.
    """

    method: str
    outcome: str
    settings: Mapping[str, Any]
    score: float
    low: float
    high: float
    failures: int
    at_edge: tuple[str, ...]
    table: pd.DataFrame
    selection_failures: int
    held_fixed: str

    def format_best_setting(self) -> str:
        """Return `settings` as text, with the labels of the grid."""
        (best,) = self._get_labels(self.table.best)
        return ", ".join(f"{name} = {label}" for name, label in best.items())

    def format_tied_settings(self) -> str:
        """Return the other settings that are not significantly worse, as text. It is empty if there are none."""
        settings = self._get_labels(self.table.tied & ~self.table.best)
        texts = [("({})" if len(labels) > 1 else "{}").format(", ".join(labels.values())) for labels in settings]
        return format_list(texts, 8)

    def __str__(self) -> str:
        return f"{self.format_conclusion()} {self.held_fixed}"

    def format_conclusion(self) -> str:
        """Return the best setting, its score and any failures, as text."""
        method, tied = get_method_label(self.method), self.format_tied_settings()
        parts = [
            f"{method} does best at {self.format_best_setting()}, chosen on {self.table.seeds.iloc[0]} seeds"
            + f", with {self.selection_failures} failed runs counted as the worst" * bool(self.selection_failures)
            + ".",
            f"On fresh seeds: {get_outcome_label(self.outcome)} {format_score(self.score, self.low, self.high)}"
            + f", with {self.failures} failed runs counted as the worst" * bool(self.failures)
            + ".",
            f"It cannot be told from {tied}." if tied else "Every other setting is worse.",
        ]
        if self.at_edge:
            parts.append(f"Warning: the best {format_list(self.at_edge)} lies at the edge of the range. Try beyond it.")
        return " ".join(parts)

    def _get_labels(self, mask: pd.Series) -> list[dict[str, str]]:
        axes = list(self.table.columns[: list(self.table.columns).index("mean")])
        settings = self.table.loc[mask, axes].to_dict("records")
        return [{name: str(get_point_label(name, label)) for name, label in labels.items()} for labels in settings]


def tune(
    scenario: Scenario | ModelSource | str,
    method: str | Algorithm,
    vary: Mapping[str, Any],
    *,
    outcome: str = "shd",
    settings: Mapping[str, Any] | None = None,
    repeats: int = 20,
    seed: int = 0,
    time_limit: float | None = None,
    truth: str | None = None,
    metrics: Metrics | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], object] | None = None,
) -> TuningResult:
    """Choose a method's best setting by grid search, and score it on held-out seeds.

    Parameters
    ----------
    scenario
        The base scenario, or your own model, as for `sweep`.
    method
        A built-in name, a function or a `"module:function"` reference, as for `sweep`.
    vary
        The grid, as for `sweep`. Method options are tuned; scenario fields are averaged over.
    outcome
        The score to optimize.
    repeats
        The number of seeds for the selection. As many others are held out for the score.
    settings, seed, time_limit, truth, metrics, jobs, scheduler, progress
        As for `sweep`.

    Returns
    -------
    TuningResult
        The best `settings`, their held-out `score`, and a `table` of all settings.

    Raises
    ------
    CausalSimError
        If `vary` holds no parameter of `method`, or every run fails.

    Examples
    --------
    >>> import causalsim as cs
    >>> scenario = cs.Scenario(blocks=2, error_variance=0)
    >>> dict(cs.tune(scenario, "pc", {"max_depth": [0, None]}, repeats=4, jobs=1).settings)
    {'max_depth': None}
    """
    repeats = check_count("repeats", repeats, 2, limits.SWEEP_REPEATS // 2)
    study = Study(
        scenario,
        vary,
        [method],
        settings=settings,
        repeats=2 * repeats,
        seed=seed,
        time_limit=time_limit,
        truth=truth,
        metrics=metrics,
    )
    (name,), selection_run_count = study.methods, repeats * study.cell_count
    check_tunable(study, outcome)

    def run_subset(is_included: Callable[[int], bool], start: float, fraction: float) -> pd.DataFrame:
        tasks = list(iter_missing_tasks(study, lambda run, _: not is_included(run)))
        callback = progress and (lambda done: progress(start + fraction * done))
        return run_tasks(study, tasks, len(tasks), jobs, scheduler, callback)

    selection_table = run_subset(lambda run: run < selection_run_count, 0, 0.8)
    _, best = _select_best_setting(study, selection_table, name, outcome)
    cells = {index for index in range(study.cell_count) if best.items() <= study.get_labels(index).items()}
    holdout_table = run_subset(lambda run: run >= selection_run_count and run % study.cell_count in cells, 0.8, 0.2)
    return compute_tuning_result(study, pd.concat([selection_table, holdout_table], ignore_index=True), name, outcome)


def find_tunable_axes(study: Study, method: str) -> list[str]:
    """Return the axes that change an option of `method` and no scenario field."""
    accepted = get_accepted_options([study.methods[method]])
    changes = {name: get_changed_names(axis) for name, axis in study.vary.items()}
    return [name for name, fields in changes.items() if fields & accepted and fields.isdisjoint(FIELDS)]


def check_tunable(study: Study, outcome: str = "shd") -> list[str]:
    """Return the methods of `study` that have a tunable axis, or raise if the study cannot be used for tuning."""
    check_choice("outcome", outcome, list(filter(get_direction, (*SCORES, *study.metrics))))
    for name, method in study.methods.items():
        if conflicts := sorted(study.varied & get_accepted_options([method]) & set(FIELDS)):
            raise CausalSimError(f"{conflicts[0]} is a field of the scenario. Rename that parameter of {name:.60}.")
    if not (methods := [name for name in study.methods if find_tunable_axes(study, name)]):
        raise CausalSimError("There is nothing to tune: vary a parameter of the method.")
    if study.repeats < 4:
        raise CausalSimError(
            f"repeats must be at least 4 for tuning, half for selection and half held out, not {study.repeats}."
        )
    return methods


def compute_tuning_result(study: Study, table: pd.DataFrame, method: str, outcome: str = "shd") -> TuningResult:
    """Select the best setting on the first half of the repeats in `table`, and score it on the second half."""
    ranking, best = _select_best_setting(study, table, method, outcome)
    rows = select_holdout_rows(study, table, method, best)
    score = compute_mean_score(rows, outcome)
    settings = {name: value for axis, label in best.items() for name, value in study.vary[axis][label].items()}
    at_edge = tuple(name for name in settings if _is_at_boundary(study, name, settings[name]))
    failures = int(rows.failure.notna().sum())
    selection_failures = int(table.failure[(table.method == method) & (table.repeat < study.repeats // 2)].count())
    return TuningResult(
        method,
        outcome,
        frozendict(settings),
        score["mean"],
        score.low,
        score.high,
        failures,
        at_edge,
        ranking,
        selection_failures,
        f"{format_truth(rows)} {format_fixed_settings(study)}".lstrip(),
    )


def select_holdout_rows(study: Study, table: pd.DataFrame, method: str, labels: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows of `method` in the second half of the repeats whose axes have `labels`."""
    rows = table[(table.method == method) & (table.repeat >= study.repeats // 2)]
    return rows[(rows[list(labels)] == pd.Series(labels, dtype=object)).all(axis=1)]


def compute_mean_score(rows: pd.DataFrame, outcome: str) -> pd.Series:
    """Return the `mean` over the seeds of one method's `rows`, and its 95% confidence interval (`low`, `high`)."""
    scores = pivot_by_seed(rows, outcome, ["method"]).iloc[:, 0]
    return compute_mean_intervals(scores.groupby(np.zeros(len(scores))), outcome).iloc[0]


def format_score(mean: float, low: float, high: float) -> str:
    return format_number(mean) + f" (95% interval {format_number(low)} to {format_number(high)})" * bool(low < high)


def _select_best_setting(
    study: Study, table: pd.DataFrame, method: str, outcome: str
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the ranking of the settings, and the best label of each axis."""
    rows, axes = table[(table.method == method) & (table.repeat < study.repeats // 2)], find_tunable_axes(study, method)
    if len(rows) and rows.failure.notna().all():
        raise CausalSimError(f"Every run of {method:.60} failed. {rows.failure.mode()[0]}")
    ranking, _ = rank_candidates(rows, outcome, axes)
    return ranking, ranking.loc[ranking.best, axes].to_dict("records")[0]


def _is_at_boundary(study: Study, name: str, best: Any) -> bool:
    """Whether `best` is an extreme of the grid that could be extended.

    A built-in option cannot pass its bounds, and its None is greater than every number.
    """
    candidates = [point[name] for axis in study.vary.values() for point in axis.values() if name in point]
    numbers = [value for value in candidates if isinstance(value, int | float) and not isinstance(value, bool)]
    if best not in numbers or len(candidates) < 2:
        return False
    option = None if name in study.parameters else OPTIONS[name]
    is_minimum = best == min(numbers) and not (option and best == option.low)
    return is_minimum or (best == max(numbers) and not (option and (best == option.high or None in candidates)))
