"""The user's own source that a module depends on, found by reading imports without running them."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path


@dataclass(frozen=True)
class Sources:
    digest: str
    files: frozenset[Path]  # own modules, however indirectly imported
    libraries: frozenset[str]  # top-level names of everything else that they import


@cache
def sources_of(module: str) -> Sources:
    """Hash a loaded module with every own module that it imports, inside functions too.

    "Own" is its package, and whatever isn't installed: files beside it, and editable checkouts.
    """
    package = module.partition(".")[0]
    digests: dict[str, str] = {}
    libraries: set[str] = set()
    files: set[Path] = set()
    seen: set[str] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if top != package and not _is_own(top):
            libraries.add(top)
            continue
        waiting.append(name.rpartition(".")[0])
        if (spec := _find(name)) and spec.has_location and spec.origin:
            digests[name], imports = _read(spec.origin, spec.parent or "")
            files.add(Path(spec.origin))
            waiting += imports
    digest = hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()
    return Sources(digest, frozenset(files), frozenset(libraries))


def forget_sources(keep_files: bool = False) -> None:
    """Files are read once, when their task is loaded, so that a hash describes the code that runs."""
    for cached in (sources_of, _find) if keep_files else (sources_of, _find, _read):
        cached.cache_clear()


@cache
def _find(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if "." not in name:
        return find_spec(name)
    parent = _find(name.rpartition(".")[0])
    if parent is None or not parent.submodule_search_locations:
        return None
    # By its last part alone: the full name of a namespace package needs its parent imported.
    found = PathFinder.find_spec(name.rpartition(".")[2], list(parent.submodule_search_locations))
    if found:
        found.name = name
    return found


def _is_own(top: str) -> bool:
    spec = None if top == "harness" else _find(top)
    if spec is None:
        return False
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    standard = Path(ast.__file__).parent
    return any(
        not ({"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(standard))
        for path in map(Path, filter(None, places))
    )


@cache
def _read(file: str, package: str) -> tuple[str, list[str]]:
    content = Path(file).read_bytes()
    if not file.endswith(".py"):
        return hashlib.sha256(content).hexdigest(), []
    digest = hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
    return digest, list(_imports(ast.parse(content, file), package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, [above, node.module]))
            yield from (f"{base}.{alias.name}".lstrip(".") for alias in node.names)
