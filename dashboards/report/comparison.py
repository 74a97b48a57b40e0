"""Whether a win is real: the winner against each rival, and one sweep against another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dashboards.data import SweepData
from dashboards.tables.layout import order
from harness.errors import InputError
from harness.records import ConfigurationRecord
from harness.results.intervals import Estimate, holm, paired
from harness.results.tables import number

UNCLEAR = "can't be told apart"


@dataclass(frozen=True)
class Difference:
    text: str
    verdict: str


def with_interval(estimate: Estimate | None, signed: bool = False) -> str:
    if estimate is None:
        return ""
    mean = ("+" if signed and estimate.mean > 0 else "") + number(estimate.mean)
    return mean if math.isnan(estimate.error) else f"{mean} [{', '.join(map(number, estimate.interval()))}]"


def judge(estimates: Sequence[Estimate | None], best: str) -> list[Difference]:
    """Paired t-tests at 5% over the whole family."""
    real = holm([estimate.p if estimate else math.nan for estimate in estimates])

    def verdict(estimate: Estimate | None, is_real: bool) -> str:
        if estimate is None or math.isnan(estimate.error):
            return f"{UNCLEAR} ({'one seed' if estimate else 'no seed in common'})"
        return ("worse" if (estimate.mean > 0) == (best == "min") else "better") if is_real else UNCLEAR

    return [
        Difference(with_interval(e, signed=True), verdict(e, r)) for e, r in zip(estimates, real, strict=True)
    ]


def against_winner(data: SweepData) -> dict[str, Difference]:
    """By the key of each finished rival."""
    if not data.finished:
        return {}
    winner, *rivals = data.finished
    scores = data.by_seed(winner, data.objective)
    estimates = [paired(data.by_seed(rival, data.objective), scores) for rival in rivals]
    differences = judge(estimates, data.standings.sweep.objectives[data.objective])
    return {rival.key: difference for rival, difference in zip(rivals, differences, strict=True)}


def between(data: SweepData, other: SweepData) -> list[list[str]]:
    """Rows for the two winners, and for configurations that agree in every swept parameter."""
    goal = data.objective
    if goal not in other.standings.metrics():
        raise InputError(f"{other.standings.sweep.name!r} has no metric {goal!r} to compare")
    names = list(dict.fromkeys(data.standings.varying() + other.standings.varying()))

    def key(record: ConfigurationRecord) -> object:
        return tuple(order(record.params.get(name)) for name in names)

    theirs = {key(record): record for record in reversed(other.finished)}
    pairs = [
        (f"Winners: {a.label} and {b.label}", a, b)
        for a, b in zip(data.finished[:1], other.finished, strict=False)
    ]
    pairs += [
        (record.label, record, theirs[key(record)])
        for record in data.finished
        if names and key(record) in theirs
    ]
    scores = [(data.by_seed(ours, goal), other.by_seed(rival, goal)) for _, ours, rival in pairs]
    differences = judge([paired(*pair) for pair in scores], data.standings.sweep.objectives[goal])
    return [
        [
            label,
            *(with_interval(Estimate.of(list(s.values())) if s else None) for s in pair),
            d.text,
            d.verdict,
        ]
        for (label, _, _), pair, d in zip(pairs, scores, differences, strict=True)
    ]
