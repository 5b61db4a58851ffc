"""Partial correlations, conditional independence tests and the delta method."""
