import os
import random
import re

import pytest

import causalsim as cs
from app import PAGE_TITLES
from pages._ui import controls
from tests.dashboard.driver import (
    SMALL,
    find_widget,
    get_alert_text,
    get_page_text,
    has_figure,
    has_no_figure_reason,
    open_page,
    run_page,
    select_by_labels,
    wait_for_sweep,
)

TABS = {
    "spectra_tab": ["Random models", "Your model", "Protocols", "Coverage", "One covariance, many stories"],
    "error_tab": ["Edge count", "Hidden causes", "Errors by cause", "Stability", "As n grows", "Download"],
    "check_tab": ["Marginals and scatter", "Sample against exact", "Weights", "Independencies"],
    "ensemble_tab": ["Noise correlation and bounds", "Matrices of the first draw"],
    "data_tab": ["Table", "Columns", "Edge count", "Stability", "Add noise", "Download"],
}


def assert_result_or_reason(test):
    """Assert that the page has a figure, or a specific reason for none."""
    assert has_figure(wait_for_sweep(test)) or has_no_figure_reason(test), get_page_text(test)


@pytest.fixture(autouse=True)
def seeded_rerolls(monkeypatch):
    monkeypatch.setattr(controls.secrets, "randbelow", random.Random(0).randrange)


def test_the_opening_example_shows_each_effect_of_hiding():
    model = open_page("model", None).session_state.model[1]
    created = {edge.kind for edge in cs.to_mag(model.dag, model.hidden).edges if edge.pair not in model.dag.pairs}
    assert created == {"-->", "<->"}
    assert any(model.dag.parents(name) for name in set(model.hidden) & set(model.confounders))


@pytest.mark.parametrize("page", [page for page in PAGE_TITLES if page != "start"])
def test_both_ends_of_every_slider(page):
    test = open_page(page, more="true")
    assert test.slider or test.select_slider
    for label in [slider.label for slider in test.select_slider]:
        for end in (0, -1):
            fresh = open_page(page, SMALL, more="true")
            select_by_labels(slider := find_widget(fresh, "select_slider", label), [slider.options[end]])
            assert_result_or_reason(run_page(fresh))
    for label in [slider.label for slider in test.slider]:
        slider = find_widget(test, "slider", label)
        start = slider.value
        for end in (slider.min, slider.max):
            value = (end, end) if isinstance(start, tuple) else type(start)(end)
            assert_result_or_reason(run_page(find_widget(test, "slider", label).set_value(value)))
        run_page(find_widget(test, "slider", label).set_value(start))


@pytest.mark.parametrize("page", PAGE_TITLES)
@pytest.mark.parametrize(
    "scenario",
    [
        cs.Scenario(blocks=1, block_size=1, confounders=0),
        cs.Scenario(blocks=1, block_size=3, confounders=0, hidden=["A1", "A2", "A3"]),
        cs.Scenario(blocks=3, block_size=[2, 3, 4], micro_density=[0, 0.5, 1], error_variance=[0.1] * 9, n=77),
        cs.Scenario(blocks=3, block_size=20, micro_density=1, weights="wishart", standardize=False, hidden=2),
        cs.Scenario(mechanism="abs", noise="t", hidden=2),
        cs.Scenario(generator="implicit"),
    ],
    ids=["one node", "all hidden", "lists", "unscaled Wishart", "nonlinear", "implicit"],
)
def test_edge_case_models_give_a_result_or_a_message(page, scenario):
    test = open_page(page, scenario, spectra_tab="Your model")
    if page in ("start", "model", "your_data") or (page != "sweep" and len(scenario.model().observed) > 1):
        is_singular = scenario.weights == "wishart" and re.search("collinear|singular|duplicates", get_alert_text(test))
        assert has_figure(test) or is_singular, get_page_text(test)
    else:
        assert_result_or_reason(test)


def test_shrinking_the_model_lowers_the_confounders_and_says_so():
    test = run_page(find_widget(open_page("model"), "slider", "Blocks").set_value(1))
    assert "at most 2 confounders" in get_page_text(test)
    assert find_widget(test, "slider", "Confounders").value == 2


def test_a_reroll_keeps_the_number_of_hidden_confounders():
    model = run_page(find_widget(open_page("model"), "button", "Reroll").click()).session_state.model[1]
    assert set(model.hidden) == set(model.confounders[:2])


def test_a_corrupt_link_gets_a_message():
    assert "The link is damaged" in get_alert_text(open_page("model", s="abc"))


@pytest.mark.parametrize(
    ("page", "parameters"),
    [
        ("model", {"task": "Ask"}),
        ("model", {"task": "Ask", "about": "Covariance"}),
        ("effects", {}),
        ("spectra", {"spectra_tab": "Your model"}),
        ("benchmark_check", {}),
    ],
)
def test_a_nonlinear_model_shows_estimates_and_says_so(page, parameters):
    test = open_page(page, cs.Scenario(mechanism="tanh", hidden=2), **parameters)
    assert has_figure(test) and not get_alert_text(test)
    assert re.search("[Ee]stimated (as|from)|experiment estimates", get_page_text(test))


def change_random_control(test, rng):
    """Set a random control to a random value. Sliders for sizes stay in their lowest quarter, for speed."""
    widget_types = ("slider", "select_slider", "selectbox", "radio", "multiselect", "toggle", "button_group", "button")
    # Whether a sweep shows Run or Stop depends on the machine's speed.
    offered = (
        candidate for kind in widget_types for candidate in test.get(kind) if candidate.label not in ("Run", "Stop")
    )
    widget = rng.choice([candidate for candidate in offered if not candidate.disabled])
    if widget.type == "slider":
        steps = round((widget.max - widget.min) / widget.step) // (4 if widget.max >= 20 else 1)
        bounds = sorted(widget.min + widget.step * rng.randint(0, steps) for _ in range(2))
        widget.set_value(bounds if isinstance(widget.value, tuple) else type(widget.value)(bounds[0]))
    elif widget.type == "toggle":
        widget.set_value(not widget.value)
    elif widget.type == "button":
        widget.click()
    elif widget.options:
        labels = [getattr(option, "content", option) for option in widget.options]
        select_by_labels(widget, rng.sample(labels, min(len(labels), rng.randint(0, 2))) or labels[:1])


@pytest.mark.parametrize("page", PAGE_TITLES)
@pytest.mark.parametrize("seed", range(int(os.environ.get("CAUSALSIM_FUZZ_SEEDS", "1"))))
def test_random_control_settings_give_a_result_or_a_message(page, seed):
    rng = random.Random(f"{page} {seed}")
    test = open_page(page, SMALL, more="true", **{key: rng.choice(names) for key, names in TABS.items()})
    for _ in range(12):
        change_random_control(test, rng)
        assert_result_or_reason(run_page(test))


@pytest.mark.parametrize(
    "scenario", [cs.Scenario(blocks=1, block_size=5000), cs.Scenario(blocks=126), cs.Scenario(n=10**6)]
)
def test_an_oversized_link_is_refused(scenario):
    assert "for the dashboard" in get_alert_text(open_page("model", scenario))
