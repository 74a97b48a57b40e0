"""Stages that carry their own run time, so that each case's share of a batch is known."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from harness import Context

T = TypeVar("T")


def timed_stages(
    function: Callable[..., T], inputs: Iterable[Mapping[str, Any]], ctx: "Context", /, **common: Any
) -> list[tuple[T, float]]:
    """The value and the seconds of `function(**each, **common, device=ctx.device)`, for each of `inputs`."""

    def stage(ctx: "Context", **arguments: Any) -> tuple[T, float]:
        began = ctx.clock()
        value = function(**arguments)
        return value, ctx.clock() - began

    stage.__name__ = function.__name__  # which names its entries in the cache
    return ctx.stages(stage, [{**each, **common, "device": ctx.device} for each in inputs])
