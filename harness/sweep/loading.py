"""Reading a sweep file, and laying the command line's overrides over it."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError, unknown
from harness.sweep import overrides
from harness.sweep.schema import Sweep
from harness.task import yaml_text
from harness.task.definition import Params
from harness.task.loading import LoadedTask, installed_tasks, load_task
from harness.task.parameters import accepts, explain, interpret


def shipped_sweeps() -> dict[str, Path]:
    folder = Path(__file__).parents[2] / "search_spaces"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put a file or key in front of the message of any bad input."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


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
    with blaming(name), sys.stdin.buffer if name == "-" else path.open("rb") as file:
        document = yaml_text.read(file)
        if not isinstance(document, dict):
            raise InputError(f"a sweep file is a mapping with a `task:` line, got {str(document)[:80]!r}")
    if document.get("name") is None and name != "-":
        document["name"] = path.stem
    return document, path.absolute().parent


def sweep_from(
    file: str, document: dict[str, Any], base: Path, arguments: Iterable[str]
) -> tuple[Sweep, LoadedTask]:
    """The validated sweep, with absolute paths and plain values, and its task."""
    pairs = overrides.split(arguments)
    with blaming(file):
        if "sweeps" in document:
            raise InputError("this is a suite of several sweeps, which `harness nightly` runs")
        if "task" in pairs:
            document["task"] = pairs.pop("task")
            loaded = load_task(document["task"], Path.cwd())
        elif isinstance(document.get("task"), str):
            loaded = load_task(document["task"], base)
        else:
            loaded = load_task(Sweep.model_validate(document).task, base)
        model = loaded.task.params
        parameters = {key: text for key, text in pairs.items() if overrides.is_parameter(model, key)}
        for key in pairs.keys() - parameters.keys():
            overrides.set_key(document, key, pairs[key])
        sweep = Sweep.model_validate(document)
        _check_references(sweep, model, parameters)
        sweep = _interpreted(sweep, model, base)
        for key, text in parameters.items():
            parameter = re.sub(r"^(params|grid)\.", "", key)
            sweep = overrides.set_parameter(
                sweep, parameter, overrides.parameter_values(model, parameter, text)
            )
        return Sweep.model_validate(sweep.model_dump(exclude_unset=True)), loaded


def _check_references(sweep: Sweep, model: type[Params], overridden: Iterable[str]) -> None:
    if not sweep.search and (idle := sweep.model_fields_set & {"budget", "sampler"}):
        raise InputError(f"{min(idle)}: belongs to a search, and the sweep has no `search:`")
    swept = {name for grid in sweep.grid for name in grid} | set(sweep.search) | set(overridden)
    for name in sweep.then.keep_best if sweep.then else ():
        if name not in swept:
            raise InputError(f"then.keep_best: {unknown('swept parameter', name, sorted(swept))}")


def _interpreted(sweep: Sweep, model: type[Params], base: Path) -> Sweep:
    def axis(name: str, values: list[Any]) -> list[Any]:
        [first, *others] = values
        numeric = name in model.model_fields and not accepts(model, name) & {str, Path}
        if numeric and not others and isinstance(first, str) and ", " in first:  # the brackets were left out
            values = overrides.values(name, first)
        return [interpret(model, name, value, base) for value in values]

    def section(given: Any, prefix: str) -> Any:
        with blaming(f"{prefix}params"):
            params = {name: interpret(model, name, value, base) for name, value in given.params.items()}
        with blaming(f"{prefix}grid"):
            grids = [{name: axis(name, values) for name, values in grid.items()} for grid in given.grid]
        return given.model_copy(update={"params": params, "grid": grids})

    search = dict(sweep.search)
    with blaming("search"):
        for name, dimension in sweep.search.items():
            choices = axis(name, dimension.choices or [dimension.low])
            if dimension.choices:
                search[name] = dimension.model_copy(update={"choices": choices})
    then = sweep.then and section(sweep.then, "then.")
    result: Sweep = section(sweep, "").model_copy(update={"search": search, "then": then})
    return result
