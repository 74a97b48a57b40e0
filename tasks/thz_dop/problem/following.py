"""Following a method through one scan: each of its steps is checked, scored and reported."""

import math
from typing import TYPE_CHECKING, Any

from thz_dop.problem.answers import WrongAnswer, checked_maps, steps_of
from thz_dop.problem.model import Maps
from thz_dop.problem.progress import Solving
from thz_dop.problem.scoring import Scorer

if TYPE_CHECKING:
    from harness import Context


def follow(
    answer: Any, who: str, scorer: Scorer, solving: Solving, ctx: "Context"
) -> tuple[Maps, dict[str, float]]:
    """The last maps of a method's `answer`, and their metrics. Maps that aren't finite are the last."""
    for step, given, lowest in steps_of(answer, who):
        paused = ctx.clock()
        maps = checked_maps(given, scorer.shape, who)
        scores = scorer.scores(maps)
        ctx.report(step, **scores)
        if math.isnan(scores["loss"]):
            return maps, scores | {"best_loss": math.nan, "time_per_scan_s": math.nan}
        solving.latest = maps, scores
        solving.best_loss = min(solving.best_loss, scores["loss"])
        if lowest is not None:
            lowest_loss = scorer.scores(checked_maps(lowest, scorer.shape, who))["loss"]
            solving.best_loss = min(solving.best_loss, lowest_loss)
        solving.scoring_seconds += ctx.clock() - paused
    if not solving.latest:
        raise WrongAnswer(f"{who} must yield its maps at least once, and yielded nothing")
    maps, scores = solving.latest
    seconds = ctx.clock() - solving.began - solving.scoring_seconds
    return maps, scores | {"best_loss": solving.best_loss, "time_per_scan_s": seconds}
