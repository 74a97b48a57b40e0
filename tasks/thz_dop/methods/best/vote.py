"""The discrete step: a pixel takes a neighbour's pulse where that suits its data and surroundings better."""

import torch
from torch import Tensor

from thz_dop.methods.best.pulses import TINY
from thz_dop.methods.best.windows import bands, window

CENTRE = 4  # of a flattened 3×3 window
ALIKE = 4.0  # the squared distance at which two pulses give each other half their support
DISSENT = 0.1  # the weight of every neighbour's disagreement, against that of the closest ones' support


def vote(
    h: Tensor, theta: Tensor, fitted: Tensor, own_theta: Tensor, own: Tensor, trust: Tensor, cohesion: float
) -> Tensor:
    """The best of ten candidates for theta: those of the 3×3 window, and the pixel's own best fit.

    h and the profiles `fitted` and `own` are (2K, NX, NY). A candidate's merit is its log-likelihood plus
    `cohesion` times the log of its support. A thin bar has support along its length; a lone pixel has none.
    """
    chosen = torch.empty_like(theta)
    for rows, near in bands(window(torch.cat([theta, trust[None], fitted]), 1), cost=8):
        near = near.flatten(1, 2)
        vectors = torch.cat([near[5:], own[:, None, rows], h[:, None, rows]], 1) - fitted[:, None, rows]
        vectors = vectors.flatten(2).permute(2, 1, 0).contiguous()
        gram = (vectors @ vectors.mT).permute(1, 2, 0).contiguous()
        gram = gram.unflatten(2, near.shape[2:])
        norms = gram.diagonal().movedim(-1, 0)
        distance = (norms[:, None] + norms).sub_(gram, alpha=2).clamp_(min=0)[:10]

        voters = near[4].clone()
        voters[CENTRE] = 0
        unlike = distance[:, :9] / ALIKE + 1
        support = ((voters / unlike).sum(1) + TINY).log() - DISSENT * (voters * unlike.log()).sum(1)
        merit = cohesion * support - distance[:, 10] * (trust[rows] - 0.5).clamp(min=0)
        barred = near[4] == 0  # outliers, and what lies past the edge
        barred[CENTRE] = False
        merit[:9].masked_fill_(barred, -torch.inf)
        candidates = torch.cat([near[:4], own_theta[:, None, rows]], 1)
        winner = merit.max(0).indices.expand(4, 1, -1, -1)
        chosen[:, rows] = candidates.gather(1, winner)[:, 0]
    return chosen
