"""The `phase_retrieval_training` task: one network's training, ranked on validation images."""

import copy
import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from harness import Condition, Context, InputError, Metric, Plugin, task
from phase_retrieval.files.images import Fit
from phase_retrieval.networks.design import Role, check_design
from phase_retrieval.problem.allocator import keep_freed_memory
from phase_retrieval.problem.interface import Diverged, Setup, WrongOutput
from phase_retrieval.problem.sources import scored_files, training_files
from phase_retrieval.training.lessons import dnn1_lesson, dnn2_lesson
from phase_retrieval.training.params import Dnn2Training
from phase_retrieval.training.trainer import Lesson, Trainer


def _inherited(name: str) -> Any:
    return copy.deepcopy(Dnn2Training.model_fields[name])


class NetworkTraining(Dnn2Training):
    """Whatever changes the validation images, or what the network is shown of them, is a condition."""

    role: Annotated[Role, Condition] = Field("dnn1", description="denoiser is prdeep's, and prior is best's")
    size: Annotated[int, Condition] = Field(256, ge=16, le=2048, description="side of the crops")
    fit: Annotated[Fit, Condition] = Field("crop", description="crop at random, or resize the whole picture")
    images: Annotated[Path | None, Condition] = Field(
        None, description="folder that you will score, whose images are left out of training"
    )
    limit: Annotated[int | None, Condition] = Field(None, ge=1, description="how many of them you will score")
    train_images: Annotated[Path | None, Condition] = _inherited("train_images")
    validation: Annotated[float, Condition] = _inherited("validation")
    crops: Annotated[int, Condition] = _inherited("crops")
    train_seed: Annotated[int, Condition] = _inherited("train_seed")
    train_alpha: Annotated[float, Condition] = _inherited("train_alpha")
    train_m: Annotated[int, Condition] = _inherited("train_m")
    train_s: Annotated[int, Condition] = _inherited("train_s")
    train_n: Annotated[int, Condition] = _inherited("train_n")


def unscored(
    train_images: Path | None, images: Path | None, limit: int | None, size: int, fit: Fit
) -> list[Path]:
    return training_files(train_images, scored_files(images, "test", None, None, limit), size, fit)


def check_network(network: Plugin, role: Role, size: int, patch: int) -> None:
    check_design(network, role, {min(patch, size), size})


@task(metrics={"val_psnr": Metric(best="max", unit="dB", tolerance=0.05)}, checks=[check_network, unscored])
def phase_retrieval_training(params: NetworkTraining, ctx: Context) -> dict[str, float]:
    """Train one of phase retrieval's networks, with live curves, and save weights for `phase_retrieval`."""
    keep_freed_memory()
    files = partial(unscored, images=params.images, limit=params.limit, size=params.size, fit=params.fit)
    setup = Setup(params.size, params.fit, files)
    trainer = Trainer(setup, params, ctx, ctx.seed)
    try:
        trainer.teach_live(_lesson(trainer, params))
    except Diverged:
        return setup.metrics | {"val_psnr": math.nan}
    except WrongOutput as error:
        raise InputError(str(error)) from None
    return setup.metrics


def _lesson(trainer: Trainer, params: NetworkTraining) -> Lesson:
    if params.role == "dnn1":
        return dnn1_lesson(trainer, params)
    if params.role == "dnn2":
        _, lesson = dnn2_lesson(trainer, params)
        return lesson
    return trainer.denoising(params.role)
