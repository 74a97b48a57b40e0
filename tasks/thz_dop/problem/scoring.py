"""A method's scores, from its maps alone."""

import copy
import math

import numpy as np
import torch

from thz_dop.problem.interface import Problem
from thz_dop.problem.loss import ScaledMaps, pixel_loss, to_baseband, total_variation
from thz_dop.problem.model import Complex, Maps, Real, rmse


class Scorer:
    """It keeps its own copy of the scan, and the two things that no method gets: `peak` and `truth`.

    Losses are divided by `peak`², which is the scale of the scan before any noise was added.
    """

    def __init__(self, problem: Problem, peak: float, truth: Maps | None) -> None:
        self.truth = truth
        self.shape = problem.data.shape[1:]
        self.sampling = copy.deepcopy(problem.sampling)
        self._baseband = to_baseband(problem, problem.device)
        self._max_value, self._tv = problem.max_value, problem.tv
        self._ratio = problem.max_value / peak

    def scores(self, maps: Maps) -> dict[str, float]:
        """All of them are NaN where one isn't finite, so the trial has diverged whatever its objective."""
        with np.errstate(all="ignore"):
            scaled = self._scaled(maps)
            loss = pixel_loss(scaled, self._baseband).mean().item() * self._ratio**2
            scores = {"loss": loss, "regularized_loss": loss + self._penalty(scaled)}
            scores |= rmse(maps, self.truth) if self.truth else {}
        return scores if all(map(math.isfinite, scores.values())) else dict.fromkeys(scores, math.nan)

    def loss_map(self, maps: Maps) -> Real:
        """Each pixel's loss, (NX, NY)."""
        losses = pixel_loss(self._scaled(maps), self._baseband).view(self.shape)
        return (losses.cpu().double() * self._ratio**2).numpy()

    def profile(self, x: int, y: int) -> Complex:
        """One pixel of the scan, (NZ,)."""
        real, imag = self._baseband.h[:, x * self.shape[1] + y].cpu().double().numpy()
        profile: Complex = (real + 1j * imag) * self.sampling.carrier.ravel() * self._max_value
        return profile

    def _scaled(self, maps: Maps) -> ScaledMaps:
        depth = maps.depth - self.sampling.z.min()
        stacked = np.stack([maps.amplitude / self._max_value, depth, maps.width, maps.phase])
        return ScaledMaps(*torch.from_numpy(stacked).to(self._baseband.h))

    def _penalty(self, maps: ScaledMaps) -> float:
        if not self._tv:
            return 0.0
        relative_to_peak = maps._replace(amplitude=maps.amplitude * self._ratio)
        return self._tv * self._ratio**2 * total_variation(relative_to_peak).item()
