"""The Model and Effects pages never wait for the compiler: in a fresh process, none of their views imports numba."""

import subprocess
import sys
from pathlib import Path

import pytest

import causalsim as cs
from causalsim import editing
from causalsim.plots.panels import VIEWS
from pages._ui import computation_cache
from tests.dashboard.driver import EXAMPLE, get_page_text, has_figure, open_page

CONFOUNDED = "U [latent] U -> X U -> Y"
# Graphs that need different identification strategies, and the text that shows which one the page used.
EFFECT_GRAPHS = {
    "C -> X -> Y C -> Y": "adjusting for C",
    f"{CONFOUNDED} X -> M -> Y": "the front door",
    f"{CONFOUNDED} Z -> X -> Y": "the instrument Z",
    f"{CONFOUNDED} U -> W U -> Z X -> Y": "the two proxies",
    "U [latent] U -> X U -> B X -> A -> B -> Y X -> Y": "fitting the whole graph",
    f"{CONFOUNDED} X -> Y": "exactly the same observed covariance",
}


def build_scenario(edges):
    return editing.from_diagram(cs.parse_diagram(f"dag {{ X [exposure] Y [outcome] {edges} }}")).replace(n=500)


def build_variants():
    """Return a linear, a nonlinear and a selected scenario, which the pages compute in different ways."""
    linear = EXAMPLE.replace(n=500)
    return linear, linear.replace(mechanism="tanh"), linear.replace(selected=["D2"])


def render_view(page, scenario, **parameters):
    test = open_page(page, scenario, code="true", **parameters)
    assert has_figure(test), (parameters, get_page_text(test))
    assert "numba" not in sys.modules, f"{page} imported numba with {parameters}"
    return get_page_text(test)


def render_model_views():
    for scenario in build_variants():
        for view in VIEWS:
            render_view("model", scenario, view=view, selection=["A1", "D1"])
        for task in ("Build", "Ask", "Edit", "Files"):
            render_view("model", scenario, task=task, more="true")
        render_view("model", scenario, task="Ask", about="Covariance")
        render_view("model", scenario, macro="true")


def render_effects_views():
    for edges, expected in EFFECT_GRAPHS.items():
        page_text = render_view("effects", build_scenario(edges), question="recover")
        assert expected in page_text, page_text
    for scenario in build_variants():
        for question in ("recover", "regression", "strength"):
            render_view("effects", scenario, question=question, error_in="A1")
        render_view("effects", scenario, question="regression", experiment="true")


def disable_compiler():
    """Start no compiler process. With no completion event for any method, waiting for one raises KeyError."""
    computation_cache.start_compiling = dict


@pytest.mark.parametrize("render_views", [render_model_views, render_effects_views])
def test_no_view_imports_numba_or_waits_for_the_compiler(render_views):
    script = f"from tests.dashboard.test_no_compiler import *; disable_compiler(); {render_views.__name__}()"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr[-3000:]
