"""The time and the memory that a trial, or a stage, is charged."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from harness.trial import journal, process
from harness.trial.imports import working_time


class Meter:
    def __init__(self) -> None:
        self.at_start = process.memory_in_use()
        self._peaks: dict[str, float] = {}
        self._origin = working_time()

    def seconds(self) -> float:
        process.synchronise()
        return working_time() - self._origin

    def add_seconds(self, seconds: float) -> None:
        self._origin -= seconds

    def peaks(self) -> dict[str, float]:
        self.add_peaks(process.take_peaks())
        return self._peaks

    def add_peaks(self, peaks: Mapping[str, float]) -> None:
        self._peaks |= {name: max(value, self._peaks.get(name, 0)) for name, value in peaks.items()}

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """The harness's own work costs no time and no memory, and the files that it opens aren't inputs."""
        seconds = self.seconds()
        self.peaks()
        try:
            with journal.paused():
                yield
        finally:
            process.take_peaks()
            self._origin = working_time() - seconds
