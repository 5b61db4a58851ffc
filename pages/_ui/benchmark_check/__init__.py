"""Parts of the Benchmark check page."""
