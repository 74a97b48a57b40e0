"""What the leading configurations' trials recorded: curves, per-image scores and pictures."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from dashboards.data import SweepData
from dashboards.report.plotting import COLOURS, DASHES, Chart, legend, log_if_wide, new_axes, png_uri, short

MOST_SEEDS = 20
MOST_PICTURES = 6


def curves(data: SweepData) -> Iterator[Chart]:
    leaders = data.standings.records[: len(COLOURS) - 1]
    for name in data.curve_names()[:8]:
        figure, axes = new_axes("step", data.standings.heading(name), 4.2)
        drawn: list[float] = []
        for style, record in enumerate(leaders):
            runs = dict(
                [item for item in data.runs[record.key].items() if name in item[1].curves][:MOST_SEEDS]
            )
            at_step = defaultdict(list)
            for run_id, points in data.store.curves(list(runs), name).items():
                for step, value in dict(points).items():
                    if step <= runs[run_id].curves[name]:  # after that comes the returned value
                        at_step[step].append(value * data.standings.scale(name))
            # Only where every seed has a value: a mean of the survivors would jump.
            if steps := sorted(step for step, values in at_step.items() if len(values) == len(runs)):
                values = np.array([at_step[step] for step in steps])
                look: dict[str, Any] = {"color": COLOURS[style], "rasterized": len(steps) > 5000}
                axes.plot(steps, values.mean(1), DASHES[style], label=" " + short(record.label), **look)
                axes.fill_between(steps, values.min(1), values.max(1), alpha=0.18, linewidth=0, **look)
                finite = values[np.isfinite(values)]
                drawn += [finite.min(), finite.max()] if finite.size else []
        if drawn:
            log_if_wide(axes, "y", drawn)
            legend(figure, axes)
            yield Chart(f"curve-{name}", f"{name} of the leaders: mean over seeds, and their range.", figure)


def histograms(data: SweepData, scratch: Path) -> Iterator[Chart]:
    """From any CSV artifact with a column named after the objective, such as a table of images."""
    goal, scores = data.objective, defaultdict(list)
    for record in data.finished[:4]:
        for run_id in list(data.runs[record.key])[:5]:
            for table in sorted(data.store.files(run_id, scratch).glob("*.csv")):
                with (
                    table.open(encoding="utf-8-sig", errors="replace", newline="") as file,
                    suppress(csv.Error),
                ):
                    for row in csv.DictReader(file):
                        with suppress(KeyError, TypeError, ValueError):
                            if math.isfinite(value := float(row[goal])):
                                scores[record.label].append(value * data.standings.scale(goal))
    if scores:
        pooled = np.concatenate(list(scores.values()))
        edges = np.histogram_bin_edges(pooled, max(6, min(30, int(math.sqrt(len(pooled))))))
        figure, axes = new_axes(data.standings.heading(goal), "images × seeds", 4.2)
        axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        for style, (label, values) in enumerate(scores.items()):
            counts = np.histogram(values, edges)[0]
            axes.stairs(counts, edges, color=COLOURS[style], alpha=0.12, fill=True)
            axes.stairs(
                counts,
                edges,
                color=COLOURS[style],
                linestyle=DASHES[style],
                linewidth=1.6,
                label=" " + short(label),
            )
        legend(figure, axes)
        yield Chart("histogram", f"{goal} of each image, for the leaders.", figure)


@dataclass(frozen=True)
class Exhibit:
    title: str
    label: str
    score: float
    pictures: dict[str, str]


def gallery(data: SweepData, scratch: Path) -> list[Exhibit]:
    """The best, the median and the worst of the finished trials."""
    goal, labels = data.objective, {record.key: record.label for record in data.standings.records}
    runs = [
        (run_id, t)
        for run_id, t in data.trials.items()
        if t.outcome == "finished" and t.pictures and goal in t.metrics
    ]
    runs.sort(key=lambda run: run[1].metrics[goal], reverse=data.standings.sweep.objectives[goal] == "max")
    places = {len(runs) // 2: "Median", len(runs) - 1: "Worst", 0: "Best"} if runs else {}
    exhibits = []
    for place, title in sorted(places.items()):
        run_id, trial = runs[place]
        folder, pictures = data.store.files(run_id, scratch), {}
        for name in trial.pictures[:MOST_PICTURES]:
            with (
                suppress(OSError),
                Image.open(folder / f"{name}.png") as picture,
            ):  # its folder may have been left behind
                pictures[name] = _thumbnail(picture)
        score = trial.metrics[goal] * data.standings.scale(goal)
        exhibits.append(Exhibit(title, f"{labels[trial.configuration]} seed={trial.seed}", score, pictures))
    return exhibits


def _thumbnail(picture: Image.Image) -> str:
    """Halved in area until it is light enough."""
    side = 1400
    while True:
        picture.thumbnail((side, side))
        written = io.BytesIO()
        picture.save(written, "PNG")
        if written.tell() < 200_000:
            return png_uri(written.getvalue())
        side = int(max(picture.size) * 0.7)
