"""Parameters' values: their order, their labels, and which parameters tell configurations apart."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from harness.records import text

Values = Mapping[str, Any]  # a configuration's parameters
Level = tuple[int, Any]

ABSENT: Level = (2, "")


def order(value: Any) -> Level:
    """Numbers as numbers, and before text."""
    return (0, value) if isinstance(value, int | float) and value == value else (1, text(value))


def level_of(values: Values, name: str) -> Level:
    return order(values[name]) if name in values else ABSENT


def levels_of(values: Values, names: Iterable[str]) -> tuple[Level, ...]:
    return tuple(level_of(values, name) for name in names)


def differing(rows: Iterable[Values]) -> list[str]:
    """The parameters that have several values among the rows that have them."""
    first: dict[str, Any] = {}
    found = set()
    for values in rows:
        for name, value in values.items():
            if first.setdefault(name, value) != value and order(first[name]) != order(value):
                found.add(name)
    return [name for name in first if name in found]


def varying(rows: Sequence[Values], names: Iterable[str]) -> list[str]:
    """Those of `names` that have several values, or that some rows lack."""
    return [name for name in names if len({level_of(values, name) for values in rows}) > 1]


def telling_apart(groups: Sequence[Sequence[Values]], names: Iterable[str]) -> list[str]:
    """Those of `names`, taken in turn, that tell apart some rows of a group which the earlier ones don't."""
    rows = [values for group in groups for values in group]
    keys: list[Hashable] = [place for place, group in enumerate(groups) for _ in group]
    needed = []
    for name in names:
        finer: list[Hashable] = [(key, level_of(row, name)) for key, row in zip(keys, rows, strict=True)]
        if len(set(finer)) > len(set(keys)):
            needed.append(name)
            keys = finer
    return needed


def labels(rows: Sequence[Values], name: str) -> list[str]:
    """A parameter's value in each row, as short as they can be while different ones stay different."""
    values = [row.get(name, "") for row in rows]
    brief = [short_label(value) for value in values]
    different = len(set(map(order, values)))
    return brief if len(set(brief)) == different else [text(value) for value in values]


def short_label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if type(value) is int:
        return str(value)
    if isinstance(value, list):
        return f"[{', '.join(map(short_label, value))}]"
    return PurePath(value).name if isinstance(value, str) and value.startswith("/") else text(value)


def spelled(
    rows: Sequence[Values], names: Sequence[str], form: str = "{}={}", between: str = " "
) -> list[str]:
    """Each row's names and values, in one line."""
    columns = {name: labels(rows, name) for name in names}
    return [
        between.join(form.format(name, columns[name][place]) for name in names if name in row)
        for place, row in enumerate(rows)
    ]
