"""The coordinator's trials on Ray Tune: a searcher hands them out, and a callback passes on their news."""

import itertools
import os
import re
import shutil
import time
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ray import tune
from ray.exceptions import OutOfMemoryError, RayError
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from harness.running.coordinator import Coordinator
from harness.running.messages import Message, Started
from harness.running.ray_tune import nodes
from harness.running.ray_tune.parcel import Parcel
from harness.running.ray_tune.trainable import HarnessTrainable, News
from harness.trial.messages import Job, Lost, Setting

# A Tuner keeps its finished trials, and slows down with their number. A new one has to start new workers,
# after the last trials have ended, so a cluster with many slots changes less often.
TRIALS_PER_TUNER, TRIALS_PER_SLOT = 1500, 100
SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the newer one prints whatever the verbosity is
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the outbox is the record
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",  # the searcher counts the slots
}


class _TunerFull(Exception):
    """Tune stops its actors, and skips the summary of its trials."""


class _SweepOver(BaseException):
    """Tune doesn't catch it. Its actors end when Ray disconnects, and their trials with them."""


@dataclass
class _Active:
    name: str  # of the attempt
    parcel: Parcel[tuple[str, Job]]
    pid: int = 0  # of the trial's process, once there is news of it


class Runner:
    """`carry_on` is called several times a second, and ends the sweep by returning False.

    An attempt whose name appears in `cancelled` is killed, and so is lost.
    """

    def __init__(
        self,
        coordinator: Coordinator,
        request: nodes.Request,
        carry_on: Callable[[], bool],
        cancelled: Container[str] = (),
    ) -> None:
        self._cancelled = cancelled
        self._coordinator, self._request, self._carry_on = coordinator, request, carry_on
        self._active: dict[str, _Active] = {}  # by Tune's id
        self._actors: dict[str, Any] = {}  # by attempt
        self._suggested = 0
        self._slots, self._counted = 0, 0.0

    def run(self, setting: Setting, marker: Path, scratch: Path) -> None:
        os.environ.update(SETTINGS)
        trainable = tune.with_parameters(HarnessTrainable, setting=setting, marker=marker)
        trainable = tune.with_resources(trainable, tune.PlacementGroupFactory([dict(self._request)]))
        try:
            for number in itertools.count():
                self._suggested = 0
                try:
                    self._tuner(trainable, scratch, f"tuner-{number}").fit()
                except _TunerFull:
                    pass
                except RuntimeError as error:
                    if not isinstance(error.__cause__, RayError):
                        raise
                    self._lose_all(error.__cause__)
                shutil.rmtree(scratch / f"tuner-{number}", ignore_errors=True)
        except _SweepOver as over:
            if over.__cause__:
                raise over.__cause__ from None

    def _tuner(self, trainable: Any, scratch: Path, name: str) -> tune.Tuner:
        return tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                search_alg=_Agenda(self),
                scheduler=_InTurn(),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: "trial",  # one folder for all: nothing is kept in it
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=str(scratch),
                callbacks=[_Listener(self)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        )

    def _lose_all(self, error: Exception) -> None:
        """Tune drops all its trials when Ray's memory monitor kills a worker. Only the largest is to blame.

        Ray picks a worker without seeing its trial, but the error lists the node's processes, largest first.
        """
        users = [int(pid) for pid in re.findall(r"^(\d+)\s+\d+\.\d+\s", str(error), re.MULTILINE)]
        known = {active.pid for active in self._active.values()}
        if users and users[0] not in known:
            users.insert(0, 0)  # it may be a trial that hasn't been heard from yet
        largest = next((pid for pid in users if pid in known), None)
        reason = "its node ran out of memory" if isinstance(error, OutOfMemoryError) else str(error)
        for key, active in list(self._active.items()):
            self.lose(key, Lost(reason, counts=largest in (active.pid, None)))

    def tick(self) -> None:
        if not self._carry_on():
            raise _SweepOver
        if time.monotonic() - self._counted > 2:
            self._slots, self._counted = nodes.slots(self._request), time.monotonic()

    def suggest(self, key: str) -> dict[str, Any] | None:
        full = self._suggested >= max(TRIALS_PER_TUNER, TRIALS_PER_SLOT * self._slots)
        if not full and len(self._active) < self._slots and (offer := self._coordinator.offer()):
            self._suggested += 1
            self._active[key] = _Active(offer[0], Parcel(offer))
            return {"trial": self._active[key].parcel}
        if not self._active:
            raise _TunerFull if full and self._coordinator.trials_left() else _SweepOver
        return None

    def hear(self, key: str, news: News, done: bool) -> None:
        active = self._active[key]
        active.pid = news.pid
        if news.actor:
            self._actors[active.name] = news.actor
            if active.name in self._cancelled:
                news.actor.cancel.remote(active.name)
        self.tell(key, news.place)
        self.tell(key, news.message)
        if done:
            self._forget(key)

    def lose(self, key: str, lost: Lost) -> None:
        if key in self._active:
            self.tell(key, lost)
            self._forget(key)

    def tell(self, key: str, message: Message) -> None:
        try:
            answers = self._coordinator.receive(self._active[key].name, message)
        except Exception as error:  # such as a full disk, which Tune would blame on the trial
            raise _SweepOver from error
        for name, carry_on in answers.items():
            self._actors[name].answer.remote(name, carry_on)

    def _forget(self, key: str) -> None:
        active = self._active.pop(key)
        self._actors.pop(active.name, None)
        active.parcel.take()


class _Borrowing:
    """Tune pickles its parts for a restore, which a sweep never asks of it."""

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner = runner

    def __getstate__(self) -> dict[str, object]:
        return {}


class _Agenda(_Borrowing, Searcher):
    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        return self._runner.suggest(trial_id)

    def on_trial_complete(self, trial_id: str, result: object = None, error: bool = False) -> None:
        """The listener has told the coordinator."""

    def save(self, checkpoint_path: str) -> None:
        """The outbox is the record."""


class _Listener(_Borrowing, tune.Callback):
    def on_step_begin(self, iteration: int, trials: Any, **info: Any) -> None:
        self._runner.tick()

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._runner.tell(trial.trial_id, Started())

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        self._runner.hear(trial.trial_id, result["news"].take(), result["done"])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._runner.lose(trial.trial_id, Lost(f"its worker has died: {trial.get_error()}"))


class _InTurn(FIFOScheduler):
    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Tune then takes the pending ones in turn.

        Its own choice is a trial whose actor is still starting. It would drop that actor for an idle one,
        and with short trials it might never start a second.
        """
