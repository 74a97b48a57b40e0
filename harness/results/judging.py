"""Verdicts on the entries of a ranking, or of a table's column."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from harness.results.entries import Entry
from harness.results.scores import Evidence, difference
from harness.results.verdicts import Verdict, chances_of, rule_out


@dataclass(frozen=True)
class Judgement:
    verdicts: dict[Entry, Verdict]
    contenders: int  # those that weren't ruled out, the best among them
    gaps: dict[Entry, Evidence] = field(default_factory=dict)  # each rival's first metric, minus the best's

    def count(self, verdict: Verdict) -> int:
        return sum(found == verdict for found in self.verdicts.values())


def judge(entries: Sequence[Entry], leaders: Sequence[Entry], metrics: Mapping[str, str]) -> Judgement:
    """`entries` are in the order of their ranking, and `leaders` are their best or their Pareto front.

    A rival is worse if it loses to one leader in each metric in which they differ. One that was stopped early
    is a rival if it has finished trials, and in any case it is among those that the best was chosen from.
    """
    verdicts: dict[Entry, Verdict] = dict.fromkeys(leaders, "best")
    rivals = [e for e in entries if e.record.outcome in ("finished", "pruned") and e not in verdicts]
    contenders = len(leaders) + len(rivals)
    if not (leaders and rivals):
        return Judgement(verdicts, contenders)
    # The rivals' files are opened only if the best has cases to pair them with.
    with_cases = {name: bool(leaders[0].scores(name, with_cases=True).cases) for name in metrics}
    verdicts.update(dict.fromkeys(rivals))
    rivals = [rival for rival in rivals if rival.record.seeds > 1 or any(with_cases.values())]
    gaps: dict[str, list[Evidence]] = {name: [] for name in metrics}
    for rival in rivals:
        leader = _clearest(leaders, rival, metrics)
        for name, cases in with_cases.items():
            gaps[name].append(difference(rival.scores(name, cases), leader.scores(name, cases)))
    by_metric = []
    for name, best in metrics.items():
        losses = gaps[name] if best == "min" else [replace(gap, mean=-gap.mean) for gap in gaps[name]]
        chances = zip(chances_of(losses), losses, strict=True)
        by_metric.append([None if _is_nil(loss) else chance for chance, loss in chances])
    found = rule_out([_weakest(chances) for chances in zip(*by_metric, strict=True)], contenders)
    verdicts.update(zip(rivals, found, strict=True))
    first = dict(zip(rivals, gaps[next(iter(metrics))], strict=True))
    return Judgement(verdicts, contenders - found.count("worse"), first)


def _clearest(leaders: Sequence[Entry], rival: Entry, metrics: Mapping[str, str]) -> Entry:
    """The member of a front whose narrowest lead over `rival` is the widest, in standard deviations."""

    def lead(leader: Entry, name: str) -> float:
        ours, theirs = leader.record.metrics.get(name), rival.record.metrics.get(name)
        if not (ours and theirs):
            return -math.inf
        gap = (theirs["mean"] - ours["mean"]) * (1 if metrics[name] == "min" else -1)
        spread = math.hypot(ours["std"], theirs["std"]) or abs(ours["mean"]) * 1e-9 or 1e-300
        return gap / spread if gap else math.inf

    if len(leaders) == 1:
        return leaders[0]
    return max(leaders, key=lambda leader: min(lead(leader, name) for name in metrics))


def _is_nil(loss: Evidence) -> bool:
    return loss.mean == 0 and loss.estimate.error == 0


def _weakest(chances: Sequence[float | None]) -> float:
    """The largest p-value, among the metrics in which the two differ."""
    differing = [chance for chance in chances if chance is not None]
    return math.nan if any(map(math.isnan, differing)) else max(differing, default=1.0)
