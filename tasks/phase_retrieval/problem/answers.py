"""Checking what a method returns, and bringing it into one form."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.problem.interface import Solution, WrongOutput

SCORES = ("psnr", "ssim", "rmse", "snr_db", "residual", "time_per_image_s")  # which no method may set


def as_solution(answer: object, support: tuple[int, int], method: str) -> Solution:
    """With float32 images of its own, on the CPU. One that is not finite is NaN throughout."""
    if not isinstance(answer, Solution):
        return Solution({method: _image(answer, support, method)})
    if not isinstance(answer.steps, Mapping) or not answer.steps:
        raise WrongOutput(f"the method {method} must give a Solution a dict of at least one image by title")
    steps = {str(title): _image(image, support, method) for title, image in answer.steps.items()}
    seconds, counts = as_numbers(answer.seconds, method), as_numbers(answer.counts, method)
    if "per_image" in seconds:
        raise WrongOutput(f"the method {method} can't name a stage per_image; time_per_image_s is measured")
    return Solution(steps, seconds, counts)


def as_numbers(values: Mapping[str, float], method: str) -> dict[str, float]:
    try:
        numbers = {str(name): float(value) for name, value in values.items()}
    except (AttributeError, RuntimeError, TypeError, ValueError):
        raise WrongOutput(f"the method {method} must report numbers by name, got {values!r:.200}") from None
    for name in numbers:
        if name.partition("/")[0] in (*SCORES, "image", "group"):
            raise WrongOutput(f"the method {method} can't report {name}, which the task works out itself")
    return numbers


def _image(image: object, support: tuple[int, int], method: str) -> Tensor:
    rule = f"the method {method} must return a real image of shape {support}, as a tensor or an array"
    if isinstance(image, Tensor):
        is_real = not image.is_complex() and image.dtype != torch.bool
    elif isinstance(image, np.ndarray):
        is_real = image.dtype.kind in "fiu"
    else:
        raise WrongOutput(f"{rule}; got {'None' if image is None else f'a {type(image).__name__}'}")
    if not is_real:
        raise WrongOutput(f"{rule}; got {image.dtype} values")
    if tuple(image.shape) != support:
        raise WrongOutput(f"{rule}; got shape {tuple(image.shape)}")
    if isinstance(image, np.ndarray):
        image = torch.from_numpy(np.array(image, np.float32))
    own = image.detach().to("cpu", torch.float32, copy=True)
    return own if own.isfinite().all() else own.fill_(math.nan)
