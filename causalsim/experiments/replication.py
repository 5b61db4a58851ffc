"""Replication of one scenario's result on other seeds."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd

from causalsim import editing
from causalsim.discovery.methods import check_settings
from causalsim.errors import CausalSimError, as_tuple
from causalsim.models.streams import MAX_SEED
from causalsim.parallel import Progress, pin_progress
from causalsim.scenarios.scenario import Scenario
from causalsim.scenarios.trials import Trial

REPLICATE_COUNT = 7


def compute_replicate_shd(
    scenario: Scenario, methods: Iterable[str], *, progress: Progress = None, **settings: Any
) -> pd.DataFrame:
    """Return each method's structural Hamming distance on the next seeds, or NaN where it rejects the data.

    A generated model is redrawn, with as many hidden and selected nodes; an explicit one is only resampled.

    >>> compute_replicate_shd(Scenario(hidden=2), ["fci"]).index.tolist()
    [1, 2, 3, 4, 5, 6, 7]
    """
    check_settings(settings, methods := as_tuple(methods))
    rows = {}
    for step in range(REPLICATE_COUNT):
        seed = (scenario.seed + 1 + step) % (MAX_SEED + 1)
        trial = Trial(editing.change(scenario, seed=seed)[0])
        callback = pin_progress(progress, step / REPLICATE_COUNT)
        rows[seed] = dict.fromkeys(methods, math.nan)
        for method in methods:
            with suppress(CausalSimError):
                rows[seed][method] = trial.mistakes(trial.run(method, progress=callback, **settings))
    return pd.DataFrame.from_dict(rows, "index")
