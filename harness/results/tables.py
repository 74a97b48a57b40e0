"""Numbers and rows as text: JSON, plain columns and Markdown."""

import math
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any

import pydantic_core

from harness.records import ConfigurationRecord


def to_json(value: Any) -> str:
    """Strict JSON, in which NaN and the infinities are null."""
    return pydantic_core.to_json(value, indent=2, inf_nan_mode="null").decode()


def number(value: float) -> str:
    """Four digits or, of a score close to 1, three of what it differs by."""
    if 1e-10 < (gap := abs(abs(value) - 1)) < 1e-3:
        return f"{value:.{2 - math.floor(math.log10(gap))}f}".rstrip("0")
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


def with_interval(mean: float, interval: tuple[float, float] | None, signed: bool = False) -> str:
    """All three numbers have the same decimals, which show at least two digits of the narrower side."""
    if math.isnan(mean):
        return ""
    sign = "+" if signed and mean > 0 else ""
    if not interval:
        return sign + number(mean)
    low, high = interval
    side, size = min(mean - low, high - mean), max(abs(low), abs(high))
    if not (side > size * 1e-10 and 1e-3 < size < 1e7):
        return f"{sign}{number(mean)} [{number(low)}, {number(high)}]"
    digits = 3 if signed else 4  # of the largest
    decimals = max(0, 1 - math.floor(math.log10(side)), digits - 1 - math.floor(math.log10(size)))
    return f"{sign}{mean:.{decimals}f} [{low:.{decimals}f}, {high:.{decimals}f}]"


def own_count(statistics: Mapping[str, float]) -> str:
    """Of a metric that only some seeds have."""
    return f" (n={statistics['count']:g})" if "count" in statistics else ""


def status(record: ConfigurationRecord) -> str:
    """The outcome, with how many seeds had it where they differ."""
    if record.pruned_at is not None:
        return f"pruned at step {record.pruned_at}"
    if record.outcome == "pruned":
        return f"raced out after {record.seeds} of {sum(record.outcomes.values())} seeds"
    if len(record.outcomes) <= 1:
        return record.outcome
    return f"{record.outcome} ({record.outcomes[record.outcome]} of {sum(record.outcomes.values())})"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Plain columns that are never cut or wrapped. Control characters in a value are shown, not obeyed."""
    rows = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    lines.insert(1, "  ".join("-" * width for width in widths))
    return "\n".join(line.rstrip() for line in lines)


def markdown_text(raw: str) -> str:
    """An underscore inside a word is no emphasis, and is common enough in names to be left alone."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(raw.split()))


def markdown_table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> str:
    """The first row is the heading. Cells are Markdown already. The columns in `right` are flush right."""
    rule = ["---:" if place in right else "---" for place in range(len(rows[0]))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])
