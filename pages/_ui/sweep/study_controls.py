"""The Sweep page's study controls."""

from typing import Any

import streamlit as st

import causalsim as cs
from causalsim import limits
from causalsim.discovery.methods import OPTIONS
from causalsim.experiments.algorithms import BUILT_IN, EMPTY
from causalsim.experiments.labels import get_axis_label
from causalsim.graphs.roles import ROLES
from causalsim.plots.sweep_charts import format_tick
from causalsim.scenarios.quantities import FIGURES, SCORES
from pages._ui import controls, widgets

# For each scenario field: the available axis values, and the default ones.
AXIS_VALUES: dict[str, tuple[tuple[Any, ...], tuple[Any, ...]]] = {
    "n": (controls.SAMPLE_SIZES, (200, 1000, 5000, 20_000)),
    "error_variance": ((0.0, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 2.0), (0.0, 0.1, 0.25, 0.5, 1.0)),
    "levels": ((0, 2, 3, 4, 5, 7, 10), (2, 3, 5, 7)),
    "missing_share": ((0.0, 0.05, 0.1, 0.2, 0.3, 0.5), (0.0, 0.1, 0.2, 0.3)),
    "noise": (tuple(cs.NOISES), ("gaussian", "laplace", "exponential")),
    "mechanism": (tuple(cs.MECHANISMS), ("linear", "tanh", "relu")),
    "hidden": (tuple(range(7)), (0, 1, 2, 3)),
    "hiding": (tuple(controls.HIDING_RULES), ("random", "roots", "inner")),
    "least_bidirected": ((0, 1, 2, 3), (0, 1, 2)),
    "known_tiers": ((0.0, 0.25, 0.5, 0.75, 1.0), (0.0, 0.5, 1.0)),
    "selected": (tuple(range(4)), (0, 1, 2)),
    "kept_share": ((0.05, 0.1, 0.25, 0.5, 0.75, 0.9), (0.1, 0.5, 0.9)),
    "blocks": ((1, 2, 3, 4, 6, 8, 12, 16, 25), (2, 4, 8)),
    "block_size": ((2, 3, 4, 6, 8, 12, 20), (3, 4, 6)),
    "macro_density": ((0.0, 0.1, 0.25, 0.5, 0.75, 1.0), (0.25, 0.5, 1.0)),
    "micro_density": ((0.0, 0.1, 0.25, 0.5, 0.75, 1.0), (0.25, 0.5, 0.75)),
    "links": ((1, 2, 3, 4, 5), (1, 2, 4)),
    "variables": ((5, 10, 15, 20, 30, 60), (5, 10, 20)),
    "max_parents": ((1, 2, 3, 4), (1, 2, 3)),
    "bidirected_density": ((0.0, 0.05, 0.1, 0.2, 0.4), (0.0, 0.1, 0.2)),
}
TRUTH_LABELS = frozendict(
    {"class": "The equivalence class", "pag": "The PAG", "mag": "The MAG", "dag": "The DAG or ADMG"}
)
OUTCOMES = {name: quantity.label for name, quantity in {**SCORES, **FIGURES}.items()}


def to_seed_independent(scenario: cs.Scenario) -> cs.Scenario:
    """Replace the names of hidden and selected nodes by counts, since each seed generates a different graph."""
    model = scenario.model()
    by_name = {"hidden": model.hidden, "selected": model.selected}
    by_count = {"hidden": 0 if scenario.has_fixed_causes else len(model.hidden), "selected": len(model.selected) or ()}
    return scenario.replace(
        **dict.fromkeys(ROLES, ()) | {"seed": 0, "draw": 0} | (by_name if scenario.graph else by_count)
    )


def render_study_controls(scenario: cs.Scenario, outcome: str) -> cs.Study:
    """Render the sidebar controls, and return the study of `scenario` that they define."""
    base, vary, axes_slot = to_seed_independent(scenario), dict[str, list[Any]](), st.container()
    default_methods = ["fci", "frugal_fci"] if scenario.model().hidden or scenario.selected else ["pc", "frugal_pc"]
    methods = (
        controls.render_method_selector(list(BUILT_IN), [*default_methods, EMPTY], "sweep_methods", BUILT_IN)
        if outcome in SCORES
        else []
    )
    figures = [outcome] * (outcome in FIGURES)

    def can_vary(name: str) -> bool:
        try:
            value = OPTIONS[name].default if name in OPTIONS else AXIS_VALUES[name][0][0]
            cs.Study(base, {name: [value]}, methods or (() if figures else ["pc"]), figures=figures)
        except cs.CausalSimError:
            return False
        if name in ("hiding", "least_bidirected") and not base.hidden:
            return False
        return not (name in ("hidden", "hiding", "least_bidirected", "selected") and base.graph)

    names = list(filter(can_vary, (*AXIS_VALUES, *OPTIONS)))
    with axes_slot:
        first = widgets.select_one(st.selectbox, "Vary", "vary", names, format_option=get_axis_label)
        vary[first] = _render_axis_values(first)
        remaining = [name for name in names if name != first]
        if second := widgets.select_one(
            st.selectbox,
            "And vary",
            "and_vary",
            remaining,
            None,
            format_option=get_axis_label,
            placeholder="Nothing else",
        ):
            vary[second] = _render_axis_values(second)
    truth = _render_truth_control(cs.Study(base, vary, methods, figures=figures)) if methods else None
    repeats = widgets.select_one(
        st.select_slider, "Repeats", "repeats", (5, 10, 20, 50, 100, 200, 500), 20, help="Seeds in each cell."
    )
    study = cs.Study(base, vary, methods, figures=figures, repeats=repeats, truth=truth)
    limits.check_size(
        "runs for the dashboard (the command line takes more)", study.run_count, limits.DASHBOARD_SWEEP_RUNS
    )
    return study


def get_builtin_methods(study: cs.Study) -> list[str]:
    """The study's methods that the dashboard can run."""
    return [method for method in study.methods.values() if isinstance(method, str) and method != EMPTY]


def _render_truth_control(study: cs.Study) -> str | None:
    options = [name for name in TRUTH_LABELS if name == "class" or name in study.supported_truths]
    help_text = (
        "The equivalence class, a CPDAG or PAG, holds only what conditional independencies reveal. "
        "Against the DAG, ADMG or MAG, an edge left undirected is a mistake."
    )
    truth = widgets.select_one(
        st.selectbox, "Score against", "sweep_truth", options, format_option=TRUTH_LABELS.__getitem__, help=help_text
    )
    return None if truth == "class" else truth


def _render_axis_values(name: str) -> list[Any]:
    if option := OPTIONS.get(name):
        choices = option.offered
        defaults = choices if len(choices) < 6 else choices[1:6:2]
    else:
        choices, defaults = AXIS_VALUES[name]
    format_value = option.format_value if option else format_tick
    values = widgets.select_many(
        st.multiselect,
        f"Values of {get_axis_label(name)}",
        f"{name}_values",
        choices,
        defaults,
        format_option=format_value,
        label_visibility="collapsed",
    )
    return sorted(values, key=choices.index)
