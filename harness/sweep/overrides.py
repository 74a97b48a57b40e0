"""`KEY=VALUE` on the command line."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.sweep.schema import Sweep
from harness.task import yaml_text
from harness.task.definition import Params
from harness.task.parameters import accepts, interpret


def split(arguments: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for argument in arguments:
        key, equals, text = (part.strip() for part in argument.partition("="))
        if not (key and equals):
            raise InputError(f"an override is written KEY=VALUE, with no spaces; got {argument!r}")
        if key in pairs:
            raise InputError(f"{key} is given twice, as {pairs[key]!r} and {text!r}; an axis is {key}=a,b")
        pairs[key] = text
    return pairs


def values(key: str, text: str) -> list[Any]:
    """`a,b` is two values; `[a,b]` and `"a,b"` are one. Outside brackets and quotes, # and : are text."""
    try:
        if re.search(r"""(^|,)\s*[\[{"']""", text):
            return list(yaml_text.parse(f"[{text}]"))
        return [yaml_text.scalar(item.strip()) for item in text.removesuffix(",").split(",")]
    except InputError as error:
        raise InputError(f"{key}={text}: {error}") from None


def parameter_values(model: type[Params], name: str, text: str) -> list[Any]:
    """The name of an existing file is one value, whatever commas it has."""
    is_path = name in model.model_fields and Path in accepts(model, name) and os.access(text, os.F_OK)
    return [interpret(model, name, item, Path.cwd()) for item in ([text] if is_path else values(name, text))]


def is_parameter(model: type[Params], key: str) -> bool:
    """A parameter wins over a top-level key of the same name, which is then written `sweep.KEY`."""
    if key in model.model_fields or key.startswith(("params.", "grid.")):
        return True
    if key.removeprefix("sweep.").partition(".")[0] in Sweep.model_fields:
        return False
    raise InputError(unknown("parameter or key", key, [*model.model_fields, *Sweep.model_fields]))


def set_key(document: dict[str, Any], key: str, text: str) -> None:
    *sections, last = key.removeprefix("sweep.").split(".")
    for section in sections:
        inner = document.get(section)
        document[section] = dict(inner) if isinstance(inner, dict) else {}
        document = document[section]
    given = values(key, text)
    document[last] = given[0] if len(given) == 1 else given


def set_parameter(sweep: Sweep, name: str, given: list[Any]) -> Sweep:
    """One value fixes the parameter throughout. Several replace its axis, in `then` if it has one there."""

    def replaced(section: Any, axis: bool) -> Any:
        params = {key: value for key, value in section.params.items() if key != name}
        grids = [{key: value for key, value in grid.items() if key != name} for grid in section.grid]
        if axis:
            grids = [grid | {name: given} for grid in section.grid]
        elif section is sweep:
            params[name] = given[0]
        return section.model_copy(update={"params": params, "grid": grids})

    axis = len(given) > 1
    if axis and sweep.then and any(name in grid for grid in sweep.then.grid):
        return sweep.model_copy(update={"then": replaced(sweep.then, axis=True)})
    search = {key: value for key, value in sweep.search.items() if key != name}
    then = sweep.then and replaced(sweep.then, axis=False)
    result: Sweep = replaced(sweep, axis).model_copy(update={"search": search, "then": then})
    return result
