"""What a student needs beside a sweep's chart: the definitions of its terms, and why a curve is flat."""

from collections.abc import Collection

from causalsim.scenarios.quantities import QUANTITIES
from pages._ui import glossary, text

# The glossary's terms for each outcome whose label does not explain itself.
OUTCOME_TERMS = frozendict(
    shd=("SHD",),
    exact=("Exact recovery", "SHD"),
    adjacency_precision=("Adjacency", "Precision"),
    adjacency_recall=("Adjacency", "Recall"),
    adjacency_f1=("Adjacency", "F1", "Precision", "Recall"),
    arrowhead_precision=("Precision",),
    arrowhead_recall=("Recall",),
    arrowhead_f1=("F1", "Precision", "Recall"),
    mark_accuracy=("Mark accuracy",),
    tail_accuracy=("Mark accuracy",),
    circle_accuracy=("Mark accuracy", "Circle mark"),
    bidirected_precision=("Confounded pair", "Precision"),
    bidirected_recall=("Confounded pair", "Recall"),
    estimated_error_variance=("η²",),
    error_variance_error=("η²",),
    spectral_radius=("Spectral radius", "R̃"),
    smallest_eigenvalue=("R̃",),
    noise_radius=("Spectral radius",),
    twin_spectral_radius=("Spectral radius", "R̃", "Dominant twin"),
    bidirected_edges=("MAG",),
    pag_bidirected_edges=("PAG",),
    bias=("Bias",),
    robustness_value=("Robustness value",),
)
AXIS_TERMS = frozendict(error_variance=("η²",), alpha=("α",), least_bidirected=("PAG",))


def render_terms(outcome: str, axes: Collection[str], truths: Collection[str]) -> None:
    terms = [*OUTCOME_TERMS.get(outcome, ()), *(term for axis in axes for term in AXIS_TERMS.get(axis, ()))]
    terms += [name.upper() for name in ("dag", "admg", "mag", "cpdag", "pag") if name in truths]
    glossary.render_terms(*dict.fromkeys(terms))


def render_flat_axis_notice(outcome: str, axes: Collection[str]) -> None:
    """Explain the flat curve, if `outcome` ignores one of `axes`."""
    ignored = QUANTITIES[outcome].ignores if outcome in QUANTITIES else ()
    if any(axis in ignored for axis in axes):
        text.render_paragraph(
            "This outcome belongs to the model itself, so neither the sample size nor measurement error moves it."
            if "error_variance" in ignored
            else "This outcome is computed for an infinite sample, so the sample size does not move it."
        )
