"""A suite's history: each metric over the nights, with its baseline and its change points."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from dashboards.nights import CHANGED, Trend, commits, trends
from dashboards.report.origins import link_to
from dashboards.report.plotting import COLOURS, Chart, legend, new_axes, short
from harness.nightly import summaries
from harness.nightly.costs import SMALLEST
from harness.nightly.history import History
from harness.nightly.quality import RELATIVE_TOLERANCE
from harness.records import NightRecord
from harness.results.cells import Table, TableCell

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


def _smallest(trend: Trend) -> float:
    """The change that is too small to matter."""
    known = [value for value in trend.values if np.isfinite(value)]
    level = abs(float(np.median(known or [0])))
    relative = RELATIVE_TOLERANCE if trend.metric.measures == "quality" else SMALLEST
    return max(trend.metric.tolerance or 0, level * relative)


def changes(trend: Trend, nights: Sequence[NightRecord]) -> list[int]:
    """The nights that first found a change, and those on which a changed metric took a further step."""
    known = [place for place, value in enumerate(trend.values) if np.isfinite(value)]
    steps = [known[point] for point in change_points([trend.values[p] for p in known], _smallest(trend))]
    return sorted({*trend.onsets(nights), *(place for place in steps if trend.verdict(place) in CHANGED)})


def _range(trend: Trend, nights: Sequence[NightRecord], place: int) -> str:
    return commits(nights, place, trend.last_sound(nights, place))


def _chart(trend: Trend, nights: Sequence[NightRecord]) -> Chart:
    values, numbers = np.array(trend.values), np.arange(1, len(nights) + 1)
    unit = f" ({trend.metric.unit})" if trend.metric.unit else ""
    figure, axes = new_axes("night", trend.name + unit, 3.1)
    axes.set_title(short(trend.label), fontsize=10, loc="left")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.plot(numbers, values, "o-", color=COLOURS[0], markersize=3.5, label="measured")
    accepted = np.maximum.accumulate([place if night.accepted else -1 for place, night in enumerate(nights)])
    baseline = np.where(accepted >= 0, values[accepted], np.nan)
    axes.step(numbers, baseline, "--", where="post", color="#555", label="baseline")
    failing = [trend.verdict(place) == "regressed" for place in range(len(nights))]
    if any(failing):
        axes.plot(numbers[failing], values[failing], "X", color=COLOURS[1], markersize=8, label="regressed")
    low, high = axes.get_ylim()  # noise within the tolerance shouldn't fill the chart
    room = max(0, 2 * _smallest(trend) - (high - low) / 2)
    axes.set_ylim(low - room, high + room)
    broken = [p for p, night in enumerate(nights) if night.verdict == "broken" and np.isnan(values[p])]
    for count, place in enumerate(broken):
        axes.axvspan(place + 0.5, place + 1.5, color="#ddd", label=None if count else "broken")
    steps = changes(trend, nights)
    for count, place in enumerate(steps):
        axes.axvline(place + 0.5, color=COLOURS[3], linestyle=":", label=None if count else "change")
    legend(figure, axes)
    caption = f"{trend.name} of {trend.label}."
    if steps:
        listed = "; ".join(f"night {place + 1} ({_range(trend, nights, place)})" for place in steps[-5:])
        caption += f" Changed at {listed}."
    return Chart(f"trend-{trend.label}-{trend.name}", caption, figure)


def _changes_table(series: Sequence[Trend], nights: Sequence[NightRecord]) -> Table:
    """The latest first, each as its own night found it."""
    found = [(place, trend) for trend in series for place in changes(trend, nights)]
    rows = []
    for place, trend in sorted(found, key=lambda change: -change[0]):
        findings = filter(None, [trend.findings[place]])
        rows += [
            [str(place + 1), _range(trend, nights, place), *row] for row in summaries.rows(list(findings))
        ]
    return Table.from_rows(["night", "commits", *summaries.HEADINGS], rows)


def _nights_table(history: History) -> Table:
    nights, rows = list(history.nights.values()), []
    for place, (run_id, night) in enumerate(history.nights.items()):
        row: list[TableCell | str] = [
            TableCell(str(place + 1), link=link_to(history.experiment, run_id)),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(night.started_ms / 1000)),
            night.verdict + ", accepted as the baseline" * night.accepted,
            commits(nights, place),
            night.hardware,
        ]
        rows.append(row)
    return Table.from_rows(["night", "started", "verdict", "commits", "hardware"], rows[::-1])


def nights_context(suite: str, history: History) -> dict[str, Any]:
    nights = list(history.nights.values())
    series = trends(nights)
    return {
        "headline": summaries.headline(suite, nights[-1]),
        "failing": nights[-1].verdict not in ("pass", "improved"),
        "findings": Table.from_rows(summaries.HEADINGS, summaries.rows(summaries.findings_of(nights[-1]))),
        "changes": _changes_table(series, nights),
        "charts": {"trends": [_chart(trend, nights) for trend in series[:MOST_CHARTS]]},
        "omitted": max(0, len(series) - MOST_CHARTS),
        "nights": _nights_table(history),
    }
