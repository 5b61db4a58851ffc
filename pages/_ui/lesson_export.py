"""Download buttons for lecturers: a draft lesson file, a web page, and worksheets."""

from functools import partial

import streamlit as st

import causalsim as cs
from causalsim.teaching.lesson_drafts import check_draftable
from causalsim.teaching.model_states import choose_hideable_nodes, resolve_hideable_nodes
from pages._ui import files, query_state, text, widgets

# A lesson's picture for each question on the Effects page.
QUESTION_PICTURES = {"recover": "ways", "regression": "scatter", "strength": "sensitivity"}
_MAX_WORKSHEET_SEED = 999_999_999


def render_lesson_button(scenario: cs.Scenario, picture: str) -> None:
    help_text, is_too_large = "A lesson file on this model, to reword and load on the Start page.", False
    try:
        check_draftable(scenario)
    except cs.CausalSimError as error:
        help_text, is_too_large = str(error), True
    draft = partial(cs.draft_lesson, scenario, picture)
    files.render_download_button("Make a lesson from this", draft, "lesson.toml", help=help_text, disabled=is_too_large)


def render_html_button(scenario: cs.Scenario, view: str) -> None:
    """Render the download of `cs.to_html`, and the choice of its hideable nodes."""
    model = scenario.model()
    # A download cannot be stopped, so it gets no more nodes than the default, whose time is bounded.
    default = choose_hideable_nodes(model)
    hideable = default and widgets.select_many(
        st.multiselect,
        "Hideable on a web page",
        "hideable",
        [name for name in model.dag.nodes if name not in model.selected],
        private=query_state.has_private_name(model.dag.nodes),
        max_selections=len(default),
        placeholder=f"Automatic: {text.format_count(len(default), 'node')}",
    )
    hideable = hideable or default
    help_text = "One HTML file that works offline: a click hides a node, and an edge gives its reason."
    is_too_large = False
    try:
        resolve_hideable_nodes(model, hideable)
    except cs.CausalSimError as error:
        help_text, is_too_large = str(error), True
    export = partial(cs.to_html, scenario, hideable=hideable, view=view)
    files.render_download_button("Save as a web page", export, "model.html", help=help_text, disabled=is_too_large)


def render_worksheet_buttons() -> None:
    seed = widgets.get_number("sheet_seed", 0, _MAX_WORKSHEET_SEED, 0)
    binding = widgets.bind_widget("sheet_seed", seed, lambda new: query_state.update_parameters(sheet_seed=new))
    st.number_input("Sheet number", 0, _MAX_WORKSHEET_SEED, seed, help="Each number gives other problems.", **binding)
    has_links = widgets.render_toggle("Link the key to this dashboard", "sheet_links")
    # Read the URL now: download callbacks run outside the script's context.
    build_worksheet = partial(cs.worksheet, seed=seed, address=st.context.url if has_links else None)
    files.render_download_button("The worksheet", lambda: build_worksheet().sheet(), f"worksheet-{seed}.html")
    files.render_download_button("Its answer key", lambda: build_worksheet().key(), f"worksheet-{seed}-key.html")
    st.caption("Open each in a browser to print it.")
