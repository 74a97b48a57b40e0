"""From a folder of images to trained networks: pairs, DNN-1, the iterative stage, DNN-2."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from phase_retrieval.images import Fit, Source, fingerprint, load_truth
from phase_retrieval.initialisation import Schedule
from phase_retrieval.iterative import Loop
from phase_retrieval.network import Weights
from phase_retrieval.pairs import Pair, hio_pair, iterated_pair, training_crop
from phase_retrieval.pipeline import Runner
from phase_retrieval.training import Noise, Pairs, Recipe, Trained, train

MIN_IMAGES = 3
NOISE = {"denoiser": Noise(5, 55), "prior": Noise(3, 80, log=True)}  # the levels at which each is called


@dataclass(frozen=True)
class Course:
    """How pairs are made, and how the networks learn from them."""

    size: int
    fit: Fit
    crops: int
    validation: float
    alpha: float
    schedule: Schedule
    loop: Loop
    recipe: Recipe


def training_files(sources: Sequence[Source], scored: Sequence[Source], size: int, fit: Fit) -> list[Path]:
    """The distinct images that are not being scored, in a shuffled order that their content fixes."""
    distinct = {fingerprint(load_truth(source.path, size, fit)): source.path for source in sources}
    for source in scored:
        distinct.pop(fingerprint(load_truth(source.path, size, fit)), None)
    if len(distinct) < MIN_IMAGES:
        raise ValueError(
            f"too few training images: training needs at least {MIN_IMAGES} distinct images that are not "
            f"also scored, got {len(distinct)} in {sources[0].path.parent}"
        )
    return [distinct[key] for key in sorted(distinct)]


def learn(
    networks: Sequence[str], files: Sequence[Path], course: Course, device: torch.device, run: Runner
) -> dict[str, Trained]:
    """Train the named networks, in order, stopping at one that diverges. The first files validate."""
    held_out = course.crops * math.ceil(course.validation * len(files))
    crops = [
        training_crop(path, course.size, course.fit, crop, course.recipe.seed)
        for path in files
        for crop in range(course.crops)
    ]
    truths = torch.stack([truth for truth, _ in crops])

    def fit(name: str, pairs: list[Pair] | None, recipe: Recipe, start: Weights | None = None) -> Trained:
        inputs = None if pairs is None else torch.stack([pair.estimate for pair in pairs])
        splits = {
            split: Pairs(truths[part], NOISE[name] if inputs is None else inputs[part])
            for split, part in {"pairs": slice(held_out, None), "validation": slice(held_out)}.items()
        }
        return run(train, [{"name": name, **splits, "recipe": recipe, "start": start, "device": device}])[0]

    if "denoiser" in networks:
        return {"denoiser": fit("denoiser", None, course.recipe)}
    if "prior" in networks:  # its first level is at half the resolution, and affords more channels
        return {"prior": fit("prior", None, replace(course.recipe, width=3 * course.recipe.width))}
    common = {"alpha": course.alpha, "device": device}
    pairs = run(
        hio_pair, [common | {"truth": x, "seed": seed, "schedule": course.schedule} for x, seed in crops]
    )
    dnn1 = fit("dnn1", pairs, course.recipe)
    if "dnn2" not in networks or math.isnan(dnn1.val_psnr):
        return {"dnn1": dnn1}
    pairs = run(
        iterated_pair, [common | {"pair": pair, "dnn1": dnn1.weights, "loop": course.loop} for pair in pairs]
    )
    # DNN-2's job is close to DNN-1's, so it starts from those weights and needs a third of the epochs.
    recipe = replace(course.recipe, epochs=math.ceil(course.recipe.epochs / 3))
    return {"dnn1": dnn1, "dnn2": fit("dnn2", pairs, recipe, dnn1.weights)}
