"""A crontab line, or a systemd service and timer, that runs a command every night."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.errors import InputError


def _time(at: str, *texts: object) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", at)):
        raise InputError(f"--at takes a time such as 02:30, got {at!r}")
    for text in map(str, texts):
        if not text.isprintable():
            raise InputError(f"a schedule can't hold line breaks or control characters, got {text!r}")
    return int(match[1]), int(match[2])


def crontab_line(command: Sequence[str], folder: Path, log: Path, at: str) -> str:
    hour, minute = _time(at, folder, *command)
    shell = f"cd {shlex.quote(str(folder))} && {shlex.join(command)} >> {shlex.quote(str(log))} 2>&1"
    return f"{minute} {hour} * * * " + shell.replace("%", r"\%")  # cron reads a bare % as a new line


def systemd_units(name: str, command: Sequence[str], folder: Path, at: str) -> dict[str, str]:
    """The text of each unit, by its file name."""
    hour, minute = _time(at, folder, *command)
    unit = "harness-" + re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    quoted = ('"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("$", "$$") + '"' for word in command)
    service = f"[Service]\nType=oneshot\nWorkingDirectory={folder}\nExecStart={' '.join(quoted)}\n".replace(
        "%", "%%"
    )
    timer = f"[Timer]\nOnCalendar=*-*-* {hour:02}:{minute:02}:00\nPersistent=true\n"
    timer += "\n[Install]\nWantedBy=timers.target\n"
    head = f"[Unit]\nDescription=Nightly benchmark {unit}\n\n"
    return {f"{unit}.service": head + service, f"{unit}.timer": head + timer}
