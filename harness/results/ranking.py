"""Statistics over seeds, and the order of configurations."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from harness.records import ConfigurationRecord, Outcome, TrialRecord
from harness.task.definition import Metric, is_cost

# The first of these that any seed has is its configuration's outcome. Rankings list them in reverse.
SEVERITY: list[Outcome] = ["failed", "diverged", "interrupted", "running", "pruned", "finished"]


def statistics(values: Sequence[float]) -> dict[str, float]:
    """`std` is the sample standard deviation, and 0 for a single value."""
    if any(map(math.isnan, values)):
        return dict.fromkeys(("mean", "min", "max", "std"), math.nan)
    low, high, count = min(values), max(values), len(values)
    if low == high:
        return {"mean": low, "min": low, "max": high, "std": 0.0}
    finite = math.isfinite(low) and math.isfinite(high)
    mean = math.fsum(value / count for value in values) if finite else low + high
    spread = math.hypot(*(value - mean for value in values)) / math.sqrt(count - 1)
    return {"mean": mean, "min": low, "max": high, "std": spread}


def comparable(trial: TrialRecord, setup: str, declared: Mapping[str, Metric]) -> TrialRecord:
    """Without its time and memory, unless they were measured on `setup`."""
    if not setup or trial.setup == setup:
        return trial
    return replace(trial, metrics={k: v for k, v in trial.metrics.items() if not is_cost(k, declared)})


def summarise(
    record: ConfigurationRecord, trials: Iterable[TrialRecord], missing: Mapping[Outcome, int]
) -> ConfigurationRecord:
    """`record` with the statistics of its finished trials or, if it was pruned, of them all at that rung."""
    trials = list(trials)
    outcomes = Counter(trial.outcome for trial in trials) + Counter(missing)
    outcome = "running" if outcomes["running"] else next(name for name in SEVERITY if outcomes[name])
    counted = [
        trial for trial in trials if trial.outcome == ("pruned" if outcome == "pruned" else "finished")
    ]
    values = defaultdict(list)
    for trial in counted:
        for name, value in trial.metrics.items():
            values[name].append(value)
    metrics = {name: statistics(series) for name, series in values.items()}
    for name, series in values.items():
        if len(series) < len(counted):
            metrics[name]["count"] = len(series)
    return replace(
        record,
        outcome=outcome,
        outcomes={name: outcomes[name] for name in reversed(SEVERITY) if outcomes[name]},
        seeds=len(counted),
        device=", ".join(sorted({trial.device for trial in trials} - {""})),
        metrics=metrics,
        pruned_at=max(trial.rungs[-1][0] for trial in counted) if outcome == "pruned" else None,
    )


def costs(record: ConfigurationRecord, objectives: Mapping[str, str]) -> tuple[float, ...]:
    """The objectives' means, signed so that lower is better. A missing one is infinitely bad."""
    means = (
        record.metrics.get(name, {}).get("mean", math.nan) * (1 if best == "min" else -1)
        for name, best in objectives.items()
    )
    return tuple(math.inf if math.isnan(mean) else mean for mean in means)


def pareto_front(records: Iterable[ConfigurationRecord], objectives: Mapping[str, str]) -> set[str]:
    """The keys of the finished configurations that no other beats in one objective and equals in the rest."""
    front: dict[tuple[float, ...], list[str]] = {}
    for cost, key in sorted((costs(r, objectives), r.key) for r in records if r.outcome == "finished"):
        # With two objectives, the point last added has the lowest second one, and so speaks for all.
        rivals = [next(reversed(front))] if front and len(cost) <= 2 else front
        if cost in front or not any(all(map(operator.le, rival, cost)) for rival in rivals):
            front.setdefault(cost, []).append(key)
    return {key for keys in front.values() for key in keys}


def rank(records: Iterable[ConfigurationRecord], objectives: Mapping[str, str]) -> list[ConfigurationRecord]:
    """Best first: by outcome, then the Pareto front, then the objectives in their order.

    Of those that were stopped early, the ones that got further come first: whole seeds, and then steps.
    """
    records = list(records)
    front = pareto_front(records, objectives)
    return sorted(
        records,
        key=lambda record: (
            -SEVERITY.index(record.outcome),
            -(math.inf if record.pruned_at is None else record.pruned_at),
            -record.seeds if record.outcome == "pruned" else 0,
            record.key not in front,
            costs(record, objectives),
            record.label,
        ),
    )
