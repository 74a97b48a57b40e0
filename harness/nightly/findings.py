"""What was measured of a configuration, and what a comparison of two measurements finds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from harness.records import Verdict

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "improved": 0, "regressed": 1, "broken": 3, "inconclusive": 4}


@dataclass
class Measurement:
    label: str
    data: str  # a hash of the input files
    seeds: dict[str, dict[str, Any]]  # each seed's outcome and metrics
    repeats: int = 0  # runs in each timing sample, after a warm-up
    samples: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""  # why it couldn't be run or timed
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)  # as declared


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
