"""The THz model and U-net, transcribed plainly: the benchmark's baseline and the tests' oracle.

Float32, the default memory layout, stock layers, and the model expanded over z. It imports nothing from
`thz_dop`.
"""

import torch
from torch import Tensor, nn


def profiles(
    amplitude: Tensor, depth: Tensor, width: Tensor, phase: Tensor, z: Tensor, omega: float
) -> Tensor:
    """g(z) = amplitude · sinc(width · (z − depth)) · exp(−i (ω z − phase)), as (2, NZ, NX, NY)."""
    carrier = torch.remainder(omega * z.double(), 2 * torch.pi).to(depth.dtype)[:, None, None]
    envelope = amplitude * torch.sinc(width * (z.to(depth.dtype)[:, None, None] - depth))
    angle = phase - carrier
    return torch.stack([envelope * torch.cos(angle), envelope * torch.sin(angle)])


def loss(u: Tensor, data: Tensor, z: Tensor, omega: float, padding: float, max_value: float) -> Tensor:
    """The mean squared error of the unit maps u (5, NX, NY) against data (2, NZ, NX, NY)."""
    width = u[0] / padding
    depth = z.min().item() + u[1] * (z.max() - z.min()).item()
    amplitude = u[2] * max_value
    phase = torch.atan2(2 * u[4] - 1, 2 * u[3] - 1)
    return nn.functional.mse_loss(profiles(amplitude, depth, width, phase, z, omega), data)


def block(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    padding_mode = "reflect" if size > 1 else "zeros"  # a 1×1 kernel pads nothing, so spare it the copy
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, padding_mode=padding_mode)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class NonLocal(nn.Module):
    def __init__(self, c: int) -> None:
        super().__init__()
        self.query = nn.Conv2d(c, c // 2, 1)
        self.key = nn.Conv2d(c, c // 2, 1)
        self.value = nn.Conv2d(c, c // 2, 1)
        self.back = nn.Conv2d(c // 2, c, 1)
        self.norm = nn.BatchNorm2d(c)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        query = self.query(x).flatten(2).mT
        key = nn.functional.max_pool2d(self.key(x), 2).flatten(2)
        value = nn.functional.max_pool2d(self.value(x), 2).flatten(2).mT
        scores = query @ key / key.shape[-1]
        return x + self.norm(self.back((scores @ value).mT.unflatten(2, x.shape[2:])))


class Scale(nn.Module):
    def __init__(self, inputs: int, channels: tuple[int, ...], skip: int, level: int = 0) -> None:
        super().__init__()
        c, last = channels[level], level == len(channels) - 1
        joined = skip + (c if last else channels[level + 1])
        self.skip = block(inputs, skip, 1)
        self.down = nn.Sequential(
            block(inputs, c, 3, stride=2),
            NonLocal(c) if level >= 2 else nn.Identity(),
            block(c, c, 3),
            nn.Identity() if last else Scale(c, channels, skip, level + 1),
            nn.Upsample(scale_factor=2),
        )
        self.up = nn.Sequential(nn.BatchNorm2d(joined), block(joined, c, 3), block(c, c, 1))

    def forward(self, x: Tensor) -> Tensor:
        skip, down = self.skip(x), self.down(x)
        # Upsampling overshoots an odd side by one, so the centre crop starts at 0.
        return self.up(torch.cat([skip, down[..., : x.shape[2], : x.shape[3]]], dim=1))


def unet(nz: int, channels: tuple[int, ...], skip: int) -> nn.Sequential:
    """(1, 2·NZ, NX, NY) → (1, 5, NX, NY)."""
    network = nn.Sequential(Scale(2 * nz, channels, skip), nn.Conv2d(channels[0], 5, 1), nn.Sigmoid())
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_uniform_(module.weight)
            nn.init.zeros_(module.bias)
    return network
