"""Saved views for the MLflow UI, each of which answers one question about a sweep."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dashboards.data import ContestData, spans_decades
from dashboards.run_tags import SETTING, VERDICT, has_several_rankings, marker
from harness.records import now_ms
from harness.results.overview import Results

PREFIX = "mlflow.sharedViewState."
MOST_CHARTS = 8
MOST_RANKINGS = 24  # of one sweep, that get views


@dataclass(frozen=True)
class View:
    key: str
    purpose: str
    state: dict[str, Any]
    title: str = ""  # of its ranking, where the sweep has several

    def link(self, server: str, experiment: str) -> str:
        mode = "&compareRunsMode=CHART" if self.state.get("compareRunCharts") else ""
        query = f"viewStateShareKey={self.key}&workflowType=machine_learning{mode}"
        return f"{server}/#/experiments/{experiment}/runs?{query}"

    def tag(self) -> tuple[str, str]:
        name = ": ".join(filter(None, [self.title[:150], self.purpose]))
        saved = {"name": name, "createdAt": now_ms(), "state": json.dumps(self.state)}
        return PREFIX + self.key, json.dumps(saved)


def is_prepared(tag: str) -> bool:
    """Whether an experiment's tag holds one of these views, and not one that a user saved."""
    return bool(re.fullmatch(rf"{re.escape(PREFIX)}(overview|seeds|curves|pictures|live|nodes)(-\d+)?", tag))


def _column(kind: str, name: str) -> str:
    return f"{kind}.`{name}`"


def _charts(title: str, charts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One section, which stays first. The UI adds its own chart of every other metric below it."""
    common = {
        "metricSectionId": "prepared",
        "isGenerated": False,
        "deleted": False,
        "runsCountToCompare": 100,
    }
    section = {"uuid": "prepared", "name": title, "display": True, "isReordered": True, "columns": 2}
    return {
        "compareRunCharts": [
            {"uuid": f"chart{n}", **common, **c} for n, c in enumerate(charts[:MOST_CHARTS])
        ],
        "compareRunSections": [section],
        "isAccordionReordered": True,
        "runsHiddenMode": "SHOW_ALL",
    }


def _grouped(tag: str) -> dict[str, Any]:
    return {"groupBy": {"aggregateFunction": "average", "groupByKeys": [{"mode": "tag", "groupByData": tag}]}}


def _where(state: dict[str, Any], tag: str, value: object) -> dict[str, Any]:
    """Filters hold only the harness's own hashes and numbers, never a user's text."""
    clauses = [state.get("searchFilter"), f"tags.`{tag}` = '{value}'"]
    return state | {"searchFilter": " and ".join(filter(None, clauses))}


def views(results: Results) -> list[View]:
    """Each ranking has its own. Those of the whole sweep are in no order of merit."""
    [sweep] = results.sweeps
    several = has_several_rankings(results)
    current = _where({}, "harness.plan", sweep.record.plan)
    rankings = [ContestData(results, contest) for contest in results.contests[:MOST_RANKINGS]]
    found = []
    for place, data in enumerate(rankings, 1):
        runs = _where(current, *marker(data.contest)) if several else current
        suffix = f"-{place}" if place > 1 else ""
        found += [replace(v, key=v.key + suffix, title=data.contest.title) for v in _of_ranking(data, runs)]
    trials = _where(current, "harness.level", "trial")
    if several and rankings and not sweep.record.complete:
        found.append(View("live", "Curves, newest first", trials | _curves(rankings[0])))
    bars = [{"type": "BAR", "metricKey": name} for name in ("runtime_s", "peak_memory_mb")]
    by_node = trials | _grouped("harness.node") | _charts("Mean by node", bars)
    return [*found, View("nodes", "Run time by node", by_node)]


def _of_ranking(data: ContestData, runs: dict[str, Any]) -> Iterator[View]:
    def ordered(metric: str) -> dict[str, Any]:
        return {"orderByKey": _column("metrics", metric), "orderByAsc": data.lower_is_better}

    goal = data.objective
    configurations, trials = (_where(runs, "harness.level", level) for level in ("configuration", "trial"))
    bars = [{"type": "BAR", "metricKey": name} for name in data.contest.objectives]
    if data.contest.entries[0].pooled:  # a setting has no run of its own, so it is a group of them
        settings = {"orderByKey": _column("tags", SETTING), "orderByAsc": True} | _grouped(SETTING)
        yield View(
            "overview", "Which setting won", configurations | settings | _charts("The pool's mean", bars)
        )
        return
    charts = _charts("The objective", [*bars, *_scatters(data)])
    yield View("overview", "Which setting won", configurations | ordered(f"{goal}.mean") | charts)
    # The UI won't nest runs in a sorted table, but it keeps groups in the order of their first run.
    by_label = _grouped("harness.label")
    yield View("seeds", "The ranking, with seeds", runs | ordered(f"{goal}.mean") | by_label | _table(data))
    if data.curve_names():
        yield View("curves", "Curves over seeds", trials | ordered(goal) | by_label | _curves(data))
    records = [trial.record for _, trial in data.all_trials]
    if pictures := list(dict.fromkeys(name for trial in records for name in trial.pictures)):
        seed = min(trial.seed for trial in records)
        first = _where(trials, "harness.seed", seed)
        yield View("pictures", "Pictures side by side", first | ordered(goal) | _pictures(pictures, seed))


def _table(data: ContestData) -> dict[str, Any]:
    metrics = [*data.results.metrics.headline, f"{data.objective}.std"]
    columns = [_column("metrics", name) for name in metrics]
    for name in data.varied:
        columns.append(
            _column("metrics", f"param.{name}") if data.is_numeric(name) else _column("params", name)
        )
    columns += [_column("tags", VERDICT), _column("tags", "harness.outcome")]
    title = _column("attributes", "Run Name")
    return {"selectedColumns": columns, "columnOrder": [title, *columns], "columnWidths": {title: 340}}


def _scatters(data: ContestData) -> Iterator[dict[str, Any]]:
    def against(kind: str, key: str, name: str) -> dict[str, Any]:
        axes = {"xaxis": {"type": kind, "key": key}, "yaxis": {"type": "METRIC", "key": data.objective}}
        return {"type": "SCATTER", "displayName": f"{data.objective} against {name}", **axes}

    for name in data.varied:
        yield (
            against("METRIC", f"param.{name}", name)
            if data.is_numeric(name)
            else against("PARAM", name, name)
        )
    yield against("METRIC", "runtime_s", "run time")


def _curves(data: ContestData) -> dict[str, Any]:
    def line(name: str) -> dict[str, Any]:
        finals = [t.record.metrics[name] for _, t in data.all_trials if name in t.record.metrics]
        logarithmic = spans_decades(finals) or ("loss" in name and min(finals, default=0) > 0)
        scale = "log" if logarithmic else "linear"
        return {
            "type": "LINE",
            "metricKey": name,
            "scaleType": scale,
            "xAxisKey": "step",
            "lineSmoothness": 0,
        }

    return _charts("Curves", list(map(line, data.curve_names() or [data.objective])))


def _pictures(names: list[str], seed: int) -> dict[str, Any]:
    grid = {"type": "IMAGE", "imageKeys": names, "step": 0, "showRunParams": False}
    charts = _charts(f"Seed {seed}", [grid])
    charts["compareRunSections"][0] |= {"columns": 1, "cardHeight": 900}
    return charts | {"runsHiddenMode": "FIRST_10_RUNS"}
