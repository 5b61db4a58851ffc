"""Running pages without a browser."""

import base64
import html
import json
import re

import numpy as np
from streamlit import config
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

import causalsim as cs
from causalsim.plots.scene import MISSING
from pages._ui import text
from tests.helpers import wait_until

# The tests' own model, so that the opening example can change.
EXAMPLE = cs.Scenario(seed=17, hidden=2)
# For tests that try very many settings.
SMALL = cs.Scenario(blocks=2, confounders=2, hidden=1, n=500)
# The only reasons for which a page may have no picture.
NO_FIGURE_REASONS = re.compile(
    "needs? at least two observed nodes|Choose a method|Choose at least one method|Give at least one value of"
    "|need at least one hidden and one observed node|Too many variables for Anchored-SP|would change nothing"
    "|Discovery needs at least 2 (usable columns|variables)|Too few rows: [0-9]+ columns need|Cannot take logs of"
    "|No results are open"
)
FAILED_SWEEP = re.compile(
    r"Every run (so far )?failed\. "
    r"(These blocks and macro edges allow at most|No confounder at position|No way was found)"
)


def open_page(name, scenario=EXAMPLE, **parameters):
    config.set_option("client.showErrorDetails", "full")
    test = AppTest.from_string("import app; app.main()", default_timeout=120)
    test.query_params.update({"s": scenario.to_link()} if scenario else {})
    test.query_params.update(parameters)
    # Otherwise each test reads every installed package's metadata, which takes longer than the page.
    test._bidi_component_manager = BidiComponentManager()
    # `switch_page` would need a first run on another page, which uses up the parameters.
    test._page_hash = calc_hash(name)
    return run_page(test)


def run_page(test):
    test = test.run()
    assert not test.exception, (test.exception[0].message, test.exception[0].stack_trace[-2:])
    return test


def get_page_text(test):
    """Return the text of the page's HTML elements."""
    return html.unescape(" ".join(re.sub("<[^>]*>", "", element.proto.body) for element in test.get("html")))


def get_alert_text(test):
    """Return the text of the page's alerts."""
    bodies = (element.proto.body for element in test.get("html"))
    return html.unescape(" ".join(re.sub("<[^>]*>", "", body) for body in bodies if "cs-problem" in body))


def has_figure(test):
    graphs = [element for element in test.get("bidi_component") if element.proto.component_name == "causalsim_graphs"]
    return bool(graphs or test.get("plotly_chart"))


def has_no_figure_reason(test):
    return bool(NO_FIGURE_REASONS.search(get_alert_text(test)) or FAILED_SWEEP.search(get_page_text(test)))


def find_widget(test, kind, label):
    return next(widget for widget in getattr(test, kind) if widget.label.startswith(label))


def upload_file(test, label, name, content):
    find_widget(test, "file_uploader", label).set_value((name, content.encode(), "text/plain"))
    return run_page(test)


def click_button(test, label):
    find_widget(test, "button", text.escape_markdown(label)).click()
    return run_page(test)


def run_script(test):
    """Run the page's "Show the code" script, and return its variables."""
    variables = {}
    exec(test.code[0].value, variables)
    return variables


def get_panels(test, figure=1):
    return json.loads(test.get("bidi_component")[figure].proto.json)["panels"]


def get_drawn_edges(test):
    """Return the edges in each panel of the page's graphs."""
    return [sorted(edge["id"] for edge in panel["edges"]) for panel in get_panels(test)]


def get_estimated_edges(test, panel):
    """Return a method's edges in `panel`, without the true edges that are drawn as missing."""
    return sorted(edge["id"] for edge in get_panels(test)[panel]["edges"] if edge["color"] != MISSING.colour)


def get_chart_spec(test, chart=0):
    return json.loads(test.get("plotly_chart")[chart].proto.spec)


def get_trace_values(test, chart, trace, axis="y"):
    values = get_chart_spec(test, chart)["data"][trace][axis]
    return np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"]) if isinstance(values, dict) else values


def select_by_labels(widget, labels):
    """Select options by their labels, as a browser does. AppTest expects the underlying values."""
    state = type(widget._widget_state)(id=widget.id)
    if widget.type in ("selectbox", "radio"):
        state.string_value = labels[0]
    else:
        is_multiple = widget.type == "multiselect" or getattr(widget.proto, "click_mode", 0)
        state.string_array_value.data[:] = labels if is_multiple else labels[:1]
    widget.__class__ = type("Picked", (type(widget),), {"_widget_state": state})


def wait_for_sweep(test):
    """Rerun the page until a running sweep has a figure, then cancel the sweep."""
    while not has_figure(test) and "sweep" in test.session_state and (sweep := test.session_state.sweep).job:
        job, done = sweep.job, sweep.completed_count
        wait_until(lambda sweep=sweep, job=job, done=done: job.is_finished or sweep.completed_count > done)
        run_page(test)
    if "sweep" in test.session_state:
        test.session_state.sweep.job = None  # as closing the tab would
    return test
