"""Live progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.text import Text

from harness.records import ConfigurationRecord, SweepRecord
from harness.results.ranking import costs
from harness.running.coordinator import Coordinator
from harness.search.agenda import Agenda


class Progress:
    def __init__(self, sweep: SweepRecord, agenda: Agenda, coordinator: Coordinator, live: Live) -> None:
        self._sweep, self._agenda, self._coordinator, self._live = sweep, agenda, coordinator, live
        self._began = time.monotonic()
        self._due = self._began + (0 if live.console.is_terminal else 5)
        self._leaders: dict[tuple[str, str], ConfigurationRecord] = {}  # of each phase and condition
        self._best: ConfigurationRecord | None = None  # where a result has last come in
        self._compared = 0

    def update(self, tracking_down: bool) -> None:
        if (now := time.monotonic()) < self._due:
            return
        line = self._line() + (" | MLflow is not answering" if tracking_down else "")
        if self._live.console.is_terminal:
            self._live.update(Text(line), refresh=True)
            self._due = now + 0.25
        else:
            self._live.console.print(Text(line), soft_wrap=True)
            self._due = now + min(60, max(5, (now - self._began) / 5))

    def _line(self) -> str:
        outcomes, left = self._coordinator.tally.outcomes, self._coordinator.trials_left()
        done = outcomes.total() + self._agenda.reused
        filled = 20 * done // max(1, done + left)
        parts = [f"[{'#' * filled}{'.' * (20 - filled)}] {done}/{done + left} trials"]
        parts += [f"{count} {outcome}" for outcome, count in outcomes.items() if outcome != "finished"]
        parts.append(f"{len(self._coordinator.running)} running")
        if outcomes:
            parts.append(f"about {timedelta(seconds=round(self._time_left(left)))} left")
        self._update_leaders()
        if self._best:
            name = next(iter(self._sweep.objectives))
            parts.append(f"best {name} {self._best.metrics[name]['mean']:.5g} ({self._best.label})")
        return " | ".join(parts)

    def _update_leaders(self) -> None:
        sweep, results = self._sweep, self._agenda.results
        for record in results[self._compared :]:
            if record.outcome == "finished" and sweep.objectives.keys() <= record.metrics.keys():
                place = record.phase, record.posed(sweep.conditions)
                rivals = [self._leaders.get(place, record), record]
                self._best = self._leaders[place] = min(
                    rivals, key=lambda each: costs(each, sweep.objectives)
                )
        self._compared = len(results)

    def _time_left(self, left: int) -> float:
        """From the mean time of a trial, less what those under way have used of theirs."""
        running = self._coordinator.running.values()
        mean = self._coordinator.tally.busy_s / self._coordinator.tally.outcomes.total()
        used = sum(min(mean, time.time() - attempt.record.started_ms / 1000) for attempt in running)
        return max(0.0, left * mean - used) / max(1, len(running))


@contextmanager
def progress(sweep: SweepRecord, agenda: Agenda, coordinator: Coordinator) -> Iterator[Progress]:
    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as live:
        yield Progress(sweep, agenda, coordinator, live)
