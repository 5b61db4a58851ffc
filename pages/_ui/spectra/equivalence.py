"""Covariance-equivalent systems, and a sign constraint that distinguishes two DAGs with the same MAG."""

from typing import Any

import numpy as np
import streamlit as st

import causalsim as cs
from causalsim.plots import charts
from causalsim.plots.layout import Layout
from causalsim.plots.panels import build_dag_panel
from causalsim.plots.scene import Scene
from causalsim.plots.spectra_charts import plot_heat_map
from causalsim.stats.number_format import format_number
from pages._ui import canvas, code_panel, controls, query_state, state, text, widgets

TRANSFORMATIONS: dict[Any, str] = {
    "mixed": "Mix observed into hidden",
    "residual": "Take observed out of hidden",
    "rotated": "Rotate the hidden part",
}
# The largest relative difference between two covariances that counts as floating-point error.
COVARIANCE_TOLERANCE = 1e-6


def render_equivalence() -> None:
    views = {
        "Other weights, same Σ": _render_equivalent_systems,
        "A sign that gives the model away": _render_sign_constraint,
    }
    views[widgets.select_one(st.sidebar.radio, "Story", "story", views)]()


def _render_equivalent_systems() -> None:
    scenario, model, angle = state.get_scenario(), state.get_model(), 180
    # A version 1 link holds the label, followed by its theorem number.
    legacy_label = (query_state.get_value("system") or "").partition(" (")[0]
    default = next((kind for kind, label in TRANSFORMATIONS.items() if label == legacy_label), "mixed")
    help_text = "The first two are Theorem 14 of Sun et al., and the rotation is their section C.1.2."
    with st.sidebar:
        kind = widgets.select_one(
            st.radio,
            "Transformation",
            "system",
            TRANSFORMATIONS,
            default,
            format_option=TRANSFORMATIONS.__getitem__,
            help=help_text,
        )
        if kind == "rotated" and len(model.hidden) > 1:
            angle = widgets.render_slider(
                "Angle", "angle", 0, 360, 90, 5, "In the plane of the first two hidden nodes."
            )
        controls.render_hidden_selector()
    original, transformed = cs.equivalent_system(model, "same"), cs.equivalent_system(model, kind, rotation=angle)
    text.render_lead(_describe_differences(*original.compute_max_differences(transformed)))
    names = [*model.observed, *(f"({name})" for name in model.hidden)]
    for attribute, title in (("weights", "weights, with effects in rows"), ("omega", "noise covariance")):
        matrices = {
            "Your": getattr(original, attribute).to_numpy(),
            "The other system's": getattr(transformed, attribute).to_numpy(),
        }
        limit = max(np.abs(matrix).max() for matrix in matrices.values()) or 1
        for column, (owner, matrix) in zip(st.columns(2), matrices.items(), strict=True):
            with column:
                controls.render_chart(
                    plot_heat_map(matrix, names, limit, f"{owner} {title}"), key=f"{owner} {attribute}"
                )
    st.caption("Hidden nodes are in brackets.")
    code_panel.render_script(
        scenario,
        f"""
        other = cs.equivalent_system(model, {kind!r}, rotation={angle})
        print(cs.equivalent_system(model, "same").compute_max_differences(other))
        print(other.weights, other.omega, other.covariance(), model.covariance())
        """,
    )


def _describe_differences(weight_difference: float, covariance_difference: float) -> str:
    if weight_difference <= 1e-9:
        return "This transformation changes no weight of this model. Choose another, or hide a node that has children."
    opening = f"These two systems differ by up to {format_number(weight_difference)} in a weight"
    if covariance_difference > COVARIANCE_TOLERANCE:
        return (
            f"{opening}. In theory their observed covariances are equal, but this model is too ill-conditioned to "
            f"confirm it: the computed ones differ by up to {format_number(covariance_difference)} in standard units."
        )
    return (
        f"{opening}, yet their observed covariances are equal. No Gaussian data can tell them apart. The second is in "
        "general cyclic, with correlated noise."
    )


def _render_sign_constraint() -> None:
    help_text = "The spread of the hidden causes' effects."
    with st.sidebar:
        loading_sd = widgets.render_slider("Loading strength", "sd", 0.1, 8.0, 3.0, 0.1, help_text)
    products = cs.sign_products(loading_sd=loading_sd)
    negative = (products < 0).mean()
    text.render_lead(
        "Both DAGs have the ancestral graph A ↔ B ↔ C ↔ A. Yet the product of the three correlations is negative "
        f"in {negative.one_cause:.0%} of random models with one hidden cause, and in {negative.canonical:.0%} "
        "with a cause for each pair."
    )
    single_cause = cs.Graph.parse("A <-- U --> B; U --> C")
    canonical, causes = cs.canonical_dag(cs.to_mag(single_cause, "U"))
    positions = {"A": -80 + 60j, "B": 80 + 60j, "C": -80j, "U": 15j, "U1": 90j, "U2": -75 - 25j, "U3": 75 - 25j}
    panels = [("One cause", single_cause, ("U",)), ("The canonical DAG", canonical, causes)]
    scene = Scene(
        Layout(positions),
        tuple(build_dag_panel(cs.Model.from_dag(dag).hide(hidden), title) for title, dag, hidden in panels),
    )
    left, right = st.columns(2)
    with left:
        canvas.render_scene(scene, key="sign_graphs", reserved_height=2000, width_share=0.49)
    with right:
        samples = {"One cause": products.one_cause.to_numpy(), "Canonical DAG": products.canonical.to_numpy()}
        limit = products.abs().to_numpy().max()
        controls.render_chart(
            charts.plot_histograms(samples, "Product of the three correlations", bins=np.linspace(-limit, limit, 61))
        )
    st.caption("The canonical DAG has one hidden cause for each ↔.", help="This is Example 11 of Sun et al.")
    code_panel.render_script(
        None, f"products = cs.sign_products(loading_sd={loading_sd})\nprint((products < 0).mean())"
    )
