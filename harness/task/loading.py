"""Finding a task by its installed name, or as `./file.py:name`."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from harness.errors import InputError, unknown
from harness.task.command import Command
from harness.task.content import content_digest, text_digest
from harness.task.definition import Task
from harness.task.identity import digest
from harness.task.script_code import code_of, how_to_sweep, is_script
from harness.task.snapshot import Snapshot, activate, freeze_below
from harness.task.sources import Sources, forget_sources, parse, sources_of

LOOSE_FILE = "harness_task"  # whatever the file is called, so that it replaces no module and can be renamed


@dataclass(frozen=True)
class Program:
    """All that another process needs to import a task as it is now."""

    module: str
    name: str
    snapshot: Snapshot
    sources: Sources
    environment: dict[str, str]  # what importing it sets, which its libraries may need to see first
    root: Path  # the folder that it is imported from
    command: Command | None = None  # in place of a module; the snapshot then holds its script


@dataclass(frozen=True)
class Code:
    """A task's or a plug-in's."""

    digest: str
    files: dict[str, str]  # the hash of each part, by a name that outlives a move
    root: Path  # where those names start


@dataclass(frozen=True)
class LoadedTask:
    reference: str  # finds it again from any folder
    task: Task
    program: Program
    folder: Path
    data: dict[Path, str]  # the hash of each file or folder that comes with it
    source: str  # one hash of those, and of the modules that importing it runs

    @property
    def code(self) -> Code:
        parts = {Path(path): found for path, found in self.program.sources.loaded.items()} | self.data
        files = {os.path.relpath(path, self.program.root): found[:12] for path, found in parts.items()}
        if command := self.program.command:
            files["the command"] = digest([command.words, sorted(command.metrics)])[:12]
        return Code(self.source, files, self.program.root)


@dataclass(frozen=True)
class Located:
    """A task's module, which hasn't been imported yet."""

    module: str
    name: str  # empty for the module's only task
    file: Path | None  # None for an installed task
    snapshot: Snapshot


def installed_tasks() -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group="harness.tasks"))}


def locate(text: str, base: Path) -> Path:
    """The absolute path that a user means by `text`, which may have been typed on Windows."""
    path = base / Path(text).expanduser()
    return (path if path.exists() else base / Path(text.replace("\\", "/")).expanduser()).absolute()


def import_root(file: Path) -> Path:
    """A file's folder or, if that is a package, the folder that the package is imported from."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    return root


def module_of(file: Path) -> str:
    """Its name within its package, or nothing if it is in none."""
    root = import_root(file)
    return "" if root == file.parent else ".".join(file.relative_to(root).with_suffix("").parts)


def locate_task(reference: str, base: Path) -> Located:
    """Find a task's module, and start a snapshot with it. A relative file starts at `base`."""
    file, _, name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
    if file:
        located = _locate_file(locate(file, base).resolve(), name, reference)
    elif point := installed_tasks().get(name):
        located = Located(point.module, point.attr, None, Snapshot())
    else:
        raise InputError(f"{unknown('task', name, installed_tasks())}; or your own, as ./file.py:function")
    activate(located.snapshot)
    forget_sources()
    return located


def _locate_file(path: Path, name: str, reference: str) -> Located:
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"task {reference!r}: no such Python file: {path}")
    root = import_root(path)
    if not (module := module_of(path)):
        sys.modules.pop(LOOSE_FILE, None)
        return Located(LOOSE_FILE, name, path, Snapshot(names={LOOSE_FILE: str(path)}, folders=[str(root)]))
    return Located(module, name, path, Snapshot(folders=[str(root), str(path.parent)]))


def load_task(reference: str, base: Path) -> LoadedTask:
    """Import a task, and take the snapshot of its code that every trial will run."""
    if command := Command.named(reference):
        return load_command(command)
    located, before = locate_task(reference, base), dict(os.environ)
    if located.file and is_script(located.file, located.module):
        raise InputError(how_to_sweep(located.file))
    with loading_errors(str(located.file or reference)):
        sources_of(located.module)  # which freezes an installed package, before any of it runs
        module = importlib.import_module(located.module)
        forget_sources()  # the file may have added to sys.path
        sources = sources_of(located.module)
    tasks = {key: value for key, value in vars(module).items() if isinstance(value, Task)}
    name = next(iter(tasks)) if len(tasks) == 1 and not located.name else located.name
    if not tasks and located.file:
        raise InputError(how_to_sweep(located.file))
    if len(tasks) > 1 and not name:
        choices = ", ".join(f"{reference.removesuffix(':')}:{name}" for name in tasks)
        raise InputError(f"{module.__file__} has several tasks, so name one: {choices}")
    if name not in tasks:
        raise InputError(f"{module.__file__}: {unknown('@task function', name, tasks)}")
    file = Path(module.__file__ or ".")
    root = import_root(file)
    freeze_below([root] if located.file else [root / located.module.partition(".")[0]])
    environment = {key: value for key, value in os.environ.items() if before.get(key) != value}
    data = {Path(path).absolute(): content_digest(Path(path)) for path in tasks[name].data}
    return LoadedTask(
        reference=f"{located.file}:{name}" if located.file else reference,
        task=tasks[name],
        program=Program(located.module, name, located.snapshot, sources, environment, root),
        folder=file.parent,
        data=data,
        source=digest([sources.digest, name, list(data.values())]),
    )


def load_command(command: Command) -> LoadedTask:
    """Every trial runs its script as it is now."""
    command.check()
    texts = code_of(command)
    parts = {
        path: parse(text).digest if path.endswith(".py") else text_digest(repr(text))
        for path, text in texts.items()
    }
    named = {os.path.relpath(path, command.folder): found for path, found in parts.items()}
    source = digest([command.words, sorted(command.metrics), named])
    program = Program("", "", Snapshot(texts), Sources(source, parts, {}, ()), {}, command.folder, command)
    return LoadedTask(command.reference, command.task(), program, command.folder, {}, source)


@contextmanager
def environment_kept() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())


@contextmanager
def loading_errors(what: str) -> Iterator[None]:
    """Report code that can't be imported by its last line of the user's code."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise InputError(f"{what} can't be loaded: {type(error).__name__}: {error}{place}") from error
