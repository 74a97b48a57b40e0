"""Hashes that depend on what a value is, not on how it was written or where it lies."""

import dataclasses
import datetime
import dis
import hashlib
import inspect
import numbers
import pickle
import sys
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import WRAPPER_ASSIGNMENTS, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from harness.task.content import content_digest, text_digest


def digest(value: object, content: Callable[[Path], str] = content_digest) -> str:
    """Hash `value`. Key order and 1 against 1.0 don't count, and a path stands for its `content`.

    Classes and functions count without the rest of their modules, which `Hasher.modules` lists.
    """
    return Hasher(content).digest(value)


def captured_by(function: FunctionType) -> dict[str, Any]:
    """The variables of enclosing functions that it uses."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


class Hasher:
    """Also notes the code and the paths that it meets."""

    def __init__(self, content: Callable[[Path], str] = content_digest) -> None:
        self._content = content
        self._enclosing: list[int] = []  # the functions and objects that the value in hand is a part of
        self.modules: set[str] = set()
        self.names: set[str] = set()  # of those functions, and of those classes' members
        self.paths: set[Path] = set()

    def digest(self, value: object) -> str:
        return text_digest(ascii(self._plain(value)))

    def _plain(self, value: Any) -> object:
        if isinstance(value, Enum):
            return self._plain(value.value)
        if value is None or isinstance(value, bool | bytes):
            return value
        if isinstance(value, str):
            return str(value)
        if isinstance(value, numbers.Real):
            return int(value) if value % 1 == 0 else float(value)  # type: ignore[call-overload]
        if isinstance(value, Path):
            return self._path(value)
        if isinstance(value, list | tuple):
            return [self._plain(item) for item in value]
        if isinstance(value, Mapping):
            return "map", sorted((ascii(self._plain(key)), self._plain(item)) for key, item in value.items())
        if isinstance(value, Set):
            return "set", sorted(ascii(self._plain(item)) for item in value)
        if isinstance(value, type):
            self.modules.add(value.__module__)
            self.names.update(dir(value))
            return "class", value.__module__, value.__qualname__
        if isinstance(value, BaseModel):
            return self._plain(type(value)), self._plain(dict(value))
        if dataclasses.is_dataclass(value):
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return self._plain(type(value)), self._plain(fields)
        if isinstance(value, complex | range | slice | Decimal | datetime.date | datetime.timedelta):
            return "plain", repr(value)
        return self._numerical(value) or self._with_state(value)

    def _path(self, path: Path) -> object:
        if self._enclosing and not path.exists():  # a function has captured where it will write
            return "place", str(path)
        self.paths.add(path)
        return "path", self._content(path)

    def _numerical(self, value: Any) -> object:
        numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
        if numpy and isinstance(value, numpy.random.Generator):
            return "generator", self._plain(value.bit_generator.state)
        if numpy and isinstance(value, numpy.ma.MaskedArray):
            return "masked", self._plain(value.data), self._plain(value.mask)
        if numpy and isinstance(value, numpy.ndarray | numpy.generic):
            if value.dtype.hasobject:
                return "array", str(value.dtype), value.shape, self._plain(value.tolist())
            return "array", str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        if numpy and isinstance(value, numpy.ufunc):
            return "ufunc", value.__name__
        if torch and isinstance(value, torch.Tensor):
            flat = value.detach().cpu().resolve_conj().resolve_neg().flatten()
            cells = flat.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()
            return "tensor", str(value.dtype), tuple(value.shape), self._plain(cells)
        if torch and isinstance(value, torch.device | torch.dtype):
            return "torch", str(getattr(value, "type", value))
        return None

    def _with_state(self, value: Any) -> object:
        """A function counts with all that it has captured, and a wrapper with its own state."""
        if not (self._enclosing or _is_function(value)):
            raise TypeError(
                "an input must be a number, text, path, array, tensor, Python function, dataclass, Params, "
                f"or a list or dict of those; got a {type(value).__name__}"
            )
        if id(value) in self._enclosing:
            return "again", self._enclosing.index(id(value))
        self._enclosing.append(id(value))
        try:
            return self._plain(self._parts(value))
        finally:
            self._enclosing.pop()

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, partial):
            return ["partial", value.func, value.args, value.keywords]
        if inspect.ismethod(value):
            return ["method", value.__func__, value.__self__]
        if inspect.isbuiltin(value):
            return ["builtin", value.__module__, value.__qualname__, value.__self__]
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return ["module", value.__name__]
        if isinstance(value, FunctionType):
            # Its own module and name, which `functools.wraps` hides behind those of the wrapped function.
            module, code = value.__globals__.get("__name__", ""), value.__code__
            self.modules.add(module)
            self.names.add(code.co_name)
            state = [captured_by(value), value.__defaults__, value.__kwdefaults__, vars(value)]
            return ["function", module, code.co_qualname, _instructions(code), state]
        if type(value).__module__ == "logging":
            return ["logging"]
        return ["object", type(value), _state(value)]


def _state(value: Any) -> object:
    """What pickle would save or, of a lock, a cache or the like, its attributes."""
    with suppress(TypeError, RuntimeError, pickle.PicklingError):
        if not hasattr(value, "__wrapped__") and isinstance(reduced := value.__reduce_ex__(4), tuple):
            return [reduced[1:3], *(list(items or ()) for items in reduced[3:5])]
    attributes = getattr(value, "__dict__", {})
    return {name: attribute for name, attribute in attributes.items() if name not in WRAPPER_ASSIGNMENTS}


def _is_function(value: object) -> bool:
    wrapper = callable(value) and hasattr(value, "__wrapped__")
    return wrapper or isinstance(value, partial) or inspect.isroutine(value)


def _instructions(code: CodeType) -> list[object]:
    """Tells apart the lambdas of one module, whichever lines they are on."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]
    jumps = {*dis.hasjrel, *dis.hasjabs}
    found: list[object] = []
    for step in steps:
        argument = step.argval
        if isinstance(argument, CodeType):
            argument = _instructions(argument)
        elif step.opcode in jumps:
            argument = sum(other.offset < argument for other in steps)
        elif step.opname == "KW_NAMES" and step.arg is not None:
            argument = code.co_consts[step.arg]
        elif isinstance(argument, Set):
            argument = sorted(map(ascii, argument))
        found.append(f"{step.opname} {argument!a}")
    return found
