"""A suite's history: each metric over the nights, with its baseline and its change points."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean, median
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from dashboards.report.plotting import COLOURS, Chart, legend, new_axes, short
from harness.nightly import summaries
from harness.nightly.costs import SMALLEST
from harness.nightly.history import History
from harness.nightly.quality import RELATIVE_TOLERANCE
from harness.records import NightRecord
from harness.task.definition import Metric, declaration

MOST_CHARTS = 60


def change_points(values: Sequence[float], smallest: float) -> list[int]:
    """Where a new level begins, by binary segmentation: steps above `smallest` and five times their noise."""
    series = np.asarray(values)
    # From the lower quartile of the night-to-night differences, which the steps themselves don't reach.
    noise = float(np.quantile(np.abs(np.diff(series)), 0.25)) / 0.451 if len(series) > 3 else 0.0

    def split(start: int, end: int) -> list[int]:
        if end - start < 2:
            return []
        before = np.arange(1, end - start)
        sums = np.cumsum(series[start:end])
        steps = np.abs(sums[:-1] / before - (sums[-1] - sums[:-1]) / before[::-1])
        scores = (steps > smallest) * steps / np.sqrt(1 / before + 1 / before[::-1])
        best = int(scores.argmax())
        if scores[best] <= 5 * noise:
            return []
        return [*split(start, start + best + 1), start + best + 1, *split(start + best + 1, end)]

    return split(0, len(series))


def _value(night: NightRecord, key: str, name: str, metric: Metric, hardware: str) -> float:
    case = night.cases.get(key, {})
    if metric.measures == "quality":
        runs = case.get("seeds", {}).values()
        values = [
            run["metrics"].get(name, math.nan) if run["outcome"] == "finished" else math.nan for run in runs
        ]
        return fmean(values) if values else math.nan
    for finding in night.findings:  # as judged, at the baseline's machine speed
        if (finding["case"], finding["metric"]) == (case.get("label"), name) and not night.accepted:
            return float(finding["after"]) if night.hardware == hardware else math.nan
    values = [sample["costs"].get(name, math.nan) for sample in case.get("samples", [])]
    return median(values) if values and night.hardware == hardware else math.nan


def _day(night: NightRecord, form: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(form, time.localtime(night.started_ms / 1000))


def _series(nights: Sequence[NightRecord]) -> Iterator[tuple[str, str, str, Metric]]:
    for key, case in nights[-1].cases.items():
        declared = {name: Metric(**fields) for name, fields in case["metrics"].items()}
        for name in dict.fromkeys(name for run in case["seeds"].values() for name in run["metrics"]):
            if metric := declaration(name, declared):
                yield key, case["label"], name, metric


def _trend(nights: Sequence[NightRecord], key: str, label: str, name: str, metric: Metric) -> Chart:
    values = np.array([_value(night, key, name, metric, nights[-1].hardware) for night in nights])
    places = np.arange(1, len(nights) + 1)
    figure, axes = new_axes("night", f"{name} ({metric.unit})" if metric.unit else name, 2.9)
    axes.set_title(short(label), fontsize=10, loc="left")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.plot(places, values, "o-", color=COLOURS[0], markersize=3.5, label="measured")
    accepted = np.maximum.accumulate([place if night.accepted else -1 for place, night in enumerate(nights)])
    baseline = np.where(accepted >= 0, values[accepted], np.nan)
    axes.step(places, baseline, "--", where="post", color="#555", label="baseline")
    failing = [
        any((f["case"], f["metric"], f["verdict"]) == (label, name, "regressed") for f in n.findings)
        for n in nights
    ]
    if any(failing):
        axes.plot(places[failing], values[failing], "X", color=COLOURS[1], markersize=8, label="regressed")
    known, steps = np.isfinite(values), []
    if known.any():
        level = abs(float(np.median(values[known])))
        smallest = max(
            metric.tolerance or 0, level * (RELATIVE_TOLERANCE if metric.measures == "quality" else SMALLEST)
        )
        steps = [int(places[known][point]) for point in change_points(values[known].tolist(), smallest)]
        low, high = axes.get_ylim()  # noise within the tolerance shouldn't fill the chart
        room = max(0, 2 * smallest - (high - low) / 2)
        axes.set_ylim(low - room, high + room)
    for number, step in enumerate(steps):
        axes.axvline(step - 0.5, color=COLOURS[3], linestyle=":", label=None if number else "change point")
    legend(figure, axes)
    changes = "; ".join(f"night {step} ({nights[step - 1].commit[:8]})" for step in steps[-5:])
    return Chart(
        f"trend-{label}-{name}", f"{name} of {label}." + f" Changed at {changes}." * bool(steps), figure
    )


def nights_context(suite: str, history: History, server: str) -> dict[str, Any]:
    nights = list(history.nights.values())
    findings = summaries.findings_of(nights[-1])
    notable = {(finding.case, finding.metric) for finding in findings if finding.verdict != "pass"}
    series = sorted(_series(nights), key=lambda entry: entry[1:3] not in notable)
    return {
        "headline": summaries.headline(suite, nights[-1]),
        "failing": nights[-1].verdict not in ("pass", "improved"),
        "findings": [summaries.HEADINGS, *summaries.rows(findings)],
        "charts": {"trends": [_trend(nights, *entry) for entry in islice(series, MOST_CHARTS)]},
        "omitted": max(0, len(series) - MOST_CHARTS),
        "nights": [
            {
                "number": number,
                "day": _day(night),
                "record": night,
                "link": f"{server}/#/experiments/{history.experiment}/runs/{run}",
            }
            for number, (run, night) in enumerate(history.nights.items(), 1)
        ][::-1],
    }
