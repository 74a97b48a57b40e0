"""Stage 1: the best of m short HIO runs from random starts, continued for n iterations."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.pipeline.hio import hio
from phase_retrieval.problem.fourier import Magnitudes

# Pixels iterated together: a CPU wants them to stay in cache, and a GPU wants many.
CPU_BATCH_PIXELS = 256**2
GPU_BATCH_PIXELS = 64 * 256**2


@dataclass(frozen=True)
class Schedule:
    """m starts of s iterations, then n more on the best one, all with feedback β."""

    m: int = 50
    s: int = 50
    n: int = 1000
    beta: float = 0.9


def initialise(
    y: Tensor, support: tuple[int, int], schedule: Schedule, seed: int, device: torch.device
) -> Tensor:
    """Reconstruct a `support`-shaped image, on the CPU, from (H, W) magnitudes.

    Starts are drawn in order from one NumPy stream, so they depend neither on the device nor on m.
    """
    magnitudes = Magnitudes(y.to(device))
    rng = np.random.default_rng(seed)
    pixels = CPU_BATCH_PIXELS if device.type == "cpu" else GPU_BATCH_PIXELS
    batch = max(1, pixels // (support[0] * support[1]))
    best = torch.empty(0, *support, device=device)
    lowest = torch.empty(0, device=device)
    for done in range(0, schedule.m, batch):
        starts = rng.random((min(batch, schedule.m - done), *support), dtype=np.float32)
        images = hio(magnitudes, torch.from_numpy(starts).to(device), schedule.s, schedule.beta)
        residuals = torch.cat([lowest, magnitudes.residual(images)])
        winner = residuals.argmin(0, keepdim=True)
        best, lowest = torch.cat([best, images])[winner], residuals[winner]
    return hio(magnitudes, best, schedule.n, schedule.beta)[0].cpu()
