"""A sweep over four values of t, against four separate runs of one value each.

python benchmarks/shared_initialisation.py [IMAGES]

Both sides use every core. Computations are counted by watching the stage cache: each one
writes its entry anew, under a new inode.
"""

import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from against_hio import harness, once

VALUES = (2, 5, 10, 20)


def sweep(limit: int) -> tuple[float, int, dict[int, float]]:
    """Wall seconds, initialisations computed, and the PSNR for each t."""
    with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor() as pool:
        file = Path(out, "t.yaml")
        grid = {"task": "phase_retrieval", "params": {"method": "dir", "limit": limit}, "grid": {"t": VALUES}}
        file.write_text(json.dumps(grid))
        began, written = time.perf_counter(), set()
        running = pool.submit(harness, "run", str(file), out=out)
        while not running.done():
            time.sleep(0.2)
            written |= {(path, path.stat().st_ino) for path in Path(out, "cache").glob("initialise-*.stage")}
        running.result()
        seconds = time.perf_counter() - began
        rows = json.loads(harness("results", "t", "--format", "json", out=out))
    return seconds, len(written), {row["params"]["t"]: row["metrics"]["psnr"]["mean"] for row in rows}


def separately(limit: int) -> tuple[float, dict[int, float]]:
    """Wall seconds and PSNRs of four runs with a cache each, as many at a time as there are cores."""
    began = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        psnrs = list(pool.map(lambda t: once("method=dir", f"limit={limit}", f"t={t}")["psnr"], VALUES))
    return time.perf_counter() - began, dict(zip(VALUES, psnrs, strict=True))


if __name__ == "__main__":
    images = int(sys.argv[1]) if sys.argv[1:] else 8
    shared_seconds, computed, shared = sweep(images)
    separate_seconds, separate = separately(images)
    print(f"initialisations: {computed} for {images} images, against {images * len(VALUES)} in separate runs")
    print(f"results equal: {shared == separate} {separate}")
    saved = 1 - shared_seconds / separate_seconds
    print(f"wall time: {shared_seconds:.1f} s against {separate_seconds:.1f} s, {saved:.0%} saved")
