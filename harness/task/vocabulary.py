"""The names that a command may set, and how to read the values that a user typed for them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from harness.errors import InputError, brief, errors_about, unknown
from harness.task.command import Arguments, value_of
from harness.task.definition import Params
from harness.task.loading import locate
from harness.task.nesting import dotted_fields
from harness.task.plugin_loading import Implementation, absolute_reference, find, offered
from harness.task.plugins import Plugin, Slot, slots_of
from harness.task.yaml_text import Number, scalar

Field = tuple[type[BaseModel], str]
Mentions = Callable[[str], Iterable[tuple[Any, Path]]]  # a name's values, each with the folder it starts at


class Vocabulary:
    """A task's parameters, and those of the plug-ins that a command mentions, which this loads."""

    def __init__(self, model: type[Params], mentions: Mentions = lambda name: ()) -> None:
        self._model = model

        def mentioned(slot: Slot, names: list[str]) -> Iterator[Implementation]:
            for name in names:
                with errors_about(name):
                    references = [absolute_reference(v, base) for v, base in mentions(name) if v is not None]
                    yield from (find(slot, reference) for reference in references)
            if slot.default:
                yield find(slot, slot.default)

        self._mentioned = mentioned
        self._fields = _fields_below(model, mentioned)

    @cached_property
    def _offered(self) -> dict[str, list[Field]]:
        """Loading every installed plug-in is slow, and few commands need it."""
        return _fields_below(self._model, lambda slot, names: [*offered(slot), *self._mentioned(slot, names)])

    @property
    def is_verbatim(self) -> bool:
        """Whether values are handed on as text, as a command's are."""
        return issubclass(self._model, Arguments)

    def reaches(self, name: str) -> bool:
        """Whether the task or a mentioned plug-in declares it."""
        return name in self._fields

    def __contains__(self, name: str) -> bool:
        return name in self._fields or name in self._offered

    @property
    def names(self) -> list[str]:
        """The plain ones."""
        return [name for name in self._fields if "." not in name or name in self._model.model_fields]

    def accepts(self, name: str) -> frozenset[Any]:
        return _kinds(self._fields.get(name, ()))

    def interpret(self, name: str, value: Any, base: Path) -> Any:
        if name not in self:
            valid = [other for other in self._fields if "." in other] if "." in name else self.names
            raise InputError(f"{unknown('parameter', name, valid or self.names)}. Its value: {brief(value)}")
        return _interpret(self._fields.get(name) or self._offered[name], name, value, base)


def plugins_below(
    model: type[Params], candidates: Callable[[Slot, list[str]], Iterable[Implementation]]
) -> Iterator[tuple[str, Implementation]]:
    """Each plug-in with its slot's name. `candidates` gets a slot, and the names by which it can be set."""
    seen: set[tuple[str, object]] = set()
    waiting = [("", model)]
    while waiting:
        owner, inner = waiting.pop(0)
        for name, slot in slots_of(inner).items():
            for found in candidates(slot, _spellings(owner, name, model)):
                if (found.name, found.function) not in seen:
                    seen.add((found.name, found.function))
                    waiting.append((found.name, found.model))
                    yield name, found


def _spellings(owner: str, name: str, task: type[Params]) -> list[str]:
    """A name of the task's own reaches no plug-in."""
    if not owner:
        return [name]
    return [f"{owner}.{name}"] if name.partition(".")[0] in task.model_fields else [name, f"{owner}.{name}"]


def _fields_below(
    model: type[Params], candidates: Callable[[Slot, list[str]], Iterable[Implementation]]
) -> dict[str, list[Field]]:
    owners = [("", model), *((found.name, found.model) for _, found in plugins_below(model, candidates))]
    fields: dict[str, list[Field]] = defaultdict(list)
    for owner, inner in owners:
        for dotted, declarer, name in dotted_fields(inner):
            for spelling in _spellings(owner, dotted, model):
                fields[spelling].append((declarer, name))
    return dict(fields)


@cache
def accepts(model: type[BaseModel], name: str) -> frozenset[Any]:
    """The types and literal values that appear anywhere in a field's annotation."""

    def leaves(annotation: Any) -> Iterator[Any]:
        if arguments := get_args(annotation):
            for argument in arguments:
                yield from leaves(argument)
        elif isinstance(annotation, type | str | int | float):
            yield annotation

    return frozenset(leaves(model.model_fields[name].annotation))


def _kinds(fields: Sequence[Field]) -> frozenset[Any]:
    return frozenset().union(*(accepts(*field) for field in fields))


def _interpret(fields: Sequence[Field], name: str, value: Any, base: Path) -> Any:
    """Read a value as its field's type suggests: paths start at `base`, and `007` can be text."""
    kinds = _kinds(fields)
    if Plugin in kinds and value is not None:
        return absolute_reference(value, base)
    if isinstance(value, list | tuple):
        return [_interpret(fields, name, item, base) for item in value]
    if isinstance(value, dict):
        nested = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        if len(nested) == 1:
            return {key: _interpret_nested(nested[0], key, item, base) for key, item in value.items()}
        return {key: _interpret(fields, name, item, base) for key, item in value.items()}
    if isinstance(value, str) and kinds & {int, float} and not kinds & {str, Path, value}:
        value = number if isinstance(number := scalar(value), Number) else value  # it was in quotes
    if isinstance(value, Number) and issubclass(fields[0][0], Arguments):
        return value_of(value)
    if isinstance(value, Number):
        textual = value.text in kinds or (kinds & {str, Path} and not kinds & {int, float})
        value = value.text if textual else value.plain()
    if isinstance(value, bool) and kinds & {int, float} and bool not in kinds:
        raise InputError(f"{name}: must be a number, got {str(value).lower()}")
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"{name}: must be a number, got nan")
    if isinstance(value, Path) or (isinstance(value, str) and Path in kinds and value not in kinds):
        if not str(value):
            raise InputError(f"{name}: must name a file or folder, got ''")
        return str(locate(str(value), base))
    if isinstance(value, str) and value == "None" and type(None) in kinds and not kinds & {str, value}:
        return None
    return value


def _interpret_nested(model: type[BaseModel], name: str, value: Any, base: Path) -> Any:
    if name not in model.model_fields:
        raise InputError(f"{unknown('parameter', name, model.model_fields)}. Its value: {brief(value)}")
    return _interpret([(model, name)], name, value, base)
