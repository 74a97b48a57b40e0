"""The same task and values in another copy of their project."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.task.command import Command

Move = Callable[[Path], Path]


def moved(value: Any, move: Move) -> Any:
    """A task's reference or a given value, with each absolute path in it moved."""
    if isinstance(value, list):
        return [moved(item, move) for item in value]
    if isinstance(value, dict):
        return {key: moved(item, move) for key, item in value.items()}
    if not (isinstance(value, str) and value.startswith("/")):
        return value
    if command := Command.named(value):
        words = tuple(moved(word, move) for word in command.words)
        return replace(command, folder=move(command.folder), words=words).reference
    file, colon, name = value.rpartition(":") if ".py:" in value else (value, "", "")
    new = move(Path(file))
    return value if new == Path(file) else f"{new}{colon}{name}"


def _paths_in(value: Any) -> list[Path]:
    found: list[Path] = []

    def note(path: Path) -> Path:
        found.append(path)
        return path

    moved(value, note)
    return found


@dataclass(frozen=True)
class Copy:
    """What lay around the folder `old` is looked for around `new`."""

    old: Path
    new: Path

    def place(self, path: Path) -> Path:
        return Path(os.path.normpath(self.new / os.path.relpath(path, self.old)))

    def has(self, path: Path) -> bool:
        return os.path.exists(self.place(path))  # noqa: PTH110, as text may be too long for a name


def replayed(
    task: str, given: Mapping[str, Any], then: Sequence[str], now: Sequence[Path]
) -> tuple[str, dict[str, Any], list[str]]:
    """A stored task and its values as they are found from the folders `now`, and notes on what has moved."""
    command, values = Command.named(task), _paths_in(dict(given))
    landmarks = _paths_in(task) or values
    copies = [Copy(Path(old), new) for old, new in zip(then, now, strict=False) if Path(old) != new]
    for copy in copies if then else _guesses(landmarks, now):
        if _holds(copy, command) if command else any(map(copy.has, landmarks)):
            break
    else:
        return task, dict(given), []

    def move(path: Path) -> Path:
        return copy.place(path) if copy.has(path) else path

    root = Path(os.path.commonpath([copy.old, *landmarks[:1]])) if task.startswith("/") else copy.old.parent
    left = [
        path for path in values if not copy.has(path) and path.is_relative_to(root) and len(root.parts) > 1
    ]
    notes = [f"the project has moved, so {move(landmarks[0])} stands for {landmarks[0]}"]
    notes += [f"{copy.place(path)} is missing, so {path} is used" for path in left]
    return moved(task, move), moved(dict(given), move), notes


def _holds(copy: Copy, command: Command) -> bool:
    there = replace(command, folder=copy.place(command.folder))
    return there.folder.is_dir() and (there.names_a_file or not command.names_a_file)


def _guesses(landmarks: Sequence[Path], now: Sequence[Path]) -> Iterator[Copy]:
    """Release 0.2.0 stored no folders. The project was where the longest end of a path is found today."""
    for new in (now[0].parent, now[1]):
        for old in reversed(landmarks[0].parents) if landmarks else ():
            if old == new:
                return
            yield Copy(old, new)
