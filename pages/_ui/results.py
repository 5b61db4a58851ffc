"""Runs discovery methods and renders their fits. Shared by the Discovery, Your data and Start pages."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np
import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim.discovery.methods import OPTIONS
from causalsim.discovery.stability import Bootstrap
from causalsim.errors import format_list
from causalsim.formats.spreadsheets import to_csv
from causalsim.plots import charts
from causalsim.plots.scene import GREEN, Panel
from pages._ui import canvas, computation_cache, controls, files, query_state, state, text, widgets


def get_method_label(method: str) -> str:
    return cs.METHODS[method].label


def run_methods(methods: Sequence[str], run: Callable[..., cs.Fit], *data: Any, **settings: Any) -> dict[str, cs.Fit]:
    """Return `run(*data, method, **settings)` by method.

    A method that raises `CausalSimError` is reported on the page and skipped. Raises if every method does.
    """
    if not methods:
        raise cs.CausalSimError("Choose a method in the sidebar.")
    fits, labels_by_error = {}, dict[str, list[str]]()
    notices = st.container(key="notices_of_methods")
    for method in methods:
        # `knowledge` and `selection` are always passed, so that a method without support raises instead of ignoring.
        accepts = cs.METHODS[method].takes
        accepted = {name: settings[name] for name in settings if name in ("knowledge", "selection") or accepts(name)}
        try:
            with notices:
                computation_cache.wait_for_compiler(method)
                fits[method] = computation_cache.compute_cached(
                    get_method_label(method), run, *data, method, **accepted
                )
        except cs.CausalSimError as error:
            labels_by_error.setdefault(str(error), []).append(get_method_label(method))
    message = " ".join(f"{', '.join(labels)}: {reason}" for reason, labels in labels_by_error.items())
    if not fits:
        raise cs.CausalSimError(message)
    if message:
        with notices:
            text.render_alert(message)
    return fits


def open_discovery(methods: Sequence[str], settings: Mapping[str, Any]) -> NoReturn:
    """Open the Discovery page. Every option is set or cleared, so that no earlier value changes the result."""
    parameters = {controls.get_option_key(name): settings.get(name) for name in OPTIONS}
    parameters["hidden_methods" if state.get_model().hidden or state.get_model().selected else "methods"] = list(
        methods
    )
    state.switch_page("discovery", pair=None, assumed=None, with_hidden=None, **parameters)


def render_pair_selector(
    key: str, names: Sequence[str], private: bool = False
) -> tuple[list[str], Callable[[canvas.Action], None]]:
    """Render a multiselect for a pair of `names`. Return the pair, and a callback that sets it from graph clicks."""

    def handle_click(action: canvas.Action) -> None:
        query_state.set_parameter(
            key, canvas.compute_selection(action, query_state.get_choices(key, names) or ())[:2] or None, private
        )

    help_text = "See the test that removed or kept the edge. Clicking an edge or two nodes does the same."
    return widgets.select_many(
        st.multiselect,
        "Inspect a pair",
        key,
        names,
        private=private,
        max_selections=2,
        placeholder="Choose two nodes",
        help=help_text,
    ), handle_click


def highlight_pair(panel: Panel, pair: Sequence[str]) -> Panel:
    return panel.highlight_edges((), "", dict.fromkeys(pair, ""))


def format_pair_tests(fits: Mapping[str, cs.Fit], pair: Sequence[str]) -> str:
    """Describe each method's conditional independence test of `pair`."""
    if len(pair) < 2:
        return f"Click a second node to see what joins it to {pair[0]}, or what separates them." if pair else ""
    sentences: list[str] = []
    for method, fit in fits.items():
        verdict = "joins" if fit.graph.is_adjacent(*pair) else "separates"
        sentence = f"{get_method_label(method)} {verdict} {'them' if sentences else ' and '.join(pair)}"
        if fit.evidence is None:
            sentences.append(f"{sentence}; it scores whole graphs and runs no test.")
            continue
        test = fit.test(*pair)
        sentences.append(
            f"{sentence}: {'at its weakest, ' * test.adjacent}given {', '.join(test.given) or 'nothing'}, the partial "
            f"correlation is {text.format_number(test.correlation)} ({text.format_p_value(test.p_value)})."
        )
    return " ".join(sentences)


def get_displayed_fits(fits: Mapping[str, cs.Fit], key: str) -> dict[str, cs.Fit]:
    """Return `fits`, with one refitted at the error variance in query parameter `key`, if that is on its grid."""
    displayed, override = dict(fits), query_state.get_values(key)
    for method, fit in fits.items():
        for value in fit.grid.values if fit.grid and override else ():
            if override == (method, str(value)) and value != fit.error_variance:
                displayed[method] = computation_cache.compute_cached("The chosen error", fit.at, value)
    return displayed


def format_override_code(fits: Mapping[str, cs.Fit], displayed: Mapping[str, cs.Fit]) -> str:
    """Return the line of code that reproduces `get_displayed_fits`."""
    return "; ".join(
        f"fits[{m!r}] = fits[{m!r}].at({fit.fitted_at!r})" for m, fit in displayed.items() if fit is not fits[m]
    )


