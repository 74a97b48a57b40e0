"""Files with their names and groups, and choosing some of them."""

from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A file, its path inside the folder, and its group: the top subfolder, or "" outside any."""

    path: Path
    name: str
    group: str

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.path.suffix)


def select(sources: list[Source], limit: int | None) -> list[Source]:
    """The first `limit` of an order that takes the groups in turn and spreads over each group's names.

    A larger limit only adds files.
    """
    groups: dict[str, list[Source]] = {}
    for source in sources:
        groups.setdefault(source.group, []).append(source)
    turns = zip_longest(*map(_spread, groups.values()))
    return [source for turn in turns for source in turn if source][:limit]


def _spread(sources: list[Source]) -> list[Source]:
    """In bit-reversed order (first, middle, quarters, …), since neighbouring names tend to be alike."""
    order = sorted(range(len(sources)), key=lambda index: f"{index:032b}"[::-1])
    return [sources[index] for index in order]
