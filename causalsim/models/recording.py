"""How a sample is recorded: rounding to a rating scale, and values that are missing completely at random.

Both follow the measurement error, and neither changes what a node's children respond to.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from causalsim import limits
from causalsim.errors import CausalSimError, check_count
from causalsim.models import streams
from causalsim.models.sampling import StructuralModel, estimate_pilot_moments

type Levels = int | Mapping[str, int]

# A column with more distinct values would be read back as continuous.
MAX_LEVELS = 10
MAX_MISSING_SHARE = 0.9
# The width of a whole scale in standard deviations, so that five levels round to the nearest standard deviation.
_SCALE_WIDTH = 5.0


def validate_levels(levels: object) -> int | frozendict[str, int]:
    """Return `levels` as one count, or as counts by name. Each is from 2 to `MAX_LEVELS`, or 0 for no rounding."""
    if not isinstance(levels, Mapping | pd.Series):
        return _check_level_count("levels", levels)
    limits.check_size("names in levels", len(levels), limits.NODES)
    return frozendict((str(name), _check_level_count(f"The levels of {name}", count)) for name, count in levels.items())


def round_to_scales(
    model: StructuralModel,
    columns: Mapping[str, np.ndarray],
    level_counts: Mapping[str, int],
    error_variances: Mapping[str, float],
) -> None:
    """Replace the `columns` named in `level_counts`, in place, with the levels 1, 2, … of equally wide intervals.

    The cutpoints come from a pilot sample of the population, so they do not depend on n, the seed, `do` or selection.
    """
    moments = estimate_pilot_moments(model, level_counts)
    for name, level_count in level_counts.items():
        mean, variance = moments[name]
        width = _SCALE_WIDTH * math.sqrt(variance + error_variances[name]) / level_count
        cutpoints = mean + width * (np.arange(1, level_count) - level_count / 2)
        columns[name][:] = 1 + np.searchsorted(cutpoints, columns[name])


def mask_at_random(columns: Mapping[str, np.ndarray], missing_share: float, seed: int) -> None:
    """Set each value of `columns` to NaN, in place, with probability `missing_share`. A larger one masks a superset."""
    rng = None
    for name, values in columns.items():
        rng = streams.create_rng(seed, f"missing {name}", rng)
        values[rng.random(len(values)) < missing_share] = np.nan


def _check_level_count(label: str, count: object) -> int:
    if (level_count := check_count(label, count, 0, MAX_LEVELS)) == 1:
        raise CausalSimError(f"{label} must be from 2 to {MAX_LEVELS}, or 0 for no rounding, not 1.")
    return level_count
