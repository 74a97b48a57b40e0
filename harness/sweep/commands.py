"""The keys `command` and `metrics` of a sweep file, and whether its placeholders and parameters agree."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from harness.errors import InputError, brief, errors_about, unknown
from harness.sweep import overrides
from harness.sweep.schema import Real, Section, Sweep, Text
from harness.task import command_line
from harness.task.command import Command
from harness.task.definition import Metric, check_metric_name
from harness.task.parameters import validated
from harness.task.yaml_text import Number

_DIRECTIONS = {f"{best}{end}": best for best in ("min", "max") for end in ("", "imize", "imise", "imum")}


def _direction(best: Any) -> str:
    if str(best).lower() not in _DIRECTIONS:
        raise ValueError(f"must be min or max, got {brief(best)}")
    return _DIRECTIONS[str(best).lower()]


class _Declared(Section):
    best: Annotated[Any, BeforeValidator(_direction)]
    unit: Text = ""
    tolerance: Real | None = None
    scale: Real = 1


def take_command(document: dict[str, Any], pairs: dict[str, str], base: Path) -> Command | None:
    """Out of a sweep's keys and overrides. It runs in the file's folder, unless its script is only here."""
    if "command" not in document and ("command" not in pairs or "task" in document):
        _refuse_lookalikes(document, pairs)
        return None
    given = pairs.pop("command", document.pop("command", None))
    if document.get("task") is not None or "task" in pairs:
        raise InputError("a sweep has a `task` or a `command`, got both")
    with errors_about("command"):
        words = _words(given)
    for key in [key for key in pairs if key.partition(".")[0] == "metrics"]:
        if key not in command_line.names_in(words):
            overrides.set_key(document, key, pairs.pop(key))
    with errors_about("metrics"):
        metrics = _metrics(document.pop("metrics", None))
    there, here = (Command(folder.resolve(), words, metrics) for folder in (base, Path.cwd()))
    return here if here.names_a_file and not there.names_a_file else there


def _refuse_lookalikes(document: Mapping[str, Any], pairs: Mapping[str, str]) -> None:
    if "task" not in document and "task" not in pairs:
        for key in document.keys() - Sweep.model_fields.keys() - {"metrics"}:
            raise InputError(unknown("key", key, ["command", "metrics", *Sweep.model_fields]))
        raise InputError("task: a value is required, or else a `command`")
    if "metrics" in document:
        raise InputError(
            "metrics: belongs to a `command`; a task declares its own, and `objective` picks one"
        )


def _words(given: Any) -> tuple[str, ...]:
    if isinstance(given, str):
        words = command_line.split(given)
    elif isinstance(given, list):
        words = [_word(item) for item in given]
    else:
        words = []
    if not words or not words[0]:
        raise InputError(f"must be a line like `python train.py --lr {{lr}}`, got {brief(given)}")
    return tuple(words)


def _word(item: Any) -> str:
    if isinstance(item, dict) and list(item.values()) == [None]:  # as YAML reads a bare {lr}
        return f"{{{next(iter(item))}}}"
    if not isinstance(item, str | Number):
        raise InputError(f"an argument must be text, so put it in quotes; got {brief(item)}")
    return item.text if isinstance(item, Number) else item


def _metrics(given: Any) -> dict[str, Metric]:
    if isinstance(given, list) and all(isinstance(item, dict) for item in given):
        given = {name: best for item in given for name, best in item.items()}
    if not isinstance(given, dict) or not given:
        raise InputError(
            f"a command needs its metrics, like `metrics: {{val_loss: min}}`; got {brief(given)}"
        )
    metrics = {}
    for name, fields in given.items():
        check_metric_name(name)
        with errors_about(name):
            declared = validated(_Declared, fields if isinstance(fields, dict) else {"best": fields})
        metrics[name] = Metric(**dict(declared))
    return metrics


def whole_ranges(document: Mapping[str, Any]) -> set[str]:
    """The searched ranges that are written in whole numbers. One from 0 to 1 is of fractions."""
    search, whole = document.get("search"), set()
    for name, axis in search.items() if isinstance(search, dict) else ():
        if isinstance(axis, dict):
            low, high, step = axis.get("low"), axis.get("high"), axis.get("step", 1)
            fractions = (low, high) in ((0, 1), (-1, 1)) and "step" not in axis
            if all(isinstance(number, int) for number in (low, high, step)) and not fractions:
                whole.add(name)
    return whole


def check_placeholders(command: Command, sweep: Sweep, overridden: Mapping[str, str]) -> None:
    names = list(dict.fromkeys([*_names_in(sweep), *overridden]))
    if "seed" in names:
        raise InputError("seed is no parameter: `seeds: [1, 2]` gives the values of {seed}")
    idle = [name for name in names if name not in command.parameters]
    for name in command.parameters:
        if name not in names:
            raise InputError(
                f"command: {unknown('placeholder', name, [*names, 'seed'])}. Give it values under `params`, "
                f"`grid` or `search`, or write {{{{{name}}}}} for the braces themselves"
            )
    for name in idle:
        if name not in overridden:
            raise InputError(
                f"command: it has no placeholder {{{name}}}, so the values of {name} would never reach it"
            )


def _names_in(sweep: Sweep) -> Iterator[str]:
    yield from sweep.search
    for phase in filter(None, [sweep, sweep.then]):
        yield from phase.params
        yield from (name for grid in phase.grid for name in grid)
