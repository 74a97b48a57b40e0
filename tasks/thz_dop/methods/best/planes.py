"""Edge-preserving smoothing: each pixel is predicted by a plane through the neighbours that resemble it.

It is adaptive weights smoothing of a Gauss-Newton step. Differences are in one
pixel's standard errors, so the noise sets how much is smoothed. The four maps share their weights, so an edge
in any of them protects all.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from thz_dop.methods.best.pulses import TINY, Linearised, wrapped
from thz_dop.methods.best.windows import bands, offsets, window

FEWEST = 16  # a pixel with fewer neighbours like it widens its threshold
STEEP = 1.0  # standard errors per pixel
RIDGE = 0.1  # holds the slope across a thin bar, which its pixels don't determine


class Planes(NamedTuple):
    """theta, its slopes (4, 2, NX, NY), and the neighbours' scatter about them beyond the noise (NX, NY)."""

    theta: Tensor
    slopes: Tensor
    roughness: Tensor


def eliminate(matrix: Tensor, count: int) -> Tensor:
    """Gauss-Jordan in place: [[A, B], [Bᵀ, C]] (F, G, ...) → [[I, A⁻¹B], [0, C − BᵀA⁻¹B]].

    A is count × count and positive definite. With the pixels last, this is far faster than a batched solve.
    """
    for k in range(count):
        row = matrix[k] / matrix[k, k]
        matrix.addcmul_(matrix[:, k, None].clone(), row, value=-1)
        matrix[k] = row
    return matrix


def matrix_product(a: Tensor, b: Tensor) -> Tensor:
    """Of matrices (I, J, ...) and (J, K, ...)."""
    out = a[:, 0, None] * b[0]
    for k in range(1, len(b)):
        out.addcmul_(a[:, k, None], b[k])
    return out


def first_slopes(theta: Tensor, sharpness: Tensor) -> Tensor:
    """(4, 2, NX, NY): the median difference between neighbours in a 5×5 window, where noise can't explain it.

    On a steep ramp no neighbour resembles a pixel until its slope is known.
    """
    slopes = theta.new_zeros(4, 2, *theta.shape[1:])
    for axis in (1, 2):
        steps = theta.diff(dim=axis)
        steps[3] = wrapped(steps[3])
        if steps.numel():
            padded = F.pad(steps, (2, 2, 3, 3) if axis == 1 else (3, 3, 2, 2), mode="replicate")
            near = padded.unfold(1, 6 if axis == 1 else 5, 1).unfold(2, 5 if axis == 1 else 6, 1)
            slopes[:, axis - 1] = near.flatten(3).median(3).values
    return slopes * ((slopes * sharpness[:, None]).abs() > STEEP)


def neighbour_sums(
    theta: Tensor, slopes: Tensor, linear: Linearised, trust: Tensor, radius: int, threshold: float
) -> tuple[Tensor, Tensor]:
    """Weighted sums (7, 7, NX, NY) of the products of 1, Δx, Δy and the four gaps; and the effective count.

    A gap is where a neighbour's own data puts it, less where this pixel's plane does.
    """
    steps = offsets(radius, theta) / radius
    terms = torch.cat([torch.ones_like(steps[:, :1]), steps], 1).T
    pairs = (terms[:, None] * terms).flatten(0, 1)
    nearness = steps.square().sum(1).div(-2 * 0.6**2).exp().view(2 * radius + 1, -1, 1, 1)
    planes = torch.cat([theta[:, None], slopes * radius], 1)
    sums = theta.new_empty(7, 7, *trust.shape)
    count = torch.empty_like(trust)
    for rows, near in bands(window(torch.cat([theta, linear.score, trust[None]]), radius)):
        gap = (terms.T @ planes[:, :, rows].flatten(2)).view(near[:4].shape)
        torch.sub(near[:4], gap, out=gap)
        gap[3] = wrapped(gap[3])
        gap *= linear.sharpness[:, None, None, rows]
        flat = gap.view(4, len(steps), -1)
        distance = matrix_product(flat[None], flat[:, None])[0, 0]
        weight = torch.mul(near[8], nearness, out=torch.empty_like(gap[0])).view_as(distance)
        alike = (weight / (distance + threshold**2)).sum(0)
        scale = (min(FEWEST, 0.15 * len(steps)) / (alike + TINY)).clamp_(min=threshold**2)
        weight *= distance.div_(-scale).clamp_(min=-20).exp_()
        weight[len(steps) // 2] += 1e-6  # an outlier among outliers keeps its plane

        gap += near[4:8]
        weighted = flat * weight
        block = sums[:, :, rows].flatten(2)
        block[:3, :3] = (pairs @ weight).view(3, 3, -1)
        block[3:, :3] = terms @ weighted
        block[:3, 3:] = block[3:, :3].transpose(0, 1)
        for c in range(4):
            block[3 + c, 3 + c :] = block[3 + c :, 3 + c] = (weighted[c] * flat[c:]).sum(1)
        shares = weight.div_(block[0, 0])
        count[rows] = shares.square_().sum(0).reciprocal_().view_as(count[rows])
    return sums, count


def fit_planes(
    theta: Tensor,
    slopes: Tensor,
    linear: Linearised,
    trust: Tensor,
    radius: int,
    threshold: float,
    smoothing: float,
) -> Planes:
    """One round. Along any mix of the maps in which the neighbours scatter about their plane by more than
    `smoothing` times the noise's variance, the pixel follows its own data instead.
    """
    sums, count = neighbour_sums(theta, slopes, linear, trust, radius, threshold)
    sums = sums.double().div_(sums[0, 0])
    sums[1, 1] += RIDGE / count
    sums[2, 2] += RIDGE / count
    eliminate(sums, 3)
    level = sums[0, 3:].float()
    tilt = sums[1:3, 3:].float()
    scatter = sums[3:, 3:] * (1 + 3 / count)
    roughness = (scatter.diagonal().sum(-1) - 4).clamp(min=0).float()

    # gain = S (S + I)⁻¹, whose eigenvalues are then pushed towards 0 or 1 without being found.
    eye = torch.eye(4, device=theta.device)[..., None, None]
    scatter *= (1 + 1e-4 * eye) / (smoothing * (1 + 2 / count.sqrt()))
    augmented = torch.cat([scatter + eye, eye.expand_as(scatter)], 1)
    gain = eye - eliminate(augmented, 4)[:, 4:].float()
    for _ in range(2):
        gain = matrix_product(matrix_product(gain, gain), 3 * eye - 2 * gain)
    step = level + trust * matrix_product(gain, (linear.score - level)[:, None])[:, 0]
    slopes = slopes + (tilt / (radius * linear.sharpness)).transpose(0, 1)
    return Planes(theta + step / linear.sharpness, slopes, roughness)
