"""The time and memory of the same work, first and last in a grid whose middle trials are much larger.

Usage: first_or_last.py [SWEEPS]
"""

import statistics
import sys

from harness.trial.machine import usable_cores
from rig import fresh_lab

TASK = """
import torch
from toys import Bowl, toy

@toy
def train(params: Bowl, ctx):
    torch.set_num_threads(1)
    width = 64 if params.label == "large" else 8
    network = torch.nn.Sequential(torch.nn.Conv2d(1, width, 3), torch.nn.ReLU(), torch.nn.Conv2d(width, 1, 3))
    optimiser = torch.optim.AdamW(network.parameters())
    images = torch.rand(64 if params.label == "large" else 4, 1, 96, 96)
    for _ in range(2 if params.label == "large" else 100):
        optimiser.zero_grad()
        (loss := network(images).square().mean()).backward()
        optimiser.step()
    return {"loss": loss}
"""


def sweep() -> dict[str, dict[str, float]]:
    """Each trial's metrics. They run in turn, in one slot."""
    with fresh_lab() as lab:
        lab.write({"train.py": TASK})
        lab.harness("run", "train.py", "label=first,large,last", f"resources.cpu={usable_cores()}")
        return {run.data.params["label"]: run.data.metrics for run in lab.runs(name="train")}


if __name__ == "__main__":
    sweeps = [sweep() for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5)]
    for name in ("runtime_s", "peak_memory_mb"):
        first, large, last = ([each[label][name] for each in sweeps] for label in ("first", "large", "last"))
        changes = [after / before - 1 for before, after in zip(first, last, strict=True)]
        print(
            f"{name:<15} first {statistics.median(first):.4g}  large {statistics.median(large):.4g}  "
            f"last {statistics.median(last):.4g}  last against first {statistics.median(changes):+.1%} "
            f"[{min(changes):+.1%}, {max(changes):+.1%}]"
        )
