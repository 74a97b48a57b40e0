"""Optuna's search within one grid cell. The only module that imports Optuna."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from harness.errors import InputError
from harness.records import ConfigurationRecord
from harness.results.ranking import costs
from harness.sweep.plan import Cell, Plan
from harness.sweep.schema import Dimension
from harness.task.identity import digest

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)

REPEATS = 3  # proposals of known points, before new ones are drawn at random
DRAWS = 2000  # random draws without a new point, before the space counts as used up


def _distribution(dimension: Dimension, whole: bool) -> BaseDistribution:
    if dimension.choices:  # by position, since Optuna can't hold lists
        return CategoricalDistribution(range(len(dimension.choices)))
    assert dimension.low is not None and dimension.high is not None
    with warnings.catch_warnings(action="ignore"):  # that `high` is rounded down to a whole step
        if whole:
            return IntDistribution(
                int(dimension.low), int(dimension.high), dimension.log, int(dimension.step or 1)
            )
        return FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)


class Search:
    """Proposes up to `budget` distinct configurations, counting those of earlier runs."""

    def __init__(self, plan: Plan, cell: Cell, known: Iterable[ConfigurationRecord]) -> None:
        self._plan, self._cell = plan, cell
        self._space = {
            name: _distribution(axis, name in plan.whole) for name, axis in plan.sweep.search.items()
        }
        self._objectives = {name: plan.loaded.task.metrics[name].best for name in plan.objectives}
        inside = [(record, point) for record in known if (point := self._point_of(record))]
        self._earlier = sorted(inside, key=lambda pair: pair[0].number)
        self._number = 1 + max((record.number for record, _ in inside), default=0)
        # Seeded by how far the search has come, so that a continued one doesn't start over.
        seed = int(digest([cell.name, self._number])[:8], 16)
        self._random = optuna.samplers.RandomSampler(seed)
        tpe = optuna.samplers.TPESampler(
            seed=seed,
            multivariate=True,
            constant_liar=True,
            n_startup_trials=min(10, max(5, plan.sweep.budget // 4)),
        )
        self._study = optuna.create_study(
            directions=["minimize"] * len(self._objectives),
            sampler=tpe if plan.sweep.sampler == "tpe" else self._random,
        )
        self._asked: dict[str, optuna.Trial] = {}
        self._seen: set[str] = set()
        self.left = plan.sweep.budget

    def _point_of(self, record: ConfigurationRecord) -> dict[str, Any] | None:
        """Where an earlier configuration lies, if it is still inside the space."""
        point: dict[str, Any] = {}
        for name, axis in self._plan.sweep.search.items():
            value, distribution = record.given.get(name), self._space[name]
            if axis.choices and value in axis.choices:
                point[name] = axis.choices.index(value)
            elif not axis.choices and isinstance(value, int | float) and distribution._contains(value):
                point[name] = value
            else:
                return None
        return point

    def _configuration(self, point: dict[str, Any]) -> ConfigurationRecord | None:
        values = {}
        for name, axis in self._plan.sweep.search.items():
            # Steps of 0.1 come out of Optuna as 0.30000000000000004.
            tidy = float(f"{point[name]:.12g}") if axis.step and name not in self._plan.whole else point[name]
            values[name] = axis.choices[point[name]] if axis.choices else tidy
        try:
            return self._plan.configuration(self._cell.given | values)
        except InputError:  # a combination that the task refuses
            return None

    def earlier(self) -> list[ConfigurationRecord]:
        """The configurations that earlier runs proposed. Tell their results like any other."""
        records = []
        for stored, point in self._earlier:
            if self.left and (record := self._configuration(point)) and record.identity not in self._seen:
                records.append(self._adopt(record, self._ask_for(point), stored.number))
        return records

    def propose(self) -> ConfigurationRecord | None:
        for attempt in range(REPEATS + DRAWS if self.left else 0):
            if attempt < REPEATS:
                trial = self._study.ask(self._space)
                point = trial.params
            else:
                frozen = self._study.get_trials(deepcopy=False)[-1]
                draw = self._random.sample_independent
                point = {name: draw(self._study, frozen, name, axis) for name, axis in self._space.items()}
            record = self._configuration(point)
            if record and record.identity not in self._seen:
                self._number += 1
                return self._adopt(
                    record, trial if attempt < REPEATS else self._ask_for(point), self._number - 1
                )
            if attempt < REPEATS:
                self._study.tell(trial, state=TrialState.FAIL)
        self.left = 0
        return None

    def _ask_for(self, point: dict[str, Any]) -> optuna.Trial:
        self._study.enqueue_trial(point)
        return self._study.ask(self._space)

    def _adopt(self, record: ConfigurationRecord, trial: optuna.Trial, number: int) -> ConfigurationRecord:
        self._seen.add(record.identity)
        self._asked[record.identity] = trial
        self.left -= 1
        record.cell, record.number = self._cell.key, number
        return record

    def tell(self, record: ConfigurationRecord) -> None:
        """Once for each configuration, with its mean over all seeds. A diverged or failed one is worst."""
        trial = self._asked.pop(record.identity)
        if record.outcome == "finished":
            self._study.tell(trial, list(costs(record, self._objectives)))
        elif record.outcome == "pruned":
            trial.report(costs(record, self._objectives)[0], record.pruned_at or 0)
            self._study.tell(trial, state=TrialState.PRUNED)
        elif len(self._objectives) == 1:  # TPE ranks a pruned trial without a value below all others
            self._study.tell(trial, state=TrialState.PRUNED)
        else:
            self._study.tell(trial, [math.inf] * len(self._objectives))
