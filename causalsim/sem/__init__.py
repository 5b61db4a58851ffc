"""Linear structural equation models on a given graph: identification, maximum likelihood and tests."""
