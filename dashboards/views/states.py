"""A view as the MLflow UI saves it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.records import now_ms

LOADED = 100  # runs, by the UI
MOST_CHARTS = 8
SAVED = "mlflow.sharedViewState."
PLACE = "harness.view."  # on a run, its place in a view; on the experiment, the view's runs
KINDS = "overview|front|seeds|curves|pictures|failures|live|nodes|nights|trends"

State = dict[str, Any]


@dataclass(frozen=True)
class View:
    key: str
    purpose: str
    runs: Sequence[str]  # their ids, in order
    state: State = field(default_factory=dict)
    title: str = ""  # of its ranking, where the sweep has several

    def link(self, start: str, experiment: str) -> str:
        mode = "CHART" if self.state.get("compareRunCharts") else "TABLE"
        query = f"viewStateShareKey={self.key}&workflowType=machine_learning&compareRunsMode={mode}"
        return f"{start}#/experiments/{experiment}/runs?{query}"

    def saved(self) -> dict[str, Any]:
        """Its filter holds only the harness's own words, never a user's text."""
        place = column("tags", PLACE + self.key)
        chosen = {"searchFilter": f"{place} LIKE '0%'", "orderByKey": place, "orderByAsc": True}
        name = ": ".join(filter(None, [self.title[:150], self.purpose]))
        return {"name": name, "createdAt": now_ms(), "state": json.dumps(chosen | self.state)}


def is_prepared(tag: str) -> bool:
    """Whether an experiment's tag holds one of these views, and not one that a user saved."""
    return bool(re.fullmatch(rf"{re.escape(SAVED)}({KINDS})(-\d+)?", tag))


def counted(purpose: str, shown: int, total: int, which: str = "best") -> str:
    return purpose if shown >= total else f"{purpose} ({which} {shown} of {total})"


def legal(name: str) -> str:
    """As a part of a metric's name."""
    return re.sub(r"[^\w. -]|^\.|\.(?=\.)", "_", name)[:100].strip() or "_"


def column(kind: str, name: str) -> str:
    return f"{kind}.`{name}`"


def table(columns: Sequence[str], widths: dict[str, int]) -> State:
    name = column("attributes", "Run Name")
    return {
        "selectedColumns": columns,
        "columnOrder": [name, *columns],
        "columnWidths": {name: 380, **widths},
    }


def charts(title: str, cards: Sequence[State], columns: int = 2, height: int = 420) -> State:
    """One section, which stays first. The UI adds its own chart of every other metric below it."""
    common = {"metricSectionId": "prepared", "isGenerated": False, "deleted": False}
    section = {"uuid": "prepared", "name": title, "display": True, "isReordered": True}
    return {
        "compareRunCharts": [
            {"uuid": f"chart{place}", "runsCountToCompare": LOADED, **common, **card}
            for place, card in enumerate(cards[:MOST_CHARTS])
        ],
        "compareRunSections": [section | {"columns": columns, "cardHeight": height}],
        "isAccordionReordered": True,
        "runsHiddenMode": "SHOW_ALL",
    }


def bars(metric: str) -> State:
    return {"type": "BAR", "metricKey": metric}


def scatter(x: str, y: str, kind: str = "METRIC") -> State:
    return {"type": "SCATTER", "xaxis": {"type": kind, "key": x}, "yaxis": {"type": "METRIC", "key": y}}


def lines(metrics: Sequence[str], logarithmic: bool = False) -> State:
    keys = {"metricKey": metrics[0], "selectedMetricKeys": metrics}
    scale = "log" if logarithmic else "linear"
    return {"type": "LINE", **keys, "scaleType": scale, "xAxisKey": "step", "lineSmoothness": 0}
