"""Networks as users write them, for test_dop.py."""

import torch
from torch import nn

from harness import Params
from thz_dop.networks.initialisation import initialised
from thz_dop.networks.unet import NETWORKS, UNet


class Wide(Params):
    depth: int = 1


def net(in_channels, out_channels, params: Wide):
    hidden = [nn.Conv2d(8, 8, 3, padding=1) for _ in range(params.depth)]
    first = [nn.ReLU(inplace=True), nn.Conv2d(in_channels, 8, 1), nn.BatchNorm2d(8), nn.Dropout(0.1)]
    return nn.Sequential(*first, *hidden, nn.Conv2d(8, out_channels, 1))


class Spectral(nn.Module):
    """It has complex weights, and a view that only the default memory layout allows."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.mix = nn.Conv2d(in_channels, out_channels, 3, padding=1)
        self.gain = nn.Parameter(torch.ones(out_channels, 1, 1, dtype=torch.complex64))

    def forward(self, x):
        mixed = self.mix(x.view(-1).view_as(x))
        return torch.fft.ifft2(torch.fft.fft2(mixed.view(-1).view_as(mixed)) * self.gain).real


def same(in_channels, out_channels):
    return initialised(UNet(in_channels, out_channels, NETWORKS["unet"]), torch.initial_seed())


def wrapped(in_channels, out_channels):
    return nn.Sequential(same(in_channels, out_channels))


def shrinks(in_channels, out_channels):
    return nn.Conv2d(in_channels, out_channels, 3)


def four(in_channels, out_channels):
    return nn.Conv2d(in_channels, 4, 1)


def pair(in_channels, out_channels):
    return nn.Sequential(nn.Conv2d(in_channels, out_channels, 1), nn.MaxPool2d(1, return_indices=True))


def empty(in_channels, out_channels):
    return nn.Identity()


def forgets(in_channels, out_channels):
    nn.Conv2d(in_channels, out_channels, 1)
