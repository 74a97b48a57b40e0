"""Shot noise: the chance that a pixel shows the surface, and not a dropout or a false reflector.

A true pixel resembles some pixel near it. How common each kind of outlier is comes from the scan, so nothing
is rejected from a scan that has none.
"""

import math

import torch
from torch import Tensor

from thz_dop.methods.best.pulses import TINY, Pulses
from thz_dop.methods.best.windows import bands, window

RADIUS = 2
ROUGHNESS = (0.0, 0.03, 0.2)  # how far a true pixel may be from that neighbour, in parts of its strength
BRIGHT = 6.0  # the squared strength above which a dropout can be told from noise
DOUBTFUL = 0.3  # below this chance a pixel counts for nothing
RAREST = 0.004  # a kind of outlier that is rarer than this is taken for detail


def surrounded(h: Tensor, fitted: Tensor) -> Tensor:
    """Whether the data of all eight neighbours shows one bright surface, (NX, NY).

    Shot noise is as common there as anywhere, whereas a faint bar or a gap never lies there.
    """
    places = [(x, y) for x in range(3) for y in range(3) if (x, y) != (1, 1)]
    theirs, measured = window(fitted, 1), window(h, 1)
    inside = window(torch.ones_like(h[:1]), 1)[0]
    surface = torch.zeros_like(h)
    for x, y in places:
        surface += theirs[:, x, y]
    surface /= (inside.sum((0, 1)) - 1).clamp(min=1)
    power = surface.square().sum(0)
    clear = power > BRIGHT
    for x, y in places:
        clear &= (measured[:, x, y] * surface).sum(0) >= 0.6 * power * inside[x, y]
    return clear


def usual_likelihood(h: Tensor, fitted: Tensor, floor: Tensor, trust: Tensor) -> Tensor:
    """Each pixel's likelihood as a variant of a trusted neighbour.

    h and the `fitted` profiles are (2K, NX, NY). `floor` is the squared error of a pixel's own fit, which
    leaves four dimensions to differ in.
    """
    usual = torch.empty_like(trust)
    power = fitted.square().sum(0)
    for rows, near in bands(window(torch.cat([fitted, power[None], trust[None]]), RADIUS), cost=4):
        weight = near[-1].clone()
        weight[RADIUS, RADIUS] = 0
        weight /= weight.sum((0, 1)).clamp(min=TINY)
        distance = torch.zeros_like(weight)
        for theirs, mine in zip(near[:-2], h[:, rows], strict=True):
            gap = theirs - mine
            distance.addcmul_(gap, gap)
        distance.sub_(floor[rows]).clamp_(min=0)
        variances = (1.3 + roughness**2 * near[-2] for roughness in ROUGHNESS)
        log_densities = (distance / (-2 * variance) - 2 * variance.log() for variance in variances)
        density = torch.stack([values.clamp_(min=-70).exp_() for values in log_densities])
        brightness = (near[-2] * weight).sum((0, 1))
        weight *= ((near[-2] + 1) / (brightness / 4 + 1)).clamp_(0.25, 1)  # or dropouts vouch for each other
        vouched = (density.mean(0) * weight).flatten(0, 1)
        # Two outliers can be alike by chance, so the best match doesn't count.
        best_match = vouched.max(0, keepdim=True).indices
        usual[rows] = vouched.scatter_(0, best_match, 0).sum(0)
    return usual


def trusted(h: Tensor, pulses: Pulses, fitted: Tensor, own: Tensor, trust: Tensor) -> Tensor:
    """A new `trust` (NX, NY) in [0, 1], from the `fitted` profiles so far and the pixels' `own` best ones."""
    power = h.square().sum(0)
    floor = (h - own).square().sum(0)
    usual = usual_likelihood(h, fitted, floor, trust)
    clear = surrounded(h, fitted)
    dropout = ((floor - power) / 2).clamp(-80, 0).exp()
    # A false reflector is anywhere: a disc of strength and phase, times the depths and widths told apart.
    strength = own.norm(dim=0).flatten()
    most = strength.kthvalue(math.ceil(0.98 * len(strength))).values + 2
    volume = math.pi * most**2 * (1 + 1.3 * most * pulses.span / pulses.padding) * (1 + 0.3 * most)
    kinds = torch.stack([usual, dropout, (math.tau**2 / volume).expand_as(usual)]).flatten(1)
    kinds = kinds / kinds.sum(0)

    shares = torch.full_like(kinds[:, 0], 1 / 3)
    count = clear.sum().clamp(min=1)
    for _ in range(20):  # expectation-maximisation, over the pixels where an outlier would show
        shares = shares * (kinds @ (clear.flatten() / (shares @ kinds + TINY))) / count
    rates = shares[1:] * (shares[1:] > RAREST + 4 / count)
    outlier = rates @ kinds[1:]
    chance = 1 - outlier / (outlier + (1 - rates.sum()) * kinds[0] + TINY)
    return chance.where(chance > DOUBTFUL, 0).view_as(trust)
