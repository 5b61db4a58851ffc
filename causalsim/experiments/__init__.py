"""Simulation studies over grids of scenarios, repeats and methods, run locally or on a Dask cluster."""
