"""The four U-nets as values of `network=`. Their channel counts are the rows of `unet.NETWORKS`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field

from harness import Params, plugin
from thz_dop.files.memory import require_room_to_solve, shapes_of
from thz_dop.networks.initialisation import initialised
from thz_dop.networks.unet import NETWORKS, Architecture, UNet

Channels = Annotated[tuple[Annotated[int, Field(ge=2, le=2048)], ...], Field(min_length=4, max_length=4)]


class Widths(Params):
    channels: Channels | None = Field(None, description="Replaces the network's four channel counts")
    skip: int | None = Field(None, ge=1, le=2048, description="Replaces the network's skip width")


def named(name: str) -> Callable[[int, int, Widths], UNet]:
    def check_memory(
        scan: Path | None, truth: Path | None, size: int, channels: tuple[int, ...] | None, skip: int | None
    ) -> None:
        require_room_to_solve(shapes_of(scan, truth, size), architecture(name, channels, skip).training_bytes)

    @plugin(checks=[check_memory])
    def network(in_channels: int, out_channels: int, params: Widths) -> UNet:
        layers = UNet(in_channels, out_channels, architecture(name, params.channels, params.skip))
        return initialised(layers, torch.initial_seed())  # `dop` has seeded torch with the trial's seed

    network.__name__ = network.__qualname__ = name
    network.__doc__ = "A U-net with the channels {} and a skip width of {}.".format(*NETWORKS[name])
    return network


def architecture(name: str, channels: tuple[int, ...] | None, skip: int | None) -> Architecture:
    return Architecture(channels or NETWORKS[name].channels, skip or NETWORKS[name].skip)


unet = named("unet")
unet_skip = named("unet_skip")
unet_bottleneck = named("unet_bottleneck")
proposed = named("proposed")
