"""Fourier phase retrieval after Işıl, Oktem and Koç, "Deep iterative reconstruction for phase retrieval"."""
