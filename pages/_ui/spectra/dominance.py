"""Explicit Ω against its diagonally dominant twin: over an ensemble, and for the current model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import streamlit as st

import causalsim as cs
from causalsim.graphs.graph import list_default_names
from causalsim.plots import charts
from causalsim.plots.spectra_charts import plot_heat_map, plot_spectra
from causalsim.stats.number_format import format_number
from causalsim.theory.twin_comparison import TwinComparison, compare_with_twin, format_eigenvalue_range
from pages._ui import canvas, code_panel, computation_cache, controls, glossary, state, text, widgets

EXPLICIT, DOMINANT = "Explicit Ω", "Dominant twin"
DOMINANCE_DEFINITION = (
    "each diagonal entry of Ω, the covariance of the noise, exceeds the summed sizes of the rest of its row."
)
PRINT_CODE = """
    dominant = explicit.twin()
    for spectra in (explicit, dominant):
        print("Magnitudes of R̃'s eigenvalues:", np.median(spectra.partial[..., -1]), np.median(spectra.partial[..., 0]))
    print("Eigenvalues of R_ε:", explicit.noise, dominant.noise)
    print("Bounds on ρ(R̃):", dominant.paper_bound, dominant.repaired_bound)
"""


def render_ensemble_controls(*, with_size: bool = True) -> dict[str, Any]:
    def render_slider(
        label: str, key: str, low: float, high: float, default: float, step: float, help_text: str
    ) -> float:
        with st.sidebar:
            return widgets.render_slider(label, key, low, high, default, step, help_text)

    size = {"variables": render_slider("Variables p", "p", 2, 40, 12, 1, "Observed variables.")} if with_size else {}
    return size | {
        "hidden_causes": render_slider("Hidden causes", "causes", 0, 40, 8, 1, "Hidden root nodes."),
        "loading_sd": render_slider(
            "Loading strength", "sd", 0.1, 8.0, 3.0, 0.1, "The spread of a hidden cause's effects."
        ),
        "loading_fill": render_slider(
            "Loading fill", "fill", 0.05, 1.0, 0.6, 0.05, "The share of variables a cause acts on."
        ),
        "max_weight": render_slider(
            "Edge weights ±", "weight", 0.0, 2.0, 0.5, 0.05, "Weights among the observed variables."
        ),
        "draws": render_slider("Draws", "draws", 100, 3000, 1000, 100, "Random models in the ensemble."),
    }


def precompute_eigenvalues(
    ensembles: dict[str, cs.Spectra], progress: computation_cache.ProgressCallback
) -> dict[str, cs.Spectra]:
    steps = [(spectra, name) for spectra in ensembles.values() for name in ("partial", "noise")]
    for index, (spectra, name) in enumerate(steps):
        progress(index / len(steps))
        getattr(spectra, name)
    return ensembles


def render_definitions(*, with_twin: bool = True) -> None:
    explicit = "the covariance of the noise, from hidden causes and private noise."
    twin = {EXPLICIT: explicit, DOMINANT: glossary.DEFINITIONS[DOMINANT]} if with_twin else {}
    partial = (
        "each pair's correlation given all other variables, with −1 on the diagonal. Its eigenvalues are negative."
    )
    text.render_definitions(twin | {"Dominant": DOMINANCE_DEFINITION, "R̃": partial})


def render_spectra_charts(spectra_by_name: dict[str, cs.Spectra]) -> None:
    left, right = st.columns(2)
    with left:
        controls.render_chart(plot_spectra(spectra_by_name))
    with right:
        controls.render_chart(plot_spectra(spectra_by_name, "noise"))


def _compare_ensemble(
    settings: dict[str, Any], progress: computation_cache.ProgressCallback
) -> tuple[dict[str, cs.Spectra], TwinComparison]:
    explicit = cs.explicit_ensemble(**settings)
    progress(0)
    return _compare_with_twin(explicit, progress)


def _compare_model(
    scenario: cs.Scenario, progress: computation_cache.ProgressCallback
) -> tuple[dict[str, cs.Spectra], TwinComparison]:
    return _compare_with_twin(cs.Spectra(*scenario.model().implicit()), progress)


def _estimate_spectra(scenario: cs.Scenario, progress: computation_cache.ProgressCallback) -> cs.Spectra:
    sigma = cs.Health(scenario.model(), scenario.n, seed=scenario.seed, progress=progress).sample_covariance
    return cs.Spectra(np.zeros(sigma.shape), sigma)


def _compare_with_twin(
    explicit: cs.Spectra, progress: computation_cache.ProgressCallback
) -> tuple[dict[str, cs.Spectra], TwinComparison]:
    """Return the spectra and their comparison. Without confounding the twin only rescales noise, and is omitted."""
    pair = precompute_eigenvalues({EXPLICIT: explicit, DOMINANT: explicit.twin()}, progress)
    comparison = compare_with_twin(*pair.values())
    return pair if comparison.is_confounded else {EXPLICIT: explicit}, comparison


def render_ensemble() -> None:
    settings = render_ensemble_controls()
    p = settings["variables"]
    pair, comparison = computation_cache.compute_cached("The ensemble", _compare_ensemble, settings)
    text.render_lead(comparison.explanation)
    left, right = st.columns(2)
    with left:
        controls.render_chart(plot_spectra(pair))
        st.caption("The line is the median, and the band holds 90% of draws.")
    with right:
        radii = {name: spectra.partial[:, 0] for name, spectra in pair.items()}
        controls.render_chart(charts.plot_histograms(radii, "Spectral radius ρ(R̃)"))
        st.caption(f"The largest magnitude in each draw. No model can exceed p = {p}.")
    render_definitions(with_twin=comparison.is_confounded)

    bounds_tab, matrices_tab = widgets.render_tabs(
        "ensemble_tab", "Noise correlation and bounds", "Matrices of the first draw"
    )
    if bounds_tab.open:
        with bounds_tab:
            left, right = st.columns(2)
            with left:
                controls.render_chart(plot_spectra(pair, "noise"))
            with right:
                text.render_paragraph(comparison.link)
                if (expander := widgets.render_expander("The paper's bounds on R̃", "bounds")).open:
                    with expander:
                        _render_ensemble_bounds(pair.get(DOMINANT, pair[EXPLICIT]), p)
    if matrices_tab.open:
        with matrices_tab:
            first = {name: cs.Spectra(spectra.weights[0], spectra.omega[0]) for name, spectra in pair.items()}
            _render_matrices(first, list_default_names(p))
    code_panel.render_script(
        None, f"\n    explicit = cs.explicit_ensemble({code_panel.format_keywords(settings)}){PRINT_CODE}"
    )


def _render_ensemble_bounds(dominant: cs.Spectra, p: int) -> None:
    rows = {"ρ(R̃) itself": format_number(float(np.median(dominant.partial[:, 0]))), "p, which always bounds it": str(p)}
    for name, bound in (("The paper's bound", dominant.paper_bound), ("The repaired bound", dominant.repaired_bound)):
        vacuous = f"p or more, and so saying nothing, in {np.mean(bound >= p):.0%} of draws"
        rows[name] = f"{format_number(float(np.median(bound)))}; {vacuous}"
    text.render_table([{"Under dominance": name, "Median": value} for name, value in rows.items()])
    st.caption("The proof of the paper's bound (Theorem 17 of Sun et al.) is flawed. The repaired one is proved.")


def render_model() -> None:
    scenario, model = state.get_scenario(), state.get_model()
    with st.sidebar:
        controls.render_hidden_selector()
        controls.render_equation_controls()
    if len(model.observed) < 2:
        raise cs.CausalSimError("A spectrum needs at least two observed nodes.")
    if model.selected or not model.is_linear:
        subject = "Selected rows have" if model.selected else "A nonlinear model has"
        estimate = computation_cache.compute_cached("The sample", _estimate_spectra, scenario)
        text.render_lead(
            f"{subject} no exact Ω, twin or bounds. Estimated from {scenario.n:,} rows, the eigenvalues of "
            f"the partial correlation matrix R̃ run from {format_eigenvalue_range(estimate)} in magnitude."
        )
        controls.render_chart(plot_spectra({"Sample estimate": estimate}))
        return code_panel.render_script(
            scenario,
            """
            sigma = cs.Health(model, scenario.n, seed=scenario.seed).sample_covariance
            print(scenario.n, cs.Spectra(np.zeros(sigma.shape), sigma).partial)
            """,
        )
    pair, comparison = computation_cache.compute_cached("The spectra", _compare_model, scenario)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.render_lead(comparison.explanation)
        if comparison.is_dominant:
            help_text = (
                "One hidden cause of eight variables. It replaces your current model. Undo, under Model, restores it."
            )
            st.button("Try a strong confounder", help=help_text, on_click=_load_strong_confounder)
    render_spectra_charts(pair)
    render_definitions(with_twin=comparison.is_confounded)
    text.render_definitions({"From R_ε to R̃": comparison.link})
    if (expander := widgets.render_expander("The matrices", "matrices")).open:
        with expander:
            _render_matrices(pair, model.observed)
    if (expander := widgets.render_expander("The paper's bounds on R̃", "bounds")).open:
        with expander:
            _render_model_bounds(pair)
    code_panel.render_script(
        scenario,
        f"\n    explicit = cs.Spectra(*model.implicit()){PRINT_CODE}    print(explicit.bounds(), dominant.bounds())",
    )


def _load_strong_confounder() -> None:
    state.set_scenario(cs.Lesson.load(canvas.ASSETS_DIRECTORY / "lessons" / "15-dominance.toml").build_scenario(False))


def _render_model_bounds(pair: dict[str, cs.Spectra]) -> None:
    tables = {name: spectra.bounds() for name, spectra in pair.items()}
    rows = [
        {"Bound for dominant Ω": row.statement, "Proved": "yes" if row.proved else "no: the proof is flawed"}
        for row in tables[EXPLICIT].itertuples()
    ]
    for name, table in tables.items():
        for row, value, bound, verdict in zip(rows, table.value, table.bound, table.verdict, strict=True):
            against = "and no bound" if np.isnan(bound) else f"against {format_number(bound)}"
            row[name] = f"{format_number(value)} {against}: {verdict}"
    text.render_table(rows)
    st.caption(
        "An explicit Ω need not be dominant, so it may break even a proved bound. Δ is how far a diagonal entry of Ω "
        "exceeds the rest of its row. A bound of p or more says nothing."
    )


def _render_matrices(pair: dict[str, cs.Spectra], names: Sequence[str]) -> None:
    largest = max(spectra.omega.max() for spectra in pair.values())
    for column, (name, spectra) in zip(st.columns(2), pair.items(), strict=False):
        with column:
            controls.render_chart(plot_heat_map(spectra.omega, names, largest, name), key=f"omega {name}")
            controls.render_chart(plot_heat_map(spectra.partial_correlation, names, 1, "Its R̃"), key=f"partial {name}")
