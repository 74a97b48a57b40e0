"""One HIO iteration on one core, against textbook NumPy and against the two bare FFTs.

python benchmarks/hio_speed.py [SIZE ...]
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

from hio_textbook import textbook_hio
from phase_retrieval.files.bundled import SCORED
from phase_retrieval.files.images import load_truth
from phase_retrieval.pipeline.hio import hio
from phase_retrieval.problem.fourier import Magnitudes
from phase_retrieval.problem.measurement import measure

ITERATIONS, REPEATS, BETA = 50, 5, 0.9


def compare(size: int) -> str:
    y, _ = measure(load_truth(SCORED[0].path, size, "resize"), alpha=3, seed=0)
    start = torch.from_numpy(np.random.default_rng(0).random((size, size), dtype=np.float32))
    exact_y, exact_start = y.double().numpy(), start.double().numpy()

    def bare_ffts() -> None:
        for _ in range(ITERATIONS):
            torch.fft.irfft2(torch.fft.rfft2(y))

    contenders: list[Callable[[], object]] = [
        lambda: textbook_hio(exact_y, exact_start, ITERATIONS, BETA),
        bare_ffts,
        lambda: hio(Magnitudes(y), start[None], ITERATIONS, BETA),
    ]
    seconds = np.empty((REPEATS, len(contenders)))
    for repeat, index in np.ndindex(*seconds.shape):
        began = time.perf_counter()
        contenders[index]()
        seconds[repeat, index] = time.perf_counter() - began
    textbook, ffts, ours = np.median(seconds, axis=0) * 1000 / ITERATIONS

    # HIO amplifies rounding errors, so the two are compared after a few iterations.
    expected = textbook_hio(exact_y, exact_start, 5, BETA)
    difference = np.linalg.norm(hio(Magnitudes(y), start[None], 5, BETA)[0].numpy() - expected)
    return (
        f"| {size}² | {textbook:.2f} | {ffts:.3f} | {ours:.3f} | {textbook / ours:.1f}x | {ours / ffts:.2f}x "
        f"| {difference / np.linalg.norm(expected):.0e} |"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| Image | Textbook, ms | Two FFTs, ms | Ours, ms | Textbook / ours | Ours / FFTs | Difference |")
    print("|---" * 7 + "|")
    for side in map(int, sys.argv[1:] or (64, 256, 300, 512)):
        print(compare(side), flush=True)
