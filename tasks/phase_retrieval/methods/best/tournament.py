"""Our solver: a tournament of annealed reconstructions, from thumbnails to the whole image.

Twin images and wrong shapes are sorted out among thumbnails, where an iteration costs a fiftieth.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.methods.best.annealing import DOUGLAS_RACHFORD, Rule, anneal
from phase_retrieval.methods.best.candidates import misfits, survivors
from phase_retrieval.methods.best.resolutions import Resolution, Shape, enlarge, resolutions
from phase_retrieval.methods.best.threads import threads
from phase_retrieval.methods.noise import estimate_alpha, expected_magnitudes
from phase_retrieval.networks.design import Network
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.problem.fourier import TINY, Magnitudes

# At effort 1 a resolution's candidates share this many iterations: more where they are cheap, up to a cap.
PIXEL_ITERATIONS, FEWEST_ITERATIONS, MOST_ITERATIONS = 2_000_000, 110, 1400
PATIENCE = 2.0  # a second run is at most this many times as long as the first
LOWEST_SIGMA = 0.01  # of the image's standard deviation
SETTLED_STEP = 0.7
THREADED_PIXELS = 128**2


@dataclass(frozen=True)
class Tournament:
    """At each resolution σ falls, and the rule turns from Douglas–Rachford to `gain`, `memory` and `jitter`.

    In units of the image's standard deviation, σ starts at 1 on the thumbnail and at `heat` after that, and
    ends at `cool`. On the whole image it ends at `sigma` · α, and stays there for the last `hold` of the
    iterations. These wander among the images that the measurement allows, and their mean is the result.
    `doubt` is in units of α².
    """

    effort: float = 1.0
    heat: float = 0.44
    cool: float = 0.07
    sigma: float = 2.09
    hold: float = 0.2
    gain: float = 2.99
    memory: float = 0.21
    jitter: float = 0.54
    doubt: float = 0.79


@dataclass(frozen=True)
class Winners:
    """Each resolution's winner at full size, by title, and the α that was used. The last is the result."""

    steps: dict[str, Tensor]
    alpha: float


def _budget(resolution: Resolution, effort: float) -> tuple[int, int]:
    """Candidates, and the iterations of each. A few slow runs get stuck less often than many quick ones."""
    affordable = PIXEL_ITERATIONS / math.prod(resolution.shape)
    work = effort * min(max(affordable, FEWEST_ITERATIONS), MOST_ITERATIONS)
    count = max(1, round(math.sqrt(work / FEWEST_ITERATIONS / 1.5)))
    return count, max(4, round(work / count))


def _cooling(first: float, last: float, falling: int, held: int, settled: Rule) -> list[tuple[float, Rule]]:
    steps = zip(np.geomspace(max(first, last), last, falling), np.linspace(0, 1, falling), strict=True)
    schedule = [(float(sigma), DOUGLAS_RACHFORD.towards(settled, float(share))) for sigma, share in steps]
    return schedule + schedule[-1:] * held


def _mean_and_deviation(y: Tensor, support: Shape) -> tuple[float, float]:
    """Of the image: from zero frequency, and by Parseval's theorem."""
    mean = 2 * math.sqrt(y.numel()) * y[0, 0].item() / math.prod(support)
    power = 4 * y.double().square().sum().item() / math.prod(support)
    return mean, math.sqrt(max(power - mean**2, 1e-3 * power))


def _excess(resolution: Resolution, images: Tensor, noise: float) -> float:
    """The best misfit over noise / √2, the most that noise leaves. Above 1, it is stuck or the image busy."""
    return misfits(resolution, images).min().item() * math.sqrt(2) / max(noise, TINY)


def reconstruct(
    y: Tensor,
    support: Shape,
    seed: int,
    alpha: float | None,
    prior: Network,
    plan: Tournament,
    device: torch.device,
) -> Winners:
    """Reconstruct a `support`-shaped image from (H, W) magnitudes. α is estimated unless it is given."""
    # Matrix products and small convolutions round differently on more threads, and the search amplifies that.
    # Only a large whole image is free of both, and it is most of the work.
    with threads(1) as available:
        alpha = estimate_alpha(y, support) if alpha is None else alpha
        last_threads = available if math.prod(support) >= THREADED_PIXELS else 1
        restorer = Restorer(prior, device)
        steps = _coarse_to_fine(y.to(device), support, seed, alpha, restorer, plan, last_threads)
    return Winners(steps, alpha)


def _coarse_to_fine(
    y: Tensor, support: Shape, seed: int, alpha: float, prior: Restorer, plan: Tournament, last_threads: int
) -> dict[str, Tensor]:
    ladder = resolutions(Magnitudes(expected_magnitudes(y, alpha)), support)
    generator = torch.Generator().manual_seed(seed)
    mean, deviation = _mean_and_deviation(y, support)
    settled = Rule(plan.gain, plan.memory, SETTLED_STEP, plan.jitter)

    def run(resolution: Resolution, images: Tensor, iterations: int, noise: float) -> Tensor:
        whole = resolution is ladder[-1]
        last = max(plan.sigma * noise, (LOWEST_SIGMA if whole else plan.cool) * deviation)
        held = int(plan.hold * iterations) if whole else 0
        first = (1 if resolution is ladder[0] else plan.heat) * deviation
        schedule = _cooling(first, last, iterations - held, held, settled)
        averaged = max(held, math.ceil(iterations / 5))
        with threads(last_threads if whole else 1):
            return anneal(resolution, images, prior, schedule, averaged, plan.doubt * noise**2, generator)

    counts, lengths = zip(*(_budget(resolution, plan.effort) for resolution in ladder), strict=True)
    images = mean + deviation * torch.randn(counts[0], *ladder[0].shape, generator=generator).to(y)
    steps: dict[str, Tensor] = {}
    for resolution, iterations, following in zip(ladder, lengths, (*counts[1:], 1), strict=True):
        # Larger pixels average more of it away.
        noise = alpha * math.sqrt(math.prod(resolution.shape) / math.prod(support))
        images = run(resolution, enlarge(images, resolution.shape), iterations, noise)
        if resolution is not ladder[-1] and (excess := _excess(resolution, images, noise)) > 1:
            starts = survivors(resolution, images, len(images))
            longer = round(iterations * min(excess, PATIENCE))
            images = torch.cat([images, run(resolution, starts, longer, noise)])
        images = survivors(resolution, images, following)
        winner = enlarge(images[:1], support)[0]
        steps["{}x{}".format(*resolution.shape)] = winner.clamp(min=0).cpu()
    return steps
