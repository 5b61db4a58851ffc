"""Comparison of methods on held-out seeds, each at its own tuned setting."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalsim.errors import CausalSimError, check_type, format_list
from causalsim.experiments.labels import get_method_label, get_outcome_label
from causalsim.experiments.method_comparison import MethodComparison, compare_methods
from causalsim.experiments.study import Study
from causalsim.experiments.tables import get_axis_columns
from causalsim.experiments.tuning import (
    TuningResult,
    check_tunable,
    compute_mean_score,
    compute_tuning_result,
    find_tunable_axes,
    format_score,
    select_holdout_rows,
)


@dataclass(frozen=True, eq=False)
class TunedComparison:
    """The result of `compare_tuned_methods`. Its `str` states the winner, then each method's setting and score.

    Attributes
    ----------
    outcome
        The name of the compared score.
    results
        The `TuningResult` of each method that was tuned.
    untuned
        The reason why each other method was not tuned.
    scores
        Every method's `mean` on the held-out seeds, and its 95% confidence interval (`low`, `high`), indexed by name.
    comparison
        The `MethodComparison` on the held-out seeds, or None if fewer than two methods have a score.
    rows
        The held-out rows of each method at its setting, as a sweep's table.
    """

    outcome: str
    results: Mapping[str, TuningResult]
    untuned: Mapping[str, str]
    scores: pd.DataFrame
    comparison: MethodComparison | None
    rows: pd.DataFrame

    def __str__(self) -> str:
        lines = [f"After tuning, on fresh seeds: {self.comparison}"] if self.comparison else []
        lines += [result.format_conclusion() if self.comparison else str(result) for result in self.results.values()]
        lines += [
            f"{get_method_label(method)} is not tuned. {reason} "
            f"On fresh seeds: {get_outcome_label(self.outcome)} {format_score(*self.scores.loc[method])}."
            for method, reason in self.untuned.items()
        ]
        return "\n".join(lines)


def compare_tuned_methods(study: Study, table: pd.DataFrame, outcome: str = "shd") -> TunedComparison:
    """Tune each method on the first half of a sweep's seeds, and compare all of them on the second half.

    A method that takes none of the varied options is compared as it is.

    Parameters
    ----------
    study
        A study that varies at least one method option. Its other axes are averaged over.
    table
        All rows of `study`, from `sweep` or `read_results`.
    outcome
        The score to optimize and compare.

    Returns
    -------
    TunedComparison
        Each method's tuning `results` and `scores`, and their `comparison`.

    Raises
    ------
    CausalSimError
        If `study` varies no method option or has fewer than 4 repeats, or `table` is not its complete table.

    Examples
    --------
    >>> import causalsim as cs
    >>> scenario = cs.Scenario(blocks=2, error_variance=0)
    >>> study = cs.Study(scenario, {"max_depth": [0, None]}, ["pc", "empty"], repeats=12)
    >>> tuned = cs.compare_tuned_methods(study, cs.sweep(study, jobs=1))
    >>> tuned.comparison.winner, dict(tuned.results["pc"].settings), list(tuned.untuned)
    ('pc', {'max_depth': None}, ['empty'])
    """
    check_type("study", study, Study)
    tunable_methods, row_count = check_tunable(study, outcome), study.run_count * study.rows_per_run
    if get_axis_columns(table) != list(study.vary) or len(table) != row_count:
        raise CausalSimError(f"table must hold all {row_count:,} rows of study, with its axes. It has {len(table):,}.")
    tuned_axes = [axis for axis in study.vary if any(axis in find_tunable_axes(study, name) for name in study.methods)]
    results, untuned, rows, scores = {}, {}, [], {}
    for method in study.methods:
        # An axis that the method ignores only duplicates its rows, so its first point stands for all.
        labels = {axis: next(iter(study.vary[axis])) for axis in tuned_axes}
        try:
            if method in tunable_methods:
                results[method] = result = compute_tuning_result(study, table, method, outcome)
                labels |= result.table.loc[result.table.best, find_tunable_axes(study, method)].to_dict("records")[0]
            else:
                untuned[method] = f"It takes no {format_list(tuned_axes)}."
        except CausalSimError as error:
            untuned[method] = str(error)
        rows.append(select_holdout_rows(study, table, method, labels))
        scores[method] = pd.Series(np.nan, ["mean", "low", "high"])
        with suppress(CausalSimError):  # The outcome may have no value for this method.
            scores[method] = compute_mean_score(rows[-1], outcome)
    holdout_rows, comparison = pd.concat(rows), None
    with suppress(CausalSimError):
        comparison = compare_methods(holdout_rows.drop(columns=tuned_axes), outcome)
    return TunedComparison(
        outcome, frozendict(results), frozendict(untuned), pd.DataFrame(scores).T, comparison, holdout_rows
    )
