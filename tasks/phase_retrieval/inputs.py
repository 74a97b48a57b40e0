"""Which files a trial reads, and the checks that refuse bad ones before any trial starts."""

from pathlib import Path

from phase_retrieval import bundled
from phase_retrieval.images import Fit, Source, find_images, load_truth, select
from phase_retrieval.learning import training_files
from phase_retrieval.measurement_file import read_measurement
from phase_retrieval.pipeline import NETWORKS, Method
from phase_retrieval.weights import load_weights


def scored_images(images: Path | None, measurement: Path | None, limit: int | None) -> list[Source]:
    if measurement:
        return []
    return select(find_images(images) if images else bundled.SCORED, limit)


def training_images(train_images: Path | None) -> list[Source]:
    return find_images(train_images) if train_images else bundled.TRAINING


def check_images(
    images: Path | None, measurement: Path | None, limit: int | None, size: int, fit: Fit
) -> None:
    for source in scored_images(images, measurement, limit):
        load_truth(source.path, size, fit)


def check_measurement(measurement: Path | None, intensities: bool, support: tuple[int, int] | None) -> None:
    if measurement:
        read_measurement(measurement, intensities, support)


def check_weights(weights: Path | None, method: Method) -> None:
    if weights:
        for network in NETWORKS[method]:
            load_weights(weights, network)


def check_training(
    train: bool,
    train_images: Path | None,
    images: Path | None,
    measurement: Path | None,
    limit: int | None,
    size: int,
    fit: Fit,
) -> None:
    if train or train_images:
        training_files(training_images(train_images), scored_images(images, measurement, limit), size, fit)
