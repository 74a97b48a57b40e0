"""Which version of the code a configuration ran on, where a sweep's earlier versions are shown too."""

import time
from collections import defaultdict
from collections.abc import Iterator

from harness.records import ConfigurationRecord, SweepRecord
from harness.results.stored import StoredSweep
from harness.task.identity import digest

CURRENT = "current"


def code_version(sweep: SweepRecord, record: ConfigurationRecord) -> str:
    """`current`, or a short hash of its task's and its plug-ins' code."""
    latest = sweep.versions[-1].sources if sweep.versions else []
    if record.plan == sweep.plan or {record.source, *record.plugins.values()}.issubset(latest):
        return CURRENT
    return (digest([record.source, record.plugins]) if record.plugins else record.source)[:8]


def earlier_code(sweep: StoredSweep) -> Iterator[str]:
    """A sentence on each earlier version."""
    versions = defaultdict(list)
    for record in sweep.configurations if sweep.every else ():
        versions[code_version(sweep.record, record)].append(record)
    versions.pop(CURRENT, None)
    for version, records in versions.items():
        seconds = max(record.changed_ms for record in records) / 1000
        day = time.strftime("%Y-%m-%d", time.localtime(seconds))
        files = ", ".join(_edited_files(sweep.record, records[0]))
        where = f" in {files}" if files else ""
        yield f"Code {version} (last run {day}) differs from the current code{where}."


def _edited_files(sweep: SweepRecord, record: ConfigurationRecord) -> list[str]:
    def files(sources: list[str]) -> set[tuple[str, str]]:
        return {file for source in sources for file in sweep.sources.get(source, {}).items()}

    now = files(sweep.versions[-1].sources if sweep.versions else [])
    return sorted({name for name, _ in files([record.source, *record.plugins.values()]) - now})
