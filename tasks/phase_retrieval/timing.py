"""Stages that carry their own run time, so that a cached result is never reported as free."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Timed(Generic[T]):
    value: T
    seconds: float


def timed(function: Callable[P, T]) -> Callable[P, Timed[T]]:
    """For functions that return CPU tensors, and so have waited for the device."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> Timed[T]:
        start = time.perf_counter()
        value = function(*args, **kwargs)
        return Timed(value, time.perf_counter() - start)

    return run
