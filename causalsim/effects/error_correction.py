"""Known reliabilities in the effect estimators: which ones matter, and the regressions that they correct."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from causalsim.data.inputs import Table
from causalsim.data.matching import find_matches
from causalsim.data.summary import summarize_data
from causalsim.effects.basis import Basis, standardize_values
from causalsim.effects.term_selection import select_columns
from causalsim.errors import CausalSimError, format_list
from causalsim.graphs.canonical import iter_unused_names
from causalsim.graphs.knowledge import Knowledge, KnowledgeError
from causalsim.stats.delta_method import ConfidenceSet, DeltaMethod
from causalsim.stats.number_format import format_number

type Reliabilities = Mapping[str, float]

CORRECTION_PREFIX = "Corrected for the reliability of"
# Trimming selects rows by their measured values, after which errors are no longer independent of the true values.
NO_OVERLAP_FOR_CORRECTION = ConfidenceSet.from_failure(
    "the two arms do not overlap, and a reliability does not hold in the comparable rows alone"
)


class InfeasibleReliabilityError(CausalSimError):
    """The stated errors exceed what the sample's correlations leave room for."""

    def to_failure(self) -> ConfidenceSet:
        return ConfidenceSet.from_failure("t" + str(self)[1:-1])


def match_reliabilities(reliability: Reliabilities, table: Table) -> frozendict[str, float]:
    """Validate `reliability`, and key it by the columns of `table`, whose names match as a graph's nodes do."""
    values = Knowledge(reliability=reliability).reliability
    columns = find_matches(values, table.columns) if values else {}
    if unknown := [name for name in values if name not in columns]:
        raise KnowledgeError(f"reliability names {format_list(unknown)}, which the data do not have.", unknown)
    return frozendict({columns[name]: value for name, value in values.items()})


def select_reliabilities(reliability: Reliabilities, names: Iterable[str]) -> dict[str, float]:
    """Return the reliabilities of `names` that are below 1."""
    return {name: reliability[name] for name in names if reliability.get(name, 1) < 1}


def apply_reliabilities(delta: DeltaMethod, reliability: Reliabilities, regressors: Sequence[str] = ()) -> DeltaMethod:
    """Return the regressions of the true values, in which the `regressors` must not be collinear."""
    if not reliability:
        return delta
    if nominal := [name for name in reliability if name not in delta.summary.names]:
        raise KnowledgeError(f"{format_list(nominal)} holds unordered categories, which have no reliability.", nominal)
    try:
        corrected = DeltaMethod(delta.summary.with_knowledge(Knowledge(reliability=reliability)))
        if corrected.is_positive_definite(regressors):
            return corrected
        names = tuple(reliability)
    except KnowledgeError as error:
        names = error.names
    raise InfeasibleReliabilityError(
        f"The reliability of {format_list(names, 4)} is too low for correlations as strong as the data's."
    )


def add_curves(
    rows: pd.DataFrame, variables: Sequence[str], given: tuple[str, ...], reliability: Reliabilities
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Add to `rows` and `given` the curves and products of error-free covariates that predict one of `variables`.

    A mismeasured covariate counts as one of those. It gets no curve, since its reliability does not determine the error
    in a function of it.
    """
    if not (covariates := [name for name in given if name not in reliability]):
        return rows, given
    responses = [*(name for name in given if name in reliability), *variables]
    summarize_data(rows, [*responses, *covariates], min_rows=0, keep_rows=False)
    standardized = [standardize_values(rows[name].to_numpy(float)) for name in responses]
    basis = Basis({name: rows[name].to_numpy(float) for name in covariates}, (), standardized)
    required, candidates = basis.get_columns(covariates)
    selected = select_columns(basis.compute_gram(), range(len(responses)), required, candidates, len(rows))
    if not len(added := np.setdiff1d(selected, required)):
        return rows, given
    # Orthogonal columns have the same span, and cannot be refused as nearly collinear.
    curves = np.linalg.qr(basis.evaluate(selected).T)[0][:, -len(added) :]
    names = list(islice(iter_unused_names("curve ", rows.columns), len(added)))
    return pd.concat([rows, pd.DataFrame(curves, rows.index, names)], axis=1), (*given, *names)


def describe_correction(reliability: Reliabilities) -> tuple[str, ...]:
    """Return the note on a corrected estimate, or none without `reliability`."""
    listed = format_list((f"{name} ({format_number(value)})" for name, value in reliability.items()), 4)
    return (
        f"{CORRECTION_PREFIX} {listed}. That assumes independent errors, and straight lines in the "
        "treatment and in each mismeasured variable.",
    ) * bool(reliability)
