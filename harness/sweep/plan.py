"""The configurations that a sweep asks for, all checked before any trial starts."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord, SweepRecord, text
from harness.sweep.loading import blaming, read_document, sweep_from
from harness.sweep.schema import Dimension, Sweep
from harness.task.identity import digest
from harness.task.loading import LoadedTask
from harness.task.parameters import Preflight, accepts, resolve


@dataclass(frozen=True)
class Cell:
    """One combination of the grid's values. With a search, it is where Optuna chooses the rest."""

    given: dict[str, Any]
    key: str
    name: str  # like the key, but the same when the data changes
    group: str  # the cells of a group compete for `then`


def combinations(grids: Sequence[Mapping[str, list[Any]]]) -> Iterator[dict[str, Any]]:
    for grid in grids:
        for values in itertools.product(*grid.values()):
            yield dict(zip(grid, values, strict=True))


class Plan:
    def __init__(self, file: str, sweep: Sweep, loaded: LoadedTask, out: Path, salt: str = "") -> None:
        """With a `salt`, no configuration is one that has run before."""
        self.file, self.sweep, self.loaded, self.salt = file, sweep, loaded, salt
        self.resources = sweep.resources.described
        self._preflight = Preflight(loaded, out)
        grids = [*sweep.grid, *sweep.then.grid, sweep.then.params] if sweep.then else sweep.grid
        self._grids = grids
        self.swept = list(dict.fromkeys([*itertools.chain(*grids), *sweep.search]))
        self.whole = {name for name in sweep.search if self._is_whole(name, sweep.search[name])}
        cells = {cell.key: cell for cell in map(self._cell, combinations(sweep.grid))}
        self.cells = list(cells.values())
        self._file_names = Counter(path.name for path in self.inputs)
        self.objectives = self._objectives()
        for name in [*sweep.table.rows, *sweep.table.columns] if sweep.table else ():
            if name not in loaded.task.params.model_fields:
                raise InputError(f"table: {unknown('parameter', name, loaded.task.params.model_fields)}")
        later = [self.configuration(given).key for given in self._followers_to_check()]
        definition = sweep.model_dump(include={"budget", "sampler", "seeds", "prune"})
        space = {name: dimension.model_dump() for name, dimension in sweep.search.items()}
        groups = [cell.group for cell in self.cells]
        asked = [definition, space, self.objectives, list(cells), groups, later]
        self.key = digest([asked, loaded.source, self.resources, salt])
        self.followers_planned = len(set(groups)) * len(list(self.followers({})))
        self.size = len(cells) * (sweep.budget if sweep.search else 1) + self.followers_planned

    @classmethod
    def load(cls, name: str, arguments: Sequence[str], out: Path) -> "Plan":
        sweep, loaded = sweep_from(name, *read_document(name), arguments)
        with blaming(name):
            return cls(name, sweep, loaded, out)

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that the configurations read."""
        return list(self._preflight.inputs)

    def configuration(self, given: Mapping[str, Any]) -> ConfigurationRecord:
        checked = self._preflight(given)
        params = checked.params
        values = params.model_dump(mode="json")
        label = " ".join(
            f"{name}={self._shown(name, getattr(params, name), values[name])}" for name in self.swept
        )
        task = self.loaded
        return ConfigurationRecord(
            key=self.salt + digest([task.source, checked.identity, self.resources]),
            label=label or self.sweep.name,
            task=task.reference,
            source=task.source,
            params=values,
            given=dict(given),
            identity=self.salt + checked.identity,
            inputs={str(path): found for path, found in checked.inputs.items()},
        )

    def followers(self, winner: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The configurations of `then` that carry on from a winner's values."""
        if then := self.sweep.then:
            yield from ({**winner, **then.params, **values} for values in combinations(then.grid))

    def record(self, provenance: dict[str, str]) -> SweepRecord:
        metrics = self.loaded.task.metrics
        return SweepRecord(
            name=self.sweep.name,
            plan=self.key,
            objectives={name: metrics[name].best for name in self.objectives},
            metrics={name: asdict(metric) for name, metric in metrics.items()},
            levels={name: self._levels(name) for name in self.swept},
            seeds=self.sweep.seeds,
            task=self.loaded.reference,
            table=self.sweep.table.model_dump() if self.sweep.table else {},
            provenance=provenance,
        )

    def _shown(self, name: str, value: Any, plain: Any) -> str:
        """Short, but different for different values."""
        if isinstance(value, Path) and self._file_names[value.name] <= 1:
            return value.name
        if isinstance(value, float):
            return f"{value:.5g}" if name in self.sweep.search else text(value).removesuffix(".0")
        return text(plain)

    def _levels(self, name: str) -> list[str]:
        values = [value for grid in self._grids if isinstance(grid.get(name), list) for value in grid[name]]
        return list(dict.fromkeys(text(value) for value in values if not isinstance(value, int | float)))[:50]

    def _is_whole(self, name: str, dimension: Dimension) -> bool:
        kinds = accepts(self.loaded.task.params, name)
        whole = dimension.choices is None and int in kinds and float not in kinds
        if whole and dimension.step and dimension.step % 1:
            raise InputError(f"search.{name}: a whole number needs a whole step, got {dimension.step:g}")
        return whole

    def _cell(self, values: dict[str, Any]) -> Cell:
        given = self.sweep.params | values
        sample = self._sample(given)
        key = self._preflight(sample).identity
        params = resolve(self.loaded.task, sample) if self.sweep.search or self.sweep.then else ()
        fixed = {name: value for name, value in params if name not in self.sweep.search}
        if self.sweep.search:
            key = digest(fixed, self._preflight.content)
        kept = self.sweep.then.keep_best if self.sweep.then else []
        axes = {name: fixed[name] for name in values if name in fixed and name not in kept}
        return Cell(given, key, digest(fixed, lambda path: ""), digest(axes, self._preflight.content))

    def _sample(self, given: dict[str, Any]) -> dict[str, Any]:
        """A valid point of a cell's search, having checked that each end and choice is valid with some other.

        A task may refuse some combinations, such as a window wider than its image. The search skips those.
        """
        ends = {name: axis.choices or [axis.low, axis.high] for name, axis in self.sweep.search.items()}
        valid = given
        for name, values in ends.items():
            for value in values:
                corners = itertools.islice(combinations([ends | {name: [value]}]), 256)
                valid = self._first_valid([given | corner for corner in corners])
        return valid

    def _first_valid(self, candidates: list[dict[str, Any]]) -> dict[str, Any]:
        errors = []
        for candidate in candidates:
            try:
                self._preflight(candidate)
                return candidate
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _followers_to_check(self) -> Iterator[dict[str, Any]]:
        """Any cell may win, so each is tried with `then`; in a large sweep, one cell of each group."""
        if self.sweep.then:
            large = len(self.cells) * len(list(self.followers({}))) > 10_000
            for cell in {cell.group: cell for cell in self.cells}.values() if large else self.cells:
                yield from self.followers(self._sample(cell.given))

    def _objectives(self) -> list[str]:
        task = self.loaded.task
        for name in self.sweep.objective:
            if name not in task.metrics:
                raise InputError(f"objective: {unknown('metric', name, task.metrics)}")
        return self.sweep.objective or [
            task.default_objective(resolve(task, self._sample(self.cells[0].given)))
        ]
