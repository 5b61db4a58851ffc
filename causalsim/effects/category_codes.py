"""Whether an integer covariate acts as categories: a lack-of-fit test of a smooth curve against its level means."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

MIN_ROWS_PER_LEVEL = 2
# In residual variances. The cap keeps a few special values, such as a spike at 0, from rejecting the curve alone.
MAX_LEVEL_CONTRIBUTION = 16.0


class LackOfFit(NamedTuple):
    """The `p_value` of a curve, and the lag-1 `autocorrelation` of its misfit, which is near 0 for arbitrary codes."""

    p_value: float = 1.0
    autocorrelation: float = 0.0


def is_integer_valued(values: np.ndarray) -> bool:
    """Return whether all finite `values` are integers. A continuous column fails on its first rows."""
    return not any((np.abs(part - np.rint(part)) > 0).any() for part in (values[:64], values))


def compute_lack_of_fit(level_indices: np.ndarray, curve: np.ndarray, responses: Sequence[np.ndarray]) -> LackOfFit:
    """Test `curve`, a design matrix with one row for each level, and return the result with the least p-value.

    The statistic sums the products of distinct residuals within a level, so it is robust to heteroskedasticity
    (Zheng 1996). Its null distribution is approximated by a chi-square.
    """
    counts, results = np.bincount(level_indices), [LackOfFit()]
    weights, repeated_count = np.sqrt(counts), int((counts > 1).sum())
    if (df := repeated_count - curve.shape[1]) < 1:
        return results[0]
    for response in responses:
        coefficients = np.linalg.lstsq(curve * weights[:, None], np.bincount(level_indices, response) / weights)[0]
        residuals = response - (curve @ coefficients)[level_indices]
        if (variance := residuals.var()) <= np.finfo(float).eps * response.var() or not variance:
            continue
        residuals /= math.sqrt(variance)
        squared = residuals**2
        sums, squares, fourth_powers = (np.bincount(level_indices, part) for part in (residuals, squared, squared**2))
        products = (sums**2 - squares) / counts
        null_variance = 2 * ((squares**2 - fourth_powers) / counts**2).sum()
        if null_variance > 0 and (total := products.sum()):
            z = products.clip(max=MAX_LEVEL_CONTRIBUTION).sum() / math.sqrt(null_variance)
            p_value = chdtrc(df, max(repeated_count + z * math.sqrt(2 * repeated_count), 0))
            scores = sums / weights
            results.append(LackOfFit(float(p_value), float(scores[1:] @ scores[:-1] / abs(total))))
    return min(results)
