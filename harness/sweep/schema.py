"""The keys of a sweep file, and the rules that hold whatever the task is."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from harness.errors import brief, unknown
from harness.task.yaml_text import Number

MAX_TRIALS = 200_000
PRUNERS = {
    "race": ["race"],
    "asha": ["asha"],
    "both": ["race", "asha"],
    "true": ["asha"],
    "none": [],
    "false": [],
}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _spelled(value: Any) -> Any:
    return value.text if isinstance(value, Number) else value


def _plain(value: Any) -> Any:
    return value.plain() if isinstance(value, Number) else value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, got {str(value).lower()}")
    return value


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else _listed(value)


def _values(value: Any) -> list[Any]:
    if value is None or value == []:
        raise ValueError("an axis needs at least one value, got none")
    return value if isinstance(value, list) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError(f"each entry may appear once, got {brief(values)}")
    return values


def _seconds(value: Any) -> Any:
    """From a number of them, or from text like `90 min` and `1h30m`."""
    if not isinstance(value, str) or value.strip().isdecimal():
        return value
    part = r"\s*(\d+\.?\d*)\s*(d|h|m|s)(?:ays?|ours?|rs?|in|ins|inutes?|ec|ecs|econds?)?\s*"
    if not re.fullmatch(f"(?:{part})+", value.lower()):
        raise ValueError(f"must be a time like 90s, 45m, 2h or 1h30m, got {brief(value)}")
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    return sum(float(amount) * units[unit] for amount, unit in re.findall(part, value.lower()))


def _count_or_list(seeds: Any) -> Any:
    if isinstance(seeds, str) and seeds.strip().isdecimal():
        seeds = int(seeds)
    if isinstance(seeds, list) and seeds:
        return seeds
    if isinstance(_no_flag(seeds), int | float) and 1 <= seeds <= MAX_TRIALS and seeds % 1 == 0:
        return list(range(int(seeds)))
    raise ValueError(f"must be a count from 1 to {MAX_TRIALS:,} or a list like [0, 7], got {brief(seeds)}")


Text = Annotated[str, BeforeValidator(_spelled)]
Whole = Annotated[int, BeforeValidator(_no_flag)]
Real = Annotated[float, BeforeValidator(_no_flag), Field(allow_inf_nan=False)]
Names = Annotated[list[str], BeforeValidator(_names), AfterValidator(_distinct)]
Axis = Annotated[list[Any], BeforeValidator(_values)]
Seeds = Annotated[
    list[Annotated[Whole, Field(ge=0, lt=2**32)]], BeforeValidator(_count_or_list), AfterValidator(_distinct)
]
Grids = Annotated[list[dict[str, Axis]], BeforeValidator(_listed), Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"must be a mapping of {', '.join(cls.model_fields)}; got {brief(given)}")
        for key, value in given.items():
            if key not in cls.model_fields:
                raise ValueError(f"{unknown('key', key, cls.model_fields)}. Its value: {brief(value)}")
        return {key: value for key, value in given.items() if value is not None}


class Dimension(Section):
    """What a search may choose for one parameter: a range, or `choices`."""

    low: Real | None = None
    high: Real | None = None
    log: bool = False
    step: Annotated[Real, Field(gt=0)] | None = None
    choices: Axis | None = None
    when: dict[str, Axis] = {}  # it is searched only where each of these has one of its values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.choices is not None:
            if self.model_fields_set - {"when"} != {"choices"}:
                raise ValueError(f"choices stand alone, got {', '.join(sorted(self.model_fields_set))}")
        elif self.low is None or self.high is None:
            raise ValueError(f"give low and high, or choices; got low={self.low}, high={self.high}")
        elif self.low >= self.high:
            raise ValueError(f"low must be below high, got low={self.low:g}, high={self.high:g}")
        elif self.log and self.low <= 0:
            raise ValueError(f"a log range must start above 0, got low={self.low:g}")
        elif self.log and self.step:
            raise ValueError(f"a log range has no step, got step={self.step:g}")
        return self

    def holds(self, value: Any) -> bool:
        if self.low is None or self.high is None:
            return value in (self.choices or ())
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not self.low <= value <= self.high
        ):
            return False
        return not self.step or abs(math.remainder(value - self.low, self.step)) < 1e-8 * self.step

    def applies(self, values: Mapping[str, Any]) -> bool:
        return all(name in values and values[name] in allowed for name, allowed in self.when.items())


class Stop(Section):
    """When a search makes no more proposals. `time` is in seconds."""

    time: Annotated[Real, BeforeValidator(_seconds), Field(gt=0)] | None = None
    trials: Annotated[Whole, Field(ge=1, le=MAX_TRIALS)] | None = None


class Prune(Section):
    """Racing over seeds, and ASHA, whose rungs at grace · reduction^k let the best 1/reduction pass."""

    race: bool = False
    asha: bool = True
    grace: Whole = Field(5, ge=1)
    reduction: Whole = Field(3, ge=2)

    def __bool__(self) -> bool:
        return self.race or self.asha

    def rung_after(self, step: int) -> int:
        rung = self.grace
        while rung <= step:
            rung *= self.reduction
        return rung


class Resources(Section):
    cpu: Real = Field(default=1, ge=0.001)
    gpu: Annotated[Real, Field(ge=0)] | Literal["auto"] = 0

    @field_validator("gpu")
    @classmethod
    def _shareable(cls, gpu: float | str) -> float | str:
        if isinstance(gpu, float) and (0 < gpu < 0.001 or (gpu > 1 and gpu % 1)):
            raise ValueError(f"must be a fraction of one GPU or a whole number, got {gpu:g}")
        return gpu

    @property
    def threads(self) -> int:
        return max(1, int(self.cpu))

    @property
    def described(self) -> str:
        return f"cpu={self.cpu:g} gpu={self.gpu if self.gpu == 'auto' else format(self.gpu, 'g')}"


class Then(Section):
    keep_best: Names = []
    params: dict[str, Any] = {}
    grid: Grids = [{}]
    seeds: Seeds | None = None


class Published(Section):
    """Figures from a paper: in each row, parameter values beside METRIC or METRIC.STATISTIC, as printed."""

    source: Text
    note: Text = ""
    rows: list[dict[str, Annotated[Any, BeforeValidator(_plain)]]]


class Layout(Section):
    rows: Names = []
    columns: Names = []
    metrics: Names = []
    statistics: Annotated[list[Literal["mean", "min", "max", "std"]], BeforeValidator(_names)] = []
    published: Published | None = None


class Sweep(Section):
    name: Text = Field(min_length=1, max_length=200)
    description: Text = ""
    task: Text
    params: dict[str, Any] = {}
    grid: Grids = [{}]
    search: dict[str, Dimension] = {}
    start: Annotated[list[dict[str, Any]], BeforeValidator(_listed)] = []
    budget: Annotated[Whole, Field(ge=1)] | None = None
    stop: Stop = Field(default_factory=Stop)
    sampler: Annotated[Literal["auto", "gp", "tpe", "random"], BeforeValidator(_lower)] = "auto"
    seeds: Seeds = [0]
    conditions: Names = []
    pool: Names = []
    objective: Names = []
    prune: Prune | None = None
    resources: Resources = Field(default_factory=Resources)
    timeout: Annotated[Real, Field(gt=0)] | None = None
    retries: Whole = Field(2, ge=0, le=100)
    reuse: Annotated[Literal["store", "sweep"], BeforeValidator(_lower)] = "store"
    then: Then | None = None
    table: Layout | None = None

    @field_validator("prune", mode="before")
    @classmethod
    def _named(cls, prune: Any) -> Any:
        """`race`, `asha`, ASHA's settings, or a list of those."""
        if isinstance(prune, dict):
            return prune
        chosen: dict[str, Any] = {"race": False, "asha": False}
        for item in _names(prune):
            if isinstance(item, dict):
                chosen |= {"asha": True, **item}
            elif (name := str(item).lower()) in PRUNERS:
                chosen |= dict.fromkeys(PRUNERS[name], True)
            else:
                raise ValueError(unknown("pruner", item, ["race", "asha", "both", "none"]))
        return chosen

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        axes = {name for grid in self.grid for name in grid}
        always = {name for name in axes if all(name in grid for grid in self.grid)}
        for names, places in [
            (always & set(self.params), "params and grid"),
            (set(self.search) & set(self.params), "params and search"),
            (set(self.search) & axes, "grid and search"),
        ]:
            if names:
                raise ValueError(f"a parameter is set in one place, got {min(names)!r} in both {places}")
        if self.prune and len(self.objective) > 1:
            raise ValueError(f"prune needs a single objective, got {', '.join(self.objective)}")
        if (trials := self._most_trials()) > MAX_TRIALS:
            raise ValueError(
                f"a sweep may have {MAX_TRIALS:,} trials, got {trials:,} from its grid and seeds"
            )
        return self

    @property
    def proposals(self) -> int:
        """At most, for each point of the grid. Without a `budget`, `stop` decides if there is one."""
        room = max(1, MAX_TRIALS // (2 * _size(self.grid) * len(self.seeds)))
        return self.budget or min(room, self.stop.trials or (10_000 if self.stop.time else 20))

    @property
    def asha(self) -> Prune | None:
        return self.prune if self.prune and self.prune.asha else None

    @property
    def races(self) -> bool:
        by_default = bool(self.search) and len(self.objective) <= 1
        return len(self.seeds) > 1 and (by_default if self.prune is None else self.prune.race)

    @property
    def later_seeds(self) -> list[int]:
        """Those of `then`."""
        return (self.then and self.then.seeds) or self.seeds

    def _most_trials(self) -> int:
        most = _size(self.grid) * (self.proposals if self.search else 1) * len(self.seeds)
        if self.then:
            kept = self.then.keep_best
            groups = _size([{name: grid[name] for name in grid if name not in kept} for grid in self.grid])
            most += groups * _size(self.then.grid) * len(self.later_seeds)
        return most


def _size(grids: list[dict[str, list[Any]]]) -> int:
    return sum(math.prod(map(len, grid.values())) for grid in grids)
