"""The U-net of Jin et al. (2017), which serves as DNN-1, DNN-2 and prDeep's denoiser."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from phase_retrieval.networks.design import FastNetwork

LEVELS = 5
STRIDE = 2 ** (LEVELS - 1)


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True))


def _blocks(*channels: int) -> nn.Sequential:
    return nn.Sequential(
        *(_normalised(nn.Conv2d(a, b, 3, padding=1, bias=False)) for a, b in pairwise(channels))
    )


class UNet(FastNetwork):
    """Maps (batch, channels, h, w) of any h and w to its first channel plus a learnt correction.

    Five levels from `width` channels, doubling: 34.5 M parameters at width 64, and 2.2 M at 16.
    """

    def __init__(self, in_channels: int, out_channels: int, width: int = 16) -> None:
        super().__init__()
        steps = list(pairwise(width * 2**level for level in range(LEVELS)))
        self.first = _blocks(in_channels, width, width, width)
        self.down = nn.ModuleList(_blocks(a, b, b) for a, b in steps)
        self.up = nn.ModuleList(
            _normalised(nn.ConvTranspose2d(b, a, 3, 2, padding=1, output_padding=1, bias=False))
            for a, b in reversed(steps)
        )
        self.merge = nn.ModuleList(_blocks(b, a, a) for a, b in reversed(steps))
        self.last = nn.Conv2d(width, out_channels, 1)
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)  # training starts from the identity

    def fold(self) -> None:
        """Merge each batch norm into the convolution before it."""
        blocks = [block for block in self.modules() if isinstance(block, nn.Sequential) and len(block) == 3]
        for block in blocks:
            convolution, norm, _ = block
            if isinstance(convolution, nn.Conv2d | nn.ConvTranspose2d) and isinstance(norm, nn.BatchNorm2d):
                block[0] = nn.utils.fuse_conv_bn_eval(convolution, norm, transpose=convolution.transposed)
                block[1] = nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]
        padded = functional.pad(x, (0, -width % STRIDE, 0, -height % STRIDE), mode="replicate")
        features = self.first(padded.to(self.last.weight.dtype, memory_format=torch.channels_last))
        skips = []
        for down in self.down:
            skips.append(features)
            features = down(functional.max_pool2d(features, 2))
        for up, merge in zip(self.up, self.merge, strict=True):
            features = merge(torch.cat([up(features), skips.pop()], 1))
        correction: Tensor = self.last(features)
        return x[:, :1] + correction[..., :height, :width]
