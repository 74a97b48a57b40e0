"""The driver's decisions: which trial to hand out, and what to do with what comes back."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from harness.records import Point
from harness.running.attempts import Attempt
from harness.running.messages import Message, Place, Started
from harness.running.tally import HOPELESS, SUSPECT, Tally
from harness.search.agenda import Agenda, Turn
from harness.search.contender import Contender
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox
from harness.trial.messages import Job, Lost, Result, Update

Answers = dict[str, bool]  # whether each attempt that waits at a rung may carry on


class Coordinator:
    def __init__(self, plan: Plan, agenda: Agenda, outbox: Outbox, work: Path, cache: Path) -> None:
        self._plan, self._agenda, self._outbox, self._work, self._cache = plan, agenda, outbox, work, cache
        self.running: dict[str, Attempt] = {}
        self._siblings: dict[str, list[Attempt]] = defaultdict(list)  # by contender
        self._parked: dict[Attempt, Result] = {}
        self._losses: Counter[str] = Counter()
        self._dropped: set[Turn] = set()  # cancelled, and recorded as such when the queue reaches them
        self.cancelled: set[str] = set()  # attempts whose processes are to be killed
        self.limit = math.inf  # of the trials under way
        self.tally = Tally()

    @property
    def hopeless(self) -> bool:
        return not self._agenda.reused and self.tally.like_failures >= HOPELESS

    def offer(self) -> tuple[str, Job] | None:
        """The next trial to run, by the name of its attempt."""
        while len(self.running) < self.limit and (turn := self._agenda.take()):
            attempt = Attempt.new(self._plan, turn, self._work, self._cache)
            self._siblings[turn.contender.key].append(attempt)
            if turn not in self._dropped:
                self.running[attempt.record.attempt] = attempt
                return attempt.record.attempt, attempt.job
            self._dropped.remove(turn)
            self._abandon(attempt)
        return None

    def queued(self) -> Iterator[Turn]:
        return (turn for turn in self._agenda.queued() if turn not in self._dropped)

    def unfinished(self) -> list[Turn]:
        wanted = [attempt for name, attempt in self.running.items() if name not in self.cancelled]
        return [
            *(attempt.turn for attempt in [*wanted, *self._parked]),
            *self.queued(),
        ]

    def cancel(self, turns: Iterable[Turn]) -> list[Attempt]:
        """Leave these for a later command. Returns the running ones, which end once they are lost."""
        chosen = set(turns)
        struck = [attempt for attempt in self.running.values() if attempt.turn in chosen]
        self.cancelled.update(attempt.record.attempt for attempt in struck)
        for attempt in [attempt for attempt in self._parked if attempt.turn in chosen]:
            del self._parked[attempt]
            self._again(attempt)
        self._dropped |= chosen - {attempt.turn for attempt in struck}
        self.tally.cancelled += len(chosen) - len(struck)
        return struck

    def think_ahead(self) -> None:
        """For a moment in which there is nothing else to do."""
        if self.tally.mean_s and all(attempt.started for attempt in self.running.values()):
            self._agenda.think_ahead(self.tally.mean_s)

    def receive(self, name: str, message: Message) -> Answers:
        attempt = self.running[name]
        if isinstance(message, Started):
            attempt.start()
        elif isinstance(message, Place):
            attempt.place(message)
        elif isinstance(message, Lost):
            self._lose(attempt, message)
        else:
            self._update(attempt, message)
        return self._settle(attempt.turn.contender) if attempt.job.prune else {}

    def _lose(self, attempt: Attempt, lost: Lost) -> None:
        record = attempt.record
        del self.running[record.attempt]
        self._losses[record.key] += lost.counts
        if self._losses[record.key] <= self._plan.sweep.retries or record.attempt in self.cancelled:
            self._again(attempt)
        else:
            error = f"The trial was lost on each of {self._losses[record.key]} attempts.\n{lost.reason}"
            self._end(attempt, Result("failed", error=error), [])

    def _update(self, attempt: Attempt, update: Update) -> None:
        attempt.take(update)
        self.tally.hear(attempt.record, update)
        if update.result:
            del self.running[attempt.record.attempt]
            if update.result.outcome == "pruned":
                attempt.publish(update.points)
                self._park(attempt, update.result)
            else:
                self._end(attempt, update.result, update.points)

    def _park(self, attempt: Attempt, result: Result) -> None:
        if attempt.record.attempt in self.cancelled:
            self._again(attempt)
        else:
            self._parked[attempt] = result

    def _settle(self, contender: Contender) -> Answers:
        """Answer the seeds that wait at a rung, and end or requeue those that were stopped at one.

        A seed waits for siblings that are computing. If one has no worker yet, waiting could be for ever,
        so the seed gives up its own. Should its contender pass, it starts again from its checkpoint.
        """
        self._unpark_decided(contender)
        siblings = self._siblings.get(contender.key, [])
        unstarted = contender.missing > sum(attempt.started for attempt in siblings)
        answers = {attempt.record.attempt: attempt.answer(give_way=unstarted) for attempt in siblings}
        return {name: answer for name, answer in answers.items() if answer is not None}

    def _unpark_decided(self, contender: Contender) -> None:
        while attempt := self._decided(contender):
            self._unpark(attempt)

    def _decided(self, contender: Contender) -> Attempt | None:
        parked = (attempt for attempt in self._siblings.get(contender.key, ()) if attempt in self._parked)
        return next((attempt for attempt in parked if attempt.verdict is not None), None)

    def _unpark(self, attempt: Attempt) -> None:
        result, value = self._parked.pop(attempt), attempt.record.rungs[-1][1]
        if attempt.verdict:
            self._again(attempt)
            return
        metrics = {self._plan.objectives[0]: value, **result.metrics}
        result = replace(result, outcome="pruned" if math.isfinite(value) else "diverged", metrics=metrics)
        self._end(attempt, result, [], stopped=True)

    def _again(self, attempt: Attempt) -> None:
        """In this command or, if it was cancelled, in the next."""
        if attempt.record.attempt in self.cancelled:
            self.tally.cancelled += 1
            self._abandon(attempt)
            return
        self._siblings[attempt.turn.contender.key].remove(attempt)
        self._agenda.put_back(attempt.turn)
        attempt.interrupt()

    def _abandon(self, attempt: Attempt) -> None:
        attempt.abandon()
        self._leave(attempt)
        self._unpark_decided(attempt.turn.contender)

    def _end(self, attempt: Attempt, result: Result, points: list[Point], stopped: bool = False) -> None:
        attempt.end(result, points, self._outbox, stopped)
        self.tally.add(attempt.turn.ledger.record, attempt.record, result.notes)
        if not self._agenda.reused and self.tally.like_failures == SUSPECT:
            self._agenda.probe(HOPELESS)
        self._leave(attempt)

    def _leave(self, attempt: Attempt) -> None:
        contender = attempt.turn.contender
        self._siblings[contender.key].remove(attempt)
        if not contender.missing:
            del self._siblings[contender.key]
            self._agenda.finish(contender)

    def close(self) -> None:
        """Leave nothing recorded as running."""
        for attempt in [*self.running.values(), *self._parked]:
            attempt.interrupt(for_good=True)
        self._agenda.interrupt()

    def trials_left(self) -> int:
        return self._agenda.trials_left() - len(self._dropped) + len(self.running) + len(self._parked)
