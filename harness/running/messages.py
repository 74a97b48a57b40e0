"""What a worker tells the driver about a trial."""

from dataclasses import dataclass

from harness.trial.messages import Lost, Update

OUTER_CORES = "HARNESS_OUTER_CORES"  # in a trial's environment: its cores, for a sweep that it starts


@dataclass(frozen=True)
class Started:
    """A worker has taken the trial."""


@dataclass(frozen=True)
class Place:
    host: str
    node: str  # Ray's id for it, since one host can be several nodes


Message = Started | Place | Update | Lost
