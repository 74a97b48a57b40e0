"""Ray Tune's controller, fed one trial at a time.

`Tuner` keeps every finished trial, scans them all at each step and snapshots them to disk, so it slows down
as a sweep grows. Here the outbox is the record, and the controller forgets a trial once it has ended.
"""

import time
from typing import Any, cast

import ray
from ray.air.execution import PlacementGroupResourceManager
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import RayActorError, RayTaskError
from ray.train._internal.storage import StorageContext
from ray.tune import PlacementGroupFactory
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import SearchAlgorithm

from harness.running.messages import Lost, Message, Setting, Started
from harness.running.ray_tune import nodes
from harness.running.ray_tune.trainable import HarnessTrainable
from harness.trial.execute import Job


class _OpenEnded(SearchAlgorithm):
    def is_finished(self) -> bool:
        return False


class _LightTrial(Trial):
    """Spares each trial two look-ups in Ray's registry, and a call to its actor for Tune's progress table."""

    def get_trainable_cls(self) -> type:
        return HarnessTrainable

    def set_ray_actor(self, ray_actor: Any) -> None:
        self.temporary_state.ray_actor = ray_actor


class _Actors(RayActorManager):
    def _actor_task_failed(self, tracked_actor_task: Any, exception: Exception) -> None:
        """Ray would abort the sweep on any other error, such as its own memory monitor's."""
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=str(exception))
        super()._actor_task_failed(tracked_actor_task, exception)


class _PlainClasses:
    """Tune gives its actors a runtime environment, which rules out the workers that Ray has prestarted."""

    actor = ray.remote(HarnessTrainable)

    def get(self, trainable: type) -> Any:
        return self.actor


class Runner(TuneController):
    """Runs jobs as Tune trials on reused actors, and turns what happens to them into messages."""

    def __init__(self, setting: Setting, request: nodes.Request, timeout: float | None) -> None:
        self._messages: list[tuple[str, Message]] = []
        self._jobs: dict[str, Any] = {}
        self._allowance: dict[str, float] = {}  # seconds left before the timeout
        self._asked: dict[str, float] = {}  # when a trial that is computing was last heard from
        self._timeout, self._request = timeout, request
        self._setting = [ray.put(setting)]
        self._bundle = PlacementGroupFactory([dict(request)])
        self._slots, self._counted = 0, 0.0
        scratch = cast(Any, ray._private.worker.global_worker.node).get_session_dir_path()
        super().__init__(
            search_alg=_OpenEnded(),
            scheduler=FIFOScheduler(),
            storage=StorageContext(scratch, "sweep", trial_dir_name="trial"),
            reuse_actors=True,
        )
        self._actor_manager = _Actors(PlacementGroupResourceManager())
        self._class_cache = _PlainClasses()  # type: ignore[assignment]
        self._max_pending_trials = 10**6
        self._kept = 0

    @property
    def slots(self) -> int:
        if time.monotonic() - self._counted > 2:
            self._slots, self._counted = nodes.slots(self._request), time.monotonic()
        return self._slots

    @property
    def has_room(self) -> bool:
        return len(self._jobs) < self.slots

    def keep_idle_workers(self, keep: bool) -> None:
        """Idle workers hold their resources, so let them go once no more trials can come."""
        kept = self.slots if keep else 0
        self._actor_cache.increase_max(self._bundle, kept - self._kept)
        self._kept = kept

    def start(self, name: str, job: Job) -> None:
        self._jobs[name] = _LightTrial(
            "harness",
            config={"setting": self._setting, "job": job},
            trial_id=name,
            storage=self._storage,
            placement_group_factory=self._bundle,
            stub=True,
            _setup_default_resource=False,
        )
        self._jobs[name].relative_logdir = "trial"  # one folder for all: nothing is written to it
        self.add_trial(self._jobs[name])

    def answer(self, name: str, carry_on: bool) -> None:
        """Release a trial that waits at a rung."""
        if (trial := self._jobs.get(name)) and trial.status == Trial.RUNNING:
            trial.temporary_state.ray_actor.answer.remote(carry_on)
            self._schedule_trial_train(trial)

    def poll(self) -> list[tuple[str, Message]]:
        self.step()
        if self._timeout:
            for name, asked in list(self._asked.items()):
                if time.monotonic() - asked > self._allowance[name]:
                    del self._asked[name]
                    self._allowance[name] = 0
                    ray.kill(self._jobs[name].temporary_state.ray_actor)
        messages, self._messages = self._messages, []
        return messages

    # The rest are TuneController's own steps.

    def _maybe_update_trial_queue(self) -> None:
        """`start` adds the trials."""

    def checkpoint(self, force: bool = False, wait: bool = False) -> None:
        """The outbox is the record."""

    def _mark_trial_to_checkpoint(self, trial: Trial) -> None:
        """Likewise."""

    def _maybe_reuse_cached_actor(self, trial: Trial) -> bool:
        """Tune drops a starting actor for an idle one, so with short trials it might never start another."""
        actor = self._trial_to_actor.get(trial)
        starting = (
            actor and trial not in self._resetting_trials and self._actor_manager.is_actor_started(actor)
        )
        if starting and any(other not in self._trial_to_actor for other in self._pending_trials):
            return False
        return super()._maybe_reuse_cached_actor(trial)

    def _schedule_trial_train(self, trial: Trial) -> None:
        if trial.trial_id not in self._allowance:
            self._allowance[trial.trial_id] = self._timeout or float("inf")
            self._messages.append((trial.trial_id, Started()))
        self._asked[trial.trial_id] = time.monotonic()
        super()._schedule_trial_train(trial)

    def _on_training_result(self, trial: Trial, result: Any) -> None:
        name, update = trial.trial_id, result["update"]
        if name not in self._asked:  # it has timed out, and its worker's death will be reported
            super()._schedule_trial_train(trial)
            return
        self._allowance[name] -= time.monotonic() - self._asked.pop(name)
        self._messages.append((name, update))
        if update.result:
            # A CUDA error lasts as long as its process, and would fail every later trial there.
            self._reuse_actors = not ("GPU" in self._request and update.result["outcome"] == "failed")
            self.stop_trial(trial)
            self._forget(trial)
        elif not update.rung:
            self._schedule_trial_train(trial)

    def _process_trial_failure(self, trial: Trial, exception: Any) -> None:
        if trial.trial_id in self._jobs:
            timed_out = self._allowance.get(trial.trial_id, 1) <= 0
            reason = f"it ran past its timeout of {self._timeout:g} s" if timed_out else str(exception)
            self._messages.append((trial.trial_id, Lost(reason)))
            self._resetting_trials.discard(trial)
            if trial in self._staged_trials:
                self._unstage_trial_with_resources(trial)
            self._schedule_trial_stop(trial, exception)
            self._forget(trial)

    def _forget(self, trial: Trial) -> None:
        for by_name in (self._jobs, self._allowance, self._asked):
            by_name.pop(trial.trial_id, None)
        for group in (self._live_trials, self._stopped_trials, self._failed_trials):
            group.discard(trial)
        self._trials.remove(trial)
