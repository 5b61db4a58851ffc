"""The Spectra page: how implicit and explicit confounding change the spectrum of the partial correlation matrix."""

from pages._ui import widgets
from pages._ui.spectra import coverage, dominance, equivalence, protocols

VIEWS = {
    "Random models": dominance.render_ensemble,
    "Your model": dominance.render_model,
    "Protocols": protocols.render_protocols,
    "Coverage": coverage.render_coverage,
    "One covariance, many stories": equivalence.render_equivalence,
}

for tab, render_view in zip(widgets.render_tabs("spectra_tab", *VIEWS), VIEWS.values(), strict=True):
    if tab.open:
        with tab:
            render_view()
