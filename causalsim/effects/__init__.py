"""Causal effects: identification strategies, estimators, sensitivity analysis and equivalent models."""
