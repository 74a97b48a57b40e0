"""`KEY=VALUE` on the command line."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.sweep.schema import Dimension, Sweep
from harness.task import yaml_text
from harness.task.definition import Params
from harness.task.vocabulary import Vocabulary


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


def values(key: str, text: str, verbatim: bool = False) -> list[Any]:
    """`a,b` is two values; `[a,b]` and `"a,b"` are one. Outside brackets and quotes, # and : are text."""
    try:
        if re.search(r"""(^|,)\s*[\[{"']""", text):
            return list(yaml_text.parse(f"[{text}]", verbatim))
        return [yaml_text.scalar(item.strip(), verbatim) for item in text.removesuffix(",").split(",")]
    except InputError as error:
        raise InputError(f"{key}={text}: {error}") from None


def parameter_values(vocabulary: Vocabulary, name: str, text: str) -> list[Any]:
    """The name of an existing file is one value, whatever commas it has."""
    is_path = Path in vocabulary.accepts(name) and os.access(text, os.F_OK)
    items = [text] if is_path else values(name, text, vocabulary.is_verbatim)
    return [vocabulary.interpret(name, item, Path.cwd()) for item in items]


def single_values(model: type[Params], arguments: Iterable[str]) -> dict[str, Any]:
    """The parameters of one trial."""
    pairs, given = split(arguments), {}

    def mentions(name: str) -> list[tuple[Any, Path]]:
        return [(value, Path.cwd()) for value in values(name, pairs[name])] if name in pairs else []

    vocabulary = Vocabulary(model, mentions)
    for name, text in pairs.items():
        given[name], *more = parameter_values(vocabulary, name, text)
        if more:
            raise InputError(f"{name}: one trial takes one value, got {text}; `harness run` takes an axis")
    return given


def parameter_named(vocabulary: Vocabulary, key: str) -> str | None:
    """None for a top-level key. A parameter wins over one, which is then written `sweep.KEY`."""
    if key.startswith(("params.", "grid.")):
        return key.partition(".")[2]
    top_level = key.removeprefix("sweep.").partition(".")[0] in Sweep.model_fields
    return key if vocabulary.reaches(key) or not top_level else None


def _path_of(key: str) -> list[str]:
    """A plug-in's parameter has a dot in its name, and is still one step."""
    key = key.removeprefix("sweep.")
    fields = "|".join(Dimension.model_fields)
    if match := re.fullmatch(rf"(search)\.(.+?)(?:\.({fields}))?|(then)\.(params|grid)\.(.+)", key):
        return list(filter(None, match.groups()))
    return key.split(".")


def set_key(document: dict[str, Any], key: str, text: str) -> None:
    *sections, last = _path_of(key)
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
    start = [{key: value for key, value in point.items() if key != name} for point in sweep.start]
    then = sweep.then and replaced(sweep.then, axis=False)
    result: Sweep = replaced(sweep, axis).model_copy(update={"search": search, "start": start, "then": then})
    return result
