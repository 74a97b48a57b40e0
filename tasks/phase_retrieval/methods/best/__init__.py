"""`best`: annealing with a learned denoiser, from thumbnails to the whole image."""
