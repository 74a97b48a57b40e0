"""The leaders of a ranking, the Pareto front, and the settings across a condition."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from dashboards.data import ContestData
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
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.ranking import pareto_front
from harness.results.values import level_of, levels_of, varying

MOST_LEADERS = 10
MOST_LABELS = 12


def leaders(data: ContestData) -> Iterator[Chart]:
    top, scale = data.contest.finished[:MOST_LEADERS], data.scale()
    top = [entry for entry in top if math.isfinite(data.mean(entry))]
    if not top:
        return
    figure, axes = new_axes(data.heading(), "", 0.9 + 0.4 * len(top))
    seeds = [[v * scale for v in entry.scores(data.objective, False).by_seed.values()] for entry in top]
    drawn = [*map(data.mean, top), *(value for values in seeds for value in values)]
    logarithmic = log_if_wide(axes, "x", drawn)
    floor = min(drawn) / 2 if logarithmic else -math.inf  # an interval can reach below zero
    for place, (entry, values) in enumerate(zip(top, seeds, strict=True)):
        colour = "#888" if data.contest.verdict(entry) == "worse" else COLOURS[0]
        axes.plot(values, [place] * len(values), "|", color="#555", markersize=9)
        if interval := data.contest.interval(entry):
            ends = np.clip(np.array(interval) * scale, floor, None)
            axes.plot(ends, [place, place], color=colour, linewidth=3, alpha=0.45)
        axes.plot(data.mean(entry), place, "o", color=colour)
    if logarithmic:
        axes.set_xlim(left=floor)
    for place, entry in enumerate(top):  # above each row, where a narrow screen has room for it
        name = short(data.numbered(entry), 64)
        axes.text(0.01, place - 0.2, name, transform=axes.get_yaxis_transform(), size=10, in_layout=False)
    axes.set_yticks([])
    axes.set_ylim(len(top) - 0.6, -0.7)
    caption = "The leaders: mean (dot), 95% interval (bar) and each seed (tick)."
    if any(data.contest.verdict(entry) == "worse" for entry in top):
        caption += " Grey ones are ruled out, by paired tests, which can tell apart bars that overlap."
    yield Chart("ranking", caption, figure)


def fronts(data: ContestData) -> Iterator[Chart]:
    """For the first two objectives or, with one, for that and the time."""
    goals, finished = dict(islice(data.contest.objectives.items(), 2)), data.contest.finished
    if len(goals) == 1:
        goals.setdefault(data.time_metric, "min")
        finished = [entry for entry in finished if entry.setup == finished[0].setup]
    finished = [entry for entry in finished if all(math.isfinite(data.mean(entry, name)) for name in goals)]
    if len(goals) < 2 or len(finished) < 2:
        return
    y, x = goals
    figure, axes = new_axes(data.heading(x), data.heading(y), 4)
    points = {entry: (data.mean(entry, x), data.mean(entry, y)) for entry in finished}
    keys = pareto_front((entry.record for entry in finished), goals)
    front = sorted((entry for entry in finished if entry.record.key in keys), key=points.__getitem__)
    xs, ys = zip(*points.values(), strict=True)
    axes.plot(xs, ys, "o", color="#999", markersize=4, label="configurations", rasterized=True)
    axes.plot(
        *zip(*map(points.__getitem__, front), strict=True), "o-", color=COLOURS[1], label="Pareto front"
    )
    log_if_wide(axes, "x", xs)
    log_if_wide(axes, "y", ys)
    axes.margins(0.1)
    labelled = finished if len(finished) <= MOST_LABELS else front[:: 1 + (len(front) - 1) // MOST_LABELS]
    for entry in labelled:
        rank = str(data.contest.ranks[entry])
        axes.annotate(rank, points[entry], (4, 4), textcoords="offset points", size=10)
    legend(figure, axes)
    key = "; ".join(map(data.numbered, sorted(labelled, key=data.contest.ranks.__getitem__)))
    absent = len(data.contest.entries) - len(finished)
    caption = f"{y} against {x}, by rank: {key}." + f" {absent} more have no point here." * bool(absent)
    yield Chart("pareto", caption, figure)


def across_conditions(results: Results) -> Iterator[Chart]:
    """The objective against a condition, at each value of the others, with a line for each setting."""
    groups = results.reported or {contest: contest.entries for contest in results.contests}
    conditions = varying([entries[0].record.params for entries in groups.values()], results.conditions)
    naming = results.naming(groups.values())
    for name in conditions:
        others = [other for other in conditions if other != name]
        panels: dict[object, dict[Contest, list[Entry]]] = defaultdict(dict)
        for contest, entries in groups.items():
            fixed = levels_of(entries[0].record.params, others), *contest.circumstances.values()
            panels[fixed][contest] = entries
        for number, panel in enumerate(panels.values(), 1):
            suffix = f"-{number}" if len(panels) > 1 else ""
            yield from _against_condition(results, panel, name, others, naming, f"against-{name}{suffix}")


def _against_condition(
    results: Results,
    panel: dict[Contest, list[Entry]],
    name: str,
    fixed: list[str],
    naming: list[str],
    file: str,
) -> Iterator[Chart]:
    settings: dict[object, list[tuple[int, Entry]]] = defaultdict(list)
    for entries in panel.values():
        for place, entry in enumerate(entry for entry in entries if entry.finished):
            settings[levels_of(entry.record.params, naming), entry.code].append((place, entry))
    recurring = [placed for placed in settings.values() if len(placed) > 1]
    recurring.sort(key=lambda placed: (min(place for place, _ in placed), sum(place for place, _ in placed)))
    lines = [[entry for _, entry in placed] for placed in recurring[: len(COLOURS)]]
    if not lines:
        return
    data = ContestData(results, next(iter(panel)))
    figure, axes = new_axes(name, data.heading())
    places = parameter_axis(axes, results.levels(name, (entry for line in lines for entry in line)))
    firsts = [line[0] for line in lines]
    for style, (line, label) in enumerate(zip(lines, results.names(firsts, choices=naming), strict=True)):
        xs = [places[level_of(entry.record.params, name)] for entry in line]
        look = {"color": COLOURS[style], "marker": MARKERS[style], "label": " " + short(label, 40)}
        axes.plot(xs, list(map(data.mean, line)), linestyle=DASHES[style], **look)  # type: ignore[arg-type]
    log_if_wide(axes, "y", (data.mean(entry) for line in lines for entry in line))
    legend(figure, axes)
    where = f", at {results.names(firsts[:1], choices=fixed)[0]}" if fixed else ""
    yield Chart(file, f"{data.objective} against {name}{where}. Each line is one setting.", figure)
