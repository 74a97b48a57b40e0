"""Asking a sweep that runs in another process to stop, or to drop some of its trials."""

from collections.abc import Sequence
from pathlib import Path

from harness.errors import InputError
from harness.results.selection import Selection
from harness.running.desk import Desk
from harness.running.status import locate
from harness.tracking.locks import check_idle

LISTED = 10


def cancel_sweep(name: str, words: Sequence[str], out: Path, uri: str | None) -> str:
    """Returns what to tell the user, once the processes are gone."""
    Selection.parse(words)
    desk = Desk(out, uri, name)
    if not desk.is_attended():
        check_idle(out, uri, name)
        locate(name, out, uri)
        raise InputError(f"the sweep {name!r} isn't running from {out}")
    if not (answer := desk.ask(words)):
        return f"The sweep {name!r} has ended meanwhile."
    if answer.error:
        raise InputError(f"nothing was cancelled: {answer.error}")
    if not words:
        desk.wait_until_closed()
        return f"Cancelled the sweep {name!r}. Running it again carries on from here."
    lines = [f"Cancelled {len(answer.stopped)} running and {answer.dropped} queued trials."]
    lines += [f"  {trial}" for trial in answer.stopped[:LISTED]]
    return "\n".join([*lines, "The rest of the sweep goes on. Running it again takes these up."])
