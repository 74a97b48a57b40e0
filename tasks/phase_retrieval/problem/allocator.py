"""Keeping large blocks of memory at hand."""

import torch


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it stops returning smaller ones to the system.

    Otherwise each FFT and convolution gets fresh pages for its output, and a fifth of the time goes on
    faulting them in.
    """
    torch.empty(30 * 2**20, dtype=torch.uint8)
