"""The next point of a search, from all that has been observed. The only module that imports Optuna.

Each proposal gets a study of its own, since racing revises values and a study can't.
"""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from harness.search.contender import Observation
from harness.sweep.schema import Dimension

optuna.logging.set_verbosity(optuna.logging.ERROR)

Kind = Literal["gp", "tpe", "random"]
MODELLED = 0.6  # a Gaussian process sees the costs above this quantile as equal, so outliers can't flatten it
MOST_OBSERVED = 300  # beyond it, the best third and the latest


class Space:
    """`axes` come after those that their `when` names. `fixed` has the values that aren't searched."""

    def __init__(
        self, axes: Mapping[str, Dimension], whole: Collection[str], fixed: Mapping[str, Any]
    ) -> None:
        self._axes, self._fixed = axes, fixed
        self._choices = {name: _ordered(axis.choices) for name, axis in axes.items() if axis.choices}
        self._distributions = {name: _distribution(axis, name in whole) for name, axis in axes.items()}

    def suggest(
        self, kind: Kind, observed: Sequence[Observation], seed: int, held: Mapping[str, Any]
    ) -> dict[str, Any]:
        """A value for each dimension that applies. Those in `held` are kept."""
        trials = self._trials(kind, observed)
        objectives = max((len(each.costs) for each in observed), default=0) or 1
        study = optuna.create_study(directions=["minimize"] * objectives, sampler=_sampler(kind, seed))
        study.add_trials(trials)
        study.enqueue_trial(self._encoded(held))
        trial, values = study.ask(), dict[str, Any]()
        for name, axis in self._axes.items():
            if axis.applies({**self._fixed, **values}):
                values[name] = self._draw(trial, name)
        return values

    def _draw(self, trial: optuna.Trial, name: str) -> Any:
        axis = self._distributions[name]
        if isinstance(axis, FloatDistribution):
            value = trial.suggest_float(name, axis.low, axis.high, step=axis.step, log=axis.log)
            return float(f"{value:.12g}") if axis.step else value  # or steps of 0.1 give 0.30000000000000004
        if isinstance(axis, IntDistribution):
            number = trial.suggest_int(name, axis.low, axis.high, step=axis.step, log=axis.log)
        else:
            number = trial.suggest_categorical(name, range(len(self._choices[name])))
        return self._choices[name][number] if name in self._choices else number

    def _encoded(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Choices go by their position, since Optuna can't hold lists."""
        return {
            name: self._choices[name].index(v) if name in self._choices else v for name, v in values.items()
        }

    def _trials(self, kind: Kind, observed: Sequence[Observation]) -> list[FrozenTrial]:
        ended = _thinned([each for each in observed if each.costs])
        told = _capped(ended) if kind == "gp" and ended and len(ended[0].costs) == 1 else _ranks(ended)
        pending = [(each, None) for each in observed if not each.costs]
        return [
            create_trial(
                state=TrialState.COMPLETE if costs else TrialState.RUNNING,
                values=costs,
                params=self._encoded(each.values),
                distributions={name: self._distributions[name] for name in each.values},
            )
            for each, costs in [*zip(ended, told, strict=True), *pending]
        ]


def _is_numeric(choices: Sequence[Any]) -> bool:
    return all(type(choice) in (int, float) for choice in choices)


def _ordered(choices: list[Any]) -> list[Any]:
    return sorted(choices) if _is_numeric(choices) else choices


def _distribution(axis: Dimension, whole: bool) -> BaseDistribution:
    if axis.choices:
        count = len(axis.choices)
        return (
            IntDistribution(0, count - 1)
            if _is_numeric(axis.choices)
            else CategoricalDistribution(range(count))
        )
    assert axis.low is not None and axis.high is not None
    with warnings.catch_warnings(action="ignore"):  # that `high` is rounded down to a whole step
        if whole:
            return IntDistribution(int(axis.low), int(axis.high), axis.log, int(axis.step or 1))
        return FloatDistribution(axis.low, axis.high, axis.log, axis.step)


def _sampler(kind: Kind, seed: int) -> optuna.samplers.BaseSampler:
    if kind == "random":
        return optuna.samplers.RandomSampler(seed)
    if kind == "gp":
        return optuna.samplers.GPSampler(seed=seed, n_startup_trials=1, warn_independent_sampling=False)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=1, multivariate=True, group=True, constant_liar=True
        )


def _thinned(ended: list[Observation]) -> list[Observation]:
    if len(ended) <= MOST_OBSERVED:
        return ended
    older, latest = ended[: -MOST_OBSERVED * 2 // 3], ended[-MOST_OBSERVED * 2 // 3 :]
    return sorted(older, key=lambda each: (-each.reached, each.costs))[: MOST_OBSERVED // 3] + latest


def _ranks(ended: Sequence[Observation]) -> list[list[float]]:
    """In each objective. The further a contender got, the better, whatever its cost was there."""
    columns = []
    for objective in range(len(ended[0].costs) if ended else 0):
        keys = [(-each.reached, each.costs[objective]) for each in ended]
        places = {key: float(place) for place, key in enumerate(sorted(set(keys)))}
        columns.append([places[key] for key in keys])
    return [list(row) for row in zip(*columns, strict=True)]


def _capped(ended: Sequence[Observation]) -> list[list[float]]:
    """Scaled to run from 0 to 1. What was pruned or has diverged is as bad as anything can be."""
    costs = np.array([each.costs[0] if each.reached == math.inf else math.inf for each in ended])
    finite = np.unique(costs[np.isfinite(costs)])
    if len(finite) < 3:
        return _ranks(ended)
    ceiling = max(np.sort(costs)[int(MODELLED * len(costs))], finite[2])
    if ceiling == math.inf:
        ceiling = 2 * finite[-1] - np.median(finite)
    return [[float(cost)] for cost in (np.minimum(costs, ceiling) - finite[0]) / (ceiling - finite[0])]
