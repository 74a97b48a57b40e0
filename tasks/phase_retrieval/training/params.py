"""The parameters of training, which the methods with networks and the training task share."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from harness import Params, Plugin, Slot
from phase_retrieval.training.loop import Loss
from phase_retrieval.training.optimisers import Optimiser


def network_slot(default: str) -> Slot:
    return Slot(group="phase_retrieval.networks", arguments=("in_channels", "out_channels"), default=default)


class Training(Params):
    network: Annotated[Plugin, network_slot("unet")] = Field(description="the network's design")
    train_images: Path | None = Field(None, description="folder to train on (default: 8 from scikit-image)")
    validation: float = Field(0.05, gt=0, le=0.5, description="share of the training images held out")
    crops: int = Field(2, ge=1, le=1000, description="pairs made from each training image")
    train_seed: int = Field(0, ge=0, lt=2**63, description="seed of the pairs and of training")
    loss: Loss = Field("log_mse", description="mse is the paper's")
    optimiser: Optimiser = Field("adamw", description="sgd, with momentum 0.9, is the paper's")
    lr: float = Field(3e-3, gt=0, le=1e12, description="peak learning rate")
    epochs: int = Field(12, ge=1, description="of DNN-1 and the denoisers; DNN-2 takes a third")
    batch: int = Field(8, ge=2, description="patches in a step")
    patch: int = Field(64, ge=16, description="side of a training patch, at most size")


class Dnn1Training(Training):
    train_alpha: float = Field(3.0, ge=0, le=1e6, description="α of the training pairs")
    train_m: int = Field(4, ge=1, description="m of the training pairs")
    train_s: int = Field(50, ge=1, description="s of the training pairs")
    train_n: int = Field(300, ge=0, description="n of the training pairs")


class LoopAdditions(Params):
    """Ours to the paper's DNN-HIO loop, which DNN-2's pairs follow too."""

    relaxation: float = Field(2.5, gt=0, le=10, description="first gain on DNN-1; 1 is the paper's")
    turn: bool = Field(True, description="turn the image between rounds; false is the paper's")


class Dnn2Training(LoopAdditions, Dnn1Training):
    train_t: int = Field(5, ge=1, description="t of DNN-2's training pairs")
    train_rounds: int = Field(15, ge=1, description="rounds of DNN-2's training pairs")
