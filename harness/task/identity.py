"""Hashes that depend on what a value is, not on how it was written or where it lies."""

import dataclasses
import datetime
import hashlib
import inspect
import numbers
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.errors import InputError
from harness.task.sources import sources_of


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below `folder` that isn't hidden, through links but not round their loops."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from files_in(path, above | {real})
        elif path.is_file():
            yield path


def content_digest(path: Path) -> str:
    """Hash a file's bytes, or the relative names and bytes of a folder's files."""
    if path.is_dir():
        return digest({file.relative_to(path).as_posix(): content_digest(file) for file in files_in(path)})
    if not path.is_file():
        raise InputError(f"no such file or folder: {path}")
    status = path.stat()
    # A second write within the file system's clock tick would leave the times as they are.
    read = _file_digest if time.time() - status.st_ctime > 2 else _file_digest.__wrapped__
    return read(os.fspath(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=200_000)
def _file_digest(path: str, *version: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object, content: Callable[[Path], str] = content_digest) -> str:
    """Hash `value`. Key order and 1 against 1.0 don't count, and a path stands for its `content`."""
    return hashlib.sha256(ascii(_canonical(value, content)).encode()).hexdigest()[:32]


def _canonical(value: Any, content: Callable[[Path], str]) -> object:
    inner = partial(_canonical, content=content)
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if isinstance(value, Enum):
        return inner(value.value)
    if value is None or isinstance(value, bool | bytes):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Real):
        return int(value) if value % 1 == 0 else float(value)  # type: ignore[call-overload]
    if isinstance(value, Path):
        return "path", content(value)
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, Mapping):
        return "map", sorted((ascii(inner(key)), inner(item)) for key, item in value.items())
    if isinstance(value, Set):
        return "set", sorted(ascii(inner(item)) for item in value)
    if isinstance(value, type):
        return "class", value.__qualname__, _code_digest(value.__module__)
    if isinstance(value, BaseModel):
        return inner(type(value)), inner(dict(value))
    if dataclasses.is_dataclass(value):
        return inner(type(value)), [inner(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, complex | range | slice | Decimal | datetime.date | datetime.timedelta):
        return "plain", repr(value)
    if numpy and isinstance(value, numpy.random.Generator):
        return "generator", inner(value.bit_generator.state)
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        if isinstance(value, numpy.ma.MaskedArray):
            return "masked", inner(value.data), inner(value.mask)
        cells = inner(value.tolist()) if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
        return "array", str(value.dtype), value.shape, cells
    if torch and isinstance(value, torch.Tensor):
        flat = value.detach().cpu().resolve_conj().resolve_neg().flatten()
        cells = flat.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()
        return "tensor", str(value.dtype), tuple(value.shape), inner(cells)
    if torch and isinstance(value, torch.device | torch.dtype):
        return "torch", str(getattr(value, "type", value))
    return _canonical_function(value, inner)


def _canonical_function(value: Any, inner: Callable[[object], object]) -> object:
    if isinstance(value, partial):
        return "partial", inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return "method", inner([value.__func__, value.__self__])
    function = inspect.unwrap(value) if callable(value) else None
    if not inspect.isfunction(function):
        raise TypeError(
            "an input must be a number, text, path, array, tensor, Python function, dataclass, Params, "
            f"or a list or dict of those; got a {type(value).__name__}"
        )
    named = "function", function.__qualname__, _code_digest(function.__module__)
    if "<" not in function.__qualname__:
        return named
    # A lambda or nested function is also told apart by its place, and by the values that it has captured.
    captured = [cell.cell_contents for cell in function.__closure__ or () if cell.cell_contents is not value]
    place = list(function.__code__.co_positions())
    return named, place, inner([captured, function.__defaults__, function.__kwdefaults__])


def _code_digest(module: str) -> str:
    return module if module == "builtins" else sources_of(module).digest
