"""Time and PSNR of `dir` against `hio`, on one core, through `harness once` with an empty cache.

python benchmarks/dir_against_hio.py [KEY=VALUE ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def harness(*arguments: str, out: str) -> str:
    """Run the command with one thread in each process, and return what it prints."""
    command = [os.fspath(Path(sys.executable).with_name("harness")), *arguments, "--out", out]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def once(*settings: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        metrics: dict[str, float] = json.loads(
            harness("once", "phase_retrieval", *settings, "--json", out=out)
        )["metrics"]
        return metrics


if __name__ == "__main__":
    hio, deep = (once(f"method={method}", *sys.argv[1:]) for method in ("hio", "dir"))
    for name in ("time_per_image_s", "runtime_s"):
        print(f"{name}: hio {hio[name]:.2f}, dir {deep[name]:.2f}, ratio {deep[name] / hio[name]:.2f}")
    print(
        f"psnr: hio {hio['psnr']:.2f} dB, dir {deep['psnr']:.2f} dB, gain {deep['psnr'] - hio['psnr']:.2f} dB"
    )
