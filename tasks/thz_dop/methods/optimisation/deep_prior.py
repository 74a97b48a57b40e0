"""`method=dop`: u = sigmoid(network(scan)), and the network's weights are optimised, full batch.

The network is any module from (1, 2·NZ, NX, NY) to (1, 5, NX, NY). It may have two more methods:

- `from_components(x)` gives the same output from the input's `Components`, and computes in their precision.
- `start_at_zero()` makes its output zero, for a fit that begins at given maps.
"""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from thz_dop.methods.optimisation.estimator import WEIGHT_DECAY, Estimator, network_input
from thz_dop.methods.optimisation.unit_maps import from_maps
from thz_dop.networks.components import Components, principal_components
from thz_dop.problem.answers import WrongAnswer
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Maps

Precision = Literal["auto", "float32"]

SMALLEST_SIDE = 17  # a U-net's four halvings must leave two pixels, to reflect and to pool
# bfloat16's rounding adds about 1.5e-6 to the loss, so below this a fit goes on in float32.
PRECISE_BELOW = 1.5e-4


def network_dtype(precision: Precision, device: torch.device, pixels: int) -> torch.dtype:
    """bfloat16 only where it pays: on hardware that computes in it, for a scan that outweighs the casts."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu._is_avx512_bf16_supported())  # torch 2.9 has no public way to ask
    return torch.bfloat16 if native and precision == "auto" and pixels > 48**2 else torch.float32


def padded_input(problem: Problem) -> Tensor:
    """What every network reads: (1, 2·NZ, NX, NY), with a side under 17 pixels padded to that."""
    x = network_input(problem).flatten(0, 1)[None]
    rows, columns = (max(0, SMALLEST_SIDE - side) for side in x.shape[2:])
    if rows or columns:
        x = nn.functional.pad(x, (0, columns, 0, rows), mode="replicate")
    if (x == x[..., :1, :1]).all():  # nothing for batch norms to normalise: read noise instead
        return torch.randn(x.shape, generator=torch.Generator().manual_seed(problem.seed))
    return x


class DeepPrior(Estimator):
    """With a `start`, the network gives a correction to the logits of those maps, which begins at zero."""

    offset: Tensor | None

    def __init__(
        self,
        problem: Problem,
        network: nn.Module,
        start: Maps | None = None,
        weight_decay: float = WEIGHT_DECAY,
        precision: Precision = "auto",
        name: str = "",
    ) -> None:
        """`name` is what an error calls the network."""
        super().__init__(problem, weight_decay)
        self.who = f"the network {name or type(network).__name__}"
        if not isinstance(network, nn.Module):
            raise WrongAnswer(f"{self.who} must be a torch.nn.Module, got a {type(network).__name__}")
        if not any(weight.requires_grad for weight in network.parameters()):
            raise WrongAnswer(f"{self.who} must have weights to optimise, and has none")
        self.network: Any = network.to(self.device).train()
        x = padded_input(problem)
        self.output_shape = (1, 5, *x.shape[2:])
        factored = hasattr(network, "from_components")
        self.input = principal_components(x, self.device) if factored else x.to(self.device)
        self.dtype = network_dtype(precision, self.device, problem.data[0].size)
        self.precise = False  # set once the loss is too small for reduced precision
        self.register_buffer("offset", self.offset_to(from_maps(start, problem)) if start else None)

    @torch.no_grad()
    def offset_to(self, u: Tensor) -> Tensor:
        u[3:] = 0.5 + 0.8 * (u[3:] - 0.5)  # the same phase, clear of the sigmoid's flat ends
        logits = u.logit(eps=0.005).to(self.device)
        if hasattr(self.network, "start_at_zero"):
            self.network.start_at_zero()
            return logits
        return logits - self.logits()

    def forward(self) -> Tensor:
        return torch.sigmoid(self.logits() if self.offset is None else self.offset + self.logits())

    def logits(self) -> Tensor:
        if isinstance(self.input, Components):
            output = self.network.from_components(self.input if self.precise else self.input.to(self.dtype))
        else:
            output = self.network(self.input.clone())  # a first layer may work in place
        if not isinstance(output, Tensor) or not output.is_floating_point():
            got = output.dtype if isinstance(output, Tensor) else f"a {type(output).__name__}"
            raise WrongAnswer(f"{self.who} must return one tensor of real numbers, got {got}")
        if output.shape != self.output_shape:
            raise WrongAnswer(
                f"{self.who} must return out_channels maps of its input's height and width, "
                f"{self.output_shape}; got {tuple(output.shape)}"
            )
        nx, ny = self.shape
        return output.squeeze(0)[:, :nx, :ny].float()

    def note_loss(self, loss: float) -> None:
        self.precise |= loss < PRECISE_BELOW

    def get_extra_state(self) -> bool:
        return self.precise

    def set_extra_state(self, state: bool) -> None:
        self.precise = state
