"""The four U-nets: "skip" encoder-decoders of four levels.

Layers compute in the precision of their input and keep float32 weights.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from thz_dop.networks.components import Components
from thz_dop.networks.variance import InteriorVariance


class Architecture(NamedTuple):
    """The channels of each level, and of every skip branch."""

    channels: tuple[int, ...]
    skip: int

    def training_bytes(self, nz: int, pixels: int) -> int:
        """About how much a fit takes in float32, with room for a fragmented heap."""
        channels, skip = self
        activations = sum((5 * skip + 16 * c) * pixels // 4**level for level, c in enumerate(channels))
        weights = 2 * nz * (skip + 9 * channels[0]) + sum(c * (10 * skip + 36 * c) for c in channels)
        factoring = 80 * nz * min(pixels, 2 * nz)
        return 4 * activations + 20 * weights + factoring


NETWORKS = {
    "unet": Architecture((16, 32, 64, 128), 4),
    "unet_skip": Architecture((16, 32, 64, 128), 160),
    "unet_bottleneck": Architecture((50, 20, 100, 210), 4),
    "proposed": Architecture((50, 20, 100, 210), 160),
}


def batch_norm(channels: int) -> nn.BatchNorm2d:
    """The batch is the whole scan every time, so running statistics would never be used."""
    return nn.BatchNorm2d(channels, track_running_stats=False)


def reflect(x: Tensor) -> Tensor:
    return F.pad(x, (1, 1, 1, 1), mode="reflect")


def convolve(x: Tensor, weight: Tensor, stride: int = 1) -> Tensor:
    """Without a bias: each of these feeds a batch norm, which would subtract it again."""
    return F.conv2d(x, weight.to(x.dtype), stride=stride)


class Block(nn.Module):
    """Convolution with reflection padding, batch norm and SiLU."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride)
        self.norm = batch_norm(outputs)

    def activate(self, convolved: Tensor) -> Tensor:
        return F.silu(self.norm(convolved))

    def forward(self, x: Tensor) -> Tensor:
        padded = x if self.conv.kernel_size == (1, 1) else reflect(x)
        return self.activate(convolve(padded, self.conv.weight, self.conv.stride[0]))


class NonLocal(nn.Module):
    """x + norm(back(Q Kᵀ V / keys)). Without a softmax, Q (Kᵀ V) has linear cost."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv2d(channels, channels // 2, 1) for _ in range(3))
        self.back = nn.Conv2d(channels // 2, channels, 1)
        self.norm = batch_norm(channels)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        full = x.float()
        key, value = (F.max_pool2d(project(full), 2).flatten(2) for project in (self.key, self.value))
        summary = (key @ value.mT / key.shape[-1])[0]
        mixed = self.query(full).movedim(1, -1) @ summary
        update: Tensor = self.norm(self.back(mixed.movedim(-1, 1)))
        return (full + update).to(x.dtype)


class Level(nn.Module):
    """One level and, inside its down branch, all the deeper ones."""

    def __init__(self, inputs: int, architecture: Architecture, level: int = 0) -> None:
        super().__init__()
        channels, skip = architecture
        c = channels[level]
        last = level == len(channels) - 1
        joined = skip + (c if last else channels[level + 1])
        self.skip = Block(inputs, skip, 1)
        self.halve = Block(inputs, c, 3, stride=2)
        self.down = nn.Sequential(
            NonLocal(c) if level >= 2 else nn.Identity(),
            Block(c, c, 3),
            nn.Identity() if last else Level(c, architecture, level + 1),
            nn.Upsample(scale_factor=2),
        )
        self.norm = batch_norm(joined)
        self.join = Block(joined, c, 3)
        self.mix = Block(c, c, 1)

    def descend(self, halved: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Upsampling overshoots an odd side by one, so the centre crop to `shape` starts at 0."""
        down: Tensor = self.down(halved)
        return down[..., : shape[0], : shape[1]]

    def forward(self, x: Tensor) -> Tensor:
        branches = torch.cat([self.skip(x), self.descend(self.halve(x), x.shape[2:])], dim=1)
        out: Tensor = self.mix(self.join(self.norm(branches)))
        return out

    def from_components(self, x: Components) -> Tensor:
        """`forward` for the first level, whose wide, full-size tensors are most of the time and memory.

        The input's variances are known, so the skip branch's norm folds into its weights. The norm of the
        concatenation folds into the next weights, and its shift is lost in the norm after them.
        """
        halving = (self.halve.conv.weight.movedim(1, -1) @ x.basis).movedim(-1, 1)
        halved = self.halve.activate(convolve(x.padded, halving, 2))
        down = reflect(self.descend(halved, x.shape))
        skips = self.skip_strips(x)

        variances = [InteriorVariance.apply(*strips) for strips in (skips, [down])]  # type: ignore[no-untyped-call]
        gain = self.norm.weight * torch.rsqrt(torch.cat(variances) + self.norm.eps)
        joining = self.join.conv.weight * gain[:, None, None]
        on_skip, on_down = joining.tensor_split([self.skip.conv.out_channels], dim=1)
        joined = torch.cat([convolve(skip, on_skip) for skip in skips], dim=2)
        joined.add_(convolve(down, on_down))
        out: Tensor = self.mix(self.join.activate(joined))
        return out

    def skip_strips(self, x: Components) -> list[Tensor]:
        """The skip branch, in bands of rows that keep their borders."""
        norm, dtype = self.skip.norm, x.padded.dtype
        weight = self.skip.conv.weight.flatten(1) @ x.basis
        gain = norm.weight * torch.rsqrt(weight.square() @ x.variance + norm.eps)
        kernel = (weight * gain[:, None])[..., None, None].to(dtype)
        bias = norm.bias.to(dtype)
        return [F.silu(F.conv2d(strip, kernel, bias)) for strip in x.strips()]


class UNet(nn.Module):
    """(1, inputs, NX, NY) → (1, outputs, NX, NY), for sides of at least 17 pixels."""

    def __init__(self, inputs: int, outputs: int, architecture: Architecture) -> None:
        super().__init__()
        self.levels = Level(inputs, architecture)
        self.head = nn.Linear(architecture.channels[0], outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.read_out(self.levels(x))

    def from_components(self, x: Components) -> Tensor:
        return self.read_out(self.levels.from_components(x))

    def start_at_zero(self) -> None:
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def read_out(self, features: Tensor) -> Tensor:
        """In float32, since bfloat16 would round a depth to a third of a sample."""
        outputs: Tensor = self.head(features.movedim(1, -1).squeeze(0).float())
        return outputs.movedim(-1, 0).contiguous()[None]
