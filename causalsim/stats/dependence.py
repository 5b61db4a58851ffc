"""Partial correlations, and Fisher's z test of conditional independence."""

import math
from statistics import NormalDist
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from causalsim.data.covariance import Covariance
from causalsim.data.inputs import (
    CovarianceMatrix,
    Data,
    PreparedData,
    as_exact_covariance,
    as_variable,
    as_variables,
    validate_disjoint,
)
from causalsim.data.summary import DataSummary, summarize_data
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Names
from causalsim.models.matrices import scale_to_unit_diagonal, validate_positive_definite, with_labels_of

# The 95th percentile of χ² with one degree of freedom.
LIKELIHOOD_RATIO_CRITICAL_VALUE = 3.84


class IndependenceTestResult(NamedTuple):
    """A sample partial `correlation`, and the `p_value` of the hypothesis that it is zero."""

    correlation: float
    p_value: float


def partial_correlation[Matrix: (pd.DataFrame, np.ndarray)](sigma: Matrix | Covariance) -> Matrix:
    """Compute the partial correlation of each pair of variables given all the others.

    Parameters
    ----------
    sigma
        A positive definite covariance matrix Σ, a stack of them, or a `Covariance`.

    Returns
    -------
    DataFrame or ndarray
        R̃ = −D Σ⁻¹ D with D = diag(Σ⁻¹)^(−1/2), labelled as `sigma` is. Its diagonal is −1, so its eigenvalues lie in
        [−p, 0).

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.partial_correlation([[1.0, 0.5], [0.5, 1.0]])
    array([[-1. ,  0.5],
           [ 0.5, -1. ]])
    """
    source = sigma.data if isinstance(sigma, PreparedData) else sigma
    matrix = cast(Matrix, source.matrix if isinstance(source, Covariance) else source)
    return with_labels_of(
        matrix, -scale_to_unit_diagonal(np.linalg.inv(scale_to_unit_diagonal(validate_positive_definite("Σ", matrix))))
    )


def correlation_given(sigma: CovarianceMatrix, x: str, y: str, given: Names = ()) -> float:
    """Compute the partial correlation of two variables from a covariance matrix.

    Parameters
    ----------
    sigma
        A covariance matrix, such as `model.covariance()` or `data.cov()`, or a `Covariance`.
    x, y
        The names of the two variables.
    given
        The conditioning set.

    Returns
    -------
    float
        The partial correlation, which is zero under conditional independence in a linear model.

    Examples
    --------
    >>> import causalsim as cs
    >>> sigma = cs.Model.from_dag(cs.Graph.parse("A --> B --> C")).covariance()
    >>> abs(round(cs.correlation_given(sigma, "A", "C", given=["B"]), 9))
    0.0
    """
    return _compute_partial_correlation(_summarize_query(as_exact_covariance(sigma), x, y, given))


def independence_test(data: Data, x: str, y: str, given: Names = ()) -> IndependenceTestResult:
    """Test the conditional independence of two variables by Fisher's z.

    Parameters
    ----------
    data
        A DataFrame, a 2-D array, the result of `prepare`, or a `Covariance` with a finite `n`.
    x, y
        The names of the two variables.
    given
        The conditioning set.

    Returns
    -------
    IndependenceTestResult
        The sample partial `correlation`, and the two-sided `p_value` of the hypothesis that it is zero.

    Examples
    --------
    >>> import causalsim as cs
    >>> result = cs.independence_test(cs.Covariance([[1, 0.2], [0.2, 1]], 103), "X1", "X2")
    >>> round(result.correlation, 3), round(result.p_value, 3)
    (0.2, 0.043)
    """
    summary = _summarize_query(data, x, y, given)
    if summary.n == math.inf:
        raise CausalSimError("A test needs the number of rows, so the n of data cannot be infinite.")
    correlation = _compute_partial_correlation(summary)
    z = compute_fisher_z(correlation, summary.n, len(summary.names) - 2)
    return IndependenceTestResult(correlation, compute_p_value(z))


def compute_fisher_z(correlation: float, n: float, given_count: int) -> float:
    return math.atanh(correlation) * math.sqrt(n - given_count - 3)


def compute_p_value(z: float) -> float:
    """Return the two-sided p-value of the standard normal statistic `z`."""
    return math.erfc(abs(z) / math.sqrt(2))


def compute_critical_z(alpha: float) -> float:
    """Return the two-sided standard normal critical value at level `alpha`."""
    return -NormalDist().inv_cdf(alpha / 2)


def _summarize_query(data: Data, x: str, y: str, given: Names) -> DataSummary:
    x, y, given = as_variable("x", x), as_variable("y", y), as_variables("given", given)
    validate_disjoint(x=x, y=y, given=given)
    return summarize_data(data, [x, y, *given], min_rows=0)


def _compute_partial_correlation(summary: DataSummary) -> float:
    """Return the partial correlation of the first two `columns` given the rest."""
    first, second = summary.get_positions(summary.columns[:2])
    return -float(scale_to_unit_diagonal(np.linalg.inv(summary.correlation))[first, second])
