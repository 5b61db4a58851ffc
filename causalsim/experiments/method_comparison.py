"""Comparison of methods or settings by paired differences on common seeds."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from causalsim.errors import CausalSimError, format_list
from causalsim.experiments.algorithms import MODEL
from causalsim.experiments.labels import format_truth, get_method_label, get_outcome_label
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.experiments.tables import find_abstentions, get_axis_columns, select_outcome_rows
from causalsim.scenarios.quantities import SCORES, get_direction
from causalsim.stats.number_format import format_count, format_number

# Equal differences have zero variance, so the t interval is undefined. With six or more, a sign test is significant.
MIN_SIGN_TEST_SEEDS = 6
EQUALITY_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class MethodComparison:
    """The result of `compare_methods`. Its `str` states the winner, any failures, and what is held fixed.

    Attributes
    ----------
    outcome
        The name of the compared score.
    table
        One row per method, best first: its `mean`, its mean `difference` from the best, that difference's confidence
        interval (`low`, `high`), whether it is the `best` or `tied` with it, and the number of `seeds`.
    inconclusive
        The methods that are significantly worse than the best only because their failures count as the worst result.
    truth_note, failure_note, held_fixed
        Sentences on the true graph, on any runs that failed or abstained, and on the settings that no axis varies.
    """

    outcome: str
    table: pd.DataFrame
    inconclusive: tuple[str, ...]
    truth_note: str
    failure_note: str
    held_fixed: str

    @property
    def winner(self) -> str | None:
        """The best method's name, or None if another method is not significantly worse, or only by failing."""
        return None if self.inconclusive or self.table.tied.iloc[1:].any() else str(self.table.method.iloc[0])

    @property
    def verdict(self) -> str:
        """The winner or the tied methods, with the means, the true graph and any failures, in words."""
        return " ".join(filter(None, [self._format_ranking(), self.truth_note, self.failure_note]))

    def _format_ranking(self) -> str:
        best, runner_up = self.table.iloc[0], self._get_runner_up()
        best_label, outcome_label = get_method_label(best.method), get_outcome_label(self.outcome)
        best_mean = format_number(best["mean"])
        runner_up_text = f"{format_number(runner_up['mean'])} for {get_method_label(runner_up.method)}"
        if self.winner is not None:
            return f"{best_label} wins. {outcome_label} averages {best_mean}, against {runner_up_text}."
        if runner_up.method in self.inconclusive:
            others = format_list(map(get_method_label, self.inconclusive))
            return f"No winner: only failed runs put {best_label} significantly ahead of {others}."
        tied_methods = format_list(self.table.method[self.table.tied].map(get_method_label))
        if runner_up.difference <= EQUALITY_TOLERANCE:
            return f"{tied_methods} tie. {outcome_label} averages {best_mean} for each."
        means_text = f"{outcome_label} averages {best_mean} for {best_label} and {runner_up_text}"
        return f"Too close to call between {tied_methods}. {means_text}."

    @property
    def evidence(self) -> str:
        """The paired difference behind `verdict` and its confidence interval, in words."""
        runner_up = self._get_runner_up()
        if runner_up.method in self.inconclusive:
            return "Correct the failures or retry them, and compare again."
        if np.isnan(runner_up.low):
            return "There are too few seeds for a confidence interval of the difference."
        difference, low, high = map(format_number, runner_up[["difference", "low", "high"]])
        return f"The paired difference is {difference} (95% interval {low} to {high}), on {runner_up.seeds:,} seeds."

    def __str__(self) -> str:
        return f"{self.verdict} {self.evidence} {self.held_fixed}"

    def _get_runner_up(self) -> pd.Series:
        """Return the row to contrast with the first: a tied method if there is one, preferably with another mean."""
        others = self.table.iloc[1:]
        tied = others[others.tied]
        inconclusive = others[others.method.isin(self.inconclusive)]
        candidates = inconclusive, tied[tied.difference > EQUALITY_TOLERANCE], tied[~tied.best], tied, others
        return next(rows for rows in candidates if len(rows)).iloc[0]


def compare_methods(table: pd.DataFrame, outcome: str = "shd") -> MethodComparison:
    """Compare each method of a sweep with the best one, by paired t confidence intervals.

    A seed counts once, by its mean over the cells, since they share its draws. A failure or an abstention has the
    worst value, but the winner must also beat each method on the runs that this method finished. The intervals have a
    Bonferroni correction, so that a false winner is named at most 5% of the time.

    Parameters
    ----------
    table
        The result of `sweep` or `read_results`.
    outcome
        The score column to compare.

    Returns
    -------
    MethodComparison
        The `winner`, if there is one, and a `table` of differences. Its `str` states the conclusion.

    Raises
    ------
    CausalSimError
        If `outcome` has no better direction, or fewer than two methods have a value of it.

    Examples
    --------
    >>> import causalsim as cs
    >>> table = cs.sweep(cs.Scenario(error_variance=0), methods=["empty", "pc"], repeats=6, jobs=1)
    >>> cs.compare_methods(table).winner
    'pc'
    """
    ranking, is_inconclusive = rank_candidates(table, outcome, ["method"])
    if len(ranking) < 2:
        raise CausalSimError(f"A comparison needs two methods with a value of {outcome}.")
    return MethodComparison(
        outcome,
        ranking.sort_values("difference", kind="stable", ignore_index=True),
        tuple(ranking.method[is_inconclusive]),
        format_truth(table),
        describe_failures(table, outcome),
        format_fixed_settings(table),
    )


