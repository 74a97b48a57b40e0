"""Sweeps from Python."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError
from harness.task.definition import Task

if TYPE_CHECKING:
    import pandas as pd


def run(
    sweep: str | Path | Mapping[str, Any],
    /,
    *,
    out: str | Path = "harness-out",
    tracking_uri: str | None = None,
    address: str | None = None,
    keep_results: bool = False,
    **overrides: Any,
) -> "pd.DataFrame":
    """Run a sweep file, a shipped sweep, or a dict with a file's keys, and return `results` for it.

    `overrides` are the command line's KEY=VALUE; a list is a grid axis. Failed trials show in `status`.
    The sweep gets a process of its own, so it sees the task as last saved and leaves this one's state alone.
    """
    from harness.results.stored import sweep_name
    from harness.sweep.schema import Sweep

    document = None
    if isinstance(sweep, Mapping):
        task = sweep.get("task", "command")
        stem = task.function.__name__ if isinstance(task, Task) else Path(str(task)).name.rpartition(":")[2]
        document = {"name": stem if task else "command", **sweep}
    arguments = [f"--out={out}"]
    arguments += [f"--address={address}"] if address else []
    arguments += ["--keep-results"] if keep_results else []
    for key, value in json.loads(_json(overrides)).items():
        axis = isinstance(value, list) and key not in Sweep.model_fields
        arguments.append(f"{key}={_json(value)[1:-1] if axis else _json(value)}")
    environment = os.environ | ({"MLFLOW_TRACKING_URI": tracking_uri} if tracking_uri else {})
    environment.pop("HARNESS_TRIAL", None)  # a sweep that a trial starts has its own code and its own files
    _command(["run", "-" if document else str(sweep), *arguments], _json(document), environment)
    name = overrides.get("name") or (document["name"] if document else sweep_name(str(sweep)))
    return results(str(name), out=out, tracking_uri=tracking_uri)


def results(
    name: str,
    /,
    *others: str,
    by: str | Sequence[str] = (),
    out: str | Path = "harness-out",
    tracking_uri: str | None = None,
    every: bool = False,
) -> "pd.DataFrame":
    """A row for each configuration of these sweeps, best first within each condition.

    Its columns are the parameters, `status`, `seeds`, `rank`, `verdict`, and each metric's mean under its own
    name, beside NAME.min, NAME.max and NAME.std. `by` names more conditions, or undoes a pool. `every`
    includes the sweeps' earlier versions.
    """
    import pandas as pd

    from harness.results.overview import Results
    from harness.results.rows import flat_columns, flat_rows

    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
    names = [str(given) for given in (name, *others)]
    found = Results.read(names, Path(out), uri, every, [by] if isinstance(by, str) else by)
    found.warn()
    rows = flat_rows(found)
    return pd.DataFrame(rows, columns=flat_columns(found, rows))


def _json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, Task):
            file = getattr(sys.modules.get(item.function.__module__), "__file__", None)
            if item.function.__module__ == "__main__" or not file:
                raise InputError("workers import the task, so save it in a file of its own: './file.py:name'")
            return f"{file}:{item.function.__name__}"
        if isinstance(item, Path | range):
            return str(item) if isinstance(item, Path) else list(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise InputError(f"a sweep holds numbers, text, paths, lists and dicts; got a {type(item).__name__}")

    return json.dumps(value, default=plain, ensure_ascii=False)


def _command(arguments: list[str], document: str, environment: Mapping[str, str]) -> None:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "harness", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env={**environment, "PYTHONIOENCODING": "utf-8"},
        start_new_session=True,  # so that Ctrl-C reaches it once, from here
    ) as process:
        assert process.stdin and process.stderr
        said = []
        try:
            with process.stdin:
                process.stdin.write(document)
            for line in process.stderr:
                said.append(line)
                sys.stderr.write(line)  # a notebook shows this stream, not the descriptor
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            sys.stderr.write(process.stderr.read())
            raise
    if process.returncode == 2:
        raise InputError("".join(said).rpartition("error: ")[2].strip())
    if process.returncode not in (0, 3):
        raise RuntimeError(f"the sweep ended with exit code {process.returncode}")
