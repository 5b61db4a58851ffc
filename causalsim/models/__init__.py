"""Structural equation models: random generators, implied covariances and sampling."""
