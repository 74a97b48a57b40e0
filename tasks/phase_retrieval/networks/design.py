"""What a network is: a design, the role that it plays, and its weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from phase_retrieval.problem.interface import WrongOutput

Design = Callable[[int, int], nn.Module]  # from the numbers of input and output channels
Weights = dict[str, Tensor]
Role = Literal["dnn1", "dnn2", "denoiser", "prior"]
INPUTS: dict[Role, int] = {"dnn1": 1, "dnn2": 1, "denoiser": 2, "prior": 2}  # the second is the noise level
FIRST_KERNEL = "first.0.0.weight"


class FastNetwork(nn.Module):
    """A network that is written to run in bfloat16 and channels-last. Any other runs as it was built.

    It is made from (in_channels, out_channels, width), and the length of its FIRST_KERNEL is the width.
    """

    def fold(self) -> None:
        """Simplify for inference, after the weights are loaded."""

    def resized(self, weights: Weights) -> Design | None:
        """The same design at the width of some weights."""
        first = weights.get(FIRST_KERNEL, torch.empty(0))
        return partial(type(self), width=len(first)) if first.ndim == 4 and first.numel() else None


@dataclass(frozen=True)
class Network:
    role: Role
    design: Design
    weights: Weights


def name_of(design: Design) -> str:
    """A plug-in's, or a function's."""
    return str(getattr(design, "name", None) or getattr(design, "__name__", design))


def build(design: Design, role: Role) -> nn.Module:
    module: object = design(INPUTS[role], 1)
    if not isinstance(module, nn.Module):
        raise WrongOutput(
            f"the network {name_of(design)} must return a torch.nn.Module, got a {type(module).__name__}"
        )
    return module


def forward(module: nn.Module, inputs: Tensor, design: Design) -> Tensor:
    """From (batch, channels, h, w) to (batch, 1, h, w). Another shape could broadcast without an error."""
    outputs: object = module(inputs)
    expected = (len(inputs), 1, *inputs.shape[2:])
    if not isinstance(outputs, Tensor) or outputs.shape != expected:
        got = tuple(outputs.shape) if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        raise WrongOutput(
            f"the network {name_of(design)} must keep height and width, and so map {tuple(inputs.shape)} "
            f"to {expected}; got {got}"
        )
    return outputs


@torch.no_grad()
def check_design(design: Design, role: Role, sides: Iterable[int]) -> None:
    """Try a network on squares of these sides, before its pairs are made."""
    module = build(design, role).eval()
    if isinstance(module, FastNetwork):
        return
    for side in sides:
        inputs = torch.ones(1, INPUTS[role], side, side)
        try:
            forward(module, inputs, design)
        except RuntimeError as error:
            shape = tuple(inputs.shape)
            raise ValueError(f"the network {name_of(design)} fails on an input of {shape}: {error}") from None
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise ValueError(f"the network {name_of(design)} must have parameters to train, got none")


def runs_in_bfloat16(module: nn.Module, device: torch.device) -> bool:
    """Only where the hardware computes in it; where it is emulated it is slower than float32."""
    if not isinstance(module, FastNetwork):
        return False
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def place(module: nn.Module, device: torch.device) -> None:
    module.to(device)
    if isinstance(module, FastNetwork):
        module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
