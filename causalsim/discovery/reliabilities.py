"""The reliabilities that a method's estimate of the measurement error implies."""

from collections.abc import Mapping

import numpy as np

from causalsim.data.inputs import Data
from causalsim.data.summary import DataSummary
from causalsim.discovery.error_models import summarize_table
from causalsim.discovery.fit import Fit


def compute_fitted_reliabilities(fit: Fit, data: Data, columns: Mapping[str, str]) -> dict[str, float]:
    """Return the reliabilities under which `fit` was found, by the node names of `data`. `columns` is {node: column}.

    A likelihood can estimate more error than the sample covariance leaves room for, so the errors may be scaled down.
    """
    summary = summarize_table(data, {"reading": fit.reading})
    errors = np.array([fit.model_errors[columns[node]] for node in summary.names])
    return summary.to_reliabilities(summary.recording_error_shares + errors / summary.variances)


def compute_assumed_reliabilities(fit: Fit, summary: DataSummary) -> dict[str, float]:
    """Return those of the known and the identified errors of `fit`, which needs no fitted model.

    Under another reading than `"recorded"`, an estimated error is not that of the column, so only known ones count.
    """
    if fit.reading != "recorded":
        return {name: value for name, value in fit.knowledge.reliability.items() if value < 1}
    return summary.to_reliabilities(
        summary.known_error_shares + summary.to_error_shares(fit.fitted_at, fit.error_model)
    )
