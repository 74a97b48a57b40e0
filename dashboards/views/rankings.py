"""The views of one ranking."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from dashboards.data import ContestData, case_pictures, spans_decades
from dashboards.views import states
from dashboards.views.annotating import (
    COLOUR,
    PICTURES,
    RANK,
    SCORE,
    SHOWN,
    VERDICT,
    Annotator,
    colour,
    storable,
)
from dashboards.views.states import LOADED, State, View, column, counted, legal
from harness.results.entries import Entry
from harness.results.summary import score
from harness.results.tables import number, status
from harness.results.values import ABSENT, level_of
from harness.task.identity import digest
from harness.tracking.encoding import STATUS
from harness.tracking.store import Run

MOST_CURVES = 6
MOST_CASES = 4  # whose own pictures are shown
MOST_PICTURES = 8
MOST_POINTS = 500  # of a mean curve
MOST_DRAWN = 10  # configurations in one chart of curves, or side by side


class Row(NamedTuple):
    entry: Entry
    run_id: str
    run: Run


class RankingViews:
    def __init__(self, data: ContestData, annotator: Annotator, run_ids: Mapping[str, str]) -> None:
        """`run_ids` are those of the configurations, by key."""
        self._data, self._annotator, self._contest = data, annotator, data.contest
        self._logarithmic = [name for name in data.varied if data.spans_decades(name)]
        entries = [entry for entry in self._contest.entries[:LOADED] if entry.record.key in run_ids]
        self._rows = [self._row(place, entry, run_ids) for place, entry in enumerate(entries)]
        self._finished = [row for row in self._rows if row.entry.finished]

    def views(self) -> Iterator[View]:
        goals = list(map(self._key, self._contest.objectives))
        if len(goals) > 1:
            front = [row.run_id for row in self._rows if row.entry in self._contest.front]
            purpose = counted("The Pareto front", len(front), len(self._contest.front), "first")
            cards = [states.scatter(other, goals[0]) for other in goals[1:]]
            yield View("front", purpose, front, states.charts(purpose, [*cards, *map(states.bars, goals)]))
        purpose = counted("Which setting won", len(self._rows), len(self._contest.entries))
        cards = [*map(states.bars, goals), *self._scatters(goals[0])]
        yield View("overview", purpose, [row.run_id for row in self._rows], states.charts(purpose, cards))
        yield self._with_seeds()
        if self._finished:
            yield from self._curves()
            yield from self._pictures()

    def _key(self, metric: str) -> str:
        """The name of a metric's twin at its printed scale."""
        scale = self._data.scale(metric)
        return metric if scale == 1 else f"{metric} x{scale:g}".replace("e+0", "e").replace("e+", "e")

    def _row(self, place: int, entry: Entry, run_ids: Mapping[str, str]) -> Row:
        data, record = self._data, entry.record
        if entry.pooled:
            run_id, run = self._annotator.summary(f"pool {record.key} {','.join(entry.pooled)}")
        else:
            run_id = run_ids[record.key]
            run = Run("", STATUS[record.outcome], record.started_ms, record.changed_ms, {}, {}, [])
        tags = {
            RANK: str(self._contest.ranks.get(entry, "-")),
            VERDICT: self._contest.verdict(entry) or "-",
            SCORE: score(data.results, self._contest, entry) if entry.finished else status(record),
            COLOUR: colour(place),
        }
        run = replace(run, name=self._name(entry), tags={**run.tags, **tags})
        if record.outcome == "running":  # the sweep is writing its name and status
            self._annotator.tag(run_id, tags)
        else:
            self._annotator.show(run_id, run, self._values(entry))
        return Row(entry, run_id, run)

    def _name(self, entry: Entry) -> str:
        """The UI cuts a name after a few characters, so the values that differ come first."""
        levels = [(labels, level_of(entry.record.params, name)) for name, labels in self._data.varied.items()]
        values = " ".join(labels[level] for labels, level in levels if level != ABSENT)
        return storable(f"{values} · {entry.record.label}" if values else entry.record.label)

    def _values(self, entry: Entry) -> dict[str, float]:
        """Those that its run lacks."""
        values = {}
        for metric in [*self._data.results.metrics.headline, self._data.time_metric]:
            if entry.pooled or self._key(metric) != metric:
                values[self._key(metric)] = self._data.mean(entry, metric) if entry.finished else math.nan
        for name in self._data.varied.keys() & entry.record.params.keys():
            if name in self._logarithmic:
                values[f"log10 {legal(name)}"] = math.log10(entry.record.params[name])
            elif entry.pooled and self._data.is_numeric(name):
                values[f"param.{name}"] = entry.record.params[name]
        return values

    def _scatters(self, goal: str) -> Iterator[State]:
        for name in self._data.varied:
            if name in self._logarithmic:
                yield states.scatter(f"log10 {legal(name)}", goal)
            elif self._data.is_numeric(name):
                yield states.scatter(f"param.{name}", goal)
            elif not self._contest.entries[0].pooled:
                yield states.scatter(name, goal, "PARAM")
        yield states.scatter(self._key(self._data.time_metric), goal)

    def _with_seeds(self) -> View:
        runs: list[str] = []
        shown, goal = 0, self._data.objective
        for row in self._rows:
            trials = [trial for trial in row.entry.trials if trial.run_id][: LOADED - 1]
            if len(runs) + 1 + len(trials) > LOADED:
                break
            for record, run_id in trials:
                finished = record.outcome == "finished" and goal in record.metrics
                value = number(record.metrics[goal] * self._data.scale()) if finished else record.outcome
                self._annotator.tag(run_id, {SCORE: value, COLOUR: row.run.tags[COLOUR]})
            runs += [row.run_id, *(trial.run_id for trial in trials)]
            shown += 1
        tags = [column("tags", name) for name in (RANK, SCORE, VERDICT)]
        metrics = [column("metrics", self._key(name)) for name in self._data.results.metrics.headline]
        purpose = counted("The ranking, with seeds", shown, len(self._contest.entries))
        return View("seeds", purpose, runs, states.table([*tags, *metrics], {tags[1]: 220}))

    def _curves(self) -> Iterator[View]:
        names = self._data.curve_names()[:MOST_CURVES]
        if not names:
            return
        attempts = {
            row.run_id: [t.record.attempt for t in self._data.trials(row.entry)] for row in self._finished
        }
        versions = {run_id: digest(found)[:12] for run_id, found in attempts.items()}
        group = self._annotator.unused("over seeds", versions)
        for row in self._finished:
            if f"{SHOWN}.{group}" not in self._annotator.tags(row.run_id):
                points = [point for name in names for point in self._points(row.entry, name, group)]
                run = replace(row.run, tags={f"{SHOWN}.{group}": versions[row.run_id]})
                self._annotator.add_points(row.run_id, run, points)
        drawn, cards = self._finished[:MOST_DRAWN], []
        for name in names:
            finals = [self._data.mean(row.entry, name) for row in drawn]
            wide = spans_decades(finals) or ("loss" in name and min(finals) > 0)
            key = f"{group}/{self._key(name)}"
            cards.append(states.lines([f"{key}.mean"], wide))
            if name == names[0] and drawn[0].entry.record.seeds > 1:
                cards.append(states.lines([f"{key}.min", f"{key}.max"], wide))
        purpose = counted("Curves over seeds", len(drawn), len(self._contest.entries))
        title = purpose + self._first_of_pool()
        yield View("curves", purpose, [row.run_id for row in drawn], states.charts(title, cards))

    def _points(self, entry: Entry, name: str, group: str) -> Iterator[tuple[str, int, float]]:
        steps = list(self._data.curve(entry, name).items())
        for step, values in steps[:: -1 - len(steps) // MOST_POINTS]:  # from the end, which is always kept
            for kind, statistic in {"mean": fmean, "min": min, "max": max}.items():
                value = statistic(values) if all(map(math.isfinite, values)) else math.nan  # type: ignore[operator]
                yield f"{group}/{self._key(name)}.{kind}", step, value

    def _pictures(self) -> Iterator[View]:
        rows = [row for row in self._finished[:MOST_DRAWN] if self._give_pictures(row)]
        listed = (json.loads(self._annotator.tags(row.run_id).get(PICTURES, "[]")) for row in rows)
        if names := dict.fromkeys(name for found in listed for name in found):
            purpose = counted("Pictures side by side", len(rows), len(self._contest.entries))
            cards = [{"type": "IMAGE", "imageKeys": [n], "step": 0, "showRunParams": False} for n in names]
            title = f"{purpose}: the first seed's, best first{self._first_of_pool()}"
            runs = [row.run_id for row in reversed(rows)]  # the UI draws them from the last to the first
            yield View("pictures", purpose, runs, states.charts(title, cards, columns=1, height=560))

    def _give_pictures(self, row: Row) -> bool:
        """A configuration's run gets those of its first seed: a few cases' own, and then the trial's."""
        trials = self._data.trials(row.entry)
        if not trials or not (trial := trials[0]).record.pictures:
            return False
        if self._annotator.tags(row.run_id).get(f"{SHOWN}.pictures") != trial.record.attempt:
            cases = list(row.entry.cases_of(trial).get(self._data.objective, {}))[:MOST_CASES]
            with row.entry.sweep.files(trial) as folder:
                files = {f"{case} {f.stem}": f for case, _ in cases for f in case_pictures(folder, case)}
                files |= {name: folder / f"{name}.png" for name in trial.record.pictures}
                named = {legal(name)[:50]: file for name, file in islice(files.items(), MOST_PICTURES)}
                self._annotator.add_pictures(row.run_id, named, trial.record.attempt)
        return True

    def _first_of_pool(self) -> str:
        pooled = self._contest.entries[0].pooled
        return f", at the first value of {', '.join(pooled)}" if pooled else ""
