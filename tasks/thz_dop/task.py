"""The `thz_dop` task: the problem's parameters, checks, metrics and outputs. It imports no method."""

import math
import os
import zlib
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal, Self, cast

from pydantic import Field, model_validator

from harness import Condition, Context, InputError, Metric, Params, Plugin, Slot, task
from thz_dop.files.cases import Case, find_cases
from thz_dop.files.memory import require_room_to_load, shapes_of
from thz_dop.files.scans import write_maps
from thz_dop.problem import pictures
from thz_dop.problem.answers import WrongAnswer
from thz_dop.problem.following import follow
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import REFERENCE_PEAK, Maps
from thz_dop.problem.noise import add_noise, simulate
from thz_dop.problem.progress import CheckpointTimer, MethodContext, Progress, Solving
from thz_dop.problem.scenes import true_maps
from thz_dop.problem.scoring import Scorer

METHODS = Slot(group="thz_dop.methods", arguments=("problem",), default="dop", context=True)


class ThzParams(Params):
    scan: Annotated[Path | None, Condition] = Field(
        None, description="A MATLAB v7.3, v7 or .npz scan, or a folder of them; replaces scene and size"
    )
    truth: Annotated[Path | None, Condition] = Field(
        None, description="True maps for the RMSEs, laid out as maps.npz; a folder for a folder of scans"
    )
    scene: Annotated[Literal["usaf", "object", "pcb", "random"], Condition] = Field(
        "usaf", description="A synthetic scene with true maps"
    )
    scene_seed: Annotated[int | None, Condition] = Field(
        0, ge=0, description="Draws scene=random; null gives each trial seed its own"
    )
    size: Annotated[int, Condition] = Field(
        64, ge=1, description="The scene's side in pixels; the paper's is 446"
    )
    psnr_db: Annotated[float | None, Condition] = Field(
        None, ge=-100, description="Add receiver noise at this PSNR; null adds none"
    )
    shot_noise: Annotated[float, Condition] = Field(
        0, ge=0, le=1, description="The fraction of pixels replaced by outliers"
    )
    noise_seed: Annotated[int, Condition] = Field(
        0, ge=0, description="Draws the noise; a trial's seed only draws the start"
    )
    # The problem's, since it defines regularized_loss; but no condition, since it can be tuned by RMSE.
    tv: float = Field(
        0, ge=0, allow_inf_nan=False, description="Total variation; 1 gives the paper's weights"
    )
    method: Annotated[Plugin, METHODS] = Field(description="What estimates the maps")

    @model_validator(mode="after")
    def truth_needs_a_scan(self) -> Self:
        if self.truth and not self.scan:
            raise ValueError(f"truth describes a file given as scan, got no scan and truth={self.truth}")
        return self


def check_memory(scan: Path | None, truth: Path | None, size: int) -> None:
    require_room_to_load(shapes_of(scan, truth, size))


def check_files(scan: Path | None, truth: Path | None) -> None:
    for case in find_cases(scan, truth) if scan else []:
        case.read()


@task(
    metrics={
        "loss": Metric(best="min", scale=1e6),
        "rmse_depth": Metric(best="min", unit="samples"),
        "rmse_amplitude": Metric(best="min"),
        "rmse_width": Metric(best="min", unit="1/samples"),
        "rmse_phase": Metric(best="min", unit="rad"),
        "best_loss": Metric(best="min", scale=1e6),
        "regularized_loss": Metric(best="min", scale=1e6),
        "time_per_scan_s": Metric(best="min", unit="s"),
    },
    checks=[check_memory, check_files],
)
def thz_dop(params: ThzParams, ctx: Context) -> dict[str, float]:
    """Estimate amplitude, depth, width and phase maps from an FMCW THz scan."""
    progress = Progress.restore(ctx)
    if not params.scan:
        return solve(None, params, progress, ctx)
    cases = find_cases(params.scan, params.truth)
    if not params.scan.is_dir():
        return solve(cases[0], params, progress, ctx)

    timer = CheckpointTimer(ctx.clock)
    for case in cases[len(progress.done) :]:
        progress.finish_scan(solve(case, params, progress, ctx))
        ctx.report(len(progress.done), **means(progress.done))
        if timer.is_due():
            progress.checkpoint(ctx)
    rows = [{"scan": case.name, **scores} for case, scores in zip(cases, progress.done, strict=True)]
    ctx.table("per_scan", rows)
    return means(progress.done)


def means(rows: list[dict[str, float]]) -> dict[str, float]:
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


def solve(case: Case | None, params: ThzParams, progress: Progress, trial: Context) -> dict[str, float]:
    """Run the method on one scan, or on the synthetic scene, and write what it found."""
    ctx = trial.within(case.name) if case and case.name else trial
    problem, scorer = pose(case, params, ctx)
    solving = progress.saved or Solving(began=ctx.clock())
    own = cast(Context, MethodContext(trial, ctx, progress, solving))
    try:
        answer = params.method(problem, ctx=own)
        del problem  # an iterative method that has its own copy of the scan then runs without this one
        maps, scores = follow(answer, f"the method {params.method.name}", scorer, solving, ctx)
    except WrongAnswer as error:
        raise InputError(str(error)) from None
    write_maps(maps, ctx.artifact("maps.npz"), ctx.artifact("maps.mat"))
    if math.isfinite(scores["loss"]):
        draw(maps, scorer, ctx)
    return scores


def pose(case: Case | None, params: ThzParams, ctx: Context) -> tuple[Problem, Scorer]:
    """The noisy scan for the method, and the scorer, which alone has the truth."""
    if case:
        scan, truth = case.read()
        peak = scan.max_value
        # Each scan of a folder has noise of its own, whatever else the folder holds.
        stream = [zlib.crc32(os.fsencode(case.name))] if case.name else []
        scan = add_noise(scan, params.psnr_db, params.shot_noise, [params.noise_seed, *stream])
    else:
        scene_seed = ctx.seed if params.scene_seed is None else params.scene_seed
        truth = true_maps(params.scene, params.size, scene_seed)
        peak = REFERENCE_PEAK
        scan = simulate(truth, params.psnr_db, params.shot_noise, params.noise_seed)
    problem = Problem.of(scan, tv=params.tv, seed=ctx.seed, device=ctx.device)
    return problem, Scorer(problem, peak, truth)


def draw(maps: Maps, scorer: Scorer, ctx: Context) -> None:
    x, y = (side // 2 for side in scorer.shape)
    ctx.image("maps", pictures.maps_picture(maps, scorer.truth))
    ctx.image("loss_map", pictures.loss_picture(scorer.loss_map(maps)))
    ctx.image("profile", pictures.profile_picture(scorer.profile(x, y), maps, scorer.sampling, (x, y)))
