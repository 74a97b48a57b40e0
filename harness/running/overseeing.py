"""What the driver does between events: keep to its share, show its state, and obey `harness cancel`."""

import time
from collections.abc import Sequence
from pathlib import Path

from harness.errors import InputError
from harness.results.selection import Selection
from harness.running.coordinator import Coordinator
from harness.running.desk import Answer, Desk
from harness.running.progress import Progress
from harness.running.sharing import Sharing
from harness.running.state import trial_name
from harness.tracking.tracker import Tracker

ROUND_S = 0.5


class Overseer:
    """`sharing` is None on a cluster, where Ray divides the resources."""

    def __init__(
        self,
        coordinator: Coordinator,
        progress: Progress,
        desk: Desk,
        sharing: Sharing | None,
        tracker: Tracker,
        signals: Sequence[int],
    ) -> None:
        self._coordinator, self._progress, self._desk = coordinator, progress, desk
        self._sharing, self._tracker, self._signals = sharing, tracker, signals
        self._due = 0.0
        self._owed: dict[Path, tuple[Answer, list[str]]] = {}  # each is sent once these attempts are dead
        self._waiting = ""

    def wait_for_turn(self) -> bool:
        """False if the sweep has been stopped meanwhile, or has nothing left to run."""
        said = False
        while self.carry_on() and self._coordinator.trials_left():
            if not self._sharing or self._sharing.slots or self._sharing.never_fits:
                return True
            if self._waiting and not said:
                self._progress.say(f"Waiting for {self._waiting}. With HARNESS_SHARE=off, it wouldn't wait.")
                said = True
            time.sleep(ROUND_S / 5)
        return False

    def carry_on(self) -> bool:
        self._coordinator.think_ahead()
        if time.monotonic() > self._due:
            self._keep_to_share()
            for request, words in self._desk.requests():
                self._owed[request] = self._cancel(words)
            state = self._progress.state(self._waiting, self._tracker.problem is not None)
            self._desk.publish(state)
            self._progress.show(state)
            self.answer()
            self._due = time.monotonic() + ROUND_S
        return not (self._signals or self._coordinator.tally.stopped or self._coordinator.hopeless)

    def _keep_to_share(self) -> None:
        if sharing := self._sharing:
            sharing.revise(len(self._coordinator.running), self._coordinator.trials_left())
            self._coordinator.limit = max(1, sharing.slots)
            self._waiting = sharing.obstacle()

    def _cancel(self, words: list[str]) -> tuple[Answer, list[str]]:
        coordinator = self._coordinator
        if not words:
            coordinator.tally.stopped = True
            return Answer(), []
        turns = list(coordinator.unfinished())
        try:
            selection = Selection.parse(words)
            records = {turn.ledger.record.key: turn.ledger.record for turn in turns}
            keys = selection.keys_among(list(records.values()), "running or queued trial")
        except InputError as error:
            return Answer(str(error)), []
        chosen = [turn for turn in turns if turn.ledger.record.key in keys and selection.has_seed(turn.seed)]
        if not chosen:
            return Answer(f"no running or queued trial has {selection}"), []
        struck = [attempt for attempt in coordinator.cancel(chosen) if attempt.started]
        names = [trial_name(attempt.turn.ledger.record.label, attempt.turn.seed) for attempt in struck]
        return Answer("", names, len(chosen) - len(struck)), [attempt.record.attempt for attempt in struck]

    def answer(self) -> None:
        for request, (answer, attempts) in list(self._owed.items()):
            if self._coordinator.running.keys().isdisjoint(attempts):
                self._desk.answer(request, answer)
                del self._owed[request]
