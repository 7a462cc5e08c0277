"""The darkroom page: a local server over `Denoiser` and `batch`, and the files in static/ that it serves."""
