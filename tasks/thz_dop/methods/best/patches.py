"""Curved surfaces and outliers: each 3×3 patch is estimated from the patches nearby that resemble it.

It is non-local Bayes on all four maps at once, in standard errors. Similar
patches give a mean and a covariance, which learn the local shape and how the maps vary together.
"""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from thz_dop.methods.best.pulses import Linearised, phasor, wrapped
from thz_dop.methods.best.windows import offsets

TILE, REACH = 16, 8  # a tile's patches are compared with all that lie within REACH of it
GROUP = 24
RECENTRING = 0.8  # how far a group's mean moves from the estimates so far to their data
WORST_MISFIT = 20.0  # an estimate that adds more than this to its patch's χ² is ignored


def patches_of(maps: Tensor) -> Tensor:
    """(C, NX, NY) → (P, C, 9)."""
    padded = F.pad(maps[None], (1, 1, 1, 1), mode="replicate")
    return F.unfold(padded, 3)[0].T.view(-1, len(maps), 9)


def upright(guide: Tensor) -> Tensor:
    """For each patch of `guide` (NX, NY), the order (P, 1, 9) that flips or transposes it to a standard pose.

    So a surface is matched by its mirror images too, at no cost to the search.
    """
    square = torch.arange(9, device=guide.device).view(3, 3)
    flips = torch.stack([square, square.flip(0), square.flip(1), square.flip(0, 1)])
    orders = torch.cat([flips, flips.mT]).flatten(1)
    x, y = offsets(1, guide).T
    template = x + 0.4 * y + 0.5 * (x * x - y * y) + 0.3 * x * y  # any that has no symmetry
    patches = patches_of((guide - guide.mean())[None])
    likeness = patches[:, 0, orders] @ template
    return orders[likeness.argmax(1), None]


def wiener(gaps: Tensor, mean_score: Tensor, score: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Patches' steps (Q, 36) and weights (Q, 1), from the `gaps` (Q, GROUP, 36) to the similar ones."""
    mean = gaps.mean(1)
    gaps = gaps - mean[:, None]
    covariance = (gaps.mT @ gaps).div_(gaps.shape[1])
    covariance.diagonal(dim1=1, dim2=2).mul_(1 + 1e-4).add_(noise)
    factor = torch.linalg.cholesky_ex(covariance).L
    residual = noise * torch.cholesky_solve((score - mean - mean_score)[..., None], factor)[..., 0]
    misfit = ((residual.square() - score.square()) * noise.amin() / noise).sum(1, keepdim=True)
    # A tight group knows more than a loose one.
    looseness = (factor.diagonal(dim1=1, dim2=2).square() / noise).log().sum(1, keepdim=True)
    step = (score - residual) * torch.sigmoid((WORST_MISFIT - misfit) / 5)
    return step, (-0.3 * looseness).clamp(min=-30).exp()


def patch_step(theta: Tensor, linear: Linearised, trust: Tensor, smoothing: float) -> Tensor:
    """The change to theta. The noise is taken as `smoothing` times its variance, and outliers as missing."""
    strength, depth, _, phase = theta
    nx, ny = depth.shape
    height = linear.sharpness[1].mean() * (depth - depth.mean())
    order = upright(strength - height)

    def posed(maps: Tensor) -> Tensor:
        return patches_of(maps).gather(2, order.expand(-1, len(maps), -1)).flatten(1)

    looks = posed(torch.cat([strength * phasor(phase).movedim(-1, 0), height[None]]))
    values = posed(theta)
    scores = posed(linear.score * trust)
    sharpness = posed(linear.sharpness)
    known = posed(trust[None] + 1e-6)
    steps, weights = torch.empty_like(values), torch.empty_like(values[:, :1])
    pixels = torch.arange(nx * ny, device=theta.device).view(nx, ny)
    for x, y in product(range(0, nx, TILE), range(0, ny, TILE)):
        mine = pixels[x : x + TILE, y : y + TILE].flatten()
        near = pixels[max(0, x - REACH) : x + TILE + REACH, max(0, y - REACH) : y + TILE + REACH].flatten()
        theirs, mask = looks[near], known[mine].repeat(1, 3)
        distance = torch.cat([mask, -2 * mask * looks[mine]], 1) @ torch.cat([theirs.square(), theirs], 1).T
        group = near[distance.topk(min(GROUP, len(near)), largest=False, sorted=False).indices]
        gaps = F.embedding(group, values).sub_(values[mine, None])
        gaps[..., 27:] = wrapped(gaps[..., 27:])
        gaps *= sharpness[mine, None]
        mean_score = RECENTRING * F.embedding(group, scores).mean(1)
        noise = smoothing / known[mine].repeat(1, 4)
        steps[mine], weights[mine] = wiener(gaps, mean_score, scores[mine], noise)

    steps = torch.cat([steps * weights, weights.expand(-1, 9)], 1).view(-1, 5, 9)
    restored = torch.empty_like(steps).scatter_(2, order.expand_as(steps), steps)
    summed = F.fold(restored.flatten(1).T, (nx, ny), 3, padding=1)
    return summed[:4] / summed[4] / linear.sharpness
