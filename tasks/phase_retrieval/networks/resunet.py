"""The Gaussian denoiser inside `best`: a small residual U-net, after Zhang et al. (2021)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from phase_retrieval.networks.design import FastNetwork

STRIDE = 8


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.inner = nn.Conv2d(channels, channels, 3, padding=1)
        self.outer = nn.Conv2d(channels, channels, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.outer(self.inner(x).relu_())
        return change.add_(x)


class ResUNet(FastNetwork):
    """Maps (batch, 2, h, w), a noisy image x and its noise's deviation σ, to x + σ · f(x / σ).

    It is called hundreds of times for each image, so it works on 2×2 blocks of pixels and has only three
    levels, of 1, 4/3 and 2 times `width` channels: 0.6 M parameters at width 48.
    """

    def __init__(self, in_channels: int, out_channels: int, width: int = 48) -> None:
        super().__init__()
        if (in_channels, out_channels) != (2, 1):
            raise ValueError("resunet needs the noise level, so it serves only as the denoiser or the prior")
        steps = list(pairwise([width, width * 4 // 3, 2 * width]))
        self.first = nn.Sequential(nn.Sequential(nn.Conv2d(4, width, 3, padding=1, padding_mode="replicate")))
        self.before = nn.ModuleList(_Residual(a) for a, _ in steps)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in steps)
        self.bottom = nn.Sequential(_Residual(2 * width), _Residual(2 * width))
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in reversed(steps))
        self.after = nn.ModuleList(_Residual(a) for a, _ in reversed(steps))
        self.last = nn.Conv2d(width, 4, 3, padding=1, bias=False)
        nn.init.zeros_(self.last.weight)  # training starts from the identity

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]
        noisy, sigma = x.split(1, 1)
        padded = functional.pad(noisy / sigma, (0, -width % STRIDE, 0, -height % STRIDE), mode="replicate")
        blocks = functional.pixel_unshuffle(padded, 2)
        features = self.first(blocks.to(self.last.weight.dtype, memory_format=torch.channels_last))
        skips = []
        for block, down in zip(self.before, self.down, strict=True):
            skips.append(block(features))
            features = down(skips[-1])
        features = self.bottom(features)
        for up, block in zip(self.up, self.after, strict=True):
            features = block(up(features).add_(skips.pop()))
        change = functional.pixel_shuffle(self.last(features), 2)[..., :height, :width]
        restored: Tensor = noisy + sigma * change
        return restored
