"""The share of all 3 × 3 noise correlation matrices that each construction can generate."""

import numpy as np
import streamlit as st

import causalsim as cs
from causalsim.plots import charts
from causalsim.plots.spectra_charts import plot_coverage
from causalsim.stats.number_format import format_number
from causalsim.theory.coverage import compute_region_slice
from pages._ui import code_panel, controls, text, widgets
from pages._ui.spectra.dominance import DOMINANCE_DEFINITION

CONSTRUCTIONS = {"two causes": "Two hidden causes", "dominant": "Dominant Ω", "one cause": "One hidden cause"}
DRAWS = 3000


def render_coverage() -> None:
    with st.sidebar:
        r23 = widgets.render_slider(
            "Slice at r₂₃", "slice", -0.95, 0.95, 0.7, 0.05, "The third correlation, held fixed."
        )
        selected = widgets.select_many(
            st.pills,
            "Show draws of",
            "draws_of",
            CONSTRUCTIONS,
            CONSTRUCTIONS,
            format_option=CONSTRUCTIONS.__getitem__,
            selection_mode="multi",
        )
        help_text = "Stronger loadings push the draws toward the edge of what each construction can reach."
        loading_sd = widgets.render_slider("Loading strength", "sd", 0.1, 8.0, 3.0, 0.1, help_text)
    shares = {name: cs.coverage_share(name) for name in CONSTRUCTIONS}
    text.render_lead(
        f"The noise of three variables has three correlations. Two hidden causes can give {shares['two causes']:.0%} "
        f"of the valid combinations, a dominant Ω {shares['dominant']:.0%}, and one cause {shares['one cause']:.0%}. "
        "Dominance misses the tips, where the three are strong together."
    )
    left, right = st.columns(2)
    with left:
        outlines = {label: compute_region_slice(name, r23) for name, label in CONSTRUCTIONS.items()}
        controls.render_chart(plot_coverage(outlines, f"where r₂₃ = {format_number(r23)}"), key="coverage")
        st.caption("What each can reach, in one slice. The blue ellipse holds every valid matrix.")
    with right:
        if selected:
            controls.render_chart(_build_min_correlation_chart(selected, loading_sd))
            st.caption("Where random models fall, over all slices.")
        else:
            text.render_paragraph("Choose a construction under “Show draws of” to see where its random models fall.")
    text.render_definitions({"Dominant": DOMINANCE_DEFINITION})
    code_panel.render_script(
        None,
        f"""
        draws = {{name: cs.coverage_draws(name, loading_sd={loading_sd}, draws={DRAWS}) for name in {selected!r}}}
        print({{name: cs.coverage_share(name) for name in {list(CONSTRUCTIONS)!r}}})
        """,
    )


def _build_min_correlation_chart(selected: list[str], loading_sd: float) -> object:
    min_correlations = {
        label: abs(cs.coverage_draws(name, loading_sd=loading_sd, draws=DRAWS)).min(axis=1)
        for name, label in CONSTRUCTIONS.items()
    }
    title = "Size of the weakest of the three correlations"
    bound = charts.build_reference_line("x", 0.5, "Bound under dominance")
    figure = charts.plot_histograms(min_correlations, title, [bound], np.linspace(0, 1, 21))
    # Unselected traces are invisible rather than omitted, so that each keeps the colour of its region.
    for name, trace in zip(CONSTRUCTIONS, figure.data, strict=True):
        trace.visible = name in selected
    return figure.update_layout(height=400)
