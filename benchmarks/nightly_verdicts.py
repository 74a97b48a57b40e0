"""Real nights of a short suite: how often does `harness nightly` cry wolf, and what does it catch?"""

import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Metric
from harness.nightly.costs import LOOKS, compare
from harness.nightly.history import read_history
from harness.records import NightRecord
from harness.tracking.store import open_store
from rig import Lab, fresh_lab

TASK = """
import numpy as np
from harness import Metric, Params, task

WORK, PSNR_LOSS, RMSE_RISE = {work}, {psnr_loss}, {rmse_rise}

class Smooth(Params):
    size: int = 96

@task(metrics={{"psnr": Metric("max", "dB", 0.05), "rmse": Metric("min")}})
def smooth(params: Smooth, ctx):
    truth = np.outer(np.hanning(params.size), np.hanning(params.size))
    noisy = truth + ctx.rng("noise").normal(0, 0.1, truth.shape)
    frequency = np.hypot(np.fft.fftfreq(params.size)[:, None], np.fft.rfftfreq(params.size))
    for _ in range(round(1000 * WORK)):
        estimate = np.fft.irfft2(np.fft.rfft2(noisy) / (1 + 200 * frequency**2)).clip(0, 1)
    rmse = float(np.sqrt(np.mean((estimate - truth) ** 2)))
    return {{"psnr": -20 * np.log10(rmse) - PSNR_LOSS, "rmse": rmse * RMSE_RISE}}
"""


def plant(lab: Lab, work: float = 1, psnr_loss: float = 0, rmse_rise: float = 1) -> str:
    (lab.folder / "smooth.py").write_text(TASK.format(work=work, psnr_loss=psnr_loss, rmse_rise=rmse_rise))
    git = ["git", "-C", str(lab.folder), "-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost"]
    for command in (["init"], ["add", "smooth.py", "s.yaml"], ["commit", "--allow-empty", "-m", "A change"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@contextmanager
def neighbour(busy: bool) -> Iterator[None]:
    process = subprocess.Popen([sys.executable, "-c", "while True: pass" if busy else ""])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def night(lab: Lab, busy: bool = False) -> NightRecord:
    with neighbour(busy):
        lab.start("nightly", "s.yaml").communicate()
    record = list(read_history(open_store(lab.out, None), "s").nights.values())[-1]
    times = [
        f"{f['change']:+.1%} [{f['low']:+.1%}, {f['high']:+.1%}] {f['note']}"
        for f in record.findings
        if f["metric"] == "runtime_s"
    ]
    print(" ", "busy " if busy else "quiet", record.verdict, *times, file=sys.stderr)
    return record


def resampled_alarms(nights: list[NightRecord], draws: int = 5000) -> float:
    """A baseline from one night against another night, each drawn with replacement, through every look."""
    dice, alarms = random.Random(0), 0
    pools = [next(iter(record.cases.values()))["samples"] for record in nights]
    metrics = {"runtime_s": Metric("min", "s"), "peak_memory_mb": Metric("min", "MB")}
    for _ in range(draws):
        first, second = dice.sample(pools, 2)
        old, new = dice.choices(first, k=LOOKS[1]), dice.choices(second, k=LOOKS[-1])
        for count in LOOKS:
            verdicts = {
                compare("", name, m, old, new[:count], len(metrics)).verdict for name, m in metrics.items()
            }
            if "inconclusive" not in verdicts:
                break
        alarms += "regressed" in verdicts
    return alarms / draws


def tally(title: str, nights: list[NightRecord]) -> None:
    print(f"{title:<28} {dict(Counter(record.verdict for record in nights))}", flush=True)


def main(lab: Lab) -> None:
    (lab.folder / "s.yaml").write_text("task: smooth.py\nseeds: 3\n")
    plant(lab)
    baseline = night(lab)
    unchanged = [night(lab, busy=bool(number % 2)) for number in range(20)]
    tally("unchanged, half busy", unchanged)
    print(f"{'resampled false alarms':<28} {resampled_alarms([baseline, *unchanged]):.2%}", flush=True)
    for title, count, change in [
        ("10% slower, half busy", 10, {"work": 1.1}),
        ("5% slower, half busy", 10, {"work": 1.05}),
        ("0.1 dB less PSNR", 2, {"psnr_loss": 0.1}),
        ("2% more RMSE", 2, {"rmse_rise": 1.02}),
    ]:
        plant(lab, **change)
        tally(title, [night(lab, busy=bool(number % 2)) for number in range(count)])
    for number in range(1, 11):
        plant(lab, work=1.02**number)
        if night(lab).verdict == "regressed":
            print(f"{'2% slower each night':<28} caught on night {number}", flush=True)
            break
    good = plant(lab)
    commits = [plant(lab, work=1.1 if number >= 6 else 1) for number in range(16)]
    said = lab.start("bisect", "s.yaml", "--good", good).communicate()[0]
    print(
        f"{'10% slower, in 16 commits':<28} {'found' if said.startswith(commits[6]) else 'missed: ' + said}"
    )


if __name__ == "__main__":
    with fresh_lab() as lab:
        main(lab)
