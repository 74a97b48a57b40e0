"""Which stored trials still hold, which have gone stale and why, and what `--keep-results` accepts."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.records import ConfigurationRecord, SweepRecord, TrialRecord
from harness.search.versions import History, differing
from harness.sweep.grid import GridPoint
from harness.sweep.plan import Plan
from harness.task.definition import is_cost
from harness.tracking.other_sweeps import Finished, OtherSweeps
from harness.tracking.outbox import Batch
from harness.trial.reads import Files

UNRECORDED = "the harness (release 0.2.0 did not record which files a trial read)"


@dataclass(frozen=True)
class Claim:
    """What is stored of a configuration that a sweep asks for."""

    record: ConfigurationRecord  # under the key that its trials are stored with
    stored: ConfigurationRecord | None = None
    trials: list[TrialRecord] = field(default_factory=list)  # that hold
    stale: dict[int, str] = field(default_factory=dict)  # by seed, the attempts to replace
    amended: list[TrialRecord] = field(default_factory=list)  # by --keep-results
    elsewhere: list[Finished] = field(default_factory=list)  # other seeds, which other sweeps have


@dataclass
class Causes:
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

    def __init__(
        self, plan: Plan, known: Batch, hardware: str, keep: bool = False, others: OtherSweeps | None = None
    ) -> None:
        self._others = others
        self._plan, self._known, self._hardware, self._keep = plan, known, hardware, keep
        self._files = Files([str(plan.loaded.program.root), str(Path.cwd())])
        self._timed = any(is_cost(name, plan.loaded.task.metrics) for name in plan.objectives)
        self._history = History(plan, known)
        self._results: dict[str, list[TrialRecord]] = defaultdict(list)
        for trial in known.trials.values():
            if trial.is_result or trial.stopped:
                self._results[trial.configuration].append(trial)
        age = {version.plan: number for number, version in enumerate(self._history.versions)}
        latest_first = sorted(
            known.configurations.values(), key=lambda r: (age.get(r.plan, -1), r.changed_ms), reverse=True
        )
        self._order = {record.key: place for place, record in enumerate(latest_first)}
        self._alike: dict[tuple[str, bool], list[ConfigurationRecord]] = defaultdict(list)
        for record in latest_first:
            for name in _names_of(record):
                self._alike[name].append(record)
        self._keys: dict[str, str] = {}  # of those claimed, by the key that they were asked with
        self._claimed: set[str] = set()
        self._counted: set[str] = set()
        self.stale, self.kept = Causes(), Causes()

    def sweep(self, provenance: dict[str, str]) -> SweepRecord:
        """This run's record: a new version if it asks for something else, or results have gone stale."""
        plan, latest = self._plan, self._history.latest
        continues = (
            latest and latest.asked == plan.key and (self._keep or not self._has_gone_stale(latest.plan))
        )
        setup = f"{plan.resources} on {self._hardware}" if self._hardware else ""
        return self._history.extended(replace(plan.record(provenance), setup=setup), bool(continues))

    def notes(self) -> list[str]:
        notes = []
        if self.stale.trials:
            advice = "" if self._keep else " If that is harmless, --keep-results keeps them."
            notes.append(f"{self.stale.trials} stored trials are stale. Changed: {self.stale}.{advice}")
        if self.kept.trials:
            notes.append(f"{self.kept.trials} stored trials are kept. Accepted as harmless: {self.kept}.")
        return notes

    def proposed_in(self, point: GridPoint) -> list[ConfigurationRecord]:
        """The earlier proposals of a grid point's search that still hold."""
        found, latest = [], self._history.latest
        for stored in self._known.configurations.values():
            given = stored.given
            if stored.cell and (stored.cell == point.key or given | point.given == given):
                edits = self._code_edits(stored) or ([] if stored.cell == point.key else ["an input file"])
                if self._holds(stored, edits) or self._may_keep(stored):
                    found.append(stored)
                elif latest and stored.plan == latest.plan and edits != ["an input file"]:
                    self._count_stale(stored, edits, ())
        return sorted(found, key=lambda record: self._order[record.key])

    def claim(self, record: ConfigurationRecord) -> Claim:
        """Claiming the same values again gives the same key, and nothing else."""
        if record.key in self._keys:
            return Claim(replace(record, key=self._keys[record.key]))
        claim = self._claim(record)
        self._keys[record.key] = claim.record.key
        self._claimed.add(claim.record.key)
        return replace(claim, elsewhere=self._finished_elsewhere(claim))

    def unclaimed(self, version: str) -> list[ConfigurationRecord]:
        records = self._known.configurations.values()
        return [record for record in records if record.plan == version and record.key not in self._claimed]

    def related(self) -> list[ConfigurationRecord]:
        """The store's configurations that have run on the task's code as it is now."""
        return self._others.configurations() if self._others else []

    def finished(self, record: ConfigurationRecord) -> dict[int, TrialRecord]:
        """The store's trials that hold for it, by seed."""
        return {found.trial.seed: found.trial for found in self._finished_elsewhere(Claim(record))}

    def _finished_elsewhere(self, claim: Claim) -> list[Finished]:
        record, found = claim.record, dict[int, Finished]()
        done = {trial.seed for trial in claim.trials if trial.is_result}
        missing = [seed for seed in self._seeds_of(record) if seed not in done]
        for other in self._others.finished(record.identity, missing) if self._others and missing else ():
            same_code = not self._code_edits(other.configuration)
            has_objectives = other.trial.metrics.keys() >= set(self._plan.objectives)
            if same_code and has_objectives and not self._changes(other.trial):
                found.setdefault(other.trial.seed, other)
        return list(found.values())

    def _claim(self, record: ConfigurationRecord) -> Claim:
        alike = [other for name in _names_of(record) for other in self._alike.get(name, ())]
        keys = sorted({other.key for other in alike} - self._claimed, key=self._order.__getitem__)
        versions = [self._known.configurations[key] for key in keys]
        holding = [stored for stored in versions if self._holds(stored, self._edits(stored, record))]
        best = max(holding, key=lambda stored: self._wanted(record, self._fresh(stored)), default=None)
        fresh = self._fresh(best) if best else []
        if outdated := self._outdated(versions, record):
            keepable = [trial for trial in self._results[outdated.key] if not self._is_mistimed(trial)]
            if self._may_keep(outdated) and self._wanted(record, keepable) > self._wanted(record, fresh):
                edits = self._edits(outdated, record)
                return self._taken(record, outdated, keepable, edits)
            self._count_stale(outdated, self._edits(outdated, record), fresh)
        if best:
            return self._taken(record, best, fresh, [])
        if record.key not in self._order and (orphans := self._fresh(record)):  # their parent was deleted
            return replace(self._taken(record, record, orphans, []), stored=None)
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
        # A search can be continued after a grid has used its points.
        proposed = record if record.cell else stored
        return Claim(
            replace(record, key=stored.key, cell=proposed.cell, number=proposed.number),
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
        cut_short = {version.plan for version in self._history.versions if not version.complete}
        for stored in versions:
            if results := self._results.get(stored.key):
                if self._edits(stored, record) or len(self._fresh(stored)) < len(results):
                    return stored
                if stored.plan not in cut_short:
                    break
        return None

    def _may_keep(self, stored: ConfigurationRecord) -> bool:
        return self._keep and self._history.is_keepable(stored)

    def _holds(self, stored: ConfigurationRecord, edits: list[str]) -> bool:
        return not edits and bool(self._fresh(stored) or not self._results.get(stored.key))

    def _has_gone_stale(self, version: str) -> bool:
        members = (record for record in self._known.configurations.values() if record.plan == version)
        return any(self._changes(trial) for record in members for trial in self._results.get(record.key, ()))

    def _fresh(self, stored: ConfigurationRecord) -> list[TrialRecord]:
        return [trial for trial in self._results.get(stored.key, ()) if not self._changes(trial)]

    def _seeds_of(self, record: ConfigurationRecord) -> list[int]:
        return self._plan.sweep.later_seeds if record.own_seeds else self._plan.sweep.seeds

    def _wanted(self, record: ConfigurationRecord, trials: Sequence[TrialRecord]) -> int:
        return len({trial.seed for trial in trials}.intersection(self._seeds_of(record)))

    def _count_stale(
        self, stored: ConfigurationRecord, edits: list[str], fresh: Sequence[TrialRecord]
    ) -> None:
        if stored.key not in self._counted:
            self._counted.add(stored.key)
            missing = set(self._seeds_of(stored)) - {trial.seed for trial in fresh}
            for trial in self._results.get(stored.key, ()):
                if trial.seed in missing:
                    self.stale.add(edits + self._changes(trial))

    def _edits(self, stored: ConfigurationRecord, record: ConfigurationRecord) -> list[str]:
        """What has changed of all that a configuration's key covers."""
        edits = self._code_edits(stored)
        if stored.identity and stored.identity != record.identity:
            inputs = differing(stored.inputs, record.inputs)
            edits += [self._files.name(path) for path in inputs] or ["a parameter"]
        return edits

    def _code_edits(self, stored: ConfigurationRecord) -> list[str]:
        if not stored.identity:
            return [UNRECORDED]
        return [self._files.name(path) for path in self._history.edited_files(stored)]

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


def _names_of(record: ConfigurationRecord) -> set[tuple[str, bool]]:
    """Its versions share one: its identity, or its values with files by name, whatever those hold."""
    names = (record.identity, json.dumps(record.params, sort_keys=True))
    return {(name, bool(record.own_seeds)) for name in names}


def others_for(plan: Plan, out: Path, uri: str | None) -> OtherSweeps | None:
    """A sweep's own phases can have a trial in common, and its search can learn from its earlier grids."""
    if plan.salt or plan.sweep.reuse == "sweep":
        return None
    own_too = plan.sweep.then or plan.sweep.search
    return OtherSweeps(out, uri, plan.loaded.source, without=None if own_too else plan.sweep.name)
