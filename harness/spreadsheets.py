"""CSV in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable
from typing import Any

from harness.records import text


def to_csv(rows: Iterable[Iterable[Any]]) -> str:
    """None and NaN are empty cells."""
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return written.getvalue()


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    # A spreadsheet would run text that starts like a formula.
    formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if formula and not re.fullmatch(r"-([\d.]+(e[-+]?\d+)?)?", value) else text(value)
