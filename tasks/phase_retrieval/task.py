"""The `phase_retrieval` task: its parameters, its metrics, and one trial."""

import math
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from harness import Context, Metric, Params, task
from phase_retrieval import inputs
from phase_retrieval.best import Tournament
from phase_retrieval.images import Fit, fingerprint, load_truth
from phase_retrieval.initialisation import Schedule
from phase_retrieval.iterative import Loop
from phase_retrieval.learning import Course, learn, training_files
from phase_retrieval.measurement import measure
from phase_retrieval.measurement_file import read_measurement
from phase_retrieval.network import DESIGNS
from phase_retrieval.optimisers import Optimiser
from phase_retrieval.pictures import sheet
from phase_retrieval.pipeline import NETWORKS, Method, Problem, Solver, solve
from phase_retrieval.prdeep import Regulariser
from phase_retrieval.scorecard import Scorecard, blind_scores
from phase_retrieval.training import Loss, Recipe, Trained
from phase_retrieval.weights import SHIPPED, file_name, load_weights, save_weights

IMAGES_AT_ONCE = 8  # enough for racing trials to share the work, and few enough to keep memory flat
Side = Annotated[int, Field(ge=2)]


class PhaseRetrieval(Params):
    method: Method = Field("hio", description="how far along the paper's pipeline to go; prdeep; or best")

    images: Path | None = Field(
        None, description="folder of true images (default: scikit-image's photographs)"
    )
    size: int = Field(256, ge=16, le=2048, description="side of the square that images are fitted to")
    fit: Fit = Field("crop", description="take the centre, or resize the whole picture")
    limit: int | None = Field(None, ge=1, description="score this many images, spread over the groups")
    alpha: float = Field(3.0, ge=0, le=1e6, description="noise level α")
    measurement: Path | None = Field(
        None, description="your own magnitudes (.npy or TIFF), in place of images"
    )
    intensities: bool = Field(False, description="the measurement holds squared magnitudes")
    support: tuple[Side, Side] | None = Field(
        None, description="[rows,columns] (default: half the measurement)"
    )
    known_alpha: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="α of the measurement, for best (default: estimated)"
    )

    m: int = Field(Schedule.m, ge=1, description="random starts")
    s: int = Field(Schedule.s, ge=1, description="HIO iterations of each start")
    n: int = Field(Schedule.n, ge=0, description="further HIO iterations of the best start")
    beta: float = Field(Schedule.beta, gt=0, le=2, description="HIO's feedback β")
    t: int = Field(Loop.t, ge=1, description="HIO iterations in each DNN-HIO round")
    rounds: int = Field(Loop.rounds, ge=1, description="cap on DNN-HIO rounds")
    relaxation: float = Field(
        Loop.relaxation, gt=0, le=10, description="first gain on DNN-1; 1 is the paper's"
    )
    turn: bool = Field(Loop.turn, description="turn the image between rounds; false is the paper's")
    prdeep_iterations: int = Field(Regulariser.iterations, ge=1, description="steps at each denoiser level")
    prdeep_lambda: float = Field(Regulariser.weight, ge=0, le=1e6, description="weight λ of prDeep's prior")
    effort: float = Field(Tournament.effort, ge=0.01, le=100, description="best's time, against its usual")
    best_heat: float = Field(Tournament.heat, gt=0, le=10, description="first σ of a scale, by contrast")
    best_cool: float = Field(Tournament.cool, gt=0, le=10, description="last σ of a coarse scale, likewise")
    best_sigma: float = Field(Tournament.sigma, gt=0, le=100, description="last σ of the whole image, by α")
    best_hold: float = Field(Tournament.hold, ge=0, le=0.75, description="share of iterations at that σ")
    best_gain: float = Field(Tournament.gain, gt=0, le=3.5, description="last gain on the measurement")
    best_memory: float = Field(Tournament.memory, ge=0, le=1, description="last gain on past misfits")
    best_jitter: float = Field(Tournament.jitter, ge=0, le=2, description="last added noise, by σ")
    best_doubt: float = Field(Tournament.doubt, ge=0, le=100, description="shrinks faint magnitudes, by α²")
    weights: Path | None = Field(None, description="folder of your own .safetensors (default: shipped)")

    train: bool = Field(False, description="train the method's networks first; train_images implies it")
    train_images: Path | None = Field(None, description="folder to train on (default: 8 from scikit-image)")
    validation: float = Field(0.05, gt=0, le=0.5, description="share of the training images held out")
    crops: int = Field(2, ge=1, le=1000, description="pairs made from each training image")
    train_alpha: float = Field(3.0, ge=0, le=1e6, description="α of the training pairs")
    train_m: int = Field(4, ge=1, description="m of the training pairs")
    train_s: int = Field(50, ge=1, description="s of the training pairs")
    train_n: int = Field(300, ge=0, description="n of the training pairs")
    train_t: int = Field(5, ge=1, description="t of DNN-2's training pairs")
    train_rounds: int = Field(15, ge=1, description="rounds of DNN-2's training pairs")
    train_seed: int = Field(0, ge=0, lt=2**63, description="seed of training, which trial seeds leave alone")
    width: int = Field(16, ge=1, le=256, description="channels of the U-net's first level, when training")
    loss: Loss = Field("log_mse", description="mse is the paper's")
    optimiser: Optimiser = Field("adamw", description="sgd, with momentum 0.9, is the paper's")
    lr: float = Field(3e-3, gt=0, le=1e12, description="peak learning rate")
    epochs: int = Field(12, ge=1, description="of DNN-1 and the denoisers; DNN-2 takes a third")
    batch: int = Field(8, ge=2, description="patches in a step")
    patch: int = Field(64, ge=16, description="side of a training patch, at most size")

    @property
    def trains(self) -> bool:
        return self.train or self.train_images is not None

    @model_validator(mode="after")
    def _one_source_of_each(self) -> Self:
        if self.images and self.measurement:
            raise ValueError("give images or measurement, got both")
        if not self.measurement and (self.intensities or self.support or self.known_alpha is not None):
            raise ValueError(
                "intensities, support and known_alpha describe a measurement file, got no measurement"
            )
        if self.weights and self.trains:
            raise ValueError("give weights or train the networks (train, train_images), got both")
        return self


