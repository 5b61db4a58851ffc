"""The benchmark checks in three separately cached stages, from fastest to slowest."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import causalsim as cs
from causalsim.scenarios.diagnostics import CHECKS
from pages._ui import computation_cache

SAMPLE_CHECKS, SLOW_CHECKS = ("marginals", "correlation_gap", "rejection_rate"), ("weakest_dependence",)


class SampleChecks(NamedTuple):
    """The results of the checks that need a sample, and the data for their charts."""

    table: pd.DataFrame
    correlations: pd.DataFrame
    p_values: np.ndarray
    first_rows: pd.DataFrame


def run_model_checks(
    scenario: cs.Scenario, progress: computation_cache.ProgressCallback
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the results of the checks that need no sample, and the covariance matrix for the later stages."""
    health = _build_health(scenario, None, progress)
    return health.table(name for name in CHECKS if name not in SAMPLE_CHECKS + SLOW_CHECKS), health.sigma


def run_sample_checks(
    scenario: cs.Scenario, sigma: pd.DataFrame, progress: computation_cache.ProgressCallback
) -> SampleChecks:
    health = _build_health(scenario, sigma, progress)
    table = health.table(SAMPLE_CHECKS)
    p_values = health.p_values.to_numpy() if np.isfinite(table.value["rejection_rate"]) else np.empty(0)
    return SampleChecks(table, health.correlations, p_values, health.data.head(5000).copy())


def run_slow_checks(
    scenario: cs.Scenario, sigma: pd.DataFrame, progress: computation_cache.ProgressCallback
) -> pd.DataFrame:
    return _build_health(scenario, sigma, progress).table(SLOW_CHECKS)


def _build_health(
    scenario: cs.Scenario, sigma: pd.DataFrame | None, progress: computation_cache.ProgressCallback
) -> cs.Health:
    model, error = scenario.model(), scenario.error_variance
    return cs.Health(model, scenario.n, error, seed=scenario.seed, progress=progress, reference=sigma)
