"""Per-image scores, gathered into a trial's metrics, table and pictures."""

import csv
import re
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from phase_retrieval.hio import Magnitudes
from phase_retrieval.images import Source
from phase_retrieval.pictures import sheet
from phase_retrieval.pipeline import Problem, Solution
from phase_retrieval.scoring import PEAK, orient, score

PICTURED = 8  # images
PER_ROW = 4
ERROR_GAIN = 4  # white is an error of 64 grey levels
GROUPED = ("psnr", "ssim", "rmse")


def blind_scores(problem: Problem, solution: Solution) -> dict[str, float]:
    """What can be said of a solution without the true image."""
    return {
        "residual": Magnitudes(problem.y).residual(solution.image[None]).item(),
        "time_per_image_s": sum(solution.seconds.values()),
        **{f"time_{stage}_s": seconds for stage, seconds in solution.seconds.items()},
        **solution.counts,
    }


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a file name as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _labels(groups: list[str]) -> dict[str, str]:
    """Folder names as distinct parts of metric names."""
    labels: dict[str, str] = {}
    for group in sorted(set(groups) - {""}):
        label = re.sub(r"[^\w -]", "_", group)[:100]
        while label in labels.values():
            label += "_"
        labels[group] = label
    return labels


@dataclass(frozen=True)
class Scorecard:
    sources: list[Source] = field(default_factory=list)
    scores: list[dict[str, float]] = field(default_factory=list)
    strips: list[list[tuple[str, Tensor]]] = field(default_factory=list)

    def add(self, source: Source, truth: Tensor, solution: Solution, others: dict[str, float]) -> None:
        self.sources.append(source)
        self.scores.append(score(solution.image, truth) | others)
        if len(self.strips) < PICTURED:
            strip = [(source.name, truth)]
            for title, image in solution.steps.items():
                caption = "{0}: {psnr:.2f} dB, SSIM {ssim:.2f}".format(title, **score(image, truth))
                strip.append((caption, orient(image, truth)))
            self.strips.append(strip)

    def mean(self, metric: str) -> float:
        return fmean(scores[metric] for scores in self.scores)

    def metrics(self) -> dict[str, float]:
        """Means over all images, and METRIC/GROUP over each group's."""
        metrics = {metric: self.mean(metric) for metric in self.scores[0]}
        for group, label in _labels([source.group for source in self.sources]).items():
            members = [
                row for row, source in zip(self.scores, self.sources, strict=True) if source.group == group
            ]
            metrics |= {f"{metric}/{label}": fmean(row[metric] for row in members) for metric in GROUPED}
        return metrics

    def write_table(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
            writer = csv.writer(file)
            writer.writerow(["image", "group", *self.scores[0]])
            for source, scores in zip(self.sources, self.scores, strict=True):
                writer.writerow([_as_text(source.name), _as_text(source.group), *scores.values()])

    def pictures(self) -> dict[str, NDArray[np.uint8]]:
        """The first images, under the same names and on the same scales in every trial."""
        truths, results = [strip[0] for strip in self.strips], [strip[-1] for strip in self.strips]
        errors = [
            (f"{ERROR_GAIN} x |error|: {name}", ERROR_GAIN * (result.clamp(0, PEAK) - truth).abs())
            for (name, truth), (_, result) in zip(truths, results, strict=True)
        ]
        sheets = {
            name: sheet([cells[first : first + PER_ROW] for first in range(0, len(cells), PER_ROW)])
            for name, cells in {"truth": truths, "reconstruction": results, "error": errors}.items()
        }
        return sheets | {"stages": sheet(self.strips)}
