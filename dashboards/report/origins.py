"""Where results came from, and the way back to their runs."""

import shlex
from typing import NamedTuple

from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.stored import StoredSweep, StoredTrial
from harness.tracking.store import location


class Replay(NamedTuple):
    advice: str
    command: str


def _first_run(entry: Entry) -> StoredTrial | None:
    return next((trial for trial in entry.trials if trial.run_id), None)


def link_to(experiment: str, run_id: str) -> str:
    return f"#/experiments/{experiment}/runs/{run_id}"


def run_link(entry: Entry) -> str:
    """To its configuration's run."""
    run_id = entry.sweep.configuration_runs.get(entry.record.key)
    return link_to(entry.sweep.experiment or "", run_id) if run_id else ""


def replay(entry: Entry, objective: str) -> Replay | None:
    if not (trial := _first_run(entry)):
        return None
    record, where = trial.record, location(entry.sweep.out.absolute(), entry.sweep.uri)
    place = record.folders[-1] if record.folders else "any folder"  # recorded if it read files by itself
    host = f" on {record.host}" if record.host else ""
    advice = f"To replay its seed {record.seed}, run this in {place}{host}."
    if objective in record.metrics:
        advice += f" It gave {objective} = {record.metrics[objective]:.6g}."
    return Replay(advice, shlex.join(["harness", "once", "--from", trial.run_id, *where]))


def origin(results: Results, sweep: StoredSweep) -> dict[str, str]:
    """The tags of its first-listed trial, which know the device too."""
    runs = (_first_run(entry) for entry in results.entries if entry.sweep is sweep and entry.finished)
    trial = next(filter(None, runs), None)
    return (sweep.store.run_tags(trial.run_id) if trial else None) or sweep.record.provenance
