"""What has come of the trials that one command has run."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from harness.records import ConfigurationRecord, Read, TrialRecord, now_ms
from harness.running.state import trial_name
from harness.trial.messages import Update
from harness.trial.reads import ABSENT, UNSTEADY

# Like failures, with no other outcome, before trying elsewhere in the grid and before giving up.
SUSPECT, HOPELESS = 3, 10


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    errors: dict[str, tuple[str, str]] = field(default_factory=dict)  # a label and a traceback for each kind
    notes: dict[str, None] = field(default_factory=dict)
    busy_s: float = 0.0
    reached_a_rung: bool = False
    cancelled: int = 0  # trials, which have no place in `outcomes`
    stopped: bool = False  # the whole sweep was cancelled
    _found: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # in each file, as hashes

    def hear(self, trial: TrialRecord, update: Update) -> None:
        self.reached_a_rung |= update.rung is not None
        if update.result:
            self.busy_s += (now_ms() - trial.started_ms) / 1000

    def add(self, configuration: ConfigurationRecord, trial: TrialRecord, notes: list[str]) -> None:
        self.outcomes[trial.outcome] += 1
        self.notes.update(dict.fromkeys(notes))
        if trial.hardware and configuration.setup not in ("", trial.setup):
            self.notes[f"times from {trial.hardware} are left out, as most slots have other hardware"] = None
        if trial.outcome == "failed":
            place = re.findall(r'File ".*", line \d+', trial.error)[-1:]
            exception = trial.error.strip().rpartition("\n")[2].partition(":")[0]
            self.errors.setdefault(
                f"{place} {exception}", (trial_name(configuration.label, trial.seed), trial.error)
            )
        else:
            self.add_reads(trial.reads)

    def add_reads(self, reads: list[Read]) -> None:
        for read in reads:
            if read.kind == "file" and read.digest not in (ABSENT, UNSTEADY):
                self._found[read.path].add(read.digest)

    @property
    def mean_s(self) -> float | None:
        return self.busy_s / self.outcomes.total() if self.outcomes else None

    @property
    def edited(self) -> list[str]:
        """The files of which trials have read different versions."""
        return sorted(path for path, found in self._found.items() if len(found) > 1)

    @property
    def like_failures(self) -> int:
        """How many trials there have been, if all have failed in one way."""
        return self.outcomes["failed"] if len(self.errors) == 1 and set(self.outcomes) == {"failed"} else 0
