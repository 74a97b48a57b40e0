"""How a running sweep and other commands talk: through files in the output folder, so across hosts too."""

import json
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from harness.errors import Failure
from harness.running.state import State, TrialState
from harness.tracking.locks import is_running
from harness.tracking.reading import outbox_folder

PATIENCE_S = 120


@dataclass(frozen=True)
class Answer:
    """To a request to cancel."""

    error: str = ""
    stopped: list[str] = field(default_factory=list)  # the trials that were running
    dropped: int = 0  # from the queue


class Desk:
    def __init__(self, out: Path, uri: str | None, name: str) -> None:
        self._sweep = out, uri, name
        self.folder = out / "running" / outbox_folder(out, uri, name).name
        self._state = self.folder / "state.json"
        self._seen: set[Path] = set()

    # The sweep's side. It holds the sweep's lock.

    def __enter__(self) -> "Desk":
        shutil.rmtree(self.folder, ignore_errors=True)  # a killed command may have left it
        return self

    def __exit__(self, *_: object) -> None:
        self._remove(self._state)

    def publish(self, state: State) -> None:
        with suppress(OSError):  # no reason to stop a sweep
            _write(self._state, asdict(state))

    def requests(self) -> Iterator[tuple[Path, list[str]]]:
        """The new ones, each with its KEY=VALUE words. Without any, it means the whole sweep."""
        for file in sorted(set(self.folder.glob("*.request")) - self._seen):
            if (words := _read(file)) is not None:
                self._seen.add(file)
                yield file, words

    def answer(self, request: Path, answer: Answer) -> None:
        with suppress(OSError):
            _write(request.with_suffix(".answer"), asdict(answer))

    # The side of other commands.

    def is_attended(self) -> bool:
        return is_running(*self._sweep)

    def state(self) -> State | None:
        """None while the sweep starts or ends."""
        if not (fields := _read(self._state)):
            return None
        return State(**fields | {"running": [TrialState(**trial) for trial in fields["running"]]})

    def ask(self, words: Sequence[str]) -> Answer | None:
        """None if the sweep has ended without one."""
        request = self.folder / f"{secrets.token_hex(8)}.request"
        answer, deadline = request.with_suffix(".answer"), time.monotonic() + PATIENCE_S
        try:
            while not answer.exists() and self.is_attended():
                if time.monotonic() > deadline:
                    raise Failure(f"the sweep hasn't answered for {PATIENCE_S} s. Is its command suspended?")
                if not request.exists():  # at first, and if a sweep that was starting has cleared it away
                    with suppress(FileNotFoundError):
                        _write(request, list(words))
                time.sleep(0.1)
            fields = _read(answer)
        finally:
            self._remove(request, answer)
        return Answer(**fields) if fields else None

    def wait_until_closed(self) -> None:
        """A state that appears after it was gone is that of the next command."""
        while self.is_attended() and self._state.exists():
            time.sleep(0.1)
        while self.is_attended() and not self._state.exists():  # it delivers its outbox
            time.sleep(0.1)

    def _remove(self, *files: Path) -> None:
        with suppress(OSError):
            for file in files:
                file.unlink(missing_ok=True)
            self.folder.rmdir()
            self.folder.parent.rmdir()


def names_at_desks(out: Path) -> list[str]:
    """Of the sweeps that are running from this folder into any store, or were killed."""
    return [fields["name"] for fields in map(_read, sorted(out.glob("running/*/state.json"))) if fields]


def _write(file: Path, content: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(".partial")
    partial.write_text(json.dumps(content))
    partial.replace(file)


def _read(file: Path) -> Any:
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    return None
