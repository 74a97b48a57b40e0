"""A sweep's progress, on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from rich.console import Console
from rich.live import Live
from rich.text import Text

from harness.records import ConfigurationRecord, SweepRecord, now_ms
from harness.results.ranking import costs
from harness.running.attempts import Attempt
from harness.running.coordinator import Coordinator
from harness.running.state import State, TrialState, trial_name
from harness.search.agenda import Agenda

NEXT = 5  # trials of the queue that are named


class Progress:
    def __init__(self, sweep: SweepRecord, agenda: Agenda, coordinator: Coordinator, live: Live) -> None:
        self._sweep, self._agenda, self._coordinator, self._live = sweep, agenda, coordinator, live
        self._objective = next(iter(sweep.objectives))
        self._began = time.monotonic()
        self._due = self._began + 5
        self._leaders: dict[tuple[str, str], ConfigurationRecord] = {}  # of each phase and condition
        self._best: ConfigurationRecord | None = None  # where a result has last come in
        self._compared = 0

    def show(self, state: State) -> None:
        if self._live.console.is_terminal:
            self._live.update(Text(state.line()), refresh=True)
        elif (now := time.monotonic()) > self._due:
            self.say(state.line())
            self._due = now + min(60, max(5, (now - self._began) / 5))

    def say(self, line: str) -> None:
        self._live.console.print(Text(line), soft_wrap=True)

    def state(self, waiting: str, tracking_down: bool) -> State:
        coordinator, tally = self._coordinator, self._coordinator.tally
        running = [self._trial(attempt) for attempt in coordinator.running.values()]
        outcomes = dict(tally.outcomes) | ({"cancelled": tally.cancelled} if tally.cancelled else {})
        left = coordinator.trials_left()
        return State(
            self._sweep.name,
            now_ms(),
            waiting,
            sum(outcomes.values()) + self._agenda.reused,
            left,
            outcomes,
            self._time_left(running, left - len(running)),
            self._leader(),
            running,
            [trial_name(t.ledger.record.label, t.seed) for t in islice(coordinator.queued(), NEXT)],
            tracking_down,
        )

    def _trial(self, attempt: Attempt) -> TrialState:
        record, label = attempt.record, attempt.turn.ledger.record.label
        usual = self._coordinator.tally.mean_s
        if not attempt.started:
            return TrialState(label, record.seed, seconds_left=usual)
        node = f"{record.host} ({record.node})" if record.host else ""
        seconds = (now_ms() - record.started_ms) / 1000
        left = None if usual is None else max(0.0, usual - seconds)
        curves = [point for point in attempt.last.values() if not point.name.startswith("system/")]
        if not curves:
            return TrialState(label, record.seed, node, seconds, left)
        point = max(curves, key=lambda point: (point.name == self._objective, point.time_ms))
        return TrialState(label, record.seed, node, seconds, left, point.name, point.step, point.value)

    def _leader(self) -> str:
        sweep, results = self._sweep, self._agenda.results
        for record in results[self._compared :]:
            if record.outcome == "finished" and sweep.objectives.keys() <= record.metrics.keys():
                place = record.phase, record.posed(sweep.conditions)
                rivals = [self._leaders.get(place, record), record]
                self._best = self._leaders[place] = min(
                    rivals, key=lambda each: costs(each, sweep.objectives)
                )
        self._compared = len(results)
        if not self._best:
            return ""
        return f"{self._objective} {self._best.metrics[self._objective]['mean']:.5g} ({self._best.label})"

    def _time_left(self, running: list[TrialState], queued: int) -> float | None:
        """If each trial takes the mean time of those so far, and as many run at once as now."""
        if (usual := self._coordinator.tally.mean_s) is None:
            return None
        under_way = [trial.seconds_left or 0.0 for trial in running]
        return max([(sum(under_way) + queued * usual) / max(1, len(running)), *under_way])


@contextmanager
def progress(sweep: SweepRecord, agenda: Agenda, coordinator: Coordinator) -> Iterator[Progress]:
    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as live:
        yield Progress(sweep, agenda, coordinator, live)
