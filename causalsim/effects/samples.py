"""The rows and columns that an estimator reads: complete rows, with indicators for each nominal covariate."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.data.covariance import Covariance
from causalsim.data.encoding import describe_codes, encode_columns
from causalsim.data.inputs import Table
from causalsim.data.validation import (
    ColumnError,
    check_sample_size,
    validate_row_count,
)
from causalsim.effects.basis import compute_spline_lack_of_fit
from causalsim.effects.category_codes import is_integer_valued
from causalsim.effects.term_selection import find_independent_columns
from causalsim.errors import format_list
from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod

# Matches the result of `describe_dropped_rows`: the dropped rows, all rows, and the assumption.
_DROPPED_ROWS_NOTE = re.compile(
    r"([\d,]+) of ([\d,]+) rows are left out for a missing value in .+?\. (That assumes .+)"
)
RANDOM_SUBSET_ASSUMPTION = "they are a random subset"
# An integer covariate is read as nominal if its lack of fit is below both. Short of that, its indicators are a
# candidate term of the `Basis`.
NOMINAL_ALPHA = 1e-5
MAX_NOMINAL_AUTOCORRELATION = 0.5


class UnorderedColumnError(ColumnError):
    """A nominal column is in a role that needs a slope, such as the treatment's."""


class EffectColumns(NamedTuple):
    """Each column's `values` as floats, with NaN where missing. Those of a `nominal` column are arbitrary codes."""

    values: Mapping[str, np.ndarray]
    nominal: frozenset[str]
    notes: tuple[str, ...] = ()

    @classmethod
    def from_table(cls, table: pd.DataFrame, variables: Sequence[str], covariates: Sequence[str]) -> Self:
        """Read `variables`, which must not be nominal, and `covariates`, of any type."""
        matrix, names, types, levels = encode_columns(table, [*variables, *covariates])
        values = {
            name: np.where(np.isfinite(column), column, np.nan) for name, column in zip(names, matrix.T, strict=True)
        }
        nominal = {name for name, column_type in zip(names, types, strict=True) if column_type == "nominal"}
        # A column of one category is constant, which `validate` reports.
        nominal -= {name for name, labels in zip(names, levels, strict=True) if len(labels) < 2}
        notes = [
            f"In {name}, {describe_codes(labels)}."
            for name, labels in zip(variables, levels, strict=False)
            if labels and labels != tuple(map(str, range(len(labels))))
        ]
        if unordered := [name for name in variables if name in nominal]:
            message = (
                f"{format_list(unordered)} must be numeric, ordinal or binary, since unordered categories have no "
                "slope. Keep the rows of two categories, or add an indicator of one."
            )
            raise UnorderedColumnError(message, unordered, "not numbers")
        return cls(values, frozenset(nominal), tuple(notes))

    def detect_category_codes(self, covariates: Sequence[str], responses: Sequence[str]) -> Self:
        """Mark as nominal each of `covariates` whose integer values affect `responses` as no smooth curve does."""
        nominal, notes = set(self.nominal), list(self.notes)
        for name in covariates:
            if name in nominal or not is_integer_valued(self.values[name]):
                continue
            names = [name, *responses]
            codes, *targets = self.select_rows(names, self.find_complete_rows(names)).values()
            p_value, autocorrelation = compute_spline_lack_of_fit(codes, targets)
            if p_value < NOMINAL_ALPHA and autocorrelation < MAX_NOMINAL_AUTOCORRELATION:
                nominal.add(name)
                notes.append(
                    f"{name} is read as {len(np.unique(codes)):,} categories, since no smooth curve fits its values."
                )
        return self._replace(nominal=frozenset(nominal), notes=tuple(notes))

    def find_complete_rows(self, names: Sequence[str]) -> np.ndarray:
        return np.asarray(~np.any([np.isnan(self.values[name]) for name in names], axis=0))

    def find_incomplete_columns(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if np.isnan(self.values[name]).any()]

    def select_rows(self, names: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: self.values[name] if rows.all() else self.values[name][rows] for name in names}

    def validate(self, names: Sequence[str]) -> None:
        """Require enough complete rows, and ordered columns that are neither constant nor collinear in them."""
        values = self.select_rows(names, rows := self.find_complete_rows(names))
        row_count = int(rows.sum())
        indicator_count = sum(len(np.unique(values[name])[1:]) for name in self.nominal.intersection(names))
        ordered = [name for name in names if name not in self.nominal]
        validate_row_count(row_count, len(ordered) + indicator_count, 0)
        limits.check_size("indicators of nominal covariates", indicator_count, limits.INDICATOR_COLUMNS)
        limits.check_size("indicators times rows", indicator_count * row_count, limits.INDICATOR_CELLS)
        DeltaMethod.from_data(
            pd.DataFrame({name: values[name] for name in ordered}, copy=False), ordered, keep_rows=False
        )

    def describe_dropped_rows(self, names: Sequence[str], assumption: str) -> tuple[str, ...]:
        """Return a note on keeping only the rows that are complete in `names`, or none if that is every row."""
        if not (incomplete := self.find_incomplete_columns(names)):
            return ()
        rows = self.find_complete_rows(names)
        return (
            f"{len(rows) - rows.sum():,} of {len(rows):,} rows are left out for a missing value in "
            f"{format_list(incomplete)}. That assumes that {assumption}.",
        )


