"""The user's own source that a module depends on, found by reading imports without running them."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from harness.task import snapshot
from harness.task.content import content_digest, text_digest


@dataclass(frozen=True)
class Source:
    """One file. Its hash leaves out comments, docstrings and formatting."""

    digest: str
    at_once: tuple[str, ...] = ()  # what it imports when it is imported; leading dots are kept
    later: tuple[str, ...] = ()  # and what its functions import


@dataclass(frozen=True)
class Sources:
    digest: str  # of the modules that importing it runs
    loaded: dict[str, str]  # the hash of each of those, by path
    paths: dict[str, str]  # of those, and of the ones that their functions may import, by name
    libraries: tuple[str, ...]  # every name that any of them imports from elsewhere

    @property
    def reachable(self) -> frozenset[str]:
        return frozenset(self.paths.values())


@cache
def sources_of(module: str) -> Sources:
    """Own modules are its package, and whatever isn't installed: files beside it, and editable checkouts."""
    loaded, _ = _walk(module, with_functions=False)
    reachable, libraries = _walk(module, with_functions=True)
    digests = {name: source_of(path).digest for name, path in loaded.items()}
    return Sources(
        text_digest(repr(sorted(digests.items()))),
        {loaded[name]: digest for name, digest in digests.items()},
        reachable,
        tuple(sorted(libraries)),
    )


def forget_sources() -> None:
    """After the snapshot or `sys.path` has changed."""
    sources_of.cache_clear()
    _find.cache_clear()


def source_of(path: str) -> Source:
    return parse(snapshot.text_of(path)) if path.endswith(".py") else Source(content_digest(Path(path)))


@cache
def parse(text: bytes) -> Source:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # importing it will say where
        return Source(text_digest(repr(text)))
    at_once, later = tuple(_imports(tree, in_functions=False)), tuple(_imports(tree, in_functions=True))
    if b"__doc__" not in text and b"getdoc" not in text:
        _drop_docstrings(tree)
    return Source(text_digest(ast.unparse(tree)), at_once, later)


def part_digest(text: bytes, name: str) -> str:
    """The hash of a file without the plain functions and classes that `name` can't reach."""
    if re.search(rb"(?<![\w.])(globals|eval|exec|vars)\(|sys\.modules|__subclasses__|__doc__|getdoc", text):
        return parse(text).digest
    tree = ast.parse(text)
    _drop_docstrings(tree)
    lines = [(_only_defines(statement), ast.unparse(statement)) for statement in tree.body]
    needed, kept = {name, ""}, list[str]()
    while len(kept) < len(kept := [line for defined, line in lines if defined in needed]):
        needed.update(re.findall(r"\w+", "\n".join(kept)))
    return text_digest("\n".join(kept))


def _only_defines(statement: ast.stmt) -> str:
    """The name that it binds, if that is all it does. A decorator or a base class might register it."""
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return ""
    others = [
        *statement.decorator_list,
        *getattr(statement, "bases", ()),
        *getattr(statement, "keywords", ()),
    ]
    harmless = re.compile(r"(\w+\.)*(Params|Module|(plugin|no_grad|inference_mode)\(.*\))")
    return statement.name if all(harmless.fullmatch(ast.unparse(other)) for other in others) else ""


def _walk(module: str, with_functions: bool) -> tuple[dict[str, str], set[str]]:
    """The path of each own module by its name, and the names from libraries."""
    package = module.partition(".")[0]
    paths: dict[str, str] = {}
    libraries: set[str] = set()
    seen = {""}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if top != package and not _is_own(top):
            libraries.add(name)
            continue
        waiting.append(name.rpartition(".")[0])
        if (spec := _find(name)) and spec.has_location and spec.origin:
            paths[name], source = spec.origin, source_of(spec.origin)
            imports = source.at_once + source.later if with_functions else source.at_once
            waiting += [_absolute(imported, spec.parent or "") for imported in imports]
    return paths, libraries


def _absolute(name: str, package: str) -> str:
    level = len(name) - len(name.lstrip("."))
    return f"{package.rsplit('.', level - 1)[0]}.{name[level:]}".lstrip(".") if level else name


@cache
def _find(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    above, _, last = name.rpartition(".")
    if not above:
        return find_spec(name)
    parent = _find(above)
    if parent is None or not parent.submodule_search_locations:
        return None
    # By its last part alone: the full name of a namespace package needs its parent imported.
    folders = list(parent.submodule_search_locations)
    found = PathFinder.find_spec(last, folders) or snapshot.finder.find_spec(last, folders)
    if found:
        found.name = name
    return found


def _is_own(top: str) -> bool:
    if (spec := _find(top)) is None:
        return False
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    return any(place and not snapshot.is_library(place) for place in places)


def _imports(node: ast.AST, in_functions: bool, inside: bool = False) -> Iterator[str]:
    if isinstance(node, ast.Import) and inside == in_functions:
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and inside == in_functions:
        base = "." * node.level + (f"{node.module}." if node.module else "")
        yield from (base + alias.name for alias in node.names)
    inside |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _imports(child, in_functions, inside)


def _drop_docstrings(node: ast.AST) -> None:
    """And every other statement that does nothing, such as the `pass` that a docstring replaces."""

    def idle(statement: ast.AST) -> bool:
        constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        return constant or isinstance(statement, ast.Pass)

    for name, children in ast.iter_fields(node):
        if isinstance(children, list) and children and isinstance(children[0], ast.AST):
            setattr(node, name, [child for child in children if not idle(child)])
            for child in children:
                if not isinstance(child, ast.expr):
                    _drop_docstrings(child)
