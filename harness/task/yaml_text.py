"""YAML 1.2 as people type it, for sweep files and for values on the command line."""

import json
import re
from typing import Any, BinaryIO

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode

from harness.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 1_000_000


class Number:
    """A number that remembers its spelling, in case it was meant as text: `label: 1.10`."""

    text: str

    def plain(self) -> int | float:
        return int(self) if isinstance(self, int) else float(self)  # type: ignore[arg-type]


class _Int(Number, int): ...


class _Float(Number, float): ...


class _Constructor(SafeConstructor):
    def number(self, node: ScalarNode) -> Number:
        whole = str(node.tag).endswith("int")
        number = _Int(self.construct_yaml_int(node)) if whole else _Float(self.construct_yaml_float(node))
        number.text = node.value
        return number

    def text(self, node: ScalarNode) -> Any:
        if node.style is None and (quoted := re.fullmatch(r"[“‘„](.*)[”’“]", node.value)):
            return quoted[1]
        if node.style is None and re.fullmatch(r"[−–][\d.]+(e[-−–+]?\d+)?|[\d.]+e[−–]\d+", node.value):
            return parse(re.sub("[−–]", "-", node.value))
        return node.value


for _tag, _method in {"int": "number", "float": "number", "str": "text", "timestamp": "text"}.items():
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", getattr(_Constructor, _method))


class _Verbatim(_Constructor):
    """For a command, to which `True` may not be the same as `true`."""

    def flag(self, node: ScalarNode) -> bool | str:
        return {"true": True, "false": False}.get(node.value, node.value)


_Verbatim.add_constructor("tag:yaml.org,2002:bool", _Verbatim.flag)


def parse(text: str, verbatim: bool = False) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Verbatim if verbatim else _Constructor
    try:
        document = yaml.load(text)
    except MarkedYAMLError as error:
        problem = error.problem or ""
        if not isinstance(error, DuplicateKeyError):
            problem = ", ".join(filter(None, [error.context, problem]))
        line = error.problem_mark.line
        raise InputError(
            f"line {line + 1}: {problem}: {[*text.splitlines(), ''][line].strip()[:200]}"
        ) from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"not YAML: {str(error).splitlines()[0]}") from None
    values = [document]
    for value in values:  # an alias can multiply a short file, or contain itself
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(values) > MAX_VALUES:
            raise InputError(f"a file may hold {MAX_VALUES:,} values, with its aliases expanded")
    return document


def scalar(text: str, verbatim: bool = False) -> Any:
    """A number, true, false or null where the text is one, and otherwise the text."""
    return (
        parse(text, verbatim) if re.fullmatch(r"[-+−–]?[\w.][\w.+\-−–]*|~", text) and text != "..." else text
    )


def read(file: BinaryIO) -> Any:
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"a sweep file may have {MAX_BYTES:,} bytes, and this one has more")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    lines = text.replace("\u00a0", " ").replace("\u200b", "").rstrip("\x1a").splitlines()
    level = min((len(indent[1]) for line in lines if (indent := re.match(r"( +)[^\s#]", line))), default=4)
    # A tab is one level of the file's own indentation, and a Markdown fence comes with a pasted example.
    text = "".join(f"{line.expandtabs(level)}\n" if not line.startswith("```") else "\n" for line in lines)
    document = parse(text)
    return parse(text, verbatim=True) if isinstance(document, dict) and "command" in document else document
