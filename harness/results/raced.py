"""The record of a configuration that has no trial under way, whether or not it was given all its seeds."""

from collections.abc import Sequence
from dataclasses import replace

from harness.records import ConfigurationRecord, TrialRecord
from harness.results.ranking import summarise


def concluded(record: ConfigurationRecord, trials: Sequence[TrialRecord], seeds: int) -> ConfigurationRecord:
    """One that racing has left short of its `seeds` is pruned, with the statistics of those that it has."""
    record = summarise(record, trials, {})
    if record.outcome != "finished" or len(trials) >= seeds:
        return record
    return replace(
        record, outcome="pruned", outcomes={"finished": len(trials), "pruned": seeds - len(trials)}
    )
