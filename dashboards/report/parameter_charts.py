"""How the objective depends on the choices, under one condition."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, NullFormatter

from dashboards.data import ContestData, spans_decades
from dashboards.report.plotting import (
    COLOURS,
    DASHES,
    MARKERS,
    Chart,
    legend,
    log_if_wide,
    new_axes,
    parameter_axis,
    short,
)
from harness.results.entries import Entry
from harness.results.ranking import costs
from harness.results.tables import number
from harness.results.values import ABSENT, Level, differing, level_of, levels_of

MOST_LEVELS = 12  # more, and a parameter is treated as continuous
MOST_CHARTS = 6
UNFINISHED = {
    "pruned": ("|", "#777"),
    "diverged": ("x", "#D55E00"),
    "failed": ("X", "#000"),
    "interrupted": (".", "#777"),
    "running": (".", "#56B4E9"),
}


def _best_by(entries: Sequence[Entry], names: Sequence[str]) -> dict[tuple[Level, ...], Entry]:
    return {levels_of(entry.record.params, names): entry for entry in reversed(entries)}


def _having(entries: Sequence[Entry], *names: str) -> list[Entry]:
    return [entry for entry in entries if all(name in entry.record.params for name in names)]


def _left_out(data: ContestData, entries: Sequence[Entry], *shown: str | None) -> str:
    differ = differing(entry.record.params for entry in entries)
    return ", ".join(name for name in data.varied if name in differ and name not in shown)


def effects(data: ContestData) -> Iterator[Chart]:
    """The objective against each choice, with a line for each value of the coarsest other one."""
    for name, levels in islice(data.varied.items(), MOST_CHARTS):
        entries = _having(data.contest.finished, name)
        if entries and (data.is_numeric(name) or len(levels) <= 2 * MOST_LEVELS):
            yield _effect(data, name, entries)


def _effect(data: ContestData, name: str, entries: list[Entry]) -> Chart:
    few_levels = len(data.varied[name]) <= MOST_LEVELS
    split = _coarsest_other(data, name, entries)
    series = defaultdict(list)
    for entry in entries:
        series[level_of(entry.record.params, split) if split else ABSENT].append(entry)
    figure, axes = new_axes(name, data.heading())
    places = parameter_axis(axes, data.varied[name])

    def place(entry: Entry) -> float:
        return places[level_of(entry.record.params, name)]

    for style, (level, label) in enumerate(data.varied[split].items() if split else [(ABSENT, "")]):
        drawn = series[level]
        look: dict[str, Any] = {"color": COLOURS[style], "marker": MARKERS[style]}
        look["label"] = short(f"{split} = {label}", 30) if split and drawn else None
        if few_levels:
            drawn = sorted(_best_by(drawn, [name]).values(), key=place)
            look["linestyle"] = DASHES[style] if data.is_numeric(name) else ""
        else:
            look |= {"linestyle": "", "markersize": 4, "alpha": 0.7, "rasterized": True}
        axes.plot(list(map(place, drawn)), list(map(data.mean, drawn)), **look)
    log_if_wide(axes, "y", (value for line in axes.lines for value in np.ravel(line.get_ydata())))
    lost = [entry for entry in _having(data.contest.entries, name) if not entry.finished]
    _mark_unfinished(axes, [(entry.record.outcome, place(entry)) for entry in lost])
    legend(figure, axes)
    caption = f"{data.objective} against {name}."
    if lost:
        caption += f" The marks above it are the {len(lost)} configurations that didn't finish."
    if few_levels and (hidden := _left_out(data, entries, name, split)):
        caption += f" Each point is the best over {hidden}."
    return Chart(f"against-{name}", caption, figure)


def _mark_unfinished(axes: Axes, lost: Sequence[tuple[str, float]]) -> None:
    """A strip above the axes for each outcome, since they have a value of the parameter but no score."""
    outcomes = [outcome for outcome in UNFINISHED if any(found == outcome for found, _ in lost)]
    for strip, outcome in enumerate(outcomes):
        xs = [x for found, x in lost if found == outcome]
        marker, colour = UNFINISHED[outcome]
        heights, label = [1.03 + 0.05 * strip] * len(xs), f"{len(xs)} {outcome}"
        look: dict[str, Any] = {"color": colour, "clip_on": False, "scaley": False, "rasterized": True}
        axes.plot(xs, heights, marker, transform=axes.get_xaxis_transform(), label=label, **look)


def _coarsest_other(data: ContestData, name: str, entries: list[Entry]) -> str | None:
    """A choice with few values, which all of these configurations have."""
    few = [other for other, levels in data.varied.items() if other != name and len(levels) <= len(COLOURS)]
    shared = [other for other in few if len(_having(entries, other)) == len(entries)]
    return min(shared, key=data.is_numeric, default=None)


def heat_maps(data: ContestData) -> Iterator[Chart]:
    coarse = [name for name, levels in data.varied.items() if len(levels) <= MOST_LEVELS]
    pairs = (pair for pair in combinations(coarse, 2) if _vary_together(data, *pair))
    for down, across in islice(pairs, MOST_CHARTS):
        yield _heat_map(data, down, across)


def _vary_together(data: ContestData, one: str, other: str) -> bool:
    """They don't if one belongs to a single value of the other, as a method's own parameter does.

    And a map that is mostly empty shows nothing.
    """
    entries = _having(data.contest.entries, one, other)
    both_differ = {one, other} <= set(differing(entry.record.params for entry in entries))
    filled = len(_best_by([entry for entry in entries if entry.finished], [one, other]))
    cells = len(_best_by(entries, [one])) * len(_best_by(entries, [other]))
    return both_differ and filled >= max(3, cells / 3)


def _heat_map(data: ContestData, down: str, across: str) -> Chart:
    entries = _having(data.contest.entries, down, across)
    rows, columns = data.results.levels(down, entries), data.results.levels(across, entries)
    best = _best_by(entries, [down, across])
    cells = [[best.get((row, column)) for column in columns] for row in rows]
    values = np.array([[data.mean(e) if e and e.finished else np.nan for e in row] for row in cells])
    scale = LogNorm() if spans_decades(values.flat) else Normalize()
    figure, axes = new_axes(across, down, grid=False)
    image = axes.imshow(values, "viridis_r" if data.lower_is_better else "viridis", scale, aspect="auto")
    bar = figure.colorbar(image, label=short(data.heading()))
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    size = 10 if len(columns) < 7 else 7
    for (y, x), value in np.ndenumerate(values):
        if entry := cells[y][x]:
            dark = not np.isnan(value) and (scale(value) > 0.5) == data.lower_is_better
            written = entry.record.outcome if np.isnan(value) else number(value)
            axes.text(x, y, written, ha="center", va="center", color="w" if dark else "k", size=size)
    labels = [short(label, 16) for label in columns.values()]
    axes.set_xticks(range(len(columns)), labels, rotation=30 if sum(map(len, labels)) > 36 else 0)
    axes.set_yticks(range(len(rows)), [short(label, 20) for label in rows.values()])
    caption = f"{down} × {across}; yellow is best."
    if hidden := _left_out(data, entries, down, across):
        caption += f" Each cell is the best over {hidden}."
    return Chart(f"heat-{down}-{across}", caption, figure)


def importance(data: ContestData) -> Iterator[Chart]:
    """Permutation importance (Breiman, 2001) in a forest fitted to ranks, which outliers can't skew."""
    records = [entry.record for entry in data.contest.entries]
    records = [record for record in records if record.outcome in ("finished", "pruned", "diverged")]
    if len(data.varied) < 2 or len(records) < 8 or not any(record.cell for record in records):
        return
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.inspection import permutation_importance

    goal = {data.objective: data.contest.objectives[data.objective]}
    finished = sorted((r for r in records if r.outcome == "finished"), key=lambda r: costs(r, goal))
    records = finished + [record for record in records if record.outcome != "finished"]
    records = records[:: 1 + len(records) // 1000]
    columns = []
    for name, levels in data.varied.items():
        places = {level: place for place, level in enumerate(levels)}
        columns.append([places.get(level_of(record.params, name), -1) for record in records])
    points, ranks = np.array(columns).T, np.arange(len(records))
    forest = RandomForestRegressor(50, min_samples_leaf=2, random_state=0).fit(points, ranks)
    scores = permutation_importance(forest, points, ranks, random_state=0).importances_mean.clip(0)
    by_size = np.argsort(scores)
    labels = [short(list(data.varied)[place], 24) for place in by_size]
    figure, axes = new_axes(f"share of the effect on {data.objective}", "")
    axes.barh(labels, scores[by_size] / (scores.sum() or 1), color=COLOURS[0])
    yield Chart("importance", "Which parameters matter: permutation importance in a random forest.", figure)