class Regressors(NamedTuple):
    """The numeric `columns` that stand for each covariate, and their `covariance` if some are indicators."""

    columns: Mapping[str, tuple[str, ...]]
    covariance: pd.DataFrame | None = None

    def get_independent(self, covariates: Sequence[str]) -> tuple[str, ...]:
        """Return the columns of `covariates`, less any that are redundant, as a region is beside its villages."""
        columns = tuple(column for name in covariates for column in self.columns[name])
        if self.covariance is None or not columns:
            return columns
        positions = find_independent_columns(self.covariance.to_numpy(), self.covariance.index.get_indexer(columns))
        return tuple(self.covariance.index[positions])


class LinearSample(NamedTuple):
    """Numeric `data` without missing values, for an estimator that is linear in the covariates."""

    data: Table
    regressors: Regressors
    row_count: float
    notes: tuple[str, ...] = ()

    def get_regressors(self, covariates: Sequence[str]) -> tuple[str, ...]:
        return self.regressors.get_independent(covariates)

    def annotate(self, estimate: ConfidenceSet, estimator: str) -> ConfidenceSet:
        """Return `estimate` with these rows, and with the name `estimator` unless it has one."""
        notes = (*self.notes, *estimate.notes)
        return estimate._replace(estimator=estimate.estimator or estimator, row_count=self.row_count, notes=notes)


def describe_regression_assumption(outcome: str) -> str:
    """Return the condition under which a regression on the complete rows is unbiased (Little 1992)."""
    return f"being incomplete is unrelated to {outcome}, given the treatment and the covariates"


def merge_notes(notes: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct `notes` of several estimates, with those on dropped rows merged into one range."""
    groups: dict[str | tuple[str, str], list[str]] = {}
    for note in dict.fromkeys(notes):
        match = _DROPPED_ROWS_NOTE.fullmatch(note)
        groups.setdefault((match[2], match[3]) if match else note, []).append(note)
    merged = []
    for key, group in groups.items():
        if len(group) == 1:
            merged.append(group[0])
        else:
            maximum = max(int(note.partition(" ")[0].replace(",", "")) for note in group)
            row_count, assumption = key[0], key[1]
            merged.append(
                f"Each estimate leaves out up to {maximum:,} of {row_count} rows for a missing value in its columns. "
                f"{assumption}"
            )
    return tuple(merged)


def build_linear_sample(
    table: Table, variables: Sequence[str], covariates: Sequence[str] = (), possible_codes: Sequence[str] = ()
) -> LinearSample:
    """Select the rows that are complete in `variables`, which must be ordered, and `covariates`, of any type.

    Two `variables` are the outcome and the treatment of one regression. The covariates in `possible_codes` are
    tested for being category codes.
    """
    names = [*variables, *covariates]
    regressors: dict[str, tuple[str, ...]] = {name: (name,) for name in covariates}
    if isinstance(table, Covariance):
        return LinearSample(table, Regressors(regressors), check_sample_size(table.n))
    if not possible_codes and {*table.dtypes} == {np.dtype(float)} and np.isfinite(table.to_numpy()).all():
        return LinearSample(table, Regressors(regressors), len(table))
    columns = EffectColumns.from_table(table, variables, covariates).detect_category_codes(possible_codes, variables)
    columns.validate(names)
    values = columns.select_rows(names, columns.find_complete_rows(names))
    for name in (name for name in covariates if name in columns.nominal):
        codes = values.pop(name)
        indicators = {f"{name}[{level:.0f}]": (codes == level).astype(float) for level in np.unique(codes)[1:]}
        values, regressors[name] = values | indicators, tuple(indicators)
    data = pd.DataFrame(values)
    is_one_regression = len(variables) == 2
    assumption = describe_regression_assumption(variables[0]) if is_one_regression else RANDOM_SUBSET_ASSUMPTION
    notes = (*columns.notes, *columns.describe_dropped_rows(names, assumption))
    return LinearSample(data, Regressors(regressors, data.cov() if columns.nominal else None), len(data), notes)