def render_edge_count_path(
    fits: Mapping[str, cs.Fit],
    displayed_fits: Mapping[str, cs.Fit],
    key: str,
    *,
    private: bool = False,
    true_variance: float | None = None,
    true_edge_count: int | None = None,
) -> None:
    """Plot one grid method's edge count by assumed error variance. Query parameter `key` holds the user's value."""
    if not (grid_methods := [method for method, fit in fits.items() if fit.grid]):
        supported = format_list(row.label for row in cs.METHODS.values() if row.takes("grid"))
        st.caption(f"Only {supported} count the edges at each assumed error. Add one in the sidebar.")
        return
    method = render_method_selector(grid_methods, f"{key}_method")
    fit, displayed = fits[method], displayed_fits[method]
    assumed_error, values = cast(float, displayed.fitted_at), fit.path.error_variance.tolist()

    def set_assumed_error(value: float) -> None:
        query_state.set_parameter(key, (method, value), private)

    def handle_point_click() -> None:
        for point in st.session_state["path"].selection.points[:1]:
            set_assumed_error(min(values, key=lambda value: abs(value - point["x"])))

    figure = charts.plot_error_variance_path(fit, truth=true_variance, true_edges=true_edge_count, shown=assumed_error)
    controls.render_chart(figure, key="path", on_select=handle_point_click, selection_mode="points")
    with st.container(horizontal=True, vertical_alignment="center"):
        help_text = f"Show {get_method_label(method)}'s graph at another assumed error (or click the curve)"
        st.select_slider(
            help_text,
            values,
            format_func=lambda value: text.format_number(value, 4),
            **widgets.bind_widget(key, assumed_error, set_assumed_error),
        )
        st.button("Back to its own", disabled=displayed is fit, on_click=query_state.set_parameter, args=(key, None))
    meaning = {
        "no evidence": "That includes 0, so there is no evidence of error.",
        "not determined": "That runs to the grid's ceiling, so the error is not determined.",
    }.get(fit.error_status, "The estimate is the middle such value.")
    low, high = map(text.format_number, fit.tied_range)
    margin = ", give or take one," if fit.grid and fit.grid.tolerance else ""
    text.render_paragraph(f"The fewest edges{margin} occur from {low} to {high}. {meaning}")
    if true_variance is not None and true_variance > values[-1] + values[1]:
        text.render_alert(
            "The true η² lies beyond the grid, which ends at the sample's smallest eigenvalue. More rows may help."
        )


def render_method_selector(methods: Sequence[str], key: str) -> str:
    if len(methods) == 1:
        return methods[0]
    return widgets.select_one(st.segmented_control, "Method", key, methods, methods[-1], format_option=get_method_label)


def render_stability(method: str, bootstrap: Bootstrap, true_variance: float | None = None) -> None:
    edges, variances, failures = bootstrap
    failure_note = f" It refused {failures} more." if failures else ""
    text.render_paragraph(
        f"{get_method_label(method)} on {len(variances)} resamples of the rows: "
        f"{(edges.frequency >= 0.9).sum()} edges appear in "
        f"at least 90% of them, and {edges.frequency.between(0.1, 0.9, 'left').sum()} more come and go.{failure_note}"
    )
    left, right = st.columns(2)
    with left:
        rows = [
            {
                "Commonest edge": row.edge,
                "Joined": f"{row.frequency:.0%}",
                "With these marks": f"{row.edge_frequency:.0%}",
            }
            for row in edges.head(500).itertuples()
        ]
        text.render_table(rows, scroll=True)
    if (variances > 0).any():
        with right:
            render_error_histogram(variances, true_variance)


def render_error_histogram(variances: np.ndarray, true_variance: float | None = None) -> None:
    rules = [] if true_variance is None else [charts.build_reference_line("x", true_variance, "True η²", GREEN, "dash")]
    controls.render_chart(
        charts.plot_histograms({"Estimates": variances[variances >= 0]}, "Estimated error", rules, bins=15)
    )


def list_reading_summaries(fits: Mapping[str, cs.Fit]) -> list[str]:
    """Return how the columns were read, which is usually the same for all `fits`."""
    return list(dict.fromkeys(fit.reading_summary for fit in fits.values() if fit.reading_summary))


def render_remarks(fits: Mapping[str, cs.Fit], *, with_reading: bool = True) -> None:
    for summary in list_reading_summaries(fits) * with_reading:
        text.render_paragraph(summary)
    for method, fit in fits.items():
        for remark in fit.remarks[bool(fit.reading_summary) :]:
            text.render_paragraph(f"{get_method_label(method)}: {remark}")


def render_downloads(fits: Mapping[str, cs.Fit]) -> None:
    left, right = st.columns(2)
    with left:
        files.render_graph_export({get_method_label(method): fit.graph for method, fit in fits.items()})
    with right:
        for method, fit in fits.items():
            if fit.evidence:
                files.render_download_button(
                    f"{get_method_label(method)}: tests (CSV)", partial(_format_tests_csv, fit), f"{method}_tests.csv"
                )
            if fit.asserted:
                name = f"{get_method_label(method)}: edges, found or asserted (CSV)"
                files.render_download_button(name, partial(_format_edges_csv, fit), f"{method}_edges.csv")


def _format_edges_csv(fit: cs.Fit) -> str:
    asserted = fit.asserted
    rows = [(edge.source, edge.target, str(edge), asserted.get(edge, "nothing")) for edge in fit.graph.edges]
    return to_csv(pd.DataFrame(rows, columns=["a", "b", "edge", "asserted"]))


def _format_tests_csv(fit: cs.Fit) -> str:
    tests = fit.tests()
    return to_csv(tests.assign(given=tests.given.map("; ".join)))
