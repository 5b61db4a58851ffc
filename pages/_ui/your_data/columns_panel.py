"""The Columns tab of the Your data page: how each column was interpreted, and the controls that override that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

import causalsim as cs
from causalsim import limits
from causalsim.data.column_types import describe_levels
from causalsim.data.declarations import VARIABLE_TYPES, parse_declaration
from causalsim.data.encoding import list_analyzed_columns
from causalsim.data.inputs import PreparedData
from causalsim.data.missing_values import describe_unmatched_codes, format_missing_code, parse_missing_codes
from causalsim.data.preparation import prepare_node_columns
from causalsim.data.validation import ColumnError
from pages._ui import code_panel, computation_cache, glossary, query_state, text, widgets
from pages._ui.your_data import table_source

_DETECTED = "as detected"


class PreparedTable(NamedTuple):
    """The prepared `data`, the `notes` on its preparation, and the Python `code` that produces it."""

    data: Any
    notes: list[str]
    code: str


def render_options(table: table_source.LoadedTable) -> dict[str, Any]:
    """Render the sidebar's column controls, and return the arguments of `cs.prepare` that they select."""
    all_columns, widget_options = list(table.data.columns), dict[str, Any](private=table.private)
    with st.sidebar, widgets.render_expander("Columns and transformations", "transforms"):
        columns = widgets.select_many(
            st.multiselect, "Columns", "columns", all_columns, placeholder="All that suit", **widget_options
        )
        candidates, widget_options = columns or all_columns, widget_options | {"placeholder": "None"}
        help_text = "Logs often make positive, skewed measurements closer to linear and Gaussian."
        logs = widgets.select_many(
            st.multiselect, "Take logs of", "logs", candidates, help=help_text, disabled=bool(table.n), **widget_options
        )
        if table.n:
            return {"columns": columns or None}
        help_text = (
            "Replace each value by the normal quantile of its rank. That can straighten a curve, and loses the units."
        )
        scores = widgets.select_many(
            st.multiselect, "Use normal scores for", "scores", candidates, help=help_text, **widget_options
        )
    return _get_prepare_options(table) | {"logs": logs} | ({"normal_scores": scores} if scores else {})


def prepare_table(
    table: table_source.LoadedTable, options: dict[str, Any], node_columns: Mapping[str, str] | None = None
) -> PreparedTable:
    """Prepare the columns in `options`, or only those of a graph's `node_columns`. An error stops the page."""
    try:
        data, notes = computation_cache.compute_cached(
            "Checking the table", _prepare_data, table.data, table.n, options, node_columns
        )
        limits.check_size("columns for the dashboard", len(list_analyzed_columns(data)), limits.DASHBOARD_NODES)
    except cs.CausalSimError as error:
        text.render_alert(f"{table.title}: {error}")
        render_panel(table)
        render_preview(table)
        st.stop()
    options = options if node_columns is None else options | {"columns": list(node_columns.values())}
    return PreparedTable(
        data, [*table.notes, *notes], f"cs.prepare({table.code}, {code_panel.format_keywords(options)}).data"
    )


def render_preview(table: table_source.LoadedTable) -> None:
    rows = table.data.iloc[:30, :50].astype(str).fillna("").to_dict("records")
    # Numbered from 1, as the notes count rows.
    labels = table.data.index if table.n else range(1, len(rows) + 1)
    text.render_table([{"#": label, **row} for label, row in zip(labels, rows, strict=False)], scroll=True)
    row_count, column_count = table.data.shape
    description = (
        f"matrix as read: {column_count} variables"
        if table.n
        else f"table as read: {row_count:,} rows of {column_count} columns"
    )
    text.render_paragraph(f"The start of the {description}. {table.credit}")


def render_panel(table: table_source.LoadedTable) -> None:
    if table.n:
        return text.render_paragraph("A covariance matrix has no missing values. Choose its variables in the sidebar.")
    column_reports, errors = computation_cache.compute_cached(
        "Surveying the columns", _survey_columns, table.data, _get_prepare_options(table)
    )
    by_name = {column.name: column for column in column_reports}
    entered_codes = _get_prepare_options(table).get("gap_codes", {})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = by_name[widgets.select_one(st.selectbox, "Change a column", "column", by_name, private=table.private)]
        # A widget for each column, so that a late change cannot fall on the next one.
        index, codes = column_reports.index(column), entered_codes.get(column.name, column.gap_codes)
        _render_type_controls(table, column, index)
        codes_text = "; ".join(map(format_missing_code, codes))
        binding = widgets.bind_widget(
            f"missing codes {index}", codes_text, lambda entered: _set_codes(table, column.name, entered)
        )
        st.text_input("Missing-value codes", codes_text, placeholder="For example: -99; refused", **binding)
        binding = widgets.bind_widget(
            f"use {index}", column.used, lambda used: _set_used(table, column_reports, column.name, used)
        )
        st.toggle("Use it", column.used, disabled=not column.is_usable, **binding)
    if note := describe_unmatched_codes(column.name, codes, column.gap_codes):
        text.render_alert(note + " A semicolon separates codes here." * any("," in str(code) for code in codes))
    if column.name in errors:
        text.render_alert(errors[column.name])
    text.render_table([_format_column_row(column) for column in column_reports], scroll=True)
    text.render_paragraph("Discovery uses incomplete rows too. An effect uses the rows that have the values it needs.")
    glossary.render_terms("Ordinal", "Nominal")


