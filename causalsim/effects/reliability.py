"""Conversion between an error variance and a reliability, which is true variance over measured variance."""

from causalsim.effects.true_effects import EXPERIMENT_ROWS, sample_columns
from causalsim.errors import CausalSimError, check_number
from causalsim.models.model import Model


def compute_true_variance(model: Model, name: str) -> float:
    """Return the variance of node `name` before selection. For a nonlinear model it is a large-sample estimate."""
    population = model.population().reveal()
    if model.is_linear:
        return float(population.covariance().to_numpy().diagonal()[model.dag.index[name]])
    return float(sample_columns(population, [name], EXPERIMENT_ROWS)[name].var())


def compute_reliability(variance: float, error_variance: float) -> float:
    return variance / (variance + error_variance)


def compute_error_variance(variance: float, reliability: float) -> float:
    """The error variance that leaves this reliability.

    >>> compute_error_variance(2.0, 0.8)
    0.5
    """
    if not check_number("The reliability", reliability, 0, 1):
        raise CausalSimError("The reliability must be above 0.")
    return variance / reliability - variance
