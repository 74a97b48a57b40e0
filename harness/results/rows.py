"""The ranking as data, for JSON, CSV and DataFrames."""

from typing import Any

from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results

# Columns whose names a task may have for a parameter or a metric, which then keeps it.
OURS = ("rank", "verdict", "phase", "sweep", "task", "code", "data", "measured_with")


def json_rows(results: Results) -> list[dict[str, Any]]:
    several_setups = len({entry.setup for entry in results.entries}) > 1
    return [
        _row(contest, entry, len(results.sweeps) > 1, several_setups)
        for contest in results.contests
        for entry in contest.entries
    ]


def _row(contest: Contest, entry: Entry, with_sweep: bool, with_setup: bool) -> dict[str, Any]:
    record, verdict = entry.record, contest.verdict(entry)
    row: dict[str, Any] = {
        "params": record.params,
        "condition": contest.condition,
        "rank": contest.ranks.get(entry),
        "verdict": verdict,
        "status": record.outcome,
        "seeds": record.seeds,
        "outcomes": record.outcomes,
        "metrics": record.metrics,
    }
    if verdict == "best" and (interval := contest.interval(entry)):
        evidence = contest.evidence(entry)
        row["interval"] = {"low": interval[0], "high": interval[1]}
        row["interval"] |= {"seeds": evidence.seeds, "cases": evidence.cases}
    optional = {
        **{name: contest.circumstances.get(name) for name in ("task", "code", "data")},
        "sweep": with_sweep and entry.sweep.name,
        **({"code": entry.version} if entry.sweep.every else {}),
        "phase": record.phase,
        "pooled": list(entry.pooled),
        "measured_with": (with_setup or record.setup != entry.sweep.record.setup) and entry.setup,
    }
    row |= {name: value for name, value in optional.items() if value}
    if record.pruned_at is not None:
        row["pruned_at"] = record.pruned_at
    if len(contest.objectives) > 1:
        row["pareto"] = entry in contest.front
    return row


def flat_rows(results: Results) -> list[dict[str, Any]]:
    """One level of columns. A parameter that shares a name with a metric is `params.NAME`."""
    metrics = results.metrics.names
    taken = {"status", "seeds", *metrics}
    parameters = {name: f"params.{name}" if name in taken else name for name in results.parameters}
    ours = {name: name for name in ("status", "seeds", "pareto")}
    ours |= {name: f"harness.{name}" if name in taken or name in parameters else name for name in OURS}
    flat = []
    for row in json_rows(results):
        values = {parameters[name]: value for name, value in row["params"].items()}
        values |= {column: row[name] for name, column in ours.items() if name in row}
        for name in metrics:
            for statistic, value in row["metrics"].get(name, {}).items():
                values[name if statistic == "mean" else f"{name}.{statistic}"] = value
        flat.append(values)
    return flat


def flat_columns(results: Results, rows: list[dict[str, Any]]) -> list[str]:
    """Every parameter comes first, although rows differ in which they have."""
    names = dict.fromkeys(name for row in rows for name in row)
    parameters = [f"params.{name}" if f"params.{name}" in names else name for name in results.parameters]
    return list(dict.fromkeys([*parameters, *names]))
