"""The worker side of a sweep: running and scoring the methods for one cell and repeat at a time."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from causalsim.discovery.fit import Fit
from causalsim.discovery.methods import METHODS, OPTIONS
from causalsim.discovery.warm_up import compile_method
from causalsim.errors import CausalSimError
from causalsim.experiments.algorithms import EMPTY, MODEL, Algorithm, make_keyword_binder
from causalsim.experiments.scoring import MetricError, compute_scores
from causalsim.experiments.study import COLUMNS, TEXT_COLUMNS, Cell, Study
from causalsim.experiments.timeouts import RunTimeout, interrupt_after, make_deadline_callback
from causalsim.graphs.graph import Graph
from causalsim.parallel import limit_to_one_thread
from causalsim.scenarios.quantities import FIGURES, EvaluationContext
from causalsim.scenarios.trials import Trial

Row = dict[str, Any]
type Search = Callable[[], object]


class Task(NamedTuple):
    """A run's index and the methods to run. If `shares_data`, it reuses the sample of the previous task."""

    run: int
    methods: tuple[str, ...]
    shares_data: bool = False


class Batch(NamedTuple):
    """The `rows` of `tasks`. `code_hashes` has the hash of each file of the user's code that they loaded, by path."""

    tasks: Sequence[Task]
    rows: list[Row]
    seconds: float
    code_hashes: Mapping[str, str] = frozendict()


def iter_missing_tasks(study: Study, has_row: Callable[[int, str], bool] = lambda run, method: False) -> Iterator[Task]:
    """Yield, repeat by repeat, the tasks for the rows for which `has_row(run, method)` is false."""
    names = study.row_methods
    for first_run in range(0, study.run_count, study.cell_count):
        for cells in study.cells_by_data:
            shares_data = False
            for cell_index in cells:
                if methods := tuple(name for name in names if not has_row(first_run + cell_index, name)):
                    yield Task(first_run + cell_index, methods, shares_data)
                    shares_data = True


def get_result_columns(study: Study) -> list[str]:
    return [*study.vary, *COLUMNS[: -len(TEXT_COLUMNS)], *study.metrics, *study.figures, *TEXT_COLUMNS]


def get_row_keys(study: Study, run: int) -> Row:
    """Return the columns that identify the run with index `run`."""
    repeat = run // study.cell_count
    return {**study.get_labels(run), "repeat": repeat, "seed": study.get_seed(repeat)}


def describe_timeout(study: Study, time_limit: float | None) -> str:
    hint = "" if study.time_limit else " The command line has no such limit."
    return f"It took over {study.time_limit or time_limit:g} s.{hint}"


def run_batch(
    study: Study,
    tasks: Sequence[Task],
    time_limit: float | None = None,
    report: Callable[[str, Row], object] = lambda event, row: None,
) -> Batch:
    """Compute the rows of `tasks`. `time_limit` is the dashboard's timeout, used if the study has none.

    `report` receives "start" and the partial row before a method runs, and "row" and each finished row.
    """
    timeout, searches = study.time_limit or time_limit, dict[str, Callable[..., Search]]()
    for name, method in study.methods.items():
        if callable(method):
            searches[name] = partial(
                _prepare_user_search, method, make_keyword_binder(method, study.varied_options), timeout
            )
        elif method == EMPTY:
            searches[name] = lambda trial, *_: partial(Graph, nodes=trial.model.observed)
        elif any(name in task.methods for task in tasks):
            compile_method(METHODS[method].function)
            searches[name] = partial(_prepare_built_in_search, method, time_limit, timeout)
    rows, started, trial = [], time.perf_counter(), None
    with limit_to_one_thread():
        cells = _build_cells(study, tasks)
        for run, methods, shares_data in tasks:
            cell, keys = cells.popleft(), get_row_keys(study, run)  # A finished cell's sample must be freed.
            trial = trial if shares_data else None
            for name in methods:
                rows.append(row := {**keys, "method": name})
                try:
                    trial = trial or cell.trial
                    if name == MODEL:
                        context = EvaluationContext(
                            trial, settings=cell.settings, progress=make_deadline_callback(time_limit)
                        )
                        row |= {figure: float(FIGURES[figure].measure(context)) for figure in study.figures}
                    else:
                        search = searches[name](trial, cell.settings)
                        if study.truth:
                            trial.get_true_graph(study.truth)
                        # Sampling succeeded, so any later failure counts against the method.
                        row["pairs"] = math.comb(len(trial.model.observed), 2)
                        report("start", row)
                        module_count = len(sys.modules)
                        try:
                            row |= _run_and_score(study, trial, name, search, timeout)
                        except RunTimeout:
                            if len(sys.modules) == module_count:
                                raise
                            # A first call in a new process may spend its time on imports, so it is repeated.
                            row |= _run_and_score(study, trial, name, searches[name](trial, cell.settings), timeout)
                except MetricError:
                    raise
                except RunTimeout:
                    row["failure"] = describe_timeout(study, time_limit)
                # A user's method may raise anything, and one failed run must not abort the study.
                except (Exception, SystemExit) as error:
                    reason = str(error) if isinstance(error, CausalSimError) else f"{type(error).__name__}: {error}"
                    row["failure"] = " ".join(reason.split())[:300]
                report("row", row)
    return Batch(tasks, rows, time.perf_counter() - started)


def _build_cells(study: Study, tasks: Sequence[Task]) -> deque[Cell]:
    """Return the cell of each task, with its generated model built.

    Consecutive builds take a third less time than builds between methods, which evict the processor's caches.
    """
    cells = deque(study.get_cell(task.run) for task in tasks)
    for cell, task in zip(cells, tasks, strict=True):
        if study.model is None and not task.shares_data:
            with suppress(Exception):  # The run raises it again, and records it.
                _ = cell.trial.model
    return cells


def _prepare_built_in_search(
    method: str, sampling_timeout: float | None, timeout: float | None, trial: Trial, settings: Mapping[str, Any]
) -> Search:
    # Sample first, to exclude it from the method's time. `trial.data` would also copy the rows.
    trial.prepare_sample(method, make_deadline_callback(sampling_timeout))
    options = {name: value for name, value in settings.items() if name in OPTIONS and METHODS[method].takes(name)}
    return partial(trial.run, method, progress=make_deadline_callback(timeout), **options)


def _prepare_user_search(
    function: Algorithm,
    bind_keywords: Callable[..., Row],
    timeout: float | None,
    trial: Trial,
    settings: Mapping[str, Any],
) -> Search:
    data, keywords = trial.data, bind_keywords({**settings, "knowledge": trial.knowledge})

    def run_search() -> object:
        with interrupt_after(timeout):
            return function(data, **keywords)

    return run_search


def _run_and_score(study: Study, trial: Trial, method: str, search: Search, timeout: float | None) -> Row:
    started = time.perf_counter()
    result = search()
    seconds = time.perf_counter() - started
    if timeout is not None and seconds > timeout:
        raise RunTimeout
    if not isinstance(result, Fit | Graph):
        raise CausalSimError(f"The method must return a cs.Graph, not a {type(result).__name__}.")
    context = EvaluationContext(trial, result=result, seconds=seconds, truth=study.truth)
    graph = result if isinstance(result, Graph) else result.graph
    return compute_scores(context, study.metrics, method) | {"graph": str(graph)}
