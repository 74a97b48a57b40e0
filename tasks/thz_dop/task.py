"""The `thz_dop` task: its parameters, checks, metrics and outputs."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, model_validator

from harness import Context, Metric, Params, task
from thz_dop import pictures
from thz_dop.best.solve import Tuning
from thz_dop.files import read_maps, read_scan, scan_shape, write_maps
from thz_dop.fit import Estimate, Fit
from thz_dop.loss import Objective
from thz_dop.memory import require_memory
from thz_dop.methods import Init, MethodName, Precision, Settings
from thz_dop.model import Maps, Sampling, Scan, rmse
from thz_dop.noise import add_noise, simulate
from thz_dop.scenes import true_maps
from thz_dop.unet import architecture

CHECKPOINT_SECONDS = 60
Channels = Annotated[tuple[Annotated[int, Field(ge=2, le=2048)], ...], Field(min_length=4, max_length=4)]


class ThzParams(Params):
    scan: Path | None = Field(None, description="A MATLAB v7.3, v7 or .npz scan; replaces scene and size")
    truth: Path | None = Field(None, description="The scan's true maps, laid out as maps.npz, for the RMSEs")
    scene: Literal["usaf", "object", "pcb", "random"] = Field(
        "usaf", description="A synthetic scene with true maps"
    )
    scene_seed: int | None = Field(
        0, ge=0, description="Draws scene=random; null gives each trial seed its own"
    )
    size: int = Field(64, ge=1, description="The scene's side in pixels; the paper's is 446")
    psnr_db: float | None = Field(
        None, ge=-100, description="Add receiver noise at this PSNR; null adds none"
    )
    shot_noise: float = Field(0, ge=0, le=1, description="The fraction of pixels replaced by outliers")
    noise_seed: int = Field(0, ge=0, description="Draws the noise; a trial's seed only draws the start")
    method: MethodName = Field(
        "dop", description="best, or what is optimised: a U-net, the maps or an autoencoder"
    )
    network: Literal["unet", "unet_skip", "unet_bottleneck", "proposed"] = Field(
        "proposed", description="The U-net of method=dop"
    )
    channels: Channels | None = Field(None, description="Replaces the network's four channel counts")
    skip: int | None = Field(None, ge=1, le=2048, description="Replaces the network's skip width")
    init: Init = Field("physics", description="Where adamw and lbfgs start; best starts dop too")
    lr: float = Field(
        default_factory=lambda given: 0.001 if given.get("method") == "ppae" else 0.01,
        gt=0,
        allow_inf_nan=False,
        description="The first learning rate: 0.01, or 0.001 for ppae",
    )
    weight_decay: float = Field(0.0015, ge=0, allow_inf_nan=False, description="AdamW's weight decay")
    iterations: int = Field(1200, ge=0, description="Optimiser steps; epochs for ppae")
    tv: float = Field(
        0, ge=0, allow_inf_nan=False, description="Total variation; 1 gives the paper's weights"
    )
    precision: Precision = Field("auto", description="auto runs the U-net in bfloat16 where that is faster")
    smoothing: float = Field(
        Tuning.smoothing, ge=0.01, le=100, description="best smooths detail under this many noise variances"
    )
    edge_threshold: float = Field(
        Tuning.edge_threshold, ge=0.1, le=100, description="best keeps steps above this many standard errors"
    )
    cohesion: float = Field(
        Tuning.cohesion, ge=0, le=100, description="How far best lets neighbours overrule a doubtful pixel"
    )

    @model_validator(mode="after")
    def truth_needs_a_scan(self) -> Self:
        if self.truth and not self.scan:
            raise ValueError(f"truth describes a file given as scan, got no scan and truth={self.truth}")
        return self


def check_memory(
    scan: Path | None,
    size: int,
    method: MethodName,
    init: Init,
    network: str,
    channels: tuple[int, ...] | None,
    skip: int | None,
) -> None:
    shape = scan_shape(scan) if scan else (len(Sampling().z), size, size)
    settings = Settings(method, architecture(network, channels, skip), init)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    require_memory(shape, settings, device, str(scan or f"size={size}"))


def check_files(scan: Path | None, truth: Path | None) -> None:
    if scan:
        read_files(scan, truth)


def read_files(path: Path, truth: Path | None) -> tuple[Scan, Maps | None]:
    scan = read_scan(path)
    return scan, read_maps(truth, scan.data.shape[1:]) if truth else None


def prepare(params: ThzParams, ctx: Context) -> tuple[Fit, Maps | None]:
    """A fit of the noisy scan, and the true maps, which it never sees."""
    noise = (params.psnr_db, params.shot_noise, params.noise_seed)
    if params.scan:
        scan, truth = read_files(params.scan, params.truth)
        scan = add_noise(scan, *noise)
    else:
        truth = true_maps(
            params.scene, params.size, ctx.seed if params.scene_seed is None else params.scene_seed
        )
        scan = simulate(truth, *noise)
    settings = Settings(
        architecture=architecture(params.network, params.channels, params.skip),
        seed=ctx.seed,
        tuning=Tuning(params.smoothing, params.edge_threshold, params.cohesion),
        **params.model_dump(
            include={"method", "init", "lr", "weight_decay", "iterations", "tv", "precision"}
        ),
    )
    return Fit(scan, settings, ctx.device), truth


def write_outputs(estimate: Estimate, truth: Maps | None, objective: Objective, ctx: Context) -> None:
    write_maps(estimate.maps, ctx.artifact("maps.npz"), ctx.artifact("maps.mat"))
    if math.isfinite(estimate.loss):
        nx, ny = estimate.pixel_loss.shape
        x, y = nx // 2, ny // 2
        measured = objective.profile(x * ny + y)
        ctx.image("maps", pictures.maps_picture(estimate.maps, truth))
        ctx.image("loss_map", pictures.loss_picture(estimate.pixel_loss))
        ctx.image("profile", pictures.profile_picture(measured, estimate.maps, objective.sampling, (x, y)))


@task(
    metrics={
        "loss": Metric(best="min", scale=1e6),
        "rmse_depth": Metric(best="min", unit="samples"),
        "rmse_amplitude": Metric(best="min"),
        "rmse_width": Metric(best="min", unit="1/samples"),
        "rmse_phase": Metric(best="min", unit="rad"),
        "best_loss": Metric(best="min", scale=1e6),
        "regularized_loss": Metric(best="min", scale=1e6),
    },
    checks=[check_memory, check_files],
)
def thz_dop(params: ThzParams, ctx: Context) -> dict[str, float]:
    """Estimate amplitude, depth, width and phase maps from an FMCW THz scan."""
    fit, truth = prepare(params, ctx)
    if saved := ctx.restore():
        fit.load(saved)
    last_saved = ctx.clock()
    for estimate in fit:
        metrics = {"loss": estimate.loss, "regularized_loss": estimate.regularized_loss}
        metrics |= rmse(estimate.maps, truth) if truth else {}
        if ctx.clock() - last_saved >= CHECKPOINT_SECONDS:
            ctx.checkpoint(fit.save())  # before the report, which a resumed fit makes again
            last_saved = ctx.clock()
        ctx.report(estimate.step, **metrics)
    write_outputs(estimate, truth, fit.objective, ctx)
    return metrics | {"best_loss": estimate.best_loss}
