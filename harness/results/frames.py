"""A sweep's trials, curves and cases as DataFrames."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord, Point
from harness.results.cases import read_table
from harness.results.code_versions import code_version
from harness.results.folders import Folders
from harness.results.overview import Results
from harness.results.ranking import comparable
from harness.results.stored import StoredSweep, StoredTrial, sweep_name
from harness.tracking.reading import reaching, without_collections
from harness.tracking.tracker import deliver_leftovers

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_OUT = "harness-out"


@without_collections()
def trials(
    name: str,
    /,
    *,
    out: str | Path = DEFAULT_OUT,
    tracking_uri: str | None = None,
    every: bool = False,
    download: bool = False,
) -> "pd.DataFrame":
    """A row for each trial, in the ranking's order: parameters, `seed`, `status`, `run_id`, metrics, `files`.

    `files` is the folder with its files, if it has any. Those on a server come only with `download`.
    """
    import pandas as pd

    listing = _Listing(name, out, tracking_uri, every)
    folders = Folders(listing.sweep)
    rows = [
        {
            **comparable(trial.record, configuration.setup, listing.sweep.metrics).metrics,
            "host": trial.record.host,
            "error": trial.record.error,
            "files": folders.of(trial, download),
        }
        for configuration, trial in listing.trials
    ]
    metrics = [name for name in listing.metrics if name not in ("host", "error", "files")]
    return listing.beside(pd.DataFrame(rows, columns=[*metrics, "host", "error", "files"]), range(len(rows)))


def curves(
    name: str,
    /,
    metrics: str | Sequence[str] = (),
    *,
    out: str | Path = DEFAULT_OUT,
    tracking_uri: str | None = None,
    every: bool = False,
) -> "pd.DataFrame":
    """A row for each reported point: its trial's columns, `metric`, `step` and `value`."""
    import pandas as pd

    listing = _Listing(name, out, tracking_uri, every)
    wanted = [metrics] if isinstance(metrics, str) else metrics
    with reaching(listing.sweep.out, listing.sweep.uri):
        points = [
            (place, *point)
            for place, (_, trial) in enumerate(listing.trials)
            for point in _points(listing.sweep, trial, wanted)
        ]
    frame = pd.DataFrame(points, columns=["place", "metric", "step", "value"])
    recorded = (curve for _, trial in listing.trials for curve in trial.record.curves)
    known = dict.fromkeys([*recorded, *frame["metric"].unique()])
    for metric in wanted:
        if metric not in known:
            raise InputError(unknown("curve", metric, known))
    return listing.beside(frame, frame.pop("place"))


def cases(
    name: str, /, *, out: str | Path = DEFAULT_OUT, tracking_uri: str | None = None, every: bool = False
) -> "pd.DataFrame":
    """A row for each case of each trial: the trial's columns, `case`, and the other columns of its table."""
    import pandas as pd

    listing = _Listing(name, out, tracking_uri, every)
    objectives = listing.sweep.record.objectives
    found = [
        (place, row)
        for place, (_, trial) in enumerate(listing.trials)
        for row in _cases(listing.sweep, trial, objectives)
    ]
    if not found:
        raise InputError(
            f"no trial of {listing.sweep.name!r} has a table of cases. That is a CSV file among its files, "
            f"whose first column names the case, with a column named {' or '.join(objectives)}"
        )
    frame = pd.DataFrame([row for _, row in found])
    for column in frame.columns[1:]:  # a case's name stays text, even 007
        with suppress(ValueError):
            frame[column] = frame[column].map(lambda cell: float(cell or "nan"))
    return listing.beside(frame, [place for place, _ in found])


@without_collections()
def delivered_results(name: str, out: Path, uri: str | None, every: bool) -> Results:
    """What a killed command left in the outbox has no run and no lasting folder until it is delivered."""
    deliver_leftovers(out, uri, sweep_name(name))
    return Results.read([name], out, uri, every)


class _Listing:
    """A sweep's trials, each of them once."""

    def __init__(self, name: str, out: str | Path, uri: str | None, every: bool) -> None:
        results = delivered_results(str(name), Path(out), uri or os.environ.get("MLFLOW_TRACKING_URI"), every)
        [self.sweep] = results.sweeps
        stored = {record.key: record for record in self.sweep.configurations}
        ranked = [member.key for entry in results.entries for member in entry.members]
        self.trials = [
            (stored[key], trial)
            for key in dict.fromkeys([*ranked, *stored])
            for trial in self.sweep.trials_of(stored[key])
        ]
        measured = (name for _, trial in self.trials for name in trial.record.metrics)
        self.metrics = list(dict.fromkeys([*results.metrics.names, *measured]))
        results.warn()

    def beside(self, values: "pd.DataFrame", places: Iterable[int]) -> "pd.DataFrame":
        """`values`, with the columns of the trial that is at each row's place in front.

        Where two columns would share a name, a parameter's is `params.NAME`, and a value's `metrics.NAME`.
        """
        import pandas as pd

        own = pd.DataFrame([self._about(*pair) for pair in self.trials] or {"seed": [], "run_id": []})
        values = values.rename(columns={name: f"metrics.{name}" for name in own})
        params = pd.DataFrame([configuration.params for configuration, _ in self.trials], index=own.index)
        params = params.rename(columns={name: f"params.{name}" for name in [*own, *values]})
        return params.join(own).take(list(places)).reset_index(drop=True).join(values)

    def _about(self, configuration: ConfigurationRecord, trial: StoredTrial) -> dict[str, Any]:
        about = {"seed": trial.record.seed, "status": trial.record.outcome, "run_id": trial.run_id or None}
        if configuration.phase:
            about["phase"] = configuration.phase
        if self.sweep.every:
            about["code"] = code_version(self.sweep.record, configuration)
        return about


def _points(
    sweep: StoredSweep, trial: StoredTrial, wanted: Collection[str]
) -> Iterator[tuple[str, int, float]]:
    """Without the last point that MLflow is given where a result differs from what was reported."""
    if not trial.run_id:
        return
    if trial.record.outcome in ("running", "interrupted"):  # its record doesn't list its curves
        for name, value, step, _ in sorted(sweep.store.read_run(trial.run_id).points, key=_in_time):
            if name in wanted or not (wanted or name.startswith("system/")):
                yield name, step, value
    for name, last in trial.record.curves.items():
        if name in wanted or not wanted:
            curve = sweep.store.curves([trial.run_id], name)[trial.run_id]
            yield from ((name, step, value) for step, value in curve if step <= last)


def _in_time(point: Point) -> tuple[str, int, int]:
    return point.name, point.step, point.time_ms


def _cases(sweep: StoredSweep, trial: StoredTrial, objectives: Collection[str]) -> list[dict[str, str]]:
    with sweep.files(trial, ".csv") as folder:
        for file in sorted(folder.glob("*.csv")):
            if table := read_table(file, objectives):
                headings, rows = table
                return [dict(zip(["case", *headings[1:]], row, strict=False)) for row in rows]
    return []
