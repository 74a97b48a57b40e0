"""The solver's steps, in order."""

from dataclasses import dataclass

import torch
from torch import Tensor

from thz_dop.methods.best.outliers import trusted
from thz_dop.methods.best.patches import patch_step
from thz_dop.methods.best.planes import first_slopes, fit_planes
from thz_dop.methods.best.search import depth_evidence, joint_fit, own_fit
from thz_dop.methods.best.vote import vote
from thz_dop.methods.best.whitening import whiten
from thz_dop.problem.loss import to_baseband
from thz_dop.problem.model import Maps, Scan

RADII = (2, 3, 4, 5, 7, 7, 9)  # of the rounds' windows
JUDGED = 4  # the rounds that look for outliers
PATCH_ROUNDS = 2
CLEAR = 12.0  # the strength above which a pixel needs no help to find its pulse
FLAT = 0.5  # the roughness at which patches and planes count alike


@dataclass(frozen=True)
class Tuning:
    """The winner of the sweep thz-best-search. All three are relative to the estimated noise."""

    smoothing: float = 3.43
    edge_threshold: float = 2.21
    cohesion: float = 3.74


def as_channels(profiles: Tensor) -> Tensor:
    """(NX, NY, 2, K) → (2K, NX, NY)."""
    return profiles.flatten(2).movedim(-1, 0).contiguous()


@torch.no_grad()
def solve(scan: Scan, tuning: Tuning, device: torch.device | str = "cpu") -> Maps:
    """The maps, from the scan alone."""
    shape = scan.data.shape[1:]
    h, pulses = whiten(to_baseband(scan, device).h, scan.sampling)
    h = h.unflatten(0, shape)
    evidence = depth_evidence(h, pulses)
    free = own_fit(h, pulses, evidence)
    theta = joint_fit(h, pulses, evidence)
    del evidence
    # A faint pixel's global fit is often a peak of the noise, so its own fit is the one near its neighbours'.
    own_theta = free.where(free[0] > CLEAR, pulses.polish(h, theta, steps=2))
    theta = free.where(free[0] > CLEAR, theta)

    data = as_channels(h)
    own = as_channels(pulses.profiles(own_theta))
    closest = as_channels(pulses.profiles(free))
    slopes = first_slopes(theta, pulses.linearise(h, theta).sharpness)
    trust = theta.new_ones(shape)
    for count, radius in enumerate(RADII):
        if count < len(RADII) - 1:
            fitted = as_channels(pulses.profiles(theta))
            if count < JUDGED:
                trust = trusted(data, pulses, fitted, closest, trust)
            theta = vote(data, theta, fitted, own_theta, own, trust, tuning.cohesion)
        theta, slopes, roughness = fit_planes(
            theta, slopes, pulses.linearise(h, theta), trust, radius, tuning.edge_threshold, tuning.smoothing
        )
        theta = pulses.bounded(theta)

    # Where planes fit, they have pooled far more pixels than a group of patches can.
    share = 1 - trust / (1 + (roughness / FLAT).square())
    for _ in range(PATCH_ROUNDS):
        step = patch_step(theta, pulses.linearise(h, theta), trust, tuning.smoothing)
        theta = pulses.bounded(theta + share * step)

    theta[0] /= pulses.shapes(theta[1], theta[2])[0].norm(dim=-1)
    amplitude, depth, width, phase = theta.cpu().double().numpy()
    return Maps(amplitude * scan.max_value, depth + scan.sampling.z.min(), width, phase)
