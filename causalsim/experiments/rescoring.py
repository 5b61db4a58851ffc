"""Scoring a finished sweep again, from the graphs in its table."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from causalsim.errors import CausalSimError, check_type, format_value
from causalsim.experiments.provenance import compute_study_id
from causalsim.experiments.runs import get_result_columns
from causalsim.experiments.scoring import Metrics, compute_scores
from causalsim.experiments.study import Study
from causalsim.experiments.tables import get_axis_columns
from causalsim.graphs.graph import Graph
from causalsim.scenarios.quantities import SCORES, EvaluationContext

# These need the run itself, and do not depend on the truth.
_RUN_SCORES = ("estimated_error_variance", "error_variance_error", "seconds")


def rescore(
    study: Study, table: pd.DataFrame, *, truth: str | None = None, metrics: Metrics | None = None
) -> pd.DataFrame:
    """Score the graphs of a finished sweep against another truth or by further metrics, without running any method.

    Parameters
    ----------
    study
        The study that gave `table`, or `cs.Study` of the arguments of that `sweep`. It supplies the true models.
    table
        The result of `sweep` or `read_results`, or any subset of its rows.
    truth
        As for `sweep`; by default that of `study`.
    metrics
        As for `sweep`, in addition to those of `study`.

    Returns
    -------
    DataFrame
        The rows that a sweep with this `truth` and these `metrics` would have given.

    Raises
    ------
    CausalSimError
        If `table` is not from `study`, or was written before version 0.3.0 and so holds no graphs.

    Examples
    --------
    >>> import causalsim as cs
    >>> model = cs.Model.from_dag(cs.Graph.parse("A --> B --> C"))
    >>> study = cs.Study(model, methods={"reversed": lambda data: cs.Graph.parse("A <-- B <-- C")}, repeats=1)
    >>> table = cs.sweep(study, jobs=1)
    >>> table.shd.item(), cs.rescore(study, table, truth="dag").shd.item()
    (0.0, 2.0)
    """
    check_type("study", study, Study)
    study = study.with_scoring(truth or study.truth, metrics or {})
    _check_table(study, table)
    positions_by_run, scores = defaultdict[int, list[int]](list), dict[int, dict[str, Any]]()
    cell_indices = {tuple(study.get_labels(index).values()): index for index in range(study.cell_count)}
    for position, (*labels, repeat) in enumerate(table[[*study.vary, "repeat"]].itertuples(index=False, name=None)):
        if tuple(labels) not in cell_indices:
            raise CausalSimError(
                f"study has no cell {format_value(labels)}. Open the table by read_results(path, study)."
            )
        positions_by_run[repeat * study.cell_count + cell_indices[tuple(labels)]].append(position)
    graphs, methods = table.graph.tolist(), table.method.tolist()
    for run, positions in positions_by_run.items():
        cell = study.get_cell(run)
        for position in positions:
            if isinstance(graphs[position], str):
                context = EvaluationContext(cell.trial, result=Graph.parse(graphs[position]), truth=study.truth)
                scores[position] = compute_scores(context, study.metrics, methods[position])
    names = ["truth", *(name for name in SCORES if name not in _RUN_SCORES), *study.metrics]
    columns = pd.DataFrame([scores.get(position, {}) for position in range(len(table))], table.index, names)
    # Any column that `study` cannot recompute, such as an earlier metric, would be stale, and is dropped.
    kept = table.drop(columns=table.columns.intersection(names)).assign(study_id=compute_study_id(study))
    columns = columns.astype(dict.fromkeys(names, np.float64) | {"truth": object})
    return pd.concat([kept, columns], axis=1).reindex(columns=get_result_columns(study))


def _check_table(study: Study, table: pd.DataFrame) -> None:
    axes = get_axis_columns(table)
    if "graph" not in table or "study_id" not in table:
        raise CausalSimError("table needs the columns graph and study_id, which sweeps have since version 0.3.0.")
    study_ids = {compute_study_id(study.with_scoring(truth, {})) for truth in (None, *study.supported_truths)}
    if axes != list(study.vary) or not table.study_id.isin(study_ids).all():
        raise CausalSimError("table is not from study: their scenarios, axes, methods, settings or seeds differ.")
