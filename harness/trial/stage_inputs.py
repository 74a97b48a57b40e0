"""What a stage depends on, and copies of its inputs that it is free to change."""

import copy
import dataclasses
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from harness.task import snapshot
from harness.task.content import content_digest
from harness.task.identity import Hasher, captured_by, digest
from harness.task.sources import sources_of
from harness.trial import reads
from harness.trial.journal import Entry

_IMPORTERS = {"import_module", "__import__", "modules"}


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    inputs: Mapping[str, Any]
    key: str
    seed: int  # of the global generators, from the inputs alone
    paths: set[Path]  # among the inputs
    loaded: set[str]  # the source files that the key covers
    reachable: set[str]  # those, and the ones that their functions may import
    names: set[str]  # of the function, and of those among its inputs

    @classmethod
    def of(cls, function: Callable[..., Any], inputs: Mapping[str, Any], circumstances: object) -> "Call":
        hasher = Hasher()
        values, itself = hasher.digest(inputs), hasher.digest(function)
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in sorted(hasher.modules)}
        own = [sources_of(name) for name, file in files.items() if file and snapshot.is_own(file)]
        others = [Path(file) for file in files.values() if file and not snapshot.is_own(file)]
        code = [[sources.digest for sources in own], [content_digest(f) for f in others if f.suffix == ".py"]]
        return cls(
            function,
            inputs,
            key=digest([values, itself, code, circumstances]),
            seed=int(values[:8], 16),
            paths=hasher.paths,
            loaded={file for sources in own for file in sources.loaded},
            reachable={file for sources in own for file in sources.reachable},
            names=hasher.names,
        )

    def inherited(self, earlier: Sequence[Entry]) -> list[Entry]:
        """What the trial read before the stage, in code that may have kept it for the stage to use.

        That is a module's top level, a memoised loader that the stage can call, or a global that it can see.
        """
        names = self._mentioned_names() | {"<module>"}

        def reaches(entry: Entry) -> bool:
            if entry.kind == "imported":
                return entry.path in self.reachable or not names.isdisjoint(_IMPORTERS)
            return any(file in self.reachable and name in names for file, name in entry.keepers)

        found = [entry for entry in earlier if entry.keepers or entry.kind == "imported" if reaches(entry)]
        written = reads.outputs(earlier) if found else set()
        return [entry for entry in found if not reads.is_among(entry.path, written)]

    def _mentioned_names(self) -> set[str]:
        mentions = _mentions(frozenset(self.reachable))
        found, waiting = set(), set(self.names)
        while waiting:
            found.add(name := waiting.pop())
            waiting |= mentions[name] - found
        return found

    def copied(self) -> tuple[Callable[..., Any], dict[str, Any]]:
        """So that whatever a stage does to its inputs, the trial's own stay as a cache hit leaves them."""
        copies: dict[int, Any] = {}
        _prepare([self.function, self.inputs], copies, set())
        return copy.deepcopy((self.function, dict(self.inputs)), copies)


@cache
def _mentions(files: frozenset[str]) -> defaultdict[str, set[str]]:
    """The names that each function or class of these files uses or defines, by its own name."""
    mentions: defaultdict[str, set[str]] = defaultdict(set)
    for file in files:
        with suppress(SyntaxError, ValueError):  # a compiled module, or one that is never imported
            for code in _nested(snapshot.compiled(file, snapshot.text_of(file))):
                mentions[code.co_name].update(code.co_names, (inner.co_name for inner in _nested(code)))
    return mentions


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _prepare(value: Any, copies: dict[int, Any], seen: set[int]) -> None:
    """Fill `deepcopy`'s memo with what it would share or refuse: closures, and tensors within a graph."""
    if id(value) in seen:
        return
    seen.add(id(value))
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if not isinstance(value, torch.nn.Parameter):  # a view would take all of its storage along
            copies[id(value)] = value.detach().clone().requires_grad_(value.requires_grad)
    elif isinstance(value, FunctionType):
        if value.__closure__:
            _copy_closure(value, copies, seen)
    else:
        for part in _parts(value):
            _prepare(part, copies, seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__self__]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return []


def _copy_closure(function: FunctionType, copies: dict[int, Any], seen: set[int]) -> None:
    cells = {name: CellType() for name in function.__code__.co_freevars}
    twin = FunctionType(function.__code__, function.__globals__, closure=tuple(cells.values()))
    for name in ("__name__", "__qualname__", "__module__", "__defaults__", "__kwdefaults__", "__dict__"):
        setattr(twin, name, getattr(function, name))
    copies[id(function)] = twin
    for name, captured in captured_by(function).items():
        _prepare(captured, copies, seen)
        cells[name].cell_contents = captured
        with suppress(TypeError, RuntimeError):  # a module, a lock or an open file stays shared
            cells[name].cell_contents = copy.deepcopy(captured, copies)
