import pytest

import causalsim as cs
from causalsim import editing
from causalsim.theory.equivalence import LinearSystem
from causalsim.theory.twin_comparison import compare_with_twin
from pages._ui import glossary
from tests.dashboard.driver import (
    EXAMPLE,
    find_widget,
    get_chart_spec,
    get_page_text,
    get_trace_values,
    open_page,
    run_page,
)


def count_curves(test):
    return len(get_chart_spec(test)["data"])


def test_without_hidden_nodes_there_is_one_curve_and_a_button_to_add_a_confounder():
    test = open_page("spectra", plain := EXAMPLE.replace(hidden=()), spectra_tab="Your model")
    assert count_curves(test) == 1 and "Ω is diagonal" in get_page_text(test)
    assert get_trace_values(test, 0, 0) == pytest.approx(cs.Spectra(*plain.model().implicit()).partial)
    test = run_page(find_widget(test, "button", "Try a strong confounder").click())
    assert count_curves(test) == 2 and "narrows the spectrum" in get_page_text(test)


def test_two_variables_are_explained_as_a_reversal():
    explicit = cs.explicit_ensemble(2)
    assert compare_with_twin(explicit, explicit.twin()).explanation in get_page_text(open_page("spectra", p="2"))


def test_a_flat_ensemble_still_draws():
    assert get_trace_values(open_page("spectra", causes="0", weight="0"), 0, 1) == pytest.approx([1] * 12)


def test_growth_has_no_slider_for_p():
    test = open_page("spectra", spectra_tab="Protocols", compare="As p grows")
    assert "Variables p" not in [slider.label for slider in test.slider]


STORIES_TAB = "One covariance, many stories"


def test_large_covariances_are_compared_in_standard_units():
    scenario = editing.from_diagram(cs.parse_diagram("dag { U [latent] U -> X U -> Y X -> Y }"))
    for name in ("U", "X", "Y"):
        scenario = editing.set_noise(scenario, name, 1e17)
    original, mixed = (cs.equivalent_system(scenario.model(), kind) for kind in ("same", "mixed"))
    assert original.compute_max_differences(mixed)[1] < 1e-12
    assert original.compute_max_differences(original._replace(omega=1.5 * original.omega))[1] == pytest.approx(0.5)
    page_text = get_page_text(open_page("spectra", scenario, spectra_tab=STORIES_TAB))
    assert "covariances are equal. No Gaussian" in page_text and "rounding" not in page_text


def test_a_relative_difference_beyond_the_tolerance_is_reported(monkeypatch):
    monkeypatch.setattr(LinearSystem, "compute_max_differences", lambda *_: (1.0, 0.25))
    assert "computed ones differ by up to 0.25" in get_page_text(open_page("spectra", spectra_tab=STORIES_TAB))


def test_theorem_numbers_are_not_in_the_labels_but_still_open_from_links():
    test = open_page("spectra", spectra_tab=STORIES_TAB, system="Rotate the hidden part (C.1.2)")
    radio = find_widget(test, "radio", "Transformation")
    assert radio.value == "rotated" and not any(character.isdigit() for character in "".join(radio.options))


@pytest.mark.parametrize("tab", ["Random models", "Your model"])
def test_the_dominant_twin_is_defined(tab):
    test = open_page("spectra", spectra_tab=tab, draws="100")
    assert glossary.DEFINITIONS["Dominant twin"] in get_page_text(test)
