"""Every option of every selector gives a figure, or a specific reason for none."""

from collections import deque

import pytest

import causalsim as cs
from app import PAGE_TITLES
from causalsim.experiments import shared_pool
from pages._ui import query_state, store, widgets
from tests.dashboard.driver import (
    SMALL,
    get_page_text,
    has_figure,
    has_no_figure_reason,
    open_page,
    run_page,
    select_by_labels,
    wait_for_sweep,
)

SELECTOR_TYPES = ("selectbox", "select_slider", "radio", "button_group", "multiselect")
SMALL_SETTINGS = {"repeats": "5", "n_values": "1000", "draws": "200"}
FEW_COLUMNS = {"columns": list(cs.load_dataset("breast_cancer").data.columns[:4])}
# The PAG of SMALL has no tails or bidirected edges, so some of a sweep's outcomes would be undefined.
SWEEP_SCENARIO = cs.Scenario(hidden=2, confounders=3, n=500)


def record_selectors(monkeypatch):
    """Return a dict that each page run fills: by query parameter, the encoded options and the selected ones."""
    selectors = {}

    def patch_widget(name, describe):
        render = getattr(widgets, name)

        def render_and_record(*arguments, **keywords):
            result = render(*arguments, **keywords)
            key, options, selected = describe(result, *arguments)
            selectors[key] = [list(map(query_state.encode_value, values)) for values in (options, selected)]
            return result

        monkeypatch.setattr(widgets, name, render_and_record)

    def describe_tabs(tabs, key, *names):
        return key, names, [name for name, tab in zip(names, tabs, strict=True) if tab.open]

    patch_widget("select_one", lambda value, widget, label, key, options, *_: (key, options, [value]))
    patch_widget("select_many", lambda values, widget, label, key, options, *_: (key, options, values))
    patch_widget("render_toggle", lambda value, label, key, *_: (key, [True, False], [value]))
    patch_widget("render_expander", lambda expander, label, key: (key, [True, False], [expander.open]))
    patch_widget("render_tabs", describe_tabs)
    return selectors


@pytest.mark.parametrize("page", PAGE_TITLES)
def test_every_option_of_every_selector(page, monkeypatch):
    """Select each option once, in the first view that offers it."""
    # One token for all views, so that they share cached results.
    monkeypatch.setattr(store, "get_token", lambda: page)
    # Each view cancels the previous sweep. Letting its batch finish is faster than restarting the worker.
    monkeypatch.setattr(shared_pool, "GRACE_SECONDS", 60)
    selectors, visited = record_selectors(monkeypatch), set()
    pending = deque([({"more": "true", "tools": "true", **SMALL_SETTINGS, **FEW_COLUMNS}, {})])
    while pending:
        view, change = pending.popleft()
        parameters = view | change
        selectors.clear()
        store.USER_DATA.clear(page)  # Otherwise earlier views' saved items would become options.
        test = wait_for_sweep(open_page(page, SWEEP_SCENARIO if page == "sweep" else SMALL, **parameters))
        assert has_figure(test) or has_no_figure_reason(test), (parameters, get_page_text(test))
        assert {key: selectors[key][1] for key in change} == {key: [option] for key, option in change.items()}
        for key, (options, selected) in selectors.items():
            new_options = [option for option in options if (key, option) not in visited]
            visited.update((key, option) for option in new_options)
            pending.extend((parameters, {key: option}) for option in new_options if [option] != selected)
    assert visited


@pytest.mark.parametrize("page", ["model", "effects"])
def test_every_option_of_the_scenarios_own_selectors(page):
    def get_selectors(test):
        return {
            widget.label: widget
            for kind in SELECTOR_TYPES
            for widget in test.get(kind)
            if " field_" in widget.key or page != "model"
        }

    offered = get_selectors(open_page(page, SMALL, more="true"))
    assert offered
    for label, first in offered.items():
        for option in first.options:
            test = open_page(page, SMALL, more="true")
            select_by_labels(get_selectors(test)[label], [getattr(option, "content", option)])
            assert has_figure(run_page(test)), (label, option, get_page_text(test))
