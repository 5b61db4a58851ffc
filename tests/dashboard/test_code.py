"""Each page's script, when run, gives what the page shows."""

import re

import numpy as np
import pytest

import causalsim as cs
from causalsim import editing
from causalsim.plots.panels import VIEWS
from pages._ui.canvas import ASSETS_DIRECTORY
from pages._ui.code_panel import format_constructor
from pages._ui.text import format_number
from tests import reference
from tests.dashboard.driver import (
    get_drawn_edges,
    get_estimated_edges,
    get_page_text,
    get_trace_values,
    open_page,
    run_page,
    run_script,
)

SPECIAL_NAME = '"""; raise SystemExit # <b>\\n{x}'
EDITED = editing.rename_node(cs.Scenario(seed=17, hidden=["A3", "A4"], block_size=(4, 4)), "D3", SPECIAL_NAME)


@pytest.mark.parametrize("view", VIEWS)
def test_model_views_and_explanations(view, capsys):
    test = open_page("model", EDITED, view=view, code="true", selection=["C2", SPECIAL_NAME])
    variables = run_script(test)
    missed = (
        reference.format_edges(cs.to_mag(variables["model"].dag, ["A3", "A4"]))
        if view in ("Algorithm 1", "Naive")
        else []
    )
    assert get_drawn_edges(test)[1] == sorted({*reference.format_edges(variables["graph"]), *missed})
    assert capsys.readouterr().out.splitlines()[-1] in get_page_text(test)


def test_macro_view():
    test = open_page("model", macro="true", code="true")
    assert get_drawn_edges(test)[1] == reference.format_edges(run_script(test)["graph"])


def test_question():
    test = open_page("model", task="Ask", x="B2", y="C1", given="A1", code="true")
    variables = run_script(test)
    assert str(cs.find_open_path(variables["model"].dag, *variables["question"])) in get_page_text(test)
    assert format_number(cs.independence_test(variables["data"], "B2", "C1", "A1").correlation) in get_page_text(test)


def test_effects():
    test = open_page("effects", EDITED.replace(adjusted=["D1"]), code="true")
    variables = run_script(test)
    assert f"of {SPECIAL_NAME} on D2 is {format_number(variables['effect'])}" in get_page_text(test)
    slopes = [slope for trace in (0, 2, 4) for slope in get_trace_values(test, 0, trace, "x")]
    assert slopes == variables["table"].slope.tolist()


