"""The states that a sweep has been run in, and how their code differs from today's."""

from collections.abc import Mapping
from dataclasses import replace

from harness.records import ConfigurationRecord, SweepRecord, SweepVersion
from harness.sweep.plan import Plan
from harness.task.identity import digest
from harness.tracking.outbox import Batch

MOST_VERSIONS = 30  # that a sweep's record lists


def differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ now.items()})


class History:
    def __init__(self, plan: Plan, known: Batch) -> None:
        self._plan, self._code = plan, plan.code
        self.versions = _versions_of(known)
        today = {code.digest: code.files for code in self._code.values()}
        self._today = set(today)
        self._files = (known.sweep.sources if known.sweep else {}) | today

    @property
    def latest(self) -> SweepVersion | None:
        return self.versions[-1] if self.versions else None

    def extended(self, sweep: SweepRecord, continues: bool) -> SweepRecord:
        """The record of a run that `continues` the latest version, or else begins one."""
        asked, latest = self._plan.key, self.latest
        if latest and continues:
            name, earlier = latest.plan, self.versions[:-1]
        else:
            name, earlier = digest([asked, latest.plan]) if latest else asked, self.versions
        versions = [*earlier, SweepVersion(name, asked, sorted(self._today), False)][-MOST_VERSIONS:]
        used = {source for version in versions for source in version.sources}
        sources = {source: files for source, files in self._files.items() if source in used}
        return replace(sweep, plan=name, versions=versions, sources=sources)

    def edited_files(self, stored: ConfigurationRecord) -> list[str]:
        """The paths of the task's and its plug-ins' files that differ from those that it ran on."""
        edited = []
        for name, source in {"": stored.source, **stored.plugins}.items():
            code = self._code.get(name)
            if code and code.digest != source:
                files = differing(self._files.get(source, code.files), code.files)
                edited += [str(code.root / file) for file in files] or [f"the code of {name or 'the task'}"]
        return edited

    def is_keepable(self, stored: ConfigurationRecord) -> bool:
        """`--keep-results` reaches back only to the last other code that the sweep ran to its end."""
        for version in reversed(self.versions):
            if {stored.source, *stored.plugins.values()}.issubset(version.sources):
                return True
            if version.complete and not self._today.issuperset(version.sources):
                break
        return False


def _versions_of(known: Batch) -> list[SweepVersion]:
    """Format 1 lists none."""
    if not known.sweep or known.sweep.versions:
        return known.sweep.versions if known.sweep else []
    sources = {record.source for record in known.configurations.values() if record.plan == known.sweep.plan}
    return [SweepVersion(known.sweep.plan, "", sorted(sources), known.sweep.complete)]
