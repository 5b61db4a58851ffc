"""Text output as escaped HTML. It may contain user-supplied names, so it never passes through Markdown."""

import re
import string
from collections.abc import Mapping, Sequence
from html import escape
from typing import Literal

import streamlit as st

from causalsim.stats.number_format import format_count as format_count
from causalsim.stats.number_format import format_number as format_number
from causalsim.stats.number_format import format_p_value as format_p_value


def render_lead(sentence: str) -> None:
    """Render the lead sentence, which says what the page's figure shows."""
    st.html(f'<p class="cs-lead">{escape(sentence)}</p>')


def render_paragraph(sentence: str) -> None:
    st.html(f'<p class="cs-text">{escape(sentence)}</p>')


def render_intro(lines: Sequence[str]) -> None:
    st.html(f'<p class="cs-intro"><b>{escape(lines[0])}</b><br>{"<br>".join(map(escape, lines[1:]))}</p>')


def render_heading(title: str) -> None:
    st.html(f'<h3 class="cs-heading">{escape(title)}</h3>')


def render_definitions(definitions: Mapping[str, str]) -> None:
    items = (f"<span><b>{escape(term)}:</b> {escape(meaning)}</span>" for term, meaning in definitions.items())
    if definitions:
        st.html(f'<p class="cs-text cs-term">{" ".join(items)}</p>')


def render_list(sentences: Sequence[str]) -> None:
    """Render notes that inform and need no action, as a compact list."""
    if sentences:
        st.html(f'<ul class="cs-list">{"".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)}</ul>')


def render_outcome(sentence: str, verdict: Literal["right", "wrong", ""] = "") -> None:
    st.html(f'<p class="cs-outcome cs-{verdict or "plain"}" role="status">{escape(sentence)}</p>')


def escape_markdown(label: str) -> str:
    """Escape `label` for a widget's Markdown. Word joiners break links and emoji codes, which survive escaping."""
    joined = re.sub(r"(?=[.:@]\S)", "\u2060", " ".join(label.split()))
    return re.sub(f"[{re.escape(string.punctuation)}]", lambda match: "\\" + match[0], joined)


def render_alert(sentence: str) -> None:
    st.html(f'<p class="cs-problem" role="alert">{escape(sentence)}</p>')


def render_table(
    rows: Sequence[Mapping[str, object]], row_classes: Sequence[str] = (), *, scroll: bool = False
) -> None:
    """Render an HTML table, which redraws far faster than `st.dataframe`. `row_classes` has each row's CSS class."""
    head = "".join(f"<th>{escape(name)}</th>" for name in (rows[0] if rows else ()))
    body = "".join(
        f'<tr class="{row_class}">{"".join(f"<td>{escape(str(cell))}</td>" for cell in row.values())}</tr>'
        for row, row_class in zip(rows, row_classes or [""] * len(rows), strict=True)
    )
    st.html(f'<div class="cs-table{" cs-scroll" * scroll}" tabindex="0"><table><tr>{head}</tr>{body}</table></div>')


def format_duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
