"""The source of the Your data page's table: a bundled data set, or an upload held in the private store."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple, cast

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

import causalsim as cs
from causalsim import limits
from causalsim.formats.tables.binaries import read_sheet_names
from pages._ui import code_panel, computation_cache, query_state, state, text, widgets
from pages._ui.workspace import UPLOADED
from pages._ui.your_data import table_list

_MAX_SAMPLE_SIZE = 10**12


@dataclass(frozen=True, eq=False)
class Upload:
    name: str
    content: bytes

    def list_sheets(self) -> list[str]:
        return read_sheet_names(self.content)

    def read(self, options: dict[str, Any]) -> pd.DataFrame | cs.Covariance:
        """Parse the file. A covariance whose file states no sample size has an `n` of 0."""
        try:
            return cs.read_table(BytesIO(self.content), **options)
        except cs.CovarianceFileError as error:
            matrix = cs.read_covariance(BytesIO(self.content), 1, **_get_matrix_options(options)).matrix
            return cs.Covariance(matrix, error.n or 0)


class LoadedTable(NamedTuple):
    """A table, and the Python `code` that loads its `data`. Selections from a `private` table never appear in the URL.

    If `n` is set, `data` is a covariance matrix with that sample size. `notes` say where its settings came from.
    """

    title: str
    data: pd.DataFrame
    credit: str
    network: cs.Graph | None
    code: str
    source: str
    n: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def private(self) -> bool:
        return self.source == UPLOADED


def select_table() -> LoadedTable:
    """Render the source controls, and return the selected table. An expired or rejected upload stops the page."""
    upload: Upload | None = query_state.get_stored_value("table")
    with st.sidebar:
        source = table_list.render_selector()
        help_text = (
            "Text, Excel, Parquet, Stata, SPSS or SAS; or a covariance matrix. It stays in memory, only for you."
        )
        widgets.render_uploader("Upload a table", _load_upload, limits.TABLE_BYTES, help_text)
        table_list.render_remove_button()
    if source != UPLOADED:
        return LoadedTable(
            *computation_cache.compute_cached("Loading", cs.load_dataset, source),
            f"cs.load_dataset({source!r}).data",
            source,
        )
    if upload is None:
        raise cs.CausalSimError(
            f"This address is of an uploaded table. {query_state.EXPIRED_MESSAGE} Upload it, or choose other data."
        )
    try:
        options = _render_reader_options(upload)
        data = computation_cache.compute_cached("Reading the file", upload.read, options)
    except cs.CausalSimError as error:
        text.render_alert(f"{upload.name}: {error}")
        st.button("Return to the table before it", on_click=table_list.remove_table)
        st.stop()
    notes = table_list.inherit_settings(
        list(cast(pd.DataFrame, data.matrix if isinstance(data, cs.Covariance) else data))
    )
    if isinstance(data, cs.Covariance):
        n = _render_sample_size_input(upload.name, int(data.n))
        data_code = code_panel.format_call("cs.read_covariance", upload.name, n, **_get_matrix_options(options))
        return LoadedTable(upload.name, cast(pd.DataFrame, data.matrix), "", None, data_code, source, n, notes)
    data_code = code_panel.format_call("cs.read_table", upload.name, **options)
    return LoadedTable(upload.name, data, "", None, data_code, source, notes=notes)


def _get_matrix_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name != "header"}


def _render_sample_size_input(name: str, stated_size: int) -> int:
    n = widgets.get_number("matrix_rows", 1, _MAX_SAMPLE_SIZE, min(stated_size, _MAX_SAMPLE_SIZE)) or None
    binding = widgets.bind_widget("matrix_rows", n, lambda new: query_state.update_parameters(matrix_rows=new))
    st.sidebar.number_input("Rows behind the matrix (n)", 1, _MAX_SAMPLE_SIZE, n, **binding)
    if n is None:
        text.render_lead(
            f"{name} holds a covariance or correlation matrix. Enter the number of rows behind it, at the side."
        )
        st.stop()
    return n


def _render_reader_options(upload: Upload) -> dict[str, Any]:
    options: dict[str, Any] = {}
    widget_options: dict[str, Any] = {"reset_keys": ("matrix_rows", "data_assumed"), "placeholder": "Detect"}
    with st.sidebar:
        if len(sheets := computation_cache.compute_cached("Listing the sheets", upload.list_sheets)) > 1:
            sheet_options: dict[str, Any] = widget_options | {"placeholder": "The first with a table", "private": True}
            options["sheet"] = widgets.select_one(st.selectbox, "Sheet", "sheet", sheets, None, **sheet_options)
        with widgets.render_expander("If it is misread", "misread"):
            options["decimal"] = widgets.select_one(
                st.selectbox, "Decimal mark", "decimal", ".,", None, **widget_options
            )
            header_labels = {True: "Names", False: "Data"}
            options["header"] = widgets.select_one(
                st.selectbox,
                "The first row holds",
                "header",
                header_labels,
                None,
                format_option=header_labels.__getitem__,
                **widget_options,
            )
    return {name: value for name, value in options.items() if value is not None}


def _load_upload(file: UploadedFile) -> None:
    with state.report_errors("The table in use is unchanged."):
        query_state.store_value("table", Upload(file.name, file.getvalue()))
        table_list.start_table(UPLOADED)
