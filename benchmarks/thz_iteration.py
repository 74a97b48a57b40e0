"""Time one DOP iteration against the plain transcription, each in a fresh process on one thread.

    python benchmarks/thz_iteration.py [SIZE ...]

Peak memory is the whole process's resident high-water mark, Python, torch and the scan included.
"""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import torch

import thz_plain
from thz_dop.methods.optimisation.deep_prior import DeepPrior, Precision
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.networks.initialisation import initialised
from thz_dop.networks.unet import NETWORKS, UNet
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Scan
from thz_dop.problem.noise import simulate
from thz_dop.problem.scenes import true_maps

Iteration = Callable[[], object]


def plain(scan: Scan) -> Iteration:
    data = torch.view_as_real(torch.from_numpy(scan.data)).movedim(-1, 0).contiguous()
    z, omega, padding = torch.from_numpy(scan.sampling.z), scan.sampling.omega, scan.sampling.padding
    max_value = scan.max_value  # so that the scan itself is freed, as it is for the shipped iteration
    network = thz_plain.unet(len(z), *NETWORKS["proposed"])
    optimizer = torch.optim.AdamW(network.parameters(), 0.01, betas=(0.87, 0.95), weight_decay=0.0015)

    def iterate() -> None:
        optimizer.zero_grad()
        u = network(data.flatten(0, 1)[None])[0]
        thz_plain.loss(u, data, z, omega, padding, max_value).backward()
        optimizer.step()

    return iterate


def shipped(scan: Scan, precision: Precision) -> Iteration:
    network = initialised(UNet(2 * len(scan.data), 5, NETWORKS["proposed"]), seed=0)
    fit = Fit(DeepPrior(Problem.of(scan), network, precision=precision), lr=0.01, iterations=1200)
    return lambda: fit.advance(fit.evaluate())


def measure(build: Callable[[Scan], Iteration], size: int) -> tuple[float, float]:
    """The median seconds of an iteration, after one to warm up, and the peak memory in MB."""
    torch.set_num_threads(1)
    iterate = build(simulate(true_maps("usaf", size), psnr_db=0))
    iterate()
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds) < 3:
        start = time.perf_counter()
        iterate()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    builders = {"plain": plain} | {name: partial(shipped, precision=name) for name in ("auto", "float32")}
    print("| Scan | Iteration | Seconds | Speed-up | Peak MB | Of plain |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for size in [int(size) for size in sys.argv[1:]] or [128, 446]:
            results = {name: pool.submit(measure, build, size).result() for name, build in builders.items()}
            plain_seconds, plain_peak = results["plain"]
            for name, (seconds, peak) in results.items():
                speed = f"{seconds:.3f} | {plain_seconds / seconds:.1f}x"
                print(f"| {size}² | {name} | {speed} | {peak:.0f} | {peak / plain_peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
