"""`method=best`: a global fit of each pixel, regularised as far as the scan's own noise calls for.

Throughout, `h` is the whitened scan (..., 2, K), real and imaginary parts with noise of variance 1, and
`theta` is (4, ...): strength, depth − z_min, width and phase. Strength is the norm of a whitened pulse.
"""
