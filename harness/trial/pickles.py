"""Pickled files that are either whole or absent: checkpoints and cached stages."""

import pickle
from pathlib import Path
from typing import Any


def save(path: Path, *values: object) -> None:
    """Only one process may save to a path at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            for value in values:
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: Path, count: int = 1) -> list[Any]:
    """The first `count` values.

    Nothing where there is no file, a crash cut it short, or a library has dropped one of its classes.
    """
    try:
        with path.open("rb") as file:
            return [pickle.load(file) for _ in range(count)]
    except (FileNotFoundError, EOFError, pickle.UnpicklingError, AttributeError, ImportError):
        return []
