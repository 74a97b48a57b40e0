"""Scans in the layout of Wong et al., and parameter maps."""

import math
from pathlib import Path

import numpy as np
import scipy.io

from thz_dop.files.containers import read_array, read_shapes
from thz_dop.problem.model import Maps, Sampling, Scan

SIZES = ("NZ", "NX", "NY")
REQUIRED = ("data", "vector_z", "OMEGA", "ZERO_PADDING", "MAX_VALUE")
MOST_DEPTHS = 16384
PLAUSIBLE_PEAK = (0.005, 20)  # max |data| / MAX_VALUE; beyond this the two are in different units


def read_scalar(path: Path, name: str, shape: tuple[int, ...]) -> float:
    if math.prod(shape) != 1:
        raise ValueError(f"{name} must be one number, got size {times(shape)} in {path}")
    return float(read_array(path, name).item())


def times(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape)) or "1"


def scan_shape(path: Path) -> tuple[int, int, int]:
    """(NZ, NX, NY), checked against the file's other variables without reading its samples."""
    shapes = read_shapes(path, REQUIRED)
    shape = shapes["data"]
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(f"data must be NZ×NX×NY, got size {times(shape)} in {path}")
    nz, nx, ny = (*shape, 1)[:3]  # MATLAB drops a last dimension of 1
    for name, actual in zip(SIZES, (nz, nx, ny), strict=True):
        if name in shapes and (stated := read_scalar(path, name, shapes[name])) != actual:
            raise ValueError(
                f"size mismatch: data must be NZ×NX×NY, got {times(shape)} with {name} = {stated:g} in {path}"
            )
    if math.prod(shapes["vector_z"]) != nz or nz not in shapes["vector_z"]:
        raise ValueError(
            f"size mismatch: vector_z must be a vector of data's NZ = {nz} depths, "
            f"got size {times(shapes['vector_z'])} in {path}"
        )
    if not 2 <= nz <= MOST_DEPTHS:
        raise ValueError(f"NZ must be from 2 to {MOST_DEPTHS:,}, got {nz:,} in {path}")
    return nz, nx, ny


def read_scan(path: Path) -> Scan:
    """Read a MATLAB v7.3, MATLAB v7 or .npz scan."""
    shape, shapes = scan_shape(path), read_shapes(path, REQUIRED)
    omega, padding, max_value = (read_scalar(path, name, shapes[name]) for name in REQUIRED[2:])
    for name, value in (("ZERO_PADDING", padding), ("MAX_VALUE", max_value)):
        if value <= 0:
            raise ValueError(f"{name} must be positive, got {value:g} in {path}")
    z = read_array(path, "vector_z").astype(np.float64).ravel()
    if not 0 < (spacing := np.ptp(z) / (len(z) - 1)) <= 2 * padding:
        raise ValueError(
            f"vector_z's spacing must be above 0 and at most a pulse's width, 2 · ZERO_PADDING = "
            f"{2 * padding:g}, got {spacing:g} in {path}"
        )
    data = np.ascontiguousarray(read_array(path, "data", real=False).reshape(shape))
    largest = float(np.abs(data).max())
    if not PLAUSIBLE_PEAK[0] <= largest / max_value <= PLAUSIBLE_PEAK[1]:
        raise ValueError(
            f"MAX_VALUE must be about the largest magnitude in data, which is {largest:g}; "
            f"got {max_value:g} in {path}"
        )
    return Scan(data, Sampling(z, omega, padding), max_value)


def read_maps(path: Path, shape: tuple[int, ...]) -> Maps:
    """Read four maps of `shape` (NX, NY), in the layout that `write_maps` gives them."""
    shapes = read_shapes(path, Maps._fields)
    for name in Maps._fields:
        if shapes[name] != shape:
            found = times(shapes[name])
            raise ValueError(f"size mismatch: {name} must be {times(shape)}, got {found} in {path}")
    return Maps(*(read_array(path, name).astype(np.float64) for name in Maps._fields))


def write_maps(maps: Maps, npz: Path, mat: Path) -> None:
    np.savez(npz, **maps._asdict())
    scipy.io.savemat(mat, maps._asdict())
