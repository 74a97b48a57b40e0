"""One sweep or several, sorted into contests. Every table, report and view reads this."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord
from harness.results.circumstances import describe, remarks
from harness.results.contests import Contest, contests_of
from harness.results.entries import Entry, entries_of
from harness.results.metrics import Metrics
from harness.results.nested import opened, with_fields
from harness.results.stored import StoredSweep, sweep_name
from harness.results.values import Level, differing, labels, level_of, order, spelled, telling_apart, varying


class Results:
    """`by` names more conditions, and takes those out of a pool."""

    def __init__(self, sweeps: Sequence[StoredSweep], by: Sequence[str] = ()) -> None:
        self.sweeps = sweeps = opened(sweeps, by)
        self.parameters = list(dict.fromkeys(name for sweep in sweeps for name in sweep.parameters))
        self.by = by = checked_conditions(by, sweeps)
        self.metrics = Metrics(sweeps)
        self._swept = dict.fromkeys(name for sweep in sweeps for name in sweep.record.levels)
        stored = [name for sweep in sweeps for name in sweep.record.conditions]
        self.declared = declared = with_fields([*stored, *by], self.parameters)  # every condition
        entries = [entry for sweep in sweeps for entry in entries_of(sweep, by)]
        contests = contests_of(entries, self.declared)
        swept = [name for name in self._swept if name in self.parameters]
        posed = varying([contest.entries[0].record.params for contest in contests], declared)
        shown = dict.fromkeys([*swept, *posed, *differing(entry.record.params for entry in entries)])
        self.conditions = [name for name in shown if name in declared]  # those that vary, or are swept
        self.choices = [name for name in shown if name not in declared]
        self.contests = self._in_order(contests)
        describe(self.contests, self.conditions, self.declared)

    @classmethod
    def read(
        cls, names: Sequence[str], out: Path, uri: str | None, every: bool = False, by: Sequence[str] = ()
    ) -> "Results":
        sweeps = [StoredSweep.read(name, out, uri, every) for name in dict.fromkeys(map(sweep_name, names))]
        return cls(sweeps, split_names(by))

    @property
    def name(self) -> str:
        return " and ".join(sweep.name for sweep in self.sweeps)

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for contest in self.contests for entry in contest.entries]

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know to read any of it rightly."""
        return remarks(self.sweeps, self.contests, self.by)

    def warn(self) -> None:
        """Print the notes to standard error."""
        for sweep in self.sweeps:
            if sweep.left_out:
                which = "this sweep" if len(self.sweeps) == 1 else sweep.name
                earlier = f"{sweep.left_out} more are from earlier versions of {which}; --all shows them"
                print(f"note: {earlier}", file=sys.stderr)
        for note in self.notes:
            print(f"note: {note[0].lower()}{note[1:]}", file=sys.stderr)

    @cached_property
    def reported(self) -> dict[Contest, list[Entry]]:
        """What a paper may show: all but the configurations that only served to choose."""
        found = {contest: [e for e in contest.entries if not e.chooses] for contest in self.contests}
        return {contest: entries for contest, entries in found.items() if entries}

    def origins(self, entries: Sequence[Entry]) -> dict[str, list[str]]:
        """Each one's sweep and version of the code, where the results have several."""
        found = {}
        if len(self.sweeps) > 1:
            found["sweep"] = [entry.sweep.name for entry in entries]
        if self._has_versions:
            found["code"] = [entry.version for entry in entries]
        return found

    @cached_property
    def _has_versions(self) -> bool:
        return any(sweep.every for sweep in self.sweeps) and len({e.version for e in self.entries}) > 1

    def naming(self, groups: Iterable[Sequence[Entry]]) -> list[str]:
        """The fewest choices that tell apart the entries of each group, with methods first.

        So a method that was tuned for each condition goes by one name in all of them.
        """
        groups = list(groups)
        records = [entry.record for group in groups for entry in group]
        slots = {name for r in records for name, value in r.params.items() if _names_plugin(value, r)}
        choices = sorted(self.choices, key=lambda name: (name not in slots, not self._is_text(name)))
        needed = telling_apart([[entry.record.params for entry in group] for group in groups], choices)
        return needed or [name for name in choices if name in slots] or choices

    def names(
        self, entries: Sequence[Entry], among: Sequence[Entry] = (), choices: Sequence[str] | None = None
    ) -> list[str]:
        """Each by its choices, and by its origin too where it has a namesake `among` the others."""
        everyone = list(dict.fromkeys([*entries, *among]))
        rows = [entry.record.params for entry in everyone]
        words = spelled(rows, self.choices if choices is None else choices)
        uses, origins = Counter(words), self.origins(entries).values()
        names = []
        for place, (entry, name) in enumerate(zip(entries, words, strict=False)):
            if uses[name] > 1 and origins:
                name = f"{name} ({', '.join(values[place] for values in origins)})".strip()
            names.append(name or entry.sweep.name)
        return names

    def levels(self, name: str, entries: Iterable[Entry]) -> dict[Level, str]:
        """A parameter's values with their labels. Numbers ascend, and the rest stand as in the sweep file."""
        found = {level_of(entry.record.params, name): entry.record.params for entry in entries}
        levels = sorted(found, key=lambda level: self.place(name, level))
        return dict(zip(levels, labels([found[level] for level in levels], name), strict=True))

    def place(self, name: str, level: Level) -> tuple[Any, ...]:
        listed = self._listed.get(name, {})
        return level[0], listed.get(level, len(listed)), level

    @cached_property
    def _listed(self) -> dict[str, dict[Level, int]]:
        found: dict[str, dict[Level, int]] = {name: {} for name in self._swept}
        for sweep in self.sweeps:
            for name, values in sweep.record.levels.items():
                for value in values:
                    found[name].setdefault(order(value), len(found[name]))
        return found

    def _is_text(self, name: str) -> bool:
        return any(isinstance(entry.record.params.get(name), str) for entry in self.entries)

    def _in_order(self, contests: list[Contest]) -> list[Contest]:
        """The phase that reports first, then by problem and condition. Other hardware comes after."""
        problems = {contest.entries[0].problem: None for contest in contests}
        current = {entry.problem for c in contests for entry in c.entries if entry.is_current}
        places = {p: place for place, p in enumerate(sorted(problems, key=lambda p: p not in current))}

        def place(contest: Contest) -> tuple[Any, ...]:
            entry = contest.entries[0]
            condition = [self.place(name, level_of(entry.record.params, name)) for name in self.conditions]
            elsewhere = entry.record.setup != entry.sweep.record.setup
            return contest.chooses, places[entry.problem], bool(entry.pooled), condition, elsewhere

        return sorted(contests, key=place)


def checked_conditions(by: Sequence[str], sweeps: Sequence[StoredSweep]) -> list[str]:
    """Each must be a parameter of some sweep."""
    known = dict.fromkeys(name for sweep in sweeps for name in sweep.parameters)
    names = with_fields(by, known)
    for name in names if known else ():
        if name not in known:
            raise InputError(f"--by: {unknown('parameter', name, known)}")
    return names


def split_names(given: Sequence[str]) -> list[str]:
    """Each may list several, with commas between them."""
    names = (name.strip() for listed in given for name in listed.split(","))
    return list(filter(None, names))


def _names_plugin(value: Any, record: ConfigurationRecord) -> bool:
    return isinstance(value, str) and value in record.plugins
