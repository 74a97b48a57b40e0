"""The configurations that a sweep asks for, all checked before any trial starts."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError, errors_about, unknown
from harness.records import ConfigurationRecord, SweepRecord, text
from harness.sweep.grid import Grid, combinations
from harness.sweep.loading import read_document, sweep_from, vocabulary_of
from harness.sweep.schema import Dimension, Sweep
from harness.task.definition import conditions_of
from harness.task.identity import digest
from harness.task.loading import Code, LoadedTask
from harness.task.parameters import as_json, flat_values, resolve
from harness.task.plugins import Plugin
from harness.task.preflight import Preflight


def _overlap(one: str, other: str) -> bool:
    """Whether two dotted names are the same, or one is a part of the other."""
    return f"{one}.".startswith(f"{other}.") or other.startswith(f"{one}.")


class Plan:
    def __init__(self, file: str, sweep: Sweep, loaded: LoadedTask, out: Path, salt: str = "") -> None:
        """With a `salt`, no configuration is one that has run before."""
        self.file, self.sweep, self.loaded, self.salt = file, sweep, loaded, salt
        self.resources = sweep.resources.described
        self._places = [str(out.resolve()), str(Path.cwd())]
        self._preflight = Preflight(loaded, out)
        self._vocabulary = vocabulary_of(sweep, loaded, Path.cwd())
        self._grids = [*sweep.grid, *sweep.then.grid, sweep.then.params] if sweep.then else sweep.grid
        self.swept = list(dict.fromkeys([*itertools.chain(*self._grids), *sweep.search]))
        self.whole = {name for name in sweep.search if self._is_whole(name, sweep.search[name])}
        self._declared = list(
            dict.fromkeys([*conditions_of(loaded.task.params), *sweep.conditions, *sweep.pool])
        )
        self.conditions = [name for name in self._declared if name not in sweep.pool]
        self._check_names()
        self.searches_plugins = any(map(self._takes_plugin, sweep.search))
        self._grid = Grid(sweep, self._preflight, self.conditions, self.searches_plugins)
        self.cells, self.pools = self._grid.points, self._grid.pools
        self._file_names = Counter(path.name for path in self.inputs)
        self.objectives = self._objectives()
        self.directions = {name: loaded.task.metrics[name].best for name in self.objectives}
        self.trials_per_search = self._trials_per_search()
        rules = [self.objectives, sweep.asha and sweep.asha.model_dump(), self.conditions, sweep.pool]
        self.pruning = digest(rules)[:12] if sweep.asha else ""  # stored trials may have had other rules
        self.key = self._key([self.configuration(given).key for given in self._followers_to_check()])
        pool_sizes = {pool[0].group: len(pool) for pool in self.pools}
        self.followers_planned = sum(pool_sizes.values()) * len(list(self.followers({})))
        choosing = sum(sweep.proposals if point.searched else 1 for point in self.cells)
        self.size = choosing + self.followers_planned
        choosing_trials = min(choosing * len(sweep.seeds), sweep.stop.trials or math.inf)
        self.trials = int(choosing_trials) + self.followers_planned * len(sweep.later_seeds)

    @classmethod
    def load(cls, name: str, arguments: Sequence[str], out: Path) -> "Plan":
        sweep, loaded = sweep_from(name, *read_document(name), arguments)
        with errors_about(name):
            return cls(name, sweep, loaded, out)

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that the configurations read."""
        return list(self._preflight.inputs)

    @property
    def code(self) -> dict[str, Code]:
        """Each plug-in's by its name, and the task's under none."""
        return {"": self.loaded.code, **self._preflight.code}

    def notes(self) -> list[str]:
        return self._preflight.notes()

    def configuration(self, given: Mapping[str, Any]) -> ConfigurationRecord:
        checked, task = self._preflight(given), self.loaded
        typed, values = flat_values(checked.params, given), flat_values(checked.params, given, as_json)
        swept = [name for name in self.swept if name in values]
        label = " ".join(f"{name}={self._shown(name, typed[name], values[name])}" for name in swept)
        return ConfigurationRecord(
            key=self.salt + digest([task.source, checked.plugins, checked.identity, self.resources]),
            label=label or self.sweep.name,
            task=task.reference,
            source=task.source,
            params=values,
            given=dict(given),
            identity=self.salt + checked.identity,
            inputs={str(path): found for path, found in checked.inputs.items()},
            plugins=checked.plugins,
            places=self._places,
            phase="chooses" if self.sweep.then else "",
        )

    def defaults(self, given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
        """The values that these parameters have if they aren't set, unless one of them is required."""
        with suppress(InputError):
            values = flat_values(resolve(self.loaded.task, given), [*given, *names], as_json)
            return {name: values[name] for name in names if name in values}
        return {}

    def followers(self, winner: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The values with which `then` carries on from a winner's."""
        if then := self.sweep.then:
            yield from ({**winner, **then.params, **values} for values in combinations(then.grid))

    def follower(self, given: Mapping[str, Any]) -> ConfigurationRecord:
        """With other seeds than the sweep's, it is never the same as a configuration that chose."""
        record = replace(self.configuration(given), phase="reports")
        if set(self.sweep.later_seeds) == set(self.sweep.seeds):
            return record
        return replace(record, key=digest([record.key, "then"]), own_seeds=self.sweep.later_seeds)

    def record(self, provenance: dict[str, str]) -> SweepRecord:
        metrics = self.loaded.task.metrics
        return SweepRecord(
            name=self.sweep.name,
            plan=self.key,
            objectives=self.directions,
            metrics={name: asdict(metric) for name, metric in metrics.items()},
            levels={name: self._levels(name) for name in self.swept},
            seeds=self.sweep.seeds,
            task=self.loaded.reference,
            table=self.sweep.table.model_dump() if self.sweep.table else {},
            provenance=provenance,
            conditions=self._declared,
            pool=self.sweep.pool,
        )

    def _key(self, followers: list[str]) -> str:
        sweep = self.sweep
        rules = sweep.model_dump(include={"budget", "sampler", "seeds", "pool", "start", "stop"})
        rules |= {"asha": self.pruning, "race": sweep.races}
        space = {name: dimension.model_dump() for name, dimension in sweep.search.items()}
        points = [[point.key, point.group] for point in self.cells]
        code = {name: part.digest for name, part in self.code.items()}
        asked = [rules, space, self.objectives, self.conditions, points, followers, sweep.later_seeds]
        return digest([asked, code, self.resources, self.salt])

    def _trials_per_search(self) -> float:
        """The searches share `stop.trials` equally."""
        sweep, searches = self.sweep, [pool for pool in self.pools if pool[0].searched]
        if not (sweep.stop.trials and searches):
            return math.inf
        others = sum(len(pool) for pool in self.pools if not pool[0].searched) * len(sweep.seeds)
        least = others + len(searches) * max(map(len, searches)) * len(sweep.seeds)
        if sweep.stop.trials < least:
            raise InputError(
                f"stop.trials: one configuration with all its seeds at each point of the grid takes {least}, "
                f"got {sweep.stop.trials}"
            )
        return (sweep.stop.trials - others) // len(searches)

    def _check_names(self) -> None:
        sweep, vocabulary = self.sweep, self._vocabulary
        table = [*sweep.table.rows, *sweep.table.columns] if sweep.table else []
        for key, names in {"table": table, "conditions": sweep.conditions, "pool": sweep.pool}.items():
            for name in names:
                if name not in vocabulary:
                    raise InputError(f"{key}: {unknown('parameter', name, vocabulary.names)}")
        chosen = {"search": sweep.search, "then.keep_best": sweep.then.keep_best if sweep.then else []}
        for key, candidates in chosen.items():
            for name in self._declared:
                if any(_overlap(name, other) for other in candidates):
                    raise InputError(
                        f"{key}: {name} is a condition, so its best value would only be the easiest problem. "
                        f"Put it in the grid; `pool: [{name}]` tunes one setting for all its values"
                    )

    def _shown(self, name: str, value: Any, plain: Any) -> str:
        """Short, but different for different values."""
        if isinstance(value, Path) and self._file_names[value.name] <= 1:
            return value.name
        if isinstance(value, float):
            return f"{value:.5g}" if name in self.sweep.search else text(value).removesuffix(".0")
        return text(plain)

    def _takes_plugin(self, name: str) -> bool:
        return Plugin in self._vocabulary.accepts(name)

    def _levels(self, name: str) -> list[str]:
        values = [value for grid in self._grids if isinstance(grid.get(name), list) for value in grid[name]]
        levels = [text(value) for value in values if not isinstance(value, int | float)]
        if self._takes_plugin(name):
            levels = [level.rpartition(":")[2] for level in levels]
        return list(dict.fromkeys(levels))[:50]

    def _is_whole(self, name: str, dimension: Dimension) -> bool:
        kinds = self._vocabulary.accepts(name)
        whole = dimension.choices is None and int in kinds and float not in kinds
        if whole and dimension.step and dimension.step % 1:
            raise InputError(f"search.{name}: a whole number needs a whole step, got {dimension.step:g}")
        return whole

    def _followers_to_check(self) -> Iterator[dict[str, Any]]:
        """Any point may win, so each is tried with `then`; in a large sweep, one point of each group."""
        if self.sweep.then:
            large = len(self.cells) * len(list(self.followers({}))) > 10_000
            for point in {point.group: point for point in self.cells}.values() if large else self.cells:
                yield from self.followers(self._grid.sample(point.given))

    def _objectives(self) -> list[str]:
        task = self.loaded.task
        for name in self.sweep.objective:
            if name not in task.metrics:
                raise InputError(f"objective: {unknown('metric', name, task.metrics)}")
        first = self._grid.sample(self.cells[0].given)
        return self.sweep.objective or [task.default_objective(resolve(task, first))]
