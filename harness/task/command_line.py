"""A command with placeholders. It is split into arguments first, so a value is never more than text."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from harness.errors import InputError, brief
from harness.records import text

# After a $ or inside doubled braces, a name is the program's own: Hydra's ${a.b}, or awk's {{print}}.
_PARTS = re.compile(
    r"\$\{[^{}]*\}|\{\{(?P<literal>[^{}]*)\}\}|\{(?P<dashes>-{0,2})(?P<name>[^\W\d][\w.\-/@]*)\}"
)
_OF_A_SHELL = re.compile(r"\|\|?|&&?|;|\d?>>?(&\d)?|&>|<")
_IS_ON = TypeAdapter(bool)
_OPTION = re.compile(r"--?[^\W\d][\w.\-]*")


def split(command: str) -> list[str]:
    """As a shell would, with lines that are continued and quotes from a word processor."""
    plain = re.sub(r"\\(\s+|$)(?=[-{]|$)|\\\n", " ", command).translate(str.maketrans("“”‘’", "\"\"''"))
    plain = re.sub(r"(?<!\S)[–—](?=\w)", "--", re.sub(r"\{ +([\w.\-]+) +\}", r"{\1}", plain))
    try:
        words, quoted = shlex.split(plain), shlex.split(plain, posix=False)
    except ValueError as error:
        raise InputError(f"{str(error).lower()} in {brief(command)}") from None
    for word in words:
        if _OF_A_SHELL.fullmatch(word) and word in quoted:
            raise InputError(
                f"no shell runs it, so {word} would be an argument. Put the line in a script, and sweep that"
            )
    return [re.sub(r"(^|=)~(?=/)", lambda found: f"{found[1]}{Path.home()}", word) for word in words]


def names_in(words: Sequence[str]) -> list[str]:
    found = (part["name"] for word in words for part in _PARTS.finditer(word))
    return list(dict.fromkeys(filter(None, found)))


def switches_in(words: Sequence[str]) -> set[str]:
    return {part["name"] for word in words for part in _PARTS.finditer(word) if part["dashes"]}


def fill(words: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """An argument that lacks a value is left out, with the option that it is the value of."""

    def replacement(part: re.Match[str]) -> str:
        if part["name"]:
            return part["dashes"] + part["name"] if part["dashes"] else text(values[part["name"]])
        return part[0] if part["literal"] is None else f"{{{part['literal']}}}"

    arguments: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        whole = _PARTS.fullmatch(word)
        if any(name not in values for name in names_in([word])):
            stands_alone = word.startswith(("-", "{-")) or re.match(r"[^{]*=", word)
            if _OPTION.fullmatch(before) and not stands_alone:
                arguments.pop()
        elif whole and whole["name"] and not whole["dashes"] and isinstance(values[whole["name"]], list):
            arguments += map(text, values[whole["name"]])
        elif all(_IS_ON.validate_python(values[name]) for name in switches_in([word])):
            arguments.append(_PARTS.sub(replacement, word))
    return arguments
