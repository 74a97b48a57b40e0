"""Finding a task by its installed name, or as `./file.py:name`."""

import importlib
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from harness.definition import Task
from harness.errors import InputError, unknown
from harness.identity import digest
from harness.sources import forget_sources, sources_of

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
        module = _guarded(str(path), lambda: _import_file(path))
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


def import_root(file: Path) -> Path:
    """A file's folder or, if that is a package, the folder that the package is imported from."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    return root


def _import_file(path: Path) -> ModuleType:
    forget_sources()
    root = import_root(path)
    # Last on the path, so that a neighbouring ray.py can't replace what the harness imports.
    sys.path += {str(root), str(path.parent)} - set(sys.path)
    # Bytecode is matched to its source by size and whole seconds, so it can outlive a quick edit.
    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
    try:
        if root != path.parent:
            return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
        spec = spec_from_file_location("harness_task", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    finally:
        sys.dont_write_bytecode = before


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
