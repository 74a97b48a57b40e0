"""The trials that didn't finish, counted by their cause."""

from collections import Counter, defaultdict
from typing import Any

from harness.results.casualties import Casualty, casualties
from harness.results.cells import Table
from harness.results.overview import Results

MOST_TRACEBACKS = 20


def failures(results: Results) -> dict[str, Any]:
    lost = casualties(results)
    causes: dict[tuple[str, str], list[Casualty]] = defaultdict(list)
    for casualty in lost:
        causes[casualty.outcome, _kind(casualty)].append(casualty)
    groups = list(causes.values())
    by_cause = [
        ("trials", [str(len(group)) for group in groups]),
        ("outcome", [group[0].outcome for group in groups]),
        ("cause", [group[0].cause for group in groups]),
        ("such as", [_named(group[0]) for group in groups]),
    ]
    each = [
        ("configuration", [casualty.label for casualty in lost]),
        ("seed", [str(casualty.trial.record.seed) for casualty in lost]),
        ("outcome", [casualty.outcome for casualty in lost]),
        ("cause", [casualty.cause for casualty in lost]),
    ]
    outcomes = Counter(casualty.outcome for casualty in lost)
    errors = [(_named(group[0]), group[0].trial.record.error) for group in groups]
    return {
        "counts": ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()),
        "grave": any(outcome != "pruned" for outcome in outcomes),
        "by_cause": Table.of(by_cause),
        "each": Table.of(each),
        "tracebacks": [(name, error) for name, error in errors if error][:MOST_TRACEBACKS],
    }


def _kind(casualty: Casualty) -> str:
    """An exception's type and the place that raised it, since its message may quote the trial's values."""
    places = [line for line in casualty.trial.record.error.splitlines() if line.startswith('  File "')]
    return places[-1] + casualty.cause.partition(":")[0] if places else casualty.cause


def _named(casualty: Casualty) -> str:
    return f"{casualty.label} seed={casualty.trial.record.seed}"
