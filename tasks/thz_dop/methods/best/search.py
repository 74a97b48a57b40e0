"""The global search: every depth and width of a grid, by variable projection.

For a pulse s of norm 1, the best strength and phase leave a log-likelihood of |sᵀh|² / 2, so the whole grid
is one matrix product.
"""

import math

import torch
from torch import Tensor

from thz_dop.methods.best.pulses import Pulses
from thz_dop.problem.loss import CHUNK_SAMPLES

DEPTHS_PER_PADDING = 6
WIDTHS = 12
JUMP = 0.1  # the chance that a neighbour's label is unrelated
FAINT = 4.3  # a strength that noise alone seldom reaches
SWEEPS = 2


def grid(pulses: Pulses) -> tuple[Tensor, Tensor]:
    """The depths (D,) and widths (W,) that are tried."""
    count = math.ceil(pulses.span / pulses.padding * DEPTHS_PER_PADDING) + 1
    depths = torch.linspace(0, pulses.span, count, device=pulses.z.device)
    return depths, torch.linspace(1 / WIDTHS, 1, WIDTHS, device=depths.device) / pulses.padding


def depth_evidence(h: Tensor, pulses: Pulses) -> Tensor:
    """Each depth's log-likelihood at its best width, (..., D)."""
    depths, widths = grid(pulses)
    atoms = pulses.unit(*torch.meshgrid(depths, widths, indexing="xy")).flatten(0, 1).T
    chunk = max(64, 2 * CHUNK_SAMPLES[h.device.type] // atoms.shape[1])
    out = h.new_empty(*h.shape[:-2], len(depths))
    for rows, part in zip(h.flatten(0, -3).split(chunk), out.flatten(0, -2).split(chunk), strict=True):
        real, imag = rows[:, 0] @ atoms, rows[:, 1] @ atoms
        part[:] = real.square_().addcmul_(imag, imag).unflatten(1, (WIDTHS, -1)).amax(1)
    return out.mul_(0.5)


def width_evidence(h: Tensor, pulses: Pulses, label: Tensor) -> Tensor:
    """Each width's log-likelihood at the depth numbered `label`, (..., W)."""
    depths, widths = grid(pulses)
    atoms = (pulses.unit(depths, width.expand_as(depths))[label] for width in widths)
    return torch.stack([(h * s[..., None, :]).sum(-1).square().sum(-1) / 2 for s in atoms], -1)


def messages(belief: Tensor, transition: Tensor) -> Tensor:
    """What the pixels before and after each one, along the first axis, say of its label: (N, M, L)."""
    out = torch.ones_like(belief)
    for order in (range(len(belief)), reversed(range(len(belief)))):
        message = torch.ones_like(belief[0])
        for row in order:
            out[row] *= message
            message = message * belief[row]
            message = message.div_(message.sum(-1, keepdim=True)) @ transition
    return out


def agree(evidence: Tensor) -> Tensor:
    """Labels (NX, NY) from log-likelihoods (NX, NY, L), by belief propagation along rows and columns.

    A neighbour's label is close or, rarely, anything. So neighbours settle what noise leaves open, and can't
    overrule a pixel whose own evidence is clear.
    """
    labels = torch.arange(evidence.shape[-1], device=evidence.device)
    near = (labels - labels[:, None]).abs().clamp(max=30).neg().exp()
    transition = near * ((1 - JUMP) * math.tanh(0.5) * len(labels)) + JUMP
    own = evidence.sub_(evidence.amax(-1, keepdim=True)).clamp_(min=-50).exp_()
    down = across = own.new_ones(())
    for _ in range(SWEEPS):
        down, across = (
            messages(own * across, transition),
            messages((own * down).transpose(0, 1), transition).transpose(0, 1),
        )
    return own.mul_(down).mul_(across).argmax(-1)


def own_fit(h: Tensor, pulses: Pulses, evidence: Tensor) -> Tensor:
    """theta of each pixel's global least-squares fit, given its `depth_evidence`."""
    depths, widths = grid(pulses)
    label = evidence.argmax(-1)
    theta = pulses.project(h, depths[label], widths[width_evidence(h, pulses, label).argmax(-1)])
    return pulses.polish(h, theta, steps=4)


def joint_fit(h: Tensor, pulses: Pulses, evidence: Tensor) -> Tensor:
    """theta at the depth, and then the width, on which an image's pixels agree. It overwrites `evidence`."""
    depths, widths = grid(pulses)
    faint = evidence.amax(-1) < FAINT**2 / 2
    label = agree(evidence.clone())
    # Bright pixels would pull a faint gap between them to their own depth, so faint ones agree again alone.
    label = agree(evidence.mul_(faint[..., None])).where(faint, label)
    return pulses.project(h, depths[label], widths[agree(width_evidence(h, pulses, label))])
