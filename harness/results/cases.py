"""The score of each case (an image or a scan), from a CSV file among a trial's artifacts."""

import csv
import math
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from harness.results.ranking import statistics

Cases = Mapping[tuple[str, int], float]  # by the case's name, and a count that tells namesakes apart

# A table that starts with one of these is a curve, whose rows are no independent cases.
STEPS = {"step", "steps", "epoch", "iteration", "iter", "time"}
ROUNDING = 0.002  # how far, relative to the scores, their mean may be from the trial's


def read_cases(folder: Path, metrics: Mapping[str, float]) -> dict[str, Cases]:
    """By metric. A column counts if it is named after one of the trial's `metrics`, which is its mean."""
    found: dict[str, Cases] = {}
    for file in sorted(folder.glob("*.csv")):
        if not (table := read_table(file, metrics)):
            continue
        (_, *others), rows = table
        names = _distinct([row[0] for row in rows])
        for place, metric in enumerate(others, 1):
            if metric in metrics and metric not in found:
                values = _numbers(rows, place)
                if len(values) == len(rows) > 1 and _averages_to(values, metrics[metric]):
                    found[metric] = dict(zip(names, values, strict=True))
    return found


def read_table(file: Path, metrics: Collection[str]) -> tuple[list[str], list[list[str]]] | None:
    """Its headings and rows, if it is a table of cases with a column named after one of `metrics`."""
    headings, rows = _read(file, metrics)
    return (headings, rows) if rows and headings[0].lower() not in STEPS else None


def read_values(folder: Path, metric: str) -> list[float]:
    """The finite numbers in every column of that name, whatever its rows are."""
    tables = (_read(file, [metric]) for file in sorted(folder.glob("*.csv")))
    return [
        value for names, rows in tables if metric in names for value in _numbers(rows, names.index(metric))
    ]


def _read(file: Path, metrics: Collection[str]) -> tuple[list[str], list[list[str]]]:
    """Its headings and, if any of them is a metric, its rows."""
    with suppress(OSError, csv.Error), file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        reader = csv.reader(lines)
        headings = [name.strip() for name in next(reader, [])]
        if any(name in metrics for name in headings):
            return headings, [row for row in reader if row]
    return [""], []


def _distinct(names: list[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    counted = []
    for name in names:
        seen[name] += 1
        counted.append((name, seen[name]))
    return counted


def _numbers(rows: list[list[str]], place: int) -> list[float]:
    values = []
    for row in rows:
        try:
            values.append(float(row[place]))
        except (ValueError, IndexError):
            continue
    return list(filter(math.isfinite, values))


def _averages_to(values: list[float], mean: float) -> bool:
    return abs(statistics(values)["mean"] - mean) <= ROUNDING * max(map(abs, values))
