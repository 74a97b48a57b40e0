"""`method=best` against DOP at its defaults, on one thread; then a full scan from a file, on every core.

    python benchmarks/thz_best.py [SCENE [PSNR_DB]]

Every run is `harness once`. DOP runs for one seed here; the sweep thz-best has five, on every scene.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from thz_dop.problem.noise import simulate
from thz_dop.problem.scenes import true_maps

METRICS = ("rmse_depth", "rmse_amplitude", "rmse_width", "rmse_phase", "runtime_s")
FULL_SIZE = 446


def once(folder: Path, *params: str, threads: int | None = None) -> dict[str, float]:
    command = [sys.executable, "-m", "harness", "once", "thz_dop", *params, "--json", "--out", str(folder)]
    env = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    metrics: dict[str, float] = json.loads(result.stdout)["metrics"]
    return metrics


def write_full_scan(path: Path, scene: str, psnr_db: float) -> None:
    scan = simulate(true_maps(scene, FULL_SIZE), psnr_db)
    z, omega, padding = scan.sampling.z, scan.sampling.omega, scan.sampling.padding
    np.savez(path, data=scan.data, vector_z=z, OMEGA=omega, ZERO_PADDING=padding, MAX_VALUE=scan.max_value)


def main(scene: str = "object", psnr_db: str = "-10") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, case = Path(name), (f"scene={scene}", f"psnr_db={psnr_db}")
        best, dop = (
            once(folder / method, f"method={method}", *case, threads=1) for method in ("best", "dop")
        )
        print(f"| {scene} at {psnr_db} dB | best | dop | dop / best |\n|---|---|---|---|")
        for metric in METRICS:
            print(
                f"| {metric} | {best[metric]:.3g} | {dop[metric]:.3g} | {dop[metric] / best[metric]:.1f}x |"
            )

        write_full_scan(folder / "scan.npz", scene, float(psnr_db))
        began = time.perf_counter()
        peak = once(folder / "full", "method=best", f"scan={folder / 'scan.npz'}")["peak_memory_mb"]
        seconds = time.perf_counter() - began
        print(f"\nA 91×{FULL_SIZE}×{FULL_SIZE} file, whole command: {seconds:.1f} s and {peak:,.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
