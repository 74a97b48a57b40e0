"""What `harness list` says of a task: its parameters, grouped by who takes them, and its metrics."""

import inspect
from collections import defaultdict
from collections.abc import Callable

from pydantic_core import to_jsonable_python

from harness.records import text
from harness.task.definition import Params, Task, conditions_of
from harness.task.plugin_loading import Implementation, names_for, offered
from harness.task.plugins import slots_of
from harness.task.vocabulary import accepts, plugins_below

Row = tuple[str, str, str, str]
HEADING: Row = ("parameter", "default", "values", "description")


def summary_of(function: Callable[..., object]) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def metrics_of(task: Task) -> str:
    described = {name: ", ".join(filter(None, [m.best, m.unit])) for name, m in task.metrics.items()}
    return ", ".join(f"{name} ({description})" for name, description in described.items())


def installed_plugins(task: Task) -> list[tuple[str, Implementation]]:
    """Each with the name of its slot."""
    return list(plugins_below(task.params, lambda slot, names: offered(slot)))


def parameter_groups(task: Task, plugins: list[tuple[str, Implementation]]) -> dict[str, list[Row]]:
    """By title. A parameter that several plug-ins declare alike is listed once."""
    groups: dict[str, list[Row]] = defaultdict(list)
    conditions = conditions_of(task.params)
    for name in sorted(task.params.model_fields, key=lambda name: name not in conditions):
        title = "Conditions, which pose the problem" if name in conditions else "Choices"
        groups[title].append(_row(task.params, name))
    takers: dict[tuple[str, Row], list[str]] = defaultdict(list)
    for slot, found in plugins:
        for name in found.model.model_fields:
            takers[slot, _row(found.model, name)].append(found.name)
    for (slot, row), names in takers.items():
        groups[f"For {slot}={','.join(names)}"].append(row)
    return groups


def _row(model: type[Params], name: str) -> Row:
    field, description = model.model_fields[name], model.model_fields[name].description or ""
    if slot := slots_of(model).get(name):
        return name, text(slot.default), "|".join([*names_for(slot), "./file.py:name"]), description
    if field.is_required() or field.default_factory_takes_validated_data:
        default = "(required)" if field.is_required() else "(depends)"
    else:
        default = field.get_default(call_default_factory=True)
    kinds = ("null" if k is type(None) else getattr(k, "__name__", str(k)) for k in accepts(model, name))
    return name, text(to_jsonable_python(default, fallback=repr)), "|".join(sorted(kinds)), description
