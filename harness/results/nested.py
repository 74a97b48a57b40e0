"""Nested parameters, which one sweep stores as a whole and another field by field."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.results.stored import StoredSweep


def opened(sweeps: Sequence[StoredSweep], asked: Iterable[str]) -> list[StoredSweep]:
    """With a model's fields on their own in every sweep, if any name reaches into it."""
    names = list(asked)
    for sweep in sweeps:
        layout = sweep.record.table
        names += [*sweep.parameters, *layout.get("rows", []), *layout.get("columns", [])]
    models = {name.rsplit(".", dots)[0] for name in names for dots in range(1, name.count(".") + 1)}
    return [_opened(sweep, models) if models.intersection(sweep.parameters) else sweep for sweep in sweeps]


def _opened(sweep: StoredSweep, models: Collection[str]) -> StoredSweep:
    records = []
    for record in sweep.configurations:
        params: dict[str, Any] = {}
        for name, value in record.params.items():
            params.update(_fields(name, value) if name in models else [(name, value)])
        records.append(replace(record, params=params))
    return replace(sweep, configurations=records)


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield name, value
        return
    for field, inner in value.items():
        yield from _fields(f"{name}.{field}", inner)


def with_fields(names: Iterable[str], parameters: Collection[str]) -> list[str]:
    """The name of a model that is stored field by field stands for those fields."""
    found = []
    for name in names:
        fields = [other for other in parameters if other.startswith(f"{name}.")]
        found += [name] if name in parameters or not fields else fields
    return list(dict.fromkeys(found))
