"""Saved views for the MLflow UI, each of which answers one question about a sweep."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dashboards.data import SweepData, spans_decades
from harness.records import now_ms

PREFIX = "mlflow.sharedViewState."
MOST_CHARTS = 8


@dataclass(frozen=True)
class View:
    key: str
    purpose: str
    state: dict[str, Any]

    def link(self, server: str, experiment: str) -> str:
        mode = "&compareRunsMode=CHART" if self.state.get("compareRunCharts") else ""
        query = f"viewStateShareKey={self.key}&workflowType=machine_learning{mode}"
        return f"{server}/#/experiments/{experiment}/runs?{query}"

    def tag(self) -> tuple[str, str]:
        saved = {"name": self.purpose, "createdAt": now_ms(), "state": json.dumps(self.state)}
        return PREFIX + self.key, json.dumps(saved)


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


def views(data: SweepData) -> list[View]:
    """Filters hold only the harness's own hashes and numbers, never a user's text."""
    standings, sweep, goal = data.standings, data.standings.sweep, data.objective
    current = f"tags.`harness.plan` = '{sweep.plan}'"
    lower = sweep.objectives[goal] == "min"
    ranked = {"orderByKey": _column("metrics", f"{goal}.mean"), "orderByAsc": lower, "searchFilter": current}
    configurations = ranked | {"searchFilter": f"{current} and tags.`harness.level` = 'configuration'"}
    trials = ranked | {"searchFilter": f"{current} and tags.`harness.level` = 'trial'"}
    trials["orderByKey"] = _column("metrics", goal)
    numeric = [name for name in standings.varying() if data.is_numeric(name)]
    columns = [_column("metrics", name) for name in [*standings.headline_metrics(), f"{goal}.std"]]
    columns += [_column("metrics", f"param.{name}") for name in numeric]
    columns += [_column("params", name) for name in standings.varying() if name not in numeric]
    columns += [_column("tags", "harness.outcome")]

    name = _column("attributes", "Run Name")
    table = {"selectedColumns": columns, "columnOrder": [name, *columns], "columnWidths": {name: 340}}

    def against(kind: str, key: str, name: str) -> dict[str, Any]:
        axes = {"xaxis": {"type": kind, "key": key}, "yaxis": {"type": "METRIC", "key": goal}}
        return {"type": "SCATTER", "displayName": f"{goal} against {name}", **axes}

    def line(name: str) -> dict[str, Any]:
        finals = [trial.metrics[name] for trial in data.trials.values() if name in trial.metrics]
        scale = (
            "log" if spans_decades(finals) or ("loss" in name and min(finals, default=0) > 0) else "linear"
        )
        return {
            "type": "LINE",
            "metricKey": name,
            "scaleType": scale,
            "xAxisKey": "step",
            "lineSmoothness": 0,
        }

    overview = [{"type": "BAR", "metricKey": name} for name in sweep.objectives]
    overview += [
        against("METRIC", f"param.{n}", n) if n in numeric else against("PARAM", n, n)
        for n in standings.varying()
    ]
    overview.append(against("METRIC", "runtime_s", "run time"))
    found = [
        View("overview", "Which setting won", configurations | _charts("The objective", overview)),
        # The UI won't nest runs in a sorted table, but it keeps groups in the order of their first run.
        View("seeds", "The ranking, with seeds", ranked | _grouped("harness.label") | table),
    ]
    if curves := data.curve_names():
        charts = _charts("Mean and range over seeds", list(map(line, curves)))
        found.append(View("curves", "Curves over seeds", trials | _grouped("harness.label") | charts))
    if pictures := list(dict.fromkeys(name for trial in data.trials.values() for name in trial.pictures)):
        seed = min(trial.seed for trial in data.trials.values())
        grids = [{"type": "IMAGE", "imageKeys": pictures, "step": 0, "showRunParams": False}]
        first = {"searchFilter": f"{trials['searchFilter']} and tags.`harness.seed` = '{seed}'"}
        charts = _charts(f"Seed {seed}", grids) | {"runsHiddenMode": "FIRST_10_RUNS"}
        charts["compareRunSections"][0] |= {"columns": 1, "cardHeight": 900}
        found.append(View("pictures", "Pictures side by side", trials | first | charts))
    bars = _charts("Mean by node", [{"type": "BAR", "metricKey": m} for m in ("runtime_s", "peak_memory_mb")])
    return [*found, View("nodes", "Run time by node", trials | _grouped("harness.node") | bars)]
