"""The published implicit protocol against explicit hidden causes, over thousands of draws."""

from typing import Any

import numpy as np
import streamlit as st

import causalsim as cs
from causalsim.discovery.options import ALPHA
from causalsim.plots import charts
from causalsim.plots.spectra_charts import plot_growth
from causalsim.stats.dependence import compute_critical_z
from causalsim.stats.number_format import format_number
from causalsim.theory.twin_comparison import format_eigenvalue_range
from pages._ui import code_panel, computation_cache, controls, text, widgets
from pages._ui.spectra.dominance import (
    precompute_eigenvalues,
    render_definitions,
    render_ensemble_controls,
    render_spectra_charts,
)

EXPLICIT, IMPLICIT = "Explicit causes", "Implicit protocol"
SIGNIFICANCE_LEVEL = ALPHA.default
VARIABLE_COUNTS = (4, 8, 12, 16, 24, 32)


def render_protocols() -> None:
    views = {
        "Spectra": _render_spectra,
        "As p grows": _render_growth,
        "Test statistics": _render_statistics,
        "Graphs": _render_graphs,
    }
    view = widgets.select_one(st.sidebar.radio, "Compare", "compare", views)
    views[view]()


def _sample_ensembles(settings: dict[str, Any], progress: computation_cache.ProgressCallback) -> dict[str, cs.Spectra]:
    explicit = cs.explicit_ensemble(**settings)
    progress(0)
    return {EXPLICIT: explicit, IMPLICIT: cs.implicit_ensemble(**_get_shared_settings(settings))}


def _compute_ensembles(settings: dict[str, Any], progress: computation_cache.ProgressCallback) -> dict[str, cs.Spectra]:
    return precompute_eigenvalues(_sample_ensembles(settings, progress), progress)


def _compute_spectral_radii(
    settings: dict[str, Any], progress: computation_cache.ProgressCallback
) -> dict[str, dict[str, np.ndarray]]:
    ensembles = [
        _compute_ensembles(settings | {"variables": p}, _fix_progress(progress, (p / VARIABLE_COUNTS[-1]) ** 2))
        for p in VARIABLE_COUNTS
    ]
    return {
        matrix: {
            name: np.array([getattr(by_protocol[name], matrix)[:, 0] for by_protocol in ensembles])
            for name in ensembles[0]
        }
        for matrix in ("partial", "noise")
    }


def _fix_progress(progress: computation_cache.ProgressCallback, fraction: float) -> computation_cache.ProgressCallback:
    return lambda _: progress(fraction)


def _compute_test_statistics(
    settings: dict[str, Any], n: int, progress: computation_cache.ProgressCallback
) -> tuple[dict[str, Any], ...]:
    """Return, by protocol, the absolute partial correlations, their Fisher z, and the share that is not significant."""
    magnitudes, statistics, miss_rates = {}, {}, {}
    for index, (name, ensemble) in enumerate(_sample_ensembles(settings, progress).items()):
        progress((index + 1) / 3)
        magnitudes[name], statistics[name] = abs(ensemble.get_pair_correlations()), ensemble.compute_pair_statistics(n)
        miss_rates[name] = ensemble.compute_nonsignificant_share(n, SIGNIFICANCE_LEVEL)
    return magnitudes, statistics, miss_rates


def _get_shared_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in ("variables", "max_weight", "draws")}


def _render_code(settings: dict[str, Any], *lines: str) -> None:
    explicit, implicit = (
        code_panel.format_keywords(arguments) for arguments in (settings, _get_shared_settings(settings))
    )
    preamble = [f"explicit = cs.explicit_ensemble({explicit})", f"implicit = cs.implicit_ensemble({implicit})"]
    code_panel.render_script(None, "\n".join([*preamble, *lines]))


def _render_spectra() -> None:
    settings = render_ensemble_controls()
    ensembles = computation_cache.compute_cached("The ensembles", _compute_ensembles, settings)
    text.render_lead(
        "The implicit protocol writes confounding straight into a diagonally dominant Ω. The magnitudes of R̃'s "
        f"eigenvalues then run from {format_eigenvalue_range(ensembles[IMPLICIT])} in the median draw, against "
        f"{format_eigenvalue_range(ensembles[EXPLICIT])} with explicit causes."
    )
    render_spectra_charts(ensembles)
    render_definitions(with_twin=False)
    _render_code(
        settings,
        "for spectra in (explicit, implicit):",
        "    print(np.median(spectra.partial, axis=0), np.median(spectra.noise, axis=0))",
    )