def rank_candidates(table: pd.DataFrame, outcome: str, candidate_columns: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Return the result of `compare_with_best`, and which candidates are significantly worse only by failing.

    Such a candidate is `tied` with the best, unless it finished no run.
    """
    ranking = compare_with_best(pivot_by_seed(table, outcome, candidate_columns), outcome)
    is_inconclusive, is_finished = pd.Series(False, ranking.index), table.failure.isna()
    if is_finished.all():
        return ranking, is_inconclusive

    def find_rows(index: int) -> pd.Series:
        return (table[candidate_columns] == ranking.loc[index, candidate_columns]).all(axis=1)

    is_best = find_rows(ranking.best.idxmax())
    for index in ranking.index[~ranking.tied]:
        if is_finished[is_candidate := find_rows(index)].all():
            continue
        finished_rows, is_worse = table[is_candidate & is_finished], False
        with suppress(CausalSimError):  # The two may have no run in common.
            scores = pivot_by_seed(pd.concat([table[is_best], finished_rows]), outcome, candidate_columns)
            is_worse = compare_with_best(scores, outcome, len(ranking) - 1).tied.tolist() == [True, False]
        is_inconclusive[index] = not is_worse
        ranking.loc[index, "tied"] = not is_worse and not finished_rows.empty
    return ranking, is_inconclusive


def describe_failures(table: pd.DataFrame, outcome: str) -> str:
    """Return sentences that count the failures and abstentions of each method. The text is empty if there are none."""
    rows = table[table.method != MODEL]
    is_failed, has_data = rows.failure.notna(), rows.pairs.notna() if "pairs" in rows else rows.method.notna()
    run_counts = has_data.groupby(rows.method, sort=False).sum()
    counts = [
        f"{get_method_label(method)} {verb} in {count:,} of {format_count(run_counts[method], 'run')}"
        for verb, mask in (("failed", is_failed & has_data), ("found none", find_abstentions(rows, outcome)))
        for method, count in mask.groupby(rows.method, sort=False).sum().items()
        if count
    ]
    sentences = [f"{format_list(counts)}, which count as the worst result."] if counts else []
    if unsampled_count := int((is_failed & ~has_data).sum()):
        sentences.append(f"The data could not be sampled for {format_count(unsampled_count, 'run')}, left out here.")
    return " ".join(sentences)


def check_ranked_outcome(outcome: str) -> None:
    """Raise unless `outcome` has a better direction."""
    if not isinstance(outcome, str) or not get_direction(outcome):
        ranked_outcomes = format_list(name for name, score in SCORES.items() if score.better)
        raise CausalSimError(
            f"outcome must be a score with a better direction ({ranked_outcomes}), not {outcome!r:.60}. The name of "
            "your own metric must end with _score if higher is better, or with _loss or _error if lower is."
        )


def pivot_by_seed(table: pd.DataFrame, outcome: str, candidate_columns: list[str]) -> pd.DataFrame:
    """Return the mean `outcome` by seed (rows) and by each combination of `candidate_columns` that has one.

    Where a user's metric is NaN for only some candidates of a run, those get the table's worst value.
    """
    check_ranked_outcome(outcome)
    rows = select_outcome_rows(table, outcome)
    run_columns = ["repeat", *(name for name in get_axis_columns(table) if name not in candidate_columns)]
    if outcome not in SCORES:
        worst = rows[outcome].max() if get_direction(outcome) == "lower" else rows[outcome].min()
        is_defined = rows.groupby(run_columns, dropna=False)[outcome].transform("count") > 0
        rows = rows.assign(**{outcome: rows[outcome].fillna(worst).where(is_defined & rows.pairs.notna())})
    rows = rows.dropna(subset=outcome)
    if rows.duplicated([*run_columns, *candidate_columns]).any():
        raise CausalSimError("table holds a run twice: two rows have the same cell, repeat and method.")
    order = rows[candidate_columns].drop_duplicates().set_index(candidate_columns).index
    scores = rows.pivot(index=run_columns, columns=candidate_columns, values=outcome).reindex(columns=order).dropna()
    if scores.empty:
        raise CausalSimError(f"table has no run in which every method or setting has a value of {outcome}.")
    return scores.groupby("repeat").mean()


def compare_with_best(scores: pd.DataFrame, outcome: str, test_count: int = 1) -> pd.DataFrame:
    """Compare each column of `scores`, from `pivot_by_seed`, with the best. The middle one wins a tie.

    The Bonferroni correction is for one test per other column, and for at least `test_count`.
    """
    losses = scores.to_numpy() * (1 if get_direction(outcome) == "lower" else -1)
    seed_count, candidate_count = losses.shape
    means = losses.mean(axis=0)
    minimizers = np.flatnonzero(np.isclose(means, means.min(), rtol=1e-12, atol=0))
    best = minimizers[(len(minimizers) - 1) // 2]
    differences = pd.DataFrame(losses - losses[:, [best]])
    mean_difference, standard_error = differences.mean().clip(lower=0), differences.sem()
    margin = stdtrit(seed_count - 1, 1 - 0.025 / max(candidate_count - 1, test_count)) * standard_error
    margin = margin.where(
        (standard_error > EQUALITY_TOLERANCE) | (mean_difference == 0) | (seed_count >= MIN_SIGN_TEST_SEEDS)
    )
    return scores.columns.to_frame(index=False).assign(
        mean=scores.mean().to_numpy(),
        difference=mean_difference,
        low=mean_difference - margin,
        high=mean_difference + margin,
        best=mean_difference.index == best,
        tied=~(mean_difference - margin > 0),
        seeds=seed_count,
    )
