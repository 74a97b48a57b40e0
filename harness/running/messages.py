"""What a worker tells the driver about a trial."""

from dataclasses import dataclass

from harness.trial.messages import Lost, Update


@dataclass(frozen=True)
class Started:
    """A worker has taken the trial."""


@dataclass(frozen=True)
class Place:
    host: str
    node: str  # Ray's id for it, since one host can be several nodes


Message = Started | Place | Update | Lost
