"""The numbers in what a program prints, like `val_loss=0.31` and `val_loss: 0.31`."""

import codecs
import re
from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

LONGEST_LINE = 100_000
SHOWN_LINES, SHOWN_NAMES = 25, 30

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
# A number that goes on with a comma or a second point is another kind of text, and its start would be wrong.
_VALUE = (
    r"""["']?[ \t]*[=:][ \t]*(?:(?:[a-z]+\.)?(?:tensor|array|float\d*)\(\[?|["'])?"""
    r"([-+]?(?>(?:\d+\.\d+|\.?\d+)(?:\.?[eEdD][-+]?\d+)?)(?![,.:/-]\d)|[-+]?(?i:nan|inf(?:inity)?)\b)"
)
_START = r"(?<![\w./])(?<!\w-)"
_ANY = re.compile(rf"{_START}([^\W\d][\w./-]{{0,99}}){_VALUE}")
_STEP = re.compile(rf"""(?i){_START}(?:epoch|(?:global_)?step|iter(?:ation)?)["']?[\s=:#\[]*(\d{{1,15}})\b""")
_PROGRESS_BAR = re.compile(r"\d%\||\d ?(it/s|s/it|m?s/step)")


class Reading(NamedTuple):
    name: str
    value: float
    step: int | None


class Printed:
    def __init__(self, names: Collection[str]) -> None:
        self._patterns = {name: re.compile(_START + re.escape(name) + _VALUE) for name in names}
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._last: dict[str, str] = {}
        self._lines: deque[str] = deque(maxlen=200)
        self.repeated: set[str] = set()  # the names that a line has held twice

    def read(self, chunk: bytes) -> Iterator[Reading]:
        """An empty chunk is the end."""
        *lines, rest = re.split(r"[\r\n]", self._unfinished + self._decoder.decode(chunk, final=not chunk))
        if not chunk or len(rest) > LONGEST_LINE:
            lines, rest = [*lines, rest], ""
        self._unfinished = rest
        for line in lines:
            if line := _ESCAPES.sub("", line).rstrip():
                self._lines.append(line[-1000:])
                yield from self._readings(line)

    def _readings(self, line: str) -> Iterator[Reading]:
        for name, pattern in self._patterns.items():
            if name in line and (found := pattern.findall(line)):
                if len(found) > 1:
                    self.repeated.add(name)
                # A progress bar shows one value again and again.
                if self._last.get(name) != found[0] or not _PROGRESS_BAR.search(line):
                    self._last[name], step = found[0], _STEP.search(line)
                    yield Reading(name, float(re.sub("[dD]", "e", found[0])), int(step[1]) if step else None)

    def end(self, without: str) -> str:
        lines = [line.replace(without, "")[-300:] for line in list(self._lines)[-SHOWN_LINES:]]
        return "".join(f"  {line}\n" for line in lines)[-2400:]

    @property
    def names(self) -> list[str]:
        """Those that came with a number in the last lines."""
        found = (name for line in self._lines for name, _ in _ANY.findall(line))
        return list(dict.fromkeys(found))[:SHOWN_NAMES]
