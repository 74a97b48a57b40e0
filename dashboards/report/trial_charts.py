"""What the leading configurations' trials recorded: curves, the scores of cases, and pictures."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from dashboards.data import ContestData
from dashboards.report.case_browser import Allowance
from dashboards.report.plotting import COLOURS, DASHES, Chart, legend, log_if_wide, new_axes, png_uri, short
from harness.results.cases import read_values
from harness.results.entries import Entry
from harness.results.stored import StoredTrial

MOST_CURVES = 8
MOST_PICTURES = 6


def curves(data: ContestData) -> Iterator[Chart]:
    leaders = data.contest.entries[: len(COLOURS) - 1]
    for name in data.curve_names()[:MOST_CURVES]:
        figure, axes = new_axes("step", data.heading(name), 4.2)
        drawn: list[float] = []
        for style, entry in enumerate(leaders):
            if at_step := data.curve(entry, name):
                steps, values = list(at_step), np.array(list(at_step.values()))
                look: dict[str, Any] = {"color": COLOURS[style], "rasterized": len(steps) > 5000}
                axes.plot(
                    steps, values.mean(1), DASHES[style], label=" " + short(data.numbered(entry)), **look
                )
                axes.fill_between(steps, values.min(1), values.max(1), alpha=0.18, linewidth=0, **look)
                finite = values[np.isfinite(values)]
                drawn += [finite.min(), finite.max()] if finite.size else []
        if drawn:
            log_if_wide(axes, "y", drawn)
            legend(figure, axes)
            yield Chart(f"curve-{name}", f"{name} of the leaders: mean over seeds, and their range.", figure)


def histograms(data: ContestData) -> Iterator[Chart]:
    """From any CSV artifact with a column named after the objective, such as a table of images."""
    scores = {entry: _case_scores(data, entry) for entry in data.contest.finished[:4]}
    scores = {entry: values for entry, values in scores.items() if values}
    if not scores:
        return
    together = np.concatenate(list(scores.values()))
    edges = np.histogram_bin_edges(together, max(6, min(30, int(math.sqrt(len(together))))))
    figure, axes = new_axes(data.heading(), "cases × seeds", 4.2)
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    for style, (entry, values) in enumerate(scores.items()):
        counts, label = np.histogram(values, edges)[0], " " + short(data.numbered(entry))
        axes.stairs(counts, edges, color=COLOURS[style], alpha=0.12, fill=True)
        axes.stairs(counts, edges, color=COLOURS[style], linestyle=DASHES[style], linewidth=1.6, label=label)
    legend(figure, axes)
    yield Chart("histogram", f"{data.objective} of each case, for the leaders.", figure)


def _case_scores(data: ContestData, entry: Entry) -> list[float]:
    values = []
    for trial in data.trials(entry)[:5]:
        with entry.sweep.files(trial, ".csv") as folder:
            values += read_values(folder, data.objective)
    return [value * data.scale() for value in values]


@dataclass(frozen=True)
class Exhibit:
    title: str
    label: str
    score: float
    pictures: dict[str, str]


def gallery(data: ContestData, allowance: Allowance) -> Iterator[Exhibit]:
    """The best, the median and the worst of the finished trials, while there is room."""
    goal = data.objective
    runs = [(entry, trial) for entry, trial in data.all_trials if _has_pictures(trial, goal)]
    runs.sort(key=lambda run: run[1].record.metrics[goal], reverse=not data.lower_is_better)
    places = {len(runs) // 2: "Median", len(runs) - 1: "Worst", 0: "Best"} if runs else {}
    for place, title in sorted(places.items()):
        entry, trial = runs[place]
        label = f"{data.names[entry]} seed={trial.record.seed}"
        score = trial.record.metrics[goal] * data.scale()
        if allowance.bytes > 0:
            pictures = _pictures(entry, trial)
            allowance.bytes -= sum(map(len, pictures.values()))
            yield Exhibit(title, label, score, pictures)


def _has_pictures(trial: StoredTrial, goal: str) -> bool:
    record = trial.record
    return record.outcome == "finished" and bool(record.pictures) and goal in record.metrics


def _pictures(entry: Entry, trial: StoredTrial) -> dict[str, str]:
    pictures = {}
    with entry.sweep.files(trial, ".png") as folder:
        for name in trial.record.pictures[:MOST_PICTURES]:
            # Its folder may have been left behind.
            with suppress(OSError), Image.open(folder / f"{name}.png") as picture:
                pictures[name] = _thumbnail(picture)
    return pictures


def _thumbnail(picture: Image.Image) -> str:
    """Halved in area until it is light enough."""
    side = 1400
    while True:
        picture.thumbnail((side, side))
        written = io.BytesIO()
        picture.save(written, "PNG")
        if written.tell() < 150_000:
            return png_uri(written.getvalue())
        side = int(max(picture.size) * 0.7)
