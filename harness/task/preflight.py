"""Checking configurations before any trial starts, and working out their identity."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError, errors_about, unknown
from harness.task.content import content_digest
from harness.task.definition import Params
from harness.task.description import installed_plugins
from harness.task.identity import Hasher, digest
from harness.task.loading import Code, LoadedTask
from harness.task.nesting import dotted_names
from harness.task.parameters import names_in_reach, qualified_values, resolve
from harness.task.plugin_loading import code_of
from harness.task.plugins import Plugin, checks_of, plugins_in, slots_of


@dataclass(frozen=True)
class Checked:
    params: Params
    identity: str  # a hash of the values, in which a file stands for its content
    inputs: dict[Path, str]  # the hash of each of those files
    plugins: dict[str, str]  # the hash of each chosen plug-in's code, by its name


class Preflight:
    """Reads each input and runs each check once, however many configurations share them."""

    def __init__(self, loaded: LoadedTask, out: Path) -> None:
        self._loaded, self._out = loaded, out.resolve()
        self._passed: set[tuple[object, str]] = set()
        self._plugins: dict[str, Plugin] = {}  # by name
        self._given: dict[str, None] = {}
        self._reached: set[str] = set()
        self._shadowed: dict[str, str] = {}  # the plug-ins' names for parameters that the task has too
        self.inputs: dict[Path, str] = {}
        self.code: dict[str, Code] = {}  # of each plug-in, by its name

    def content(self, path: Path) -> str:
        if path not in self.inputs:
            if self._out.is_relative_to(path.resolve()):
                raise InputError(
                    f"the output folder {self._out} is inside the input {path}; use another --out"
                )
            self.inputs[path] = content_digest(path)
        return self.inputs[path]

    def __call__(self, given: Mapping[str, Any]) -> Checked:
        params, hasher = resolve(self._loaded.task, given), Hasher(self.content)
        values = qualified_values(params)
        for name, value in values.items():
            if not isinstance(value, int | float | str | None):
                try:
                    hasher.digest(value)
                except (InputError, OSError, TypeError) as error:
                    raise InputError(f"{name}: {error}") from None
        self._run_checks(self._loaded.task.checks, params, {})
        chosen = list(plugins_in(params))
        for plugin in chosen:
            self._meet(plugin, given)
        self._given.update(dict.fromkeys(given))
        self._reached |= names_in_reach(params)
        return Checked(
            params,
            hasher.digest(values),
            {path: self.inputs[path] for path in sorted(hasher.paths)},
            {plugin.name: self.code[plugin.name].digest for plugin in chosen if plugin.origin},
        )

    def notes(self) -> list[str]:
        """About the names that, in all configurations so far, did less than a user may think."""
        idle = [name for name in self._given if name not in self._reached]
        notes = [
            f"{name} has no effect here, as no chosen plug-in takes it{self._takers(name)}" for name in idle
        ]
        for qualified, name in self._shadowed.items():
            notes.append(f"{name} sets the task's parameter; the plug-in's own is set as {qualified}")
        return notes

    def _takers(self, name: str) -> str:
        installed = installed_plugins(self._loaded.task)
        takers = [found.name for _, found in installed if name in dotted_names(found.model)]
        return f". These do: {', '.join(takers)}" if takers else ""

    def _meet(self, plugin: Plugin, given: Iterable[str]) -> None:
        first = self._plugins.setdefault(plugin.name, plugin)
        if first.function is not plugin.function:
            raise InputError(
                f"results go by a plug-in's name, and two different ones are called {plugin.name}; rename one"
            )
        if plugin.origin and plugin.name not in self.code:
            self.code[plugin.name] = code_of(plugin.origin)
        for name in type(plugin.params).model_fields.keys() & self._loaded.task.params.model_fields.keys():
            if name in given and f"{plugin.name}.{name}" not in given:
                self._shadowed[f"{plugin.name}.{name}"] = name

    def _run_checks(
        self, checks: Sequence[Callable[..., object]], params: Params, enclosing: dict[str, Any]
    ) -> None:
        scope = enclosing | dict(params)
        for check in checks:
            self._run_check(check, scope)
        for name in slots_of(type(params)):
            if plugin := scope[name]:
                with errors_about(plugin.name):
                    self._run_checks(checks_of(plugin), plugin.params, scope)

    def _run_check(self, check: Callable[..., object], scope: Mapping[str, Any]) -> None:
        arguments = {}
        for name in inspect.signature(check).parameters:
            if name not in scope:
                raise InputError(f"{check.__name__}: {unknown('parameter', name, scope)}")
            arguments[name] = scope[name]
        if (seen := (check, digest(arguments, self.content))) not in self._passed:
            try:
                check(**arguments)
            except (ValueError, OSError) as error:
                raise InputError(str(error)) from None
            self._passed.add(seen)
