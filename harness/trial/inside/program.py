"""Joining a trial as a Python program that knows nothing of the harness."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from . import hooks, libraries, watching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def join(scratch: str) -> None:
    journal = os.open(f"{scratch}/journal", os.O_WRONLY | os.O_APPEND)
    seen: set[object] = set()

    def log(kind: str, path: str, version: list[int] | None, read: object) -> None:
        if (kind, path) not in seen:
            seen.add((kind, path))
            os.write(journal, json.dumps([kind, path, [], version, read]).encode() + b"\n")

    watching.join(log, watching.is_users)
    hooks.install()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())


class _Finder:
    """Has each library that needs it watched, once it has been imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in libraries.WATCHED or not (spec := PathFinder.find_spec(name, path, target)):
            return None
        if loader := spec.loader:
            run = loader.exec_module

            def run_and_watch(module: ModuleType) -> None:
                with watching.paused():
                    run(module)
                libraries.watch(sys.modules.get(name, module))

            loader.exec_module = run_and_watch  # type: ignore[method-assign]
        return spec
