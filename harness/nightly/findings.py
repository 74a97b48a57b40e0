"""What was measured of a configuration, and what a comparison of two measurements finds."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from harness.records import Verdict
from harness.task.definition import Metric, declaration, is_cost

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "improved": 0, "regressed": 1, "broken": 3, "inconclusive": 4}
UNTIMED = "time and memory"  # starts the note that says why they weren't compared


@dataclass
class Readings:
    label: str
    data: str  # a hash of the input files
    seeds: dict[str, dict[str, Any]]  # each seed's outcome and metrics
    repeats: int = 0  # runs in each timing sample, after a warm-up
    samples: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""  # why it couldn't be run or timed
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)  # as declared
    reruns: list[dict[str, dict[str, float]]] = field(default_factory=list)  # each seed's quality, each time

    def quality_metrics(self, declared: Mapping[str, Metric]) -> dict[str, Metric | None]:
        """Those that its trials returned, with None for one that isn't declared."""
        names = [name for run in self.seeds.values() for name in run["metrics"]]
        return {name: declaration(name, declared) for name in names if not is_cost(name, declared)}

    def values(self, seed: str, name: str) -> list[float]:
        """A metric's finite values over a seed's runs. There are none unless the first run has one."""
        runs = [self.seeds[seed]["metrics"], *(rerun.get(seed, {}) for rerun in self.reruns)]
        values = [metrics.get(name, math.nan) for metrics in runs]
        return list(filter(math.isfinite, values)) if math.isfinite(values[0]) else []


@dataclass(frozen=True)
class Finding:
    case: str
    metric: str
    verdict: Verdict | Literal["new", "removed", "not compared"]
    note: str = ""
    before: float = math.nan
    after: float = math.nan
    change: float = math.nan  # in the metric's unit, or as a fraction where that is "%"
    low: float = math.nan
    high: float = math.nan
    unit: str = ""

    def size(self) -> str:
        """The change with its interval."""

        def shown(value: float) -> str:
            return f"{value:+.1%}" if self.unit == "%" else f"{value:+.3g}"

        if math.isnan(self.change):
            return ""
        interval = "(one seed)" if math.isnan(self.low) else f"[{shown(self.low)}, {shown(self.high)}]"
        return " ".join(filter(None, [shown(self.change), self.unit.strip("%"), interval]))


def overall(findings: Iterable[Finding]) -> Verdict:
    """The gravest verdict. A night that could compare nothing is inconclusive."""
    found = {finding.verdict for finding in findings}
    verdicts: list[Verdict] = [verdict for verdict in get_args(Verdict) if verdict in found]
    return verdicts[-1] if verdicts else "inconclusive"
