"""The theory of Sun et al. (2025): spectra, ensembles, coverage, equivalent systems and treks."""
