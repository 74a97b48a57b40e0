"""The `phase_retrieval` task: its conditions, its metrics, and one trial of any method."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from harness import Condition, Context, InputError, Metric, Params, Plugin, Slot, task
from phase_retrieval.files.images import Fit, load_truth
from phase_retrieval.problem import pictures
from phase_retrieval.problem.answers import SCORES, as_numbers
from phase_retrieval.problem.cases import Case, draw_seed, measured_case, simulated_case
from phase_retrieval.problem.interface import Diverged, Setup, WrongOutput
from phase_retrieval.problem.scorecard import Scorecard, scores_of
from phase_retrieval.problem.solving import Solved, context_of, solve
from phase_retrieval.problem.sources import (
    Split,
    image_sources,
    measured_sources,
    scored_files,
    training_files,
)

METHODS = Slot(group="phase_retrieval.methods", arguments=("problem",), default="hio", context=True)
DECIBELS = Metric(best="max", unit="dB", tolerance=0.05)
# Of a method that trains its networks first.
VALIDATION = [f"{role}/val_psnr" for role in ("dnn1", "dnn2", "denoiser", "prior")]
Side = Annotated[int, Field(ge=2)]


class PhaseRetrieval(Params):
    method: Annotated[Plugin, METHODS] = Field(description="how to reconstruct")

    images: Annotated[Path | None, Condition] = Field(
        None, description="folder of true images (default: scikit-image's photographs)"
    )
    split: Annotated[Split, Condition] = Field("test", description="which of scikit-image's photographs")
    size: Annotated[int, Condition] = Field(
        256, ge=16, le=2048, description="side of the square that images are fitted to"
    )
    fit: Annotated[Fit, Condition] = Field("crop", description="take the centre, or resize the whole picture")
    limit: Annotated[int | None, Condition] = Field(
        None, ge=1, description="score this many cases, spread over the groups"
    )
    alpha: Annotated[float, Condition] = Field(3.0, ge=0, le=1e6, description="noise level α")

    measurement: Annotated[Path | None, Condition] = Field(
        None, description="your own magnitudes (.npy or TIFF), or a folder of them, in place of images"
    )
    truths: Annotated[Path | None, Condition] = Field(
        None, description="the measurements' true images, under the same names"
    )
    intensities: Annotated[bool, Condition] = Field(
        False, description="the measurement holds squared magnitudes"
    )
    support: Annotated[tuple[Side, Side] | None, Condition] = Field(
        None, description="[rows,columns] (default: the truth's, or half the measurement)"
    )
    known_alpha: Annotated[float | None, Condition] = Field(
        None, ge=0, allow_inf_nan=False, description="α of the measurement, for best (default: estimated)"
    )

    @model_validator(mode="after")
    def _one_source_of_cases(self) -> Self:
        if self.images and self.measurement:
            raise ValueError("give images or measurement, got both; a measurement's true images are truths=")
        described = self.truths or self.intensities or self.support or self.known_alpha is not None
        if described and not self.measurement:
            raise ValueError(
                "truths, intensities, support and known_alpha describe a measurement, got no measurement"
            )
        if self.split == "train" and (self.images or self.measurement):
            raise ValueError(
                "split=train selects the bundled training photographs, got files of your own as well. To "
                "tune on your own, give one folder in params and the folder to report on in then.params"
            )
        return self


def check_images(images: Path | None, limit: int | None, size: int, fit: Fit) -> None:
    if images:
        for source in image_sources(images, "test", limit):
            load_truth(source.path, size, fit)


def check_measurements(
    measurement: Path | None,
    truths: Path | None,
    limit: int | None,
    intensities: bool,
    support: tuple[int, int] | None,
) -> None:
    if measurement:
        for source, truth in measured_sources(measurement, truths, limit).items():
            measured_case(source, truth, intensities, support, alpha=None, seed=0)


@task(
    metrics={
        "psnr": DECIBELS,
        "ssim": Metric(best="max", tolerance=0.002),
        "rmse": Metric(best="min", unit="grey levels"),
        "snr_db": DECIBELS,
        "residual": Metric(best="min"),
        "time_per_image_s": Metric(best="min", unit="s"),
        **dict.fromkeys(VALIDATION, DECIBELS),
    },
    objective=lambda params: "residual" if params.measurement and not params.truths else "psnr",
    checks=[check_images, check_measurements],
)
def phase_retrieval(params: PhaseRetrieval, ctx: Context) -> dict[str, float]:
    """Recover images from noisy Fourier magnitudes: HIO, deep iterative reconstruction, prDeep, or yours."""
    setup = _setup(params)
    try:
        metrics = _score(solve(_cases(params, ctx), params.method, setup, ctx), params, ctx)
        return metrics | as_numbers(setup.metrics, params.method.name)
    except Diverged:
        return dict.fromkeys([*SCORES, *VALIDATION], math.nan) | setup.metrics
    except WrongOutput as error:
        raise InputError(str(error)) from None


def _setup(params: PhaseRetrieval) -> Setup:
    def unscored(folder: Path | None) -> list[Path]:
        scored = scored_files(params.images, params.split, params.measurement, params.truths, params.limit)
        return training_files(folder, scored, params.size, params.fit)

    return Setup(params.size, params.fit, unscored)


def _cases(params: PhaseRetrieval, ctx: Context) -> Iterator[Case]:
    if params.measurement:
        seed = draw_seed(ctx.rng("starts"))
        for source, truth in measured_sources(params.measurement, params.truths, params.limit).items():
            yield measured_case(source, truth, params.intensities, params.support, params.known_alpha, seed)
    else:
        for source in image_sources(params.images, params.split, params.limit):
            yield simulated_case(source, params.size, params.fit, params.alpha, ctx.rng)


def _score(results: Iterator[Solved], params: PhaseRetrieval, ctx: Context) -> dict[str, float]:
    """A case that is not finite makes every mean NaN, so it is the last."""
    card, pictured = Scorecard(), list[Solved]()
    for count, solved in enumerate(results, 1):
        card.rows[solved.case.source] = scores_of(solved)
        if count <= pictures.PICTURED:
            pictured.append(solved)
        # One seed is enough to browse the rest, and hundreds of cases would take megabytes for each.
        if count <= pictures.PICTURED or ctx.seed == 0:
            own = context_of(solved.case, ctx)
            if not own.artifact("reconstruction.png").exists():  # the method may have saved its own
                _save_picture(solved, own)
        if params.measurement:
            _save_reconstruction(solved, params.measurement, ctx)
        ctx.report(count, **card.qualities())
        if solved.solution.image.isnan().any():
            break
    ctx.table("per_image", card.table())
    for name, sheet in pictures.sheets(pictured).items():
        ctx.image(name, sheet)
    if params.measurement and params.measurement.is_file() and not params.truths:
        _save_picture(pictured[0], ctx)  # alone, so at its own size
    return card.metrics()


def _save_picture(solved: Solved, ctx: Context) -> None:
    ctx.image("reconstruction", pictures.displayed(solved.solution.image, solved), range=(0, 255))


def _save_reconstruction(solved: Solved, measurement: Path, ctx: Context) -> None:
    """In the units of the measurement's file."""
    name = f"reconstructions/{solved.case.source.stem}" if measurement.is_dir() else "reconstruction"
    np.save(ctx.artifact(f"{name}.npy"), solved.solution.image.double().numpy() * solved.case.unit)
