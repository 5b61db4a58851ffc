"""Causal discovery: learning graphs from data. Importing this package loads nothing; its kernels need numba."""
