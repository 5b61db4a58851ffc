"""Converts the results of other packages to causalsim graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import causalsim as cs


def from_andrey(method: Callable[..., Any], data: pd.DataFrame) -> cs.Graph:
    marks, names = method(data, alpha=0.01).structure.to_numpy(), list(data.columns)
    kinds = {(1, 2): "-->", (2, 2): "<->", (1, 1): "---", (3, 2): "o->", (3, 3): "o-o", (1, 3): "o-o"}
    ends = [(a, b, (marks[a, b], marks[b, a])) for a, b in np.argwhere(marks)]
    return cs.Graph([(names[a], names[b], kinds[key]) for a, b, key in ends if key in kinds], names)
