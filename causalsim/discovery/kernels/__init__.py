"""The numba kernels of the discovery methods. `causalsim.parallel` runs and cancels them."""