def assert_script_prints_lead_numbers(test, capsys):
    """Assert that the script imports only public names, and prints each decimal number of the lead sentence."""
    assert "from causalsim" not in test.code[0].value
    run_script(test)
    values = list(map(float, re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", capsys.readouterr().out)))
    printed = {*map(format_number, values), *(f"{value:.1%}" for value in values)}
    lead = next(element.proto.body for element in test.get("html") if "cs-lead" in element.proto.body)
    numbers = set(re.findall(r"−?\d+\.\d+%?", lead))
    assert numbers and numbers <= printed


CONFOUNDED = editing.from_diagram(
    cs.parse_diagram("dag { X [exposure] Y [outcome] C [adjusted] U [latent] U -> X -> Y -> S; U -> C -> Y }"),
).replace(n=300, error_variance={"X": 0.3})


@pytest.mark.parametrize(
    ("parameters", "changes"),
    [
        ({"question": "recover"}, {}),
        ({"question": "recover"}, {"mechanism": "tanh"}),
        ({"question": "recover"}, {"hidden": ["U", "C"], "adjusted": []}),
        ({"question": "recover"}, {"hidden": ["U", "C"], "adjusted": [], "mechanism": "tanh"}),
        ({"question": "regression"}, {}),
        ({"question": "regression"}, {"selected": ["S"]}),
        ({"question": "regression", "experiment": "true"}, {"mechanism": "tanh"}),
        ({"question": "strength"}, {}),
    ],
)
def test_effects_code_prints_the_lead_numbers(parameters, changes, capsys):
    test = open_page("effects", CONFOUNDED.replace(**changes), code="true", **parameters)
    assert_script_prints_lead_numbers(test, capsys)


@pytest.mark.parametrize(
    ("parameters", "changes"),
    [
        ({}, {}),
        ({"spectra_tab": "Your model"}, {"hidden": ["U", "C"], "adjusted": []}),
        ({"spectra_tab": "Your model"}, {"mechanism": "tanh"}),
        ({"spectra_tab": "Protocols"}, {}),
        ({"spectra_tab": "Protocols", "compare": "As p grows"}, {}),
        ({"spectra_tab": "Protocols", "compare": "Graphs", "graphs": "100"}, {}),
        ({"spectra_tab": "One covariance, many stories"}, {}),
    ],
)
def test_spectra_code_prints_the_lead_numbers(parameters, changes, capsys):
    test = open_page("spectra", CONFOUNDED.replace(**changes), code="true", draws="100", **parameters)
    assert_script_prints_lead_numbers(test, capsys)


def test_spectra():
    test = open_page("spectra", causes="3", code="true")
    assert get_trace_values(test, 0, 3) == pytest.approx(np.median(run_script(test)["dominant"].partial, axis=0))
    test = open_page("spectra", EDITED, spectra_tab="Your model", code="true")
    assert get_trace_values(test, 0, 0) == pytest.approx(run_script(test)["explicit"].partial)


def test_discovery():
    test = open_page("discovery", EDITED.replace(hidden=()), alpha="0.05", code="true")
    variables = run_script(test)
    assert get_trace_values(test, 0, 0).tolist() == variables["fits"]["frugal_pc"].path.edges.tolist()
    assert [reference.format_edges(fit.graph) for fit in variables["fits"].values()] == [
        get_estimated_edges(test, 1),
        get_estimated_edges(test, 2),
    ]


def test_start(capsys):
    test = open_page("start", lesson="m-bias", code="true")
    run_script(run_page(test.toggle[0].set_value(True)))
    printed = capsys.readouterr().out.strip()
    assert printed and printed in get_page_text(test)
    assert str(ASSETS_DIRECTORY) not in test.code[0].value and ".toml" not in test.code[0].value


def test_every_lesson_is_rebuilt_by_its_code():
    for lesson in map(cs.Lesson.load, (ASSETS_DIRECTORY / "lessons").glob("*.toml")):
        assert eval(format_constructor(lesson), {"cs": cs}) == lesson


def test_treks():
    test = open_page("model", task="Ask", about="Covariance", x="A2", y="C1", code="true")
    treks = run_script(test)["treks"]
    assert f"{format_number(treks.covariance)}, is a sum over {treks.total} treks" in get_page_text(test)


@pytest.mark.parametrize(
    ("parameters", "figure"),
    [
        ({"compare": "Spectra"}, lambda found: f"{np.median(found['implicit'].partial[:, -1]):.3g} to"),
        ({"compare": "As p grows"}, lambda found: f"typically {np.median(found['explicit'].noise[:, 0]):.3g} with"),
        (
            {"compare": "Test statistics"},
            lambda found: f"{np.mean(abs(found['implicit'].get_pair_correlations()) < 0.0818):.0%} under",
        ),
        ({"compare": "Graphs"}, lambda found: f"{found['structures'].block_related:.0%} of confounded"),
        ({"spectra_tab": "Coverage"}, lambda found: f"{found['cs'].coverage_share('dominant'):.0%}"),
        (
            {"story": "A sign that gives the model away"},
            lambda found: f"{(found['products'].canonical < 0).mean():.0%} with",
        ),
        (
            {"story": "Other weights, same Σ"},
            lambda found: f"{abs(found['other'].weights - found['model'].weights).max(axis=None):.3g} in",
        ),
    ],
)
def test_theory_views(parameters, figure):
    tab = "Protocols" if "compare" in parameters else "One covariance, many stories"
    test = open_page("spectra", **{"spectra_tab": tab, "draws": "300", "code": "true", **parameters})
    assert figure(run_script(test)) in get_page_text(test)


def test_benchmark_check():
    test = open_page("benchmark_check", EDITED, measured="true", code="true")
    assert all(finding in get_page_text(test) for finding in run_script(test)["health"].table().finding)


def test_your_data():
    test = open_page("your_data", code="true")
    assert [reference.format_edges(fit.graph) for fit in run_script(test)["fits"].values()] == get_drawn_edges(test)


def test_the_experiment_on_the_effects_page():
    test = open_page("effects", experiment="true", code="true")
    variables = run_script(test)
    assert get_trace_values(test, 0, 0).tolist() == variables["data"][variables["outcome"]].head(600).tolist()
