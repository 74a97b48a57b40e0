"""Optuna's search at one point of the grid. The only module that imports Optuna."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from harness.errors import InputError
from harness.records import ConfigurationRecord
from harness.results.ranking import costs
from harness.sweep.grid import GridPoint
from harness.sweep.plan import Plan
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
    """Proposes up to `budget` distinct settings, counting those of earlier runs.

    A proposal is a configuration for each grid point of `pool`.
    """

    def __init__(self, plan: Plan, pool: Sequence[GridPoint], known: Iterable[ConfigurationRecord]) -> None:
        self._plan, self.pool, self.group = plan, pool, pool[0].group
        self._axes = {name: plan.sweep.search[name] for name in pool[0].searched}
        self._space = {name: _distribution(axis, name in plan.whole) for name, axis in self._axes.items()}
        self._objectives = {name: plan.loaded.task.metrics[name].best for name in plan.objectives}
        inside = [(record, point) for record in known if (point := self._point_of(record))]
        self._earlier = sorted(inside, key=lambda pair: pair[0].number)
        self._number = 1 + max((record.number for record, _ in inside), default=0)
        # Seeded by how far the search has come, so that a continued one doesn't start over.
        seed = int(digest([pool[0].name, self._number])[:8], 16)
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
        for name, axis in self._axes.items():
            value, distribution = record.given.get(name), self._space[name]
            if axis.choices and value in axis.choices:
                point[name] = axis.choices.index(value)
            elif not axis.choices and isinstance(value, int | float) and distribution._contains(value):
                point[name] = value
            else:
                return None
        return point

    def _unseen(self, point: dict[str, Any]) -> list[ConfigurationRecord]:
        """Its configurations, unless they have been proposed before or the task refuses them."""
        values = {}
        for name, axis in self._axes.items():
            # Steps of 0.1 come out of Optuna as 0.30000000000000004.
            tidy = float(f"{point[name]:.12g}") if axis.step and name not in self._plan.whole else point[name]
            values[name] = axis.choices[point[name]] if axis.choices else tidy
        try:
            records = [self._plan.configuration(member.given | values) for member in self.pool]
        except InputError:
            return []
        return [] if records[0].identity in self._seen else records

    def earlier(self) -> list[list[ConfigurationRecord]]:
        """What earlier runs proposed. Tell their results like any other."""
        proposals = []
        for stored, point in self._earlier:
            if self.left and (records := self._unseen(point)):
                proposals.append(self._adopt(records, self._ask_for(point), stored.number))
        return proposals

    def propose(self) -> list[ConfigurationRecord]:
        for attempt in range(REPEATS + DRAWS if self.left else 0):
            if attempt < REPEATS:
                trial = self._study.ask(self._space)
                point = trial.params
            else:
                frozen = self._study.get_trials(deepcopy=False)[-1]
                draw = self._random.sample_independent
                point = {name: draw(self._study, frozen, name, axis) for name, axis in self._space.items()}
            if records := self._unseen(point):
                self._number += 1
                return self._adopt(
                    records, trial if attempt < REPEATS else self._ask_for(point), self._number - 1
                )
            if attempt < REPEATS:
                self._study.tell(trial, state=TrialState.FAIL)
        self.left = 0
        return []

    def _ask_for(self, point: dict[str, Any]) -> optuna.Trial:
        self._study.enqueue_trial(point)
        return self._study.ask(self._space)

    def _adopt(
        self, records: list[ConfigurationRecord], trial: optuna.Trial, number: int
    ) -> list[ConfigurationRecord]:
        self._seen.add(records[0].identity)
        self._asked[records[0].identity] = trial
        self.left -= 1
        placed = zip(records, self.pool, strict=True)
        return [replace(record, cell=member.key, number=number) for record, member in placed]

    def tell(self, record: ConfigurationRecord) -> None:
        """Once for each proposal, with its mean over all seeds. A diverged or failed one is worst."""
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
