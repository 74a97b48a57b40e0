"""What each method optimises, and how it takes one iteration. The loop that drives them is in fit.py."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from thz_dop.autoencoder import Encoder
from thz_dop.best.solve import Tuning, solve
from thz_dop.loss import Objective
from thz_dop.model import REFERENCE_PEAK, Scan
from thz_dop.moments import components
from thz_dop.unet import NETWORKS, SMALLEST_SIDE, Architecture, UNet
from thz_dop.unit_maps import from_maps, physics_guess

MethodName = Literal["dop", "adamw", "lbfgs", "ppae", "best"]
Init = Literal["physics", "random", "best"]
Precision = Literal["auto", "float32"]

BATCH = 4096
# Optimisers have absolute tolerances, so they see the loss at the scale of the authors' scans.
LOSS_SCALE = REFERENCE_PEAK**2


@dataclass(frozen=True)
class Settings:
    """A method and its hyperparameters."""

    method: MethodName = "dop"
    architecture: Architecture = NETWORKS["proposed"]
    init: Init = "physics"
    lr: float = 0.01
    weight_decay: float = 0.0015
    iterations: int = 1200
    tv: float = 0.0
    precision: Precision = "auto"
    seed: int = 0
    tuning: Tuning = field(default_factory=Tuning)

    @property
    def steps(self) -> int:
        return 0 if self.method == "best" else self.iterations

    @property
    def uses_best(self) -> bool:
        return self.method == "best" or (self.init == "best" and self.method != "ppae")


def network_dtype(precision: Precision, device: torch.device, pixels: int) -> torch.dtype:
    """bfloat16 only where it pays: on hardware that computes in it, for a scan that outweighs the casts."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu._is_avx512_bf16_supported())
    return torch.bfloat16 if native and precision == "auto" and pixels > 48**2 else torch.float32


def initialise(network: nn.Module, seed: int) -> None:
    """Kaiming-uniform weights and zero biases, drawn on the CPU so that every device starts alike."""
    generator = torch.Generator().manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            nn.init.kaiming_uniform_(layer.weight, generator=generator)
            nn.init.zeros_(layer.bias)


def network_input(scan: Scan) -> Tensor:
    """The scan's real and imaginary parts (2, NZ, NX, NY), with a root mean square of 1."""
    parts = torch.view_as_real(torch.from_numpy(scan.scaled())).movedim(-1, 0).contiguous()
    return parts.div_(torch.stack([plane.square().mean() for plane in parts.unbind(1)]).mean().sqrt())


def best_maps(scan: Scan, objective: Objective, settings: Settings) -> Tensor:
    return from_maps(solve(objective, scan.data.shape[1:], settings.tuning), scan)


