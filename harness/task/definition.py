"""What a task is: a function, its parameters and its metrics."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict

from harness.errors import InputError, brief, unknown
from harness.task.nesting import dotted_fields

if TYPE_CHECKING:
    from harness.trial.context import Context

TaskFunction = Callable[[Any, "Context"], Mapping[str, float]]


class Params(BaseModel):
    """A task's parameters. A field typed `Path` is an input file or folder, identified by its content."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        protected_namespaces=(),
        ser_json_inf_nan="constants",
    )


class Condition:
    """Marks a parameter that says what problem is posed: `sigma: Annotated[float, Condition]`.

    Configurations compete only under the same conditions.
    """


@cache
def conditions_of(model: type[BaseModel]) -> list[str]:
    fields = {dotted: owner.model_fields[name] for dotted, owner, name in dotted_fields(model)}
    return [name for name, field in fields.items() if _has_condition([*field.metadata, field.annotation])]


def _has_condition(parts: Iterable[Any]) -> bool:
    return any(
        part is Condition or isinstance(part, Condition) or _has_condition(get_args(part)) for part in parts
    )


@dataclass(frozen=True)
class Metric:
    """Which way is better, the unit, the change too small to matter, and a factor for printed tables."""

    best: Literal["min", "max"]
    unit: str = ""
    tolerance: float | None = None
    scale: float = 1

    def __post_init__(self) -> None:
        if self.best not in ("min", "max"):
            raise InputError(f"a metric's best must be 'min' or 'max', got {self.best!r}")

    @property
    def measures(self) -> Literal["time", "memory", "quality"]:
        """By the unit. Time and memory depend on the machine, and no seed makes them repeat."""
        if self.best == "min" and re.fullmatch(r"([mµu]?s|seconds|min|h)(/.+)?", self.unit):
            return "time"
        return "memory" if self.best == "min" and re.fullmatch(r"[KMG]i?B", self.unit) else "quality"


MEASURED = {"runtime_s": Metric("min", "s"), "peak_memory_mb": Metric("min", "MB")}


def declaration(name: str, declared: Mapping[str, Metric]) -> Metric | None:
    """An undeclared metric goes by the one that it is a part of (psnr/natural), or by its ending (fit_s)."""
    whole = name.partition("/")[0]
    by_ending = {"s": Metric("min", "s"), "ms": Metric("min", "ms"), "mb": Metric("min", "MB")}
    return (
        declared.get(name)
        or declared.get(whole)
        or by_ending.get(whole.rpartition("_")[2] if "_" in whole else "")
    )


def is_cost(name: str, declared: Mapping[str, Metric]) -> bool:
    metric = declaration(name, declared)
    return metric is not None and metric.measures != "quality"


@cache
def check_metric_name(name: str) -> None:
    """Refuse a name that MLflow would refuse, which would cost every other value in its batch."""
    legal = re.compile(r"[\w.\- :/]{1,200}")
    if (
        not isinstance(name, str)
        or not legal.fullmatch(name)
        or any(part in ("", ".") or part.startswith("..") for part in name.split("/"))
    ):
        nearest = "_".join(re.findall(r"\w+", str(name)))[:200] or "metric"
        raise InputError(
            "a metric's name is 1 to 200 letters, digits, spaces and _ - . : /, with no empty or dotted "
            f"part between slashes; got {brief(name)}. Did you mean {nearest!r}?"
        )


@dataclass(frozen=True)
class Task:
    """A function that `@task` has described. Calling it calls the function."""

    function: TaskFunction
    params: type[Params]
    metrics: Mapping[str, Metric]
    checks: Sequence[Callable[..., object]]
    data: Sequence[Path]
    objective: Callable[[Any], str] | None

    def __call__(self, params: Params, ctx: "Context") -> Mapping[str, float]:
        return self.function(params, ctx)

    def default_objective(self, params: Params) -> str:
        return self.objective(params) if self.objective else next(iter(self.metrics))


def task(
    *,
    metrics: Mapping[str, Metric],
    checks: Sequence[Callable[..., object]] = (),
    data: Sequence[Path] = (),
    objective: Callable[[Any], str] | None = None,
) -> Callable[[TaskFunction], Task]:
    """Turn `function(params, ctx) -> metrics` into a task.

    The first of `metrics` is the default objective, unless `objective(params)` names another.
    Each of `checks` takes some parameters by name and raises ValueError or OSError on bad input, before
    any trial starts. `data` lists files that come with the task, and count as part of its source.
    """
    if not metrics or not all(isinstance(metric, Metric) for metric in metrics.values()):
        raise InputError(f"metrics must map at least one name to a Metric, got {brief(metrics)}")
    for name in metrics:
        check_metric_name(name)

    def describe(function: TaskFunction) -> Task:
        params = _params_class(function)
        for check in checks:
            for name in inspect.signature(check).parameters:
                if name not in params.model_fields:
                    raise InputError(f"{check.__name__}: {unknown('parameter', name, params.model_fields)}")
        measured = {name: metric for name, metric in MEASURED.items() if name not in metrics}
        return Task(function, params, {**metrics, **measured}, checks, data, objective)

    return describe


def _params_class(function: TaskFunction) -> type[Params]:
    arguments = list(inspect.signature(function).parameters)
    params = get_type_hints(function).get(arguments[0]) if len(arguments) == 2 else None
    if not (isinstance(params, type) and issubclass(params, Params)):
        raise InputError(
            "a task takes (params, ctx), with params annotated as a subclass of harness.Params; "
            f"got {function.__name__}{inspect.signature(function)}"
        )
    return params
