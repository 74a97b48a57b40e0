"""A running sweep at one moment, as its own progress line and `harness status` show it."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class TrialState:
    label: str
    seed: int
    node: str = ""
    seconds: float | None = None  # so far; None while its worker starts
    seconds_left: float | None = None
    metric: str = ""  # the objective or, until that is reported, the latest curve
    step: int | None = None
    value: float | None = None


@dataclass(frozen=True)
class State:
    name: str
    written_ms: int
    waiting: str  # what for, until its turn has come
    done: int
    left: int  # at most, with those that are running
    outcomes: dict[str, int]  # of this command's trials
    seconds_left: float | None  # unknown until a trial has ended
    best: str
    running: list[TrialState]
    next: list[str]
    tracking_down: bool

    @property
    def queued(self) -> int:
        return self.left - len(self.running)

    def line(self) -> str:
        total = self.done + self.left
        filled = 20 * self.done // max(1, total)
        parts = [f"[{'#' * filled}{'.' * (20 - filled)}] {self.done}/{total} trials"]
        parts += [f"{count} {outcome}" for outcome, count in self.outcomes.items() if outcome != "finished"]
        parts.append(f"waiting for {self.waiting}" if self.waiting else f"{len(self.running)} running")
        if self.seconds_left is not None:
            parts.append(f"about {duration(self.seconds_left)} left")
        if self.best:
            parts.append(f"best {self.best}")
        if self.tracking_down:
            parts.append("MLflow is not answering")
        return " | ".join(parts)


def duration(seconds: float | None) -> str:
    return "" if seconds is None else str(timedelta(seconds=round(seconds)))


def trial_name(label: str, seed: int) -> str:
    return f"{label} seed={seed}"