def _render_type_controls(table: table_source.LoadedTable, column: cs.Column, index: int) -> None:
    entered = _get_entered_types().get(column.name, _DETECTED)
    selected = entered if entered in (_DETECTED, *VARIABLE_TYPES) else "ordinal"
    order_text = entered if selected != entered else "; ".join(column.levels)

    def handle_selection(choice: str) -> None:
        # Words need an order, which starts as the listed one.
        needs_order = choice == "ordinal" and column.type == "nominal" and order_text.count(";") < len(column.levels)
        _set_type(table, column.name, order_text if needs_order else choice)

    choices = [_DETECTED, *VARIABLE_TYPES]
    binding = widgets.bind_widget(f"type {index}", selected, handle_selection)
    st.selectbox("Type", choices, choices.index(selected), width=150, **binding)
    if selected != entered or (column.levels and column.type != "nominal"):
        binding = widgets.bind_widget(f"order {index}", order_text, lambda new: _set_type(table, column.name, new))
        st.text_input("Order, lowest first", order_text, help="Separate the levels by semicolons.", **binding)


def _survey_columns(frame: pd.DataFrame, options: dict[str, Any]) -> tuple[tuple[cs.Column, ...], dict[str, str]]:
    """Survey `frame` without the declared types that do not fit, so that they can be corrected. Return their errors."""
    types, errors = dict(options.get("types", {})), dict[str, str]()
    while True:
        try:
            return cs.survey_columns(frame, **options | {"types": types}), errors
        except ColumnError as error:
            if not error.columns or types.pop(error.columns[0], None) is None:
                raise
            errors[error.columns[0]] = str(error)


def _format_column_row(column: cs.Column) -> dict[str, str]:
    return {
        "Column": column.name,
        "Used": "No" if not column.used else "To adjust" if column.type == "nominal" else "Yes",
        "Type": column.type or "",
        "Holds": describe_levels(column.type, column.levels) if column.used and column.levels else column.reason,
        "Missing-value codes": "; ".join(column.formatted_codes),
        "Missing values": f"{column.gaps:,}",
    }


def _prepare_data(
    frame: pd.DataFrame, n: int | None, options: dict[str, Any], node_columns: Mapping[str, str] | None
) -> PreparedData:
    source = cs.Covariance(frame, n) if n else frame
    if node_columns is None:
        return cs.prepare(source, **options)
    return prepare_node_columns(source, node_columns, **{name: options[name] for name in options.keys() - {"columns"}})


def _get_prepare_options(table: table_source.LoadedTable) -> dict[str, Any]:
    codes = parse_missing_codes(pair for pair in _get_entered_codes() if pair[0] in table.data)
    types = {name: parse_declaration(entered) for name, entered in _get_entered_types().items() if name in table.data}
    entered = {name: value for name, value in (("gap_codes", codes), ("types", types)) if value}
    return {"columns": query_state.get_choices("columns", table.data.columns) or None} | entered


def _get_entered_types() -> dict[str, str]:
    """Return the type or the order that the user entered for each column. No column's name contains a tab."""
    return dict(entry.partition("\t")[::2] for entry in query_state.get_values("types") or ())


def _set_type(table: table_source.LoadedTable, name: str, entered: str) -> None:
    types = _get_entered_types() | {name: entered.strip()}
    entries = [f"{column}\t{value}" for column, value in types.items() if value not in ("", _DETECTED)]
    query_state.set_parameter("types", entries or None, table.private)


def _get_entered_codes() -> list[tuple[str, str]]:
    """Return the (column, missing-value code) pairs that the user entered."""
    return [entry.rpartition(";")[::2] for entry in query_state.get_values("gap_codes") or ()]


def _set_codes(table: table_source.LoadedTable, name: str, entered: str) -> None:
    codes = list(filter(None, map(str.strip, entered.split(";")))) or ["none"]
    pairs = [pair for pair in _get_entered_codes() if pair[0] != name] + [(name, entry) for entry in codes]
    query_state.set_parameter("gap_codes", list(map(";".join, pairs)), table.private)


def _set_used(table: table_source.LoadedTable, column_reports: tuple[cs.Column, ...], name: str, used: bool) -> None:
    names = [column.name for column in column_reports if (used if column.name == name else column.used)]
    query_state.set_parameter("columns", names, table.private)
