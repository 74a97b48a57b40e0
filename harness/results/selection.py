"""Picking configurations and seeds by KEY=VALUE, as typed or as a table shows them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord, text

LISTED = 12  # values in a message


@dataclass(frozen=True)
class Selection:
    words: Sequence[str]
    values: dict[str, list[Any]]  # a configuration must have one of each parameter's
    seeds: list[int]  # none means any

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Selection":
        from harness.sweep import overrides

        values = {name: overrides.values(name, typed) for name, typed in overrides.split(words).items()}
        seeds = values.pop("seed", [])
        for seed in seeds:
            if not isinstance(seed, int):
                raise InputError(f"a seed is a whole number, got {text(seed)!r}")
        return cls(words, values, [int(seed) for seed in seeds])

    def __str__(self) -> str:
        return " ".join(self.words)

    def has_seed(self, seed: int) -> bool:
        return not self.seeds or seed in self.seeds

    def keys_among(self, records: Sequence[ConfigurationRecord], kind: str = "configuration") -> set[str]:
        """Of the records that match. If none does, the error calls them `kind`."""
        keys = {record.key for record in records}
        for name, wanted in self.values.items():
            present = [(record.key, value) for record in records for value in _values_of(record, name)]
            if not present:
                names = dict.fromkeys(known for record in records for known in record.params)
                raise InputError(unknown("parameter", name, [*names, "seed"]))
            keys &= {key for value in wanted for key in _holders(present, name, value, kind)}
        if self.values and not keys:
            raise InputError(f"no {kind} has all of {self}")
        return keys


def _values_of(record: ConfigurationRecord, name: str) -> list[Any]:
    """A plug-in's parameter answers to its plain name, and to `plugin.name`."""
    if name in record.params:
        return [record.params[name]]
    spellings = [f"{plugin}.{name}" for plugin in record.plugins]
    spellings += [name.removeprefix(f"{plugin}.") for plugin in record.plugins]
    return [record.params[spelling] for spelling in spellings if spelling in record.params]


def _holders(present: Sequence[tuple[str, Any]], name: str, wanted: Any, kind: str) -> list[str]:
    for matches in (_is, _is_shown_as):
        if keys := [key for key, value in present if matches(value, wanted)]:
            return keys
    known = list(dict.fromkeys(text(value) for _, value in present))
    listed = ", ".join(known[:LISTED]) + ", ..." * (len(known) > LISTED)
    raise InputError(f"no {kind} has {name}={_spelling(wanted)}. They have {listed}")


def _spelling(wanted: Any) -> str:
    return str(getattr(wanted, "text", None) or text(wanted))


def _is(value: Any, wanted: Any) -> bool:
    return bool(value == (_spelling(wanted) if isinstance(value, str) else wanted))


def _is_shown_as(value: Any, wanted: Any) -> bool:
    """Tables round numbers, and show a file or a plug-in by its last name."""
    if isinstance(value, float):
        return wanted in (float(f"{value:.4g}"), float(f"{value:.5g}"))
    if not isinstance(value, str):
        return False
    typed = _spelling(wanted)
    if value.startswith("/"):
        return typed == PurePath(value).name or os.path.realpath(typed) == os.path.realpath(value)
    return value == typed.rpartition(".py:")[2]
