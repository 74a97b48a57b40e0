"""Reading a sweep file, and laying the command line's overrides over it."""

import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from types import MappingProxyType
from typing import Any

from harness.errors import InputError, brief, errors_about, unknown
from harness.sweep import commands, overrides
from harness.sweep.schema import Dimension, Sweep
from harness.task import snapshot, yaml_text
from harness.task.loading import LoadedTask, installed_tasks, load_command, load_task
from harness.task.parameters import validated
from harness.task.script_code import how_to_sweep
from harness.task.vocabulary import Vocabulary


def shipped_sweeps() -> dict[str, Path]:
    folder = Path(__file__).parents[2] / "search_spaces"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_document(name: str) -> tuple[dict[str, Any], Path]:
    """The keys of a file, a shipped sweep or standard input (`-`), and the folder that its paths start at.

    A task stands for a sweep with nothing but that task, which overrides can fill in.
    """
    path = Path(name).expanduser()
    if task := re.fullmatch(r"(.*)\.py(?::(\w+))?", name):
        return {"task": name, "name": task[2] or Path(task[1]).name}, Path.cwd()
    if name != "-" and (not path.exists() or path.is_dir()):
        if name not in shipped_sweeps():
            if name in installed_tasks():
                return {"task": name, "name": name}, Path.cwd()
            nearby = [str(file) for file in sorted(path.parent.glob("*.y*ml"))[:20]]
            raise InputError(f"no such file, and an {unknown('sweep', name, [*nearby, *shipped_sweeps()])}")
        path = shipped_sweeps()[name]
    if path.suffix in (".sh", ".bash", ".R", ".jl"):
        raise InputError(how_to_sweep(path))
    with errors_about(name), sys.stdin.buffer if name == "-" else path.open("rb") as file:
        document = yaml_text.read(file)
        if not isinstance(document, dict):
            raise InputError(
                f"a sweep file is a mapping with a `task:` or `command:` line, got {str(document)[:80]!r}"
            )
    if document.get("name") is None and name != "-":
        document["name"] = path.stem
    return document, path.absolute().parent


def sweep_from(
    file: str, document: dict[str, Any], base: Path, arguments: Iterable[str]
) -> tuple[Sweep, LoadedTask]:
    """The validated sweep, with absolute paths and plain values, and its task."""
    pairs = overrides.split(arguments)
    with errors_about(file):
        if "sweeps" in document:
            raise InputError("this is a suite of several sweeps, which `harness nightly` runs")
        if command := commands.take_command(document, pairs, base):
            document["task"], loaded = command.reference, load_command(command)
        elif "task" in pairs:
            document["task"] = pairs.pop("task")
            loaded = load_task(document["task"], Path.cwd())
        elif isinstance(document.get("task"), str):
            loaded = load_task(document["task"], base)
        else:
            loaded = load_task(validated(Sweep, document).task, base)
        vocabulary = vocabulary_of(_outline(document, pairs), loaded, base, _by_name(pairs))
        parameters = {}
        for key, text in pairs.items():
            if name := overrides.parameter_named(vocabulary, key):
                parameters[name] = text
            else:
                overrides.set_key(document, key, text)
        sweep = validated(Sweep, document)
        if command:
            commands.check_placeholders(command, sweep, parameters)
            loaded = replace(loaded, task=command.task(commands.whole_ranges(document) - parameters.keys()))
        _check_references(sweep, vocabulary, parameters)
        sweep = _interpreted(sweep, vocabulary, base)
        for name, text in parameters.items():
            sweep = overrides.set_parameter(sweep, name, overrides.parameter_values(vocabulary, name, text))
        return validated(Sweep, sweep.model_dump(exclude_unset=True)), loaded


def _outline(document: dict[str, Any], pairs: Mapping[str, str]) -> Sweep:
    """The keys that can name plug-ins. Only once those are loaded can parameters be told from other keys."""
    outline = {key: value for key, value in document.items() if key in ("params", "grid", "search", "then")}
    for key, text in pairs.items():
        if re.fullmatch(r"(sweep\.)?(search|then)\..+|(sweep\.)?(params|grid|search|then)", key):
            overrides.set_key(outline, key, text)
    with suppress(InputError):  # the whole sweep gets the same message, or a parameter has a key's name
        return validated(Sweep, {"name": "-", "task": "-", "budget": 1, **outline})
    return validated(Sweep, {"name": "-", "task": "-"})


def _by_name(pairs: Mapping[str, str]) -> dict[str, str]:
    return {re.sub(r"^(params|grid)\.", "", key): text for key, text in pairs.items()}


