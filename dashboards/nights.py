"""A suite's metrics over its nights, for the trend page and the views."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from harness.nightly.findings import Finding
from harness.nightly.summaries import findings_of
from harness.records import NightRecord
from harness.task.definition import Metric, declaration

CHANGED = ("regressed", "improved")


@dataclass(frozen=True)
class Trend:
    key: str  # of its configuration
    label: str
    name: str
    metric: Metric
    values: list[float]  # NaN for a night without one
    findings: list[Finding | None]  # what each night's own table says of it

    def verdict(self, place: int) -> str:
        finding = self.findings[place]
        return finding.verdict if finding else ""

    def onsets(self, nights: Sequence[NightRecord]) -> list[int]:
        """The places of the nights that first found it changed. A night without a value tells nothing."""
        found, before = [], ""
        for place, night in enumerate(nights):
            verdict = self.verdict(place)
            if verdict in CHANGED and verdict != before:
                found.append(place)
            if night.accepted or verdict in (*CHANGED, "pass"):
                before = "" if night.accepted else verdict
        return found

    def last_sound(self, nights: Sequence[NightRecord], place: int) -> int:
        """The last earlier night that judged it, or was the baseline."""
        judged = (
            p for p in range(place - 1, -1, -1) if nights[p].accepted or self.verdict(p) in (*CHANGED, "pass")
        )
        return next(judged, max(0, place - 1))


def trends(nights: Sequence[NightRecord]) -> list[Trend]:
    """Of every metric that any night has, so that a broken night hides none. Changed ones come first."""
    series: dict[tuple[str, str], tuple[str, Metric]] = {}
    for night in reversed(nights):
        for key, case in night.cases.items():
            declared = {name: Metric(**fields) for name, fields in case["metrics"].items()}
            for name in dict.fromkeys(name for run in case["seeds"].values() for name in run["metrics"]):
                if metric := declaration(name, declared):
                    series.setdefault((key, name), (case["label"], metric))
    judged = [{(f.case, f.metric): f for f in findings_of(night)} for night in nights]
    found = []
    for (key, name), (label, metric) in series.items():
        labels = [night.cases.get(key, {}).get("label", "") for night in nights]
        findings = [table.get((case, name)) for table, case in zip(judged, labels, strict=True)]
        if metric.measures == "quality":
            values = [_quality(night, key, name) for night in nights]
        else:
            pairs = zip(nights, findings, strict=True)
            values = [
                _cost(n, key, name, f) if n.hardware == nights[-1].hardware else math.nan for n, f in pairs
            ]
        found.append(Trend(key, label, name, metric, values, findings))
    return sorted(found, key=lambda trend: (trend.verdict(-1) not in CHANGED, not trend.onsets(nights)))


def _quality(night: NightRecord, key: str, name: str) -> float:
    runs = night.cases.get(key, {}).get("seeds", {}).values()
    values = [
        run["metrics"].get(name, math.nan) if run["outcome"] == "finished" else math.nan for run in runs
    ]
    return fmean(values) if values else math.nan


def _cost(night: NightRecord, key: str, name: str, finding: Finding | None) -> float:
    if finding and not night.accepted:  # as judged, at the baseline's machine speed
        return finding.after
    samples = night.cases.get(key, {}).get("samples", [])
    return float(median([sample["costs"].get(name, math.nan) for sample in samples] or [math.nan]))


def commits(nights: Sequence[NightRecord], place: int, since: int | None = None) -> str:
    """The range that a night added to an earlier one, by default the night before."""
    night, earlier = nights[place], nights[max(0, place - 1) if since is None else since]
    span = (
        night.commit[:10] if earlier.commit == night.commit else f"{earlier.commit[:10]}..{night.commit[:10]}"
    )
    return span + " + changes" * night.dirty
