"""The start that the paper calls physics-based."""

import numpy as np

from thz_dop.problem.model import Maps, Scan


def physics_guess(scan: Scan) -> Maps:
    """Depth and amplitude from the peak of |g|, width 1/padding, phase the circular mean of ωz + arg g.

    The mean is weighted by |g|². Nearly half of a sinc's samples are negative, so a plain one flips by π.
    """
    data = scan.scaled()
    magnitude = np.abs(data)
    data *= magnitude
    mean = np.tensordot(scan.sampling.carrier.ravel().conj().astype(np.complex64), data, 1)
    return Maps(
        amplitude=magnitude.max(axis=0).astype(np.float64) * scan.max_value,
        depth=scan.sampling.z[magnitude.argmax(axis=0)],
        width=np.full(mean.shape, 1 / scan.sampling.padding),
        phase=np.angle(mean).astype(np.float64),
    )
