"""A case is a problem, with what only the scoring may know of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.files.images import Fit, fingerprint, load_truth
from phase_retrieval.files.pixels import read_grey
from phase_retrieval.files.selection import Source
from phase_retrieval.problem.interface import Problem
from phase_retrieval.problem.measurement import clean_magnitudes, measure
from phase_retrieval.problem.patterns import read_pattern

Streams = Callable[[str], np.random.Generator]
MIN_SCORED_SIDE = 11  # of SSIM's window


@dataclass(frozen=True)
class Case:
    """Times `unit`, a reconstruction is in the units of the file; times `grey`, in those of the truth."""

    source: Source
    problem: Problem
    truth: Tensor | None
    unit: float = 1.0
    grey: float = 1.0
    metrics: dict[str, float] = field(default_factory=dict)


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def simulated_case(source: Source, size: int, fit: Fit, alpha: float, streams: Streams) -> Case:
    """Its noise and its starts depend on the trial's seed and on its pixels alone."""
    truth = load_truth(source.path, size, fit)
    pixels = fingerprint(truth)
    y, snr_db = measure(truth, alpha, draw_seed(streams(f"noise/{pixels}")))
    problem = Problem(y, (size, size), draw_seed(streams(f"starts/{pixels}")))
    return Case(source, problem, truth, metrics={"snr_db": snr_db} if alpha else {})


def measured_case(
    source: Source,
    truth_file: Path | None,
    intensities: bool,
    support: tuple[int, int] | None,
    alpha: float | None,
    seed: int,
) -> Case:
    """A user's own measurement. A true image sets the support."""
    truth = _read_truth(truth_file, support) if truth_file else None
    if truth is not None:
        support = (truth.shape[0], truth.shape[1])
    try:
        pattern = read_pattern(source.path, intensities, support)
    except ValueError as error:
        origin = f" (the support is the shape of {truth_file})" if truth_file else ""
        raise ValueError(f"{error}{origin}") from None
    problem = Problem(pattern.y, pattern.support, seed, alpha and alpha / pattern.unit)
    grey = 1.0 if truth is None else _grey_levels(pattern.y, truth)
    return Case(source, problem, truth, pattern.unit, grey)


def _read_truth(path: Path, support: tuple[int, int] | None) -> Tensor:
    truth = torch.from_numpy(read_grey(path))
    got = "got {}×{} in {}".format(*truth.shape, path)
    if support and truth.shape != support:
        raise ValueError(f"a true image must have the support's shape, {support[0]}×{support[1]}, {got}")
    if min(truth.shape) < MIN_SCORED_SIDE:
        raise ValueError(f"a true image must have sides of at least {MIN_SCORED_SIDE}, {got}")
    if not truth.any():
        raise ValueError(f"a true image must not be all black, got no signal in {path}")
    return truth


def _grey_levels(y: Tensor, truth: Tensor) -> float:
    """The factor that fits y to the truth's magnitudes, which is the same for every method.

    Fitting the intensities lets the brightest samples decide, and those have the least noise for their size.
    """
    measured = y.double().square()
    exact = clean_magnitudes(truth, y.shape).square()
    return ((measured * exact).sum() / measured.square().sum()).sqrt().item()
