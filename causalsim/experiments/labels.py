"""Display labels for a sweep's axes, methods and outcomes."""

from typing import Any

import pandas as pd

from causalsim.discovery.methods import OPTIONS
from causalsim.experiments.algorithms import BUILT_IN, MODEL
from causalsim.graphs.types import ALLOWED_KINDS
from causalsim.scenarios.quantities import QUANTITIES

_FIELD_LABELS = {
    "n": "Sample size n",
    "error_variance": "Error variance η²",
    "levels": "Levels of the rating scale",
    "missing_share": "Share of values missing",
    "hidden": "Hidden confounders",
    "hiding": "Which are hidden",
    "least_bidirected": "Least <-> edges in the PAG",
    "known_tiers": "Share of true tiers known",
    "selected": "Selected nodes",
    "kept_share": "Share of rows kept",
    "block_size": "Nodes per block",
    "links": "Links per macro edge",
    "max_parents": "Most parents",
    "bidirected_density": "Confounding",
}


def get_axis_label(name: str) -> str:
    return OPTIONS[name].label if name in OPTIONS else _FIELD_LABELS.get(name, name.replace("_", " ").capitalize())


def get_lowercase_axis_label(name: str) -> str:
    return (label := get_axis_label(name))[:1].lower() + label[1:]


def get_point_label(axis: str, label: Any) -> Any:
    """Return the display text for the point `label` of `axis`, or `label` itself if it has none."""
    return OPTIONS[axis].labels.get(None if label == "null" else label, label) if axis in OPTIONS else label


def get_method_label(name: str) -> str:
    return BUILT_IN[name].label if name in BUILT_IN else "The model" if name == MODEL else name


def get_outcome_label(name: str) -> str:
    return QUANTITIES[name].label if name in QUANTITIES else name


def format_truth(table: pd.DataFrame) -> str:
    """Return the sentence that names the true graphs of a sweep's `table`. It is empty if no row was scored."""
    used = set(table.truth.unique())
    names = [name.upper() for name in ALLOWED_KINDS if name in used]
    return f"Scored against the {' or '.join(names)}." if names else ""
