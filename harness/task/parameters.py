"""From the values that a user gave to a task's validated parameters, and back to a row of values."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from harness.errors import InputError, brief, errors_about, unknown
from harness.task.definition import Params, Task, conditions_of
from harness.task.nesting import dotted_names, nested, spread
from harness.task.plugin_loading import find
from harness.task.plugins import Plugin, plugins_in, slots_of

Model = TypeVar("Model", bound=BaseModel)


def resolve(task: Task, given: Mapping[str, Any]) -> Params:
    """A name that isn't the task's own goes to each chosen plug-in that declares it, which may be none."""
    if not slots_of(task.params):
        return _with_plugins(task.params, dict(given), {}, ())
    own = {name: value for name, value in given.items() if name in dotted_names(task.params)}
    return _with_plugins(task.params, own, {name: given[name] for name in given.keys() - own.keys()}, ())


def _with_plugins(
    model: type[Params], values: dict[str, Any], others: Mapping[str, Any], enclosing: tuple[str, ...]
) -> Params:
    for name, slot in slots_of(model).items():
        reference = values.get(name, slot.default)
        if reference is None:
            values[name] = None
            continue
        with errors_about(name):
            found = find(slot, reference)
            if found.name in enclosing:
                raise InputError(f"the plug-in {found.name} can't be a part of itself")
        reaching = {
            field: others[spelling]
            for field in dotted_names(found.model)
            for spelling in (field, f"{found.name}.{field}")
            if spelling in others
        }
        with errors_about(found.name):
            inner = _with_plugins(found.model, reaching, others, (*enclosing, found.name))
        values[name] = Plugin(found.name, found.function, inner, found.origin)
    return validated(model, nested(model, values))


def validated(model: type[Model], values: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def typed(params: Params) -> dict[str, Any]:
    """One model's values, with its plug-ins by name."""
    return {name: value.name if isinstance(value, Plugin) else value for name, value in params}


def as_json(params: Params) -> dict[str, Any]:
    return params.model_dump(mode="json")


def qualified_values(params: Params) -> dict[str, Any]:
    """Every value that a trial gets, under a name that doesn't depend on how it was given."""
    values = typed(params)
    for plugin in plugins_in(params):
        values |= {f"{plugin.name}.{name}": value for name, value in typed(plugin.params).items()}
    return values


def flat_values(
    params: Params, given: Collection[str], read: Callable[[Params], dict[str, Any]] = typed
) -> dict[str, Any]:
    """The same for tables. A plug-in's parameter has its plain name, unless it was given with the
    plug-in's, or the plain one stands for something else.
    """
    dotted = [name for name in (*given, *conditions_of(type(params))) if "." in name]
    values = _spread_where(dotted, params, read(params))
    for plugin in plugins_in(params):
        reaching = [name.removeprefix(f"{plugin.name}.") for name in dotted]
        for name, value in _spread_where(reaching, plugin.params, read(plugin.params)).items():
            qualified = f"{plugin.name}.{name}"
            taken = name in dotted_names(type(params)) or (
                name not in given and values.get(name, value) != value
            )
            values[qualified if taken or qualified in given else name] = value
    return values


def _spread_where(dotted: list[str], params: Params, values: dict[str, Any]) -> dict[str, Any]:
    """A nested model that one of the `dotted` names reaches into is shown field by field."""
    if not dotted:
        return values
    opened = {name.partition(".")[0] for name in dotted if "." in name}
    result: dict[str, Any] = {}
    for name, shown in values.items():
        result |= dict(spread(name, getattr(params, name), shown)) if name in opened else {name: shown}
    return result


def names_in_reach(params: Params) -> set[str]:
    """Those that can change these parameters, as long as the plug-ins stay the same."""
    names = set(dotted_names(type(params)))
    for plugin in plugins_in(params):
        for name in dotted_names(type(plugin.params)):
            names |= {name, f"{plugin.name}.{name}"}
    return names


def explain(error: ValidationError) -> str:
    """One line for each refused key: the key, the rule, then the value."""

    def line(problem: ErrorDetails) -> str:
        where, value = [part for part in problem["loc"] if isinstance(part, str)], problem["input"]
        rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if problem["type"] == "missing":
            rule = "a value is required"
        elif problem["type"] == "literal_error":
            rule = unknown(
                "value", value, re.split(r"'?(?:, | or )'?", problem["ctx"]["expected"].strip("'"))
            )
        elif problem["type"] != "value_error":
            rule += f", got {brief(value)}"
        # pydantic adds the branch of a union to the place, which is no key of the user's
        keys = where[:1] + [key for key in where[1:] if not re.fullmatch(r"int|float|str|.*[\[-].*", key)]
        return f"{'.'.join(keys)}: {rule}" if keys else rule

    causes = [problem for problem in error.errors() if problem["type"] != "default_factory_not_called"]
    first_of_each = {problem["loc"][:1]: problem for problem in reversed(causes)}
    return "\n".join(map(line, reversed(first_of_each.values())))
