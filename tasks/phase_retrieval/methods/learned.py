"""What the methods with networks share: their networks are shipped, a user's weights, or trained first."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from harness import Context, Plugin
from phase_retrieval.files.images import Fit
from phase_retrieval.networks.design import Network, Role, check_design
from phase_retrieval.networks.weights import SHIPPED, load_network
from phase_retrieval.problem.interface import Setup
from phase_retrieval.problem.sources import Split, scored_files, training_files
from phase_retrieval.training.params import Training
from phase_retrieval.training.trainer import Trainer

# The plug-in of the design that each role's shipped weights are for.
PRETRAINED = {"dnn1": "unet", "dnn2": "unet", "denoiser": "unet", "prior": "resunet"}


class Learned(Training):
    weights: Path | None = Field(None, description="folder of your own .safetensors (default: shipped)")
    train: bool = Field(False, description="train first; train_images or your own network implies it")

    @model_validator(mode="after")
    def _one_source_of_weights(self) -> Self:
        if self.weights and (self.train or self.train_images):
            raise ValueError("give weights or train the networks (train, train_images), got both")
        return self

    def trains(self, role: Role) -> bool:
        return _trains(role, self.network, self.weights, self.train, self.train_images)

    def load(self, role: Role) -> Network:
        return load_network(role, self.network, self.weights or SHIPPED)


def _trains(
    role: Role, network: Plugin, weights: Path | None, train: bool, train_images: Path | None
) -> bool:
    is_shipped = network.function.__module__ == f"phase_retrieval.networks.plugins.{PRETRAINED[role]}"
    return train or train_images is not None or not (weights or is_shipped)


def denoiser_for(role: Role, setup: Setup, params: Learned, ctx: Context) -> Network:
    if not params.trains(role):
        return params.load(role)
    trainer = Trainer(setup, params, ctx)
    return trainer.teach(trainer.denoising(role))


def checks_for(*roles: Role) -> list[Callable[..., object]]:
    """Of a method whose networks play these roles."""

    def check_networks(
        network: Plugin, weights: Path | None, train: bool, train_images: Path | None, size: int, patch: int
    ) -> None:
        for role in roles:
            if weights:
                load_network(role, network, weights)
            elif _trains(role, network, weights, train, train_images):
                check_design(network, role, {min(patch, size), size})

    def check_training_images(
        network: Plugin,
        weights: Path | None,
        train: bool,
        train_images: Path | None,
        images: Path | None,
        split: Split,
        measurement: Path | None,
        truths: Path | None,
        limit: int | None,
        size: int,
        fit: Fit,
    ) -> None:
        if _trains(roles[0], network, weights, train, train_images):
            training_files(train_images, scored_files(images, split, measurement, truths, limit), size, fit)

    return [check_networks, check_training_images]
