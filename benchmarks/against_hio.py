"""Time and PSNR of `dir` and `best` against `hio`, on one core, through `harness once` with an empty cache.

python benchmarks/against_hio.py [KEY=VALUE ...]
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
    methods = {method: once(f"method={method}", *sys.argv[1:]) for method in ("hio", "dir", "best")}
    print("| Method | PSNR, dB | Over hio | Seconds an image | Against hio |")
    print("|---" * 5 + "|")
    hio = methods["hio"]
    for method, found in methods.items():
        psnr, seconds = found["psnr"], found["time_per_image_s"]
        print(
            f"| {method} | {psnr:.2f} | {psnr - hio['psnr']:+.2f} | {seconds:.2f} "
            f"| {seconds / hio['time_per_image_s']:.2f}x |"
        )
