"""The user's code as it was when a command started, and the import hooks that run that version of it.

Modules keep their real paths, so `__file__` still leads to the data beside them.
"""

import linecache
import os
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import machinery
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

# What is frozen in case it is imported by a computed name. Anything beyond is read when it is imported.
MOST_ENTRIES = 10_000
MOST_BYTES = 20_000_000

_NOT_OWN = tuple(f"{folder}{os.sep}" for folder in (Path(os.__file__).parent, Path(__file__).parents[1]))


@dataclass
class Snapshot:
    texts: dict[str, bytes] = field(default_factory=dict)  # by path
    names: dict[str, str] = field(default_factory=dict)  # the path of each module that goes by a made-up name
    folders: list[str] = field(default_factory=list)  # to import from
    plugins: dict[str, str] = field(default_factory=dict)  # module:name, by a slot's group and a value


_active = Snapshot()


def active() -> Snapshot:
    return _active


def is_library(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path or path.startswith(_NOT_OWN)


def is_own(path: str) -> bool:
    return path in _active.texts or not is_library(path)


def text_of(path: str) -> bytes:
    """A source file, as it was when it was first asked for."""
    if path not in _active.texts:
        _active.texts[path] = Path(path).read_bytes()
    return _active.texts[path]


@cache
def compiled(path: str, text: bytes) -> CodeType:
    code = compile(text, path, "exec", dont_inherit=True)
    # Without a time, tracebacks and `inspect` take these lines as they are.
    linecache.cache[path] = (len(text), None, decode_source(text).splitlines(keepends=True), path)
    return code


class Loader(machinery.SourceFileLoader):
    """Own modules never use bytecode files, which can outlive a quick edit and would dirty the checkout."""

    def get_code(self, fullname: str) -> CodeType | None:
        return compiled(self.path, text_of(self.path)) if is_own(self.path) else super().get_code(fullname)


class _Finder:
    """Finds what Python's own finders can't: made-up names, and files that this machine doesn't have."""

    loader = Loader

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        places = [f"{folder}/{name.rpartition('.')[2]}" for folder in path or sys.path]
        files = [f"{place}{ending}" for place in places for ending in ("/__init__.py", ".py")]
        for file in [_active.names[name]] if name in _active.names else files:
            if file in _active.texts or name in _active.names:
                return spec_from_file_location(name, file, loader=self.loader(name, file))
        for place in places:
            if any(file.startswith(f"{place}/") for file in _active.texts):
                spec = machinery.ModuleSpec(name, None, is_package=True)
                spec.submodule_search_locations = [place]
                return spec
        return None


finder = _Finder()


def activate(snapshot: Snapshot, loader: type[Loader] = Loader) -> None:
    """From now on this process imports from `snapshot`, and adds to it what is missing."""
    global _active
    _active = snapshot
    # Last on the path, so that a neighbouring ray.py can't replace what the harness imports.
    sys.path += [folder for folder in snapshot.folders if folder not in sys.path]
    if finder not in sys.meta_path or finder.loader is not loader:
        finder.loader = loader
        sys.meta_path[:] = [*(other for other in sys.meta_path if other is not finder), finder]
        hook = machinery.FileFinder.path_hook(
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (loader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
        sys.path_hooks.insert(0, hook)
        sys.path_importer_cache.clear()


def freeze_below(folders: Sequence[Path]) -> None:
    """Add the modules that could be imported from `folders`, the nearest first."""
    waiting, entries, size = deque(folders), 0, 0
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as found:
            for entry in found:
                entries += 1
                if entries > MOST_ENTRIES or size > MOST_BYTES:
                    return
                if entry.name.endswith(".py") and entry.is_file():
                    size += len(text_of(entry.path))
                elif entry.name.isidentifier() and entry.is_dir() and not Path(entry, "pyvenv.cfg").exists():
                    waiting.append(Path(entry))