def vocabulary_of(
    sweep: Sweep, loaded: LoadedTask, base: Path, overridden: Mapping[str, str] = MappingProxyType({})
) -> Vocabulary:
    def mentions(name: str) -> list[tuple[Any, Path]]:
        if name in overridden:
            return [(value, Path.cwd()) for value in overrides.values(name, overridden[name])]
        values = list(sweep.search[name].choices or ()) if name in sweep.search else []
        for phase in filter(None, [sweep, sweep.then]):
            values += [phase.params[name]] if name in phase.params else []
            values += [value for grid in phase.grid for value in _unbracketed(name, grid.get(name, []))]
        return [(value, base) for value in values]

    snapshot.activate(loaded.program.snapshot)  # a suite has loaded other tasks since
    return Vocabulary(loaded.task.params, mentions)


def _unbracketed(name: str, values: list[Any]) -> list[Any]:
    """An axis whose brackets were left out reads as one text."""
    is_text = len(values) == 1 and isinstance(values[0], str) and ", " in values[0]
    return overrides.values(name, values[0]) if is_text else values


def _check_references(sweep: Sweep, vocabulary: Vocabulary, overridden: Iterable[str]) -> None:
    for name in overridden:
        if name not in vocabulary and "." not in name:
            raise InputError(unknown("parameter or key", name, [*vocabulary.names, *Sweep.model_fields]))
    if not sweep.search and (idle := sweep.model_fields_set & {"budget", "sampler", "start", "stop"}):
        raise InputError(f"{min(idle)}: belongs to a search, and the sweep has no `search:`")
    swept = {name for grid in sweep.grid for name in grid} | set(sweep.search) | set(overridden)
    for name, dimension in sweep.search.items():
        for other in dimension.when.keys() - swept - sweep.params.keys():
            raise InputError(
                f"search.{name}.when: {unknown('parameter of this sweep', other, [*swept, *sweep.params])}"
            )
    for name in {name for point in sweep.start for name in point} - sweep.search.keys():
        raise InputError(f"start: {unknown('searched parameter', name, sweep.search)}")
    for name in sweep.then.keep_best if sweep.then else ():
        if name not in swept:
            raise InputError(f"then.keep_best: {unknown('swept parameter', name, sorted(swept))}")


def _interpreted(sweep: Sweep, vocabulary: Vocabulary, base: Path) -> Sweep:
    def axis(name: str, values: list[Any]) -> list[Any]:
        if name in vocabulary and not vocabulary.accepts(name) & {str, Path}:
            values = _unbracketed(name, values)
        return [vocabulary.interpret(name, value, base) for value in values]

    def section(given: Any, prefix: str) -> Any:
        with errors_about(f"{prefix}params"):
            params = {name: vocabulary.interpret(name, value, base) for name, value in given.params.items()}
        with errors_about(f"{prefix}grid"):
            grids = [{name: axis(name, values) for name, values in grid.items()} for grid in given.grid]
        return given.model_copy(update={"params": params, "grid": grids})

    search = dict(sweep.search)
    with errors_about("search"):
        for name, dimension in sweep.search.items():
            choices = axis(name, dimension.choices or [dimension.low])
            changes = {"when": {other: axis(other, values) for other, values in dimension.when.items()}}
            search[name] = dimension.model_copy(
                update=changes | ({"choices": choices} if dimension.choices else {})
            )
    with errors_about("start"):
        start = [
            {name: vocabulary.interpret(name, v, base) for name, v in point.items()} for point in sweep.start
        ]
    _check_space(search, start)
    then = sweep.then and section(sweep.then, "then.")
    result: Sweep = section(sweep, "").model_copy(update={"search": search, "start": start, "then": then})
    return result


def _check_space(search: Mapping[str, Dimension], start: list[dict[str, Any]]) -> None:
    with errors_about("start"):
        for name, value in (pair for point in start for pair in point.items()):
            if not search[name].holds(value):
                raise InputError(f"{name} must be a value that its search can choose, got {brief(value)}")
    for name, dimension in search.items():
        for other, values in dimension.when.items():
            if other in search and not all(value in (search[other].choices or ()) for value in values):
                raise InputError(f"search.{name}.when: must name choices of {other}, got {brief(values)}")
    try:
        TopologicalSorter({name: dimension.when for name, dimension in search.items()}).prepare()
    except CycleError as error:
        raise InputError(f"search: `when` goes round in a circle: {', '.join(error.args[1])}") from None
