"""Which stored trials still hold, which have gone stale and why, and what `--keep-results` accepts."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.records import ConfigurationRecord, SweepRecord, TrialRecord, Version
from harness.sweep.plan import Cell, Plan
from harness.task.definition import is_cost
from harness.task.identity import digest
from harness.tracking.outbox import Batch
from harness.trial.reads import Files

MOST_VERSIONS = 30  # that a sweep's record lists
UNRECORDED = "the harness (release 0.2.0 did not record which files a trial read)"


@dataclass(frozen=True)
class Claim:
    """What is stored of a configuration that a sweep asks for."""

    record: ConfigurationRecord  # under the key that its trials are stored with
    stored: ConfigurationRecord | None = None
    trials: list[TrialRecord] = field(default_factory=list)  # that hold
    stale: dict[int, str] = field(default_factory=dict)  # by seed, the attempts to replace
    amended: list[TrialRecord] = field(default_factory=list)  # by --keep-results


@dataclass
class Tally:
    trials: int = 0
    causes: Counter[str] = field(default_factory=Counter)

    def add(self, causes: Sequence[str]) -> None:
        self.trials += 1
        self.causes.update(set(causes))

    def __str__(self) -> str:
        names = sorted(self.causes, key=lambda name: (-self.causes[name], name))
        return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


class Stock:
    """A sweep's stored records. One configuration can be there in several versions, each with its own key.

    `hardware` is what trials will run on, or empty if that isn't known.
    """

    def __init__(self, plan: Plan, known: Batch, hardware: str, keep: bool = False) -> None:
        self._plan, self._known, self._hardware, self._keep = plan, known, hardware, keep
        self._files = Files([str(plan.loaded.program.root), str(Path.cwd())])
        self._timed = any(is_cost(name, plan.loaded.task.metrics) for name in plan.objectives)
        self._versions = _versions_of(known)
        self._sources = (known.sweep.sources if known.sweep else {}) | {plan.loaded.source: plan.loaded.files}
        self._results: dict[str, list[TrialRecord]] = defaultdict(list)
        for trial in known.trials.values():
            if trial.is_result or trial.stopped:
                self._results[trial.configuration].append(trial)
        age = {version.plan: number for number, version in enumerate(self._versions)}
        latest_first = sorted(
            known.configurations.values(), key=lambda r: (age.get(r.plan, -1), r.changed_ms), reverse=True
        )
        self._order = {record.key: place for place, record in enumerate(latest_first)}
        self._alike: dict[str, list[ConfigurationRecord]] = defaultdict(list)
        for record in latest_first:
            for name in {record.identity, _spelling(record.params)}:
                self._alike[name].append(record)
        self._keys: dict[str, str] = {}  # by identity, of those claimed
        self._claimed: set[str] = set()
        self._counted: set[str] = set()
        self.stale, self.kept = Tally(), Tally()

    def sweep(self, provenance: dict[str, str]) -> SweepRecord:
        """This run's record: a new version if it asks for something else, or results have gone stale."""
        plan, versions = self._plan, self._versions
        last = versions[-1] if versions else None
        if last and last.asked == plan.key and (self._keep or not self._has_gone_stale(last.plan)):
            name, versions = last.plan, versions[:-1]
        else:
            name = digest([plan.key, last.plan]) if last else plan.key
        versions = [*versions, Version(name, plan.key, plan.loaded.source, False)][-MOST_VERSIONS:]
        return replace(
            plan.record(provenance),
            plan=name,
            setup=f"{plan.resources} on {self._hardware}" if self._hardware else "",
            versions=versions,
            sources={v.source: self._sources[v.source] for v in versions if v.source in self._sources},
        )

    def notes(self) -> list[str]:
        notes = []
        if self.stale.trials:
            advice = "" if self._keep else " If that is harmless, --keep-results keeps them."
            notes.append(f"{self.stale.trials} stored trials are stale. Changed: {self.stale}.{advice}")
        if self.kept.trials:
            notes.append(f"{self.kept.trials} stored trials are kept. Accepted as harmless: {self.kept}.")
        return notes

    def proposed_in(self, cell: Cell) -> list[ConfigurationRecord]:
        """The earlier points of a cell's search that still hold."""
        found = []
        for stored in self._known.configurations.values():
            given = stored.given
            if stored.cell and (stored.cell == cell.key or given | cell.given == given):
                edits = self._code_edits(stored) or ([] if stored.cell == cell.key else ["an input file"])
                if self._holds(stored, edits) or (self._keep and self._is_keepable(stored)):
                    found.append(stored)
                elif self._versions and stored.plan == self._versions[-1].plan and edits != ["an input file"]:
                    self._count_stale(stored, edits, ())
        return sorted(found, key=lambda record: self._order[record.key])

    def claim(self, record: ConfigurationRecord) -> Claim:
        """Claiming the same values again gives the same key, and nothing else."""
        if record.identity not in self._keys:
            claim = self._claim(record)
            self._keys[record.identity] = claim.record.key
            self._claimed.add(claim.record.key)
            return claim
        return Claim(replace(record, key=self._keys[record.identity]))

    def _claim(self, record: ConfigurationRecord) -> Claim:
        alike = [*self._alike.get(record.identity, ()), *self._alike.get(_spelling(record.params), ())]
        keys = sorted({other.key for other in alike} - self._claimed, key=self._order.__getitem__)
        versions = [self._known.configurations[key] for key in keys]
        holding = [stored for stored in versions if self._holds(stored, self._edits(stored, record))]
        best = max(holding, key=lambda stored: self._wanted(self._fresh(stored)), default=None)
        fresh = self._fresh(best) if best else []
        if outdated := self._outdated(versions, record):
            keepable = [trial for trial in self._results[outdated.key] if not self._is_mistimed(trial)]
            if self._keep and self._is_keepable(outdated) and self._wanted(keepable) > self._wanted(fresh):
                edits = self._edits(outdated, record)
                return self._taken(record, outdated, keepable, edits)
            self._count_stale(outdated, self._edits(outdated, record), fresh)
        if best:
            return self._taken(record, best, fresh, [])
        numbered = (f"{record.key}-{number}" for number in itertools.count(2))
        free = (key for key in itertools.chain([record.key], numbered) if key not in self._order)
        return Claim(replace(record, key=next(free)))

    def _taken(
        self,
        record: ConfigurationRecord,
        stored: ConfigurationRecord,
        trials: list[TrialRecord],
        edits: list[str],
    ) -> Claim:
        amended = {t.seed: self._amended(t, edits) for t in trials if edits or self._changes(t)}
        seeds = {trial.seed for trial in trials}
        return Claim(
            replace(record, key=stored.key),
            stored,
            [amended.get(trial.seed, trial) for trial in trials],
            {trial.seed: trial.attempt for trial in self._results[stored.key] if trial.seed not in seeds},
            list(amended.values()),
        )

    def _amended(self, trial: TrialRecord, edits: list[str]) -> TrialRecord:
        causes = edits + self._changes(trial)
        self.kept.add(causes)
        same_resources = trial.resources == self._plan.resources
        return replace(
            trial,
            kept=sorted({*trial.kept, *causes}),
            reads=[self._files.current(read, trial.folders) for read in trial.reads],
            folders=self._files.folders,
            resources=self._plan.resources,
            hardware=trial.hardware if same_resources else trial.setup,  # so that its times never count
        )

    def _outdated(
        self, versions: list[ConfigurationRecord], record: ConfigurationRecord
    ) -> ConfigurationRecord | None:
        """The latest version with results, if any are stale. A run that was cut short doesn't hide it."""
        cut_short = {version.plan for version in self._versions if not version.complete}
        for stored in versions:
            if results := self._results.get(stored.key):
                if self._edits(stored, record) or len(self._fresh(stored)) < len(results):
                    return stored
                if stored.plan not in cut_short:
                    break
        return None

    def _is_keepable(self, stored: ConfigurationRecord) -> bool:
        """`--keep-results` reaches back only to the last other code that the sweep ran to its end."""
        for version in reversed(self._versions):
            if version.source == stored.source:
                return True
            if version.complete and version.source != self._plan.loaded.source:
                break
        return False

    def _holds(self, stored: ConfigurationRecord, edits: list[str]) -> bool:
        return not edits and bool(self._fresh(stored) or not self._results.get(stored.key))

    def _has_gone_stale(self, version: str) -> bool:
        members = (record for record in self._known.configurations.values() if record.plan == version)
        return any(self._changes(trial) for record in members for trial in self._results.get(record.key, ()))

    def _fresh(self, stored: ConfigurationRecord) -> list[TrialRecord]:
        return [trial for trial in self._results.get(stored.key, ()) if not self._changes(trial)]

    def _wanted(self, trials: Sequence[TrialRecord]) -> int:
        return len({trial.seed for trial in trials}.intersection(self._plan.sweep.seeds))

    def _count_stale(
        self, stored: ConfigurationRecord, edits: list[str], fresh: Sequence[TrialRecord]
    ) -> None:
        if stored.key not in self._counted:
            self._counted.add(stored.key)
            missing = set(self._plan.sweep.seeds) - {trial.seed for trial in fresh}
            for trial in self._results.get(stored.key, ()):
                if trial.seed in missing:
                    self.stale.add(edits + self._changes(trial))

    def _edits(self, stored: ConfigurationRecord, record: ConfigurationRecord) -> list[str]:
        """What has changed of all that a configuration's key covers."""
        edits = self._code_edits(stored)
        if stored.identity and stored.identity != record.identity:
            inputs = _differing(stored.inputs, record.inputs)
            edits += [self._files.name(path) for path in inputs] or ["a parameter"]
        return edits

    def _code_edits(self, stored: ConfigurationRecord) -> list[str]:
        loaded = self._plan.loaded
        if not stored.identity:
            return [UNRECORDED]
        if stored.source == loaded.source:
            return []
        files = _differing(self._sources.get(stored.source, loaded.files), loaded.files)
        return [self._files.name(str(loaded.program.root / name)) for name in files] or ["the task's code"]

    def _changes(self, trial: TrialRecord) -> list[str]:
        """What has changed of all that a trial recorded for itself."""
        changes = self._files.changed(trial.reads, trial.folders)
        if trial.resources and trial.resources != self._plan.resources:
            changes.append(f"resources (they were {trial.resources})")
        elif trial.resources and self._is_mistimed(trial):
            changes.append(f"the hardware (it was {trial.hardware or 'unknown'})")
        return changes

    def _is_mistimed(self, trial: TrialRecord) -> bool:
        """Whether the objective is a time or a size that was measured in other circumstances."""
        other_hardware = bool(self._hardware) and trial.hardware != self._hardware
        return self._timed and (other_hardware or trial.resources != self._plan.resources)


def _spelling(params: Mapping[str, Any]) -> str:
    """The same for two configurations that name the same files, whatever those hold."""
    return json.dumps(params, sort_keys=True)


def _differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ now.items()})


def _versions_of(known: Batch) -> list[Version]:
    if not known.sweep or known.sweep.versions:
        return known.sweep.versions if known.sweep else []
    sources = {record.source for record in known.configurations.values() if record.plan == known.sweep.plan}
    return [Version(known.sweep.plan, "", source, known.sweep.complete) for source in sorted(sources)]
