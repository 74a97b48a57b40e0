"""Sweeps and benchmarks for image reconstruction. These names are the public interface.

Each is imported when it is first used, so that the command can handle Ctrl-C from its first moment.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` for this would take longer than the rest of the file
if TYPE_CHECKING:
    from harness.api import results, run
    from harness.errors import InputError
    from harness.results.frames import cases, curves, trials
    from harness.task.content import files_in
    from harness.task.definition import Condition, Metric, Params, task
    from harness.task.plugins import Plugin, Slot, plugin
    from harness.trial.context import Context

__all__ = [
    "Condition",
    "Context",
    "InputError",
    "Metric",
    "Params",
    "Plugin",
    "Slot",
    "cases",
    "curves",
    "files_in",
    "plugin",
    "results",
    "run",
    "task",
    "trials",
]

_HOMES = {
    "Condition": "task.definition",
    "Context": "trial.context",
    "InputError": "errors",
    "Metric": "task.definition",
    "Params": "task.definition",
    "Plugin": "task.plugins",
    "Slot": "task.plugins",
    "cases": "results.frames",
    "curves": "results.frames",
    "files_in": "task.content",
    "plugin": "task.plugins",
    "results": "api",
    "run": "api",
    "task": "task.definition",
    "trials": "results.frames",
}

# Two folders share a name with a public function. A folder takes its name here on its first import only.
for _folder in ("results", "task"):
    import_module(f"harness.{_folder}")
    del globals()[_folder]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
