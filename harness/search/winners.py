"""Who competes with whom for `then`, and what follows from each winner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.records import ConfigurationRecord
from harness.results.ranking import rank
from harness.search.contender import Contender
from harness.sweep.plan import Plan


class Groups:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._groups: dict[str, dict[Contender, Sequence[ConfigurationRecord]]] = defaultdict(dict)

    def add(self, group: str, contender: Contender, asked: Sequence[ConfigurationRecord]) -> None:
        self._groups[group][contender] = asked

    def followers(self) -> tuple[list[ConfigurationRecord], list[str]]:
        """The configurations of the phase that reports, and notes on how they were chosen."""
        followers, notes = list[ConfigurationRecord](), []
        for rivals in self._groups.values():
            asked = {contender.key: records for contender, records in rivals.items()}
            results = [contender.result for contender in rivals]
            winner = rank(results, self._plan.directions)[0]
            for outcome, fate in {"failed": "had failed", "interrupted": "was cancelled"}.items():
                if any(result.outcome == outcome for result in results):
                    notes.append(f"`then` chose {winner.label} while a rival of it {fate}")
            if winner.outcome == "finished":
                followers += self._following(asked[winner.key])
            else:
                notes.append(f"`then` leaves out {winner.label} and its rivals, as none of them finished")
        return followers, notes

    def _following(self, winners: Sequence[ConfigurationRecord]) -> Iterator[ConfigurationRecord]:
        for winner in winners:
            yield from map(self._plan.follower, self._plan.followers(winner.given))