class Method(nn.Module):
    """Calling a method gives its unit maps u (5, NX, NY). By default an iteration is one AdamW step."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__()
        self.objective = objective
        self.settings = settings
        self.precise = False  # set once the loss is too small for reduced precision

    def optimizer(self, lr: Tensor) -> torch.optim.Optimizer:
        decay = self.settings.weight_decay
        return torch.optim.AdamW(self.parameters(), lr, betas=(0.87, 0.95), weight_decay=decay, fused=True)

    def progress(self, pixel_loss: Tensor) -> Tensor:
        """The data loss that the learning-rate schedule watches."""
        return pixel_loss.mean()

    def update(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        """Take iteration `step`, given the regularised loss of the current maps."""
        optimizer.zero_grad()
        (total * LOSS_SCALE).backward()
        optimizer.step()


class DeepPrior(Method):
    """u = U-net(scan); its weights are optimised, full batch.

    With `init=best`, the U-net gives a correction to the logits of those maps, which starts at zero.
    """

    start: Tensor | None

    def __init__(self, scan: Scan, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self.network = UNet(len(scan.data), settings.architecture)
        initialise(self.network, settings.seed)
        start = None
        if settings.uses_best:
            u = best_maps(scan, objective, settings)
            u[3:] = 0.5 + 0.8 * (u[3:] - 0.5)  # the same phase, clear of the sigmoid's flat ends
            start = u.logit(eps=0.005)
            nn.init.zeros_(self.network.head.weight)
        self.register_buffer("start", start, persistent=False)
        _, self.nx, self.ny = scan.data.shape
        x = network_input(scan).flatten(0, 1)[None]
        if min(self.nx, self.ny) < SMALLEST_SIDE:
            missing = (0, max(0, SMALLEST_SIDE - self.ny), 0, max(0, SMALLEST_SIDE - self.nx))
            x = nn.functional.pad(x, missing, mode="replicate")
        if (x == x[..., :1, :1]).all():  # nothing for batch norms to normalise: read noise instead
            x = torch.randn(x.shape, generator=torch.Generator().manual_seed(settings.seed))
        device = objective.z.device
        self.input = components(x, device, torch.float32)
        self.dtype = network_dtype(settings.precision, device, self.nx * self.ny)

    def forward(self) -> Tensor:
        x = self.input if self.precise else self.input._replace(padded=self.input.padded.to(self.dtype))
        if self.start is not None:
            return torch.sigmoid(self.start + self.network.logits(x)[:, : self.nx, : self.ny])
        u: Tensor = self.network(x)
        return u[:, : self.nx, : self.ny]


class Direct(Method):
    """The maps themselves are optimised, and clamped to [0, 1] after each step."""

    def __init__(self, scan: Scan, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        if settings.method == "best":  # no step follows, and an amplitude may pass max_value between samples
            u = best_maps(scan, objective, settings)
        elif settings.init == "best":
            u = best_maps(scan, objective, settings).clamp(0, 1)
        elif settings.init == "physics":
            u = from_maps(physics_guess(scan), scan).clamp(0, 1)
        else:
            u = torch.rand(5, *scan.data.shape[1:], generator=torch.Generator().manual_seed(settings.seed))
        self.u = nn.Parameter(u)

    def forward(self) -> Tensor:
        return self.u

    def update(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        self.descend(optimizer, total, step)
        self.u.detach().clamp_(0, 1)

    descend = Method.update


class DirectLBFGS(Direct):
    """L-BFGS with a strong Wolfe search. Its decisions are made on the host, so on a GPU it waits."""

    def optimizer(self, lr: Tensor) -> torch.optim.Optimizer:
        return torch.optim.LBFGS(
            [self.u], lr, max_iter=10, max_eval=12, history_size=20, line_search_fn="strong_wolfe"
        )

    def descend(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        def closure() -> float:
            optimizer.zero_grad()
            value = (self.objective.pixel_loss(self.u).mean() + self.objective.penalty(self.u)) * LOSS_SCALE
            value.backward()
            if not value.isfinite():
                raise FloatingPointError
            return value.item()

        try:
            optimizer.step(closure)
        except FloatingPointError:  # the line search can't bracket a non-finite loss: it has diverged
            self.u.detach().fill_(torch.nan)


class PerPixel(Method):
    """u = encoder(profile), pixel by pixel. An iteration is an epoch over 80% of the pixels.

    The other 20% drive the schedule. Total variation ties a batch to its neighbours' latest estimates.
    """

    profiles: Tensor
    held_out: Tensor

    def __init__(self, scan: Scan, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self.network = Encoder(len(scan.data))
        initialise(self.network, settings.seed)
        self.shape = (5, *scan.data.shape[1:])
        profiles = network_input(scan).flatten(2).movedim(-1, 0).contiguous()
        order = np.random.default_rng(settings.seed).permutation(len(profiles))
        self.trained = order[len(order) // 5 :]
        self.register_buffer("profiles", profiles, persistent=False)
        self.register_buffer("held_out", torch.from_numpy(order[: max(1, len(order) // 5)]), persistent=False)

    @torch.no_grad()
    def forward(self) -> Tensor:
        self.network.eval()
        self.latest = torch.cat([self.network(batch) for batch in self.profiles.split(BATCH)], dim=1)
        return self.latest.view(self.shape)

    def progress(self, pixel_loss: Tensor) -> Tensor:
        return pixel_loss.flatten()[self.held_out].mean()

    def update(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        self.network.train()
        order = np.random.default_rng([self.settings.seed, step]).permutation(self.trained)
        for pixels in torch.from_numpy(order).to(self.profiles.device).split(BATCH):
            u = self.network(self.profiles[pixels])
            self.latest = self.latest.detach().index_copy(1, pixels, u)
            # The penalty is a mean over all pixels and the loss over this batch; weigh them alike.
            penalty = self.objective.penalty(self.latest.view(self.shape)) * len(self.profiles) / len(pixels)
            super().update(optimizer, self.objective.pixel_loss(u, pixels).mean() + penalty, step)


METHODS = {"dop": DeepPrior, "adamw": Direct, "lbfgs": DirectLBFGS, "ppae": PerPixel, "best": Direct}
