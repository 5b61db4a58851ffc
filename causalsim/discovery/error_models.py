"""Resolve the settings that depend on the data: `reading`, and `error_model="auto"` to `"equal"` or `"share"`.

A variable's residual variance, given all the others, is an upper bound on its error variance. So one variable in a much
smaller unit caps a common error variance near 0, and the `"equal"` model can then remove no error from the rest. In one
unit the residual variances stay within a small factor of each other, even where the marginal variances grow along the
causal order. The rule therefore compares their range in the data's units with their range after standardisation.
"""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from causalsim.data.inputs import Data
from causalsim.data.readings import TableReadings
from causalsim.data.summary import DataSummary
from causalsim.discovery.options import ErrorModel
from causalsim.errors import CausalSimError
from causalsim.parallel import Progress, one_blas_thread

# Ratios of the largest residual variance to the smallest. Up to the first the model is "equal", and above the second
# "share". Between them it is "share" if standardisation divides the ratio by more than MIN_RATIO_REDUCTION.
EQUAL_RATIO, SHARE_RATIO = 4.0, 1000.0
MIN_RATIO_REDUCTION = 2.0


def summarize_table(
    data: Data | DataSummary, settings: Mapping[str, Any], *, keep_rows: bool = False, progress: Progress = None
) -> DataSummary:
    """Return the summary of `data` under the `reading` and with the `knowledge` of the validated `settings`.

    A setting in the data's units, a positive `error_variance` or `error_model="equal"`, needs the recorded reading.
    """
    if isinstance(data, DataSummary):
        return data.with_knowledge(knowledge) if (knowledge := settings.get("knowledge")) else data
    reading, variance = settings.get("reading", "auto"), settings.get("error_variance", 0)
    if not isinstance(variance, int | float):
        variance = np.any(list(variance.values()) if isinstance(variance, Mapping) else variance)
    if settings.get("error_model") == "equal" or variance:
        if reading not in ("auto", "recorded"):
            raise CausalSimError(
                f"reading={reading!r} has no units, unlike error_variance and error_model='equal'. Give reliabilities "
                "in knowledge, or use reading='recorded'."
            )
        reading = "recorded"
    readings = TableReadings(data, keep_rows=keep_rows, progress=progress)
    summary = readings.summarize(reading)
    if not (knowledge := settings.get("knowledge")):
        return summary
    if readings.nominal:
        knowledge.check_names([*summary.names, *readings.nominal])
        knowledge = knowledge.restrict_to(summary.names)
    return summary.with_knowledge(knowledge)


def resolve_error_model(data: Data | DataSummary, settings: Mapping[str, Any]) -> ErrorModel:
    """Return the `error_model` of the validated `settings` or, if that is `"auto"` or absent, select one for `data`.

    Variables with a known reliability in `settings["knowledge"]` do not count, since neither model applies to them.
    """
    if (requested := settings.get("error_model", "auto")) != "auto":
        return cast(ErrorModel, requested)
    summary = data if isinstance(data, DataSummary) else summarize_table(data, settings)
    knowledge = settings.get("knowledge")
    if summary.reading != "recorded":
        return "share"
    is_estimated = [not knowledge or name not in knowledge.reliability for name in summary.names]
    if not any(is_estimated):
        return "equal"
    with one_blas_thread:
        log_shares = -np.log(np.linalg.inv(summary.correlation).diagonal()[is_estimated])
    # In logarithms, since the ratio of two variances may overflow.
    log_ratio = np.ptp(log_shares + np.log(summary.variances[is_estimated]))
    log_threshold = np.clip(np.ptp(log_shares) + np.log(MIN_RATIO_REDUCTION), *np.log([EQUAL_RATIO, SHARE_RATIO]))
    return "share" if log_ratio > log_threshold else "equal"
