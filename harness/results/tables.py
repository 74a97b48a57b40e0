"""A ranking as JSON, and as a table for the terminal."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import pydantic_core

from harness.records import ConfigurationRecord, text
from harness.results.ranking import pareto_front
from harness.results.standings import Standings


def to_json(value: Any) -> str:
    """Strict JSON, in which NaN and the infinities are null."""
    return pydantic_core.to_json(value, indent=2, inf_nan_mode="null").decode()


def number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"


def with_spread(statistics: Mapping[str, float], seeds: int) -> str:
    if not statistics:
        return ""
    spread = float(f"{statistics['std']:.2g}")
    count = statistics.get("count", seeds)
    shown = number(statistics["mean"]) + (
        f" ± {spread:g}" if min(count, seeds) > 1 and math.isfinite(spread) else ""
    )
    return shown + own_count(statistics)


def own_count(statistics: Mapping[str, float]) -> str:
    """Of a metric that only some seeds have."""
    return f" (n={statistics['count']:g})" if "count" in statistics else ""


def status(record: ConfigurationRecord) -> str:
    """The outcome, with how many seeds had it where they differ."""
    if record.pruned_at is not None:
        return f"pruned at step {record.pruned_at}"
    if len(record.outcomes) == 1:
        return record.outcome
    return f"{record.outcome} ({record.outcomes[record.outcome]} of {sum(record.outcomes.values())})"


def parameter_column(records: Sequence[ConfigurationRecord], name: str) -> list[str]:
    """Values as short as they can be while different ones stay different."""
    values = [record.params.get(name, "") for record in records]
    exact = [text(value) for value in values]
    short = [
        f"{value:.4g}"
        if isinstance(value, float)
        else PurePath(shown).name
        if isinstance(value, str) and value.startswith("/")
        else shown
        for value, shown in zip(values, exact, strict=True)
    ]
    return short if len(set(short)) == len(set(exact)) else exact


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Plain columns that are never cut or wrapped. Control characters in a value are shown, not obeyed."""
    rows = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    lines.insert(1, "  ".join("-" * width for width in widths))
    return "\n".join(line.rstrip() for line in lines)


def terminal_table(standings: Standings, limit: int | None = None) -> str:
    """Each headline metric as mean ± standard deviation."""
    records, objectives = standings.records[:limit], standings.sweep.objectives
    front = pareto_front(standings.records, objectives) if len(objectives) > 1 else set()
    places = [
        str(n) + "*" * (r.key in front) if r.outcome == "finished" else "-" for n, r in enumerate(records, 1)
    ]
    columns = [
        ["#", *places],
        *([name, *parameter_column(records, name)] for name in standings.varying()),
        *(
            [standings.heading(name), *(with_spread(standings.shown(r, name), r.seeds) for r in records)]
            for name in standings.headline_metrics()
        ),
        ["seeds", *(str(record.seeds) for record in records)],
        ["status", *map(status, records)],
    ]
    if len({record.setup for record in records}) > 1:
        columns.append(["measured with", *(record.setup for record in records)])
    lines = [aligned(list(zip(*columns, strict=True)))]
    if hidden := len(standings.records) - len(records):
        lines.append(f"... and {hidden} more")
    if front:
        lines.append("* on the Pareto front")
    return "\n".join(lines)


def markdown_text(raw: str) -> str:
    """An underscore inside a word is no emphasis, and is common enough in names to be left alone."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(raw.split()))


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading. Cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
