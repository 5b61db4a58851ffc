from playwright.sync_api import expect

import causalsim as cs
from causalsim.theory.twin_comparison import format_eigenvalue_range


def test_the_ensemble_follows_its_sliders_and_the_link(visit):
    visitor = visit("spectra")
    expect(visitor.lead).to_contain_text(f"from {format_eigenvalue_range(cs.explicit_ensemble())} in magnitude")
    before = visitor.lead.inner_text()
    visitor.step_slider("Hidden causes")
    expect(visitor.lead).not_to_have_text(before)
    expect(visitor.lead).to_contain_text(
        f"from {format_eigenvalue_range(cs.explicit_ensemble(hidden_causes=9))} in magnitude"
    )
    expect(visit(visitor.page.url).lead).to_have_text(visitor.lead.inner_text())


def test_the_current_model(visit):
    visitor = visit("spectra")
    visitor.page.get_by_role("tab", name="Your model").click()
    spectrum = cs.Spectra(*visitor.get_scenario().model().implicit())
    expect(visitor.page.get_by_text(f"from {format_eigenvalue_range(spectrum)} in magnitude")).to_be_visible()
    visitor.wait_until_idle().page.get_by_text("The matrices").click()
    expect(visitor.wait_until_idle().page.locator(".heatmaplayer image")).to_have_count(4)
