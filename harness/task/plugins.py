"""Parameters whose values are functions with parameters of their own, such as methods and networks."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel
from pydantic_core import CoreSchema, core_schema

from harness.errors import InputError
from harness.task.definition import Params, conditions_of

if TYPE_CHECKING:
    from harness.trial.context import Context

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, kw_only=True)
class Slot:
    """Marks a parameter that takes a plug-in: `method: Annotated[Plugin, Slot(...)]`.

    Its values are the names in `choices`, those of the entry-point `group`, and `./file.py:name`.
    """

    arguments: Sequence[str]  # what every plug-in is given, by position
    default: str | None
    group: str = ""
    choices: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    context: bool = False  # whether a plug-in may also take `ctx`


@dataclass(frozen=True)
class Plugin:
    """A chosen plug-in with its validated parameters. Calling it calls the function."""

    name: str
    function: Callable[..., Any]
    params: Params
    origin: str = ""  # module:name, unless it is part of the code that has the slot

    @classmethod
    def of(cls, slot: Slot, function: Callable[..., Any], /, **values: Any) -> Self:
        check_signature(slot, function, function.__name__)
        return cls(function.__name__, function, params_class(function)(**values))

    def __call__(self, *arguments: Any, ctx: "Context | None" = None) -> Any:
        extras = _extras(self.function)
        return self.function(*arguments, **{name: self.params if extras[name] else ctx for name in extras})

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        by_name = core_schema.plain_serializer_function_ser_schema(lambda chosen: chosen.name)
        return core_schema.is_instance_schema(cls, serialization=by_name)


def plugin(*, checks: Sequence[Callable[..., object]]) -> Callable[[Function], Function]:
    """Give a plug-in checks that run before any trial, as a task's do.

    Each takes parameters by name: the plug-in's own, or those of the task or plug-in that has its slot.
    """

    def attach(function: Function) -> Function:
        function.harness_checks = checks  # type: ignore[attr-defined]
        return function

    return attach


def checks_of(chosen: Plugin) -> Sequence[Callable[..., object]]:
    return getattr(chosen.function, "harness_checks", ())


@cache
def slots_of(model: type[BaseModel]) -> dict[str, Slot]:
    fields = model.model_fields.items()
    return {name: mark for name, info in fields for mark in info.metadata if isinstance(mark, Slot)}


def plugins_in(params: Params) -> Iterator[Plugin]:
    """Each one comes before those that it has chosen in turn."""
    for name in slots_of(type(params)):
        if chosen := getattr(params, name):
            yield chosen
            yield from plugins_in(chosen.params)


def params_class(function: Callable[..., Any]) -> type[Params]:
    return next(filter(None, _extras(function).values()), Params)


def check_signature(slot: Slot, function: Callable[..., Any], name: str) -> None:
    extras, signature = _extras(function), inspect.signature(function)
    models = [model for model in extras.values() if model]
    with suppress(TypeError):
        signature.bind(*slot.arguments, **extras)
        if len(models) <= 1 and (slot.context or len(models) == len(extras)):
            _refuse_conditions(params_class(function), name)
            return
    wanted = ", ".join([*slot.arguments, "params", *(["ctx"] if slot.context else [])])
    optional = "params and ctx may be left out" if slot.context else "params may be left out"
    raise InputError(
        f"a plug-in here takes ({wanted}), with params annotated as a subclass of harness.Params; "
        f"{optional}. Got {name}({', '.join(signature.parameters)})"
    )


def _refuse_conditions(model: type[Params], name: str) -> None:
    if conditions := conditions_of(model):
        raise InputError(f"{name}.{conditions[0]}: only a task's own parameters can be conditions")


@cache
def _extras(function: Callable[..., Any]) -> dict[str, type[Params] | None]:
    """The arguments that the harness fills: the one for parameters with its class, and the context's."""
    found: dict[str, type[Params] | None] = {}
    for name, argument in inspect.signature(function).parameters.items():
        annotation = _evaluated(argument.annotation, function)
        if isinstance(annotation, type) and issubclass(annotation, Params):
            found[name] = annotation
        elif name == "ctx" or getattr(annotation, "__name__", None) == "Context":
            found[name] = None
    return found


def _evaluated(annotation: object, function: Callable[..., Any]) -> object:
    """One at a time, since another argument's type may be imported only for type checkers."""
    if isinstance(annotation, str) and (module := inspect.getmodule(function)):
        with suppress(NameError, AttributeError, SyntaxError):
            return eval(annotation, vars(module))
    return annotation
