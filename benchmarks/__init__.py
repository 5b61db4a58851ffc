"""Speed and accuracy beside the peers. Run one as `python -m benchmarks.NAME` with the `bench` extra installed."""
