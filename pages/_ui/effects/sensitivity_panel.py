"""Sensitivity of a regression to unobserved confounding (Cinelli and Hazlett 2020)."""

import streamlit as st

from causalsim.effects.sensitivity import Confounder, ImpossibleStrengthError, Sensitivity
from causalsim.plots.effect_charts import plot_sensitivity_contours
from pages._ui import controls, text, widgets


def render_sensitivity(
    result: Sensitivity, truth: Confounder | None = None, remark: str = "", *, private: bool = False
) -> str:
    """Render the robustness value and the contour plot. Return the code that follows `found = cs.sensitivity(...)`.

    With `private`, column names stay out of the URL.
    """
    x, y = result.treatment, result.outcome
    text.render_lead(f"{result.summary} {remark}")
    left, right = st.columns([7, 4])
    reduce, bounds = truth is None or result.is_reduced_by(truth), []
    script = "print(found.slope, found.robustness_value, found.robustness(alpha=0.05))"
    with right:
        if truth:
            text.render_definitions(
                {
                    f"The hidden {truth.name}": (
                        f"explains {truth.with_treatment:.1%} of {x} and {truth.with_outcome:.1%} of {y}. "
                        f"Adjusting for that would give {text.format_number(truth.slope)}"
                        f"{', further from 0' * (not reduce)}."
                    )
                }
            )
        significance_threshold = result.robustness(alpha=0.05)
        text.render_definitions(
            {
                "To put 0 in the 95% interval": f"{significance_threshold:.1%} is enough."
                if significance_threshold
                else "it is there already."
            }
        )
        st.space()
        if result.given:
            help_text = "Suppose that the confounder is unrelated to what is adjusted for, and at most this strong."
            name = widgets.select_one(
                st.selectbox, "Compare with", "benchmark", result.given, private=private, help=help_text
            )
            multiplier = widgets.render_slider("Times as strong", "times", 0.5, 5.0, 1.0, 0.5, help_text)
            try:
                bounds.append(bound := result.bound(name, multiplier, reduce=reduce))
                text.render_paragraph(
                    f"A confounder that strong could move the slope as far as {text.format_number(bound.slope)}."
                )
                script += f"\nprint(found.bound({name!r}, {multiplier}, reduce={reduce}))"
            except ImpossibleStrengthError as error:
                text.render_paragraph(str(error))
        else:
            st.caption("Adjust for a variable, and you can ask what a confounder as strong as that one would do.")
    with left:
        controls.render_chart(plot_sensitivity_contours(result, bounds, truth))
    st.caption(
        "Each point is a possible confounder, and each line joins those that would leave the same slope.",
        help="The shares are partial R² values (Cinelli and Hazlett 2020).",
    )
    return script
