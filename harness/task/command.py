"""Any program as a task: its command, its metrics, and the folder that it runs in."""

import json
import os
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any, NoReturn

from pydantic import SerializerFunctionWrapHandler, create_model, model_serializer

from harness.errors import InputError
from harness.task import command_line
from harness.task.definition import MEASURED, Metric, Params, Task
from harness.task.yaml_text import Number

_SCRIPT = re.compile(r"[^-=][^=\n]{0,200}\.(py|sh|bash|[Rr]|jl|m|lua|pl|rb|js|awk)")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")


class Arguments(Params):
    """The values of a command's placeholders. One that isn't given is absent, which null is not."""

    def __iter__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return ((name, value) for name, value in super().__iter__() if name in self.model_fields_set)

    @model_serializer(mode="wrap")
    def _given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}


@dataclass(frozen=True)
class Command:
    folder: Path
    words: tuple[str, ...]
    metrics: dict[str, Metric]

    @property
    def line(self) -> str:
        return " ".join(w if re.fullmatch(r"[\w{}=./+@,:-]+", w) else shlex.quote(w) for w in self.words)

    @property
    def reference(self) -> str:
        """One line that says all of it, and stands where a task's name would."""
        plain = asdict(Metric("min"))
        metrics = {
            name: {
                key: value for key, value in asdict(metric).items() if key == "best" or value != plain[key]
            }
            for name, metric in self.metrics.items()
        }
        return f"{self.folder} $ {self.line} # " + json.dumps(metrics).replace("#", "\\u0023")

    @classmethod
    def named(cls, reference: str) -> "Command | None":
        if not (parts := re.fullmatch(r"(/.*?) \$ (.*) # (\{.*\})", reference, re.DOTALL)):
            return None
        metrics = {name: Metric(**fields) for name, fields in json.loads(parts[3]).items()}
        return cls(Path(parts[1]), tuple(shlex.split(parts[2])), metrics)

    @property
    def parameters(self) -> list[str]:
        return [name for name in command_line.names_in(self.words) if name != "seed"]

    @property
    def takes_seed(self) -> bool:
        return "seed" in command_line.names_in(self.words)

    def arguments(self, values: Mapping[str, Any], seed: int) -> list[str]:
        return command_line.fill(self._program(), {**values, "seed": seed})

    def _program(self) -> list[str]:
        """`NAME=VALUE program` sets a variable, and a Python file needs no interpreter named."""
        first = self.words[0]
        if _VARIABLE.match(first):
            return ["env", *self.words]
        is_executable = os.access(self.folder / first, os.X_OK) if "/" in first else which(first)
        return ["python", *self.words] if first.endswith(".py") and not is_executable else list(self.words)

    @property
    def _fixed(self) -> list[str]:
        """From the program on, with nothing in place of each word that has a placeholder."""
        return ["" if command_line.names_in([word]) else word for word in _from_program(self._program())]

    @property
    def script(self) -> Path | None:
        """The first file of code that it names."""
        named = (
            Path(os.path.normpath(self.folder / word)) for word in self._fixed if _SCRIPT.fullmatch(word)
        )
        return next((path for path in named if path.is_file()), None)

    @property
    def names_a_file(self) -> bool:
        """Whether its script, its module or its program is in its folder."""
        program, top = [*self._fixed, ""][0], self.module.partition(".")[0]
        names = [program if "/" in program[1:] and program[0] != "/" else "", top, top and f"{top}.py"]
        return bool(self.script) or any(name and (self.folder / name).exists() for name in names)

    @property
    def module(self) -> str:
        """Of `python -m MODULE`."""
        words = self._fixed
        return words[2] if is_python(words) and words[1:2] == ["-m"] and words[2:] else ""

    def check(self) -> None:
        """That its program is there, and the script that is its first argument."""
        program, *others = self._fixed or [""]
        if "/" in program and not (self.folder / program).is_file():
            raise InputError(f"command: no such program: {os.path.normpath(self.folder / program)}")
        if "/" in program and not os.access(self.folder / program, os.X_OK):
            raise InputError(f"command: {program} isn't executable; `chmod +x {program}` allows it")
        if program and "/" not in program and not which(program):
            hint = f" Did you mean ./{program}?" if (self.folder / program).is_file() else ""
            raise InputError(f"command: no program named {program!r} is on the PATH.{hint}")
        first = next((word for word in others if not word.startswith("-")), "")
        if _SCRIPT.fullmatch(first) and "-c" not in others and not (self.folder / first).is_file():
            raise InputError(f"command: no such file: {os.path.normpath(self.folder / first)}")

    def task(self, whole: Collection[str] = ()) -> Task:
        """A search gives whole numbers to the `whole` parameters."""
        kinds: dict[str, Any] = {name: int if name in whole else Any for name in self.parameters}
        kinds |= dict.fromkeys(command_line.switches_in(self.words), bool)
        fields: dict[str, Any] = {name: (kind, None) for name, kind in kinds.items()}
        with warnings.catch_warnings(action="ignore"):  # about names like `schema`, which pydantic uses too
            for name in fields:
                if name.startswith("_") or (name.startswith("model_") and hasattr(Arguments, name)):
                    raise InputError(
                        f"command: {{{name}}} is a reserved name; call the placeholder otherwise"
                    )
            model = create_model(
                "Arguments", __base__=Arguments, __cls_kwargs__={"validate_default": False}, **fields
            )
        measured = {name: metric for name, metric in MEASURED.items() if name not in self.metrics}
        return Task(_a_command, model, {**self.metrics, **measured}, (), (), None)


def _a_command(params: Params, ctx: object) -> NoReturn:
    """A program, with its parameters as arguments."""
    raise TypeError("a command runs only as a trial")


def value_of(number: Number) -> int | float | str:
    """It stays text where a number would be passed with another spelling, such as 007 or 1.10."""
    is_plain = number.text == repr(number.plain()) or re.search("[eE]-", number.text)
    return number.plain() if is_plain else number.text


def _from_program(words: Sequence[str]) -> list[str]:
    return list(dropwhile(lambda word: word == "env" or _VARIABLE.match(word), words))


def is_python(words: Sequence[str]) -> bool:
    """Whether the program is a Python that tells the harness of its files, which some options prevent."""
    program, *others = words or [""]
    options = takewhile(lambda word: word.startswith("-"), others)
    isolated = any(re.fullmatch(r"-[a-zA-Z]*[EIS][a-zA-Z]*", option) for option in options)
    return bool(re.fullmatch(r"python(3(\.([89]|\d\d))?)?", Path(program).name)) and not isolated


def search_path() -> str:
    """The harness's own environment comes first, unless the user has activated one."""
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    activated = "VIRTUAL_ENV" in os.environ or "CONDA_PREFIX" in os.environ
    return os.pathsep.join(reversed(folders) if activated else folders)


def which(program: str) -> str | None:
    return shutil.which(program, path=search_path())