def _render_growth() -> None:
    settings = render_ensemble_controls(with_size=False)
    per_size = settings | {"draws": settings["draws"] // len(VARIABLE_COUNTS)}
    result = computation_cache.compute_cached("The ensembles", _compute_spectral_radii, per_size)
    final_medians = {name: format_number(float(np.median(values[-1]))) for name, values in result["noise"].items()}
    text.render_lead(
        f"At p = {VARIABLE_COUNTS[-1]}, the noise correlation's largest eigenvalue is typically "
        f"{final_medians[EXPLICIT]} with explicit causes, and {final_medians[IMPLICIT]} under the implicit protocol, "
        "where it can never pass 2. The draws are split among the sizes."
    )
    bound, (left, right) = charts.build_reference_line("y", 2, "Bound under dominance"), st.columns(2)
    with left:
        controls.render_chart(plot_growth(VARIABLE_COUNTS, result["partial"], "Largest |eigenvalue| of R̃"))
    with right:
        controls.render_chart(
            plot_growth(VARIABLE_COUNTS, result["noise"], "Largest eigenvalue of R<sub>ε</sub>", [bound])
        )
    render_definitions(with_twin=False)
    code_panel.render_script(
        None,
        f"""
        for p in {VARIABLE_COUNTS}:
            explicit = cs.explicit_ensemble(p, {code_panel.format_keywords(per_size)})
            implicit = cs.implicit_ensemble(p, max_weight={per_size["max_weight"]}, draws={per_size["draws"]})
            for spectra in (explicit, implicit):
                print(p, np.median(spectra.partial[:, 0]), np.median(spectra.noise[:, 0]))
        """,
    )


def _render_statistics() -> None:
    n = widgets.select_one(
        st.sidebar.select_slider,
        "Rows n",
        "rows",
        controls.SAMPLE_SIZES,
        1000,
        format_option="{:,}".format,
        help="For the z statistic.",
    )
    settings = render_ensemble_controls()
    magnitudes, statistics, miss_rates = computation_cache.compute_cached(
        "The ensembles", _compute_test_statistics, settings, n
    )
    critical_value = compute_critical_z(SIGNIFICANCE_LEVEL)
    explicit = f" and {miss_rates[EXPLICIT]:.0%} with explicit causes" if magnitudes[EXPLICIT].size else ""
    text.render_lead(
        f"Of the partial correlations that are not zero, {miss_rates[IMPLICIT]:.0%} under the implicit "
        f"protocol{explicit} give a Fisher z too small to notice in {n:,} rows at α = {SIGNIFICANCE_LEVEL}."
        + " The explicit models have no cause and no edge, so all of theirs are zero."
        * (not explicit)
    )
    left, right = st.columns(2)
    with left:
        controls.render_chart(charts.plot_histograms(magnitudes, "Size of the partial correlation, given all others"))
    with right:
        controls.render_chart(
            charts.plot_histograms(
                statistics,
                "Expected |z|",
                [charts.build_reference_line("x", critical_value, f"α = {SIGNIFICANCE_LEVEL}")],
            )
        )
    _render_code(
        settings,
        f"print(explicit.compute_nonsignificant_share({n}, {SIGNIFICANCE_LEVEL}))",
        f"print(implicit.compute_nonsignificant_share({n}, {SIGNIFICANCE_LEVEL}))",
    )


def _render_graphs() -> None:
    with st.sidebar:
        help_text = "How far the four blocks' densities differ."
        settings = {
            "unevenness": widgets.render_slider("Unevenness of blocks", "uneven", 0.0, 1.0, 0.8, 0.1, help_text),
            "block_size": widgets.render_slider("Nodes per block", "size", 4, 12, 6, 1, "There are four blocks."),
            "hidden": widgets.render_slider("Hidden confounders", "unseen", 1, 6, 3, 1, "Chosen at random."),
            "draws": widgets.render_slider("Draws", "graphs", 100, 3000, 400, 100, "Random graphs of each kind."),
        }
    result = computation_cache.compute_cached("The graphs", cs.structure_ensemble, **settings)
    text.render_lead(
        f"At the same mean degree, degrees have a standard deviation of {format_number(result.block_degrees.std())} in "
        f"block graphs and {format_number(result.uniform_degrees.std())} in uniform ones. In block graphs, "
        f"{result.block_related:.0%} of confounded pairs are also ancestor and descendant, which the implicit protocol "
        "can never produce."
    )
    left, right = st.columns(2)
    with left:
        degrees = {"Block graphs": result.block_degrees, "Uniform graphs": result.uniform_degrees}
        bins = np.arange(max(values.max() for values in degrees.values()) + 2) - 0.5
        controls.render_chart(charts.plot_histograms(degrees, "Degree", bins=bins))
    with right:
        shares = {"Share": [result.block_related, result.uniform_related]}
        title = "Confounded pairs that are also ancestrally related"
        controls.render_chart(
            charts.plot_bars(["Block graphs", IMPLICIT], shares, title, range=[0, 1], tickformat=".0%")
        )
    code_panel.render_script(
        None,
        f"""
        structures = cs.structure_ensemble({code_panel.format_keywords(settings)})
        print(structures.block_degrees.std(), structures.uniform_degrees.std(), structures.block_related)
        """,
    )
