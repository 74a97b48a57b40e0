"""From the values that a user typed to a task's validated parameters, and their identity."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from harness.errors import InputError, brief, unknown
from harness.task.content import content_digest
from harness.task.definition import Params, Task
from harness.task.identity import Hasher, digest
from harness.task.loading import LoadedTask, locate
from harness.task.yaml_text import Number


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


def interpret(model: type[BaseModel], name: str, value: Any, base: Path) -> Any:
    """Read a value as its field's type suggests: paths start at `base`, and `007` can be text."""
    if name not in model.model_fields:
        raise InputError(f"{unknown('parameter', name, model.model_fields)}. Its value: {brief(value)}")
    kinds = accepts(model, name)
    if isinstance(value, list | tuple):
        return [interpret(model, name, item, base) for item in value]
    if isinstance(value, dict):
        nested = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        if len(nested) == 1:
            return {key: interpret(nested[0], key, item, base) for key, item in value.items()}
        return {key: interpret(model, name, item, base) for key, item in value.items()}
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


def resolve(task: Task, given: Mapping[str, Any]) -> Params:
    try:
        return task.params.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """One line for each refused key: the key, the rule, then the value."""

    def line(problem: ErrorDetails) -> str:
        where, value = [part for part in problem["loc"] if isinstance(part, str)], problem["input"]
        rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if problem["type"] == "missing":
            rule = "a value is required"
        elif problem["type"] == "literal_error":
            rule = unknown(
                "value", value, re.split(r"'?(?:, | or )'?", problem["ctx"]["expected"].strip("'"))
            )
        elif problem["type"] != "value_error":
            rule += f", got {brief(value)}"
        # pydantic adds the branch of a union to the place, which is no key of the user's
        keys = where[:1] + [key for key in where[1:] if not re.fullmatch(r"int|float|str|.*[\[-].*", key)]
        return f"{'.'.join(keys)}: {rule}" if keys else rule

    causes = [problem for problem in error.errors() if problem["type"] != "default_factory_not_called"]
    first_of_each = {problem["loc"][:1]: problem for problem in reversed(causes)}
    return "\n".join(map(line, reversed(first_of_each.values())))


@dataclass(frozen=True)
class Checked:
    params: Params
    identity: str  # a hash of the values, in which a file stands for its content
    inputs: dict[Path, str]  # the hash of each of those files


class Preflight:
    """Validates configurations before any trial starts, reading each input and running each check once."""

    def __init__(self, loaded: LoadedTask, out: Path) -> None:
        self._loaded, self._out = loaded, out.resolve()
        self._passed: set[tuple[int, str]] = set()
        self.inputs: dict[Path, str] = {}

    def content(self, path: Path) -> str:
        if path not in self.inputs:
            if self._out.is_relative_to(path.resolve()):
                raise InputError(
                    f"the output folder {self._out} is inside the input {path}; use another --out"
                )
            self.inputs[path] = content_digest(path)
        return self.inputs[path]

    def __call__(self, given: Mapping[str, Any]) -> Checked:
        params, hasher = resolve(self._loaded.task, given), Hasher(self.content)
        for name, value in params:
            if not isinstance(value, int | float | str | None):
                try:
                    hasher.digest(value)
                except (InputError, OSError, TypeError) as error:
                    raise InputError(f"{name}: {error}") from None
        for number, check in enumerate(self._loaded.task.checks):
            arguments = {name: getattr(params, name) for name in inspect.signature(check).parameters}
            if (seen := (number, digest(arguments, self.content))) not in self._passed:
                try:
                    check(**arguments)
                except (ValueError, OSError) as error:
                    raise InputError(str(error)) from None
                self._passed.add(seen)
        inputs = {path: self.inputs[path] for path in sorted(hasher.paths)}
        return Checked(params, hasher.digest(dict(params)), inputs)
