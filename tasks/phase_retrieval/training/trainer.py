"""Training inside a trial: what a network learns from, the stage that trains it, and its saved weights."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from phase_retrieval.networks.design import (
    Network,
    Role,
    Weights,
)
from phase_retrieval.networks.weights import file_name, save_weights
from phase_retrieval.problem.interface import Diverged, Setup
from phase_retrieval.training.crops import crops_of
from phase_retrieval.training.examples import NOISE, Examples
from phase_retrieval.training.loop import Recipe, Trained, train

if TYPE_CHECKING:
    from harness import Context
    from phase_retrieval.training.params import Training


@dataclass(frozen=True)
class Lesson:
    """All that training one network takes."""

    role: Role
    examples: Examples
    recipe: Recipe
    start: Weights | None = None


class Trainer:
    """`seed` is added to train_seed for the initial weights and the batches, and leaves the pairs alone."""

    def __init__(self, setup: Setup, params: "Training", ctx: "Context", seed: int = 0) -> None:
        self.ctx, self._setup = ctx, setup
        files = setup.training_files(params.train_images)
        self.crops = crops_of(
            files, setup.size, setup.fit, params.crops, params.validation, params.train_seed
        )
        self.recipe = Recipe(
            design=params.network,
            loss=params.loss,
            optimiser=params.optimiser,
            lr=params.lr,
            epochs=params.epochs,
            batch=params.batch,
            patch=min(params.patch, setup.size),
            seed=params.train_seed + seed,
        )

    def denoising(self, role: Role) -> Lesson:
        return Lesson(role, self.crops.examples(NOISE[role]), self.recipe)

    def teach(self, lesson: Lesson) -> Network:
        """As a stage, which every trial that needs the same network shares."""
        prefix = f"{lesson.role}/"
        trained = self.ctx.stage(train, **vars(lesson), device=self.ctx.device, prefix=prefix)
        return self._keep(trained, prefix)

    def teach_live(self, lesson: Lesson) -> Network:
        """In the trial itself, so that its curves arrive as they are made and can prune it."""
        return self._keep(train(**vars(lesson), device=self.ctx.device, ctx=self.ctx), "")

    def _keep(self, trained: Trained, prefix: str) -> Network:
        network = trained.network
        self._setup.metrics[f"{prefix}val_psnr"] = trained.val_psnr
        if math.isnan(trained.val_psnr):
            raise Diverged
        save_weights(network.weights, self.ctx.artifact(f"weights/{file_name(network.role)}"))
        return network
