"""Records as MLflow runs, and back."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, takewhile
from typing import Any, TypeVar

from harness.errors import InputError
from harness.records import FORMAT, ConfigurationRecord, NightRecord, Point, SweepRecord, TrialRecord, text
from harness.tracking.store import Run

Record = TypeVar("Record", TrialRecord, ConfigurationRecord, SweepRecord, NightRecord)

PARENT = "mlflow.parentRunId"
STATUS = {
    "finished": "FINISHED",
    "running": "RUNNING",
    "diverged": "FAILED",
    "failed": "FAILED",
    "pruned": "KILLED",
    "interrupted": "KILLED",
}
TAG_LENGTH = 5000  # the least that any MLflow store allows


def check_format(version: object, what: str) -> None:
    if version not in range(1, FORMAT + 1):
        raise InputError(
            f"{what} has format {version}, and this release reads up to {FORMAT}; upgrade recon-harness"
        )


def to_tags(record: TrialRecord | ConfigurationRecord | SweepRecord | NightRecord) -> dict[str, str]:
    """The exact record, as JSON. MLflow's own fields would lose types and infinities."""
    encoded = json.dumps({"format": FORMAT, **vars(record)}, separators=(",", ":"))
    pieces = (encoded[start : start + TAG_LENGTH] for start in range(0, len(encoded), TAG_LENGTH))
    return {f"harness.record.{number}": piece for number, piece in enumerate(pieces)}


def from_tags(kind: type[Record], tags: Mapping[str, str]) -> Record | None:
    """None if the tags were removed or edited. Pieces left over from a longer record are ignored."""
    keys = takewhile(tags.__contains__, (f"harness.record.{number}" for number in count()))
    try:
        fields, _ = json.JSONDecoder().raw_decode("".join(tags[key] for key in keys))
    except ValueError:
        return None
    check_format(fields.pop("format"), "a stored record")
    return kind(**fields)


def _storable(value: str) -> str:
    """PostgreSQL refuses NUL, and every store a file name's undecodable bytes."""
    return value.replace("\0", "").encode(errors="backslashreplace").decode()[-TAG_LENGTH:]


def _run(
    name: str,
    record: TrialRecord | ConfigurationRecord,
    times: tuple[int, int | None],
    params: Mapping[str, Any],
    tags: Mapping[str, str],
    points: Sequence[Point],
) -> Run:
    name = _storable(name)[-250:]
    tags = {"mlflow.runName": name, "harness.outcome": record.outcome, "harness.format": str(FORMAT), **tags}
    return Run(
        name,
        STATUS[record.outcome],
        times[0],
        None if record.outcome == "running" else times[1],
        {key: _storable(text(value)) for key, value in params.items()},
        {key: _storable(value) for key, value in tags.items()} | to_tags(record),
        # MLflow would store an infinity as 1.8e308, which looks like a number.
        [point._replace(value=math.nan) if math.isinf(point.value) else point for point in points],
    )


def membership(record: ConfigurationRecord) -> dict[str, str]:
    """The tags by which the UI picks a sweep's latest version, and groups seeds."""
    phase = {"harness.phase": record.phase} if record.phase else {}
    return {"harness.plan": record.plan, "harness.label": _storable(record.label), **phase}


def trial_run(trial: TrialRecord, configuration: ConfigurationRecord, points: Sequence[Point]) -> Run:
    tags = {
        **trial.logged_tags,
        "harness.level": "trial",
        "harness.configuration": trial.configuration,
        **membership(configuration),
        "harness.seed": str(trial.seed),
        "harness.host": trial.host,
        "harness.node": trial.node,
        "harness.device": trial.device,
        "harness.measured_with": trial.setup,
    }
    if trial.pictures:
        tags["mlflow.loggedImages"] = "True"
    if trial.kept:
        tags["harness.kept_results_despite"] = ", ".join(trial.kept)
    if trial.reused_from:
        tags["harness.reused_from"] = trial.reused_from
    if trial.error:
        tags["harness.error"] = trial.error
    params = {**trial.logged_params, "seed": trial.seed, **configuration.params}
    name = f"{configuration.label} seed={trial.seed}"
    return _run(name, trial, (trial.started_ms, trial.ended_ms), params, tags, points)


def configuration_run(record: ConfigurationRecord, objectives: Iterable[str]) -> Run:
    """Statistics of an incomplete configuration are NaN here, so that no sort in the UI puts it first."""
    values = {
        f"param.{name}": float(value)  # MLflow sorts parameters as text
        for name, value in record.params.items()
        if type(value) in (int, float) and abs(value) < 1e300
    }
    if record.outcome != "running":
        for statistic in ("min", "max", "std", "mean"):
            for name, statistics in record.metrics.items():
                key = name if statistic == "mean" else f"{name}.{statistic}"
                values[key] = statistics[statistic] if record.outcome == "finished" else math.nan
        # Under a name that no trial has, so that sorting by it ranks the configurations alone.
        values |= {f"{name}.mean": values[name] for name in objectives if name in values}
    tags = {
        "harness.level": "configuration",
        "harness.configuration": record.key,
        **membership(record),
        "harness.seeds": ", ".join(f"{seeds} {outcome}" for outcome, seeds in record.outcomes.items()),
        "harness.device": record.device,
    }
    points = [Point(name, value, 0, record.changed_ms) for name, value in values.items()]
    return _run(record.label, record, (record.started_ms, record.changed_ms), record.params, tags, points)
