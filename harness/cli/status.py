"""`harness status`"""

import getpass
import time
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri

if TYPE_CHECKING:
    from harness.running.state import State
    from harness.running.status import Status

STALE_S = 30


def status(
    name: Annotated[str | None, typer.Argument(help="A sweep's name, or its file.")] = None,
    everyone: Annotated[
        bool, typer.Option("--everyone", help="List other users' sweeps in a shared store too.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """List your sweeps, or show one's running trials. It changes nothing."""
    from harness.results.stored import sweep_name
    from harness.results.tables import to_json
    from harness.running.status import all_statuses, status_of
    from harness.tracking.store import describe

    if name:
        one = status_of(sweep_name(name), out, tracking_uri)
        print(to_json(asdict(one)) if as_json else _details(one))
        return
    found = all_statuses(out, tracking_uri, None if everyone else _user())
    if as_json:
        print(to_json([asdict(each) for each in found]))
    else:
        print(_listing(found) if found else f"You have no sweeps in {describe(out, tracking_uri)}.")


def _user() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None


def _listing(found: "list[Status]") -> str:
    from harness.results.tables import aligned

    columns = [
        ["sweep", *(each.name for each in found)],
        ["state", *(each.state for each in found)],
        ["trials", *map(_counts, found)],
        ["last change", *(_date(each.changed_ms) for each in found)],
    ]
    if len({each.user for each in found} - {""}) > 1:
        columns.append(["user", *(each.user for each in found)])
    if any(each.elsewhere for each in found):
        columns.append(["from", *(each.elsewhere for each in found)])
    return aligned(list(zip(*columns, strict=True)))


def _counts(status: "Status") -> str:
    from harness.running.state import duration

    if not (live := status.live):
        return ", ".join(f"{count} {outcome}" for outcome, count in status.outcomes.items())
    left = "" if live.seconds_left is None else f", about {duration(live.seconds_left)} left"
    return f"{live.done} done, {len(live.running)} running, {live.queued} queued{left}"


def _date(time_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_ms / 1000)) if time_ms else ""


def _details(status: "Status") -> str:
    lines = [f"{status.name}: {status.state}" + (f" from {status.elsewhere}" if status.elsewhere else "")]
    if status.live:
        lines += _live(status.live)
    elif status.outcomes:
        lines.append(f"trials: {_counts(status)}; last change {_date(status.changed_ms)}")
    if status.state == "stopped":
        lines.append("It is unfinished. Running it again does what is missing.")
    return "\n".join(lines)


def _live(live: "State") -> list[str]:
    from harness.results.tables import aligned, number
    from harness.running.state import duration, trial_name

    rows = [
        [
            trial_name(trial.label, trial.seed),
            "" if trial.step is None else str(trial.step),
            "" if trial.value is None else f"{trial.metric}={number(trial.value)}",
            trial.node,
            duration(trial.seconds) or "starting",
            duration(trial.seconds_left) or "unknown",
        ]
        for trial in live.running
    ]
    lines = [live.line()]
    if rows:
        lines += ["", aligned([["trial", "step", "value", "node", "time", "time left"], *rows]), ""]
    lines.append(f"{live.queued} queued" + (f"; next: {'; '.join(live.next)}" if live.next else ""))
    if live.seconds_left is None:
        lines.append("The time left is unknown until a trial has ended.")
    if (age := time.time() - live.written_ms / 1000) > STALE_S:
        lines.append(f"This is {duration(age)} old. Is the sweep's command suspended?")
    return lines
