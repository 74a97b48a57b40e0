"""Checking what a method returns or yields. `who` names it in an error, as in "the method mine"."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import torch

from thz_dop.problem.interface import Step
from thz_dop.problem.model import Maps, Real

NAMES = "amplitude, depth, width and phase"


class WrongAnswer(ValueError):
    """A plug-in gave something that breaks the rules. The message says all, so it needs no traceback."""


def steps_of(answer: Any, who: str) -> Iterator[Step]:
    """Maps that are returned are step 0, and maps that are yielded without a step are counted from there."""
    last = -1
    items: Iterator[Any] = answer if isinstance(answer, Iterator) else iter([Step(0, answer)])
    for item in items:
        numbered = isinstance(item, tuple) and len(item) in (2, 3)
        now = Step(*item) if numbered else Step(last + 1, item)
        if not isinstance(now.step, Integral):
            raise WrongAnswer(f"{who} must yield (step, maps) with a whole number, got a {kind_of(now.step)}")
        if now.step <= last:
            got = f"{now.step} after {last}" if last >= 0 else now.step
            raise WrongAnswer(f"{who} must yield steps that rise from 0 or more, got {got}")
        last = now.step
        yield now


def checked_maps(answer: Any, shape: tuple[int, ...], who: str) -> Maps:
    """A copy of the four maps in float64, which the method's next iteration can't change."""
    named = answer._asdict() if isinstance(answer, Maps) else answer
    if not isinstance(named, Mapping):
        raise WrongAnswer(f"{who} must give a dict of {NAMES}, got a {kind_of(answer)}")
    if missing := [name for name in Maps._fields if name not in named]:
        got = ", ".join(map(str, list(named)[:10])) or "an empty dict"
        raise WrongAnswer(f"{who} must give {NAMES} by name, but {missing[0]} is missing; got {got}")
    return Maps(*(checked_map(named[name], shape, f"{who} must give {name}") for name in Maps._fields))


def checked_map(values: Any, shape: tuple[int, ...], rule: str) -> Real:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        values = (values.double() if values.is_floating_point() else values).numpy(force=True)
    if not isinstance(values, np.ndarray):
        raise WrongAnswer(f"{rule} as a tensor or an array, got a {kind_of(values)}")
    if values.dtype.kind not in "iuf":
        raise WrongAnswer(f"{rule} as real numbers, got {values.dtype}")
    if values.shape != shape:
        raise WrongAnswer(f"{rule} in the scan's shape (NX, NY) = {shape}, got {values.shape}")
    return np.array(values, np.float64)


def kind_of(value: object) -> str:
    return type(value).__name__
