"""Which trials a rank, some values and a seed mean."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from harness.errors import InputError
from harness.records import ConfigurationRecord
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.selection import Selection
from harness.results.stored import StoredTrial


class Picked(NamedTuple):
    contest: Contest
    configuration: ConfigurationRecord
    trials: list[StoredTrial]  # in the order of the sweep's seeds


def pick(results: Results, selection: Selection, rank: int | None) -> list[Picked]:
    """In each condition, all that have the selection's values, or the one of that `rank` among them.

    The phase that chooses counts only where nothing that reports has those values and seeds.
    """
    keys = selection.keys_among([member for entry in results.entries for member in entry.members])
    matching = {
        contest: [entry for entry in contest.entries if any(member.key in keys for member in entry.members)]
        for contest in results.contests
    }
    for chooses in (False, True):
        phase = {c: entries for c, entries in matching.items() if entries and c.chooses == chooses}
        chosen = [(c, entry) for c, entries in phase.items() for entry in _of_rank(entries, rank)]
        if phase and not chosen:
            most = max(sum(entry.finished for entry in entries) for entries in phase.values())
            raise InputError(_too_few(rank, most, selection))
        if picked := list(_trials(chosen, keys, selection)):
            return picked
    seeds = sorted({trial.record.seed for entry in chain(*matching.values()) for trial in entry.trials})
    if selection.seeds and seeds:
        raise InputError(f"no such trial has {selection}. The seeds are {', '.join(map(str, seeds[:20]))}")
    raise InputError("no such trial has started yet")


def _of_rank(entries: list[Entry], rank: int | None) -> list[Entry]:
    return [entry for entry in entries if entry.finished][rank - 1 : rank] if rank else entries


def _too_few(rank: int | None, most: int, selection: Selection) -> str:
    which = f"configurations with {selection}" if selection.values else "configurations"
    if most:
        return f"there is no rank {rank}: only finished {which} are ranked, and a ranking has at most {most}"
    return f"none of the {which} has finished, so none is ranked. KEY=VALUE alone picks any configuration"


def _trials(chosen: list[tuple[Contest, Entry]], keys: set[str], selection: Selection) -> Iterator[Picked]:
    for contest, entry in chosen:
        for member in entry.members:
            trials = [t for t in entry.sweep.trials_of(member) if selection.has_seed(t.record.seed)]
            if trials and member.key in keys:
                yield Picked(contest, member, trials)
