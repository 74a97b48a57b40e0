"""How the objective depends on the parameters."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, NullFormatter

from dashboards.data import SweepData, spans_decades
from dashboards.report.plotting import COLOURS, DASHES, MARKERS, Chart, legend, log_if_wide, new_axes, short
from dashboards.tables.layout import levels_of, order
from harness.records import ConfigurationRecord
from harness.results.intervals import Estimate
from harness.results.ranking import costs, pareto_front
from harness.results.tables import number

MOST_LEVELS = 12  # more, and a parameter is treated as continuous
MOST_CHARTS = 6


def _mean(data: SweepData, record: ConfigurationRecord, metric: str | None = None) -> float:
    return data.standings.shown(record, metric or data.objective).get("mean", math.nan)


def _best_by(records: Sequence[ConfigurationRecord], names: Sequence[str]) -> dict[Any, ConfigurationRecord]:
    return {tuple(order(r.params.get(name)) for name in names): r for r in reversed(records)}


def _varied(data: SweepData) -> dict[str, dict[Any, str]]:
    levels = {name: levels_of(data.standings, name) for name in data.standings.varying()}
    return {name: labels for name, labels in levels.items() if len(labels) > 1}


def leaders(data: SweepData) -> Iterator[Chart]:
    if top := data.finished[:12]:
        figure, axes = new_axes(data.standings.heading(data.objective), "", 1.1 + 0.27 * len(top))
        figure.set_figwidth(11.2)
        scores = [list(data.by_seed(r, data.objective).values()) or [_mean(data, r)] for r in top]
        logarithmic = log_if_wide(axes, "x", (value for values in scores for value in values))
        floor = min(map(min, scores)) / 2 if logarithmic else -math.inf  # an interval can reach below zero
        for place, values in enumerate(scores):
            estimate = Estimate.of(values)
            axes.plot(values, [place] * len(values), "|", color="#555", markersize=9)
            ends = np.clip(estimate.interval(), floor, None)
            axes.plot(ends, [place, place], color=COLOURS[0], linewidth=3, alpha=0.45)
            axes.plot(estimate.mean, place, "o", color=COLOURS[0])
        if logarithmic:
            axes.set_xlim(left=floor)
        axes.set_yticks(range(len(top)), [short(record.label) for record in top])
        axes.set_ylim(len(top) - 0.5, -0.5)
        yield Chart("ranking", "The leaders: mean (dot), 95% interval (bar) and each seed (tick).", figure)


def effects(data: SweepData) -> Iterator[Chart]:
    """The objective against each parameter, with a line for each value of the coarsest other one."""
    varied = _varied(data)
    for name in islice(varied if data.finished else (), MOST_CHARTS):
        numeric, levels = data.is_numeric(name), varied[name]
        if not numeric and len(levels) > 2 * MOST_LEVELS:
            continue
        others = [other for other in varied if other != name and len(varied[other]) <= len(COLOURS)]
        split = min(others, key=data.is_numeric, default=None)
        figure, axes = new_axes(name, data.standings.heading(data.objective))
        places = {level: level[1] if numeric else place for place, level in enumerate(levels)}
        series = defaultdict(list)
        for record in data.finished:
            series[order(record.params.get(split or ""))].append(record)
        for style, level in enumerate(varied[split] if split else series):
            records = series.get(level, [])
            look: dict[str, Any] = {"color": COLOURS[style], "marker": MARKERS[style]}
            look["label"] = short(f"{split} = {varied[split][level]}", 30) if split else None
            if len(levels) <= MOST_LEVELS:
                records = sorted(
                    _best_by(records, [name]).values(), key=lambda r: places[order(r.params.get(name))]
                )
                look["linestyle"] = DASHES[style] if numeric else ""
            else:
                look |= {"linestyle": "", "markersize": 4, "alpha": 0.7, "rasterized": True}
            axes.plot(
                [places[order(r.params.get(name))] for r in records],
                [_mean(data, r) for r in records],
                **look,
            )
        if numeric:
            log_if_wide(axes, "x", places.values())
        if len(levels) <= 6 or not numeric:
            labels = [short(label, 20) for label in levels.values()]
            tilted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 45 else {}
            axes.set_xticks(list(places.values()), labels, **tilted)
            axes.margins(x=0.08 if numeric else 0.6 / len(levels))
        log_if_wide(axes, "y", (value for line in axes.lines for value in np.ravel(line.get_ydata())))
        legend(figure, axes)
        hidden = [other for other in varied if other not in (name, split)]
        caption = (
            f" Each point is the best over {', '.join(hidden)}."
            if hidden and len(levels) <= MOST_LEVELS
            else ""
        )
        yield Chart(f"against-{name}", f"{data.objective} against {name}.{caption}", figure)


def heat_maps(data: SweepData) -> Iterator[Chart]:
    varied = _varied(data)
    coarse = [name for name in varied if len(varied[name]) <= MOST_LEVELS]
    for down, across in islice(combinations(coarse if data.finished else (), 2), MOST_CHARTS):
        rows, columns = varied[down], varied[across]
        best = _best_by(data.standings.records, [down, across])
        cells = [[best.get((row, column)) for column in columns] for row in rows]
        values = np.array(
            [[_mean(data, r) if r and r.outcome == "finished" else np.nan for r in row] for row in cells]
        )
        scale = LogNorm() if spans_decades(values.flat) else Normalize()
        figure, axes = new_axes(across, down, grid=False)
        lower = data.standings.sweep.objectives[data.objective] == "min"
        image = axes.imshow(values, "viridis_r" if lower else "viridis", scale, aspect="auto")
        bar = figure.colorbar(image, label=short(data.standings.heading(data.objective)))
        bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
        for (y, x), value in np.ndenumerate(values):
            if record := cells[y][x]:
                dark = not np.isnan(value) and (scale(value) > 0.5) == lower
                written = record.outcome if np.isnan(value) else number(value)
                size = 9 if len(columns) < 7 else 6
                axes.text(x, y, written, ha="center", va="center", color="w" if dark else "k", size=size)
        labels = [short(label, 16) for label in columns.values()]
        axes.set_xticks(range(len(columns)), labels, rotation=30 * (sum(map(len, labels)) > 36))
        axes.set_yticks(range(len(rows)), [short(label, 20) for label in rows.values()])
        hidden = [name for name in varied if name not in (down, across)]
        caption = (
            f"{down} × {across}; yellow is best."
            + f" Each cell is the best over {', '.join(hidden)}." * bool(hidden)
        )
        yield Chart(f"heat-{down}-{across}", caption, figure)


def importance(data: SweepData) -> Iterator[Chart]:
    """Permutation importance (Breiman, 2001) in a forest fitted to ranks, which outliers can't skew."""
    varied, records = _varied(data), data.standings.records
    records = [record for record in records if record.outcome in ("finished", "pruned", "diverged")]
    if len(varied) < 2 or len(records) < 8 or not any(record.cell for record in records):
        return
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.inspection import permutation_importance

    goal = {data.objective: data.standings.sweep.objectives[data.objective]}
    records = sorted(
        records, key=lambda r: (r.outcome != "finished", costs(r, goal) if r.outcome == "finished" else ())
    )
    records = records[:: 1 + len(records) // 1000]
    places = {name: {level: place for place, level in enumerate(levels)} for name, levels in varied.items()}
    points = np.array([[places[name][order(r.params.get(name))] for name in varied] for r in records])
    ranks = np.arange(len(records))
    forest = RandomForestRegressor(50, min_samples_leaf=2, random_state=0).fit(points, ranks)
    scores = permutation_importance(forest, points, ranks, random_state=0).importances_mean.clip(0)
    figure, axes = new_axes(f"share of the effect on {data.objective}", "")
    by_size = np.argsort(scores)
    axes.barh(
        [short(list(varied)[i], 24) for i in by_size], scores[by_size] / (scores.sum() or 1), color=COLOURS[0]
    )
    yield Chart("importance", "Which parameters matter: permutation importance in a random forest.", figure)


def fronts(data: SweepData) -> Iterator[Chart]:
    """For the first two objectives or, in a search with one, for that and the run time."""
    goals = dict(islice(data.standings.sweep.objectives.items(), 2))
    if any(record.cell for record in data.finished):
        goals = goals if len(goals) > 1 else {**goals, "runtime_s": "min"}
    if len(goals) == 2 and data.finished:
        y, x = goals
        figure, axes = new_axes(data.standings.heading(x), data.standings.heading(y))
        front = pareto_front(data.finished, goals)
        points = {record.key: (_mean(data, record, x), _mean(data, record, y)) for record in data.finished}
        xs, ys = zip(*points.values(), strict=True)
        axes.plot(xs, ys, "o", color="#aaa", markersize=4, label="configurations", rasterized=True)
        axes.plot(
            *zip(*sorted(points[key] for key in front), strict=True),
            "o-",
            color=COLOURS[1],
            label="Pareto front",
        )
        log_if_wide(axes, "x", xs)
        log_if_wide(axes, "y", ys)
        legend(figure, axes)
        yield Chart("pareto", f"The Pareto front of {y} and {x}.", figure)
