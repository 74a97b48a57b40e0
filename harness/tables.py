"""A ranking as JSON and as a table for the terminal."""

import json
import math
from collections.abc import Sequence
from typing import Any

from harness.ranking import pareto_front
from harness.records import ConfigurationRecord, SweepRecord


def to_json(value: Any) -> str:
    """Strict JSON, in which NaN and the infinities are null."""
    from pydantic_core import to_json

    return to_json(value, indent=2, inf_nan_mode="null").decode()
