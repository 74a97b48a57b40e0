"""Finding a task by its installed name, or as `./file.py:name`."""

import importlib
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TypeVar

from harness.errors import InputError, unknown
from harness.task.definition import Task
from harness.task.identity import digest
from harness.task.importing import import_file
from harness.task.sources import sources_of

T = TypeVar("T")


@dataclass(frozen=True)
class LoadedTask:
    reference: str  # finds it again from any folder
    task: Task
    source: str  # the hash of its code and data
    uses_torch: bool
    folder: Path
    files: frozenset[Path]  # its own source files


def installed_tasks() -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group="harness.tasks"))}


def locate(text: str, base: Path) -> Path:
    """The absolute path that a user means by `text`, which may have been typed on Windows."""
    path = base / Path(text).expanduser()
    return (path if path.exists() else base / Path(text.replace("\\", "/")).expanduser()).absolute()


def load_task(reference: str, base: Path) -> LoadedTask:
    """Import a task and hash its source. A relative file starts at `base`."""
    file, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        file, name = reference, ""
    if file:
        path = locate(file, base).resolve()
        if not path.is_file() or path.suffix != ".py":
            raise InputError(f"task {reference!r}: no such Python file: {path}")
        module = _guarded(str(path), lambda: import_file(path))
    else:
        points = installed_tasks()
        if name not in points:
            raise InputError(f"{unknown('task', name, points)}; or your own, as ./file.py:function")
        module = _guarded(name, lambda: importlib.import_module(points[name].module))
        name = points[name].attr
    tasks = {key: value for key, value in vars(module).items() if isinstance(value, Task)}
    if not name and len(tasks) == 1:
        [name] = tasks
    if name not in tasks:
        raise InputError(f"{module.__file__}: {unknown('@task function', name, tasks)}")
    sources = _guarded(reference, lambda: sources_of(module.__name__))
    return LoadedTask(
        reference=f"{path}:{name}" if file else reference,
        task=tasks[name],
        source=digest([sources.digest, name, tasks[name].data]),
        uses_torch="torch" in sources.libraries,
        folder=Path(module.__file__ or ".").parent,
        files=sources.files,
    )


def _guarded(what: str, load: Callable[[], T]) -> T:
    """Report a task that can't be imported by its last line of the user's code."""
    try:
        return load()
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise InputError(f"{what} can't be loaded: {type(error).__name__}: {error}{place}") from error
