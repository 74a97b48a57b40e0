"""Each case's scores, gathered into a trial's metrics and table."""

import math
import re
from collections.abc import Iterable
from statistics import fmean

from phase_retrieval.files.selection import Source
from phase_retrieval.problem.fourier import Magnitudes
from phase_retrieval.problem.scoring import score
from phase_retrieval.problem.solving import Solved

QUALITIES = ("psnr", "ssim", "rmse", "residual")
Scores = dict[str, float]


def scores_of(solved: Solved) -> Scores:
    case, solution = solved.case, solved.solution
    scores = {} if case.truth is None else score(solution.image * case.grey, case.truth)
    scores |= case.metrics
    scores["residual"] = Magnitudes(case.problem.y).residual(solution.image[None]).item()
    scores["time_per_image_s"] = solved.seconds
    scores |= {f"time_{stage}_s": seconds for stage, seconds in solution.seconds.items()}
    scores |= solution.counts
    if "noise_alpha" in scores:
        scores["noise_alpha"] *= case.unit
    return dict.fromkeys(scores, math.nan) if solution.image.isnan().any() else scores


class Scorecard:
    def __init__(self) -> None:
        self.rows: dict[Source, Scores] = {}

    def qualities(self) -> Scores:
        """Their means over the cases so far."""
        return _means(list(self.rows.values()), QUALITIES)

    def metrics(self) -> Scores:
        """Means over all cases, and METRIC/GROUP over each group's."""
        names = {name: None for scores in self.rows.values() for name in scores}
        metrics = _means(list(self.rows.values()), names)
        grouped = ("psnr", "ssim", "rmse") if "psnr" in names else ("residual",)
        for group, label in _labels(source.group for source in self.rows).items():
            members = [scores for source, scores in self.rows.items() if source.group == group]
            metrics |= {f"{name}/{label}": mean for name, mean in _means(members, grouped).items()}
        return metrics

    def table(self) -> list[dict[str, object]]:
        return [{"image": case.name, "group": case.group, **scores} for case, scores in self.rows.items()]


def _means(rows: list[Scores], names: Iterable[str]) -> Scores:
    """Each over the rows that have it, since a method may count something for some cases only."""
    columns = {name: [row[name] for row in rows if name in row] for name in names}
    return {name: fmean(values) for name, values in columns.items() if values}


def _labels(groups: Iterable[str]) -> dict[str, str]:
    """Folder names as distinct parts of metric names."""
    labels: dict[str, str] = {}
    for group in sorted(set(groups) - {""}):
        label = re.sub(r"[^\w -]", "_", group)[:100]
        while label in labels.values():
            label += "_"
        labels[group] = label
    return labels
