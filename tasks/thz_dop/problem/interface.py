"""What a method is given, and what an iterative one yields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch

from thz_dop.problem.model import Maps, Scan

NamedMaps = Maps | Mapping[str, Any]


@dataclass(frozen=True)
class Problem(Scan):
    """A noisy scan, which the method may overwrite, and nothing that comes from the truth.

    `tv` is the weight of total variation in `regularized_loss`.
    """

    tv: float
    seed: int
    device: torch.device

    @classmethod
    def of(cls, scan: Scan, *, tv: float = 0.0, seed: int = 0, device: torch.device | str = "cpu") -> Self:
        return cls(scan.data, scan.sampling, scan.max_value, tv, seed, torch.device(device))


class Step(NamedTuple):
    """The maps after `step` iterations.

    A method that yields only some iterations may give the maps of its `lowest` loss with the last one,
    so that `best_loss` covers them all.
    """

    step: int
    maps: NamedMaps
    lowest: NamedMaps | None = None
