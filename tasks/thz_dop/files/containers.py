"""Named arrays in MATLAB v7.3, MATLAB v7 and .npz files, with their shapes known before they are read."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import h5py
import numpy as np
import scipy.io
from numpy.typing import NDArray

Shapes = dict[str, tuple[int, ...]]
MAT_HEADER = 128


class Format(NamedTuple):
    shapes: Callable[[Path], Shapes]
    read: Callable[[Path, str], NDArray[Any]]


def v73_shapes(path: Path) -> Shapes:
    with h5py.File(path, "r", locking=False) as file:
        return {name: item.shape[::-1] for name, item in file.items() if isinstance(item, h5py.Dataset)}


def v73_read(path: Path, name: str) -> NDArray[Any]:
    with h5py.File(path, "r", locking=False) as file:
        stored = np.asarray(file[name]).T  # HDF5 lists MATLAB's axes in reverse
        if file[name].attrs.get("MATLAB_class") == b"char":  # text is stored as integers
            return stored.astype(str)
    if stored.dtype.names != ("real", "imag"):
        return stored
    array = np.empty(stored.shape, np.result_type(stored.dtype["real"], np.complex64))
    array.real, array.imag = stored["real"], stored["imag"]
    return array


def v7_shapes(path: Path) -> Shapes:
    # SciPy lists a cut file's first variables without complaint, so walk the lengths in their tags.
    size, end = path.stat().st_size, MAT_HEADER
    with path.open("rb") as file:
        order: Literal["big", "little"] = "big" if file.read(MAT_HEADER).endswith(b"MI") else "little"
        while end < size:
            file.seek(end + 4)
            end += 8 + int.from_bytes(file.read(4), order)
    if end > size:
        raise EOFError(f"it has {size:,} bytes of at least {end:,}")
    return {name: shape for name, shape, _ in scipy.io.whosmat(path, appendmat=False)}


def v7_read(path: Path, name: str) -> NDArray[Any]:
    return np.asarray(scipy.io.loadmat(path, appendmat=False, variable_names=[name])[name])


def npz_shapes(path: Path) -> Shapes:
    npy, shapes = np.lib.format, {}
    with zipfile.ZipFile(path) as archive:
        for name in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(name) as member:
                first = npy.read_magic(member) == (1, 0)
                header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
                shapes[name.removesuffix(".npy")] = header(member)[0]
    return shapes


def npz_read(path: Path, name: str) -> NDArray[Any]:
    with np.load(path) as archive:
        return np.asarray(archive[name])


def format_of(path: Path) -> Format:
    """By content, since v7.3 and v7 share a suffix."""
    if not path.is_file():
        raise ValueError(f"expected a MATLAB or .npz file, but {path} is not a file")
    with path.open("rb") as file:
        header = file.read(MAT_HEADER)
    if header.startswith(b"PK"):
        return Format(npz_shapes, npz_read)
    if header.startswith((b"MATLAB 7.3", b"\x89HDF")) or h5py.is_hdf5(path):
        return Format(v73_shapes, v73_read)
    if header.startswith(b"MATLAB") or header.endswith((b"IM", b"MI")):
        return Format(v7_shapes, v7_read)
    found = f"starts with {header[:16]!r}" if header else "is empty"
    raise ValueError(f"expected a MATLAB v7.3, MATLAB v7 or .npz file, but {path} {found}")


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # three parsers, each with many ways to fail on bad bytes
        raise ValueError(f"{path} is truncated or damaged: {error}") from None


def read_shapes(path: Path, required: tuple[str, ...]) -> Shapes:
    """Every variable's shape in MATLAB's order, from the headers alone."""
    container = format_of(path)
    with damage_reported(path):
        shapes = container.shapes(path)
    if missing := [name for name in required if name not in shapes]:
        found = ", ".join(sorted(shapes)[:20]) or "no arrays"
        raise ValueError(f"{path} is missing the variable {', '.join(missing)}; it holds {found}")
    return shapes


def read_array(path: Path, name: str, *, real: bool = True) -> NDArray[Any]:
    """One variable, which must be finite, and real or complex as asked."""
    container = format_of(path)
    with damage_reported(path):
        array = container.read(path, name)
    if array.dtype.kind not in ("iuf" if real else "c"):
        kind = "real" if real else "complex"
        raise ValueError(f"{name} must hold {kind} numbers, got {array.dtype} in {path}")
    if (bad := ~np.isfinite(array)).any():
        first = tuple(int(index) for index in np.unravel_index(bad.argmax(), bad.shape))
        raise ValueError(
            f"{name} must be finite, got {bad.sum():,} NaN or infinite of {bad.size:,} values in {path}, "
            f"the first at index {first} (from 0)"
        )
    return array
