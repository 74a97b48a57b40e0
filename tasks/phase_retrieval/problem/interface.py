"""What a method is given, and what it may return. Nothing here holds a true image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from phase_retrieval.files.images import Fit

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Problem:
    """(H, W) magnitudes with zero frequency at the corner, the image's shape (h, w), and a seed for starts.

    y is a float32 tensor on the CPU, and is near |fft2(image, (H, W), norm="ortho")| / 2. The noise level α
    is None, unless a user has given it for a measurement.
    """

    y: Tensor
    support: tuple[int, int]
    seed: int
    alpha: float | None = None


@dataclass(frozen=True)
class Solution:
    """The (h, w) image after each step, by title and in order. The last is the result.

    Each of `seconds` becomes the metric time_NAME_s, and each of `counts` a metric of its own name.
    """

    steps: dict[str, Tensor]
    seconds: dict[str, float] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)

    @property
    def image(self) -> Tensor:
        return list(self.steps.values())[-1]

    def then(self, steps: dict[str, Tensor], **seconds: float) -> "Solution":
        return Solution(self.steps | steps, self.seconds | seconds, self.counts)


@dataclass(frozen=True)
class Setup:
    """What a `prepared` method is given. What it adds to `metrics` is reported with the trial's.

    `training_files(folder)` lists a folder's distinct images, or the bundled training photographs for None,
    without those that are being scored.
    """

    size: int
    fit: Fit
    training_files: Callable[[Path | None], list[Path]]
    metrics: dict[str, float] = field(default_factory=dict)


Solver = Callable[[Sequence[Problem]], Sequence[Solution]]


def prepared(method: Function) -> Function:
    """Mark a method that takes a `Setup` in place of a problem, and returns a `Solver`.

    It is called once, outside the time per image, to load or train what it needs. Its solver gets several
    problems at a time, so that trials that race for the same stages can share the work.
    """
    method.is_prepared = True  # type: ignore[attr-defined]
    return method


class Diverged(Exception):
    """Ends a trial as diverged, where there is no image to return."""


class WrongOutput(ValueError):
    """A method or a network returned something that can't be used."""
