"""How far a trial has come, and the checkpoints that hold it together with a method's own state."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from thz_dop.problem.model import Maps

if TYPE_CHECKING:
    from harness import Context

CHECKPOINT_SECONDS = 60


class CheckpointTimer:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._last = clock()

    def is_due(self) -> bool:
        """True once a minute."""
        now = self._clock()
        if due := now - self._last >= CHECKPOINT_SECONDS:
            self._last = now
        return due


@dataclass
class Solving:
    """The scan that the method is working on."""

    began: float  # by the trial's clock
    scoring_seconds: float = 0.0
    best_loss: float = math.inf
    latest: tuple[Maps, dict[str, float]] | None = None  # a resumed method may have nothing left to yield


@dataclass
class Progress:
    """The scores of the scans that are done. `saved` is the next one, once its method has a checkpoint."""

    done: list[dict[str, float]] = field(default_factory=list)
    saved: Solving | None = None

    @classmethod
    def restore(cls, trial: "Context") -> "Progress":
        progress, _ = trial.restore() or (cls(), None)
        return progress

    def checkpoint(self, trial: "Context", method_state: object = None) -> None:
        trial.checkpoint((self, method_state))

    def finish_scan(self, scores: dict[str, float]) -> None:
        self.done.append(scores)
        self.saved = None


class MethodContext:
    """A method's `ctx` for one scan.

    Its curves and files go under `method/`, where they can't pass for the problem's. Its checkpoint is
    part of the trial's, and no other scan restores it.
    """

    def __init__(self, trial: "Context", scan: "Context", progress: Progress, solving: Solving) -> None:
        self._trial, self._own = trial, scan.within("method")
        self._progress, self._solving = progress, solving

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def __deepcopy__(self, memo: object) -> "MethodContext":
        return self

    def checkpoint(self, state: object) -> None:
        self._progress.saved = self._solving
        self._progress.checkpoint(self._trial, state)

    def restore(self) -> Any:
        saved = self._trial.restore() if self._progress.saved else None
        return saved[1] if saved else None
