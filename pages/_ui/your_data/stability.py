"""The stability of the discovered edges: resampled in the background, drawn in the graph, and listed in a tab."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import streamlit as st

import causalsim as cs
from causalsim import limits
from causalsim.data.inputs import Table
from causalsim.discovery.edge_stability import STABILITY_REPEATS
from causalsim.discovery.stability import Bootstrap
from causalsim.discovery.stability import bootstrap as run_bootstrap
from causalsim.errors import format_list
from causalsim.experiments.bounded_bootstrap import run_bounded_bootstrap
from causalsim.formats.spreadsheets import to_csv
from causalsim.plots.scene import Panel
from pages._ui import computation_cache, files, query_state, results, store, text, widgets
from pages._ui.your_data.resampling_queue import QUEUE, Job

REPEATS_KEY, REPEAT_COUNTS = "data_resamples", (STABILITY_REPEATS, 50)
JOBS_KEY = "resampling_jobs"
POLL_SECONDS = 1
TABLE_ROWS = 500


def is_background_enabled() -> bool:
    return os.environ.get("CAUSALSIM_BACKGROUND_RESAMPLING") != "0"


def get_repeat_count() -> int:
    return query_state.get_choice(REPEATS_KEY, REPEAT_COUNTS, STABILITY_REPEATS)


def cancel_jobs() -> None:
    for job in st.session_state.pop(JOBS_KEY, {}).values():
        job.cancel()


def collect_results(fits: Mapping[str, cs.Fit]) -> dict[str, Bootstrap | str]:
    """Return by method each finished bootstrap of `fits`, or its error message. Cancel the jobs of other fits."""
    token, keys = store.get_token(), {method: _make_key(fit) for method, fit in fits.items()}
    jobs: dict[Hashable, Job] = st.session_state.setdefault(JOBS_KEY, {})
    for key, job in list(jobs.items()):
        if job.finished.is_set() or key not in keys.values():
            jobs.pop(key).cancel()
            if job.result is not None and key in keys.values():
                store.RESULTS.put(token, key, job.result)
    return {method: result for method, key in keys.items() if (result := store.RESULTS.get(token, key)) is not None}


def with_stability(panel: Panel, fit: cs.Fit, result: Bootstrap | str | None) -> Panel:
    """Return `panel` with the unstable edges and marks of `fit` weakened, or with a hint on why they are not."""
    if not fit.graph.edges:
        return panel
    if result is None:
        return replace(panel, hint="Resampling to find the stable edges…") if is_background_enabled() else panel
    if isinstance(result, str):
        return replace(panel, hint=f"{result} See the Stability tab.")
    stability = result.assess_stability(fit.graph)
    note = ". ".join(filter(None, [panel.note, str(stability)]))
    return replace(panel.with_stability(stability.frequencies, stability.threshold), note=note)


def start_resampling(data: Table, fits: Mapping[str, cs.Fit], finished: Mapping[str, Bootstrap | str]) -> None:
    """Submit a job for each fit that is not in `finished`, and rerun the page when one ends."""
    jobs: dict[Hashable, Job] = st.session_state.setdefault(JOBS_KEY, {})
    for method, fit in fits.items() if is_background_enabled() else ():
        if fit.graph.edges and method not in finished and (key := _make_key(fit)) not in jobs:
            arguments = data, method, get_repeat_count(), fit.settings, limits.DASHBOARD_RESAMPLING_SECONDS
            jobs[key] = QUEUE.submit_job(partial(run_bounded_bootstrap, *arguments))
    if jobs:
        st.fragment(_poll_jobs, run_every=POLL_SECONDS)()


def _poll_jobs() -> None:
    for job in st.session_state.get(JOBS_KEY, {}).values():
        job.renew_lease()
        if job.finished.is_set():
            st.rerun()


def compute_bootstrap(data: Table, fit: cs.Fit) -> Bootstrap:
    """Return the bootstrap of `fit`, which edge stability and effects share. If none is stored, it runs now."""
    if isinstance(result := collect_results({fit.method: fit}).get(fit.method), Bootstrap):
        return result
    cancel_jobs()
    # Unlike the result of `cs.bootstrap`, this one does not hold the table.
    result = computation_cache.compute_cached(
        "The bootstrap", run_bootstrap, data, fit.method, repeats=get_repeat_count(), **fit.settings
    )
    store.RESULTS.put(store.get_token(), _make_key(fit), result)
    return result


def render_tab(data: Table, fits: Mapping[str, cs.Fit], finished: Mapping[str, Bootstrap | str]) -> None:
    """List the frequencies behind the picture. A bootstrap that is not in `finished` runs now, with a progress bar."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        method = results.render_method_selector(list(fits), "data_stable_method")
        help_text = "More resamples take longer, and give finer frequencies, here and in the graph."
        repeats = widgets.select_one(st.segmented_control, "Resamples", REPEATS_KEY, REPEAT_COUNTS, help=help_text)
        download_container = st.container()
    fit, bootstrap = fits[method], finished.get(method)
    if not isinstance(bootstrap, Bootstrap):
        bootstrap = compute_bootstrap(data, fit)
        if store.RESULTS.get(store.get_token(), _make_key(fit)) is bootstrap:
            st.rerun()  # The graph above was drawn without this result.
    stability = bootstrap.assess_stability(fit.graph)
    table = stability.to_frame()
    with download_container:
        files.render_download_button("Stability (CSV)", partial(to_csv, table), f"{method}_stability.csv")
    sentences = [
        f"An edge is stable if it and both its end marks recur in at least {stability.threshold:.0%} of the resamples. "
        "If the method's assumptions fail, a wrong edge can be stable too."
    ]
    frequent = bootstrap.edges[bootstrap.edges.frequency >= 0.5]
    if absent := [row.edge for row in frequent.itertuples() if not fit.graph.is_adjacent(row.a, row.b)]:
        sentences.append(f"Not in the graph, but adjacent in half the resamples or more: {format_list(absent, 6)}.")
    if bootstrap.failures:
        sentences.append(f"The method refused {bootstrap.failures} of the {repeats} resamples.")
    text.render_paragraph(" ".join(sentences))
    rows = [
        {"Edge": edge}
        | {name: f"{share:.0%}" for name, share in zip(("Adjacent", "Left mark", "Right mark"), shares, strict=True)}
        | {"Unstable": unstable}
        for edge, *shares, unstable in table.head(TABLE_ROWS).itertuples(index=False)
    ]
    text.render_table(rows, scroll=True)
    if repeats > STABILITY_REPEATS and (bootstrap.error_variances > 0).any():  # Fewer estimates make no histogram.
        results.render_error_histogram(bootstrap.error_variances)


def format_code() -> str:
    """Return the expression that gives the stability of `fit`, for the page's script."""
    return f"cs.bootstrap(data, method, repeats={get_repeat_count()}, **fit.settings).assess_stability(fit.graph)"


def _make_key(fit: cs.Fit) -> Hashable:
    """Key by the identity of `fit`, which stands for its data and its settings."""
    return computation_cache.make_cache_key(("bootstrap", fit, get_repeat_count()))
