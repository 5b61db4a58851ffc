"""Scenarios: their serialization, trials, named quantities, benchmark diagnostics and export bundles."""
