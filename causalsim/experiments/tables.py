"""Running a sweep into a table, and summarizing that table."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy
from scipy.special import stdtrit

from causalsim.errors import CausalSimError, check_choice, format_list
from causalsim.experiments.algorithms import MODEL, Methods
from causalsim.experiments.backends import Batcher, execute_batches
from causalsim.experiments.model_source import ModelSource
from causalsim.experiments.provenance import get_provenance
from causalsim.experiments.runs import Row, Task, get_result_columns, iter_missing_tasks
from causalsim.experiments.scoring import MetricError, Metrics
from causalsim.experiments.study import TEXT_COLUMNS, Study
from causalsim.experiments.worker import SweepStopped
from causalsim.scenarios.quantities import FIGURES, QUANTITIES, SCORES, get_direction
from causalsim.scenarios.scenario import Scenario


def sweep(
    scenario: Scenario | ModelSource | str | Study,
    vary: Mapping[str, Any] | None = None,
    methods: Methods | None = None,
    *,
    figures: Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    time_limit: float | None = None,
    truth: str | None = None,
    metrics: Metrics | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], object] | None = None,
) -> pd.DataFrame:
    """Run methods over a grid of scenarios, and score each result with `Trial.score`.

    All methods see the same samples. Apart from `seconds`, the table is the same for any `jobs` or `scheduler`.

    Parameters
    ----------
    scenario
        The base `Scenario`; or a `Model`, or a function from a seed to a `Model`, which by default is sampled with
        n = 5,000 and no measurement error; or a `Study`, which supplies the arguments from `vary` to `metrics`.
    vary
        Maps scenario fields and method options to lists of values. Under any other name it takes labelled sets of
        changes, such as `{"size": {"small": {"blocks": 2, "n": 100}, ...}}`.
    methods
        A list, or a mapping by name; by default PC and Frugal-PC. Each is a name from `METHODS`, `"empty"`, or a
        function from a DataFrame to a `Graph`, perhaps named as `"module:function"`. `vary` and `settings` may hold any
        parameter of such a function, and it must have a parameter for each built-in option that varies.
    figures
        Names from `FIGURES`. They add a row with the method "model" to each run.
    settings
        Method options that are the same in every cell. With your own model, also `n`, `error_variance` and the like.
    repeats
        The number of seeds per cell; by default 20.
    seed
        The study's seed; by default 0. A repeat's scenario has the seed `seed * 1_000_000 + repeat`.
    time_limit
        The timeout of one method's run, in seconds.
    truth
        The graph that every method is scored against: "dag" or "admg" (the DAG's latent projection), "mag" or "pag".
        By default it is the Markov equivalence class, so that arrows which the independencies leave open do not count.
    metrics
        Further scores by name, each a function from the true and the estimated `Graph`, as compared, to a number.
        To rank methods by one, end its name with `_score` if higher is better, or `_loss` or `_error` if lower is.
    jobs
        The number of worker processes; by default one per core. With 0, everything runs in this process, for a debugger
        or a function's side effects, and a crash or a hang in compiled code is not contained.
    scheduler
        The address of a Dask scheduler, to use instead of local processes.
    progress
        A callback that receives the finished fraction of the rows.

    Returns
    -------
    DataFrame
        One row per cell, repeat and method, with the estimate as text in `graph`. If a method raises, crashes or times
        out, its row's `failure` gives the reason.

    Raises
    ------
    SweepStopped
        If the scheduler dies, a worker cannot load the study, or a metric raises. Its `table` holds the finished rows.

    Examples
    --------
    >>> import causalsim as cs
    >>> table = cs.sweep(cs.Scenario(), vary={"n": [500, 5000]}, methods=["pc", "frugal_pc"], repeats=3, jobs=1)
    >>> table.groupby(["n", "method"]).size().tolist()
    [3, 3, 3, 3]
    """
    arguments = {
        "vary": vary,
        "methods": methods,
        "figures": figures,
        "settings": settings,
        "repeats": repeats,
        "seed": seed,
        "time_limit": time_limit,
        "truth": truth,
        "metrics": metrics,
    }
    specified: dict[str, Any] = {name: value for name, value in arguments.items() if value is not None}
    if isinstance(scenario, Study) and specified:
        raise CausalSimError(
            f"{format_list(specified)} cannot be given with a Study, which has its own. Pass a Scenario instead."
        )
    study = scenario if isinstance(scenario, Study) else Study(scenario, **specified)
    return run_tasks(study, iter_missing_tasks(study), study.run_count, jobs, scheduler, progress)


def run_tasks(
    study: Study,
    tasks: Iterable[Task],
    task_count: int,
    jobs: int | None,
    scheduler: str | None,
    progress: Callable[[float], object] | None,
) -> pd.DataFrame:
    """Run the `task_count` `tasks`, and return their rows ordered by cell."""
    rows, cell_indices = list[Row](), list[int]()

    def build_table() -> pd.DataFrame:
        return to_table(study, rows).take(np.argsort(cell_indices, kind="stable")).reset_index(drop=True)

    try:
        with closing(execute_batches(study, Batcher(tasks, task_count), jobs, scheduler)) as batches:
            for batch in batches:
                rows += batch.rows
                cell_indices += [task.run % study.cell_count for task in batch.tasks for _ in task.methods]
                if progress:
                    progress(len(rows) / (task_count * study.rows_per_run))
    except (SweepStopped, MetricError) as cause:
        error = cause if isinstance(cause, SweepStopped) else SweepStopped(str(cause))
        error.table = build_table()
        error.add_note(f"The {len(rows):,} finished rows are in this error's `table`.")
        raise error from cause.__cause__
    return build_table()


def to_table(study: Study, rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=get_result_columns(study)).assign(**get_provenance(study))
    numeric = dict.fromkeys(["pairs", *SCORES, *study.metrics, *study.figures], float)
    return table.astype(numeric | dict.fromkeys(["truth", "graph", "failure"], object))


def get_axis_columns(table: pd.DataFrame) -> list[str]:
    if not isinstance(table, pd.DataFrame) or not {"repeat", "method", "truth", "failure"} <= set(table.columns):
        raise CausalSimError("This is not a sweep's table: it needs the columns repeat and failure, method and truth.")
    return list(table.columns[: list(table.columns).index("repeat")])


def get_outcome_columns(table: pd.DataFrame) -> list[str]:
    get_axis_columns(table)
    names = table.columns[list(table.columns).index("truth") + 1 :]
    return [name for name in names if name not in TEXT_COLUMNS]


def select_outcome_rows(table: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Return the rows that measure `outcome`, with the worst possible value imputed where a method failed.

    That is 0 for a proportion, and the number of variable pairs for an error count. Time and a user's metric have no
    worst value, and version 1 did not record the pairs, so the table's worst is used there. Runs whose sampling failed
    stay missing. An abstention, as `find_abstentions` defines it, has a precision of 0.
    """
    check_choice("outcome", outcome, get_outcome_columns(table))
    rows = table[(table.method == MODEL) == (outcome in FIGURES)]
    if not (direction := get_direction(outcome)):
        return rows
    failed = rows.failure.notna() & (rows.pairs.notna() if "pairs" in rows else True)
    if outcome not in SCORES:
        worst = rows[outcome].min() if direction == "higher" else rows[outcome].max()
    elif direction == "higher":
        worst = SCORES[outcome].low
    else:
        worst = rows.pairs if "pairs" in rows and outcome != "seconds" else rows[outcome].max()
    return rows.assign(**{outcome: rows[outcome].mask(failed | find_abstentions(rows, outcome), worst)})


def find_abstentions(rows: pd.DataFrame, outcome: str) -> pd.Series:
    """Return which `rows` lack the precision `outcome` because the method found nothing where there was something."""
    recall = outcome.replace("_precision", "_recall")
    if outcome not in SCORES or recall == outcome or recall not in rows:
        return pd.Series(False, rows.index)
    return rows[outcome].isna() & rows[recall].notna()


def summarize(table: pd.DataFrame, outcome: str = "shd") -> pd.DataFrame:
    """Compute the mean of an outcome, with a 95% confidence interval, for each cell and method of a sweep.

    A failed run counts as the worst possible, and a run that finds nothing has a precision of 0, so that no method
    gains by failing or abstaining on hard cases. Any other missing value, such as an undetermined estimate, is
    excluded. The interval is Student's t, or Wilson's (1927) for `exact`.

    Parameters
    ----------
    table
        The result of `sweep` or `read_results`.
    outcome
        The score or figure column to summarize.

    Returns
    -------
    DataFrame
        The axes and `method`, then `mean`, `low`, `high`, the number of `runs`, and the `failures` among them.

    Examples
    --------
    >>> import causalsim as cs
    >>> table = cs.sweep(cs.Scenario(blocks=2), methods=["empty"], repeats=3, jobs=1)
    >>> cs.summarize(table, "edges")[["method", "mean", "runs"]].to_dict("records")
    [{'method': 'empty', 'mean': 0.0, 'runs': 3}]
    """
    rows, keys = select_outcome_rows(table, outcome), [*get_axis_columns(table), "method"]
    # dropna=False, since pandas reads "null", the label of None, as a missing value.
    groups = rows.assign(failure=rows.failure.notna()).groupby(keys, sort=False, dropna=False)
    summary = compute_mean_intervals(groups[outcome], outcome)
    return summary.assign(runs=groups.size(), failures=groups.failure.sum()).reset_index()


def compute_mean_intervals(groups: SeriesGroupBy, outcome: str) -> pd.DataFrame:
    mean, count = groups.mean(), groups.count()
    centre, margin = mean, stdtrit(count.where(count > 1) - 1, 0.975) * groups.sem()
    if outcome == "exact":
        shrinkage = 1.96**2 / count
        centre = (mean + shrinkage / 2) / (1 + shrinkage)
        margin = np.sqrt(shrinkage * (mean * (1 - mean) + shrinkage / 4)) / (1 + shrinkage)
    quantity = QUANTITIES.get(outcome)
    lower_bound, upper_bound = (quantity.low, quantity.high) if quantity else (-np.inf, np.inf)
    low, high = (centre - margin).clip(lower=lower_bound), (centre + margin).clip(upper=upper_bound)
    return pd.DataFrame({"mean": mean, "low": low, "high": high})


def compute_overall_means(summary: pd.DataFrame, by: str = "method") -> pd.Series:
    """Average the means for each value of the column `by`, over the cells in which every value has a mean."""
    keys = [name for name in summary.columns[: list(summary.columns).index("mean")] if name != by]
    defined = summary.dropna(subset="mean")
    shared = defined.groupby(keys, sort=False, dropna=False)[by].transform("size") == defined[by].nunique()
    return defined[shared].groupby(by, sort=False)["mean"].mean()


def find_median_run(study: Study, table: pd.DataFrame, point: pd.Series, outcome: str) -> int:
    """Return the index of the run with the lower median `outcome`, among the runs of the summary row `point`."""
    keys = [name for name in (*study.vary, "method") if name in point]
    rows = select_outcome_rows(table[(table[keys] == point[keys]).all(axis=1)], outcome).sort_values(
        [outcome, "repeat"]
    )
    median = rows.iloc[max(rows[outcome].count() - 1, 0) // 2]
    return study.get_run_index(median[list(study.vary)], int(median["repeat"]))
