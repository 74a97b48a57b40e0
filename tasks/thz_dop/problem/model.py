"""The forward model of an FMCW scan: one reflection in each pixel's complex depth profile."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Real = NDArray[np.float64]
Complex = NDArray[np.complexfloating[Any, Any]]

REFERENCE_PEAK = 2000.0
"""The scale of the authors' scans, for which their optimiser and TV settings were chosen."""


class Maps(NamedTuple):
    """The paper's ê, μ, σ and φ, each (NX, NY): in the scan's units, samples, 1/samples and radians."""

    amplitude: Real
    depth: Real
    width: Real
    phase: Real


@dataclass(frozen=True)
class Sampling:
    """Where a profile is sampled (z, in samples), its carrier ω and its zero padding."""

    z: Real = field(default_factory=lambda: np.arange(6255.0, 6346.0))
    omega: float = np.pi / 9
    padding: float = 9.0

    @property
    def carrier(self) -> Complex:
        """exp(−iωz), (NZ, 1, 1). ωz is thousands of radians, so it is formed in float64."""
        carrier: Complex = np.exp(-1j * self.omega * self.z)
        return carrier[:, None, None]


@dataclass(frozen=True)
class Scan:
    """Complex `data` (NZ, NX, NY). `max_value` is its scale: normally its largest magnitude."""

    data: Complex
    sampling: Sampling
    max_value: float

    def scaled(self) -> NDArray[np.complex64]:
        """data / max_value: what solvers see, whatever the units."""
        out = np.empty(self.data.shape, np.complex64)
        np.divide(self.data, self.max_value, out=out, dtype=np.complex128, casting="same_kind")
        return out


def profiles(maps: Maps, sampling: Sampling, dtype: DTypeLike = np.complex128) -> Complex:
    """g(z) = amplitude · sinc(width · (z − depth)) · exp(−i (ω z − phase)), as (NZ, NX, NY)."""
    reflection = maps.amplitude * np.exp(1j * maps.phase)
    out = np.empty((len(sampling.z), *reflection.shape), dtype)
    for plane, z, carrier in zip(out, sampling.z, sampling.carrier, strict=True):
        plane[:] = np.sinc(maps.width * (z - maps.depth)) * reflection * carrier
    return out


def wrap(angle: Real) -> Real:
    """The same angle in [−π, π)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def rmse(maps: Maps, truth: Maps) -> dict[str, float]:
    """Each map's root mean squared error; the phase's is wrapped."""
    errors = Maps(*map(np.subtract, maps, truth))._asdict()
    errors["phase"] = wrap(errors["phase"])
    return {f"rmse_{name}": float(np.sqrt(np.mean(error**2))) for name, error in errors.items()}
