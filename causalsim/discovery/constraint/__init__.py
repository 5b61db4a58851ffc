"""Constraint-based methods, which test conditional independence: PC, FCI and their variants for measurement error."""
