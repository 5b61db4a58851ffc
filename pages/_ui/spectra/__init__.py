"""The tabs of the Spectra page. Each renders its own sidebar controls."""
