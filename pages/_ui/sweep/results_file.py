"""The Sweep page for an uploaded results file. Modules named in its study file are never imported."""

from typing import NamedTuple

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

import causalsim as cs
from causalsim import limits
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.experiments.results_file import parse_results
from causalsim.experiments.tables import get_axis_columns, get_outcome_columns
from pages._ui import code_panel, query_state, state, text, widgets
from pages._ui.sweep import results_view

STORE_KEY = "results"


class LoadedResults(NamedTuple):
    """An uploaded results file. `content` is kept so that it can be parsed again if the study is uploaded later."""

    name: str = ""
    content: bytes | None = None
    study: cs.Study | None = None
    table: pd.DataFrame | None = None
    incomplete_message: str = ""


def _load_files(*files: UploadedFile) -> None:
    name, content, study, *_ = query_state.get_stored_value(STORE_KEY) or LoadedResults()
    studies = [file for file in files if file.name.lower().endswith(".json")]
    tables = [file for file in files if file not in studies]
    with state.report_errors("Nothing was changed."):
        if max(len(tables), len(studies)) > 1:
            raise cs.CausalSimError("Open one results file at a time, with its one study.")
        if tables:
            # Discard the previous file's study: it could match these rows, yet open the wrong models.
            name, content, study = tables[0].name, tables[0].getvalue(), study if content is None else None
        study = cs.Study.load(studies[0]) if studies else study
        table, message = (None, "") if content is None else parse_results(content, study)
        query_state.store_value(STORE_KEY, LoadedResults(name or studies[0].name, content, study, table, message))


def render_results_file() -> None:
    name, _, study, table, incomplete_message = query_state.get_stored_value(STORE_KEY) or LoadedResults()
    with st.sidebar:
        widgets.render_uploader(
            "Results, and their .study.json", _load_files, limits.RESULTS_BYTES, accept_multiple_files=True
        )
        if name:
            st.button(
                f"× Remove {text.escape_markdown(name)}",
                type="tertiary",
                on_click=query_state.delete_stored_value,
                args=(STORE_KEY,),
            )
    if query_state.is_expired(STORE_KEY):
        text.render_alert(f"These results are gone. {query_state.EXPIRED_MESSAGE}")
    if table is None:
        hint = "beside this study" if study else "with the .study.json file beside it"
        return text.render_alert(f"No results are open. Open the CSV that causalsim sweep wrote, {hint}.")
    outcomes = get_outcome_columns(table)
    with st.sidebar:
        outcome = results_view.render_outcome_control(
            [name for name in outcomes if table[name].notna().any()] or outcomes
        )
        chart_type = results_view.render_chart_type_control(len(get_axis_columns(table)))
    # The user's model function is never imported, so its runs cannot be opened.
    clickable_study = study if study and study.model is None else None
    results_view.open_clicked_run(clickable_study, outcome)
    figure = cs.sweep_figure(table, outcome, chart_type)
    evidence = results_view.render_summary(table, figure, outcome, not incomplete_message)
    if incomplete_message:
        text.render_alert(f"{incomplete_message} Run the same causalsim sweep command again to compute the rest.")
    results_view.render_chart(clickable_study, table, figure, outcome, evidence)
    hint = "" if study else " Add the .study.json file to open the runs, and to check that the sweep finished."
    text.render_paragraph(format_fixed_settings(table) + hint)
    with st.popover("Export"):
        results_view.render_exports(lambda: figure)
    calls = results_view.format_code(outcome, chart_type, figure.summary.method.nunique())
    code_panel.render_script(None, f'table = cs.read_results("results.csv")\n{calls}')
