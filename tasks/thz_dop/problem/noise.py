"""Receiver noise and shot noise. The paper's supplement defines neither; these definitions are ours."""

from collections.abc import Sequence

import numpy as np
from scipy.special import roots_legendre

from thz_dop.problem.model import Complex, Maps, Sampling, Scan, profiles

RAW_SAMPLES = 1400


def receiver_noise(
    sampling: Sampling, shape: tuple[int, ...], psnr_db: float, rng: np.random.Generator
) -> Complex:
    """White noise of variance 10^(−psnr_db/10) on the raw frequency samples, seen along z: (NZ, *shape).

    E[n(z) n*(z′)] = 10^(−psnr_db/10) / 1400 · sinc((z − z′) / padding) · exp(−iω (z − z′)).
    That sinc is an integral over the band, so a few tones at Gauss-Legendre nodes give it to rounding.
    """
    angle = np.pi * (sampling.z - sampling.z.min()) / sampling.padding
    nodes, weights = roots_legendre(int(0.6 * angle.max()) + 12)
    deviation = np.sqrt(weights / 4 * 10 ** (-psnr_db / 10) / RAW_SAMPLES)
    tones = np.exp(1j * angle[:, None] * nodes) * deviation * sampling.carrier[:, 0]
    white = rng.standard_normal((len(nodes), *shape, 2), np.float32).view(np.complex64)[..., 0]
    return np.tensordot(tones.astype(np.complex64), white, 1)


def outliers(sampling: Sampling, count: int, rng: np.random.Generator) -> Complex:
    """(NZ, count) profiles for a peak of 1. Half are dropouts, and half reflectors at any depth and phase."""
    false = Maps(
        amplitude=rng.uniform(0.5, 1, (count, 1)) * (rng.random((count, 1)) < 0.5),
        depth=rng.uniform(sampling.z.min(), sampling.z.max(), (count, 1)),
        width=np.full((count, 1), 1 / sampling.padding),
        phase=rng.uniform(-np.pi, np.pi, (count, 1)),
    )
    return profiles(false, sampling)[..., 0]


def add_noise(scan: Scan, psnr_db: float | None, shot_noise: float, seed: int | Sequence[int]) -> Scan:
    """Replace a fraction `shot_noise` of the profiles by outliers, then add receiver noise to all.

    Both are relative to `scan.max_value`. The noisy scan has a scale of its own, which doesn't tell that one.
    """
    if psnr_db is None and not shot_noise:
        return scan
    shot_rng, receiver_rng = np.random.default_rng(seed).spawn(2)
    data = scan.data.copy()
    _, nx, ny = data.shape
    replaced = shot_rng.choice(nx * ny, round(shot_noise * nx * ny), replace=False)
    x, y = np.divmod(replaced, ny)
    data[:, x, y] = outliers(scan.sampling, len(replaced), shot_rng) * scan.max_value
    if psnr_db is not None:
        noise = receiver_noise(scan.sampling, (nx, ny), psnr_db, receiver_rng).astype(data.dtype, copy=False)
        noise *= scan.max_value
        data += noise
    return as_measured(data, scan.sampling)


def as_measured(data: Complex, sampling: Sampling) -> Scan:
    """With the scale that an instrument would record: the largest magnitude, or 1 for a scan of zeros."""
    return Scan(data, sampling, float(np.abs(data).max()) or 1.0)


def simulate(truth: Maps, psnr_db: float | None = None, shot_noise: float = 0.0, seed: int = 0) -> Scan:
    """A scan of true maps, with noise that is relative to their largest amplitude."""
    sampling = Sampling()
    clean = Scan(profiles(truth, sampling, np.complex64), sampling, float(truth.amplitude.max()))
    noisy = add_noise(clean, psnr_db, shot_noise, seed)
    return as_measured(clean.data, sampling) if noisy is clean else noisy