@task(
    metrics={
        "psnr": Metric(best="max", unit="dB", tolerance=0.05),
        "ssim": Metric(best="max", tolerance=0.002),
        "rmse": Metric(best="min", unit="grey levels"),
        "snr_db": Metric(best="max", unit="dB", tolerance=0.05),
        "residual": Metric(best="min"),
        "time_per_image_s": Metric(best="min", unit="s"),
        **{f"{name}/val_psnr": Metric(best="max", unit="dB", tolerance=0.05) for name in DESIGNS},
    },
    objective=lambda params: "residual" if params.measurement else "psnr",
    checks=[inputs.check_images, inputs.check_measurement, inputs.check_weights, inputs.check_training],
    data=[SHIPPED],
)
def phase_retrieval(params: PhaseRetrieval, ctx: Context) -> dict[str, float]:
    """Recover images from noisy Fourier magnitudes: HIO, deep iterative reconstruction, prDeep and ours."""
    names = NETWORKS[params.method]
    trained = _train(params, ctx) if params.trains and names else {}
    metrics = {f"{name}/val_psnr": result.val_psnr for name, result in trained.items()}
    if any(map(math.isnan, metrics.values())):
        unreached = ["psnr", "ssim", "rmse", "residual", *(f"{name}/val_psnr" for name in names)]
        return dict.fromkeys(unreached, math.nan) | metrics
    solver = Solver(
        params.method,
        {n: trained[n].weights if trained else load_weights(params.weights or SHIPPED, n) for n in names},
        ctx.device,
        Schedule(params.m, params.s, params.n, params.beta),
        Loop(params.t, params.rounds, params.beta, params.relaxation, params.turn),
        Regulariser(params.prdeep_lambda, params.prdeep_iterations),
        Tournament(params.effort, **{k.removeprefix("best_"): v for k, v in params if k.startswith("best_")}),
    )
    if params.measurement:
        return _reconstruct(params.measurement, params, solver, ctx) | metrics
    return _benchmark(params, solver, ctx) | metrics


def _train(p: PhaseRetrieval, ctx: Context) -> dict[str, Trained]:
    scored = inputs.scored_images(p.images, p.measurement, p.limit)
    files = training_files(inputs.training_images(p.train_images), scored, p.size, p.fit)
    course = Course(
        p.size,
        p.fit,
        p.crops,
        p.validation,
        p.train_alpha,
        Schedule(p.train_m, p.train_s, p.train_n),
        Loop(p.train_t, p.train_rounds, relaxation=p.relaxation, turn=p.turn),
        Recipe(p.width, p.loss, p.optimiser, p.lr, p.epochs, p.batch, min(p.patch, p.size), p.train_seed),
    )
    trained = learn(NETWORKS[p.method], files, course, ctx.device, ctx.stages)
    for name, result in trained.items():
        save_weights(result.weights, ctx.artifact(f"weights/{file_name(name)}"))
    return trained


def _seed(ctx: Context, name: str) -> int:
    return int(ctx.rng(name).integers(2**62))


def _benchmark(params: PhaseRetrieval, solver: Solver, ctx: Context) -> dict[str, float]:
    """Measure, reconstruct and score each image. Its noise and starts depend on the seed and its pixels."""
    sources, card = inputs.scored_images(params.images, None, params.limit), Scorecard()
    for first in range(0, len(sources), IMAGES_AT_ONCE):
        batch = sources[first : first + IMAGES_AT_ONCE]
        truths = [load_truth(source.path, params.size, params.fit) for source in batch]
        measured = [measure(x, params.alpha, _seed(ctx, f"noise/{fingerprint(x)}")) for x in truths]
        problems = [
            Problem(y, (params.size, params.size), _seed(ctx, f"starts/{fingerprint(x)}"))
            for x, (y, _) in zip(truths, measured, strict=True)
        ]
        for k, solution in enumerate(solve(problems, solver, ctx.stages)):
            noise = {"snr_db": measured[k][1]} if params.alpha else {}
            card.add(batch[k], truths[k], solution, noise | blind_scores(problems[k], solution))
            ctx.report(
                first + k + 1, **{name: card.mean(name) for name in ("psnr", "ssim", "rmse", "residual")}
            )
    card.write_table(ctx.artifact("per_image.csv"))
    for name, picture in card.pictures().items():
        ctx.image(name, picture)
    return card.metrics()


def _reconstruct(path: Path, params: PhaseRetrieval, solver: Solver, ctx: Context) -> dict[str, float]:
    """Reconstruct a user's own measurement, in its own units."""
    measurement = read_measurement(path, params.intensities, params.support)
    alpha = params.known_alpha and params.known_alpha / measurement.unit
    problem = Problem(measurement.y, measurement.support, _seed(ctx, "starts"), alpha)
    [solution] = solve([problem], solver, ctx.stages)
    np.save(ctx.artifact("reconstruction.npy"), solution.image.double().numpy() * measurement.unit)
    white = solution.image.max().item()
    ctx.image("reconstruction", solution.image.numpy(), range=(0, white))
    ctx.image("stages", sheet([[(title, x * 255 / white) for title, x in solution.steps.items()]]))
    scores = blind_scores(problem, solution)
    if "noise_alpha" in scores:
        scores["noise_alpha"] *= measurement.unit
    return scores
