"""Finding the plug-in that a value names, and the code that it consists of."""

import importlib
import inspect
import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from harness.errors import InputError, brief, unknown
from harness.task import snapshot
from harness.task.definition import Params
from harness.task.identity import digest
from harness.task.loading import Code, environment_kept, import_root, loading_errors, locate, module_of
from harness.task.plugins import Slot, check_signature, params_class, plugins_in
from harness.task.sources import forget_sources, part_digest, sources_of

LOOSE_FILE = "harness_plugin"  # and its stem, so that it replaces no module


@dataclass(frozen=True)
class Implementation:
    """A plug-in before it has been given values."""

    name: str
    function: Callable[..., Any]
    origin: str = ""

    @property
    def model(self) -> type[Params]:
        return params_class(self.function)


def absolute_reference(value: object, base: Path) -> str:
    """A value that finds the same plug-in from any folder."""
    if not isinstance(value, str):
        raise InputError(f"must be a plug-in's name, or ./file.py:name; got {brief(value)}")
    file, _, name = (value, "", "") if value.endswith(".py") else value.rpartition(":")
    return f"{locate(file, base).resolve()}:{name}" if file else value


def find(slot: Slot, reference: str) -> Implementation:
    """Its code joins the snapshot, from which a trial's process finds it again."""
    if reference in slot.choices:
        return _checked(slot, Implementation(reference, slot.choices[reference]))
    known, key = snapshot.active().plugins, f"{slot.group} {reference}"
    if key not in known:
        known[key] = _load(slot, absolute_reference(reference, Path.cwd()))
    module, _, attribute = known[key].partition(":")
    function = getattr(importlib.import_module(module), attribute)
    return _checked(slot, Implementation(reference.rpartition(":")[2], function, known[key]))


def offered(slot: Slot) -> Iterator[Implementation]:
    """Every plug-in that has a plain name, but for the broken ones."""
    for name, function in slot.choices.items():
        yield Implementation(name, function)
    for name, point in _installed(slot.group).items():
        with suppress(Exception):
            with environment_kept():
                function = point.load()
            yield _checked(slot, Implementation(name, function))


def names_for(slot: Slot) -> list[str]:
    return [*slot.choices, *_installed(slot.group)]


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=group)} if group else {}


@cache
def _checked(slot: Slot, found: Implementation) -> Implementation:
    check_signature(slot, found.function, found.name)
    return found


def _load(slot: Slot, reference: str) -> str:
    file, _, name = reference.rpartition(":")
    if file:
        module = _add_file(Path(file))
    elif point := _installed(slot.group).get(name):
        module, name = point.module, point.attr
    else:
        raise InputError(f"{unknown('plug-in', name, names_for(slot))}; or your own, as ./file.py:function")
    # What one plug-in does to the environment must not reach the trials of the others.
    with loading_errors(file or reference), environment_kept():
        forget_sources()
        sources_of(module)  # which freezes an installed package, before any of it runs
        members = vars(importlib.import_module(module))
        forget_sources()  # the file may have added to sys.path
    if not callable(members.get(name)):
        own = [key for key, value in members.items() if _is_candidate(value, module)]
        raise InputError(f"{members['__file__']}: {unknown('function', name, own)}")
    if file:
        _check_neighbours(Path(file), module)
    return f"{module}:{name}"


def _is_candidate(value: object, module: str) -> bool:
    is_model = inspect.isclass(value) and issubclass(value, Params)
    return callable(value) and not is_model and getattr(value, "__module__", None) == module


def _add_file(path: Path) -> str:
    """The name of its module."""
    code = snapshot.active()
    if path.suffix != ".py" or not (str(path) in code.texts or path.is_file()):
        raise InputError(f"no such Python file: {path}")
    root, module = import_root(path), module_of(path)
    code.folders += [folder for folder in {str(root): 0, str(path.parent): 0} if folder not in code.folders]
    snapshot.activate(code, snapshot.finder.loader)
    snapshot.freeze_below([root])
    if module:
        return module
    for name, file in code.names.items():
        if file == str(path):
            return name
    stem = re.sub(r"\W", "_", path.stem)
    numbered = (f"{LOOSE_FILE}_{stem}_{number}" for number in itertools.count(1))
    module = next(name for name in numbered if name not in code.names)
    code.names[module] = str(path)
    sys.modules.pop(module, None)
    return module


def _check_neighbours(path: Path, module: str) -> None:
    """Python has one module of each name, so another folder's could silently stand in for this one's."""
    root, sources = import_root(path), sources_of(module)
    for name, found in sources.paths.items():
        beside = [root / f"{name}.py", root / name / "__init__.py"]
        if "." not in name and Path(found) not in beside and any(file.is_file() for file in beside):
            raise InputError(
                f"{path} imports {name}, but that name is taken by {found}. Give one of the two another name"
            )


def plugin_files(params: Params) -> list[str]:
    """The source files that the chosen plug-ins' hashes cover."""
    modules = [chosen.origin.partition(":")[0] for chosen in plugins_in(params) if chosen.origin]
    return [path for module in modules for path in sources_of(module).loaded]


def package_folders(module: str, params: Params) -> tuple[str, ...]:
    """Of the packages that a task's module and its chosen plug-ins belong to."""
    modules = [module, *(chosen.origin.partition(":")[0] for chosen in plugins_in(params))]
    packages = [sys.modules.get(name.partition(".")[0]) for name in modules]
    return tuple(f"{folder}/" for package in packages for folder in getattr(package, "__path__", ()))


def code_of(origin: str) -> Code:
    """Of a file with several plug-ins, the definitions that only the others use don't count."""
    module, _, name = origin.partition(":")
    sources = sources_of(module)
    file = sources.paths[module]
    root = import_root(Path(file))
    digests = dict(sources.loaded)
    if module.startswith(LOOSE_FILE) and list(sources.paths.values()).count(file) == 1:
        digests[file] = part_digest(snapshot.text_of(file), name)
    files = {os.path.relpath(path, root): found[:12] for path, found in digests.items()}
    others = {os.path.relpath(path, root): found for path, found in digests.items() if path != file}
    return Code(digest([name, digests[file], others]), files, root)
