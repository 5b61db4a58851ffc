"""Flexible adjustment on rows of data: which rows count, and which estimator suits the treatment."""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
import pandas as pd

from causalsim.effects.doubly_robust import ArmSample, estimate_average_effect
from causalsim.effects.partially_linear import estimate_slopes
from causalsim.effects.samples import EffectColumns, describe_regression_assumption
from causalsim.errors import CausalSimError
from causalsim.parallel import one_blas_thread
from causalsim.stats.delta_method import ConfidenceSet
from causalsim.stats.propensity import Overlap

SMALL_ARM_NOTE = (
    "One arm has too few rows for a regression of its own or a check of overlap, so the arms share one, which gives "
    "most weight to the rows where they overlap."
)


def estimate_by_adjustment(
    table: pd.DataFrame,
    x: str,
    y: str,
    sets: Sequence[tuple[str, ...]],
    progress: Callable[[float], object] = lambda share: None,
) -> list[ConfidenceSet]:
    """Estimate the effect of `x` on `y` under each of the distinct adjustment `sets`.

    A row is dropped from an estimate only for a missing value in that estimate's own columns.
    """
    columns, completed = EffectColumns.from_table(table, [y, x], _join_sets(sets)), count(1)
    columns = columns.detect_category_codes(_join_sets(sets), [y, x])

    def report_progress() -> None:
        progress(next(completed) / len(sets))

    # Sets with the same incomplete columns have the same rows, and so can share their work.
    groups: dict[frozenset[str], list[tuple[str, ...]]] = {}
    incomplete = frozenset(columns.find_incomplete_columns(_join_sets(sets)))
    for given in sets:
        groups.setdefault(incomplete.intersection(given), []).append(given)
    estimates: dict[tuple[str, ...], ConfidenceSet] = {}
    with one_blas_thread:
        for group in groups.values():
            _validate_sets(columns, x, y, group)
            estimates |= _estimate_group(columns, x, y, group, report_progress)
    return [estimates[given]._replace(notes=(*columns.notes, *estimates[given].notes)) for given in sets]


def find_overlap_violation(table: pd.DataFrame, x: str, y: str, given: tuple[str, ...]) -> Overlap | None:
    """Return the arms' propensity scores if `x` is binary and its arms do not overlap on `given`, or else None."""
    columns = EffectColumns.from_table(table, [y, x], given)
    if not _is_binary(columns, x, given):
        return None
    columns = columns.detect_category_codes(given, [y, x])
    columns.validate([y, x, *given])
    with one_blas_thread:
        estimate = _estimate_binary_effect(columns, x, y, given)
    return estimate.overlap if estimate else None


def _is_binary(columns: EffectColumns, x: str, covariates: Sequence[str]) -> bool:
    treatment = columns.values[x][columns.find_complete_rows([x, *covariates])]
    return bool(len(treatment) and np.isin(treatment, [treatment.min(), treatment.max()]).all())


def estimate_adjusted_effect(columns: EffectColumns, x: str, y: str, given: tuple[str, ...]) -> ConfidenceSet:
    """Estimate under the one set `given`, which may be empty, from `columns` that are already validated."""
    return _estimate_group(columns, x, y, [given], lambda: None)[given]


def _join_sets(sets: Sequence[tuple[str, ...]]) -> list[str]:
    return list(dict.fromkeys(name for given in sets for name in given))


def _validate_sets(columns: EffectColumns, x: str, y: str, sets: Sequence[tuple[str, ...]]) -> None:
    """Validate the union of `sets`, which implies that each is valid, and only if that fails each one."""
    try:
        columns.validate([y, x, *_join_sets(sets)])
    except CausalSimError:
        for given in sets:
            columns.validate([y, x, *given])


def _estimate_group(
    columns: EffectColumns, x: str, y: str, sets: Sequence[tuple[str, ...]], report_progress: Callable[[], object]
) -> dict[tuple[str, ...], ConfidenceSet]:
    """Estimate under `sets` that have the same complete rows."""
    estimates: dict[tuple[str, ...], ConfidenceSet] = {}
    if is_binary := _is_binary(columns, x, _join_sets(sets)):
        for given in sets:
            if estimate := _estimate_binary_effect(columns, x, y, given):
                estimates[given] = estimate
                report_progress()
    if remaining := [given for given in sets if given not in estimates]:
        names = [y, x, *_join_sets(remaining)]
        values = columns.select_rows(names, columns.find_complete_rows(names))
        notes = columns.describe_dropped_rows(names, describe_regression_assumption(y)) + (SMALL_ARM_NOTE,) * (
            is_binary and any(sets)
        )
        slopes = estimate_slopes(values.pop(x), values.pop(y), values, columns.nominal, remaining, report_progress)
        estimates |= {given: slope._replace(notes=notes) for given, slope in zip(remaining, slopes, strict=True)}
    return estimates


def _estimate_binary_effect(columns: EffectColumns, x: str, y: str, given: tuple[str, ...]) -> ConfidenceSet | None:
    """Return the average effect for one unit of `x`, or None if an arm has too few rows."""
    values = columns.select_rows([y, x, *given], columns.find_complete_rows([x, *given]))
    treatment, outcome = values.pop(x), values.pop(y)
    sample = ArmSample(treatment == treatment.max(), outcome, values, columns.nominal)
    if not sample.has_enough_rows:
        return None
    estimate = estimate_average_effect(sample)
    step = float(np.ptp(treatment))
    assumption = describe_regression_assumption(y)
    notes = list(columns.describe_dropped_rows([x, *given], f"{assumption}, and the average is over the other rows"))
    if missing_count := np.isnan(outcome).sum():
        notes.append(
            f"{y} is missing in {missing_count:,} of {len(outcome):,} rows, which still count towards the average. "
            f"That assumes that {assumption}."
        )
    if estimate.overlap and not estimate.failure:
        notes.append(
            f"{len(outcome) - estimate.row_count:,} of {len(outcome):,} rows have too few counterparts in the other "
            f"arm of {x}, so the data give no average effect for all rows."
        )
    return estimate._replace(
        slope=estimate.slope / step, low=estimate.low / step, high=estimate.high / step, notes=tuple(notes)
    )
