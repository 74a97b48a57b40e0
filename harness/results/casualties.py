"""The trials that didn't finish, and why."""

from collections import Counter
from typing import NamedTuple

from harness.results.overview import Results
from harness.results.ranking import SEVERITY
from harness.results.stored import StoredTrial


class Casualty(NamedTuple):
    label: str  # of its configuration
    trial: StoredTrial

    @property
    def outcome(self) -> str:
        return self.trial.record.outcome

    @property
    def cause(self) -> str:
        record = self.trial.record
        if record.error:
            return record.error.strip().rpartition("\n")[2][:200]
        if record.outcome == "pruned" and record.rungs:
            return f"behind at step {record.rungs[-1][0]}"
        return "the objective is not finite" if record.outcome == "diverged" else ""


def casualties(results: Results) -> list[Casualty]:
    """The gravest first. Within an outcome the causes take turns, so that a cut list has them all."""
    found = []
    for sweep in results.sweeps:
        for record in sweep.configurations:
            label = record.label if len(results.sweeps) == 1 else f"{sweep.name}: {record.label}"
            lost = [t for t in sweep.trials_of(record) if t.record.outcome not in ("finished", "running")]
            found += [Casualty(label, trial) for trial in lost]
    seen: Counter[str] = Counter()

    def place(casualty: Casualty) -> tuple[int, int]:
        seen[casualty.cause] += 1
        return SEVERITY.index(casualty.trial.record.outcome), seen[casualty.cause]

    return sorted(found, key=place)
