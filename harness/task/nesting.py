"""Dotted names, such as `optim.lr`, for the fields of nested models."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel


@cache
def nested_models(model: type[BaseModel], name: str) -> tuple[type[BaseModel], ...]:
    """Those that a field can hold directly, and not in a list or a dict."""

    def options(annotation: Any) -> Iterator[type[BaseModel]]:
        if get_origin(annotation) in (Union, UnionType, Annotated):
            for option in get_args(annotation):
                yield from options(option)
        elif isinstance(annotation, type(BaseModel)) and issubclass(annotation, BaseModel):
            yield annotation

    return tuple(options(model.model_fields[name].annotation))


def dotted_fields(
    model: type[BaseModel], enclosing: tuple[type[BaseModel], ...] = ()
) -> Iterator[tuple[str, type[BaseModel], str]]:
    """Every field at any depth: its dotted name, the model that declares it, and its name there."""
    for name in model.model_fields:
        yield name, model, name
        for inner in nested_models(model, name):
            if inner not in (model, *enclosing):
                for dotted, owner, last in dotted_fields(inner, (model, *enclosing)):
                    yield f"{name}.{dotted}", owner, last


@cache
def dotted_names(model: type[BaseModel]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _, _ in dotted_fields(model)))


def nested(model: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """With each dotted name laid over its model's given value or, without one, over the field's default."""
    dotted = [name for name in values if name not in model.model_fields and name in dotted_names(model)]
    result = {name: value for name, value in values.items() if name not in dotted}
    for name in sorted(dotted):
        first, *others = name.split(".")
        field = model.model_fields[first]
        if first not in result and not (field.is_required() or field.default_factory_takes_validated_data):
            result[first] = field.get_default(call_default_factory=True)
        result[first] = _with(result.get(first), others, values[name])
    return result


def _with(whole: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    parts = dict(whole or {})
    return parts | {path[0]: _with(parts.get(path[0]), path[1:], value)}


def spread(name: str, value: Any, shown: Any) -> Iterator[tuple[str, Any]]:
    """A model's leaves by their dotted names. `shown` is `value` itself, or what it was dumped as."""
    if isinstance(value, BaseModel):
        parts = dict(shown)
        for field, inner in value:
            yield from spread(f"{name}.{field}", inner, parts.get(field))
    else:
        yield name, shown
