"""What the harness needs of an MLflow store, and which store a command means."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import unquote

from harness.errors import InputError
from harness.records import Point

OWN_RUN_TAGS = ("harness.level", "harness.report")  # every run that the harness makes has one of these


class Unusable(InputError):
    """The database is damaged, or of a version that can't be written. Waiting won't help."""


class Experiment(NamedTuple):
    id: str
    name: str
    tags: dict[str, str]
    deleted: bool


@dataclass(frozen=True)
class Run:
    """The state that an MLflow run should be brought to."""

    name: str
    status: str
    started_ms: int
    ended_ms: int | None
    params: Mapping[str, str]
    tags: Mapping[str, str]
    points: Sequence[Point]


class Store(Protocol):
    """Every write but `create_run` can be repeated without harm."""

    def experiments(self, name: str | None = None) -> list[Experiment]: ...
    def open_experiment(self, name: str) -> Experiment:
        """Create it, or restore it if it is the harness's and was deleted."""

    def follow_move(self) -> None:
        """Have MLflow's own tools find the artifacts of an output folder that was moved."""

    def remove_sweep(self, experiment: Experiment) -> bool:
        """Remove the harness's runs and tags. True if that was all of it, so that the experiment is gone."""

    def tag_experiment(self, experiment: str, key: str, value: str | None) -> None: ...
    def runs(self, experiment: str, level: str) -> dict[str, dict[str, str]]:
        """The record and parent tags of a level's active runs, by run id."""

    def run_tags(self, run: str) -> dict[str, str] | None: ...
    def read_run(self, run: str) -> Run: ...
    def curves(self, runs: Sequence[str], name: str) -> dict[str, list[tuple[int, float]]]: ...
    def files(self, run: str, scratch: Path, ending: str = "") -> Path:
        """A folder, to be read only, with the run's artifacts or at least those at its top that end so."""

    def transaction(self, experiment: str) -> AbstractContextManager[object]: ...
    def create_run(self, experiment: str, run: Run, tags: Mapping[str, str]) -> str: ...
    def update_run(self, run_id: str, run: Run) -> None: ...
    def tag_run(self, run_id: str, tags: Mapping[str, str]) -> None: ...
    def delete_run(self, run_id: str) -> None: ...
    def add_files(self, run_id: str, folder: Path) -> None: ...


def check_restorable(experiment: Experiment) -> None:
    """A suite's experiment has no tags, and is known by its name."""
    ours = experiment.name.startswith("nightly/") or any(
        key.startswith("harness.") for key in experiment.tags
    )
    if experiment.deleted and not ours:
        raise InputError(
            f"MLflow has a deleted experiment named {experiment.name!r} that the harness didn't make. "
            "Restore it, or give the sweep another name with name=..."
        )


def redact(text: str) -> str:
    """`text` without the user names, passwords and query strings of its URIs."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", re.sub(r"(?<=://)\S*@", "", text))


def sqlite_file(out: Path, uri: str | None) -> Path | None:
    """The database that `--out` and `--tracking-uri` mean, unless they mean a server."""
    if not uri:
        return out.absolute() / "mlflow.db"
    if uri.startswith("sqlite:///"):
        return Path(unquote(uri.removeprefix("sqlite:///"))).absolute()
    if not re.match(r"https?://[^/\s]|databricks", uri):
        raise InputError(f"a tracking URI starts with http://, https:// or sqlite:///, got {redact(uri)!r}")
    return None


def is_own(out: Path, uri: str | None) -> bool:
    """Whether the store is the database inside the output folder."""
    return sqlite_file(out, uri) == sqlite_file(out, None)


def describe(out: Path, uri: str | None) -> str:
    return str(sqlite_file(out, uri) or redact(uri or "").rstrip("/"))


def location(out: Path, uri: str | None) -> list[str]:
    """The options that point another command at the same results."""
    where = [] if out == Path("harness-out") else ["--out", str(out)]
    return where + (["--tracking-uri", redact(uri)] if uri else [])


def open_store(out: Path, uri: str | None) -> Store:
    if file := sqlite_file(out, uri):
        from harness.tracking.sqlite import SqliteStore

        return SqliteStore(file)
    from harness.tracking.server import ServerStore

    return ServerStore(uri or "")
