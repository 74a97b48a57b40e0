"""One setting's results over the values of its pooled conditions, as if it were a single configuration."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.records import ConfigurationRecord, Outcome, TrialRecord
from harness.results.raced import concluded
from harness.results.ranking import SEVERITY, statistics, summarise


def pooled(
    members: Sequence[ConfigurationRecord], trials: Iterable[TrialRecord]
) -> tuple[ConfigurationRecord, list[TrialRecord]]:
    """Its record, and for each seed that all members have done, a trial with the means over them.

    `trials` are the members' own, of the seeds that count. A pooled parameter has the list of its values.
    """
    first = members[0]
    by_seed = defaultdict(list)
    for trial in trials:
        if trial.outcome not in ("running", "interrupted"):
            by_seed[trial.seed].append(trial)
    size = max(len(members), first.pool_size)
    means = [_mean_of(alike) for alike in by_seed.values() if len(alike) == size]
    params = dict(first.params)
    for name, value in first.params.items():
        if any(member.params.get(name) != value for member in members):
            params[name] = [member.params.get(name) for member in members]
    shared = [word for word in first.label.split(" ") if all(word in m.label.split(" ") for m in members)]
    record = replace(first, params=params, label=" ".join(shared) or "pooled")
    seeds = max(sum(member.outcomes.values()) for member in members)
    states = {outcome for member in members for outcome in member.outcomes}
    if means and states.isdisjoint({"running", "interrupted"}):
        record = concluded(record, means, seeds)
    else:
        unfinished: Outcome = "running" if "running" in states else "interrupted"
        record = summarise(record, means, {unfinished: max(1, seeds - len(means))})
    return record, [replace(mean, configuration=first.key) for mean in means]


def _mean_of(trials: Sequence[TrialRecord]) -> TrialRecord:
    worst = min(trials, key=lambda trial: SEVERITY.index(trial.outcome))
    common = [name for name in worst.metrics if all(name in trial.metrics for trial in trials)]
    metrics = {name: statistics([trial.metrics[name] for trial in trials])["mean"] for name in common}
    return replace(worst, metrics=metrics)
