"""How a trial's MLflow calls reach its own process: directly, or from another one through a file."""

from __future__ import annotations

import json
import os
from collections.abc import Callable

from .mirror import FOLDER
from .watching import paused

FILE = "logged"  # in the job's folder


class Logbook:
    reader: tuple[int, Callable[..., None]] | None = None  # a process, and what takes the entries made in it

    @classmethod
    def write(
        cls, metrics: list[tuple[str, float, int]], params: dict[str, str], tags: dict[str, str]
    ) -> None:
        if cls.reader and cls.reader[0] == os.getpid():
            cls.reader[1](metrics, params, tags)
            return
        with paused(), open(f"{os.environ[FOLDER]}/{FILE}", "ab", buffering=0) as file:
            file.write(json.dumps([metrics, params, tags]).encode() + b"\n")
