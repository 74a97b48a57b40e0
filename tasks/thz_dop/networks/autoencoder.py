"""The per-pixel autoencoder (Wong et al., GCPR 2019): the encoder; the physical model is its decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LAYERS = ((2, 10, 5, 2), (10, 20, 10, 1), (20, 20, 15, 1), (20, 30, 31, 1))  # in, out, length, groups
SHRINKAGE = sum(length - 1 for _, _, length, _ in LAYERS)


class Encoder(nn.Module):
    """Profiles (B, 2, NZ) → u (5, B), unbounded. A profile too short for the kernels is padded with zeros."""

    def __init__(self, nz: int) -> None:
        super().__init__()
        self.padding = max(0, SHRINKAGE + 2 - nz)
        self.layers = nn.Sequential()
        for inputs, outputs, length, groups in LAYERS:
            # Two-dimensional layers of height 1 can use the channels-last kernels.
            self.layers.append(nn.Conv2d(inputs, outputs, (1, length), groups=groups))
            self.layers.extend([nn.BatchNorm2d(outputs), nn.LeakyReLU(inplace=True)])
        self.linear = nn.Linear(LAYERS[-1][1] * (nz + self.padding - SHRINKAGE), 5)

    def forward(self, profiles: Tensor) -> Tensor:
        x = F.pad(profiles, (0, self.padding))[:, :, None].contiguous(memory_format=torch.channels_last)
        features = self.layers(x).movedim(1, -1).flatten(1)
        # Start in mid-range, with small steps. Otherwise the first updates throw the depth out of the scan,
        # where the loss has no gradient to bring it back.
        outputs = 0.5 + self.linear(features) / self.linear.in_features**0.5
        width, depth, amplitude, cos, sin = F.leaky_relu(outputs).T
        return torch.stack([width, depth, amplitude.abs(), cos, sin])
